"""Times every function and aggregate beside ClickHouse, on the example that system.functions has for it.

    python3 -m benchmarks.functions                     all, the slowest against ClickHouse last
    python3 -m benchmarks.functions -k '^array' --rows 1000000

The first argument of a scalar example becomes a column. Numbers, dates and times vary from row to row; a value of any
other type is repeated. An aggregate runs on the whole input, and again in 1,000 groups. Both engines get one thread, at
the same time. A call that would take either of them over a second runs on as many rows as fit in one.
"""

import argparse
import contextlib
import math
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers import ClickHouse
from tools.function_reference import AGGREGATE_SOURCE, Function, registered_functions
from tools.harness import Client, QueryError, Server

TRIAL_ROWS = 20_000
WORST_RATIO = 1.5
VARYING_TYPES = re.compile(r"U?Int\d+|Float\d+|Date.*")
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


def split_at_argument(example: str, name: str) -> tuple[str, str, str] | None:
    """The text before, of and after the first argument of `name` that is not a lambda."""
    call = re.search(rf"\b{name}\((?:(?:\w+|\([\w, ]+\)) -> )?", example)
    if not call:
        return None
    start, depth, in_lambda = call.end(), 0, call[0].endswith("-> ")
    for token in TOKENS.finditer(example, start):
        if depth == 0 and token[0] in ",)":
            if not in_lambda or token[0] == ")":
                return example[:start], example[start : token.start()], example[token.start() :]
            start, in_lambda = token.end(), False
        depth += (token[0] in "([") - (token[0] in ")]")
    return None


class Contest:
    def __init__(self, stoa: Client, clickhouse: ClickHouse, rows: int) -> None:
        self.engines: list[Client | ClickHouse] = [stoa, clickhouse]
        self.rows = rows
        self.pool = ThreadPoolExecutor(len(self.engines))
        for engine in self.engines:
            engine.execute("SET max_threads = 1")

    def milliseconds(self, query: str, rows: int) -> list[float]:
        def run(engine: Client | ClickHouse) -> float:
            start = time.perf_counter()
            engine.execute(query.replace("{rows}", str(rows)) + " FORMAT Null")
            return 1000 * (time.perf_counter() - start)

        return list(self.pool.map(run, self.engines))

    def time(self, name: str, query: str) -> Timing:
        rows = TRIAL_ROWS
        times = self.milliseconds(query, rows)
        while rows < self.rows and max(times) < 500:
            rows = min(self.rows, 25 * rows, int(rows * 1000 / max(times)))
            times = self.milliseconds(query, rows)
        if times[0] > times[1]:  # Rule out noise.
            times = list(map(min, times, self.milliseconds(query, rows)))
        return Timing(name, rows, *times)

    def scalar_calls(self, function: Function) -> Iterator[str]:
        """The example with one argument as a column, in the ways to try."""
        example = function.query.removeprefix("SELECT ")
        before, argument, after = split_at_argument(example, function.name) or ("", "", "")
        if not argument:
            yield example
            return
        with contextlib.suppress(QueryError):
            type_name = self.engines[0].execute(f"SELECT toTypeName({argument})").decode().strip()
            if VARYING_TYPES.fullmatch(type_name):
                yield f"{before}CAST({argument} + toUInt8(number % 128) AS {type_name.replace(chr(92), '')}){after}"
        yield f"{before}materialize({argument}){after}"

    def run(self, function: Function) -> list[Timing]:
        """None if ClickHouse lacks the function, or if it takes nothing but constants."""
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
