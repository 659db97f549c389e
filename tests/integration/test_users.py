"""Who gets in, and what each may do, on every protocol."""

import contextlib
import hashlib
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.integration.fixtures import ENDLESS_QUERY, ServerTest, eventually
from tools.harness import BINARY, HOST, Client, QueryError

PASSWORD = "s3cret 'ünï' pass"
PROTOCOLS = ["http", "native", "mysql"]
DENIED = 497

FIXTURE = [
    "DROP DATABASE IF EXISTS d",
    "DROP DATABASE IF EXISTS other",
    "DROP USER IF EXISTS made, bob",
    "DROP ROLE IF EXISTS made, staff",
    "DROP PROFILE IF EXISTS made, small",
    "DROP POLICY IF EXISTS made, odd ON d.t",
    "CREATE DATABASE d",
    """CREATE TABLE d.t (k UInt64, a UInt8, b UInt8 DEFAULT 1, at Date DEFAULT '2100-01-01', INDEX i a TYPE minmax,
       PROJECTION p (SELECT k, a ORDER BY a), CONSTRAINT c CHECK k < 100) ORDER BY k TTL at""",
    "INSERT INTO d.t (k, a) VALUES (1, 1), (2, 2)",
    "CREATE TABLE d.twin AS d.t",
    "CREATE TABLE d.copied (k UInt8) ENGINE = ReplicatedMergeTree ORDER BY k",
    "CREATE TABLE d.spread AS d.t ENGINE = Distributed(main, d, t)",
    "CREATE VIEW d.v AS SELECT 1 AS x",
    "CREATE MATERIALIZED VIEW d.m REFRESH EVERY 1 YEAR ORDER BY x EMPTY AS SELECT 1 AS x",
    "CREATE DICTIONARY d.dict (k UInt64, a UInt8) PRIMARY KEY k SOURCE(CLICKHOUSE(DB d TABLE t)) LAYOUT(DIRECT)",
    "CREATE USER bob",
    "CREATE ROLE staff",
    "CREATE PROFILE small",
    "CREATE POLICY odd ON d.t USING k % 2 TO bob",
]

