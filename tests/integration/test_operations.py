"""Looking at a running server, and stopping its statements."""

import contextlib
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from tests.integration.fixtures import ENDLESS_QUERY, ServerTest, eventually
from tools.harness import HOST, Client, QueryError


class OperationsTest(ServerTest):
    def run_as(self, query_id: str, sql: str) -> bytes:
        with contextlib.closing(Client(self.server.port, query_id=query_id, max_execution_time="100")) as client:
            return client.execute(sql)

    def start(self, sql: str):
        running = self.enterContext(ThreadPoolExecutor()).submit(self.run_as, "slow", sql)
        listed = "SELECT query FROM system.processes WHERE query_id = 'slow' AND read_rows > 0"
        self.assertTrue(eventually(lambda: self.server.execute(listed) == sql + "\n"))
        return running

    def test_kill_ends_only_what_matches(self):
        running = self.start(ENDLESS_QUERY)
        self.assertEqual(self.server.execute("KILL QUERY WHERE query_id = 'other'"), "")
        row = f"slow\tdefault\t{ENDLESS_QUERY}\n"
        self.assertEqual(self.server.execute("KILL QUERY WHERE 1 TEST"), "unknown_status\t" + row)
        self.assertIn(ENDLESS_QUERY, self.server.execute("SHOW PROCESSLIST"))
        self.assertEqual(self.server.execute("KILL QUERY WHERE user = 'default' SYNC"), "finished\t" + row)
        self.assertEqual(running.exception().code, 394)
        self.assertEqual(self.server.execute("SELECT count() FROM system.processes"), "1\n")

    def test_a_killed_insert_leaves_nothing(self):
        self.server.execute("CREATE TABLE t (x UInt64) ORDER BY x")
        running = self.start("INSERT INTO t SELECT number FROM system.numbers WHERE cityHash64(number) % 1000 = 0")
        self.server.execute("KILL QUERY WHERE query_kind = 'Insert'")
        self.assertEqual(running.exception().code, 394)
        self.assertEqual(self.server.execute("SELECT count() FROM t"), "0\n")

    def test_a_table_is_not_replaced_by_a_copy_that_misses_an_insert(self):
        self.server.execute("CREATE TABLE t ORDER BY x AS SELECT 1 AS x")
        copy = "CREATE OR REPLACE TABLE t ORDER BY x AS SELECT x FROM t WHERE sleep(0.3) = 0"
        with ThreadPoolExecutor() as pool:
            copying, rows = pool.submit(self.server.execute, copy), 1
            while not copying.done():
                with contextlib.suppress(QueryError):
                    self.server.execute("INSERT INTO t VALUES (2)")
                    rows += 1
        self.assertEqual(self.server.execute("SELECT count() FROM t"), f"{rows}\n")

    def test_an_id_serves_one_statement_at_a_time(self):
        self.start(ENDLESS_QUERY)
        with self.assertRaises(QueryError) as refusal:
            self.run_as("slow", "SELECT 1")
        self.assertEqual(refusal.exception.code, 216)
        self.server.execute("KILL QUERY WHERE query_id = 'slow' SYNC")
        self.assertEqual(self.run_as("slow", "SELECT 1"), b"1\n")

    def test_progress_headers_come_while_it_runs(self):
        options = "query_id=slow&send_progress_in_http_headers=1&max_execution_time=100"
        request = f"POST /?{options} HTTP/1.0\r\nContent-Length: {len(ENDLESS_QUERY)}\r\n\r\n{ENDLESS_QUERY}"
        with socket.create_connection((HOST, self.server.port)) as peer, peer.makefile("rb") as answer:
            peer.sendall(request.encode())
            self.assertEqual(answer.readline(), b"HTTP/1.1 200 OK\r\n")
            self.assertTrue(answer.readline().startswith(b'X-ClickHouse-Progress: {"read_rows":'))
            self.server.execute("KILL QUERY WHERE query_id = 'slow'")
            self.assertIn(b"\r\nX-ClickHouse-Exception-Code: 394\r\n", answer.read())

    def test_prometheus_metrics(self):
        self.server.execute("CREATE TABLE t (x UInt64) ORDER BY x")
        self.server.execute("INSERT INTO t VALUES (1), (2), (3)")
        with self.assertRaises(QueryError):
            self.server.execute("SELECT missing")
        with urllib.request.urlopen(f"http://{HOST}:{self.server.port}/metrics") as response:
            lines = response.read().decode().splitlines()
        for line in [
            "# TYPE ClickHouseProfileEvents_Query counter",
            "ClickHouseProfileEvents_Query 3",
            "ClickHouseProfileEvents_FailedQuery 1",
            "ClickHouseProfileEvents_InsertedRows 3",
            "ClickHouseMetrics_PartsActive 1",
        ]:
            self.assertIn(line, lines)
