"""Replicated tables and ON CLUSTER, on real servers with a real ZooKeeper."""

import contextlib
import random
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

from tests.integration.clusters import PARTS, ClusterTest, succeeds
from tests.integration.fixtures import FolderTest, eventually, flip_byte
from tests.integration.programs import make_certificate
from tools.cluster import Cluster, cut
from tools.harness import HOST, Client, free_port

BULK = "INSERT INTO t SELECT number + {}, hex(sipHash128(number)) FROM numbers(60000)"
SUM = "SELECT count(), sum(cityHash64(*)) FROM t"


class ReplicationTest(ClusterTest):
    def pair(self, **options):
        nodes = self.start(1, 2, **options)
        nodes[0].execute(f"CREATE TABLE t ON CLUSTER main (k UInt64, s String) ENGINE = {self.engine()} ORDER BY k")
        self.agreed(nodes, "t")
        return nodes

    def test_any_replica_takes_writes_and_retries_are_dropped(self):
        a, b = nodes = self.pair()
        a.execute("INSERT INTO t VALUES (1, 'a')")
        b.execute("INSERT INTO t VALUES (2, 'b')")
        b.execute("INSERT INTO t VALUES (1, 'a')")
        self.assertEqual(a.execute("SELECT count() FROM t SETTINGS select_sequential_consistency = 1"), "2\n")
        self.assertEqual(self.agreed(nodes, "t"), "1\ta\n2\tb\n")
        status = "SELECT total_replicas, active_replicas, queue_size, is_readonly FROM system.replicas"
        self.assertEqual(b.execute(status), "2\t2\t0\t0\n")
        self.assertEqual(sum(int(node.execute("SELECT is_leader FROM system.replicas")) for node in nodes), 1)

    def test_small_inserts_share_entries_and_are_merged(self):
        nodes = self.pair()

        def insert(worker: int) -> None:
            with contextlib.closing(Client(nodes[worker % 2].port)) as client:
                for k in range(40):
                    # Each row is sent by two workers, to different replicas.
                    client.execute(f"INSERT INTO t VALUES ({worker // 2 * 100 + k}, '')")

        with ThreadPoolExecutor(32) as pool:
            list(pool.map(insert, range(32)))
        self.assertEqual(self.agreed(nodes, "t", "SELECT count(), uniqExact(k) FROM t"), "640\t640\n")
        self.assertLess(int(nodes[0].execute("SELECT log_max_index FROM system.replicas")), 640)
        self.assertTrue(eventually(lambda: nodes[1].execute(PARTS.format("t")).count("\n") < 30))

    def test_changes_reach_every_replica_as_they_were_made(self):
        a, b = nodes = self.pair()
        a.execute(BULK.format(0))
        b.execute("CREATE TABLE only_here ORDER BY () AS SELECT number * 3 AS k FROM numbers(100)")
        for node, statement in [
            (b, "DELETE FROM t WHERE k IN (SELECT k FROM only_here)"),
            (a, "ALTER TABLE t UPDATE s = toString(rand()) WHERE k % 50 = 1"),
            (b, "ALTER TABLE t ADD COLUMN id UUID DEFAULT generateUUIDv4()"),
            (a, "ALTER TABLE t RENAME COLUMN s TO text, MODIFY COLUMN id String"),
            (b, "ALTER TABLE t DETACH PARTITION ID 'all'"),
            (a, "ALTER TABLE t ATTACH PARTITION ID 'all'"),
            (b, "OPTIMIZE TABLE t FINAL"),
        ]:
            node.execute(statement)
            self.agreed(nodes, "t", SUM)
        self.assertEqual(self.agreed(nodes, "t", "SELECT count(), uniqExact(id) FROM t"), "59900\t59900\n")
        a.execute("TRUNCATE TABLE t")
        self.assertEqual(self.agreed(nodes, "t"), "")

    def test_random_changes_give_what_a_lone_table_gives(self):
        nodes = self.start(1, 2)
        lone = nodes[0]
        for seed, (kind, arguments) in enumerate([("Replacing", ["v"]), ("Summing", []), ("", [])]):
            chance = random.Random(seed)
            keys = "PARTITION BY k % 2 ORDER BY k"
            columns = "(k UInt32, v UInt32, n Int64)"
            lone.execute(
                f"CREATE TABLE t{seed} ON CLUSTER main {columns} ENGINE = {self.engine(kind, *arguments)} {keys}"
            )
            lone.execute(f"CREATE TABLE m{seed} {columns} ENGINE = {kind}MergeTree({''.join(arguments)}) {keys}")
            for step in range(40):
                key = chance.randrange(20)
                statement = chance.choice(
                    [f"INSERT INTO {{}} SELECT number % 20, {step}, {step} + 1 FROM numbers({key}, 7)"] * 3
                    + [f"DELETE FROM {{}} WHERE k = {key} OR v = {step - 2}", "OPTIMIZE TABLE {} FINAL"]
                    + [f"UPDATE {{}} SET n = n * 2 WHERE k > {key}"]
                )
                chance.choice(nodes).execute(statement.format(f"t{seed}"))
                lone.execute(statement.format(f"m{seed}"))
            read = "SELECT * FROM {} ORDER BY ALL SETTINGS final = 1"
            self.assertEqual(
                self.agreed(nodes, f"t{seed}", read.format(f"t{seed}")), lone.execute(read.format(f"m{seed}"))
            )

    def test_a_change_of_type_meets_inserts_on_another_replica(self):
        a, b = nodes = self.pair()
        a.execute(BULK.format(1000))
        with ThreadPoolExecutor(1) as pool:
            inserts = pool.submit(lambda: [b.execute(f"INSERT INTO t (k, s) VALUES ({k}, 'x')") for k in range(150)])
            for type_name in ["Nullable(String)", "String DEFAULT ''", "LowCardinality(Nullable(String))"]:
                a.execute(f"ALTER TABLE t MODIFY COLUMN s {type_name}")
                a.execute("UPDATE t SET s = 'y' WHERE k > 60000")
            inserts.result()
        self.assertEqual(self.agreed(nodes, "t", "SELECT countIf(s = 'x'), countIf(s = 'y') FROM t"), "150\t999\n")

    def test_a_table_and_its_views_change_together(self):
        a, b = nodes = self.pair()
        a.execute(f"CREATE TABLE sums ON CLUSTER main (n UInt64) ENGINE = {self.engine()} ORDER BY ()")
        a.execute("CREATE MATERIALIZED VIEW feed ON CLUSTER main TO sums AS SELECT count() AS n FROM t")
        a.execute("CREATE MATERIALIZED VIEW here ORDER BY () AS SELECT k + throwIf(k = 13) AS k FROM t")
        self.agreed(nodes, "sums")
        with ThreadPoolExecutor(1) as pool:
            inserts = pool.submit(lambda: [succeeds(a, f"INSERT INTO t VALUES ({k}, '')") for k in range(80)])
            while not inserts.done():
                self.assertEqual(b.execute("SELECT (SELECT count() FROM t) = (SELECT sum(n) FROM sums)"), "1\n")
        self.assertEqual(self.agreed(nodes, "sums", "SELECT sum(n) FROM sums"), "79\n")
        self.assertEqual(a.execute("SELECT count() FROM here"), "79\n")

    def test_on_cluster_changes_a_table_once_and_reaches_a_host_that_was_down(self):
        a, b = nodes = self.pair()
        a.execute("INSERT INTO t VALUES (1, 'a')")
        outcomes = b.execute("ALTER TABLE t ON CLUSTER main UPDATE s = s || '!' WHERE 1").splitlines()
        self.assertEqual([line.split("\t")[1:3] for line in outcomes], [[str(node.tcp_port), "0"] for node in nodes])
        self.refuses(a, "ALTER TABLE t ON CLUSTER main DROP COLUMN missing", 10, "0 of 2 hosts")
        self.refuses(a, "DROP TABLE t ON CLUSTER mian", 701, "main")
        with b.killed():
            patience = "SETTINGS distributed_ddl_task_timeout = 1"
            self.refuses(a, f"ALTER TABLE t ON CLUSTER main ADD COLUMN n UInt8 {patience}", 159, str(b.tcp_port))
            self.refuses(a, f"CREATE DATABASE late ON CLUSTER main {patience}", 159)
        self.assertTrue(eventually(lambda: b.execute("EXISTS DATABASE late") == "1\n"))
        self.assertEqual(self.agreed(nodes, "t"), "1\ta!\t0\n")

    def test_on_cluster_has_the_rights_of_its_user(self):
        a, _ = self.pair()
        a.execute("CREATE USER maker ON CLUSTER main")
        a.execute("GRANT ON CLUSTER main CREATE TABLE, INSERT, CLUSTER ON *.* TO maker")
        with contextlib.closing(Client(a.port, user="maker")) as maker:
            self.refuses(maker, "CREATE TABLE stolen ON CLUSTER main ORDER BY () AS SELECT * FROM t", 497)
            self.refuses(maker, "SYSTEM DROP REPLICA 's0r1'", 497)

    def test_a_lagging_and_a_new_replica_copy_what_they_lack(self):
        a, b = nodes = self.pair(session_ms=2000)
        a.execute(BULK.format(0))
        with b.killed():
            self.refuses(a, "INSERT INTO t SETTINGS insert_quorum = 2 VALUES (0, 'lost')", 285)
            a.execute(BULK.format(60000))
            a.execute("DELETE FROM t WHERE k % 7 = 0")
            a.execute("ALTER TABLE t ADD COLUMN n UInt8 DEFAULT 7")
        self.assertEqual(
            self.agreed(nodes, "t", "SELECT count(), min(n), countIf(s = 'lost') FROM t"), "102857\t7\t0\n"
        )
        with b.killed():
            shutil.rmtree(b.data)
        self.assertTrue(eventually(lambda: a.execute("SELECT active_replicas FROM system.replicas") == "1\n"))
        self.refuses(b, f"CREATE TABLE t (other UInt8) ENGINE = {self.engine()} ORDER BY ()", 342, "k UInt64")
        b.execute(f"CREATE TABLE t (k UInt64, s String) ENGINE = {self.engine()} ORDER BY k")
        self.agreed(nodes, "t", SUM)
        self.assertEqual(b.execute("SELECT max(n) FROM t"), "7\n")

    def test_a_damaged_part_is_replaced(self):
        a, b = nodes = self.pair()
        a.execute(BULK.format(0))
        a.execute("OPTIMIZE TABLE t FINAL")
        sums = self.agreed(nodes, "t", SUM)
        b.stop()
        for file in (b.data / "parts").iterdir():
            flip_byte(file)
        b.start()
        self.refuses(b, SUM, 40, "damaged")
        self.assertTrue(eventually(lambda: succeeds(b, SUM)))
        self.assertEqual(b.execute(SUM), sums)
        self.assertTrue(eventually(lambda: "is replaced by another replica's" in b.log.read_text()))
        self.assertNotIn("{shard}", b.log.read_text())

    def test_without_zookeeper_reads_work_and_writes_resume(self):
        a, _ = nodes = self.pair(relays=True, session_ms=1500)
        a.execute("INSERT INTO t VALUES (1, 'a')")
        with cut(a.keeper_relay):
            self.assertTrue(eventually(lambda: a.execute("SELECT is_readonly FROM system.replicas") == "1\n"))
            self.refuses(a, "INSERT INTO t VALUES (2, 'b')", 242, "ZooKeeper")
            self.refuses(a, "DELETE FROM t WHERE 1", 242)
            self.assertEqual(a.execute("SELECT count() FROM t"), "1\n")
        self.assertTrue(eventually(lambda: succeeds(a, "INSERT INTO t VALUES (3, 'c')")))
        self.assertEqual(self.agreed(nodes, "t"), "1\ta\n3\tc\n")

    def test_a_replica_whose_peer_is_lost_can_be_restored(self):
        a, b = self.pair(session_ms=1500)
        a.execute("INSERT INTO t SETTINGS insert_quorum = 'auto' VALUES (1, 'on both')")
        self.agreed([a, b], "t")
        b.kill()
        a.execute("INSERT INTO t VALUES (2, 'on one')")
        with a.killed():
            b.start()
            self.refuses(b, "INSERT INTO t VALUES (3, '')", 242, "behind")
            self.refuses(b, "SYSTEM RESTORE REPLICA t", 36, "DROP REPLICA")
            self.assertTrue(eventually(lambda: succeeds(b, "SYSTEM DROP REPLICA 's0r0' FROM TABLE t")))
            b.execute("SYSTEM RESTORE REPLICA t")
            b.execute("INSERT INTO t VALUES (3, '')")
        self.assertEqual(b.execute("SELECT groupArraySorted(9)(k) FROM t"), "[1,3]\n")
        self.refuses(a, "INSERT INTO t VALUES (4, '')", 242, "no longer knows")
        self.assertEqual(a.execute("SELECT groupArraySorted(9)(k) FROM t"), "[1,2]\n")

    def test_a_lone_table_gains_a_replica_and_a_dropped_one_starts_afresh(self):
        a, b = nodes = self.start(1, 2)
        create = f"CREATE TABLE t (k UInt64, s String) ENGINE = {self.engine()} ORDER BY k"
        configuration = a.config.read_text()
        with a.killed():
            a.config.write_text("<clickhouse/>")
        a.execute(create)
        a.execute(BULK.format(0))
        with a.killed():
            a.config.write_text(configuration)
        self.agreed([a], "t", SUM)
        self.refuses(b, f"{create} AS SELECT 1, ''", 705)
        b.execute(create)
        self.assertEqual(self.agreed(nodes, "t", "SELECT count() FROM t"), "60000\n")
        a.execute("DROP TABLE t ON CLUSTER main")
        b.execute(create.replace("s String", "n UInt8"))
        self.assertEqual(b.execute("SELECT count() FROM t"), "0\n")

    def test_replicas_that_have_nobody_to_copy_from_start_afresh(self):
        a, b, c = self.start(1, 3, session_ms=1500)
        create = f"CREATE TABLE t (k UInt64) ENGINE = {self.engine()} ORDER BY k"
        self.refuses(a, create.replace("t (", "t ON CLUSTER main (") + " AS SELECT 1", 48, "one replica")
        c.execute(create)
        with c.killed():
            for node in (a, b):
                node.execute(create)
            self.refuses(a, "SELECT count() FROM t", 289)
            self.assertTrue(eventually(lambda: succeeds(a, "SYSTEM DROP REPLICA 's0r2'")))
            self.assertTrue(eventually(lambda: succeeds(a, "INSERT INTO t VALUES (1)")))
            self.assertEqual(self.agreed([a, b], "t"), "1\n")

    def test_writes_resume_after_zookeeper_restarts(self):
        a, b = nodes = self.pair(session_ms=4000)
        self.keeper.kill()
        self.assertTrue(eventually(lambda: a.execute("SELECT is_readonly FROM system.replicas") == "1\n"))
        self.keeper.start()
        self.assertTrue(eventually(lambda: succeeds(b, "INSERT INTO t SETTINGS insert_quorum = 2 VALUES (1, 'a')"), 60))
        a.execute("ALTER TABLE t ON CLUSTER main UPDATE s = 'b' WHERE 1")
        self.assertEqual(self.agreed(nodes, "t"), "1\tb\n")

    def test_a_repeat_is_known_on_another_replica_also_behind_a_view(self):
        a, b = nodes = self.pair()
        a.execute("CREATE TABLE entry ON CLUSTER main (k UInt64) ENGINE = Null")
        a.execute("CREATE MATERIALIZED VIEW feed ON CLUSTER main TO t AS SELECT k FROM entry")
        for _ in range(10):
            a.execute("INSERT INTO entry VALUES (1)")
            a.execute("TRUNCATE TABLE t")
            for node in (b, a):
                node.execute("INSERT INTO entry VALUES (1)")
                self.assertEqual(
                    node.execute("SELECT count() FROM t SETTINGS select_sequential_consistency = 1"), "1\n"
                )
        self.assertEqual(self.agreed(nodes, "t"), "1\t\n")

    def test_a_local_table_is_changed_while_it_feeds_a_replicated_one(self):
        a, _ = nodes = self.pair()
        a.execute("CREATE TABLE entry (k UInt32) ORDER BY k")
        a.execute("CREATE MATERIALIZED VIEW feed TO t AS SELECT k FROM entry")
        with ThreadPoolExecutor(4) as pool:
            inserts = pool.map(a.execute, [f"INSERT INTO entry VALUES ({k})" for k in range(200)])
            for number in range(5):
                a.execute(f"CREATE MATERIALIZED VIEW copy{number} ORDER BY k POPULATE AS SELECT k FROM entry")
            list(inserts)
        self.assertEqual(self.agreed(nodes, "t", "SELECT count() FROM t"), "200\n")
        self.assertEqual(a.execute("SELECT count() FROM merge('^(copy|entry)')"), "1200\n")

    def test_servers_speak_tls_and_close_their_nodes_to_others(self):
        a, b = nodes = self.start(1, 2)
        certificate, key = make_certificate(self.folder, "own")
        secure_port = free_port()
        for node in nodes:
            with node.killed():
                text = node.config.read_text().replace("interserver_http_", "interserver_https_")
                tls = f"""<openSSL><client><caConfig>{certificate}</caConfig></client><server>
                    <certificateFile>{certificate}</certificateFile><privateKeyFile>{key}</privateKeyFile>
                    </server></openSSL>{f"<tcp_port_secure>{secure_port}</tcp_port_secure>" * (node is b)}"""
                queue = f"<distributed_ddl><path>{self.root}/queue</path></distributed_ddl>"
                node.config.write_text(
                    text.replace("</zookeeper>", f"<identity>u:p</identity></zookeeper>{tls}{queue}")
                )
        create = f"CREATE TABLE t (k UInt64, s String) ENGINE = {self.engine()} ORDER BY k"
        a.execute(create)
        a.execute(BULK.format(0))
        b.execute(create)
        self.agreed(nodes, "t", SUM)
        a.execute("INSERT INTO t SETTINGS insert_quorum = 2 VALUES (0, '')")
        self.agreed(nodes, "t", SUM)
        self.assertEqual(a.execute(f"SELECT count() FROM remoteSecure('{HOST}:{secure_port}', default.t)"), "60001\n")
        with b.killed():
            b.config.write_text(b.config.read_text().replace("u:p", "u:other"))
        self.refuses(b, "INSERT INTO t VALUES (1, '')", 242, "not authenticated")

    def test_a_peer_needs_the_same_credentials(self):
        a, b = self.pair()
        with b.killed():
            credentials = "<interserver_http_credentials><user>u</user></interserver_http_credentials></clickhouse>"
            b.config.write_text(b.config.read_text().replace("</clickhouse>", credentials))
            a.execute("INSERT INTO t VALUES (1, 'secret')")
        problem = "SELECT last_queue_update_exception FROM system.replicas"
        self.assertTrue(eventually(lambda: "interserver_http_credentials" in b.execute(problem)))
        self.assertEqual(b.execute("SELECT count() FROM t"), "0\n")
        with socket.create_connection((HOST, a.interserver_port)) as stranger:
            stranger.sendall(b"GET / HTTP/1.0\r\n\r\n" * 10)
            self.assertNotIn(b"secret", stranger.makefile("rb").read())


class WithoutZooKeeperTest(FolderTest):
    refuses = ClusterTest.refuses

    def test_a_server_that_knows_of_others_does_not_pretend(self):
        a, _ = self.enterContext(Cluster(self.folder, 1, 2, None)).nodes
        self.refuses(a, "CREATE TABLE t (k UInt8) ENGINE = ReplicatedMergeTree('/t', 'a') ORDER BY k", 225)
        self.refuses(a, "CREATE TABLE t ON CLUSTER main (k UInt8) ORDER BY k", 225)
        self.assertEqual(a.execute("SHOW TABLES"), "")
