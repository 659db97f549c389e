"""Kafka tables, against librdkafka's mock cluster."""

import contextlib
import time

from tests.integration.clusters import ClusterTest
from tests.integration.fixtures import eventually
from tests.integration.kafka_cluster import KafkaCluster
from tools.harness import Server

# A consumer that was killed then leaves its group soon. The mock takes three seconds to let one join.
QUICK_GROUP = {"session_timeout_ms": 4000, "heartbeat_interval_ms": 200, "fetch_wait_max_ms": 50}
PROBLEMS = "SELECT exceptions.text FROM system.kafka_consumers WHERE table = '{}'"


def numbered(first: int, count: int) -> list[str]:
    return [f'{{"k": {k}}}' for k in range(first, first + count)]


class KafkaTest(ClusterTest):
    def setUp(self):
        super().setUp()
        self.kafka = self.enterContext(contextlib.closing(KafkaCluster()))
        self.kafka.create_topic("events", 2)

    def lone_server(self) -> Server:
        server = Server(self.folder, *(f"--kafka.{name}={value}" for name, value in QUICK_GROUP.items()))
        self.addCleanup(server.stop)
        return server

    def queue(self, name: str = "queue", settings: str = "") -> str:
        engine = f"Kafka('{self.kafka.brokers}', 'events', '{name}', JSONEachRow)"
        return f"CREATE TABLE {name} (k UInt32) ENGINE = {engine} SETTINGS kafka_flush_interval_ms = 50{settings}"

    def comes_to(self, server: Server, sql: str, want: str) -> None:
        eventually(lambda: server.execute(sql) == want, 60)
        self.assertEqual(server.execute(sql), want, server.execute(PROBLEMS.format("queue")))

    def test_a_crash_neither_loses_nor_repeats_a_message(self):
        server = self.lone_server()
        server.execute(self.queue(settings=", kafka_max_block_size = 20"))
        server.execute("CREATE MATERIALIZED VIEW kept ORDER BY k AS SELECT k, _partition, _offset, _key FROM queue")
        server.execute(self.queue("locked", ", kafka_sasl_password = 'hunter2'"))
        self.assertNotIn("hunter2", server.execute("SELECT * FROM system.tables"))
        self.refuses(server, "SELECT * FROM queue", 48, "materialized views")
        for lap in range(3):
            before = server.execute("SELECT count() FROM kept")
            for partition in (0, 1):
                self.kafka.produce("events", numbered(lap * 4000 + partition * 2000, 2000), partition, b"key")
            self.assertTrue(eventually(lambda before=before: server.execute("SELECT count() FROM kept") != before, 60))
            time.sleep(0.02 * lap)
            server.kill()
            server.start()
        sums = "SELECT count(), uniqExact(k), uniqExact(_partition, _offset), max(_offset), any(_key) FROM kept"
        self.comes_to(server, sums, "12000\t12000\t12000\t5999\tkey\n")

    def test_a_bad_message_is_reported_and_handled_as_configured(self):
        server = self.lone_server()
        self.kafka.produce("events", ['{"k": 1}', '{"k": "one"}', '{"k": 2}\n{"k": 3}'])
        modes = {
            "strict": "",
            "skips": ", kafka_skip_broken_messages = 1",
            "streams": ", kafka_handle_error_mode = 'stream'",
        }
        for name, settings in modes.items():
            server.execute(self.queue(name, settings))
            server.execute(f"CREATE MATERIALIZED VIEW {name}_rows ORDER BY k AS SELECT k, _raw_message FROM {name}")
        self.comes_to(server, "SELECT groupArraySorted(9)(k) FROM skips_rows", "[1,2,3]\n")
        self.comes_to(server, "SELECT count(), max(_raw_message) FROM streams_rows", '4\t{"k": "one"}\n')
        for name in ["strict", "skips"]:
            self.assertTrue(
                eventually(lambda name=name: "offset 1 of partition 0" in server.execute(PROBLEMS.format(name)))
            )
        self.assertEqual(server.execute("SELECT countIf(k > 1) FROM strict_rows"), "0\n")

    def test_a_view_that_fails_holds_its_messages_back(self):
        server = self.lone_server()
        self.kafka.produce("events", numbered(0, 5))
        server.execute(self.queue())
        server.execute("CREATE TABLE kept (k UInt32, CONSTRAINT small CHECK k < 0) ORDER BY k")
        server.execute("CREATE MATERIALIZED VIEW feed TO kept AS SELECT k FROM queue")
        self.assertTrue(eventually(lambda: "small" in server.execute(PROBLEMS.format("queue"))))
        server.execute("ALTER TABLE kept DROP CONSTRAINT small")
        self.comes_to(server, "SELECT count() FROM kept", "5\n")

    def test_replicas_share_a_topic_and_take_over_from_each_other(self):
        a, b = nodes = self.start(1, 2, session_ms=2000)
        for node in nodes:
            with node.killed():
                options = "".join(f"<{name}>{value}</{name}>" for name, value in QUICK_GROUP.items())
                node.config.write_text(node.config.read_text().replace("<macros>", f"<kafka>{options}</kafka><macros>"))
        a.execute(f"CREATE TABLE kept ON CLUSTER main (k UInt32) ENGINE = {self.engine()} ORDER BY k")
        for node in nodes:
            node.execute(self.queue(settings=", kafka_max_block_size = 20"))
            node.execute("CREATE MATERIALIZED VIEW feed TO kept AS SELECT k FROM queue")
        for partition in (0, 1):
            self.kafka.produce("events", numbered(partition * 3000, 3000), partition)
        self.assertTrue(eventually(lambda: b.execute("SELECT count() FROM kept") != "0\n", 60))
        with a.killed():
            self.comes_to(b, "SELECT count(), uniqExact(k) FROM kept", "6000\t6000\n")
        self.assertEqual(self.agreed(nodes, "kept", "SELECT count() FROM kept"), "6000\n")
