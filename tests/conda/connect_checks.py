"""clickhouse-connect against the server on $STOA_HTTP_PORT. test_connect.py runs this file."""

import os
import unittest

import clickhouse_connect
from clickhouse_connect.driver.exceptions import DatabaseError

from tests.integration.python_values import VALUES


class ConnectTest(unittest.TestCase):
    def setUp(self):
        self.client = self.enterContext(
            clickhouse_connect.get_client(host="127.0.0.1", port=int(os.environ["STOA_HTTP_PORT"]))
        )

    def test_the_common_types_come_back(self):
        values = VALUES | {"FixedString(3)": b"abc"}
        columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(values))
        self.client.command(f"CREATE TABLE everything ({columns}) ENGINE = MergeTree ORDER BY c0")
        rows = [tuple(values.values())] * 3
        self.assertEqual(self.client.insert("everything", rows).written_rows, 3)
        self.assertEqual(self.client.query("SELECT * FROM everything").result_rows, rows)

    def test_json_goes_in(self):
        self.client.command("CREATE TABLE events (payload JSON) ORDER BY ()")
        self.client.insert("events", [[{"a": {"b": 1}}]])
        self.assertEqual(self.client.query("SELECT payload.a.b.:Int64 FROM events").result_rows, [(1,)])

    def test_json_comes_back(self):
        objects = [{"id": 1, "a": {"b": 1, "c": ["x"]}}, {"id": 2, "a": {"b": "text"}, "d": 0.5}, {"id": 3}]
        self.client.command("CREATE TABLE objects (payload JSON(id UInt32)) ORDER BY payload.id")
        self.client.insert("objects", [[payload] for payload in objects])
        self.assertEqual(self.client.query("SELECT payload FROM objects").result_columns, [objects])

    def test_parameters_settings_and_streams(self):
        sql = "SELECT number, {text:String} FROM numbers({n:UInt32})"
        with self.client.query_rows_stream(sql, {"text": "it's\t", "n": 100000}, {"max_threads": 1}) as rows:
            self.assertEqual(list(rows), [(n, "it's\t") for n in range(100000)])

    def test_an_empty_result_has_its_columns(self):
        self.assertEqual(self.client.query("SELECT 1 AS a, 'x' AS b LIMIT 0").column_names, ("a", "b"))

    def test_an_error_has_its_code(self):
        with self.assertRaisesRegex(DatabaseError, "UNKNOWN_TABLE"):
            self.client.query("SELECT * FROM missing")
