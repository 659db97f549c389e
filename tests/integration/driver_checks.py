"""Debian's python3-clickhouse-driver against the server on $STOA_TCP_PORT. test_native_clients.py runs this file."""

import os
import unittest

from clickhouse_driver import Client
from clickhouse_driver.errors import ServerException

from tests.integration.python_values import VALUES


class DriverTest(unittest.TestCase):
    def connect(self, **options) -> Client:
        return self.enterContext(Client("127.0.0.1", port=int(os.environ["STOA_TCP_PORT"]), **options))

    def setUp(self) -> None:
        self.client = self.connect()

    def assert_fails(self, code: int, client: Client, sql: str, **options) -> None:
        with self.assertRaises(ServerException) as caught:
            client.execute(sql, **options)
        self.assertEqual(caught.exception.code, code)

    def test_the_common_types_come_back(self):
        columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(VALUES))
        self.client.execute(f"CREATE TABLE everything ({columns}) ENGINE = MergeTree ORDER BY c0")
        rows = [tuple(VALUES.values())] * 3
        self.client.execute("INSERT INTO everything VALUES", rows, settings={"insert_block_size": 2})
        self.assertEqual(self.client.execute("SELECT * FROM everything"), rows)

    def test_many_rows_and_rows_inside_the_statement(self):
        self.client.execute("CREATE TABLE many (x UInt32, s String DEFAULT toString(x)) ENGINE = MergeTree ORDER BY x")
        self.client.execute("INSERT INTO many (x) VALUES", ((x,) for x in range(100000)))
        self.client.execute("INSERT INTO many VALUES (100000, '100000')")
        rows = self.client.execute_iter("SELECT * FROM many ORDER BY x")
        self.assertEqual(list(rows), [(x, str(x)) for x in range(100001)])

    def test_an_empty_result_has_its_columns(self):
        self.assertEqual(self.client.execute("SELECT 1 AS a WHERE 0", with_column_types=True), ([], [("a", "UInt8")]))

    def test_totals_extremes_and_statistics(self):
        sql = "SELECT number % 3 AS k, count() FROM numbers(10) GROUP BY k WITH TOTALS ORDER BY k LIMIT 2"
        rows = self.client.execute(sql, settings={"extremes": True})
        self.assertEqual(rows, [(0, 4), (1, 3), (0, 10), (0, 3), (1, 4)])
        info = self.client.last_query.profile_info
        self.assertEqual((info.rows, info.rows_before_limit), (2, 3))

    def test_external_tables_last_for_one_query(self):
        tables = [{"name": "ids", "structure": [("id", "UInt8")], "data": [{"id": 1}, {"id": 3}]}]
        sql = "SELECT sum(number) FROM numbers(9) WHERE number IN ids"
        self.assertEqual(self.client.execute(sql, external_tables=tables), [(4,)])
        self.assert_fails(60, self.client, "SELECT * FROM ids")

    def test_settings(self):
        self.assertEqual(self.client.execute("SELECT number FROM numbers(9)", settings={"limit": 1, "odd": 1}), [(0,)])
        self.assert_fails(115, self.connect(settings_is_important=True), "SELECT 1", settings={"odd": 1})

    def test_who_gets_in(self):
        self.assert_fails(516, self.connect(password="x"), "SELECT 1")
        self.assert_fails(516, self.connect(user="other"), "SELECT 1")
        self.assert_fails(81, self.connect(database="missing"), "SELECT 1")
        self.assertEqual(self.connect(database="system").execute("SELECT currentDatabase()"), [("system",)])
