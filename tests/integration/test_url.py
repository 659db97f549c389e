"""The table function url(), against an HTTP server that each test starts on loopback."""

import base64
import contextlib
import gzip
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.integration.fixtures import ServerTest, eventually
from tools.harness import Client, QueryError

ROWS = b"".join(b"%d,row %d\n" % (n, n) for n in range(300_000))


class Site(ThreadingHTTPServer):
    """`pages` has a body for each path, or a function that answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages = {}
        self.requests = []
        self.posts = []
        self.closing = threading.Event()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = True

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        page = self.server.pages.get(self.path.partition("?")[0])
        if callable(page):
            page(self)
        else:
            self.answer(404 if page is None else 200, page or b"")

    def do_POST(self):
        self.server.requests.append((self.path, self.headers))
        if self.path in self.server.pages:
            return self.server.pages[self.path](self)
        body = bytearray()
        while (line := self.rfile.readline().strip()) and (size := int(line, 16)):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        self.server.posts.append(bytes(body) if line else None)
        return self.answer(200)

    def stall(self):
        self.server.closing.wait(60)


class UrlTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.site = self.enterContext(Site())
        threading.Thread(target=self.site.serve_forever, args=(0.02,)).start()
        self.addCleanup(self.site.shutdown)
        self.addCleanup(self.site.closing.set)
        self.host = f"127.0.0.1:{self.site.server_port}"

    def run_sql(self, sql, **options):
        with contextlib.closing(Client(self.server.port, **options)) as client:
            return client.execute(sql.replace("SITE", f"http://{self.host}"))

    def assert_fails(self, code, sql):
        with self.assertRaises(QueryError) as caught:
            self.run_sql(sql)
        self.assertEqual(caught.exception.code, code, caught.exception)
        return str(caught.exception)

    def test_the_name_gives_format_and_compression(self):
        self.site.pages = {"/a.csv": ROWS, "/b.csv.gz": gzip.compress(ROWS, 1)}
        self.site.pages["/c.csv"] = lambda h: h.answer(200, self.site.pages["/b.csv.gz"], Content_Encoding="gzip")
        for name in ("a.csv", "b.csv.gz", "c.csv"):
            sql = f"SELECT count(), sum(c1), any(_file) FROM url('SITE/{name}?x=y.json')"
            self.assertEqual(self.run_sql(sql), f"300000\t44999850000\t{name}\n".encode())
        self.assertEqual(len(self.site.requests), 3)

    def test_braces_name_several_files(self):
        self.site.pages = {f"/{name}": f"{name}\n".encode() for name in ("a09", "a10", "b08")}
        sql = "SELECT c1, _path FROM url('SITE/{a,b}{08..10}', TSV%s) ORDER BY 1"
        for structure in ("", ", 'c1 String'"):
            self.assertEqual(self.run_sql(sql % structure), b"a09\t/a09\na10\t/a10\nb08\t/b08\n")
        self.assert_fails(86, sql % "" + " SETTINGS http_skip_not_found_url_for_globs = 0")
        self.assertIn("404", self.assert_fails(86, "SELECT * FROM url('SITE/a08', TSV, 'a String')"))

    def test_parquet(self):
        self.site.pages["/1.parquet"] = self.run_sql("SELECT number n, toString(n) s FROM numbers(99) FORMAT Parquet")
        self.site.pages["/3.parquet"] = self.site.pages["/1.parquet"]
        self.assertEqual(self.run_sql("SELECT s FROM url('SITE/{0..3}.parquet') WHERE n = 7"), b"7\n7\n")

    def test_rows_come_before_the_body_ends(self):
        def endless(handler):
            handler.answer(200, Content_Length=None)
            while True:
                handler.wfile.write(ROWS)

        self.site.pages["/a.csv"] = endless
        self.assertEqual(self.run_sql("SELECT c1 FROM url('SITE/a.csv') LIMIT 2"), b"0\n1\n")

    def test_a_body_that_is_cut_off_is_an_error(self):
        chunk = b"%x\r\n%s\r\n" % (len(ROWS), ROWS)
        self.site.pages = {
            "/short.csv": lambda h: h.answer(200, ROWS, Content_Length=len(ROWS) + 4),
            "/tiny.csv": lambda h: h.answer(200, b"1,a\n", Content_Length=8),
            "/chunked.csv": lambda h: h.answer(200, chunk, Content_Length=None, Transfer_Encoding="chunked"),
        }
        for path in self.site.pages:
            self.assertIn("cut off", self.assert_fails(210, f"SELECT count() FROM url('SITE{path}')"))

    def test_redirects_are_followed_only_when_allowed(self):
        secret = self.folder / "secret.csv"
        secret.write_text("1\n")
        self.site.pages = {
            "/2.csv": lambda h: h.answer(302, b"moved", Location="/1.csv"),
            "/1.csv": lambda h: h.answer(301, b"moved", Location="/0.csv"),
            "/0.csv": b"7\n",
            "/out.csv": lambda h: h.answer(302, Location=secret.as_uri()),
            "/nowhere.csv": lambda h: h.answer(302, b"1\n"),
        }
        self.assert_fails(483, "SELECT * FROM url('SITE/1.csv')")
        self.assertEqual(len(self.site.requests), 1)
        self.assert_fails(483, "SELECT * FROM url('SITE/2.csv') SETTINGS max_http_get_redirects = 1")
        self.assertEqual(self.run_sql("SELECT * FROM url('SITE/2.csv') SETTINGS max_http_get_redirects = 2"), b"7\n")
        self.assert_fails(210, "SELECT * FROM url('SITE/out.csv') SETTINGS max_http_get_redirects = 1")
        self.assert_fails(86, "SELECT * FROM url('SITE/nowhere.csv')")
        self.assert_fails(36, f"SELECT * FROM url('{secret.as_uri()}')")

    def test_a_silent_server_does_not_hold_a_query(self):
        self.site.pages["/a.csv"] = Handler.stall
        sql = "SELECT * FROM url('SITE/a.csv')"
        self.assert_fails(209, sql + " SETTINGS http_receive_timeout = 1")
        self.assert_fails(159, sql + " SETTINGS max_execution_time = 0.2")
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(self.run_sql, sql, query_id="waiting")
            self.assertTrue(eventually(lambda: len(self.site.requests) == 3))
            self.run_sql("KILL QUERY WHERE query_id = 'waiting'")
            self.assertEqual(waiting.exception(10).code, 394)

    def test_headers_are_sent_unless_they_break_a_line(self):
        self.site.pages["/a"] = b"1\n"
        for header in (r"'A' = 'b\r\nC: d'", r"'A' = 'b\n'", r"'A\nB' = 'c'", "'A:' = 'b'", "'A'"):
            self.assert_fails(36, f"SELECT * FROM url('SITE/a', CSV, headers({header}))")
        self.assert_fails(36, r"SELECT * FROM url('SITE/a\r\nC: d', CSV)")
        self.run_sql("SELECT * FROM url('SITE/a', CSV, 'a UInt8', headers('X-Key' = 'k 1', 'Accept' = 'text/csv'))")
        ((_, headers),) = self.site.requests
        self.assertEqual((headers["X-Key"], headers.get_all("Accept")), ("k 1", ["text/csv"]))

    def test_credentials_are_sent_and_never_shown(self):
        self.site.pages = {"/a.csv": b"1\n", "/bad.csv": lambda h: h.answer(500, h.path.encode()), "/empty.csv": b""}
        address = f"http://ann:sesame@{self.host}/%s?key=sesame"
        self.assertEqual(self.run_sql(f"SELECT _path FROM url('{address % 'a.csv'}')"), b"/a.csv\n")
        self.assertEqual(self.site.requests[0][1]["Authorization"], "Basic " + base64.b64encode(b"ann:sesame").decode())
        for kind in ("PLAN", "PIPELINE", "SYNTAX", "AST"):
            self.assertNotIn(b"sesame", self.run_sql(f"EXPLAIN {kind} SELECT *, _path FROM url('{address % 'a.csv'}')"))
        for code, path in ((86, "bad.csv"), (86, "missing.csv"), (636, "empty.csv"), (36, "unknown"), (36, "a b.csv")):
            self.assertNotIn("sesame", self.assert_fails(code, f"SELECT * FROM url('{address % path}')"))

    def test_a_user_needs_the_grant(self):
        self.run_sql("CREATE USER ann IDENTIFIED BY 'a'")
        for sql in ("SELECT * FROM url('SITE/a.csv')", "INSERT INTO FUNCTION url('SITE/a.csv') SELECT 1"):
            with self.assertRaisesRegex(QueryError, "ACCESS_DENIED"):
                self.run_sql(sql, user="ann", password="a")
        self.assertEqual(self.site.requests, [])

    def test_an_insert_is_posted(self):
        self.run_sql("INSERT INTO FUNCTION url('SITE/a', TSV, 'a UInt8, b String', headers('K' = 'v')) VALUES (1, 'x')")
        self.run_sql("INSERT INTO FUNCTION url('SITE/a.tsv.gz') SELECT number FROM numbers(300000)")
        self.run_sql("INSERT INTO FUNCTION url('SITE/a.csv') SELECT 1 WHERE 0")
        small, large, empty = self.site.posts
        self.assertEqual((small, empty), (b"1\tx\n", b""))
        self.assertTrue(gzip.decompress(large) == b"".join(b"%d\n" % n for n in range(300_000)))
        first, second, _ = (headers for _, headers in self.site.requests)
        self.assertEqual((first["K"], second["Content-Encoding"]), ("v", "gzip"))

    def test_an_insert_that_fails_says_so_to_both_sides(self):
        self.assert_fails(395, "INSERT INTO FUNCTION url('SITE/a.csv') SELECT throwIf(number = 2e6) FROM numbers(3e6)")
        self.assertTrue(eventually(lambda: self.site.posts == [None]))
        self.site.pages = {"/no.csv": lambda h: h.answer(403), "/slow.csv": Handler.stall}
        self.assert_fails(86, "INSERT INTO FUNCTION url('SITE/no.csv') SELECT 1")
        endless = "SELECT number FROM system.numbers SETTINGS http_send_timeout = 1"
        self.assert_fails(209, f"INSERT INTO FUNCTION url('SITE/slow.csv') {endless}")
