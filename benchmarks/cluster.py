"""What a cluster costs: the `web` workload through two shards against one table, and replicated inserts against plain.

    python3 -m benchmarks.cluster [--scale 0.2]

All servers share this machine, so the figures show overhead, and not what more machines would gain.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.line import RUNS, same_answer
from benchmarks.peers import ClickHouse
from benchmarks.race import WORKLOADS
from benchmarks.workload import Query, read_workload
from tools.cluster import Cluster, Node, ZooKeeper
from tools.harness import Client

TRAFFIC = "SELECT value FROM system.events WHERE name = 'DistributedNetworkBytes'"
SMALL_INSERT_CLIENTS = 64
SMALL_INSERTS = 150


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(query: Query, one: Client, two: Client) -> tuple[float, bool]:
    """Prints a line, and returns the overhead and whether the answers agree."""
    times: dict[Client, list[float]] = {one: [], two: []}
    agrees, before = True, int(two.execute(TRAFFIC))
    for run in range(RUNS + 1):
        answers = []
        for client, samples in times.items():
            start = time.perf_counter()
            answers.append(client.execute(query.text(run)))
            samples.append(1000 * (time.perf_counter() - start))
        agrees &= same_answer(answers[0], answers[1], "approximate" in query.flags)
    kilobytes = (int(two.execute(TRAFFIC)) - before) / (RUNS + 1) / 1e3
    alone, spread = (statistics.median(samples[1:]) for samples in times.values())
    print(f"{query.name:<24}{alone:>10.1f}{spread:>10.1f}{kilobytes:>12.1f}  {'' if agrees else 'ANOTHER ANSWER'}")
    return (spread + 1) / (alone + 1), agrees


def race_shards(folder: Path, create: str, file: Path, queries: list[Query]) -> bool:
    with Cluster(folder, 2, 1, None) as cluster:
        first = cluster.nodes[0]
        first.execute("CREATE DATABASE one")
        one = cluster.enter_context(contextlib.closing(Client(first.port, database="one")))
        two = cluster.enter_context(contextlib.closing(Client(first.port)))
        one.execute(create)
        for node in cluster.nodes:
            node.execute(create.replace("hits", "hits_here", 1))
        two.execute("CREATE TABLE hits AS hits_here ENGINE = Distributed(main, default, hits_here, hit_id)")
        loads = [seconds_of(lambda client=client: client.load("hits", file)) for client in (one, two)]  # type: ignore[misc]
        print(f"Loading takes {loads[0]:.1f} s into one table, and {loads[1]:.1f} s into two shards")
        one.execute("OPTIMIZE TABLE hits FINAL")
        for node in cluster.nodes:
            node.execute("OPTIMIZE TABLE hits_here FINAL")
        print(f"{'query':<24}{'one, ms':>10}{'two, ms':>10}{'network, KB':>12}")
        ratios, agreements = zip(*(compare(query, one, two) for query in queries), strict=True)
        print(f"Two shards take {statistics.geometric_mean(ratios):.2f} times as long (geometric mean)")
    return all(agreements)


def small_inserts_per_second(node: Node, table: str) -> float:
    def insert(worker: int) -> None:
        with contextlib.closing(Client(node.port)) as client:
            for number in range(SMALL_INSERTS):
                client.execute(f"INSERT INTO {table} VALUES ({worker}, {number})")

    with ThreadPoolExecutor(SMALL_INSERT_CLIENTS) as pool:
        return (
            SMALL_INSERT_CLIENTS
            * SMALL_INSERTS
            / seconds_of(lambda: list(pool.map(insert, range(SMALL_INSERT_CLIENTS))))
        )


def race_replicas(folder: Path, create: str, file: Path, rows: int) -> None:
    keeper = ZooKeeper(folder / "zookeeper")
    with contextlib.ExitStack() as stack:
        stack.callback(keeper.kill)
        first = stack.enter_context(Cluster(folder, 1, 2, keeper)).nodes[0]
        client = stack.enter_context(contextlib.closing(Client(first.port)))
        for engine, where in [("MergeTree", ""), ("ReplicatedMergeTree", " ON CLUSTER main")]:
            client.execute(f"CREATE TABLE small{where} (a UInt32, b UInt32) ENGINE = {engine} ORDER BY a")
            client.execute(create.replace("hits", f"hits{where}", 1).replace("MergeTree", engine))
            small = small_inserts_per_second(first, "small")
            bulk = rows / seconds_of(lambda: client.load("hits", file))
            print(f"{engine}: {small:,.0f} one-row inserts a second, and {bulk:,.0f} rows a second in bulk")
            if where:
                entries = client.execute("SELECT log_max_index FROM system.replicas WHERE table = 'small'")
                print(
                    f"{SMALL_INSERT_CLIENTS * SMALL_INSERTS} inserts and their merges took {int(entries)} log entries"
                )
            client.execute(f"DROP TABLE small, hits{where}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1)
    workload = read_workload(WORKLOADS / "web.sql", parser.parse_args().scale, seed=1)
    table = workload.tables["hits"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with contextlib.closing(ClickHouse(folder / "clickhouse")) as generator:
            file = table.file(generator)
        agrees = race_shards(folder / "shards", table.create, file, workload.queries)
        race_replicas(folder / "replicas", table.create, file, table.rows)
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
