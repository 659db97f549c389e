"""s3() and backups in S3, against MinIO from conda-forge."""

import contextlib
import http.client
import http.server
import os
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.integration.clusters import ClusterTest, succeeds
from tests.integration.fixtures import ServerTest, eventually
from tools.cluster import wait_for_port
from tools.conda import conda_programs
from tools.harness import HOST, Client, Server, free_ports

KEY, SECRET = "tester", "not/so+secret"
ROWS = "SELECT number AS k, hex(sipHash128(number)) AS s FROM numbers({})"


class Unreliable(http.server.BaseHTTPRequestHandler):
    """Stands before MinIO, notes the requests, and fails those that the server's `faults` say."""

    def relay(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.seen.append((self.command, self.headers["Range"]))
        fault = next(self.server.faults, None)
        if fault == "busy":
            return self.send_error(503)
        with contextlib.closing(http.client.HTTPConnection(HOST, self.server.target)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            answer = connection.getresponse()
            content = answer.read()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


class S3Test(ServerTest):
    refuses = ClusterTest.refuses

    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (folder / "data" / "bucket").mkdir(parents=True)
        cls.port, console = free_ports(2)
        minio = conda_programs("minio-server", "2025.01.20.14.49.07") / "minio"
        addresses = [f"--address={HOST}:{cls.port}", f"--console-address={HOST}:{console}"]
        settings = {
            "MINIO_ROOT_USER": KEY,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        with (folder / "log").open("wb") as log:
            command = [minio, "server", "--quiet", f"--certs-dir={folder}", *addresses, folder / "data"]
            process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, **settings})
        cls.addClassCleanup(process.wait)
        cls.addClassCleanup(process.kill)
        wait_for_port(cls.port, process, folder / "log")

    def setUp(self):
        super().setUp()
        listing = f"SELECT * FROM s3({self.place('none/*')}, CSV, 'k UInt8')"
        self.assertTrue(eventually(lambda: succeeds(self.server, listing)), "MinIO is not ready")

    def place(self, key: str, port: int = 0) -> str:
        return f"'http://{HOST}:{port or self.port}/bucket/{key}', '{KEY}', '{SECRET}'"

    def unreliable(self, *faults: str | None) -> http.server.HTTPServer:
        front = self.enterContext(http.server.ThreadingHTTPServer((HOST, 0), Unreliable))
        front.target, front.seen, front.faults = self.port, [], iter(faults)
        threading.Thread(target=front.serve_forever, daemon=True).start()
        self.addCleanup(front.shutdown)
        return front

    def test_what_is_written_is_read_back(self):
        for key, rows in [("a b+é=.csv.gz", 100), ("rows.parquet", 100), ("in parts.tsv", 1000000)]:
            self.server.execute(f"INSERT INTO FUNCTION s3({self.place(key)}) {ROWS.format(rows)}")
            sums = "SELECT count(), sum(cityHash64(toString(tuple(*)))) FROM "
            read = self.server.execute(f"{sums} s3({self.place(key)})")
            self.assertEqual(read, self.server.execute(f"{sums} ({ROWS.format(rows)})"))
        again = f"INSERT INTO FUNCTION s3({self.place('rows.parquet')}) {{}} SELECT 1 AS k"
        self.refuses(self.server, again.format(""), 36, "s3_truncate_on_insert")
        self.server.execute(again.format("SETTINGS s3_truncate_on_insert = 1"))
        self.assertEqual(self.server.execute(f"SELECT * FROM s3({self.place('rows.parquet')})"), "1\n")

    def test_a_failed_insert_leaves_no_object(self):
        failing = ROWS.format(1000000) + " WHERE NOT throwIf(number = 900000)"
        self.refuses(self.server, f"INSERT INTO FUNCTION s3({self.place('failed.tsv')}) {failing}", 395)
        self.refuses(self.server, f"SELECT * FROM s3({self.place('failed.tsv')})", 499, "no object")

    def test_patterns_go_through_all_pages_of_a_listing(self):
        for k in range(7):
            self.server.execute(f"INSERT INTO FUNCTION s3({self.place(f'days/{k % 2}/{k}.csv')}) SELECT {k}")
        for pattern, keys in [("days/*/*.csv", 7), ("days/**", 7), ("days/*.csv", 0), ("days/1/{1,3,8}.cs?", 2)]:
            count = f"SELECT uniqExact(_path) FROM s3({self.place(pattern)}, CSV, 'k UInt8')"
            self.assertEqual(self.server.execute(f"{count} SETTINGS s3_list_object_keys_size = 2"), f"{keys}\n")

    def test_parquet_is_read_by_ranges(self):
        self.server.execute(f"INSERT INTO FUNCTION s3({self.place('wide.parquet')}) {ROWS.format(300000)}")
        front = self.unreliable()
        self.assertEqual(
            self.server.execute(f"SELECT max(k) FROM s3({self.place('wide.parquet', front.server_port)})"), "299999\n"
        )
        ranges = [map(int, text.removeprefix("bytes=").split("-")) for _, text in front.seen if text]
        self.assertLess(sum(last - first for first, last in ranges), 300000 * 10)

    def test_passing_faults_are_outlasted(self):
        front = self.unreliable(*["busy", None, "cut", None, None] * 9)
        place = self.place("retried.tsv", front.server_port)
        self.server.execute(f"INSERT INTO FUNCTION s3({place}) SETTINGS s3_truncate_on_insert = 1 {ROWS.format(1000)}")
        self.assertEqual(self.server.execute(f"SELECT count() FROM s3({place})"), "1000\n")

    def test_credentials_and_the_grant(self):
        self.server.execute(f"INSERT INTO FUNCTION s3({self.place('own.csv')}) SELECT 1")
        read = f"SELECT * FROM s3('http://{HOST}:{self.port}/bucket/own.csv'{{}})"
        self.refuses(self.server, read.format(", NOSIGN"), 499, "403")
        self.refuses(self.server, read.format(f", '{KEY}', 'wrong'"), 499, "credentials")
        self.server.execute("SYSTEM FLUSH LOGS")
        self.assertNotIn(SECRET, self.server.execute("SELECT query FROM system.query_log"))
        self.server.execute("CREATE USER guest")
        with contextlib.closing(Client(self.server.port, user="guest")) as guest:
            self.refuses(guest, read.format(""), 497, "S3")
        for number, (flags, environment) in enumerate(
            [
                ([f"--s3.access_key_id={KEY}", f"--s3.secret_access_key={SECRET}"], {}),
                ([], {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}),
            ]
        ):
            other = Server(self.folder / str(number), *flags, environment=environment)
            self.addCleanup(other.stop)
            self.assertEqual(other.execute(read.format("")), "1\n")

    def test_backups_and_their_bases(self):
        run = self.server.execute
        run(f"CREATE TABLE t ORDER BY k AS {ROWS.format(1200000)}")
        run("SYSTEM STOP MERGES t")
        run(f"BACKUP TABLE t TO S3({self.place('backups/full')})")
        self.refuses(self.server, f"BACKUP TABLE t TO S3({self.place('backups/full')})", 598)
        run("INSERT INTO t VALUES (0, 'later')")
        base = f"base_backup = S3({self.place('backups/full')})"
        run(f"BACKUP TABLE t TO S3({self.place('backups/more')}) SETTINGS {base}")
        self.assertNotIn(
            SECRET, run(f"SELECT hex(*), toValidUTF8(*) FROM s3({self.place('backups/more/manifest')}, RawBLOB)")
        )
        run(f"RESTORE TABLE t AS copy FROM S3({self.place('backups/more')})")
        sums = "SELECT count(), sum(cityHash64(*)) FROM "
        self.assertEqual(run(sums + "copy"), run(sums + "t"))
        self.refuses(self.server, f"RESTORE TABLE t AS other FROM S3({self.place('backups/none')})", 599)
