"""The interactive shell of `stoa client` and `stoa local`, through a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import time
from pathlib import Path

from tests.integration.fixtures import ENDLESS_QUERY, FolderTest, ServerTest
from tools.harness import BINARY, HOST

CTRL_A, CTRL_C, CTRL_D, UP = "\x01", "\x03", "\x04", "\x1b[A"
PROMPT, MORE = r"stoa :\) ", r":-\] "


class Terminal:
    def __init__(self, home: Path, *arguments: str) -> None:
        self.side, other = pty.openpty()
        # In a session of its own, whose terminal this is, so that Ctrl-C becomes a signal.
        command = ["setsid", "--ctty", str(BINARY), *arguments]
        environment = {**os.environ, "HOME": str(home), "TERM": "xterm", "LC_ALL": "C"}
        self.process = subprocess.Popen(command, stdin=other, stdout=other, stderr=other, env=environment)
        os.close(other)
        self.unread = b""

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.side)

    def type(self, keys: str, until: str = r"\n" + PROMPT) -> str:
        """Returns what is shown up to the end of the pattern `until`."""
        os.write(self.side, keys.encode())
        deadline = time.monotonic() + 30
        while not (found := re.search(until.encode(), self.unread)):
            if time.monotonic() > deadline or not select.select([self.side], [], [], 30)[0]:
                raise AssertionError(f"No {until!r} in {self.unread!r}")
            self.unread += os.read(self.side, 1 << 16)
        shown, self.unread = self.unread[: found.end()], self.unread[found.end() :]
        return shown.decode()


class ShellChecks:
    arguments: tuple[str, ...]

    def open(self, *flags: str) -> Terminal:
        terminal = Terminal(self.folder, *self.arguments, *flags)
        self.addCleanup(terminal.close)
        terminal.type("", until=PROMPT)
        return terminal

    def test_tables_summaries_and_errors(self):
        terminal = self.open()
        shown = terminal.type("SELECT upperUTF8('é') AS a, count() FROM numbers(2000)\n")
        self.assertRegex(shown, r"(?s)┌─a─┬.*│ É │ +2000 │")
        self.assertRegex(shown, r"1 row in set\. Elapsed: [\d.]+ sec\. Read 2\.00 thousand rows")
        self.assertIn("(UNKNOWN_TABLE)", terminal.type("SELECT * FROM missing\n"))
        self.assertRegex(terminal.type("SET limit = 1; SELECT 5 AS a\\G\n"), r"(?s)Ok\..*Row 1:.*a: 5")
        terminal.type(CTRL_D, until="Bye")
        self.assertEqual(terminal.process.wait(60), 0)

    def test_statements_over_several_lines(self):
        terminal = self.open()
        terminal.type("SELECT length('a;\n", until=MORE)
        terminal.type("b')\n", until=MORE)
        self.assertIn(" 44 │", terminal.type("+ 40;\n"))
        terminal = self.open("--multiline")
        terminal.type("SELECT 1\n", until=MORE)
        self.assertIn(" 3 │", terminal.type("+ 2;\n"))

    def test_ctrl_c_cancels_a_query_or_drops_a_line(self):
        terminal = self.open()
        terminal.type(ENDLESS_QUERY + "\n", until=r"Read [\d.]+ \w+ rows")
        self.assertIn("Query was cancelled.", terminal.type(CTRL_C))
        terminal.type("nonsense", until="nonsense")
        terminal.type(CTRL_C)
        self.assertIn(" 42 │", terminal.type("SELECT 6 * 7\n"))

    def test_a_bar_shows_the_share_that_is_done(self):
        terminal = self.open()
        terminal.type("CREATE TABLE t ORDER BY x AS SELECT number AS x FROM numbers(1000000)\n")
        self.assertRegex(terminal.type("SELECT sum(x + sleepEachRow(0.000003)) FROM t\n"), r"[█░] \d+%")

    def test_editing_and_history_that_lasts(self):
        terminal = self.open()
        self.assertIn(" 42 │", terminal.type(f"6 * 7{CTRL_A}SELECT \n"))
        terminal.type("exit\n", until="Bye")
        self.assertIn(" 43 │", self.open().type(UP + " + 1\n"))

    def test_completion_knows_new_tables(self):
        terminal = self.open()
        terminal.type("CREATE TABLE zebras (stripes_left UInt8, stripes_right UInt8) ENGINE = Memory\n")
        self.assertIn("stripes_left  stripes_right", terminal.type("SELECT strip\t\t", until=r"(?s)right.*" + PROMPT))
        self.assertIn("0 rows in set", terminal.type("l\t FROM zeb\t\n"))


class LocalShellTest(ShellChecks, FolderTest):
    arguments = ("local",)


class ClientShellTest(ShellChecks, ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.arguments = ("client", "--host", HOST, "--port", str(self.server.tcp_port))

    def test_a_new_connection_keeps_the_database_and_the_settings(self):
        terminal = self.open()
        terminal.type("USE system; SET max_threads = 7\n")
        self.server.stop()
        self.assertIn("(NETWORK_ERROR)", terminal.type("SELECT 1\n"))
        self.server.start(same_ports=True)
        self.assertIn("system7", terminal.type("SELECT currentDatabase() || toString(getSetting('max_threads'))\n"))
