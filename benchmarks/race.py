"""Times Stoa beside ClickHouse 26.7 and DuckDB 1.5, in one run, and checks Stoa's answers against ClickHouse's.

    make bench                                          every workload
    make bench BENCH_FLAGS='web --scale 0.2'            one workload, smaller
    make bench BENCH_FLAGS='web -k like --keep DIR'     some queries; the loaded tables stay in DIR
    make bench BENCH_FLAGS='io'                         loads, exports, small inserts, lookups and changes

A query's time is the median of 3 runs after a warm-up, with the engines taking turns. Every engine has its
default settings. The peers are embedded, so only Stoa pays for HTTP. A ratio of times is
(peer + 1 ms) / (Stoa + 1 ms); above 1, Stoa is ahead. `best` takes the faster peer line by line.
"""

import argparse
import contextlib
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import transfers
from benchmarks.line import ENGINES, ONE_THREAD, RUNS, Line, same_answer
from benchmarks.peers import ClickHouse, DuckDB
from benchmarks.workload import DUCKDB_MACROS, PEERS, Query, Table, Workload, for_duckdb, read_workload, statements
from tools.harness import Client, QueryError, Server

WORKLOADS = Path(__file__).parent / "workloads"


class Race:
    def __init__(self, folder: Path, stack: contextlib.ExitStack, scaling: bool) -> None:
        self.folder, self.scaling = folder, scaling
        self.server = Server(folder / "stoa")
        stack.callback(self.server.stop)
        self.stoa = stack.enter_context(contextlib.closing(Client(self.server.port, database="race")))
        self.clickhouse = stack.enter_context(contextlib.closing(ClickHouse(folder / "clickhouse")))
        self.duckdb = stack.enter_context(contextlib.closing(DuckDB(folder / "duckdb.db")))
        self.server.execute("CREATE DATABASE IF NOT EXISTS race")
        self.clickhouse.execute("CREATE DATABASE IF NOT EXISTS race")
        self.clickhouse.execute("USE race")
        self.duckdb.execute(DUCKDB_MACROS)

    def run(self, workload: Workload, pattern: str) -> Iterator[Line]:
        if queries := [query for query in workload.queries if re.search(pattern, query.name)]:
            for table in workload.tables.values():
                yield from self.load(table, workload.peers)
            for statement in workload.setup:
                self.clickhouse.execute(statement)
                self.stoa.execute(statement)
            for query in queries:
                yield self.ask(workload, query)

    def transfer(self, workload: Workload, pattern: str) -> Iterator[Line]:
        connectors: transfers.Connectors = {
            "clickhouse": lambda: ClickHouse(self.folder / "clickhouse", "race"),
            "stoa": lambda: Client(self.server.port, database="race"),
        }
        yield from transfers.Transfers(connectors, workload.tables["hits"], self.clickhouse).run(pattern)

    def load(self, table: Table, peers: list[str]) -> Iterator[Line]:
        file = table.file(self.clickhouse)
        marker = self.folder / f"{table.name}.loaded"
        if marker.exists() and marker.read_text() == file.name:
            return
        marker.unlink(missing_ok=True)
        load, size = Line("load+merge", table.name), Line("size", table.name)
        engines: dict[str, Client | ClickHouse] = {"clickhouse": self.clickhouse, "stoa": self.stoa}
        for name, engine in engines.items():
            engine.execute(f"DROP TABLE IF EXISTS {table.name} SYNC")
            engine.execute(table.create)
            with load.timing(name):
                engine.load(table.name, file)
                engine.execute(f"OPTIMIZE TABLE {table.name} FINAL")
            parts = f"system.parts WHERE active AND database = 'race' AND table = '{table.name}'"
            size.samples[name].append(int(engine.execute(f"SELECT sum(bytes_on_disk) FROM {parts}")) / 1e6)
        if "duckdb" in peers:
            self.copy_to_duckdb(table)
        marker.write_text(file.name)
        yield from (load, size)

    def copy_to_duckdb(self, table: Table) -> None:
        """The same rows in the same order, so that DuckDB's zone maps work as well as they can."""
        file = self.folder / "copy.parquet"
        file.unlink(missing_ok=True)
        self.clickhouse.execute(f"INSERT INTO FUNCTION file('{file}', Parquet) SELECT * FROM {table.name}")
        casts = [f"CAST({name} AS TIMESTAMP) AS {name}" for name in re.findall(r"(\w+) DateTime", table.create)]
        columns = f"* REPLACE ({', '.join(casts)})" if casts else "*"
        rows = f"SELECT {columns} FROM '{file}' ORDER BY {table.sorting_key()}"
        self.duckdb.execute(for_duckdb(f"CREATE OR REPLACE TABLE {table.name} AS {rows}; CHECKPOINT"))
        file.unlink()

    def empty_page_cache(self) -> None:
        """Stoa starts anew, as the kernel keeps the pages of files that are mapped."""
        self.stoa.close()
        self.server.stop()
        os.sync()
        for file in filter(Path.is_file, self.folder.rglob("*")):
            with contextlib.suppress(FileNotFoundError), file.open("rb") as opened:
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        self.server.start(same_ports=True)
        self.stoa.execute("SELECT 1")

    def ask(self, workload: Workload, query: Query) -> Line:
        line = Line(workload.name, query.name)
        for run in range(RUNS + 1):
            timed = line if run > 0 else Line(workload.name, "warm-up")
            sql = query.text(run)
            if "cold" in query.flags:
                self.empty_page_cache()
            with timed.timing("clickhouse"):
                want = b"".join(map(self.clickhouse.execute, statements(sql)))
            try:
                with timed.timing("stoa"):
                    got = b"".join(map(self.stoa.execute, statements(sql)))
                if not same_answer(want, got, "approximate" in query.flags):
                    line.fault = f"wrong answer at run {run}"
                if self.scaling and len(statements(sql)) == 1 and "cold" not in query.flags:
                    with timed.timing(ONE_THREAD):
                        self.stoa.execute(f"{sql} SETTINGS max_threads = 1")
            except QueryError as error:
                line.fault = str(error)[:160]
            if "duckdb" in workload.peers and "no-duckdb" not in query.flags:
                translated = for_duckdb(sql)
                with timed.timing("duckdb"):
                    self.duckdb.execute(translated)
        return line


