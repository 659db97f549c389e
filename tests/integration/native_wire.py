"""Just enough of the native protocol, at revision 54460, to send what packaged clients do not."""

import socket
import struct
from collections.abc import Iterable, Mapping

from tools.harness import HOST

REVISION = 54460
DATA, EXCEPTION, PROGRESS, PONG, END, PROFILE_INFO, PROFILE_EVENTS = 1, 2, 3, 4, 5, 6, 14
BLOCK_INFO = bytes.fromhex("010002ffffffff00")
WIDTHS = {"UInt8": 1, "Enum8": 1, "DateTime": 4, "UInt64": 8, "Int64": 8}


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def string(text: str) -> bytes:
    return varint(len(text.encode())) + text.encode()


def hello(revision: int = REVISION) -> bytes:
    return b"\0" + string("test") + b"\1\1" + varint(revision) + string("") + string("default") + string("")


def block(columns: Iterable[tuple[str, str, bytes]] = (), rows: int = 0) -> bytes:
    """A data packet, from the name, type and data of each column."""
    parts = [string(name) + string(kind) + b"\0" + data for name, kind, data in columns]
    return b"\2\0" + BLOCK_INFO + varint(len(parts)) + varint(rows) + b"".join(parts)


def query_head(compressed: bool = False) -> bytes:
    """A query packet up to its SQL: no id, client info, settings or secret."""
    return b"\1\0\0\0\0\2" + bytes([compressed])


class Wire:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection((HOST, port), timeout=120)
        self.input = self.socket.makefile("rb")
        self.send = self.socket.sendall

    def close(self) -> None:
        self.input.close()
        self.socket.close()

    def greet(self) -> None:
        self.send(hello())
        assert self.number() == 0
        for read in (self.text, self.number, self.number, self.number, self.text, self.text, self.number):
            read()
        self.send(string(""))

    def query(self, sql: str, parameters: Mapping[str, str] | None = None) -> None:
        listed = b"".join(string(name) + b"\2" + string(value) for name, value in (parameters or {}).items())
        self.send(query_head() + string(sql) + listed + b"\0" + block())

    def number(self) -> int:
        [byte] = self.input.read(1)
        return byte if byte < 0x80 else byte & 0x7F | self.number() << 7

    def text(self) -> str:
        return self.input.read(self.number()).decode()

    def packet(self) -> tuple[int, object]:
        """The type, with the code of an exception, the counts of progress or the columns of a block."""
        kind = self.number()
        if kind == EXCEPTION:
            [code] = struct.unpack("<i", self.input.read(4))
            for read in (self.text, self.text, self.text, self.number):
                read()
            return kind, code
        if kind in (PROGRESS, PROFILE_INFO):
            return kind, [self.number() for _ in range(6)]
        return kind, self._columns() if kind in (DATA, PROFILE_EVENTS) else None

    def answer(self) -> list[tuple[int, object]]:
        packets = [self.packet()]
        while packets[-1][0] not in (EXCEPTION, END):
            packets.append(self.packet())
        return packets

    def _columns(self) -> dict[str, list[object]]:
        assert (self.text(), self.input.read(len(BLOCK_INFO))) == ("", BLOCK_INFO)
        count, rows = self.number(), self.number()
        columns = {}
        for _ in range(count):
            name, kind, _ = self.text(), self.text().split("(")[0], self.number()
            columns[name] = [self._value(kind) for _ in range(rows)]
        return columns

    def _value(self, kind: str) -> object:
        return self.text() if kind == "String" else int.from_bytes(self.input.read(WIDTHS[kind]), "little")
