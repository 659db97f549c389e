"""What the tests of clusters share."""

import contextlib
import tempfile
import uuid
from pathlib import Path

from tests.integration.fixtures import FolderTest, eventually
from tools.cluster import Cluster, Node, ZooKeeper
from tools.harness import NoAnswerError, QueryError

PARTS = "SELECT name, rows, bytes_on_disk FROM system.parts WHERE table = '{}' ORDER BY name"


def succeeds(node: Node, sql: str) -> bool:
    with contextlib.suppress(QueryError, NoAnswerError):
        node.execute(sql)
        return True
    return False


class ClusterTest(FolderTest):
    """The tests of a class share one ZooKeeper, in which each has a path of its own."""

    @classmethod
    def setUpClass(cls):
        cls.keeper = ZooKeeper(Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "zookeeper")
        cls.addClassCleanup(cls.keeper.kill)

    def start(self, shards: int, replicas: int, **options) -> list[Node]:
        self.root = f"/{uuid.uuid4().hex}"
        self.cluster = self.enterContext(Cluster(self.folder, shards, replicas, self.keeper, **options))
        return self.cluster.nodes

    def engine(self, kind: str = "", *arguments: str) -> str:
        listed = ", ".join([f"'{self.root}/{{shard}}/{{table}}'", "'{replica}'", *arguments])
        return f"Replicated{kind}MergeTree({listed})"

    def refuses(self, node: Node, sql: str, code: int, words: str = "") -> None:
        with self.assertRaises(QueryError) as caught:
            node.execute(sql)
        self.assertEqual(caught.exception.code, code, caught.exception)
        self.assertIn(words, str(caught.exception))

    def agreed(self, nodes: list[Node], table: str, sql: str = "") -> str:
        """The answer that all replicas give once they have caught up."""
        for node in nodes:
            self.assertTrue(eventually(lambda node=node: succeeds(node, f"SYSTEM SYNC REPLICA {table}")))
        answers = [node.execute(sql or f"SELECT * FROM {table} ORDER BY ALL") for node in nodes]
        self.assertEqual(answers, [answers[0]] * len(nodes))
        same_parts = eventually(lambda: len({node.execute(PARTS.format(table)) for node in nodes}) == 1)
        self.assertTrue(same_parts, [node.execute(PARTS.format(table)) for node in nodes])
        return answers[0]
