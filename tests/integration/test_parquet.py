"""Parquet files: what is written is read back, and a damaged file gives an error."""

import itertools
import random
import struct
import subprocess

from tests.integration import parquet_file as pq
from tests.integration.fixtures import FolderTest
from tools.harness import BINARY

SCALARS = [
    *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64, 128)),
    *("Bool", "Float32", "Float64", "Decimal(9, 2)", "Decimal(18, 0)", "Decimal(38, 20)", "String", "FixedString(3)"),
    *("Date", "Date32", "DateTime", "DateTime64(2)", "DateTime64(6)", "UUID", "IPv4", "IPv6"),
    "Enum8('a' = -1, 'b' = 5)",
]
KEYS = ["String", "Int16", "UUID"]

# The physical type, the encoding, three values in it, and their text.
ENCODED = [
    (pq.BOOLEAN, pq.RLE, pq.with_length(pq.bit_runs([1, 0, 1])), "true|false|true"),
    (pq.INT32, pq.DELTA_INTEGERS, pq.deltas([7, -5, 100]), "7|-5|100"),
    (pq.INT64, pq.DELTA_INTEGERS, pq.deltas([0, 2**57, -1]), f"0|{2**57}|-1"),
    (pq.BYTES, pq.DELTA_LENGTHS, pq.deltas([2, 0, 3]) + b"abcde", "ab||cde"),
    (pq.BYTES, pq.DELTA_STRINGS, pq.deltas([0, 2, 1]) + pq.deltas([4, 2, 0]) + b"axisle", "axis|axle|a"),
    (
        pq.FLOAT,
        pq.BYTE_STREAM_SPLIT,
        b"".join(struct.pack("<3f", 1.1, -2, 3e9)[i::4] for i in range(4)),
        "1.1|-2|3000000000",
    ),
    (
        pq.INT96,
        pq.PLAIN,
        struct.pack("<qiqiqi", 1, 2440588, 3600 * 10**9, 2440587, 0, 2451545),
        "1970-01-01 00:00:00.000000001|1969-12-31 01:00:00.000000000|2000-01-01 00:00:00.000000000",
    ),
]


def random_type(dice: random.Random, depth: int) -> str:
    kind = dice.randrange(5 if depth > 0 else 2)
    if kind < 2:
        return ("{}", "Nullable({})")[kind].format(dice.choice(SCALARS))
    inner = [random_type(dice, depth - 1) for _ in range(2)]
    return (f"Array({inner[0]})", f"Map({dice.choice(KEYS)}, {inner[0]})", f"Tuple({', '.join(inner)})")[kind - 2]


