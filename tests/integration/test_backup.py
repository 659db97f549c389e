"""Backups on disk. tests/sql/catalog/backups.test has what the statements choose and refuse."""

import contextlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.integration.fixtures import ServerTest, flip_byte
from tools.harness import Client, QueryError, Server

DIGEST = "SELECT count(), sum(cityHash64(*)) FROM {}"


class BackupTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.backups = self.server.data / "backups"
        self.run_all(
            "CREATE TABLE t (n UInt64, s String) PARTITION BY intDiv(n, 100000) ORDER BY n", "SYSTEM STOP MERGES"
        )
        self.insert(0)

    def run_all(self, *statements: str) -> str:
        return "".join(map(self.server.execute, statements))

    def insert(self, partition: int) -> None:
        self.run_all(f"INSERT INTO t SELECT number, hex(sipHash64(number)) FROM numbers({partition}00000, 100000)")

    def assert_refused(self, sql: str, code: int, text: str = "") -> None:
        with self.assertRaisesRegex(QueryError, text) as raised:
            self.run_all(sql)
        self.assertEqual(raised.exception.code, code)

    def test_everything_comes_back_on_another_server(self):
        self.run_all(
            "CREATE ROLE reader",
            "GRANT SELECT ON t TO reader",
            "CREATE ROW POLICY few ON t USING n < 3 TO reader",
            "CREATE USER ann IDENTIFIED BY 'secret' DEFAULT ROLE reader",
            "BACKUP ALL TO Disk('backups', 'nightly/1')",
        )
        other = Server(self.folder / "other", f"--backups.allowed_path={self.backups}")
        self.addCleanup(other.stop)
        other.execute("RESTORE ALL FROM File('nightly/1')")
        other.kill()
        other.start()
        self.assertEqual(other.execute(DIGEST.format("t")), self.run_all(DIGEST.format("t")))
        with contextlib.closing(Client(other.port, user="ann", password="secret")) as ann:
            self.assertEqual(ann.execute("SELECT count() FROM t"), b"3\n")

    def test_an_increment_holds_only_new_parts_and_needs_its_bases(self):
        self.run_all("BACKUP TABLE t TO File('0')")
        for day in (1, 2):
            self.insert(day)
            self.run_all(f"DELETE FROM t WHERE n = {day}")
            self.run_all(f"BACKUP TABLE t TO File('{day}') SETTINGS base_backup = File('{day - 1}')")
            self.assertEqual(len(list((self.backups / str(day)).glob("*.part"))), 1)
        self.run_all("RESTORE TABLE t AS copy FROM File('2')")
        self.assertEqual(self.run_all(DIGEST.format("copy")), self.run_all(DIGEST.format("t")))

        (self.backups / "1").rename(self.backups / "moved")
        self.assert_refused("RESTORE TABLE t AS again FROM File('2')", 599, r"The base of Backup File\('2'\)")
        self.assert_refused("RESTORE TABLE t AS again FROM File('2') SETTINGS base_backup = File('0')", 603)
        self.run_all("RESTORE TABLE t AS again FROM File('2') SETTINGS base_backup = File('moved')")

    def test_a_damaged_backup_restores_nothing(self):
        self.insert(1)
        self.run_all("BACKUP TABLE t TO File('good')")
        parts = sorted((self.server.data / "parts").iterdir())
        for file in (self.backups / "good").iterdir():
            for harm in (flip_byte, lambda path: path.write_bytes(b"")):
                shutil.copytree(self.backups / "good", self.backups / "bad", dirs_exist_ok=True)
                harm(self.backups / "bad" / file.name)
                self.assert_refused("RESTORE TABLE t AS copy FROM File('bad')", 601, file.name)
        self.assertEqual(self.run_all("EXISTS copy"), "0\n")
        self.assertEqual(sorted((self.server.data / "parts").iterdir()), parts)

    def test_keys_of_another_time_zone_go_only_into_a_new_table(self):
        create = "CREATE TABLE z (at DateTime) PARTITION BY toDate(at) ORDER BY at"
        self.run_all(create, "INSERT INTO z VALUES ('2026-01-01 20:00:00')", "BACKUP TABLE z TO File('b')")
        other = Server(
            self.folder / "other", f"--backups.allowed_path={self.backups}", environment={"TZ": "Asia/Tokyo"}
        )
        self.addCleanup(other.stop)
        other.execute(create)
        with self.assertRaisesRegex(QueryError, "608.*Asia/Tokyo"):
            other.execute("RESTORE TABLE z FROM File('b')")
        other.execute("RESTORE TABLE z AS y FROM File('b')")
        self.assertEqual(other.execute("SELECT count() FROM y WHERE toDate(at) = '2026-01-02'"), "1\n")

    def test_a_damaged_table_gives_no_backup(self):
        flip_byte(next((self.server.data / "parts").iterdir()))
        self.assert_refused("BACKUP TABLE t TO File('b')", 40, "0_1_1_0 of default.t")
        self.assertEqual(list(self.backups.iterdir()), [])

    def test_a_backup_stays_in_its_own_folder(self):
        self.run_all("BACKUP TABLE t TO File('b')")
        self.assert_refused("BACKUP TABLE t TO File('b')", 598)
        self.assert_refused("BACKUP TABLE t TO File('b/inner')", 598)
        (self.backups / "link").symlink_to(self.folder)
        for path in ("../parts/b", self.folder / "b", "link/b"):
            self.assert_refused(f"BACKUP TABLE t TO File('{path}')", 291)
        self.run_all("RESTORE TABLE t AS copy FROM File('b')")

    def test_it_takes_the_rights_to_make_and_fill_what_it_restores(self):
        self.run_all(
            "CREATE MATERIALIZED VIEW m ORDER BY n AS SELECT n FROM t", "BACKUP ALL TO File('b')", "CREATE USER ann"
        )
        ann = self.enterContext(contextlib.closing(Client(self.server.port, user="ann")))
        for privilege in ("FILE", "CREATE TABLE", "INSERT"):
            with self.assertRaisesRegex(QueryError, f"497.*{privilege}"):
                ann.execute("RESTORE TABLE t AS copy FROM File('b')")
            self.run_all(f"GRANT {privilege} ON *.* TO ann")
        ann.execute("RESTORE TABLE t AS copy FROM File('b')")
        self.run_all("GRANT BACKUP ON *.* TO ann", "CREATE ROW POLICY few ON t USING n < 3 TO ann")
        for sql in ("RESTORE TABLE system.users FROM", "RESTORE TABLE m AS spy FROM", "BACKUP TABLE t TO"):
            with self.assertRaisesRegex(QueryError, "497"):
                ann.execute(f"{sql} File('b')")

    def test_it_is_one_moment_while_writes_go_on(self):
        self.run_all(
            "CREATE DATABASE live",
            "CREATE TABLE live.rows (n UInt64) ORDER BY n",
            "CREATE MATERIALIZED VIEW live.sums ORDER BY () AS SELECT sum(n) AS n FROM live.rows",
        )
        done = threading.Event()

        def write():
            while not done.is_set():
                self.run_all("INSERT INTO live.rows SELECT rand() FROM numbers(50000)", "OPTIMIZE TABLE live.rows")

        with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
            stack.callback(done.set)
            writers = [pool.submit(write) for _ in range(2)]
            for i in range(10):
                self.run_all(f"BACKUP DATABASE live TO File('{i}')", f"RESTORE DATABASE live AS d{i} FROM File('{i}')")
                self.assertEqual(*(self.run_all(f"SELECT sum(n) FROM d{i}.{table}") for table in ("rows", "sums")))
        for writer in writers:
            writer.result()