# A privilege, a statement that needs it, and what else that needs.
MATRIX = [
    ("SELECT", "SELECT count() FROM d.t"),
    ("INSERT", "INSERT INTO d.t (k) SELECT 3"),
    ("dictGet", "SELECT dictGet('d.dict', 'a', 1)"),
    ("SHOW DATABASES", "SHOW CREATE DATABASE d"),
    ("SHOW TABLES", "EXISTS TABLE d.t"),
    ("SHOW COLUMNS", "DESCRIBE d.t"),
    ("SHOW DICTIONARIES", "SHOW CREATE DICTIONARY d.dict"),
    ("ALTER UPDATE", "ALTER TABLE d.t UPDATE a = 0 WHERE 1"),
    ("ALTER DELETE", "DELETE FROM d.t WHERE 1"),
    ("ALTER DELETE", "ALTER TABLE d.t DROP PARTITION tuple()"),
    ("ALTER ADD COLUMN", "ALTER TABLE d.t ADD COLUMN z UInt8"),
    ("ALTER MODIFY COLUMN", "ALTER TABLE d.t MODIFY COLUMN b UInt16", "SELECT"),
    ("ALTER DROP COLUMN", "ALTER TABLE d.t DROP COLUMN b"),
    ("ALTER COMMENT COLUMN", "ALTER TABLE d.t COMMENT COLUMN b 'x'"),
    ("ALTER CLEAR COLUMN", "ALTER TABLE d.t CLEAR COLUMN b"),
    ("ALTER RENAME COLUMN", "ALTER TABLE d.t RENAME COLUMN b TO z", "SELECT"),
    ("ALTER MATERIALIZE COLUMN", "ALTER TABLE d.t MATERIALIZE COLUMN b"),
    ("ALTER MODIFY COMMENT", "ALTER TABLE d.t MODIFY COMMENT 'x'"),
    ("ALTER ORDER BY", "ALTER TABLE d.t MODIFY ORDER BY (k, b)", "SELECT"),
    ("ALTER SAMPLE BY", "ALTER TABLE d.t MODIFY SAMPLE BY k", "SELECT"),
    ("ALTER ADD INDEX", "ALTER TABLE d.t ADD INDEX j b TYPE minmax", "SELECT"),
    ("ALTER DROP INDEX", "ALTER TABLE d.t DROP INDEX i"),
    ("ALTER MATERIALIZE INDEX", "ALTER TABLE d.t MATERIALIZE INDEX i"),
    ("ALTER CLEAR INDEX", "ALTER TABLE d.t CLEAR INDEX i"),
    ("ALTER ADD PROJECTION", "ALTER TABLE d.t ADD PROJECTION q (SELECT k, b ORDER BY b)", "SELECT"),
    ("ALTER DROP PROJECTION", "ALTER TABLE d.t DROP PROJECTION p"),
    ("ALTER MATERIALIZE PROJECTION", "ALTER TABLE d.t MATERIALIZE PROJECTION p"),
    ("ALTER CLEAR PROJECTION", "ALTER TABLE d.t CLEAR PROJECTION p"),
    ("ALTER ADD CONSTRAINT", "ALTER TABLE d.t ADD CONSTRAINT e CHECK a < 9", "SELECT"),
    ("ALTER DROP CONSTRAINT", "ALTER TABLE d.t DROP CONSTRAINT c"),
    ("ALTER TTL", "ALTER TABLE d.t MODIFY TTL at + 1", "SELECT"),
    ("ALTER MATERIALIZE TTL", "ALTER TABLE d.t MATERIALIZE TTL"),
    ("ALTER SETTINGS", "ALTER TABLE d.t MODIFY SETTING ttl_only_drop_parts = 1"),
    ("ALTER DELETE", "ALTER TABLE d.t MOVE PARTITION tuple() TO TABLE d.twin", "SELECT, INSERT"),
    ("ALTER VIEW MODIFY QUERY", "ALTER TABLE d.m MODIFY QUERY SELECT 2 AS x"),
    ("ALTER VIEW MODIFY REFRESH", "ALTER TABLE d.m MODIFY REFRESH EVERY 2 YEAR"),
    ("CREATE DATABASE", "CREATE DATABASE other"),
    ("CREATE TABLE", "CREATE TABLE d.made (x UInt8) ORDER BY x"),
    ("CREATE VIEW", "CREATE VIEW d.made AS SELECT 1"),
    (
        "CREATE DICTIONARY",
        "CREATE DICTIONARY d.made (k UInt64) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE t)) LAYOUT(FLAT) LIFETIME(0)",
    ),
    ("CREATE TEMPORARY TABLE", "CREATE TEMPORARY TABLE made (x UInt8)"),
    ("DROP DATABASE", "DROP DATABASE d"),
    ("DROP TABLE", "DROP TABLE d.twin"),
    ("DROP TABLE", "RENAME TABLE d.twin TO d.made", "SELECT, INSERT, CREATE TABLE"),
    ("DROP VIEW", "DROP VIEW d.v"),
    ("DROP DICTIONARY", "DROP DICTIONARY d.dict"),
    ("TRUNCATE", "TRUNCATE TABLE d.t"),
    ("OPTIMIZE", "OPTIMIZE TABLE d.t FINAL"),
    ("CHECK", "CHECK TABLE d.t"),
    ("BACKUP", "BACKUP TABLE d.t TO Memory('made')"),
    ("CREATE USER", "CREATE USER made"),
    ("ALTER USER", "ALTER USER bob IDENTIFIED BY 'x'"),
    ("DROP USER", "DROP USER bob"),
    ("CREATE ROLE", "CREATE ROLE made"),
    ("ALTER ROLE", "ALTER ROLE staff RENAME TO made"),
    ("DROP ROLE", "DROP ROLE staff"),
    ("ROLE ADMIN", "GRANT staff TO bob"),
    ("CREATE ROW POLICY", "CREATE ROW POLICY made ON d.t USING 1 TO bob"),
    ("ALTER ROW POLICY", "ALTER ROW POLICY odd ON d.t USING 1"),
    ("DROP ROW POLICY", "DROP ROW POLICY odd ON d.t"),
    ("CREATE SETTINGS PROFILE", "CREATE SETTINGS PROFILE made"),
    ("ALTER SETTINGS PROFILE", "ALTER SETTINGS PROFILE small SETTINGS max_threads = 1"),
    ("DROP SETTINGS PROFILE", "DROP SETTINGS PROFILE small"),
    ("SET DEFINER", "CREATE VIEW d.made DEFINER = bob SQL SECURITY DEFINER AS SELECT 1", "CREATE VIEW"),
    ("SHOW USERS", "SHOW CREATE USER bob"),
    ("SHOW USERS", "SELECT name FROM system.users"),
    ("SHOW ROLES", "SHOW ROLES"),
    ("SHOW ROW POLICIES", "SHOW POLICIES"),
    ("SHOW SETTINGS PROFILES", "SHOW PROFILES"),
    ("SYSTEM RELOAD DICTIONARY", "SYSTEM RELOAD DICTIONARY d.dict"),
    ("SYSTEM MERGES", "SYSTEM STOP MERGES d.t"),
    ("SYSTEM TTL MERGES", "SYSTEM STOP TTL MERGES d.t"),
    ("SYSTEM VIEWS", "SYSTEM STOP VIEW d.m"),
    ("SYSTEM FLUSH ASYNC INSERT QUEUE", "SYSTEM FLUSH ASYNC INSERT QUEUE"),
    ("SYSTEM FLUSH LOGS", "SYSTEM FLUSH LOGS"),
    ("SYSTEM FLUSH DISTRIBUTED", "SYSTEM FLUSH DISTRIBUTED d.spread"),
    ("SYSTEM SYNC REPLICA", "SYSTEM SYNC REPLICA d.copied"),
    ("SYSTEM RESTART REPLICA", "SYSTEM RESTART REPLICA d.copied"),
    ("SYSTEM RESTORE REPLICA", "SYSTEM RESTORE REPLICA d.copied"),
    ("CLUSTER", "TRUNCATE TABLE d.t ON CLUSTER main", "TRUNCATE"),
    ("REMOTE", "SELECT k FROM cluster(main, d.t)", "SELECT"),
    ("KAFKA", "CREATE TABLE d.made (k UInt8) ENGINE = Kafka('127.0.0.1:1', 't', 'g', CSV)", "CREATE TABLE"),
    ("FILE", "INSERT INTO FUNCTION file('made.csv') SELECT 1"),
    ("FILE", "SELECT * FROM file('*.csv', CSV, 'x UInt8')"),
]
TESTED_APART = {"KILL QUERY", "S3", "SYSTEM DROP REPLICA", "URL"}
NEEDED_BY_NOTHING = """ALTER FETCH PARTITION, ALTER FREEZE PARTITION, ALTER MOVE PARTITION,
    CREATE FUNCTION, DROP FUNCTION, INTROSPECTION, MYSQL, POSTGRES, SYSTEM DROP CACHE,
    SYSTEM RELOAD CONFIG, TABLE ENGINE, UNDROP TABLE"""


class UsersTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.admin(f"CREATE USER alice IDENTIFIED BY '{PASSWORD.replace(chr(39), 2 * chr(39))}'")

    def admin(self, *statements: str) -> str:
        return "".join(map(self.server.execute, statements))

    def ask(self, sql: str, protocol: str = "http", user: str = "alice", password: str = PASSWORD) -> str | int:
        """The answer, or the code of the error."""
        if protocol == "http":
            with contextlib.closing(Client(self.server.port, user=user, password=password)) as client:
                try:
                    return client.execute(sql).decode()
                except QueryError as error:
                    return error.code
        if protocol == "native":
            command = [BINARY, "client", f"--port={self.server.tcp_port}", "--query", sql]
        else:
            # Without --binary-mode, the client takes SYSTEM for a command of its own.
            flags = ["--no-defaults", "--binary-mode", "--protocol=tcp", f"--port={self.server.mysql_port}"]
            command = ["mariadb", *flags, "-NBe", sql]
        login = [f"--host={HOST}", f"--user={user}", f"--password={password}"]
        done = subprocess.run([*command, *login], input="", capture_output=True, text=True, timeout=120)
        return done.stdout if done.returncode == 0 else int(re.search(r"Code: (\d+)", done.stderr)[1])

    def assert_answers(self, *pairs: tuple[str, str | int]):
        self.assertEqual([(sql, self.ask(sql)) for sql, _ in pairs], list(pairs))


