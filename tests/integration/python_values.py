"""A value of each common type, as Python's drivers take and give it."""

from datetime import UTC, date, datetime
from decimal import Decimal
from ipaddress import IPv4Address, IPv6Address
from uuid import UUID

VALUES = {
    "UInt8": 255,
    "UInt64": 2**64 - 1,
    "Int16": -(2**15),
    "Int64": -(2**63),
    "Int128": -(2**100),
    "Float32": 1.5,
    "Float64": -0.1,
    "Bool": True,
    "Decimal(9, 2)": Decimal("-1.25"),
    "Decimal(38, 10)": Decimal("12345678901234.0123456789"),
    "String": "naïve\t'\0",
    "FixedString(3)": "abc",
    "Date": date(2026, 1, 2),
    "Date32": date(1950, 1, 2),
    "DateTime": datetime(2026, 1, 2, 3, 4, 5),
    "DateTime64(3, 'Asia/Tokyo')": datetime(2026, 1, 2, 3, 4, 5, 678000, UTC),
    "UUID": UUID("00112233-4455-6677-8899-aabbccddeeff"),
    "IPv4": IPv4Address("192.0.2.1"),
    "IPv6": IPv6Address("2001:db8::1"),
    "Enum8('a' = 1, 'b' = -2)": "b",
    "Nullable(Int32)": None,
    "Nullable(String)": "here",
    "LowCardinality(String)": "low",
    "LowCardinality(Nullable(String))": None,
    "Array(Array(Nullable(UInt16)))": [[1, None], []],
    "Array(LowCardinality(String))": ["a", "b", "a"],
    "Tuple(UInt8, String)": (1, "x"),
    "Map(String, UInt32)": {"k": 7},
}
