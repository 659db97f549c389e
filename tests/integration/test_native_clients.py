"""Real clients of the native protocol, from the group `test` of tools/debian-packages.txt, and `stoa client`."""

import json
import os
import subprocess
from pathlib import Path

from tests.integration.fixtures import ServerTest
from tools import ROOT
from tools.harness import BINARY, HOST

# As TabSeparated shows them. Debian's clickhouse-client is older than the types of the second table.
OLD_TYPES = {
    "UInt8": "255",
    "Int64": "-9223372036854775808",
    "Float64": "-0.1",
    "Decimal(18, 2)": "-1.25",
    "String": "naïve\\t",
    "FixedString(3)": "abc",
    "Date": "2026-01-02",
    "DateTime": "2026-01-02 03:04:05",
    "DateTime('Asia/Tokyo')": "2026-01-02 03:04:05",
    "UUID": "00112233-4455-6677-8899-aabbccddeeff",
    "Enum8('a' = 1, 'b' = -2)": "b",
    "Nullable(Int32)": "\\N",
    "LowCardinality(String)": "low",
    "Array(Nullable(String))": "['a',NULL]",
    "Tuple(UInt8, String)": "(1,'x')",
}
NEW_TYPES = {
    "Bool": "true",
    "Date32": "1950-01-02",
    "DateTime64(3)": "2026-01-02 03:04:05.678",
    "IPv6": "2001:db8::1",
    "Map(String, UInt32)": "{'k':7}",
    "Variant(String, UInt8)": "text",
    "Dynamic": "[1,2]",
    "JSON": '{"a":{"b":1}}',
}
TOTALS = "SELECT number % 2 AS k, count() FROM numbers(5) GROUP BY k WITH TOTALS ORDER BY k"
CREATE = "CREATE TABLE t (x UInt32, s String DEFAULT toString(x * 2)) ENGINE = MergeTree ORDER BY x"


class CommandTest(ServerTest):
    program: tuple[str | Path, ...]

    def run_client(self, *flags: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [*self.program, "--host", HOST, "--port", str(self.server.tcp_port), *flags]
        return subprocess.run(command, input=stdin, cwd=self.folder, capture_output=True, text=True, timeout=120)

    def output(self, sql: str, *flags: str, stdin: str = "") -> str:
        result = self.run_client("--query", sql, *flags, stdin=stdin)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def assert_round_trip(self, types: dict[str, str], *flags: str) -> None:
        columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(types))
        rows = ("\t".join(types.values()) + "\n") * 20000
        self.output("DROP TABLE IF EXISTS everything")
        self.output(f"CREATE TABLE everything ({columns}) ENGINE = MergeTree ORDER BY c0")
        self.output("INSERT INTO everything FORMAT TabSeparated", *flags, stdin=rows)
        select = "SELECT * FROM everything"
        for answer in (self.output(select, *flags), self.server.execute(select)):
            self.assertEqual((set(answer.splitlines()), len(answer)), (set(rows.splitlines()), len(rows)))


class DriverTest(ServerTest):
    def test_python_driver(self):
        command = ["/usr/bin/python3", "-m", "unittest", "tests.integration.driver_checks"]
        environment = {**os.environ, "STOA_TCP_PORT": str(self.server.tcp_port), "TZ": "UTC"}
        result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=300)
        self.assertEqual(result.returncode, 0, result.stderr)


class DebianClientTest(CommandTest):
    program = ("/usr/bin/clickhouse-client",)

    def test_the_common_types_come_back_with_each_compression(self):
        for flag in ("--compression=0", "--network_compression_method=lz4", "--network_compression_method=zstd"):
            with self.subTest(flag):
                self.assert_round_trip(OLD_TYPES, flag)

    def test_settings_in_the_old_binary_form(self):
        flags = ["--extremes=1", "--max_threads=1", "--max_execution_time=60", "--network_zstd_compression_level=3"]
        self.assertEqual(self.output(TOTALS, *flags), "0\t3\n1\t2\n\n0\t5\n\n0\t2\n1\t3\n")

    def test_values_and_errors(self):
        script = f"{CREATE}; INSERT INTO t (x) VALUES (4);\nSELECT s FROM t"
        self.assertEqual(self.output(script, "--multiquery"), "8\n")
        self.assertEqual(self.run_client("--query", "SELECT * FROM missing").returncode, 60)


