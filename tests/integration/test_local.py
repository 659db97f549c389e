"""`stoa local`: SQL without a server."""

import gzip
import os
import subprocess

from tests.integration.fixtures import FolderTest
from tools.harness import BINARY

CREATE = "CREATE TABLE t (x UInt8) ENGINE = MergeTree ORDER BY x"


class LocalTest(FolderTest):
    def run_local(self, sql: str, *flags: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [BINARY, "local", "-q", sql, *flags]
        return subprocess.run(command, input=stdin, cwd=self.folder, capture_output=True, text=True, timeout=120)

    def output(self, sql: str, *flags: str, stdin: str = "") -> str:
        result = self.run_local(sql, *flags, stdin=stdin)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def test_statements_run_in_order_and_leave_no_files(self):
        self.assertEqual(
            self.output(f"{CREATE}; INSERT INTO t VALUES (1), (2); SELECT sum(x) FROM t; SELECT ';'"), "3\n;\n"
        )
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_max_ast_depth_goes_as_far_as_its_error_says(self):
        def sum_of(terms: int) -> str:
            return "SELECT " + "+".join(["1"] * terms)

        self.assertIn("max_ast_depth goes up to 2000", self.run_local(sum_of(1200)).stderr)
        self.assertEqual(self.output(f"SET max_ast_depth = 2000; {sum_of(1200)}"), "1200\n")
        self.assertIn("deeper than 10 ", self.run_local(f"SET max_ast_depth = 10; {sum_of(20)}").stderr)
        self.assertIn("deeper than 2000 ", self.run_local(f"SET max_ast_depth = 9000; {sum_of(2100)}").stderr)

    def test_formats_settings_and_parameters(self):
        self.assertEqual(self.output("SELECT 1 AS a", "--format", "JSONEachRow"), '{"a":1}\n')
        flags = ["--output-format=CSV", "--format_csv_delimiter", "|", "--param_n=-5"]
        self.assertEqual(self.output("SELECT {n:Int8}, 2", *flags), "-5|2\n")

    def test_standard_input_is_a_table(self):
        flags = ["--input-format", "CSV", "--structure", "name String, n UInt8"]
        self.assertEqual(self.output("SELECT max(name), sum(n) FROM table", *flags, stdin="a,1\nb,2\n"), "b\t3\n")

    def test_standard_input_feeds_an_insert(self):
        self.assertEqual(self.output(f"{CREATE}; INSERT INTO t FORMAT CSV", "--path", "db", stdin="4\n5\n"), "")
        self.assertEqual(self.output("SELECT sum(x) FROM t", "--path", "db"), "9\n")

    def test_no_text_is_taken_for_rows_and_no_rows_are_dropped(self):
        create = "CREATE TABLE t (s String) ORDER BY s"
        self.assertEqual(self.output(f"{create}; INSERT INTO t FORMAT CSV\r\na\r\n\r\nSELECT * FROM t;\r\n"), "a\n")
        late = self.run_local(f"{create}; INSERT INTO t FORMAT CSV SETTINGS max_threads = 1", stdin="a\n")
        self.assertIn("before its FORMAT", late.stderr)
        (self.folder / "rows").write_text("('a')")
        with (self.folder / "rows").open() as rows:
            both = subprocess.run(
                [BINARY, "local", "-q", "INSERT INTO t VALUES ('b')"], stdin=rows, capture_output=True
            )
        self.assertIn(b"more on standard input", both.stderr)

    def test_an_error_names_the_file_of_a_pattern(self):
        for name, text in [("1.csv", "1\n"), ("2.csv", "x\n")]:
            (self.folder / name).write_text(text)
        self.assertIn("2.csv: Row 1", self.run_local("SELECT * FROM file('?.csv', CSV, 'n UInt8')").stderr)

    def test_file_reads_plain_and_compressed_files(self):
        (self.folder / "rows.csv").write_text("1\n2\n")
        (self.folder / "rows.csv.gz").write_bytes(gzip.compress(b"1\n2\n"))
        for name in ("rows.csv", "rows.csv.gz"):
            self.assertEqual(self.output(f"SELECT sum(x) FROM file('{name}', CSV, 'x UInt8')"), "3\n")

    def test_an_error_ends_the_run_with_its_code(self):
        result = self.run_local("SELECT 1; SELECT * FROM missing; SELECT 2")
        self.assertEqual((result.returncode, result.stdout), (60, "1\n"))
        self.assertIn("(UNKNOWN_TABLE)", result.stderr)
        self.assertEqual(self.run_local("SELECT 1", "--max_thread=1").returncode, 115)
        self.assertEqual(self.run_local("SELECT 1", "stray").returncode, 36)

    def test_a_value_that_does_not_fit_names_its_column(self):
        result = self.run_local(f"{CREATE}; INSERT INTO t SELECT number FROM numbers(300)")
        self.assertIn("Column x: ", result.stderr)

    def test_a_killed_run_leaves_no_temporary_files(self):
        sql = "CREATE TABLE t ORDER BY x AS SELECT rand64() AS x FROM numbers(2000000); SELECT x FROM t"
        environment = {**os.environ, "TMPDIR": str(self.folder)}
        with subprocess.Popen([BINARY, "local", "-q", sql], stdout=subprocess.PIPE, env=environment) as process:
            self.assertTrue(process.stdout.readline())
            process.kill()
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_errors_about_input_name_the_cause(self):
        read = "SELECT * FROM table"
        self.assertIn("--input-format", self.run_local(read, stdin="1\n").stderr)
        self.assertIn("'a' twice", self.run_local(read, "--input-format=CSV", stdin="a,a\n1,2\n").stderr)
        flags = ["--input-format=CSV", "--structure=a UInt8, b String"]
        self.assertIn("Row 1, column b", self.run_local(read, *flags, stdin='1,"x\n2,y\n').stderr)
