"""Many clients on a server with little memory: it queues, spills or refuses, and loses no row."""

import collections
import contextlib
import random
import re
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.integration.fixtures import ENDLESS_QUERY, SCALE, FolderTest, eventually
from tools.harness import BINARY, HOST, Client, QueryError, Server

REFUSALS = {202, 241}
BULK_ROWS = 300_000


def resident_bytes(server: Server) -> int:
    """Without the mapped parts, which the system can take back."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) << 10


class LimitedTest(FolderTest):
    def start(self, *flags: str) -> Server:
        self.server = Server(self.folder, *flags)
        self.addCleanup(self.server.stop)
        return self.server

    def metric(self, name: str) -> int:
        return int(self.server.execute(f"SELECT value FROM system.metrics WHERE metric = '{name}'"))


class AdmissionTest(LimitedTest):
    def test_statements_that_together_outgrow_the_server_all_finish(self):
        self.start("--max_server_memory_usage=400000000")
        grouping = "SELECT count() FROM (SELECT toString(number) AS k, count() FROM numbers(3000000) GROUP BY k)"
        sort = (
            "SELECT sum(n) > 0 FROM (SELECT cityHash64(number) AS n, toString(n) AS s FROM numbers(2000000) ORDER BY s)"
        )
        join = "SELECT count() FROM numbers(3e6) AS a JOIN numbers(3e6) AS b ON hex(a.number) = hex(b.number)"
        with ThreadPoolExecutor(12) as pool:
            answers = list(pool.map(self.server.execute, [grouping, sort, join] * 4))
        self.assertEqual(answers, ["3000000\n", "1\n", "3000000\n"] * 4)

    def test_the_count_of_memory_does_not_drift(self):
        self.start()
        before = self.metric("MemoryTracking")
        for _ in range(100):
            self.server.execute(
                "SELECT JSONLength(toString(range(number + 99999))) FROM numbers(1) SETTINGS log_queries = 0"
            )
        self.assertGreaterEqual(self.metric("MemoryTracking"), before // 2)
        self.assertLess(self.metric("MemoryTracking"), before + 10_000_000)

    def test_one_that_cannot_spill_is_refused(self):
        self.start("--max_server_memory_usage=300000000")
        with self.assertRaisesRegex(QueryError, "241.*Server memory limit"):
            self.server.execute("SELECT length(groupArray(number)) FROM numbers(1e9) SETTINGS max_memory_usage = 1e11")
        self.assertEqual(self.server.execute("SELECT length(groupArray(number)) FROM numbers(1e6)"), "1000000\n")

    def test_a_heavy_statement_queues_while_a_light_one_runs(self):
        self.start("--max_server_memory_usage=400000000")
        heavy = "SELECT countIf(number IN (SELECT cityHash64(number) FROM numbers(1e6))) FROM numbers(1e15)"
        with ThreadPoolExecutor(6) as pool:
            running = [pool.submit(self.server.execute, heavy) for _ in range(6)]
            try:
                self.assertTrue(eventually(lambda: self.metric("QueryPreempted") > 0))
                with self.assertRaisesRegex(QueryError, "202.*queue_max_wait_ms"):
                    self.server.execute(f"{heavy} SETTINGS queue_max_wait_ms = 50, max_execution_time = 60")
            finally:
                eventually(lambda: self.server.execute("KILL QUERY WHERE query LIKE 'SELECT countIf%' SYNC") == "")
        self.assertEqual([job.exception().code for job in running], [394] * 6)

    def test_past_max_concurrent_queries_only_kill_and_show_run(self):
        self.start("--max_concurrent_queries=1")
        with ThreadPoolExecutor() as pool:
            pool.submit(self.server.execute, ENDLESS_QUERY)
            self.assertTrue(eventually(lambda: "cityHash64" in self.server.execute("SHOW PROCESSLIST")))
            with self.assertRaisesRegex(QueryError, "202"):
                self.server.execute("SELECT 1")
            self.server.execute("KILL QUERY WHERE 1 SYNC")
        self.assertEqual(self.server.execute("SELECT 1"), "1\n")

    def test_past_max_connections_each_protocol_says_so(self):
        self.start("--max_connections=1")
        clients = {
            self.server.port: ["curl", "-sS", f"{HOST}:{self.server.port}", "-d", "SELECT 1"],
            self.server.tcp_port: [BINARY, "client", f"--port={self.server.tcp_port}", "-q", "SELECT 1"],
            self.server.mysql_port: [
                "mariadb",
                "--no-defaults",
                f"-h{HOST}",
                f"-P{self.server.mysql_port}",
                "-udefault",
                "-NBe",
                "SELECT 1",
            ],
        }

        def answer(port: int) -> str:
            return subprocess.run(clients[port], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout

        def is_refused_beside_another(port: int) -> bool:
            with socket.create_connection((HOST, port)):
                return "Too many connections. Maximum: 1" in answer(port)

        for port in clients:
            self.assertTrue(eventually(lambda port=port: is_refused_beside_another(port)))
            self.assertTrue(eventually(lambda port=port: answer(port) == "1\n"))

    def test_clients_that_stall_hold_up_no_other(self):
        self.start("--max_server_memory_usage=1000000000")
        self.server.execute("CREATE TABLE t (n UInt64) ORDER BY n")
        endless = b"GET /?query=SELECT+number,toString(number)+FROM+system.numbers HTTP/1.1\r\nHost: localhost\r\n\r\n"
        unfinished = (
            b"POST /?query=INSERT+INTO+t+FORMAT+TSV HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999\r\n\r\n"
        )
        for request in [endless, unfinished + b"1\n" * 200_000, b"GET /ping HT"] * 8:
            self.enterContext(socket.create_connection((HOST, self.server.port))).sendall(request)
        self.assertTrue(eventually(lambda: self.metric("Query") == 17))
        self.server.execute("INSERT INTO t SELECT number FROM numbers(3e6)")
        self.assertEqual(self.server.execute("SELECT uniqExact(n) FROM t"), "3000000\n")


class MixedLoadTest(LimitedTest):
    """With STOA_TEST_SCALE=20 it has 200 clients and runs for 10 minutes under 2 GB."""

    def work(self, kind: str, pause: float, seed: int) -> None:
        choose = random.Random(seed)
        with contextlib.closing(Client(self.server.port, wait_end_of_query="1")) as client:
            while not self.done.wait(choose.uniform(0, 2 * pause)):
                site = choose.randrange(1000)
                rows, sql = {
                    "row": (1, f"INSERT INTO events VALUES ({site}, now(), {seed}, '/')"),
                    "bulk": (BULK_ROWS, f"INSERT INTO events {self.select(BULK_ROWS)}"),
                    "heavy": (0, "SELECT user, page, count() AS n FROM history GROUP BY ALL ORDER BY n DESC LIMIT 9"),
                    "dashboard": (0, f"SELECT toStartOfMinute(at), count() FROM events WHERE site = {site} GROUP BY 1"),
                }[kind]
                start = time.monotonic()
                try:
                    client.execute(sql)
                    self.results.append((kind, rows, time.monotonic() - start))
                except QueryError as error:
                    self.assertIn(error.code, REFUSALS, error)
                    self.results.append((f"{kind} refused with {error.code}", 0, time.monotonic() - start))

    @staticmethod
    def select(rows: int) -> str:
        return (
            f"SELECT rand(1) % 1000, now(), rand64(2), concat('/page/', toString(rand(3) % 50000)) FROM numbers({rows})"
        )

    def test_no_error_but_refusals_and_no_row_lost(self):
        is_long = SCALE > 1
        limit, seconds, groups = (2_000_000_000, 30 * SCALE, 10) if is_long else (600_000_000, 8, 2)
        self.start(f"--max_server_memory_usage={limit}")
        for table in ("events", "history"):
            self.server.execute(
                f"CREATE TABLE {table} (site UInt32, at DateTime, user UInt64, page String) ORDER BY (site, at)"
            )
        self.server.execute(f"INSERT INTO history {self.select(groups * 1_000_000)}")
        self.done, self.results, samples = threading.Event(), [], []
        clients = ([("row", 0.2)] * 9 + [("dashboard", 1)] * 8 + [("bulk", seconds / 40)] + [("heavy", 1)] * 2) * groups
        with ThreadPoolExecutor(len(clients)) as pool, contextlib.ExitStack() as stack:
            stack.callback(self.done.set)
            jobs = [pool.submit(self.work, *client, seed) for seed, client in enumerate(clients)]
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                samples.append((resident_bytes(self.server), self.metric("PartsActive")))
                time.sleep(0.1)
        for job in jobs:
            job.result()

        print(dict(collections.Counter(kind for kind, _, _ in self.results)))
        times = sorted(took for kind, _, took in self.results if kind == "dashboard")
        print(f"Dashboard: median {times[len(times) // 2]:.3f} s, p99 {times[len(times) * 99 // 100]:.3f} s")
        for fifth in range(5):
            memory, parts = zip(*samples[len(samples) * fifth // 5 : len(samples) * (fifth + 1) // 5], strict=True)
            print(f"Fifth {fifth + 1}: at most {max(memory) // 1_000_000} MB and {max(parts)} parts")
        self.assertEqual(
            int(self.server.execute("SELECT count() FROM events")), sum(rows for _, rows, _ in self.results)
        )
        # A sanitizer's allocator takes memory that the server cannot count.
        is_sanitized = re.search(r"lib[at]san", Path(f"/proc/{self.server.process.pid}/maps").read_text())
        self.assertLess(max(memory for memory, _ in samples), limit * (20 if is_sanitized else 1.05))
