"""system.query_log: what it holds, what it leaves out, and that statements never depend on it."""

import contextlib
import subprocess
import time
import urllib.request
from pathlib import Path

from tests.integration.fixtures import ServerTest, eventually
from tools.harness import BINARY, HOST, Client, QueryError


def wake_ups(pid: int) -> int:
    """How often the threads of a process have gone to sleep."""
    lines = (line for task in Path(f"/proc/{pid}/task").iterdir() for line in (task / "status").read_text().split("\n"))
    return sum(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt_switches"))


class QueryLogTest(ServerTest):
    def logged(self, columns: str, condition: str = "1") -> list[str]:
        self.server.execute("SYSTEM FLUSH LOGS")
        where = f"type != 'QueryStart' AND query_kind != 'System' AND ({condition})"
        order = "ORDER BY event_time_microseconds SETTINGS log_queries = 0"
        return self.server.execute(f"SELECT {columns} FROM system.query_log WHERE {where} {order}").splitlines()

    def refuse(self, sql: str) -> None:
        with self.assertRaises(QueryError):
            self.server.execute(sql)

    def test_who_asked_what_of_which_table(self):
        self.server.execute("CREATE TABLE t (id UInt64, v UInt8, other String) ORDER BY id")
        self.server.execute("CREATE VIEW seen AS SELECT v FROM t WHERE id < 2")
        self.server.execute("INSERT INTO t VALUES (1, 5, 'a'), (2, 6, 'b')")
        address = f"http://{HOST}:{self.server.port}/?query_id=mine&max_threads=1"
        request = urllib.request.Request(address, b"SELECT v FROM seen\n", {"User-Agent": "reports/1.0"})
        urllib.request.urlopen(request).close()
        self.assertEqual(
            self.logged("query_kind, tables, written_rows, result_rows"),
            [
                "Create\t['default.t']\t0\t0",
                "Create\t['default.seen','default.t']\t0\t0",
                "Insert\t['default.t']\t2\t0",
                "Select\t['default.seen','default.t']\t0\t1",
            ],
        )
        expected = {
            "query": "SELECT v FROM seen",
            "(user, initial_user, current_database)": "('default','default','default')",
            "(address, interface, http_user_agent)": "('::ffff:127.0.0.1',2,'reports/1.0')",
            "(databases, columns)": "(['default'],['default.t.id','default.t.v'])",
            "Settings['max_threads']": "1",
            "ProfileEvents['SelectedRows']": "2",
            "normalized_query_hash = normalizedQueryHash(query)": "1",
            "event_date = toDate(event_time) AND now() - query_start_time BETWEEN 0 AND 60": "1",
        }
        for column, value in expected.items():
            self.assertEqual(self.logged(column, "query_id = 'mine'"), [value], column)

    def test_settings_choose_what_is_logged(self):
        self.server.execute("SELECT 1 SETTINGS log_queries = 0")
        self.server.execute("SELECT 2 SETTINGS log_queries_min_query_duration_ms = 60000")
        self.server.execute("SELECT sleep(0.05) SETTINGS log_queries_min_query_duration_ms = 40, log_comment = 'slow'")
        self.server.execute("SELECT 3 SETTINGS log_queries_min_type = 'EXCEPTION_BEFORE_START'")
        self.server.execute("SELECT 4 SETTINGS log_queries_cut_to_length = 8, log_query_settings = 0")
        self.assertEqual(self.logged("left(query, 12), length(Settings)"), ["SELECT sleep\t2", "SELECT 4\t0"])
        self.assertEqual(self.logged("query_duration_ms >= 50", "log_comment = 'slow'"), ["1"])

    def test_statements_that_cannot_begin(self):
        self.refuse("SELECT 1 +")
        self.refuse("SELECT 2 SETTINGS x = 1")
        self.refuse("DROP TABLE absent")
        self.assertEqual(
            self.logged("type, query, exception_code"),
            [
                f"ExceptionBeforeStart\t{row}"
                for row in ["SELECT 1 +\t62", "SELECT 2 SETTINGS x = 1\t115", "DROP TABLE absent\t60"]
            ],
        )
        self.assertIn("absent does not exist", self.logged("exception")[-1])

    def test_neither_passwords_nor_inserted_data_are_kept(self):
        self.server.execute("CREATE TABLE t (n UInt8, s String) ORDER BY n")
        self.server.execute("CREATE USER ann IDENTIFIED BY 'hush'")
        self.server.execute("INSERT INTO t VALUES (1, 'hush')")
        self.server.execute("INSERT INTO t FORMAT CSV\n2,hush")
        for sql in [
            "CREATE USER bob IDENTIFIED BY 'hush' nonsense",
            "CREATE USER bob IDENTIFIED WITH sha256_hash BY 'hush'",
            "INSERT INTO t FORMAT CSV\nhush,3",
            "INSERT INTO t VALUS (1, 'hush')",
            "INSRT INTO t FORMT CSV\n1,hush",
            "INSERT t (n s) VALUES (1, 'hush')",
        ]:
            self.refuse(sql)
        rows = self.logged("*")
        self.assertEqual(len(rows), 10)
        self.assertEqual([row for row in rows if "hush" in row], [])
        self.assertEqual(self.logged("count() OVER ()", "exception_code != 0")[0], "6")

    def test_it_is_written_unasked_and_at_a_stop(self):
        count = "SELECT count() FROM system.query_log WHERE type = 'QueryFinish' SETTINGS log_queries = 0"
        self.server.execute("SELECT 1")
        self.server.stop()
        self.server.start()
        self.assertEqual(self.server.execute(count), "1\n")
        self.server.execute("SELECT 2")
        self.assertTrue(eventually(lambda: self.server.execute(count) == "2\n"))
        self.server.kill()
        self.server.start()
        self.assertEqual(self.server.execute(count), "2\n")

    def test_nothing_wakes_while_nothing_is_waiting(self):
        self.server.execute("SELECT count() FROM system.query_log SETTINGS log_queries = 0")
        time.sleep(0.5)
        before = wake_ups(self.server.process.pid)
        time.sleep(8)
        self.assertEqual(wake_ups(self.server.process.pid), before)
        self.assertFalse((self.server.data / "query_log").exists())

    def test_a_damaged_log_fails_only_those_who_ask_for_it(self):
        self.server.execute("SELECT 1")
        self.server.stop()
        folder = self.server.data / "query_log"
        for file in (folder / "log").iterdir():
            file.write_bytes(b"damaged" * 100)
        self.server.start()
        self.server.execute("CREATE TABLE t (x UInt8) ORDER BY x")
        for sql in ["SYSTEM FLUSH LOGS", "SELECT * FROM system.query_log"]:
            with self.assertRaisesRegex(QueryError, "The query log.*starts anew"):
                self.server.execute(sql)
        self.server.execute("INSERT INTO t VALUES (1)")
        folder.rename(self.folder / "damaged")
        self.assertEqual(self.logged("written_rows", "query_kind = 'Insert'"), ["1"])

    def test_it_takes_a_grant(self):
        self.server.execute("CREATE USER ann")
        with contextlib.closing(Client(self.server.port, user="ann")) as ann:
            with self.assertRaises(QueryError) as refusal:
                ann.execute("SELECT query FROM system.query_log")
            self.assertEqual(refusal.exception.code, 497)
            self.server.execute("GRANT SELECT ON system.query_log TO ann")
            self.server.execute("SYSTEM FLUSH LOGS")
            self.assertEqual(ann.execute("SELECT exception_code FROM system.query_log WHERE user = 'ann'"), b"497\n")

    def test_local_keeps_none(self):
        path = self.folder / "local"
        script = "SELECT 1; SYSTEM FLUSH LOGS; SELECT count() FROM system.query_log"
        self.assertEqual(subprocess.check_output([BINARY, "local", "--path", path, "-q", script]), b"1\n0\n")
        self.assertFalse((path / "query_log").exists())
