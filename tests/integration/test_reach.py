"""What web pages and SQL can reach."""

import contextlib
import http.client
import urllib.parse

from tests.integration.fixtures import FolderTest, ServerTest, eventually
from tools.harness import HOST, Server

OTHER = "https://other.example"


def send(server: Server, sql: str, headers=None, method: str = "POST", **options: str):
    with contextlib.closing(http.client.HTTPConnection(HOST, server.port, timeout=120)) as connection:
        connection.request(method, "/?" + urllib.parse.urlencode({"query": sql, **options}), b"", headers or {})
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()


class BrowserTest(ServerTest):
    def test_other_origins_can_neither_read_nor_write(self):
        for headers in [
            {"Origin": OTHER},
            {"Origin": "null"},
            {"Origin": f"http://{HOST}:1"},
            {"Sec-Fetch-Site": "cross-site"},
            {"Sec-Fetch-Site": "same-site"},
        ]:
            for method in ["GET", "POST", "OPTIONS"]:
                status, reply, _ = send(self.server, "CREATE DATABASE d", headers, method, add_http_cors_header="1")
                self.assertEqual(status, 403, headers)
                self.assertNotIn("Access-Control-Allow-Origin", reply)
        self.assertEqual(self.server.execute("EXISTS DATABASE d"), "0\n")

    def test_own_origin_is_served_without_cors(self):
        own = {"Origin": f"http://{HOST}:{self.server.port}"}
        status, reply, _ = send(self.server, "SELECT 1", own, add_http_cors_header="1")
        self.assertEqual(status, 200)
        self.assertNotIn("Access-Control-Allow-Origin", reply)

    def test_only_loopback_names_reach_loopback(self):
        for host, expected in [
            ("localhost:1", 200),
            ("[::1]:1", 200),
            ("other.example", 403),
            ("127.0.0.1.other.example", 403),
        ]:
            self.assertEqual(send(self.server, "SELECT 1", {"Host": host, "Origin": f"http://{host}"})[0], expected)


class AllowedBrowserTest(FolderTest):
    def test_flags_allow_what_they_name(self):
        server = Server(self.folder, "--allow-origin", OTHER, "--allow-host", "db.example")
        self.addCleanup(server.stop)
        for method, expected in [("POST", 200), ("OPTIONS", 204)]:
            status, reply, _ = send(server, "SELECT 1", {"Origin": OTHER}, method)
            self.assertEqual((status, reply["Access-Control-Allow-Origin"]), (expected, OTHER))
        self.assertEqual(send(server, "SELECT 1", {"Host": "db.example:80"})[0], 200)
        self.assertEqual(send(server, "SELECT 1", {"Origin": OTHER + ".net"})[0], 403)


class UserFilesTest(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.files = self.server.data / "user_files"
        self.files.mkdir(exist_ok=True)
        self.outside = self.folder / "outside"
        self.outside.mkdir()
        (self.outside / "private.csv").write_text("100\n")
        (self.files / "link.csv").symlink_to(self.outside / "private.csv")
        (self.files / "dangling.csv").symlink_to(self.outside / "new.csv")
        (self.files / "folder").symlink_to(self.outside)

    def test_no_path_leads_out_of_the_folder(self):
        for path in [
            "../../outside/private.csv",
            self.outside / "private.csv",
            "link.csv",
            "dangling.csv",
            "folder/private.csv",
            "folder/new.csv",
            "missing/../folder/private.csv",
            "folder/*.csv",
        ]:
            for sql in ["SELECT * FROM file('{}', CSV, 'x UInt8')", "INSERT INTO FUNCTION file('{}', CSV) SELECT 1"]:
                self.assertIn("Code: 291", send(self.server, sql.format(path))[2], (sql, path))
        self.assertEqual([(file.name, file.read_text()) for file in self.outside.iterdir()], [("private.csv", "100\n")])

    def test_patterns_read_what_inserts_wrote_and_no_links(self):
        for name in ["a1", "a2", "a2"]:
            self.server.execute(f"INSERT INTO FUNCTION file('{name}.csv', CSV, 'x UInt8') VALUES (1), (2)")
        for pattern, expected in [("*.csv", "9\n"), ("a{1..2}.csv", "9\n"), ("{a1,b}.cs?", "3\n"), ("*/*.csv", "0\n")]:
            self.assertEqual(self.server.execute(f"SELECT sum(x) FROM file('{pattern}', CSV, 'x UInt8')"), expected)


class DefinitionsTest(ServerTest):
    def test_temporary_tables_belong_to_their_session(self):
        send(self.server, "CREATE TEMPORARY TABLE t AS SELECT 7 AS x", session_id="a")
        self.assertEqual(send(self.server, "SELECT x FROM t", session_id="a")[2], "7\n")
        self.assertIn("Code: 60", send(self.server, "SELECT x FROM t", session_id="b")[2])

    def test_views_and_dictionaries_survive_a_restart(self):
        for sql in [
            "CREATE TABLE t (k UInt64, v String) ENGINE = Log",
            "INSERT INTO t VALUES (1, 'a')",
            "CREATE DICTIONARY d (k UInt64, v String) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE t)) "
            "LAYOUT(FLAT()) LIFETIME(1)",
            "CREATE VIEW v AS SELECT dictGet('d', 'v', {k:UInt64})",
        ]:
            self.server.execute(sql)
        self.server.stop()
        self.server.start()
        self.assertEqual(self.server.execute("SELECT * FROM v(k = 1)"), "a\n")
        self.server.execute("INSERT INTO t VALUES (2, 'b')")
        self.assertTrue(eventually(lambda: self.server.execute("SELECT * FROM v(k = 2)") == "b\n"))
