"""librdkafka's mock cluster, which speaks Kafka's protocol on loopback, and a producer for it."""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_void_p

PRODUCER = 0
COPY_MESSAGE = 2
SIGNATURES = {
    "conf_new": [c_void_p],
    "conf_set": [c_int, c_void_p, c_char_p, c_char_p, c_char_p, c_size_t],
    "new": [c_void_p, c_int, c_void_p, c_char_p, c_size_t],
    "handle_mock_cluster": [c_void_p, c_void_p],
    "mock_cluster_bootstraps": [c_char_p, c_void_p],
    "mock_topic_create": [c_int, c_void_p, c_char_p, c_int, c_int],
    "topic_new": [c_void_p, c_void_p, c_char_p, c_void_p],
    "topic_destroy": [None, c_void_p],
    "produce": [c_int, c_void_p, c_int, c_int, c_char_p, c_size_t, c_char_p, c_size_t, c_void_p],
    "flush": [c_int, c_void_p, c_int],
    "destroy": [None, c_void_p],
}


class KafkaCluster:
    def __init__(self) -> None:
        self.lib = ctypes.CDLL("librdkafka.so.1")
        for name, (result, *arguments) in SIGNATURES.items():
            function = getattr(self.lib, f"rd_kafka_{name}")
            function.restype, function.argtypes = result, arguments
        configuration, complaint = self.lib.rd_kafka_conf_new(), ctypes.create_string_buffer(512)
        for name, value in [(b"test.mock.num.brokers", b"1"), (b"log_level", b"3")]:
            self.lib.rd_kafka_conf_set(configuration, name, value, complaint, len(complaint))
        self.handle = self.lib.rd_kafka_new(PRODUCER, configuration, complaint, len(complaint))
        self.mock = self.lib.rd_kafka_handle_mock_cluster(self.handle)
        self.brokers = self.lib.rd_kafka_mock_cluster_bootstraps(self.mock).decode()

    def create_topic(self, name: str, partitions: int) -> None:
        assert self.lib.rd_kafka_mock_topic_create(self.mock, name.encode(), partitions, 1) == 0

    def produce(self, name: str, messages: list[str], partition: int = 0, key: bytes = b"") -> None:
        topic = self.lib.rd_kafka_topic_new(self.handle, name.encode(), None)
        for message in map(str.encode, messages):
            sent = self.lib.rd_kafka_produce(topic, partition, COPY_MESSAGE, message, len(message), key, len(key), None)
            assert sent == 0
        assert self.lib.rd_kafka_flush(self.handle, 30000) == 0
        self.lib.rd_kafka_topic_destroy(topic)

    def close(self) -> None:
        self.lib.rd_kafka_destroy(self.handle)
