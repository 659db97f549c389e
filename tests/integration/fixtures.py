import os
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from tools.harness import Server

SCALE = int(os.environ.get("STOA_TEST_SCALE", "1"))  # how many times the usual work a random test does
ENDLESS_QUERY = "SELECT sum(cityHash64(number)) FROM numbers(1000000000000000)"


def eventually(condition: Callable[[], bool], seconds: float = 30) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def flip_byte(file: Path) -> None:
    """Changes the byte in the middle, in place."""
    with file.open("r+b") as opened:
        middle = opened.seek(file.stat().st_size // 2)
        os.pwrite(opened.fileno(), bytes([opened.read(1)[0] ^ 1]), middle)


class FolderTest(unittest.TestCase):
    """Each test has an empty folder."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class ServerTest(FolderTest):
    """Each test has an empty server of its own, which must stop cleanly at the end."""

    def setUp(self) -> None:
        super().setUp()
        self.server = Server(self.folder)
        self.addCleanup(self.server.stop)
