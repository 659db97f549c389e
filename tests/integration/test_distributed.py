"""Distributed tables and remote(), on two real servers."""

import contextlib

from tests.integration.clusters import ClusterTest
from tests.integration.fixtures import SCALE, FolderTest
from tests.integration.random_sql import RandomTable
from tests.integration.test_answers import answer
from tools.cluster import Cluster
from tools.harness import HOST, Client, QueryError

COLUMNS = "(k UInt32, g String, n Nullable(Int32), tags Array(UInt8), at DateTime, twice ALIAS k * 2)"
ROWS = """SELECT number, toString(number % 7), if(number % 5 = 0, NULL, number % 100), range(number % 3),
    1700000000 + number * 600 FROM numbers(5000)"""

QUERIES = """
SELECT count() FROM {t}
SELECT count(), sum(k), min(g), avg(n), uniq(g) FROM {t} WHERE k > 9999
SELECT g, count(), sum(n), uniqExact(n), count(DISTINCT tags), quantileExact(0.5)(k) FROM {t} GROUP BY g ORDER BY g
SELECT g, sum(k) AS k FROM {t} GROUP BY g HAVING k > 1785000 ORDER BY k DESC LIMIT 2 OFFSET 1
SELECT g, n % 2 AS odd, count() FROM {t} GROUP BY ROLLUP(g, odd) ORDER BY ALL
SELECT g, count() FROM {t} GROUP BY g WITH TOTALS ORDER BY g
SELECT g, count() FROM {t} GROUP BY g WITH TOTALS HAVING g > '3' ORDER BY g
SELECT *, twice FROM {t} ORDER BY n DESC, k LIMIT 3 OFFSET 2
SELECT DISTINCT g FROM {t} ORDER BY g
SELECT count() FROM (SELECT 1 FROM {t} LIMIT 4000)
SELECT k FROM {t} ORDER BY k LIMIT 1 BY g
SELECT k, sum(k) OVER (PARTITION BY g ORDER BY k) FROM {t} WHERE k < 20 ORDER BY k
SELECT tag, count() FROM {t} ARRAY JOIN tags AS tag GROUP BY tag ORDER BY tag
SELECT toDate(at) AS day, count() FROM {t} GROUP BY day ORDER BY day LIMIT 2 SETTINGS session_timezone = 'Asia/Tokyo'
WITH 3 AS few, some AS (SELECT k FROM {t} WHERE k < few) SELECT sum(k) FROM {t} WHERE k + 1 IN some
SELECT k, (SELECT max(k) FROM {t}) - k AS back FROM {t} WHERE k > (SELECT max(k) - 2 FROM {t}) ORDER BY k
WITH (SELECT count() FROM {t}) AS count SELECT g, count() / count FROM {t} GROUP BY g ORDER BY g
WITH 5 AS k, 2 AS few SELECT * FROM (SELECT sum(k) + few FROM {t})
WITH some AS (SELECT k FROM only_here) SELECT sum(some.k) FROM {t} GLOBAL JOIN some USING k
SELECT count() FROM {t} WHERE k GLOBAL IN (SELECT k FROM only_here)
SELECT label, count() FROM {t} AS e GLOBAL JOIN only_here ON e.n = only_here.k GROUP BY label ORDER BY label
SELECT count(), countIf(g = '') FROM {t} GLOBAL RIGHT JOIN (SELECT k * 1000 AS k FROM only_here) AS r USING k
SELECT count() FROM {t} AS x JOIN {t} AS y ON x.k = y.n
SELECT count() FROM only_here JOIN {t} USING k
SELECT count() FROM (SELECT * FROM {t}) WHERE n IS NULL
SELECT count() FROM {t} WHERE g != currentUser() AND at < now()
SELECT sum(k) FROM {t} WHERE k IN (5, 8) SETTINGS optimize_skip_unused_shards = 1
""".strip().splitlines()


