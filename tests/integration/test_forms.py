"""Requests of type multipart/form-data, as curl sends them."""

from tests.integration.fixtures import ServerTest
from tests.integration.programs import curl
from tools.harness import HOST


class FormTest(ServerTest):
    def post(self, parameters: str, *parts: str, flags: tuple[str, ...] = ()) -> str:
        form = [argument for part in parts for argument in ("-F", part)]
        return curl(f"http://{HOST}:{self.server.port}/?{parameters}", *form, *flags, cwd=self.folder)

    def test_fields_are_parameters(self):
        fields = ["query=SELECT {a:UInt8} + {b:UInt8}, {s:String}", "param_b=2", "param_s=5% é", "default_format=CSV"]
        self.assertEqual(self.post("param_a=1", *fields), '3,"5% é"\n')
        self.assertEqual(self.post("query=SELECT+4", "query=2"), "42\n")

    def test_files_are_tables_for_one_query(self):
        (self.folder / "a").write_text("1\tone\n2\ttwo\n")
        (self.folder / "b").write_text("2;1.5\n")
        parameters = "session_id=s&names_structure=id+UInt8,name+String&format_csv_delimiter=%3B"
        query = "query=SELECT name, _2 FROM names JOIN prices ON id = _1"
        parts = ["names=@a", "prices=@b", "prices_types=UInt8, Decimal(9, 2)", "prices_format=CSV", query]
        self.assertEqual(self.post(parameters, *parts), "two\t1.5\n")
        self.assertIn("(UNKNOWN_TABLE)", self.post("session_id=s", "query=SELECT * FROM names"))

    def test_a_user_who_only_reads_can_bring_tables(self):
        self.server.execute("CREATE USER reader SETTINGS readonly = 1")
        (self.folder / "a").write_text("1\n")
        self.assertEqual(self.post("user=reader&ids_types=UInt8", "ids=@a", "query=SELECT 1 IN ids"), "1\n")
        self.assertRegex(self.post("user=reader", "query=CREATE TEMPORARY TABLE t (a UInt8)"), "Code: (164|497)")

    def test_large_and_empty_files(self):
        (self.folder / "a").write_bytes(b'"' + b"\r\n--------" * 1_000_000 + b'"')
        (self.folder / "b").touch()
        parts = ["a=@a", "b=@b", "query=SELECT s = repeat('\\r\\n--------', 1000000), (SELECT count() FROM b) FROM a"]
        for flags in ((), ("-H", "Transfer-Encoding: chunked")):
            answer = self.post("a_structure=s+String&a_format=CSV&b_types=UInt8", *parts, flags=flags)
            self.assertEqual(answer, "1\t0\n")

    def test_an_insert_reads_from_a_file(self):
        self.server.execute("CREATE TABLE t (n UInt8) ENGINE = Memory")
        (self.folder / "a").write_text("1\n2\n")
        self.assertEqual(self.post("a_types=UInt8", "a=@a", "query=INSERT INTO t SELECT * FROM a"), "")
        self.assertEqual(self.server.execute("SELECT sum(n) FROM t"), "3\n")

    def test_bad_tables_and_fields(self):
        (self.folder / "a").write_text("x\n")
        (self.folder / "large").write_bytes(b" " * ((64 << 20) + 1))
        for parameters, parts, message in [
            ("", ["t=@a"], "External table t: It needs the parameter t_structure or t_types"),
            ("t_types=UInt8", ["t=@a"], "External table t: .*Row 1"),
            ("t_types=Text8", ["t=@a"], "External table t: .*UNKNOWN_TYPE"),
            ("t_types=UInt8&t_format=None2", ["t=@a"], "External table t: .*UNKNOWN_FORMAT"),
            ("t_types=String", ["t=@a", "t=@a"], "two files named 't'"),
            ("", ["password=x"], "Credentials go in the URL or the headers"),
            ("", ["param_a=<large"], "The fields of a form can have 64.00 MiB in all"),
            ("user=nobody", ["t=@a"], "AUTHENTICATION_FAILED"),
        ]:
            with self.subTest(message):
                self.assertRegex(self.post(parameters, "query=SELECT 1", *parts), message)

    def test_malformed_forms(self):
        field = '--b\r\nContent-Disposition: form-data; name="query"\r\n\r\nSELECT 1'
        for parameter, body, answer in [
            ('; charset=utf-8; boundary="b"', f"preamble\r\n{field}\r\n--b--", r"\A1\n\Z"),
            ("", f"{field}\r\n--b--", "needs a boundary"),
            ("; boundary=b", field, "ends before its last boundary"),
            ("; boundary=b", f"{field}\r\n--b", "ends before its last boundary"),
            ("; boundary=b", "--b\r\n\r\nx\r\n--b--", "a part has no name"),
            ("; boundary=b", "--b\r\n" + "x" * 20_000, "the headers of a part have more than"),
        ]:
            with self.subTest(body[:80]):
                flags = ("-H", f"Content-Type: multipart/form-data{parameter}", "--data-binary", body)
                self.assertRegex(self.post("", flags=flags), answer)