class PrivilegeTest(UsersTest):
    def test_each_privilege_is_needed_and_enough_on_each_protocol(self):
        self.admin(*FIXTURE)
        for turn, (privilege, sql, *others) in enumerate(MATRIX):
            with self.subTest(sql):
                self.admin("REVOKE ALL ON *.* FROM alice", *(f"GRANT {rest} ON *.* TO alice" for rest in others))
                self.assertEqual([self.ask(sql, protocol) for protocol in PROTOCOLS], [DENIED] * 3)
                self.admin(f"GRANT {privilege} ON *.* TO alice")
                self.assertIsInstance(self.ask(sql, PROTOCOLS[turn % 3]), str)
            self.admin(*FIXTURE)

    def test_url_needs_its_privilege(self):
        sql = f"SELECT * FROM url('http://{HOST}:{self.server.port}/ping', LineAsString)"
        self.assertEqual([self.ask(sql, protocol) for protocol in PROTOCOLS], [DENIED] * 3)
        self.admin("GRANT URL ON *.* TO alice")
        self.assertEqual(self.ask(sql), "Ok.\n")

    def test_no_spelling_of_drop_goes_unchecked(self):
        self.admin(*FIXTURE)
        for what in ["DATABASE d", "TABLE d.t", "VIEW d.v", "DICTIONARY d.dict"]:
            self.assertIsInstance(self.ask(f"DROP TEMPORARY {what}"), int)
        self.assertEqual(self.admin("SELECT count() FROM system.tables WHERE database = 'd'"), "7\n")

    def test_the_matrix_has_every_privilege(self):
        single = self.admin("SELECT privilege FROM system.privileges WHERE level IS NOT NULL").splitlines()
        self.assertEqual(
            set(single) - TESTED_APART - set(re.split(r",\s+", NEEDED_BY_NOTHING)), {row[0] for row in MATRIX}
        )

    def test_only_its_own_statements_can_be_seen_and_killed_without_a_grant(self):
        with ThreadPoolExecutor() as pool:
            running = pool.submit(self.admin, ENDLESS_QUERY + " SETTINGS max_execution_time = 100")
            self.assertTrue(eventually(lambda: self.admin("SELECT count() FROM system.processes") == "2\n"))
            for protocol in PROTOCOLS:
                self.assertEqual(self.ask("SELECT user FROM system.processes", protocol), "alice\n")
                self.assertEqual(self.ask("KILL QUERY WHERE 1", protocol), "")
            self.admin("GRANT SELECT ON system.processes TO alice")
            self.assertEqual([self.ask("KILL QUERY WHERE 1", protocol) for protocol in PROTOCOLS], [DENIED] * 3)
            self.admin("GRANT KILL QUERY ON *.* TO alice")
            self.ask("KILL QUERY WHERE 1")
            self.assertEqual(running.exception().code, 394)

    def test_only_what_may_be_granted_on_is(self):
        self.admin("CREATE USER bob", "GRANT SELECT ON d.* TO alice WITH GRANT OPTION", "GRANT INSERT ON d.* TO alice")
        self.admin("REVOKE SELECT ON d.secret FROM alice", "CREATE ROLE r", "GRANT CREATE USER ON *.* TO alice")
        self.assert_answers(
            ("GRANT SELECT ON d.t TO bob", ""),
            ("GRANT SELECT ON d.* TO bob", DENIED),
            ("GRANT INSERT ON d.t TO bob", DENIED),
            ("GRANT SELECT ON d.t TO bob WITH REPLACE OPTION", DENIED),
            ("CREATE USER eve DEFAULT ROLE r", DENIED),
            ("CREATE USER OR REPLACE bob", DENIED),
        )

    def test_roles_hold_at_once_and_can_be_chosen(self):
        self.admin(*FIXTURE, "CREATE ROLE inner", "GRANT SELECT ON d.t TO inner", "GRANT inner TO staff")
        with contextlib.closing(Client(self.server.port, user="alice", password=PASSWORD)) as session:
            count = "SELECT count() FROM d.t"
            self.assertRaisesRegex(QueryError, "Code: 512", session.execute, "SET ROLE staff")
            self.admin("GRANT staff TO alice")
            self.assertEqual(session.execute(count), b"2\n")
            session.execute("SET ROLE NONE")
            self.assertRaisesRegex(QueryError, "grant SELECT ON d.t", session.execute, count)
            session.options["role"] = "staff"
            self.assertEqual(session.execute(count), b"2\n")
            self.admin("DROP ROLE inner")
            self.assertRaisesRegex(QueryError, "Code: 497", session.execute, count)

    def test_profiles_limit_settings(self):
        self.admin("CREATE PROFILE p SETTINGS max_result_rows = 5 MAX 10, final = 0 CONST TO alice")
        self.assert_answers(
            ("SELECT getSetting('max_result_rows')", "5\n"),
            ("SELECT getSetting('max_result_rows') SETTINGS max_result_rows = 10", "10\n"),
            ("SET max_result_rows = 11", 452),
            ("SET max_result_rows = DEFAULT", 452),
            ("SELECT * FROM (SELECT 1 SETTINGS final = 1)", 452),
        )
        self.admin("GRANT ALL ON *.* TO alice", "ALTER USER alice SETTINGS readonly = 1, limit CHANGEABLE_IN_READONLY")
        self.assertEqual([self.ask("CREATE DATABASE d", protocol) for protocol in PROTOCOLS], [164] * 3)
        self.assert_answers(
            ("SET readonly = 0", 164), ("SET limit = 1", ""), ("SELECT * FROM (SELECT 1 SETTINGS extremes = 1)", 164)
        )
        self.admin("ALTER USER alice SETTINGS max_execution_time MAX 9 MODIFY SETTING max_execution_time = 5")
        self.assert_answers(("SET max_execution_time = 10", 452), ("SET max_execution_time = -1", 452))
        self.admin("ALTER USER alice SETTINGS allow_ddl = 0")
        self.assert_answers(("CREATE DATABASE d", 392), ("SET allow_ddl = 1", 164))


