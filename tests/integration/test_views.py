"""Materialized views and deduplication under concurrent inserts, readers and crashes."""

import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from tests.integration.fixtures import ServerTest, eventually
from tools.harness import Client, NoAnswerError

SOURCE = "CREATE TABLE t (k UInt8, n UInt64) ENGINE = MergeTree PARTITION BY k % 2 ORDER BY n"
ROLLUP = "SELECT k, count() AS rows, sum(n) AS total FROM t GROUP BY k"
TOTALS = "(k UInt8, rows UInt64, total UInt64) ENGINE = SummingMergeTree ORDER BY k"
WINDOW = "SETTINGS non_replicated_deduplication_window = 1000"

Job = Callable[[Client], None]


def small_insert(client: Client) -> None:
    client.execute("INSERT INTO t VALUES (1, 5), (2, 7)")


def large_insert(client: Client) -> None:
    select = "SELECT number % 10, number FROM numbers(300000)"
    client.execute(f"INSERT INTO t {select} SETTINGS max_insert_block_size = 70000")


WRITERS = [small_insert, small_insert, large_insert]


class ViewsTest(ServerTest):
    @contextlib.contextmanager
    def repeating(self, *jobs: Job, until_killed: bool = False) -> Iterator[None]:
        """Runs each job again and again on a connection of its own, from before the body until after it."""
        done = threading.Event()
        started = [threading.Event() for _ in jobs]

        def repeat(job: Job, has_run: threading.Event) -> None:
            errors = [NoAnswerError] if until_killed else []
            with contextlib.closing(Client(self.server.port)) as client, contextlib.suppress(*errors):
                while not done.is_set():
                    try:
                        job(client)
                    finally:
                        has_run.set()

        with ThreadPoolExecutor(len(jobs)) as pool:
            results = [pool.submit(repeat, *pair) for pair in zip(jobs, started, strict=True)]
            try:
                self.assertTrue(all(event.wait(60) for event in started))
                yield
            finally:
                done.set()
        for result in results:
            result.result()

    def agrees(self, view: str) -> Job:
        def check(client: Client) -> None:
            both = f"SELECT (SELECT (count(), sum(n)) FROM t), (SELECT (sum(rows), sum(total)) FROM {view})"
            in_source, in_view = client.execute(both).split()
            self.assertEqual(in_source, in_view, view)

        return check

    def assert_agree(self, *views: str) -> None:
        with contextlib.closing(Client(self.server.port)) as client:
            for view in views:
                self.agrees(view)(client)

    def restart(self) -> None:
        self.server.kill()
        self.server.start()

    def test_populate_counts_each_row_once(self) -> None:
        run = self.server.execute
        run(SOURCE)
        views = []
        with self.repeating(*WRITERS):
            for i in range(4):
                run(f"CREATE MATERIALIZED VIEW own{i} {TOTALS} POPULATE AS {ROLLUP}")
                run(f"CREATE TABLE target{i} {TOTALS}")
                run(f"CREATE MATERIALIZED VIEW to{i} TO target{i} POPULATE AS {ROLLUP}")
                run(f"CREATE MATERIALIZED VIEW chained{i} {TOTALS} POPULATE AS SELECT * FROM target{i}")
                views += [f"own{i}", f"target{i}", f"chained{i}"]
                self.assert_agree(*views)
        self.assert_agree(*views)

    def test_populate_gets_on_with_alters_of_its_target_and_drops_of_other_views(self) -> None:
        run = self.server.execute
        run(SOURCE)
        run(f"CREATE TABLE target {TOTALS}")

        def alter(client: Client) -> None:
            client.execute("ALTER TABLE target ADD COLUMN note String")
            client.execute("ALTER TABLE target DROP COLUMN note")

        with self.repeating(*WRITERS, alter):
            for _ in range(5):
                run(f"CREATE OR REPLACE MATERIALIZED VIEW own {TOTALS} POPULATE AS {ROLLUP}")
                run("DROP VIEW IF EXISTS v")
                run("TRUNCATE TABLE target")
                run(f"CREATE MATERIALIZED VIEW v TO target POPULATE AS {ROLLUP}")
                self.assert_agree("own", "target")
        self.assert_agree("own", "target")

    def test_views_agree_with_their_source_at_all_times(self) -> None:
        run = self.server.execute
        run(SOURCE)
        run(f"CREATE TABLE target {TOTALS}")
        run(f"CREATE MATERIALIZED VIEW v TO target AS {ROLLUP}")
        run(f"CREATE MATERIALIZED VIEW chained {TOTALS} AS SELECT 0 AS k, rows, total FROM target")
        for seconds in (0.05, 0.3, 0.1, 0.2):
            before = int(run("SELECT count() FROM t"))
            with self.repeating(*WRITERS, self.agrees("v"), self.agrees("chained"), until_killed=True):
                time.sleep(seconds)
                self.server.kill()
            self.server.start()
            self.assertGreater(int(run("SELECT count() FROM t")), before)
            self.assert_agree("v", "chained")

    def test_refresh_swaps_all_rows_at_once(self) -> None:
        run = self.server.execute
        run("CREATE TABLE ticks (n UInt8) ENGINE = Memory")
        run("""CREATE MATERIALIZED VIEW v REFRESH AFTER 1 YEAR ENGINE = MergeTree PARTITION BY n % 4 ORDER BY n
               AS SELECT number AS n, assumeNotNull((SELECT count() FROM ticks)) AS tick FROM numbers(200000)""")
        run("SYSTEM WAIT VIEW v")

        def read(client: Client) -> None:
            self.assertEqual(client.execute("SELECT count(), uniqExact(tick) FROM v"), b"200000\t1\n")

        with self.repeating(read, read):
            for tick in range(1, 11):
                run("INSERT INTO ticks VALUES (1)")
                run("SYSTEM REFRESH VIEW v")
                run("SYSTEM WAIT VIEW v")
                self.assertEqual(run("SELECT max(tick) FROM v"), f"{tick}\n")

    def test_schedules_go_on_after_a_restart(self) -> None:
        run = self.server.execute
        schedules = {"often": "EVERY 1 SECOND APPEND", "rare": "AFTER 1 DAY", "log": "AFTER 1 DAY APPEND"}
        for name, schedule in schedules.items():
            run(f"CREATE MATERIALIZED VIEW {name} REFRESH {schedule} ENGINE = Memory AS SELECT now64(6) AS at")
            run(f"SYSTEM WAIT VIEW {name}")
        rows = run("SELECT * FROM rare"), run("SELECT * FROM log")
        self.restart()
        count = int(run("SELECT count() FROM often"))
        self.assertTrue(eventually(lambda: int(run("SELECT count() FROM often")) > count))
        self.assertEqual((run("SELECT * FROM rare"), run("SELECT * FROM log")), rows)

    def test_running_refresh_can_be_cancelled_and_dropped(self) -> None:
        run = self.server.execute
        run("""CREATE MATERIALIZED VIEW v REFRESH AFTER 1 DAY ENGINE = Memory
               AS SELECT sum(cityHash64(number)) AS n FROM numbers(1000000000000000)""")
        status = "SELECT status FROM system.view_refreshes"
        self.assertTrue(eventually(lambda: run(status) == "Running\n"))
        run("SYSTEM CANCEL VIEW v")
        self.assertTrue(eventually(lambda: run(status) == "Scheduled\n"))
        run("SYSTEM REFRESH VIEW v")
        self.assertTrue(eventually(lambda: run(status) == "Running\n"))
        run("DROP VIEW v")
        self.assertEqual(run(status), "")

    def test_deduplication_survives_restarts_and_checkpoints(self) -> None:
        run = self.server.execute
        run(f"{SOURCE} {WINDOW}")
        run(f"CREATE MATERIALIZED VIEW v {TOTALS} AS {ROLLUP}")
        run("CREATE TABLE filler (n UInt64) ENGINE = Memory")
        for _ in range(3):
            run("INSERT INTO t VALUES (1, 5), (2, 7)")
            run("INSERT INTO t SETTINGS insert_deduplication_token = 'a' SELECT 3, rand() FROM numbers(100000)")
            self.assertEqual(run("SELECT count() FROM t"), "100002\n")
            self.assert_agree("v")
            # Two rounds of these outgrow the log.
            for _ in range(30):
                run("INSERT INTO filler SELECT rand64() FROM numbers(25000)")
            self.restart()

    def test_concurrent_retries_count_once(self) -> None:
        run = self.server.execute
        run(f"{SOURCE} {WINDOW}")
        run(f"CREATE MATERIALIZED VIEW v {TOTALS} AS {ROLLUP}")
        tries = itertools.chain.from_iterable([f"INSERT INTO t VALUES (1, {n}), (2, {n})"] * 4 for n in range(100))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(run, tries))
        self.assertEqual(run("SELECT count(), uniqExact(k, n) FROM t"), "200\t200\n")
        self.assert_agree("v")
