"""Benchmark workloads: the .sql files under workloads/, and the data that they generate.

A file is a list of sections, each opened by a line `-- KIND: WORDS`:

    -- peers: NAMES                 those to compare with, if not both clickhouse and duckdb
    -- table: NAME ROWS [fixed]     its CREATE TABLE; ROWS grows with --scale unless fixed
    -- rows: NAME                   the SELECT that generates it on ClickHouse, from {rows} and {seed};
                                    {npm PACKAGE VERSION} is the folder of a package that has public data
    -- setup: WHAT FOR              statements run on Stoa and ClickHouse before the queries
    -- query: NAME [FLAGS]          {run} and {needle} change at each repetition, so no cache can answer;
                                    flags: approximate (numbers within 10%), no-duckdb, cold (reads from disk)
"""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.peers import ClickHouse
from tools import CACHE
from tools.npm import node_modules

PEERS = ["clickhouse", "duckdb"]
NEEDLES = ["lantern", "quistogra", "fenzéul", "sulsulver", "grachex", "verquiti"]
DUCKDB_MACROS = """
    CREATE OR REPLACE MACRO uniq(x) AS approx_count_distinct(x);
    CREATE OR REPLACE MACRO toDate(x) AS CAST(x AS DATE);
    CREATE OR REPLACE MACRO toHour(x) AS hour(x);
    CREATE OR REPLACE MACRO stddevPop(x) AS stddev_pop(x);
    CREATE OR REPLACE MACRO toMinute(x) AS minute(x);
    CREATE OR REPLACE MACRO toStartOfMinute(x) AS date_trunc('minute', x);
    CREATE OR REPLACE MACRO toStartOfHour(x) AS date_trunc('hour', x)
"""
DUCKDB_SPELLINGS = [
    (r"quantile\(([\d.]+)\)\((\w+)\)", r"reservoir_quantile(\2, \1)"),
    (r"quantileExact\(([\d.]+)\)\((\w+)\)", r"quantile_disc(\2, \1)"),
    (r"replaceRegexpOne", "regexp_replace"),
    (r"\blength\(", "strlen("),
    (r"\\\\", r"\\"),
    (r"\bat\b", '"at"'),
]


@dataclass
class Table:
    name: str
    rows: int
    create: str
    generator: str = ""

    def file(self, engine: ClickHouse, suffix: str = "Native.zst") -> Path:
        """The table's rows in arrival order, generated on first use. `suffix` starts with the name of a format."""
        key = hashlib.sha256(self.generator.encode()).hexdigest()[:12]
        file = CACHE / "data" / f"{self.name}-{key}.{suffix}"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_name("partial-" + file.name)
            partial.unlink(missing_ok=True)
            rows = re.sub(r"\{npm (\S+) (\S+)\}", lambda m: str(node_modules(m[1], m[2]) / m[1]), self.generator)
            engine.execute(f"INSERT INTO FUNCTION file('{partial}', {suffix.split('.')[0]}) {rows}")
            partial.rename(file)
        return file

    def sorting_key(self) -> str:
        return self.create.rsplit("ORDER BY", 1)[1].strip(" ()\n")


@dataclass
class Query:
    name: str
    sql: str
    flags: list[str]

    def text(self, run: int) -> str:
        return self.sql.replace("{run}", str(run)).replace("{needle}", NEEDLES[run % len(NEEDLES)])


@dataclass
class Workload:
    name: str
    peers: list[str] = field(default_factory=lambda: list(PEERS))
    tables: dict[str, Table] = field(default_factory=dict)
    setup: list[str] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)


def statements(script: str) -> list[str]:
    return script.split(";\n")


def for_duckdb(sql: str) -> str:
    for pattern, spelling in DUCKDB_SPELLINGS:
        sql = re.sub(pattern, spelling, sql)
    return sql


def read_workload(file: Path, scale: float, seed: int) -> Workload:
    workload = Workload(file.stem)
    sections = re.split(r"^-- (peers|table|rows|setup|query): (.*)\n", file.read_text(), flags=re.M)[1:]
    for kind, heading, body in zip(sections[::3], sections[1::3], map(str.strip, sections[2::3]), strict=True):
        name, *words = heading.split()
        if kind == "peers":
            workload.peers = [name, *words]
        elif kind == "table":
            workload.tables[name] = Table(name, int(int(words[0]) * (1 if "fixed" in words else scale)), body)
        elif kind == "rows":
            table = workload.tables[name]
            table.generator = body.replace("{rows}", str(table.rows)).replace("{seed}", str(seed))
        elif kind == "setup":
            workload.setup += statements(body)
        else:
            workload.queries.append(Query(name, body, words))
    return workload