class SightTest(UsersTest):
    def setUp(self):
        super().setUp()
        self.admin(
            "CREATE DATABASE d",
            "CREATE DATABASE own",
            "CREATE TABLE d.t (k UInt64, name String, secret String, size UInt64 ALIAS length(secret)) ORDER BY k",
            "INSERT INTO d.t SELECT number, toString(number), if(number % 2, '7', 'hidden') FROM numbers(100000)",
            "CREATE TABLE d.allowed ORDER BY k AS SELECT 1 AS k",
            "GRANT ALL ON own.* TO alice",
            "GRANT CREATE TEMPORARY TABLE ON *.* TO alice",
        )

    def test_columns(self):
        self.admin("GRANT SELECT(k, size), INSERT(k), ALTER UPDATE(name), ALTER ADD COLUMN ON d.t TO alice")
        self.assert_answers(
            ("SELECT count(), max(size) FROM d.t", "100000\t6\n"),
            ("SELECT a.size FROM d.t AS a LEFT JOIN d.t AS b USING k WHERE k = 1", "1\n"),
            ("SELECT name FROM system.columns WHERE table = 't' ORDER BY name", "k\nname\nsecret\nsize\n"),
            ("SELECT * EXCEPT (name, secret), COLUMNS('^k') FROM d.t WHERE k = 1", "1\t1\n"),
            ("INSERT INTO d.t (k) VALUES (100000)", ""),
            ("UPDATE d.t SET name = toString(k) WHERE k = 1", ""),
        )
        self.admin("REVOKE ALTER ADD COLUMN ON d.t FROM alice", "GRANT ALTER ADD COLUMN(copy) ON d.t TO alice")
        self.assertEqual(self.ask("SELECT name FROM system.columns WHERE table = 't' ORDER BY name"), "k\nname\nsize\n")
        for sql in [
            "SELECT * FROM d.t",
            "SELECT k FROM d.t PREWHERE secret = ''",
            "SELECT k FROM d.t ORDER BY secret.size",
            "SELECT COLUMNS('sec') FROM d.t",
            "SELECT 1 FROM d.t JOIN (SELECT '7' AS secret) USING secret",
            "SELECT b.secret FROM d.t AS a JOIN d.t AS b ON a.k = b.k",
            "SELECT (SELECT count() FROM numbers(2) WHERE toString(number) = secret) FROM d.t",
            "SELECT z FROM d.t AS t (a, b, z, s)",
            "SELECT k FROM d.t SETTINGS additional_table_filters = {'d.t': 'secret = name'}",
            "SELECT secret FROM merge('d', 't')",
            "SELECT 1 IN d.t",
            "SELECT _partition_id FROM d.t",
            "UPDATE d.t SET name = '' WHERE t.secret = ''",
            "DESCRIBE d.t",
            "CREATE VIEW own.v AS SELECT secret FROM d.t",
            "CREATE TABLE own.c AS d.t",
            "INSERT INTO d.t (k, secret) VALUES (1, '')",
            "UPDATE d.t SET name = secret WHERE 1",
            "ALTER TABLE d.t ADD COLUMN copy String DEFAULT secret",
        ]:
            self.assertEqual((sql, self.ask(sql)), (sql, DENIED))

    def test_system_tables_show_only_what_is_granted(self):
        self.admin("GRANT SELECT ON d.allowed TO alice", "CREATE DATABASE unseen")
        self.assert_answers(
            ("SHOW DATABASES LIKE '%n%'", "information_schema\nown\n"),
            ("SHOW TABLES FROM d", "allowed\n"),
            ("SELECT table_name FROM information_schema.columns WHERE table_schema = 'd'", "allowed\n"),
            ("SELECT count() FROM system.parts", DENIED),
            ("SELECT * FROM d.missing", DENIED),
            ("USE unseen", DENIED),
        )
        self.admin("GRANT SELECT ON system.* TO alice")
        self.assert_answers(("SELECT table FROM system.parts", "allowed\n"), ("SELECT * FROM system.grants", DENIED))

    def test_row_policies(self):
        self.admin("GRANT SELECT ON d.* TO alice", "CREATE ROW POLICY odd ON d.t USING k % 2 = 1 TO alice")
        self.admin("ALTER TABLE d.t ADD PROJECTION p (SELECT count()), MATERIALIZE PROJECTION p")
        self.admin("CREATE VIEW d.v AS SELECT * FROM d.t", "CREATE TABLE own.c AS d.t")
        for protocol in PROTOCOLS:
            self.assertEqual(self.ask("SELECT count() FROM d.t", protocol), "50000\n")
        dictionary = "(k UInt64) PRIMARY KEY k SOURCE(CLICKHOUSE(DB d TABLE t{})) LAYOUT(HASHED) LIFETIME(0)"
        self.assert_answers(
            ("SELECT count() FROM d.v", "50000\n"),
            ("SELECT count() FROM merge('d', '^t$')", "50000\n"),
            ("SELECT count() FROM d.t PREWHERE toUInt8(secret) = 7", "50000\n"),
            ("SELECT count() FROM d.t WHERE throwIf(k = 2) = 0", "50000\n"),
            ("SELECT min(k) FROM d.t SETTINGS query_plan_enable_optimizations = 0", "1\n"),
            ("ALTER TABLE own.c ATTACH PARTITION tuple() FROM d.t", DENIED),
            ("CREATE MATERIALIZED VIEW own.m ORDER BY k POPULATE AS SELECT k FROM d.t", ""),
            ("CREATE DICTIONARY own.all " + dictionary.format(" USER 'default'"), DENIED),
            ("CREATE DICTIONARY own.d " + dictionary.format(""), ""),
        )
        self.admin("INSERT INTO d.t (k) VALUES (100000), (100001)")
        self.assert_answers(("SELECT count() FROM own.m", "50001\n"), ("SELECT count() FROM own.d", "50001\n"))
        self.admin("CREATE POLICY two ON d.t USING k = 2 TO ALL EXCEPT default")
        self.admin("CREATE POLICY small ON d.* AS RESTRICTIVE USING k < 4 TO alice")
        self.assertEqual(self.ask("SELECT k FROM d.t ORDER BY k"), "1\n2\n3\n")
        self.assertEqual(self.admin("SELECT count() FROM d.t"), "100002\n")

    def test_a_policy_means_the_definer_whoever_inserts(self):
        self.admin(
            "CREATE USER bob",
            "GRANT SELECT, INSERT, ALTER DELETE ON d.t TO alice, bob",
            "CREATE POLICY tenants ON d.t USING name = currentUser() TO alice, bob",
        )
        self.ask("CREATE MATERIALIZED VIEW own.m ORDER BY name AS SELECT name FROM d.t")
        self.assertEqual(self.ask("INSERT INTO d.t (name) VALUES ('bob'), ('alice')", user="bob", password=""), "")
        self.assert_answers(("SELECT * FROM own.m", "alice\n"), ("DELETE FROM d.t WHERE 1", DENIED))

    def test_a_ttl_reads_no_other_table(self):
        create = "CREATE TABLE own.g (k UInt8, s UInt64, at Date) ORDER BY k TTL at GROUP BY k SET s = "
        self.assertEqual(self.ask(create + "max((SELECT max(k) FROM d.t))"), 450)
        self.assertEqual(self.ask(create + "max(s + 1 IN d.allowed)"), "")
        self.ask("INSERT INTO own.g VALUES (1, 0, 5), (1, 0, 6)")
        self.assertTrue(eventually(lambda: "Cannot apply the TTL of own.g" in self.server.log.read_text()))

    def test_a_view_loses_its_target_with_its_definer(self):
        self.admin("GRANT SELECT, INSERT ON d.allowed TO alice", "CREATE TABLE own.source (k UInt8) ORDER BY k")
        self.ask("CREATE MATERIALIZED VIEW own.m TO d.allowed AS SELECT k FROM own.source")
        self.assertEqual(self.ask("SELECT * FROM own.m"), "1\n")
        self.admin("REVOKE ALL ON d.* FROM alice")
        self.assert_answers(("SELECT * FROM own.m", DENIED), ("INSERT INTO own.m VALUES (1)", DENIED))

    def test_a_session_cannot_change_what_a_policy_reads(self):
        self.admin(
            "GRANT SELECT ON d.* TO alice", "CREATE POLICY p ON d.t USING k NOT IN (SELECT k FROM allowed) TO ALL"
        )
        count = "SELECT count() FROM d.t"
        for script in [
            f"WITH allowed AS (SELECT 1e9 AS k) {count}",
            f"CREATE TEMPORARY TABLE allowed (k UInt8); {count}",
            f"CREATE TABLE own.allowed (k UInt8) ORDER BY k; USE own; {count}",
            f"{count} SETTINGS additional_table_filters = {{'d.allowed': '0'}}",
        ]:
            self.assertEqual((script, self.ask(script, "native")), (script, "99999\n"))

    def test_views_have_the_rights_of_their_definers(self):
        self.admin(
            "CREATE VIEW d.plain AS SELECT k FROM d.t",
            "CREATE VIEW d.lent SQL SECURITY DEFINER AS SELECT k FROM d.t",
            "CREATE MATERIALIZED VIEW d.feed TO d.t AS SELECT k FROM d.allowed",
            "GRANT SELECT ON d.plain, SELECT ON d.lent, INSERT ON d.allowed, TRUNCATE ON d.feed TO alice",
        )
        self.assert_answers(
            ("SELECT count() FROM d.plain", DENIED),
            ("INSERT INTO d.allowed VALUES (2)", ""),
            ("SELECT count() FROM d.lent", "100001\n"),
            ("SELECT count() FROM d.lent SETTINGS additional_table_filters = {'d.t': 'secret = name'}", "100001\n"),
            ("EXPLAIN actions = 1 SELECT * FROM d.lent", DENIED),
            ("TRUNCATE TABLE d.feed", DENIED),
            ("CREATE MATERIALIZED VIEW own.m TO d.t AS SELECT 1 AS k FROM d.lent", DENIED),
            ("CREATE VIEW own.v SQL SECURITY DEFINER AS SELECT 1", ""),
        )
        self.assertRaisesRegex(QueryError, "Code: 630", self.admin, "DROP USER alice")


