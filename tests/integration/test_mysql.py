"""Real clients of MySQL's protocol: mariadb and PHP's PDO from Debian, and mysql2 from npm."""

import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.integration.fixtures import ENDLESS_QUERY, ServerTest, eventually
from tools.harness import HOST
from tools.npm import node_modules

# A type, a value as a client sends it, and the same as `mariadb --batch` shows it.
TYPES = [
    ("UInt8", 255, "255"),
    ("Int16", -2, "-2"),
    ("UInt32", 4294967295, "4294967295"),
    ("Int64", "-9223372036854775808", "-9223372036854775808"),
    ("UInt64", "18446744073709551615", "18446744073709551615"),
    ("Float32", 0.5, "0.5"),
    ("Float64", -0.1, "-0.1"),
    ("Bool", 1, "1"),
    ("Decimal(38, 4)", "12345678901234567890.0625", "12345678901234567890.0625"),
    ("String", "it's \\ 🦉 ? @@version", "it's \\\\ 🦉 ? @@version"),
    ("LowCardinality(String)", "low", "low"),
    ("Date", "2026-01-02", "2026-01-02"),
    ("DateTime('Asia/Tokyo')", "2026-01-02 03:04:05", "2026-01-02 03:04:05"),
    ("DateTime64(6)", "2026-01-02 03:04:05.000678", "2026-01-02 03:04:05.000678"),
    ("UUID", "00112233-4455-6677-8899-aabbccddeeff", "00112233-4455-6677-8899-aabbccddeeff"),
    ("Enum8('a' = 1, 'b' = 2)", "b", "b"),
    ("Nullable(Int32)", None, "NULL"),
    ("Array(UInt8)", "[1,2]", "[1,2]"),
    ("Map(String, UInt8)", "{'k':7}", "{'k':7}"),
    ("JSON", '{"a":1}', '{"a":1}'),
]
VALUES = [value for _, value, _ in TYPES]
CREATE = f"CREATE TABLE t ({', '.join(f'c{i} {name}' for i, (name, _, _) in enumerate(TYPES))}) ORDER BY ()"
INSERT = f"INSERT INTO t VALUES ({', '.join('?' * len(TYPES))})"

# Each script runs the [statement, parameters] pairs on its standard input, and prints the rows or the code of each.
MYSQL2 = """
const [host, port, method] = process.argv.slice(1);
(async () => {
  const options = { host, port, user: 'default', rowsAsArray: true, dateStrings: true, supportBigNumbers: true };
  const db = await require('mysql2/promise').createConnection(options);
  const answers = [];
  for (const [sql, values] of JSON.parse(require('fs').readFileSync(0))) {
    const answer = db[method](sql, values).then(([rows]) => rows.affectedRows ?? rows);
    answers.push(await answer.catch((error) => `!${error.errno}`));
  }
  console.log(JSON.stringify(answers));
  await db.end();
})();
"""
PDO = """
[, $host, $port, $method] = $argv;
$options = [PDO::ATTR_EMULATE_PREPARES => $method == 'query'];
$db = new PDO("mysql:host=$host;port=$port;charset=utf8mb4", 'default', '', $options);
$answers = [];
foreach (json_decode(stream_get_contents(STDIN)) as [$sql, $values]) {
  try {
    $statement = $db->prepare($sql);
    foreach ($values as $i => $value) {
      $statement->bindValue($i + 1, $value, is_int($value) ? PDO::PARAM_INT : PDO::PARAM_STR);
    }
    $statement->execute();
    $answers[] = $statement->columnCount() > 0 ? $statement->fetchAll(PDO::FETCH_NUM) : $statement->rowCount();
  } catch (PDOException $error) {
    $answers[] = '!' . $error->errorInfo[1];
  }
}
echo json_encode($answers);
"""


