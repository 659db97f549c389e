"""The HTTP interface, as clients see it."""

import base64
import bz2
import contextlib
import gzip
import http.client
import json
import lzma
import socket
import urllib.parse
import zlib
from dataclasses import dataclass

from tests.integration.fixtures import ENDLESS_QUERY, ServerTest, eventually
from tools.harness import HOST

CODECS = {"gzip": gzip, "deflate": zlib, "xz": lzma, "bz2": bz2}
MANY_ROWS = "SELECT number FROM numbers(3000000)"  # more than the server holds in memory
FAILS_LATE = "SELECT number, throwIf(number = 20000000) FROM numbers(30000000) SETTINGS max_threads = 1"


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes
    complete: bool

    @property
    def outcome(self) -> tuple[int, int]:
        return self.status, int(self.headers.get("X-ClickHouse-Exception-Code", 0))


def read_reply(response: http.client.HTTPResponse) -> Reply:
    try:
        return Reply(response.status, response.headers, response.read(), complete=True)
    except http.client.IncompleteRead as error:
        return Reply(response.status, response.headers, error.partial, complete=False)


def raw_post(body: bytes, headers: str | None = None, **options: str) -> bytes:
    headers = f"Content-Length: {len(body)}\r\n" if headers is None else headers
    return f"POST /?{urllib.parse.urlencode(options)} HTTP/1.1\r\n{headers}\r\n".encode() + body