class LoginTest(UsersTest):
    def test_every_kind_of_password_on_every_protocol(self):
        salted = hashlib.sha256(b"pwsalt").hexdigest()
        twice = hashlib.sha1(hashlib.sha1(b"pw").digest()).hexdigest()
        for way in [
            "BY 'pw'",
            "WITH plaintext_password BY 'pw'",
            "WITH double_sha1_password BY 'pw'",
            f"WITH sha256_hash BY '{salted}' SALT 'salt'",
            f"WITH double_sha1_hash BY '{twice}'",
            "WITH sha256_password BY 'old', double_sha1_password BY 'pw'",
        ]:
            self.admin(f"CREATE USER OR REPLACE bob IDENTIFIED {way}")
            for protocol in PROTOCOLS:
                answers = [self.ask("SELECT currentUser()", protocol, "bob", word) for word in ["pw", "pW", ""]]
                self.assertEqual(answers, ["bob\n", 516, 516], (way, protocol))
        self.assertEqual([self.ask("SELECT 1", protocol, "nobody") for protocol in PROTOCOLS], [516] * 3)

    def test_hosts(self):
        for hosts, answer in [("IP '10.0.0.0/8'", 516), ("NONE", 516), ("IP '127.0.0.0/24'", "1\n"), ("LOCAL", "1\n")]:
            self.admin(f"ALTER USER alice HOST {hosts}")
            self.assertEqual([self.ask("SELECT 1", protocol) for protocol in PROTOCOLS], [answer] * 3, hosts)

    def test_sessions_belong_to_one_user(self):
        with contextlib.closing(Client(self.server.port, session_id="s")) as session:
            session.execute("CREATE TEMPORARY TABLE t (x UInt8)")
            session.options |= {"user": "alice", "password": PASSWORD}
            self.assertEqual(session.execute("EXISTS TEMPORARY TABLE t"), b"0\n")

    def test_all_survives_a_kill_and_no_password_is_kept(self):
        self.admin(
            *FIXTURE,
            "ALTER USER alice HOST IP '127.0.0.1', '::1' DEFAULT DATABASE d",
            "ALTER USER alice SETTINGS PROFILE small, max_threads = 1 MAX 2",
            "GRANT SELECT, ALTER ON d.* TO alice WITH GRANT OPTION",
            "GRANT INSERT(a, b) ON d.t TO alice, staff",
            "REVOKE SELECT(b) ON d.t FROM alice",
            "REVOKE GRANT OPTION FOR ALTER ON d.twin FROM alice",
            "GRANT staff TO alice WITH ADMIN OPTION",
            "SET DEFAULT ROLE staff TO alice",
            "CREATE ROLE made",
            "CREATE USER carol DEFAULT ROLE made",
            "GRANT staff TO carol WITH REPLACE OPTION",
            "CREATE POLICY both ON d.t, d.twin USING 1 TO carol",
            "ALTER ROLE staff RENAME TO `all`",
        )
        with self.assertRaises(QueryError) as refusal:
            self.admin("CREATE USER eve IDENTIFIED BY s3cret")
        before = self.admin("SHOW ACCESS")
        self.assertIn("GRANT INSERT(a, b) ON d.t TO `all`\n", before)
        self.server.kill()
        self.server.start()
        self.assertEqual(self.admin("SHOW ACCESS"), before)
        self.assertEqual(self.ask("SELECT sum(a) FROM t"), "3\n")
        files = [file.read_bytes() for file in self.folder.rglob("*") if file.is_file()]
        self.assertFalse(any(b"s3cret" in text for text in [*files, before.encode(), str(refusal.exception).encode()]))