class StoaClientTest(CommandTest):
    program = (BINARY, "client")

    def test_the_common_types_come_back_with_each_compression(self):
        for flags in ([], ["--compression=1"], ["--compression=1", "--network_compression_method=zstd"]):
            with self.subTest(flags):
                self.assert_round_trip(OLD_TYPES | NEW_TYPES, *flags)

    def test_inserts_compute_defaults_and_expressions(self):
        self.output(f"{CREATE}; INSERT INTO t VALUES (1 + 1, 'a;b'); INSERT INTO t FORMAT JSONEachRow", stdin='{"x":4}')
        self.output("INSERT INTO t (x) SELECT n + 1 FROM input('n UInt8') FORMAT CSV", stdin="6\n")
        self.assertEqual(self.output("SELECT * FROM t ORDER BY x"), "2\ta;b\n4\t8\n7\t14\n")

    def test_a_bad_row_inserts_nothing(self):
        result = self.run_client("-q", f"{CREATE}; INSERT INTO t (x) FORMAT CSV", stdin="1\n" * 2000000 + "no\n")
        self.assertIn("Row 2000001, column x", result.stderr)
        self.assertEqual(self.output("SELECT count() FROM t"), "0\n")

    def test_formats_settings_and_parameters(self):
        self.assertEqual(self.output(TOTALS, "--format", "CSV", "--extremes", "1"), "0,3\n1,2\n\n0,5\n\n0,2\n1,3\n")
        self.assertEqual(self.output("SELECT {s:String} AS s FORMAT JSONEachRow", "--param_s=it's"), '{"s":"it\'s"}\n')
        script = "SET format_csv_delimiter = '|', param_n = 5, session_timezone = 'Asia/Tokyo'; "
        script += "SELECT {n:UInt8}, toDateTime(0) FORMAT CSV"
        self.assertEqual(self.output(script, "--format_csv_delimiter=;"), '5|"1970-01-01 09:00:00"\n')
        answer = json.loads(self.output(f"{TOTALS} LIMIT 1 FORMAT JSON"))
        self.assertEqual((answer["rows_before_limit_at_least"], answer["statistics"]["rows_read"] >= 5), (2, True))

    def test_scripts_from_files_and_standard_input(self):
        script = "CREATE DATABASE IF NOT EXISTS d; -- note\nUSE d;\nSELECT\ncurrentDatabase();\n"
        (self.folder / "a.sql").write_text(script)
        self.assertEqual(self.run_client("-n", "--queries-file", "a.sql").stdout, "d\n")
        self.assertEqual(self.run_client(stdin=script).stdout, "d\n")
        self.assertEqual(self.output("SELECT currentDatabase()", "--database", "d"), "d\n")
        self.assertRegex(self.run_client("--time", "-q", "SELECT 1").stderr, r"^\d+\.\d{3}\n$")

    def test_a_script_can_be_echoed_and_go_on_after_an_error(self):
        done = self.run_client("--echo", "--ignore-error", "--stacktrace", "--progress=err", "-q", "SELECT x; SELECT 2")
        self.assertRegex(done.stdout, r"^SELECT x;?\nSELECT 2\n2\n$")
        self.assertIn("Code: 47", done.stderr)

    def test_exit_codes(self):
        result = self.run_client("-q", "SELECT 1; SELECT * FROM missing; SELECT 2")
        self.assertEqual((result.returncode, result.stdout), (60, "1\n"))
        self.assertRegex(result.stderr, r"^Code: 60\. DB::Exception: [^:]*\(UNKNOWN_TABLE\)")
        self.assertEqual(self.run_client("-q", "SELECT 1", "--password", "x").returncode, 516 % 256)
        self.assertEqual(self.run_client("--password=", "-q", "SELECT 1").stdout, "1\n")
        self.assertEqual(self.run_client("-q", "SELECT 1", "--max_thread=1").returncode, 115)
        self.server.stop()
        self.assertEqual(self.run_client("-q", "SELECT 1").returncode, 210)

    def test_under_the_name_of_clickhouse_client(self):
        self.program = (self.folder / "clickhouse-client",)
        self.program[0].symlink_to(BINARY)
        self.assertEqual(self.output("SELECT 1"), "1\n")
