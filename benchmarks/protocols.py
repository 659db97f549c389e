"""Times reading and loading a million rows through each protocol, each beside HTTP with the like format."""

import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tools.harness import BINARY, HOST, Server

ROWS = """SELECT number AS id, toDateTime(1700000000 + number) AS at, concat('/page/', toString(number % 9973)) AS page,
    hex(intHash64(number)) AS trace, intHash32(number) % 99999 / 100 AS ms FROM numbers(1000000)"""
RUNS = 15
NOTHING = Path("/dev/null")


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


class Program:
    """A client that takes SQL at the end of its last argument. The time that it needs to start is left out."""

    def __init__(self, *command: str) -> None:
        self.command = command
        self.start_time = milliseconds(lambda: self.run("SELECT 1", NOTHING))

    def run(self, sql: str, source: Path) -> None:
        with source.open("rb") as data:
            subprocess.run(
                [*self.command[:-1], self.command[-1] + sql], stdin=data, stdout=subprocess.DEVNULL, check=True
            )

    def time(self, sql: str, source: Path = NOTHING) -> float:
        return milliseconds(lambda: self.run(sql, source)) - self.start_time


def mysql_time(port: int, statements: list[str]) -> float:
    """A client that, like curl, does not look into what it receives."""

    def packet(number: int, payload: bytes) -> bytes:
        return len(payload).to_bytes(3, "little") + bytes([number]) + payload

    login = packet(1, b"\0\x82\0\0" + bytes(28) + b"default\0\0")
    request = b"".join([login, *(packet(0, b"\3" + sql.encode()) for sql in statements), packet(0, b"\1")])
    answer = bytearray(1 << 20)

    def converse() -> None:
        with socket.create_connection((HOST, port)) as connection:
            connection.sendall(request)
            while connection.recv_into(answer):
                pass

    return milliseconds(converse)


def compare(server: Server, folder: Path) -> None:
    for statement in (f"CREATE TABLE t ORDER BY id AS {ROWS}", "CREATE TABLE loaded AS t", "SYSTEM STOP MERGES"):
        server.execute(statement)
    url = f"http://{HOST}:{server.port}/"
    curl = Program("curl", "-sSf", "-X", "POST", "-T", "-", "-H", "Expect:", url, "--url-query", "query=")
    client = Program(str(BINARY), "client", f"--port={server.tcp_port}", "--query=")
    mariadb = Program(
        "mariadb", "--no-defaults", f"-h{HOST}", f"-P{server.mysql_port}", "-udefault", "-qrB", "--execute="
    )

    def saved(form: str) -> Path:
        subprocess.run(["curl", "-sSf", url, "-d", f"SELECT * FROM t FORMAT {form}", "-o", folder / form], check=True)
        return folder / form

    def show(work: str, name: str, own: float, http: float) -> None:
        print(f"| {work} | {name} | {own:.0f} | {http:.0f} | {own / http:.2f}x |")

    print("| Work | Client | Its time | curl's | Ratio |\n|---|---|--:|--:|--:|")
    for form in ("Native", "TSV"):
        read, load = (f"SELECT * FROM t FORMAT {form}",), (f"INSERT INTO loaded FORMAT {form}", saved(form))
        show(f"Read as {form}", "`stoa client`", client.time(*read), curl.time(*read))
        show(f"Load {form}", "`stoa client`", client.time(*load), curl.time(*load))

    as_text = curl.time("SELECT * FROM t FORMAT TSV")
    show("Read as text", "MySQL, a bare socket", mysql_time(server.mysql_port, ["SELECT * FROM t"]), as_text)
    show("Read as text", "`mariadb`", mariadb.time("SELECT * FROM t"), as_text)
    # Each fits into one packet.
    fifths = [server.execute(f"SELECT * FROM t WHERE intDiv(id, 200000) = {i} FORMAT Values") for i in range(5)]
    server.execute("TRUNCATE TABLE loaded")
    own = mysql_time(server.mysql_port, [f"INSERT INTO loaded VALUES {rows}" for rows in fifths])
    if server.execute("SELECT count() FROM loaded") != f"{RUNS}000000\n":
        raise RuntimeError("The inserts through MySQL's protocol failed")
    show("Load Values", "MySQL, a bare socket", own, curl.time("INSERT INTO loaded FORMAT Values", saved("Values")))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        try:
            compare(server, Path(folder))
        finally:
            server.stop()


if __name__ == "__main__":
    main()
