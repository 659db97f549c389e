"""What the engines took for one thing, and whether they agreed."""

import contextlib
import math
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchmarks.workload import PEERS

ENGINES = ["stoa", *PEERS]
ONE_THREAD = "stoa on one thread"
RUNS = 3


@dataclass
class Line:
    """Measurements of one thing on each engine: milliseconds or, in the group `size`, megabytes."""

    group: str
    name: str
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    fault: str = ""

    @contextlib.contextmanager
    def timing(self, engine: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.samples[engine].append(1000 * (time.perf_counter() - start))

    def cost(self, engine: str) -> float:
        return statistics.median(self.samples[engine])

    def ratio(self, peers: list[str]) -> float:
        floor = 0 if self.group == "size" else 1
        return (min(self.cost(peer) for peer in peers if peer in self.samples) + floor) / (self.cost("stoa") + floor)

    def __str__(self) -> str:
        costs = "".join(f"{self.cost(name):>12.1f}" if name in self.samples else f"{'-':>12}" for name in ENGINES)
        verdict = self.fault or f"{self.ratio(['clickhouse']):>7.2f}x{self.ratio(PEERS):>7.2f}x"
        scaling = f"{self.cost(ONE_THREAD) / self.cost('stoa'):>8.2f}x" if ONE_THREAD in self.samples else ""
        return f"{self.group + '/' + self.name:<32}{costs}  {verdict}{scaling}"


def same_answer(want: bytes, got: bytes, approximate: bool) -> bool:
    def same(a: bytes, b: bytes) -> bool:
        with contextlib.suppress(ValueError):
            if a != b and (approximate or b"." in a):
                return math.isclose(float(a), float(b), rel_tol=0.1 if approximate else 1e-9)
        return a == b

    left, right = re.split(rb"[\t\n]", want), re.split(rb"[\t\n]", got)
    return len(left) == len(right) and all(map(same, left, right))