def print_summary(lines: list[Line]) -> None:
    print(f"\n{'geometric mean':<16}{'vs ClickHouse':>14}{'vs best':>9}{'faults':>8}  worst line")
    for group in dict.fromkeys(line.group for line in lines if not line.fault):
        good = [line for line in lines if line.group == group and not line.fault]
        faults = sum(line.group == group for line in lines) - len(good)
        clickhouse = statistics.geometric_mean(line.ratio(["clickhouse"]) for line in good)
        best = statistics.geometric_mean(line.ratio(PEERS) for line in good)
        worst = min(good, key=lambda line: line.ratio(PEERS))
        print(f"{group:<16}{clickhouse:>13.2f}x{best:>8.2f}x{faults:>8}  {worst.name} {worst.ratio(PEERS):.2f}x")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=[*sorted(file.stem for file in WORKLOADS.glob("*.sql")), "io"])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--seed", type=int, default=1, help="of the generated data")
    parser.add_argument("-k", default="", metavar="REGEX", help="only queries whose name matches")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keeps the loaded tables for the next run")
    parser.add_argument("--scaling", action="store_true", help="adds how much faster Stoa is than on one thread")
    options = parser.parse_args()

    lines = []
    with contextlib.ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        race = Race(folder.resolve(), stack, options.scaling)
        print(f"{'ms (size: MB)':<32}" + "".join(f"{name:>12}" for name in ENGINES) + "     vs CH vs best")
        for name in options.workloads:
            workload = read_workload(WORKLOADS / f"{'web' if name == 'io' else name}.sql", options.scale, options.seed)
            run = race.transfer if name == "io" else race.run
            for line in run(workload, options.k):
                print(line, flush=True)
                lines.append(line)
    print_summary(lines)
    return int(any(line.fault for line in lines))


if __name__ == "__main__":
    sys.exit(main())