class DriverChecks:
    """`query` has the driver put the values into the text, and `execute` prepares the statement on the server."""

    def command(self) -> tuple[list[str], dict[str, str]]:
        raise NotImplementedError

    def run_all(self, method: str, *steps):
        program, environment = self.command()
        command = [*program, HOST, str(self.server.mysql_port), method]
        done = subprocess.run(
            command, input=json.dumps(steps), env={**os.environ, **environment}, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def test_common_types_go_in_and_come_back(self):
        for method in ["query", "execute"]:
            with self.subTest(method):
                steps = [(CREATE, []), (INSERT, VALUES), ("SELECT * FROM t", []), ("DROP TABLE t", [])]
                _, written, [row], _ = self.run_all(method, *steps)
                self.assertEqual(written, 1)
                self.assertEqual([str(value) for value in row], [str(value) for value in VALUES])

    def test_a_parameter_stays_one_value(self):
        text = "'); DROP TABLE t; -- \\' \0 ?"
        steps = [("SELECT ?, 1-?, '?' /* ? */", [text, -5]), ("SELECT number FROM numbers(9) LIMIT ?", [2])]
        self.assertEqual(self.run_all("execute", *steps), [[[text, 6, "?"]], [[0], [1]]])

    def test_the_connection_outlives_errors(self):
        late = "SELECT throwIf(number = 100000) FROM numbers(200000)"
        steps = [("SELECT * FROM missing", []), (late, []), ("SELECT 7", [])]
        for method in ["query", "execute"]:
            self.assertEqual(self.run_all(method, *steps), ["!60", "!395", [[7]]])

    def test_values_longer_than_a_packet(self):
        for size in [2**24 - 5, 2**24 + 9]:
            text = "x" * size
            steps = [("CREATE OR REPLACE TABLE t (s String) ORDER BY ()", []), ("INSERT INTO t VALUES (?)", [text])]
            self.run_all("execute", *steps)
            self.assertTrue(self.run_all("query", ("SELECT s FROM t", [])) == [[[text]]])


class Mysql2Test(DriverChecks, ServerTest):
    def command(self):
        return ["node", "-e", MYSQL2], {"NODE_PATH": str(node_modules("mysql2", "3.27.0"))}


class PdoTest(DriverChecks, ServerTest):
    def command(self):
        return ["php", "-d", "memory_limit=1G", "-r", PDO], {}


class CommandLineTest(ServerTest):
    def run_client(self, sql: str, *flags: str) -> subprocess.CompletedProcess[str]:
        address = ["--protocol=tcp", f"--host={HOST}", f"--port={self.server.mysql_port}", "--user=default"]
        command = ["mariadb", "--no-defaults", *address, "--default-character-set=utf8mb4", "--batch", *flags]
        return subprocess.run(command, input=sql, capture_output=True, text=True, timeout=120)

    def output(self, sql: str, *flags: str) -> str:
        done = self.run_client(sql, *flags)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_common_types_go_in_and_come_back(self):
        def literal(value):
            return "NULL" if value is None else "'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"

        script = f"{CREATE}; INSERT INTO t VALUES ({', '.join(map(literal, VALUES))}); SELECT * FROM t"
        self.assertEqual(self.output(script, "-N"), "\t".join(shown for _, _, shown in TYPES) + "\n")

    def test_databases(self):
        self.server.execute("CREATE DATABASE shop")
        self.assertEqual(
            self.output("SELECT database();\nuse system\nSELECT database()", "-N", "shop"), "shop\nsystem\n"
        )
        self.assertIn("ERROR 81", self.run_client("SELECT 1", "missing").stderr)

    def test_a_wrong_password_or_user_is_refused(self):
        for flag in ["--password=guess", "--user=root"]:
            self.assertIn("ERROR 516", self.run_client("SELECT 1", flag).stderr)

    def test_what_drivers_send_on_connecting(self):
        script = """
            SET NAMES 'utf8mb4' COLLATE 'utf8mb4_bin', SESSION sql_mode = 'ONLY_FULL_GROUP_BY';
            SET autocommit = 1, sql_mode = concat(@@sql_mode, ',STRICT_TRANS_TABLES'), time_zone = '+02:00';
            SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
            SELECT @@max_allowed_packet, @@session.auto_increment_increment AS step, toDateTime(0) AS at;
            SHOW WARNINGS;
            SHOW VARIABLES LIKE 'version';
            SET SQL_SELECT_LIMIT = 1, max_threads = 1;
            SELECT number FROM numbers(3)"""
        answers = "@@max_allowed_packet\tstep\tat\n67108864\t1\t1970-01-01 02:00:00\n"
        answers += "Variable_name\tValue\nversion\t5.7.30\n"
        self.assertEqual(self.output(script), answers + "number\n0\n")

    def test_kill_by_the_number_of_a_connection(self):
        with ThreadPoolExecutor() as pool:
            endless = pool.submit(self.run_client, ENDLESS_QUERY + " SETTINGS max_execution_time = 100")
            running = "SELECT query_id FROM system.processes WHERE query LIKE 'SELECT sum%'"
            self.assertTrue(eventually(lambda: self.server.execute(running) == "mysql:1\n"))
            self.output("KILL QUERY 1")
            self.assertIn("ERROR 394", endless.result().stderr)

    def test_a_read_only_connection_writes_nothing(self):
        self.output("CREATE TABLE t (s String) ORDER BY s")
        read_only = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY"
        self.assertIn("ERROR 164", self.run_client(f"{read_only}; INSERT INTO t VALUES ('a')").stderr)
        self.output(rf"{read_only}; SET TRANSACTION READ WRITE; INSERT INTO t VALUES ('\Z\\Z')")
        self.assertEqual(self.server.execute("SELECT hex(s) FROM t"), "1A5C5A\n")

    def test_table_status(self):
        script = "CREATE TABLE t (x UInt8) ORDER BY x; INSERT INTO t VALUES (1), (2); SHOW TABLE STATUS LIKE 't'"
        self.assertRegex(self.output(script, "-N"), r"^t\tMergeTree\t2\t")

    def test_what_would_not_hold_is_refused(self):
        for sql in ["SET NAMES latin1", "BEGIN", "SET autocommit = 0; ROLLBACK"]:
            self.assertIn("ERROR 48", self.run_client(sql).stderr)

    def test_a_statement_that_is_cut_short_is_an_error(self):
        for sql in ["SET NAMES", "SET time_zone ="]:
            self.assertRegex(self.run_client(sql).stderr, r"ERROR \d{2,3} ")
        self.assertEqual(self.output("SELECT 1", "-N"), "1\n")

    def test_another_protocol_is_told_so(self):
        with socket.create_connection((HOST, self.server.mysql_port)) as peer:
            peer.sendall(b"POST / HTTP/1.1\r\n\r\n")
            peer.shutdown(socket.SHUT_WR)
            self.assertIn(b"This port speaks MySQL's protocol", peer.makefile("rb").read())
