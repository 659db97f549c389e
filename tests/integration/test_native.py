"""The native protocol packet by packet, and its compressed frames over HTTP."""

import contextlib
import struct
import time

from tests.integration import test_http
from tests.integration.fixtures import ENDLESS_QUERY, ServerTest
from tests.integration.native_wire import (
    BLOCK_INFO,
    DATA,
    END,
    EXCEPTION,
    PONG,
    PROFILE_EVENTS,
    PROGRESS,
    Wire,
    block,
    hello,
    query_head,
    string,
    varint,
)

CANCEL, PING = b"\3", b"\4"
CREATE = "CREATE TABLE t (x UInt8, s String DEFAULT 'none') ENGINE = MergeTree ORDER BY x"
ROWS = block([("x", "UInt8", b"\1\2")], 2)
EMPTY_BLOCK_FRAME = bytes.fromhex("a783ac6cd55c7a7cb5ac46bddb86e214 82 14000000 0a000000 a0010002ffffffff000000")


class WireTest(ServerTest):
    def connect(self, greet: bool = True) -> Wire:
        wire = self.enterContext(contextlib.closing(Wire(self.server.tcp_port)))
        if greet:
            wire.greet()
        return wire

    def start_insert(self) -> Wire:
        wire = self.connect()
        wire.query("INSERT INTO t VALUES")
        self.assertEqual(wire.packet(), (DATA, {"x": [], "s": []}))
        return wire

    def assert_alive(self, wire: Wire) -> None:
        wire.send(PING)
        self.assertEqual(wire.packet(), (PONG, None))


class QueryTest(WireTest):
    def test_parameters_are_unquoted(self):
        wire = self.connect()
        wire.query("SELECT {s:String} AS s, {n:UInt8} AS n", {"s": r"'it\'s'", "n": "'7'"})
        packets = wire.answer()
        self.assertIn((DATA, {"s": ["it's"], "n": [7]}), packets)
        self.assertEqual(dict(packets)[PROFILE_EVENTS]["name"], ["MemoryTrackerPeakUsage"])

    def test_progress_adds_up(self):
        wire = self.connect()
        wire.query("SELECT sum(cityHash64(number)) FROM numbers(50000000)")
        self.assertEqual(sum(counts[0] for kind, counts in wire.answer() if kind == PROGRESS), 50000000)

    def test_cancel_ends_a_result_and_fails_a_write(self):
        self.server.execute("CREATE TABLE sums (x UInt64) ENGINE = MergeTree ORDER BY x")
        wire = self.connect()
        for sql, end in ((ENDLESS_QUERY, (END, None)), (f"INSERT INTO sums {ENDLESS_QUERY}", (EXCEPTION, 394))):
            wire.query(sql)
            while wire.packet()[0] != PROGRESS:
                pass
            wire.send(CANCEL)
            self.assertEqual(wire.answer()[-1], end)
            self.assert_alive(wire)

    def test_stopping_the_server_cancels_a_query(self):
        wire = self.connect()
        wire.query(ENDLESS_QUERY)
        wire.packet()
        self.server.stop()
        self.assertEqual(wire.answer()[-1], (EXCEPTION, 394))

    def test_an_idle_connection_outlives_the_timeout_of_http(self):
        wire = self.connect()
        time.sleep(32)
        self.assert_alive(wire)


class InsertTest(WireTest):
    def setUp(self) -> None:
        super().setUp()
        self.server.execute(CREATE)

    def test_each_block_is_answered_converted_and_completed(self):
        wire = self.start_insert()
        for packet in (ROWS, block([("x", "String", string("3"))], 1), block()):
            wire.send(packet)
            self.assertEqual(wire.packet()[0], PROFILE_EVENTS)
        self.assertEqual(wire.packet(), (END, None))
        self.assertEqual(self.server.execute("SELECT sum(x), max(s), min(s) FROM t"), "6\tnone\tnone\n")

    def test_a_client_that_leaves_or_cancels_inserts_nothing(self):
        many = block([("x", "UInt8", bytes(3000000))], 3000000)
        for last in (b"", ROWS[:-1], CANCEL):
            wire = self.start_insert()
            wire.send(many + last)
            wire.socket.shutdown(1)
            self.assertEqual(wire.answer()[-1][0], EXCEPTION)
        self.assertEqual(self.server.execute("SELECT count() FROM t"), "0\n")

    def test_blocks_after_an_error_are_dropped(self):
        wire = self.start_insert()
        wire.send(block([("x", "String", string("no") * 1000000)], 1000000))
        wire.send(ROWS + block())
        self.assertEqual(wire.answer()[-1], (EXCEPTION, 6))
        self.assert_alive(wire)
        self.assertEqual(self.server.execute("SELECT count() FROM t"), "0\n")


