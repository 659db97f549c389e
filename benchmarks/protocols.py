"""Times reading and loading a million rows through each protocol, each beside HTTP with the like format."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tools.harness import BINARY, HOST, Server

ROWS = """SELECT number AS id, toDateTime(1700000000 + number) AS at, concat('/page/', toString(number % 9973)) AS page,
    hex(intHash64(number)) AS trace, intHash32(number) % 99999 / 100 AS ms FROM numbers(1000000)"""
RUNS = 7


def milliseconds(command: list[str], source: Path | None = None) -> float:
    """The median, with the start of the client."""
    times = []
    for _ in range(RUNS):
        with (source or Path("/dev/null")).open("rb") as data:
            start = time.perf_counter()
            subprocess.run(command, stdin=data, stdout=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def compare(server: Server, folder: Path) -> None:
    server.execute(f"CREATE TABLE t ORDER BY id AS {ROWS}")
    server.execute("CREATE TABLE loaded AS t")
    server.execute("SYSTEM STOP MERGES")
    url = f"http://{HOST}:{server.port}/"
    curl = ["curl", "--silent", "--show-error", "--fail"]
    client = [str(BINARY), "client", f"--port={server.tcp_port}", "--query"]
    mariadb = ["mariadb", "--no-defaults", f"--host={HOST}", f"--port={server.mysql_port}", "--user=default"]
    mariadb += ["--quick", "--raw", "--batch", "--binary-mode", "--max-allowed-packet=1G"]

    def read(form: str) -> list[str]:
        return [*curl, url, "--data", f"SELECT * FROM t FORMAT {form}"]

    def saved(form: str) -> Path:
        subprocess.run([*read(form), "--output", str(folder / form)], check=True)
        return folder / form

    def load(form: str) -> float:
        return milliseconds(
            [*curl, "-X", "POST", "-T", "-", f"{url}?query=INSERT+INTO+loaded+FORMAT+{form}"], saved(form)
        )

    # A command of MySQL's has at most 64 MiB.
    script = folder / "script.sql"
    halves = (server.execute(f"SELECT * FROM t WHERE id {half} 500000 FORMAT Values") for half in ("<", ">="))
    script.write_text("".join(f"INSERT INTO loaded VALUES {rows};\n" for rows in halves))

    lines = []
    for form in ("Native", "TSV"):
        lines += [
            (
                f"Read as {form}",
                "`stoa client`",
                milliseconds([*client, f"SELECT * FROM t FORMAT {form}"]),
                milliseconds(read(form)),
            ),
            (
                f"Load {form}",
                "`stoa client`",
                milliseconds([*client, f"INSERT INTO loaded FORMAT {form}"], saved(form)),
                load(form),
            ),
        ]
    lines.append(
        ("Read as text", "`mariadb`", milliseconds([*mariadb, "-e", "SELECT * FROM t"]), milliseconds(read("TSV")))
    )
    lines.append(("Load Values", "`mariadb`", milliseconds(mariadb, script), load("Values")))
    print("| Work | Client | Its time | curl's | Slower by |\n|---|---|--:|--:|--:|")
    for work, name, own, http in lines:
        print(f"| {work} | {name} | {own:.0f} | {http:.0f} | {own / http:.2f}x |")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        try:
            compare(server, Path(folder))
        finally:
            server.stop()


if __name__ == "__main__":
    main()