class DistributedTest(FolderTest):
    refuses = ClusterTest.refuses

    def start(self, shards: int = 2, replicas: int = 1, extra: str = ""):
        self.nodes = self.enterContext(Cluster(self.folder, shards, replicas, None, extra=extra)).nodes
        for node in self.nodes:
            node.execute(f"CREATE TABLE t {COLUMNS} ORDER BY k")
            node.execute("CREATE TABLE spread AS t ENGINE = Distributed(main, currentDatabase(), t, k)")
        return self.nodes

    def traffic(self) -> int:
        return int(self.nodes[0].execute("SELECT value FROM system.events WHERE name = 'DistributedNetworkBytes'"))

    def test_answers_are_those_of_one_table(self):
        a, b = self.start()
        a.execute(f"CREATE TABLE whole {COLUMNS} ORDER BY k")
        a.execute("CREATE TABLE only_here ORDER BY k AS SELECT toUInt32(number) AS k, hex(k) AS label FROM numbers(9)")
        for table in ["spread", "whole"]:
            a.execute(f"INSERT INTO {table} {ROWS}")
        self.assertEqual(b.execute("SELECT count(), min(k % 2) FROM t"), "2500\t1\n")
        addresses = f"'{HOST}:{{{a.tcp_port},{b.tcp_port}}}'"
        for query in QUERIES:
            want = a.execute(query.format(t="whole") + " FORMAT TSVWithNamesAndTypes")
            for table in ["spread", "cluster(main, default.t)", f"remote({addresses}, default, t)"]:
                with self.subTest(query=query, table=table):
                    self.assertEqual(a.execute(query.format(t=table) + " FORMAT TSVWithNamesAndTypes"), want)

    def test_a_query_on_a_shard_is_not_initial(self):
        a, b = self.start()
        a.execute("SELECT count() FROM spread SETTINGS log_comment = 'spread'")
        logged = "SELECT max(is_initial_query), count() > 0 FROM system.query_log WHERE log_comment = 'spread'"
        for node, want in [(a, "1\t1\n"), (b, "0\t1\n")]:
            node.execute("SYSTEM FLUSH LOGS")
            self.assertEqual(node.execute(logged), want)
        running = "SELECT min(is_initial_query) FROM {}"
        self.assertEqual(a.execute(running.format("system.processes WHERE query LIKE '%min(%'")), "1\n")
        self.assertEqual(a.execute(running.format(f"remote('{HOST}:{b.tcp_port}', system.processes)")), "0\n")

    def test_random_queries_give_the_answers_of_one_table(self):
        nodes = self.start()
        client = self.enterContext(contextlib.closing(Client(nodes[0].port, wait_end_of_query="1")))
        whole = self.enterContext(contextlib.closing(Client(nodes[0].port, wait_end_of_query="1", database="whole")))
        nodes[0].execute("CREATE DATABASE whole")
        compared = 0
        for seed in range(12 * SCALE):
            table = RandomTable("r", seed)
            create = table.create()
            whole.execute(create)
            for node in nodes:
                node.execute(create.replace("TABLE r", "OR REPLACE TABLE r_here", 1))
            client.execute("CREATE OR REPLACE TABLE r AS r_here ENGINE = Distributed(main, default, r_here, id)")
            insert = table.insert()
            whole.execute(insert)
            client.execute(insert)
            for sql in (table.query() for _ in range(25)):
                if not isinstance(want := answer(whole, sql), QueryError):
                    self.assertEqual(str(answer(client, sql))[:9999], want[:9999], f"\n{create}\n{sql}")
                    compared += 1
            whole.execute("DROP TABLE r")
        self.assertGreater(compared, 200)

    def test_the_shards_do_the_work(self):
        a, b = self.start()
        a.execute("INSERT INTO spread (k, g) SELECT number, hex(sipHash128(number)) FROM numbers(200000)")
        for query in [
            "SELECT k % 3, count(), max(g) FROM spread GROUP BY 1",
            "SELECT * FROM spread ORDER BY g LIMIT 5",
            "SELECT g FROM spread WHERE k % 100000 = 1",
            "SELECT count() FROM spread AS x JOIN t AS y USING k WHERE k IN (SELECT k FROM t)",
        ]:
            before = self.traffic()
            a.execute(query)
            self.assertLess(self.traffic() - before, 10000, query)
        self.assertEqual(a.execute(query), "200000\n")
        hosts = "SELECT getMacro('replica'), _shard_num, count() FROM spread GROUP BY 1, 2 ORDER BY 1"
        self.assertEqual(a.execute(hosts), "s0r0\t1\t100000\ns1r0\t2\t100000\n")
        with b.killed():
            pruned = "SELECT count() FROM spread WHERE k = 4 SETTINGS optimize_skip_unused_shards = 1"
            self.assertEqual(a.execute(pruned), "1\n")

    def test_a_missing_shard_is_an_error(self):
        a, b = self.start()
        a.execute(f"INSERT INTO spread {ROWS}")
        with b.killed():
            self.refuses(a, "SELECT count() FROM spread", 279, "shard 2")
            self.refuses(a, "INSERT INTO spread (k) VALUES (0), (1)", 279)
            self.assertEqual(a.execute("SELECT count() FROM spread SETTINGS skip_unavailable_shards = 1"), "2500\n")
        self.assertEqual(a.execute("SELECT count() FROM spread"), "5000\n")
        b.execute("DROP TABLE t")
        self.refuses(a, "SELECT count() FROM spread", 60, "Shard 2")

    def test_another_replica_stands_in(self):
        a, _, c, d = self.start(2, 2)
        for node in (c, d):
            node.execute("INSERT INTO t (k) VALUES (1)")
        for fault in (c.killed, d.killed, c.paused):
            with fault():
                self.assertEqual([a.execute("SELECT count() FROM spread") for _ in range(4)], ["1\n"] * 4)

    def test_inserts_through_views_and_functions(self):
        a, b = self.start()
        a.execute("CREATE TABLE entry (k UInt32) ENGINE = Null")
        a.execute("CREATE MATERIALIZED VIEW feed TO spread AS SELECT k, 'fed' AS g FROM entry")
        a.execute("INSERT INTO entry VALUES (1), (2)")
        a.execute(f"INSERT INTO FUNCTION remote('{HOST}:{b.tcp_port}', default.t) (k, g) VALUES (4, 'sent')")
        self.refuses(a, "INSERT INTO spread (k) VALUES (7), ('bad')", 6)
        self.refuses(a, "DELETE FROM spread WHERE 1", 48, "ON CLUSTER")
        self.assertEqual(b.execute("SELECT k, g FROM t ORDER BY k"), "1\tfed\n4\tsent\n")
        self.assertEqual(a.execute("SELECT count() FROM spread"), "3\n")

    def test_grants_and_policies_hold_on_every_shard(self):
        for secret in ["", "<secret>shared</secret>"]:
            with self.subTest(secret=secret), contextlib.ExitStack() as stack:
                self.folder /= "next"
                nodes = stack.enter_context(Cluster(self.folder, 2, 1, None, extra=secret)).nodes
                for node in nodes:
                    for statement in [
                        "CREATE TABLE t ORDER BY k AS SELECT number AS k, 'hidden' AS s FROM numbers(10)",
                        "CREATE TABLE spread AS t ENGINE = Distributed(main, default, t, k)",
                        "CREATE USER reader IDENTIFIED BY 'word' SETTINGS readonly = 1, limit = 2",
                        "GRANT SELECT(k) ON default.spread, SELECT(k) ON default.t TO reader",
                        "CREATE ROW POLICY few ON t USING k < 3 TO reader",
                    ]:
                        node.execute(statement)
                reader = stack.enter_context(contextlib.closing(Client(nodes[0].port, user="reader", password="word")))
                self.assertEqual(reader.execute("SELECT count(), max(k) FROM spread"), b"6\t2\n")
                self.assertEqual(reader.execute("SELECT count(DISTINCT k) FROM spread"), b"3\n")
                replaced = "SELECT * REPLACE ((SELECT max(k) FROM t) AS k) FROM (SELECT k FROM spread) LIMIT 1"
                self.assertEqual(reader.execute(replaced), b"2\n")
                if not secret:
                    self.refuses(reader, "SELECT name FROM spread CROSS JOIN system.tables", 497, "<secret>")
                self.refuses(reader, "SELECT max(s) FROM spread", 497)
                self.refuses(reader, "SELECT count() FROM cluster(main, default.t)", 497, "REMOTE")

    def test_a_retry_that_is_routed_otherwise_loses_no_row(self):
        a, b = self.start()
        for node in self.nodes:
            columns = "(k UInt32, id UInt32 DEFAULT rand())"
            node.execute(f"CREATE TABLE r {columns} ORDER BY k SETTINGS non_replicated_deduplication_window = 9")
        for name, key, least in [("by_draw", "rand()", 100), ("by_default", "id", 200)]:
            a.execute(f"CREATE TABLE {name} AS r ENGINE = Distributed(main, default, r, {key})")
            insert = f"INSERT INTO {name} (k) VALUES " + ",".join(f"({least + k})" for k in range(100))
            a.execute(insert)
            b.execute("TRUNCATE TABLE r")  # as if it had failed there
            a.execute(insert)
            counts = a.execute(f"SELECT uniqExact(k), count() > 100 FROM {name} WHERE k >= {least}")
            self.assertEqual(counts, f"100\t{int(key == 'id')}\n")

    def test_a_table_that_stands_for_itself_is_refused(self):
        a, _ = self.start()
        for node in self.nodes:
            node.execute("CREATE TABLE loop (k UInt8) ENGINE = Distributed(main, default, loop, k)")
        self.refuses(a, "SELECT count() FROM loop", 581)
        self.refuses(a, "INSERT INTO loop VALUES (1)", 581)
