"""Everything but analytical queries: loads, exports, small inserts, lookups and changes, on a tenth of a table."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.line import RUNS, Line, same_answer
from benchmarks.peers import ClickHouse
from benchmarks.workload import Table
from tools.harness import Client

FORMATS = ["CSV", "TabSeparated", "JSONEachRow", "RowBinary", "Parquet", "Native"]
CLIENTS, REQUESTS = 8, 1000
DIGEST = "SELECT count(), sum(load_ms), sum(length(url)), sum(is_link), max(at) FROM sample"
INSERT = "INSERT INTO sample (hit_id, site_id, at, url, load_ms) VALUES ({i}, {i} % 50, 1782864000, 'a.io/{i}', {i})"
LOOKUP = "SELECT count(), max(load_ms) FROM sample WHERE site_id = {i} AND day = '2026-07-0{day}'"
UPDATE = "ALTER TABLE sample UPDATE is_link = 1 - is_link WHERE region = 1{run} SETTINGS mutations_sync = 1"
DELETE = "DELETE FROM sample WHERE region = 2{run}"

Engine = Client | ClickHouse
Connectors = dict[str, Callable[[], Engine]]
# Given an engine's name and the number of the run, it returns what the engines must agree on.
Work = Callable[[str, int], bytes]


class Transfers:
    def __init__(self, connectors: Connectors, hits: Table, generator: ClickHouse) -> None:
        self.connectors, self.generator = connectors, generator
        self.engines = {name: connect() for name, connect in connectors.items()}
        self.sample = dataclasses.replace(
            hits,
            name="sample",
            create=hits.create.replace("TABLE hits", "TABLE sample"),
            generator=f"{hits.generator} LIMIT {hits.rows // 10}",
        )

    def run(self, pattern: str) -> Iterator[Line]:
        on_empty: dict[str, Work] = {f"load-{form}": partial(self.load, form) for form in FORMATS}
        on_empty["one-row-inserts"] = partial(self.from_clients, INSERT)
        on_full: dict[str, Work] = {f"export-{form}": partial(self.export, form) for form in FORMATS}
        on_full["lookups"] = partial(self.from_clients, LOOKUP)
        on_full |= {"update": partial(self.change, UPDATE), "delete": partial(self.change, DELETE)}
        yield from (self.time(name, work, self.empty) for name, work in on_empty.items() if re.search(pattern, name))
        self.empty()
        for engine in self.engines:
            self.load("Native", engine, 0)
        yield from (self.time(name, work, lambda: None) for name, work in on_full.items() if re.search(pattern, name))
        for connection in self.engines.values():
            connection.close()

    def time(self, name: str, work: Work, before: Callable[[], None]) -> Line:
        line = Line("io", name)
        for run in range(RUNS + 1):
            before()
            answers = {}
            for engine in self.engines:
                with (line if run > 0 else Line("io", "warm-up")).timing(engine):
                    answers[engine] = work(engine, run)
            if not same_answer(answers["clickhouse"], answers["stoa"], approximate=False):
                line.fault = f"wrong answer at run {run}"
        return line

    def empty(self) -> None:
        for engine in self.engines.values():
            engine.execute("DROP TABLE IF EXISTS sample SYNC")
            engine.execute(self.sample.create)

    def load(self, form: str, engine: str, _run: int) -> bytes:
        self.engines[engine].load("sample", self.sample.file(self.generator, form))
        return self.engines[engine].execute(DIGEST)

    def export(self, form: str, engine: str, _run: int) -> bytes:
        return self.engines[engine].execute(f"SELECT * FROM sample FORMAT {form}", drop=True)

    def change(self, statement: str, engine: str, run: int) -> bytes:
        self.engines[engine].execute(statement.format(run=run))
        return self.engines[engine].execute(DIGEST)

    def from_clients(self, statement: str, engine: str, run: int) -> bytes:
        def client(first: int) -> bytes:
            with contextlib.closing(self.connectors[engine]()) as connection:
                requests = (statement.format(i=i, day=run % 3 + 1) for i in range(first, REQUESTS, CLIENTS))
                return b"".join(map(connection.execute, requests))

        with ThreadPoolExecutor(CLIENTS) as pool:
            return b"".join(pool.map(client, range(CLIENTS))) + self.engines[engine].execute(DIGEST)