class ParquetTest(FolderTest):
    def run_local(self, sql: str, *flags: str) -> subprocess.CompletedProcess[bytes]:
        command = [BINARY, "local", "-q", sql, *flags]
        return subprocess.run(command, input=b"", cwd=self.folder, capture_output=True, timeout=120)

    def output(self, sql: str, *flags: str) -> bytes:
        result = self.run_local(sql, *flags)
        self.assertEqual((result.returncode, result.stderr), (0, b""), sql)
        return result.stdout

    def write(self, query: str, group_rows: int = 1_000_000) -> bytes:
        data = self.output(f"{query} FORMAT Parquet", f"--output_format_parquet_row_group_size={group_rows}")
        (self.folder / "t.parquet").write_bytes(data)
        return data

    def test_random_columns_survive(self):
        for seed in range(12):
            dice = random.Random(seed)
            types = [*dice.sample(SCALARS, 6), *(random_type(dice, 3) for _ in range(8))]
            structure = ", ".join(f"c{i} {name}" for i, name in enumerate(types)).replace("'", "''")
            query = f"SELECT * FROM generateRandom('{structure}', {seed}, 8, 3) LIMIT {dice.choice([0, 1, 700, 9000])}"
            with self.subTest(seed=seed, structure=structure):
                self.write(query, dice.choice([100, 8200, 1_000_000]))
                read = self.output(f"SELECT * FROM file('t.parquet', Parquet, '{structure}') FORMAT RowBinary")
                self.assertTrue(read == self.output(f"{query} FORMAT RowBinary"))

    def test_every_encoding_is_read_under_every_codec_and_page_version(self):
        queries, expected = [], ""
        for (storage, encoding, values, text), codec, levels in itertools.product(
            ENCODED, pq.CODECS, ("v2", "rle", "bit-packed")
        ):
            name = f"{len(queries)}.parquet"
            (self.folder / name).write_bytes(pq.one_column(storage, encoding, values, [1, 0, 1, 1, 0], codec, levels))
            queries.append(f"SELECT x FROM file('{name}')")
            expected += "{}\n\\N\n{}\n{}\n\\N\n".format(*text.split("|"))
        self.assertEqual(self.output(";".join(queries)).decode(), expected)

    def test_a_large_row_group_keeps_its_order_across_pages_and_dictionaries(self):
        columns = (
            "number AS n, toString(number % 7) AS few, toString(if(number < 70000, 0, number)) AS late,"
            " if(number % 3 = 0, NULL, intDiv(number, 50)) AS runs, range(number % 4) AS list, number % 5 = 0 AS flag"
        )
        query = f"SELECT {columns} FROM numbers(400000)"
        self.write(query)
        read = self.output("SELECT * FROM file('t.parquet') FORMAT RowBinary")
        self.assertTrue(read == self.output(f"{query} FORMAT RowBinary"))

    def test_conditions_give_the_same_rows_as_without_statistics(self):
        query = (
            "SELECT toInt32(number - 500) AS n, bitShiftLeft(number, 54) AS big, toString(number) AS s,"
            " if(number % 300 < 150, NULL, number) AS gaps, toDecimal128(n, 3) AS d, if(number = 5, nan, 1) AS f"
            " FROM numbers(1000)"
        )
        self.write(query, 100)
        for condition in (
            *("n < -400", "n <= -400", "n > 399", "n >= 399", "n IN (-1, 450)", "n != 0", "big > 9223372036854775807"),
            *("s = '99'", "s LIKE '1%'", "gaps < 200", "gaps IS NULL", "d < -499.5", "f != 1", "n > 0 AND gaps < 600"),
        ):
            with self.subTest(condition):
                ask = f"SELECT count(), sum(n) FROM {{}} WHERE {condition}"
                self.assertEqual(self.output(ask.format("file('t.parquet')")), self.output(ask.format(f"({query})")))
        self.assertEqual(
            self.output("SELECT count() FROM file('t.parquet', auto, 'gaps UInt64') WHERE gaps = 0"), b"550\n"
        )

    def test_an_insert_finds_columns_by_name_and_gives_defaults_to_null_and_missing_ones(self):
        data = self.write("SELECT toString(number % 2) AS Kind, nullIf(number, 1) AS n, 0 AS extra FROM numbers(3)")
        create = "CREATE TABLE t (n UInt8 DEFAULT 9, kind String, twice UInt8 DEFAULT 2 * n) ORDER BY n"
        command = [BINARY, "local", "-q", f"{create}; INSERT INTO t FORMAT Parquet", "--path", "db"]
        subprocess.run(command, input=data, cwd=self.folder, check=True, timeout=120)
        self.assertEqual(self.output("SELECT * FROM t ORDER BY n", "--path", "db"), b"0\t0\t0\n2\t0\t4\n9\t1\t18\n")

    def test_columns_and_row_groups_that_a_query_does_not_need_are_not_read(self):
        data = self.write("SELECT number AS n, number + 1 AS m FROM numbers(2000)", 1000)
        (self.folder / "t.parquet").write_bytes(data[:99] + bytes([data[99] ^ 1]) + data[100:])
        self.assertIn(b"row group 1, column n", self.run_local("SELECT max(n) FROM file('t.parquet')").stderr)
        self.assertEqual(self.output("SELECT max(m) FROM file('t.parquet')"), b"2000\n")
        self.assertEqual(self.output("SELECT min(n) FROM file('t.parquet') WHERE m > 1000"), b"1000\n")

    def test_each_codec_can_be_written(self):
        query, sizes = "SELECT number, toString(number) FROM numbers(30000)", set()
        for codec in ["none", "snappy", "gzip", "brotli", "zstd", "LZ4"]:
            sizes.add(len(self.write(f"{query} SETTINGS output_format_parquet_compression_method = '{codec}'")))
            self.assertTrue(self.output("SELECT * FROM file('t.parquet')") == self.output(query), codec)
        self.assertEqual(len(sizes), 6)

    def test_rows_cannot_be_added_to_a_file(self):
        data = self.write("SELECT 1 AS a")
        self.assertIn(
            b"engine_file_truncate_on_insert",
            self.run_local("INSERT INTO FUNCTION file('t.parquet') SELECT 2 AS a").stderr,
        )
        self.assertEqual((self.folder / "t.parquet").read_bytes(), data)

    def test_an_error_names_the_place_and_the_cause(self):
        data = self.write("SELECT number AS n FROM numbers(1000)")
        for damaged, message in (
            (data[:-1], "It does not end in PAR1. It may be cut short"),
            (data[:-8] + struct.pack("<I", 1 << 30) + b"PAR1", "The footer claims 1073741824 bytes"),
            (
                data[:99] + bytes([data[99] ^ 1]) + data[100:],
                "row group 1, column n: The page at byte 4: Its bytes do not match",
            ),
        ):
            (self.folder / "t.parquet").write_bytes(damaged)
            self.assertIn(message, self.run_local("SELECT * FROM file('t.parquet')").stderr.decode())

    def test_damage_anywhere_is_an_ordinary_error_or_harmless(self):
        data = self.write("SELECT number AS n, [(toString(number % 2), nullIf(number, 3))] AS list FROM numbers(20)")
        dice = random.Random(1)
        failures = 0
        for _ in range(100):
            damaged = bytearray(data)
            damaged[dice.randrange(len(data))] = dice.randrange(256)
            (self.folder / "t.parquet").write_bytes(damaged)
            result = self.run_local("SELECT * FROM file('t.parquet')", "--max_memory_usage=1000000000")
            if result.returncode != 0:
                failures += 1
                self.assertIn(b"Parquet file 't.parquet'", result.stderr)
                self.assertNotIn(b"LOGICAL_ERROR", result.stderr)
        self.assertGreater(failures, 30)