class HttpTest(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.http = http.client.HTTPConnection(HOST, self.server.port, timeout=120)
        self.addCleanup(self.http.close)

    def request(self, method: str, body=None, headers=None, path: str = "/", **options: str) -> Reply:
        self.http.request(method, f"{path}?{urllib.parse.urlencode(options)}", body, headers or {})
        return read_reply(self.http.getresponse())

    def post(self, body, headers=None, **options: str) -> Reply:
        return self.request("POST", body, headers, **options)

    def connect(self) -> socket.socket:
        return self.enterContext(socket.create_connection((HOST, self.server.port), timeout=120))

    def send_and_stop(self, data: bytes) -> Reply:
        connection = self.connect()
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        with contextlib.closing(http.client.HTTPResponse(connection)) as response:
            response.begin()
            return read_reply(response)


class ProtocolTest(HttpTest):
    def test_health_checks_share_one_connection(self):
        self.assertEqual(self.request("GET").body, b"Ok.\n")
        first = self.http.sock
        self.assertEqual(self.request("HEAD", path="/ping").headers["Content-Length"], "4")
        self.assertEqual(self.request("GET", path="/ping").body, b"Ok.\n")
        self.assertEqual(self.request("GET", path="/nothing").status, 404)
        self.assertIs(self.http.sock, first)

    def test_statement_in_url_body_or_both(self):
        self.assertEqual(self.request("GET", query="SELECT 1 + 1").body, b"2\n")
        self.assertEqual(self.post("SELECT 2").body, b"2\n")
        self.assertEqual(self.post("3", query="SELECT").body, b"3\n")
        self.assertEqual(self.post(iter([b"SEL", b"ECT 4"])).body, b"4\n")

    def test_pipelined_requests_are_answered_in_order(self):
        connection = self.connect()
        connection.sendall(raw_post(b"SELECT 1") + raw_post(b"SELECT 2", "Content-Length: 8\r\nConnection: close\r\n"))
        with connection.makefile("rb") as answers:
            self.assertRegex(answers.read(), rb"(?s)\r\n\r\n1\nHTTP/1.1 200.*\r\n\r\n2\n$")

    def test_response_headers(self):
        reply = self.post("SELECT number FROM numbers(5) FORMAT CSV", query_id="mine", default_format="JSON")
        self.assertEqual(reply.headers["X-ClickHouse-Query-Id"], "mine")
        self.assertEqual(reply.headers["X-ClickHouse-Format"], "CSV")
        self.assertEqual(reply.headers["X-ClickHouse-Timezone"], "UTC")
        self.assertEqual(reply.headers.get_content_type(), "text/csv")
        self.assertEqual(json.loads(reply.headers["X-ClickHouse-Summary"])["read_rows"], "5")
        self.assertNotIn("Access-Control-Allow-Origin", reply.headers)

    def test_query_id_stays_inside_its_header(self):
        reply = self.post("SELECT 1", query_id="a\r\nX-Extra: 1")
        self.assertEqual(reply.headers["X-ClickHouse-Query-Id"], "a  X-Extra: 1")
        self.assertNotIn("X-Extra", reply.headers)

    def test_headers_beat_parameters(self):
        headers = {"X-ClickHouse-Format": "CSV", "X-ClickHouse-Database": "system"}
        reply = self.post("SELECT currentDatabase()", headers, default_format="JSON", database="default")
        self.assertEqual(reply.body, b'"system"\n')

    def test_parameters_and_settings(self):
        reply = self.post("SELECT {a:String}, 1 FORMAT CSV", param_a="it's & more", format_csv_delimiter=";")
        self.assertEqual(reply.body, b'"it\'s & more";1\n')
        self.assertEqual(self.post("SELECT 1", max_thread="1").outcome, (404, 115))
        self.assertEqual(self.post("SELECT 1", compress="maybe").outcome, (400, 36))

    def test_only_default_without_a_password_gets_in(self):
        def basic(pair: bytes) -> dict[str, str]:
            return {"Authorization": "Basic " + base64.b64encode(pair).decode()}

        self.assertEqual(self.post("SELECT 1", basic(b"default:")).status, 200)
        self.assertEqual(self.post("SELECT 1", {"X-ClickHouse-User": "default"}).status, 200)
        self.assertEqual(self.post("SELECT 1", basic(b"default:secret")).outcome, (403, 516))
        self.assertEqual(self.post("SELECT 1", user="someone").outcome, (403, 516))
        self.assertEqual(self.post("SELECT 1", {"X-ClickHouse-User": "default"}, user="default").outcome, (403, 516))

    def test_bad_requests(self):
        self.assertEqual(self.send_and_stop(b"not http\r\n\r\n").status, 400)
        self.assertEqual(self.send_and_stop(b"GET /?query=%zz HTTP/1.1\r\n\r\n").status, 400)
        self.assertEqual(self.send_and_stop(raw_post(b"SELECT 1", headers="")).outcome, (411, 381))
        self.assertEqual(self.send_and_stop(raw_post(b"", query="x" * (2 << 20))).outcome, (413, 229))


class ResultTest(HttpTest):
    def test_error_text(self):
        reply = self.post("SELECT * FROM missing")
        self.assertEqual(reply.outcome, (404, 60))
        self.assertRegex(reply.body, rb"^Code: 60\. DB::Exception: .*missing.* \(UNKNOWN_TABLE\) \(version [\d.]+\)\n$")

    def test_long_result_is_the_same_streamed_or_held(self):
        streamed, held = self.post(MANY_ROWS), self.post(MANY_ROWS, wait_end_of_query="1")
        self.assertEqual(streamed.headers["Transfer-Encoding"], "chunked")
        self.assertIn("Content-Length", held.headers)
        want = "".join(f"{number}\n" for number in range(3000000)).encode()
        for reply in (streamed, held):
            self.assertTrue(reply.complete and reply.body == want)

    def test_late_error_breaks_the_response_off(self):
        reply = self.post(FAILS_LATE)
        self.assertEqual((reply.status, reply.complete), (200, False))
        tag = reply.headers["X-ClickHouse-Exception-Tag"].encode()
        _, trailer, end = reply.body.split(b"\r\n__exception__\r\n")
        message, length = trailer.removeprefix(tag + b"\r\n").removesuffix(b" " + tag).rsplit(b"\n", 1)
        self.assertEqual((message[:10], int(length), end), (b"Code: 395.", len(message) + 1, b""))

    def test_late_error_has_a_true_status_when_waited_for(self):
        reply = self.post(FAILS_LATE, wait_end_of_query="1")
        self.assertEqual((reply.outcome, reply.body[:10]), ((500, 395), b"Code: 395."))

    def test_compressed_results(self):
        for name, codec in CODECS.items():
            with self.subTest(name):
                reply = self.post("SELECT 7", {"Accept-Encoding": f"zstd;q=0, {name}"})
                self.assertEqual((reply.headers["Content-Encoding"], codec.decompress(reply.body)), (name, b"7\n"))
        self.assertEqual(self.post("SELECT 7", {"Accept-Encoding": "gzip"}, enable_http_compression="0").body, b"7\n")

    def test_limits_fail_the_query_alone(self):
        self.assertEqual(self.post(ENDLESS_QUERY, max_execution_time="0.1").outcome, (408, 159))
        hungry = "SELECT length(groupArray(number)) FROM numbers(100000000)"
        self.assertEqual(self.post(hungry, max_memory_usage="20000000").outcome, (500, 241))
        self.assertEqual(self.post("SELECT " + "(" * 50000 + "1" + ")" * 50000).outcome, (500, 306))
        self.assertEqual(self.post("SELECT 1").body, b"1\n")


class InsertTest(HttpTest):
    INSERT = "INSERT INTO t FORMAT TabSeparated"

    def setUp(self) -> None:
        super().setUp()
        self.server.execute("CREATE TABLE t (x UInt32) ENGINE = MergeTree ORDER BY x")

    def rows(self) -> int:
        return int(self.server.execute("SELECT count() FROM t"))

    def test_get_is_read_only(self):
        self.assertEqual(self.request("GET", query="INSERT INTO t VALUES (1)").outcome, (500, 164))
        self.assertEqual(self.request("GET", query="DROP TABLE t", readonly="0").outcome, (500, 164))
        self.assertEqual(self.rows(), 0)

    def test_chunks_may_end_anywhere(self):
        data = "".join(f"{number}\n" for number in range(500000)).encode()
        chunks = (data[start : start + 70001] for start in range(0, len(data), 70001))
        self.assertEqual(self.post(chunks, query=self.INSERT).status, 200)
        self.assertEqual(self.server.execute("SELECT count(), sum(x) FROM t"), f"500000\t{sum(range(500000))}\n")

    def test_compressed_bodies(self):
        for name, codec in CODECS.items():
            body = codec.compress(f"{self.INSERT}\n1\n2\n".encode())
            self.assertEqual(self.post(body, {"Content-Encoding": name}).status, 200, name)
        for name in ("zstd", "lz4", "br"):
            body = self.post("SELECT number FROM numbers(2)", {"Accept-Encoding": name}).body
            self.assertEqual(self.post(body, {"Content-Encoding": name}, query=self.INSERT).status, 200, name)
        self.assertEqual(self.rows(), 14)

    def test_a_body_cut_short_inserts_nothing(self):
        for body, headers in [
            (b"1\n2\n", "Content-Length: 100\r\n"),
            (b"4\r\n1\n2\n\r\n", "Transfer-Encoding: chunked\r\n"),
        ]:
            self.assertEqual(self.send_and_stop(raw_post(body, headers, query=self.INSERT)).outcome, (500, 33))
        cut = gzip.compress(b"1\n2\n")[:-4]
        self.assertEqual(self.post(cut, {"Content-Encoding": "gzip"}, query=self.INSERT).outcome, (500, 271))
        self.assertEqual(self.rows(), 0)

    def test_the_connection_outlives_an_early_error(self):
        self.assertEqual(self.post(b"1\n" * 20000000, query="INSERT INTO missing FORMAT CSV").outcome, (404, 60))
        first = self.http.sock
        self.assertEqual(self.post("SELECT 1").body, b"1\n")
        self.assertIs(self.http.sock, first)

    def test_expect_continue_is_answered_before_the_body(self):
        connection = self.connect()
        connection.sendall(raw_post(b"", "Content-Length: 2\r\nExpect: 100-continue\r\n", query=self.INSERT))
        self.assertEqual(connection.recv(100), b"HTTP/1.1 100 Continue\r\n\r\n")
        connection.sendall(b"1\n")
        self.assertEqual(connection.recv(12), b"HTTP/1.1 200")
        self.assertEqual(self.rows(), 1)


class SessionTest(HttpTest):
    def test_a_session_keeps_set_and_use(self):
        self.post("USE system", session_id="a")
        self.post("SET max_threads = 7", session_id="a")
        ask = "SELECT currentDatabase(), value = '7' FROM system.settings WHERE name = 'max_threads'"
        self.assertEqual(self.post(ask, session_id="a").body, b"system\t1\n")
        self.assertEqual(self.post(ask, session_id="b").body, b"default\t0\n")
        self.assertEqual(self.post(ask).body, b"default\t0\n")

    def test_sessions_end(self):
        self.post("SELECT 1", session_id="kept")
        self.post("SELECT 1", session_id="closed", close_session="1")
        self.post("SELECT 1", session_id="expired", session_timeout="0")
        self.assertEqual(self.post("SELECT 1", session_id="kept", session_check="1").status, 200)
        for name in ("closed", "expired", "unknown"):
            self.assertEqual(self.post("SELECT 1", session_id=name, session_check="1").outcome, (500, 372), name)
        self.assertEqual(self.post("SELECT 1", session_id="a", session_timeout="3601").outcome, (500, 374))

    def test_a_closed_connection_cancels_its_select_and_frees_the_session(self):
        def probe() -> tuple[int, int]:
            # With the check, the probe cannot open the session before the long query does.
            return self.post("SELECT 1", session_id="a", session_check="1").outcome

        connection = self.connect()
        connection.sendall(raw_post(ENDLESS_QUERY.encode(), session_id="a"))
        self.assertTrue(eventually(lambda: probe() == (500, 373)))
        connection.close()
        self.assertTrue(eventually(lambda: probe() == (200, 0)))
