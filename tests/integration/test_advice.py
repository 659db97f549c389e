"""system.advice: each piece appears, its statement runs and keeps the rows, and then it is gone."""

import json

from tests.integration.fixtures import ServerTest

COLUMNS = "id UInt64, tenant UInt32, at DateTime, tag String"
ROWS = "SELECT number, number % 100, toDateTime('2026-01-01 00:00:00') + number * 40, toString(number % 3)"


class AdviceTest(ServerTest):
    def create(self, design: str, extra: str = "", rows: int = 163840) -> None:
        self.server.execute(f"CREATE TABLE t ({COLUMNS}{extra}) {design}")
        self.server.execute(f"INSERT INTO t {ROWS} FROM numbers({rows})")

    def ask(self, condition: str, times: int = 3) -> None:
        for _ in range(times):
            self.server.execute(f"SELECT sum(id) FROM t WHERE {condition}")

    def advice(self) -> list[dict[str, str]]:
        self.server.execute("SYSTEM FLUSH LOGS")
        return json.loads(self.server.execute("SELECT * FROM system.advice FORMAT JSON"))["data"]

    def follow(self, kind: str, statement: str, evidence: str) -> None:
        (advice,) = self.advice()
        self.assertEqual((advice["database"], advice["table"], advice["kind"]), ("default", "t", kind))
        self.assertIn(statement, advice["statement"])
        self.assertIn(evidence, advice["evidence"])
        contents = "SELECT count(), sum(cityHash64(*)) FROM t"
        before = self.server.execute(contents)
        self.server.execute(advice["statement"])
        self.assertEqual(self.server.execute(contents), before)
        self.assertEqual(self.advice(), [])

    def test_a_key_that_misses_is_changed(self):
        self.create("ORDER BY id")
        self.ask("tenant = 7", times=2)
        self.assertEqual(self.advice(), [])
        self.ask("tenant >= 30 AND tenant < 32", times=1)
        self.follow("sorting_key", "MODIFY ORDER BY (tenant, id)", "3 scans in 7 days read 60 granules")
        self.ask("tenant = 7")
        self.assertEqual(self.advice(), [])

    def test_a_key_that_serves_other_queries_gets_a_projection(self):
        self.create("ORDER BY id")
        self.ask("tenant = 7")
        self.ask("id = 5")
        self.follow("sorting_key", "ADD PROJECTION by_tenant", "spares other scans 57 granules")
        self.ask("tenant = 7")
        self.assertEqual(self.advice(), [])

    def test_a_key_that_decides_which_rows_are_the_same_is_only_reordered(self):
        self.create("ENGINE = ReplacingMergeTree ORDER BY id")
        self.ask("tenant = 7")
        self.assertEqual(self.advice(), [])
        self.server.execute("ALTER TABLE t MODIFY ORDER BY (id, tenant)")
        self.ask("tenant = 7")
        self.follow("sorting_key", "MODIFY ORDER BY (tenant, id)", "3 scans")

    def test_evidence_follows_the_table_and_not_its_name(self):
        self.create("ORDER BY id")
        self.ask("tenant = 7")
        self.server.execute("RENAME TABLE t TO `old one`")
        self.create("ORDER BY id")
        (advice,) = self.advice()
        self.assertEqual(advice["statement"], "ALTER TABLE default.`old one` MODIFY ORDER BY (tenant, id)")

    def test_days_become_months(self):
        self.create("PARTITION BY toDate(at) ORDER BY id", ", INDEX by_tag tag TYPE set(5), twice ALIAS 2 * id")
        self.follow("partition_key", "PARTITION BY toYYYYMM(at)", "76 partitions")
        self.assertIn("INDEX by_tag", self.server.execute("SHOW CREATE TABLE t"))

    def test_a_partition_for_each_tenant_goes(self):
        self.create("PARTITION BY tenant ORDER BY id")
        self.follow("partition_key", "MergeTree ORDER BY id", "100 partitions of 1638 rows")

    def test_an_index_that_skips_nothing_is_dropped(self):
        self.create("ORDER BY id", ", INDEX by_tag tag TYPE bloom_filter")
        self.ask("tag = '1'")
        self.follow("skip_index", "DROP INDEX by_tag", "tested 60 granules")

    def test_an_index_that_old_rows_lack_is_built(self):
        self.create("ORDER BY id")
        self.server.execute("ALTER TABLE t ADD INDEX by_hash cityHash64(id) TYPE bloom_filter")
        self.ask("cityHash64(id) = cityHash64(toUInt64(5))")
        self.follow("skip_index", "MATERIALIZE INDEX by_hash", "20 of 20 granules lack it")
        self.ask("cityHash64(id) = cityHash64(toUInt64(5))")
        self.assertEqual(self.advice(), [])

    def test_a_healthy_table_gets_none(self):
        indexes = ", INDEX by_id id TYPE bloom_filter, INDEX free tag TYPE minmax"
        self.create("PARTITION BY toYYYYMM(at) ORDER BY (tenant, at)", indexes, rows=400000)
        for condition in [
            "tenant = 7",
            "tenant = 7 AND at < '2026-01-02'",
            "id = 500",
            "id = 500 OR tenant = 3",
            "tag = '1'",
            "id % 1000 = 0",
            "1",
        ]:
            self.ask(condition)
        self.server.execute("CREATE TABLE years (d Date) PARTITION BY toYYYYMM(d) ORDER BY d")
        self.server.execute("INSERT INTO years SELECT toDate('2020-01-01') + number FROM numbers(2500)")
        self.assertEqual(self.advice(), [])
