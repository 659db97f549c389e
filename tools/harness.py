"""Starts a real `stoa server` and talks to it over HTTP."""

import collections
import contextlib
import http.client
import os
import re
import secrets
import socket
import subprocess
import time
import urllib.parse
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from tools import ROOT

BINARY = Path(os.environ.get("STOA_BINARY", ROOT / "build" / "stoa")).resolve()
HOST = "127.0.0.1"
IDLE_SECONDS = 20  # a little less than the server keeps an idle connection


class QueryError(Exception):
    """An engine refused a statement."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        found = re.search(r"Code: (\d+)", message)
        self.code = int(found[1]) if found else None


class NoAnswerError(Exception):
    """The connection broke or timed out, so the statement may or may not have run."""


class Client:
    """One keep-alive connection with a session of its own, so that SET and USE last."""

    def __init__(self, port: int, timeout: float = 600, **options: str) -> None:
        self.connection = http.client.HTTPConnection(HOST, port, timeout=timeout, blocksize=4 << 20)
        self.options = {"session_id": uuid.uuid4().hex, **options}
        self.last_used = time.monotonic()

    def execute(self, sql: str, params: Mapping[str, str] | None = None, drop: bool = False) -> bytes:
        """With `drop`, the answer is received but not kept."""
        bound = {f"param_{name}": value for name, value in (params or {}).items()}
        return self._post(bound, sql.encode("utf-8", "surrogateescape"), {}, drop)

    def load(self, table: str, file: Path) -> None:
        """Inserts a file whose name ends in that of its format, and then perhaps in .zst."""
        with file.open("rb") as body:
            headers = {"Content-Length": str(file.stat().st_size)}
            if file.suffix == ".zst":
                headers["Content-Encoding"] = "zstd"
            self._post({"query": f"INSERT INTO {table} FORMAT {file.suffixes[0][1:]}"}, body, headers)

    def close(self) -> None:
        self.connection.close()

    def _post(
        self, options: dict[str, str], body: bytes | BinaryIO, headers: dict[str, str], drop: bool = False
    ) -> bytes:
        if time.monotonic() - self.last_used > IDLE_SECONDS:
            self.close()
        try:
            self.connection.request("POST", "/?" + urllib.parse.urlencode(self.options | options), body, headers)
            response = self.connection.getresponse()
            if drop and response.status == http.HTTPStatus.OK:
                piece = bytearray(1 << 20)
                while response.readinto(piece):
                    pass
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise NoAnswerError(repr(error)) from error
        self.last_used = time.monotonic()
        if response.status != http.HTTPStatus.OK:
            raise QueryError(answer.decode("utf-8", "replace").strip())
        return answer


# Below the range from which the kernel gives ports to connections, so a server that restarts finds its own still free.
TEST_PORTS = range(10_000, 32_000)
RECENT_PORTS: collections.deque[int] = collections.deque(maxlen=64)


def free_ports(count: int) -> list[int]:
    """None of them was given out lately, as an earlier caller may have yet to listen on its own."""
    ports: list[int] = []
    while len(ports) < count:
        port = secrets.choice(TEST_PORTS)  # Tests seed `random`, and run side by side.
        with contextlib.suppress(OSError), socket.create_server((HOST, port)):
            if port not in RECENT_PORTS:
                RECENT_PORTS.append(port)
                ports.append(port)
    return ports


def free_port() -> int:
    return free_ports(1)[0]


class Server:
    """A child process on free loopback ports, with its data and its log in `folder`. Answering once started."""

    def __init__(self, folder: Path, *flags: str, environment: Mapping[str, str] | None = None) -> None:
        self.flags = flags
        self.environment = {**os.environ, "TZ": "UTC", **(environment or {})}
        folder.mkdir(parents=True, exist_ok=True)
        self.data, self.log = folder / "data", folder / "server.log"
        self.start()

    def command(self) -> list[str]:
        ports = [f"--http-port={self.port}", f"--tcp-port={self.tcp_port}", f"--mysql-port={self.mysql_port}"]
        return [str(BINARY), "server", "--path", str(self.data), *ports, *self.flags]

    def start(self, same_ports: bool = False) -> None:
        if not same_ports:
            self.port, self.tcp_port, self.mysql_port = free_ports(3)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log, env=self.environment)
        deadline = time.monotonic() + 60
        while self.alive() and time.monotonic() < deadline:
            with contextlib.suppress(ConnectionError), socket.create_connection((HOST, self.port)):
                return
            time.sleep(0.01)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.log.read_text()[-2000:]}")

    def execute(self, sql: str) -> str:
        """Runs one statement on a connection of its own."""
        with contextlib.closing(Client(self.port)) as client:
            return client.execute(sql).decode()

    def alive(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        """Sends SIGTERM, and raises unless the server then exits cleanly. A sanitizer's report counts as unclean."""
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        self.kill()
        if self.process.returncode != 0:
            raise RuntimeError(f"The server ended with {self.process.returncode}:\n{self.log.read_text()[-4000:]}")
