"""Times every function and aggregate beside ClickHouse, on the example that system.functions has for it.

    python3 -m benchmarks.functions                     all, the slowest against ClickHouse last
    python3 -m benchmarks.functions -k '^array' --rows 1000000

The first argument of a scalar example that need not be constant becomes a column. Numbers, dates and times vary from
row to row; a value of any other type is repeated. An aggregate runs on the whole input, and again in 1,000 groups. The
engines take turns on one core. A call runs on about as many rows as the slower of them gets through in 20 ms, and the
best of three runs counts. A scalar without arguments is a constant, and is not timed.
"""

import argparse
import contextlib
import math
import os
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers import ClickHouse
from tools.function_reference import AGGREGATE_SOURCE, Function, registered_functions
from tools.harness import Client, QueryError, Server

TRIAL_ROWS = 10_000
TARGET_MILLISECONDS = 20
RUNS = 3
WORST_RATIO = 1.5
VARYING_TYPES = re.compile(r"U?Int\d+|Float\d+|Date.*")
FIRST_LITERAL = re.compile(r"\b\d+(\.\d+)?\b|'[^']*'")
TOKENS = re.compile(r"'(?:\\.|[^'\\])*'|.", re.S)


@dataclass(frozen=True)
class Timing:
    name: str
    rows: int
    stoa: float
    clickhouse: float

    @property
    def ratio(self) -> float:
        return (self.clickhouse + 1) / (self.stoa + 1)

    def __str__(self) -> str:
        return f"{self.name:<44}{self.rows:>10}{self.stoa:>10.1f}{self.clickhouse:>12.1f}{self.ratio:>8.2f}x"


def split_at_arguments(example: str, name: str) -> Iterator[tuple[str, str, str]]:
    """The text before, of and after each argument of `name` that is no lambda; for an operator, its first literal."""
    call = re.search(rf"\b{name}\(", example)
    if not call:
        if literal := FIRST_LITERAL.search(example):
            yield example[: literal.start()], literal[0], example[literal.end() :]
        return
    start, depth = call.end(), 0
    for token in TOKENS.finditer(example, start):
        if depth == 0 and token[0] in ",)":
            argument = example[start : token.start()]
            if argument and " -> " not in argument:
                yield example[:start], argument, example[token.start() :]
            if token[0] == ")":
                return
            start = token.end()
        depth += (token[0] in "([") - (token[0] in ")]")


class Contest:
    def __init__(self, stoa: Client, clickhouse: ClickHouse, rows: int) -> None:
        self.engines: list[Client | ClickHouse] = [stoa, clickhouse]
        self.rows = rows
        for engine in self.engines:
            engine.execute("SET max_threads = 1")
        # It would drop the toString from the examples of uniq.
        clickhouse.execute("SET optimize_injective_functions_inside_uniq = 0")

    def milliseconds(self, query: str, rows: int) -> list[float]:
        def run(engine: Client | ClickHouse) -> float:
            start = time.perf_counter()
            engine.execute(query.replace("{rows}", str(rows)) + " FORMAT Null")
            return 1000 * (time.perf_counter() - start)

        return [run(engine) for engine in self.engines]

    def time(self, name: str, query: str) -> Timing:
        rows = TRIAL_ROWS
        self.milliseconds(query, rows)  # A first call loads code and tables.
        times = self.milliseconds(query, rows)
        while rows < self.rows and max(times) < TARGET_MILLISECONDS * 0.6:
            rows = min(self.rows, int(rows * TARGET_MILLISECONDS / max(times)))
            times = self.milliseconds(query, rows)
        for _ in range(RUNS - 1):
            times = [min(pair) for pair in zip(times, self.milliseconds(query, rows), strict=True)]
        return Timing(name, rows, *times)

    def scalar_calls(self, function: Function) -> Iterator[str]:
        """The example with one argument as a column, in the ways to try."""
        example = function.query.removeprefix("SELECT ")
        for before, argument, after in split_at_arguments(example, function.name):
            with contextlib.suppress(QueryError):
                type_name = self.engines[0].execute(f"SELECT toTypeName({argument})").decode().strip().replace("\\", "")
                if VARYING_TYPES.fullmatch(type_name):
                    yield f"{before}CAST({argument} + toUInt8(bitAnd(number, 127)) AS {type_name}){after}"
            yield f"{before}materialize({argument}){after}"

    def run(self, function: Function) -> list[Timing]:
        """Empty if ClickHouse lacks the function, or if it takes nothing but constants."""
        if function.is_aggregate:
            select = function.query.replace(AGGREGATE_SOURCE, " FROM numbers({rows})")
            ways = [{function.name: select, f"{function.name} in groups": f"{select} GROUP BY number % 1000"}]
        else:
            ways = [{function.name: f"SELECT {call} FROM numbers({{rows}})"} for call in self.scalar_calls(function)]
        for queries in ways:
            with contextlib.suppress(QueryError):
                return [self.time(name, query) for name, query in queries.items()]
        return []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("-k", default="", metavar="REGEX", help="only functions whose name matches")
    options = parser.parse_args()
    functions = [each for each in registered_functions() if each.query and re.search(options.k, each.name)]

    # The cores of a virtual machine can differ in speed by half, from one moment to the next.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = Server(folder / "stoa")
        stack.callback(server.stop)
        stoa = stack.enter_context(contextlib.closing(Client(server.port)))
        clickhouse = stack.enter_context(contextlib.closing(ClickHouse(folder / "clickhouse")))
        contest = Contest(stoa, clickhouse, options.rows)
        results = {function.name: contest.run(function) for function in functions}

    timings = sorted((timing for each in results.values() for timing in each), key=lambda timing: -timing.ratio)
    print(f"{'ms':<44}{'rows':>10}{'stoa':>10}{'clickhouse':>12}   vs CH", *timings, sep="\n")
    print("\nNot timed:", ", ".join(name for name, each in results.items() if not each))
    mean = statistics.geometric_mean(timing.ratio for timing in timings) if timings else math.nan
    slow = sum(timing.ratio < 1 / WORST_RATIO for timing in timings)
    print(f"{len(timings)} timings, geometric mean {mean:.2f}x; {slow} take over {WORST_RATIO} times ClickHouse's")


if __name__ == "__main__":
    main()
