"""Two shards of two replicas take quorum inserts while their servers fail. STOA_TEST_SCALE multiplies the faults."""

import collections
import contextlib
import itertools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.integration.clusters import ClusterTest, succeeds
from tests.integration.fixtures import SCALE, eventually
from tools.cluster import cut
from tools.harness import Client, NoAnswerError, QueryError

WRITERS = 4


class FaultsTest(ClusterTest):
    def write(self, writer: int) -> tuple[set[int], int]:
        """Returns the batches that were acknowledged, and their rows. A batch is tried until it is, or given up."""
        chance, acknowledged, rows = random.Random(writer), set(), 0
        for batch in itertools.count(writer, WRITERS):
            size = chance.choice([1, 1, 10, 10, 200, 3000])
            values = ",".join(f"({batch},{row},{size},'{chance.getrandbits(512):x}')" for row in range(size))
            for _ in range(chance.choice([1, 100])):
                if self.is_over.is_set():
                    return acknowledged, rows
                try:
                    with contextlib.closing(Client(chance.choice(self.cluster.nodes).port, timeout=3)) as client:
                        client.execute(f"INSERT INTO everywhere SETTINGS insert_quorum = 2 VALUES {values}")
                except (QueryError, NoAnswerError) as error:
                    self.outcomes[getattr(error, "code", "no answer")] += 1
                    time.sleep(0.1)
                    continue
                acknowledged.add(batch)
                rows += size
                time.sleep(0.02)
                break
        raise AssertionError

    def fault(self, chance: random.Random) -> contextlib.AbstractContextManager:
        shard = chance.choice(self.cluster.shards)
        node = chance.choice(shard)
        kind = chance.choice(["kill", "kill", "pause", "cut from ZooKeeper", "cut from its peer", "cut from all"])
        self.faults[kind] += 1
        if kind in ("kill", "pause"):
            return node.killed() if kind == "kill" else node.paused()
        peers = [] if kind == "cut from ZooKeeper" else [one.peer_relay for one in shard]
        return cut(*peers, None if kind == "cut from its peer" else node.keeper_relay)

    def test_no_acknowledged_row_is_lost_or_doubled(self):
        nodes = self.start(2, 2, relays=True, session_ms=1200)
        for statement in [
            f"TABLE t ON CLUSTER main (batch UInt32, row UInt32, size UInt32, filler String) ENGINE = {self.engine()}"
            " PARTITION BY batch % 2 ORDER BY (batch, row)",
            f"TABLE counts ON CLUSTER main (batch UInt32, n UInt64) ENGINE = {self.engine('Summing')} ORDER BY batch",
            "MATERIALIZED VIEW feed ON CLUSTER main TO counts AS SELECT batch, count() AS n FROM t GROUP BY batch",
            "TABLE everywhere ON CLUSTER main AS t ENGINE = Distributed(main, default, t, rand())",
        ]:
            nodes[0].execute(f"CREATE {statement}")
        self.is_over, self.faults, self.outcomes = threading.Event(), collections.Counter(), collections.Counter()
        chance = random.Random(int(os.environ.get("STOA_SEED", "0")))
        with ThreadPoolExecutor(WRITERS) as pool:
            writers = [pool.submit(self.write, writer) for writer in range(WRITERS)]
            try:
                for step in range(10 * SCALE):
                    time.sleep(chance.uniform(0.2, 0.8))
                    if step % 5 == 4:
                        with contextlib.closing(Client(chance.choice(nodes).port, max_execution_time="1")) as client:
                            succeeds(client, "UPDATE t SET filler = toString(rand()) WHERE row = 0")
                    with self.fault(chance):
                        time.sleep(chance.choice([0.05, 0.3, 1.8]))
            finally:
                self.is_over.set()
        acknowledged = set().union(*(writer.result()[0] for writer in writers))
        rows = sum(writer.result()[1] for writer in writers)
        print(dict(self.faults), dict(self.outcomes), f"{len(acknowledged)} inserts of {rows} rows acknowledged")

        running = "SELECT count() FROM system.processes WHERE query_kind = 'Insert'"
        self.assertTrue(eventually(lambda: all(node.execute(running) == "0\n" for node in nodes), 90))
        for shard in self.cluster.shards:
            rows_there = self.agreed(shard, "t", "SELECT count(), sum(cityHash64(*)) FROM t").split()[0]
            self.assertEqual(self.agreed(shard, "counts", "SELECT sum(n) FROM counts"), rows_there + "\n")
        self.assertEqual(nodes[0].execute("SELECT count() - uniqExact(batch, row) FROM everywhere"), "0\n")
        whole = nodes[0].execute("SELECT batch FROM everywhere GROUP BY batch HAVING count() = any(size)")
        self.assertEqual(acknowledged - set(map(int, whole.split())), set())
        self.assertGreater(len(acknowledged), 10)
