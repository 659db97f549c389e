"""Builds Parquet files of one optional column and one page, in the forms that Stoa reads but does not write."""

import gzip
import itertools
import struct
from collections.abc import Callable, Sequence
from typing import Any

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTES = range(7)
PLAIN, RLE, BIT_PACKED, DELTA_INTEGERS, DELTA_LENGTHS, DELTA_STRINGS, BYTE_STREAM_SPLIT = 0, 3, 4, 5, 6, 7, 9


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def zigzag(number: int) -> bytes:
    return varint(2 * number if number >= 0 else -2 * number - 1)


class Long(int):
    """An i64 of Thrift, where a plain int is an i32."""


def thrift(value: Any) -> tuple[int, bytes]:
    """The compact protocol's type and bytes. A struct is a dict by field id; a list has 1 to 14 elements."""
    if isinstance(value, int):
        return 6 if isinstance(value, Long) else 5, zigzag(value)
    if isinstance(value, bytes):
        return 8, varint(len(value)) + value
    if isinstance(value, list):
        return 9, bytes([len(value) << 4 | thrift(value[0])[0]]) + b"".join(thrift(item)[1] for item in value)
    fields = {key: thrift(item) for key, item in value.items()}
    return 12, b"".join(bytes([kind]) + zigzag(key) + data for key, (kind, data) in fields.items()) + b"\0"


def pack(values: Sequence[int], width: int, count: int) -> bytes:
    return sum(value << (i * width) for i, value in enumerate(values)).to_bytes(count * width // 8, "little")


def bit_runs(bits: Sequence[int]) -> bytes:
    groups = (len(bits) + 7) // 8
    return varint(groups << 1 | 1) + pack(bits, 1, 8 * groups)


def with_length(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def deltas(values: Sequence[int]) -> bytes:
    """For up to 33 values, which take the first of a block's four parts."""
    steps = [(b - a + 2**63) % 2**64 - 2**63 for a, b in itertools.pairwise(values)]
    rises = [step - min(steps) for step in steps]
    width = max(rises).bit_length()
    head = varint(128) + varint(4) + varint(len(values)) + zigzag(values[0])
    return head + zigzag(min(steps)) + bytes([width, 0, 0, 0]) + pack(rises, width, 32)


def lz4_literals(data: bytes) -> bytes:
    if len(data) < 15:
        return bytes([len(data) << 4]) + data
    full, rest = divmod(len(data) - 15, 255)
    return bytes([0xF0, *[255] * full, rest]) + data


# By the format's numbers. Snappy and LZ4 get one literal.
CODECS: dict[int, Callable[[bytes], bytes]] = {
    0: bytes,
    1: lambda data: varint(len(data)) + struct.pack("<BH", 61 << 2, len(data) - 1) + data,
    2: gzip.compress,
    5: lambda data: struct.pack(">II", len(data), len(lz4_literals(data))) + lz4_literals(data),
    7: lz4_literals,
}


def one_column(storage: int, encoding: int, values: bytes, present: Sequence[int], codec: int, levels: str) -> bytes:
    """`levels` is "v2", "rle" or, for up to 8 rows, "bit-packed". The column is named x."""
    rows, runs = len(present), bit_runs(present)
    header: dict[int, Any]
    if levels == "v2":
        plain, stored = runs + values, runs + CODECS[codec](values)
        details = {1: rows, 2: rows - sum(present), 3: rows, 4: encoding, 5: len(runs), 6: 0}
        header = {1: 3, 2: len(plain), 3: len(stored), 8: details}
    else:
        high_first = bytes([sum(bit << (7 - i) for i, bit in enumerate(present))])
        plain = (with_length(runs) if levels == "rle" else high_first) + values
        stored = CODECS[codec](plain)
        details = {1: rows, 2: encoding, 3: RLE if levels == "rle" else BIT_PACKED, 4: RLE}
        header = {1: 0, 2: len(plain), 3: len(stored), 5: details}
    page = thrift(header)[1] + stored
    size = Long(len(page))
    chunk = {1: storage, 2: [encoding], 3: [b"x"], 4: codec, 5: Long(rows), 6: size, 7: size, 9: Long(4)}
    group = {1: [{2: Long(0), 3: chunk}], 2: size, 3: Long(rows)}
    footer = thrift({1: 1, 2: [{4: b"schema", 5: 1}, {1: storage, 3: 1, 4: b"x"}], 3: Long(rows), 4: [group]})[1]
    return b"PAR1" + page + footer + struct.pack("<I", len(footer)) + b"PAR1"