class RefusalTest(WireTest):
    """Each is refused at once, without the rest of what it announces, and ends the connection."""

    def assert_refused(self, data: bytes, code: int, greet: bool = True) -> None:
        wire = self.connect(greet)
        wire.send(data)
        self.assertEqual(wire.packet(), (EXCEPTION, code))
        self.assertEqual(wire.input.read(), b"")

    def test_greetings(self):
        self.assert_refused(hello(54000), 48, greet=False)
        self.assert_refused(b"\0" + varint(1 << 20), 307, greet=False)
        self.assert_refused(PING, 210, greet=False)

    def test_http_is_told_where_to_go(self):
        wire = self.connect(greet=False)
        wire.send(b"GET / HTTP/1.1\r\n\r\n")
        self.assertRegex(wire.input.read(), b"(?s)^HTTP/1.0 400.*8123")

    def test_sizes(self):
        query = query_head() + string("SELECT 1") + b"\0"
        self.assert_refused(query_head() + varint(1 << 40), 307)
        self.assert_refused(b"\1\0\0" + (string("max_threads") + b"\0" + string("1")) * 10001, 36)
        self.assert_refused(query + b"\2\0" + BLOCK_INFO + varint(1 << 40) + b"\1", 117)
        self.assert_refused(query + block([("x", "UInt64", b"")], 1 << 61), 307)
        self.assert_refused(query + block([("x", "String", varint(1 << 31))], 1), 307)
        self.assert_refused(query + block([("x", "Unheard", b"")], 1), 50)

    def test_frames(self):
        query = query_head(compressed=True) + string("SELECT 1") + b"\0\2\0"
        self.assert_refused(query + b"x" + EMPTY_BLOCK_FRAME[1:], 40)
        self.assert_refused(query + bytes(16) + struct.pack("<BII", 0x82, 20, 1 << 31), 307)
        self.assert_refused(query + bytes(16) + struct.pack("<BII", 0x77, 20, 10), 89)


class HttpFramesTest(test_http.HttpTest):
    def test_a_frame_is_as_clickhouse_makes_it(self):
        sql = "SELECT toFixedString(unhex('010002ffffffff000000'), 10) FORMAT RowBinary"
        self.assertEqual(self.post(sql, compress="1").body, EMPTY_BLOCK_FRAME)

    def test_a_framed_result_can_be_sent_back(self):
        self.post("CREATE TABLE t (x UInt64) ENGINE = MergeTree ORDER BY x")
        frames = self.post("SELECT number FROM numbers(1000000)", compress="1").body
        insert = {"query": "INSERT INTO t FORMAT TSV", "decompress": "1"}
        self.assertEqual(self.post(frames[:-1], **insert).outcome[1], 33)
        self.assertEqual(self.post(frames[:-1] + b"?", **insert).outcome[1], 40)
        self.assertEqual(self.post(frames, **insert).status, 200)
        self.assertEqual(self.post("SELECT count(), sum(x) FROM t").body, b"1000000\t499999500000\n")

    def test_errors_are_framed_unless_access_is_refused(self):
        self.assertEqual(self.post("SELECT * FROM missing", compress="1").body[16], 0x82)
        self.assertRegex(self.post("SELECT 1", compress="1", password="x").body, b"^Code: 516")

    def test_native_in_a_later_revision(self):
        reply = self.post("SELECT 1 AS a FORMAT Native", client_protocol_version="54405")
        self.assertEqual(reply.body, BLOCK_INFO + b"\1\1" + string("a") + string("UInt8") + b"\1")
