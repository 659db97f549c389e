"""Sends many small requests with wrk: one-row inserts and keyed queries, alone and then beside a bulk load."""

import argparse
import contextlib
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from tools.harness import HOST, Server

COLUMNS = "(site UInt32, at DateTime, page String, ms UInt32) ENGINE = MergeTree ORDER BY (site, at)"
ROWS = """SELECT intHash32(number) % 10000, 1782864000 + intDiv(number, 4),
    concat('/page/', toString(intHash64(number) % 50)), intHash32(number + 1) % 900 FROM numbers({})"""
# Each $ stands for one random number below 10,000.
REQUESTS = {
    "one-row insert": "INSERT INTO clicks VALUES ($, 178286$, '/page/$', 7)",
    "keyed query": "SELECT page, count() AS c, avg(ms) FROM visits WHERE site = $ AND at >= '2026-07-08 00:00:00' "
    "GROUP BY page ORDER BY c DESC LIMIT 5",
}
SCRIPT = """function request() return wrk.format("POST", "/", nil, (("{}"):gsub("%$", math.random(0, 9999)))) end"""


def run_wrk(server: Server, script: Path, connections: int, seconds: int) -> str:
    options = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s", f"--script={script}"]
    report = subprocess.check_output(["wrk", "--latency", *options, f"http://{HOST}:{server.port}/"], text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"Some requests failed:\n{report}")
    rate, median, p99 = (re.findall(rf"{label}\s+(\S+)", report)[-1] for label in ("Requests/sec:", " 50%", " 99%"))
    return f"{connections:>12}{float(rate):>12,.0f}{median:>10}{p99:>10}"


@contextlib.contextmanager
def bulk_load(server: Server) -> Iterator[None]:
    done = threading.Event()

    def load() -> None:
        while not done.is_set():
            server.execute("INSERT INTO bulk " + ROWS.format(5_000_000))

    loader = threading.Thread(target=load)
    loader.start()
    try:
        yield
    finally:
        done.set()
        loader.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="of each run")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        server = Server(Path(folder))
        stack.callback(server.stop)
        for table in ("visits", "clicks", "bulk"):
            server.execute(f"CREATE TABLE {table} {COLUMNS}")
        server.execute("INSERT INTO visits " + ROWS.format(10_000_000))
        server.execute("OPTIMIZE TABLE visits FINAL")
        script = Path(folder) / "request.lua"
        print(f"{'':<36}{'connections':>12}{'a second':>12}{'median':>10}{'p99':>10}")
        for beside, background in [("", contextlib.nullcontext()), (", beside a bulk load", bulk_load(server))]:
            with background:
                for (name, body), connections in zip(REQUESTS.items(), (64, 8), strict=True):
                    script.write_text(SCRIPT.format(body))
                    print(f"{name + beside:<36}{run_wrk(server, script, connections, seconds)}", flush=True)


if __name__ == "__main__":
    main()
