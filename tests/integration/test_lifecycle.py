"""Starting and stopping the server."""

import contextlib
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.integration.fixtures import ENDLESS_QUERY, ServerTest, eventually
from tools.harness import BINARY, HOST, Client, QueryError, free_port


class LifecycleTest(ServerTest):
    def assert_cannot_start(self, path: Path, port: int, naming: str) -> None:
        command = [BINARY, "server", "--path", path, "--http-port", str(port), "--tcp-port", "0", "--mysql-port", "0"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
        self.assertGreater(result.returncode, 0)
        self.assertIn(naming, result.stderr.splitlines()[-1])

    def test_the_data_folder_is_locked(self):
        self.assert_cannot_start(self.server.data, free_port(), naming=str(self.server.data))
        self.assertEqual(self.server.execute("SELECT 1"), "1\n")

    def test_a_taken_port_is_an_error(self):
        self.assert_cannot_start(self.folder / "other", self.server.port, naming=f"port {self.server.port}")

    def test_a_restart_keeps_tables_and_rows(self):
        self.server.execute("CREATE DATABASE d")
        self.server.execute("CREATE TABLE d.t (x UInt64, s String DEFAULT 'a') ENGINE = MergeTree ORDER BY x")
        self.server.execute("INSERT INTO d.t (x) SELECT number FROM numbers(2000000)")
        self.server.execute("INSERT INTO d.t VALUES (7, 'small')")
        definition = self.server.execute("SHOW CREATE TABLE d.t")
        self.server.stop()
        self.server.start()
        self.assertEqual(self.server.execute("SHOW CREATE TABLE d.t"), definition)
        rows = self.server.execute("SELECT count(), sum(x), max(s) FROM d.t")
        self.assertEqual(rows, f"2000001\t{sum(range(2000000)) + 7}\tsmall\n")

    def test_sigterm_cancels_queries_and_closes_idle_connections(self):
        runner = self.enterContext(contextlib.closing(Client(self.server.port, session_id="a")))
        prober = self.enterContext(contextlib.closing(Client(self.server.port, session_id="a", session_check="1")))
        idle = self.enterContext(socket.create_connection((HOST, self.server.port), timeout=60))

        def running() -> bool:
            try:
                prober.execute("SELECT 1")
            except QueryError as error:
                return error.code == 373
            return False

        with ThreadPoolExecutor(1) as pool:
            query = pool.submit(runner.execute, ENDLESS_QUERY)
            started = eventually(running)
            self.server.stop()
        self.assertTrue(started)
        self.assertRegex(str(query.exception()), "QUERY_WAS_CANCELLED")
        self.assertEqual(idle.recv(1), b"")
