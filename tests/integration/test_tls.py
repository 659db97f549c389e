"""TLS on every protocol, with real clients, and the password prompt."""

import os
import socket
import ssl

from tests.integration.fixtures import ENDLESS_QUERY, FolderTest, ServerTest, eventually
from tests.integration.programs import curl, make_certificate, run, said
from tests.integration.test_shell import CTRL_C, PROMPT, Terminal
from tools.harness import BINARY, HOST, Server, free_ports

ROWS = 500_000
NUMBERS = "".join(f"{n}\n" for n in range(ROWS))
ALL_ROWS = "SELECT n FROM t ORDER BY n"


class SecureServerTest(FolderTest):
    def start(self, *flags: str) -> None:
        self.https_port, self.secure_port = free_ports(2)
        self.certificate, key = make_certificate(self.folder, "server")
        ports = [f"--https-port={self.https_port}", f"--tcp-port-secure={self.secure_port}"]
        self.server = Server(self.folder, *ports, f"--certificate={self.certificate}", f"--private-key={key}", *flags)
        self.addCleanup(self.server.stop)
        self.url = f"https://{HOST}:{self.https_port}"
        self.client = ["client", "--secure", f"--host={HOST}", f"--port={self.secure_port}"]

    def https(self, path: str, *flags, **options) -> str:
        return curl("--cacert", self.certificate, self.url + path, *flags, **options)

    def mariadb(self, sql: str, *flags: str) -> str:
        address = [f"-h{HOST}", f"-P{self.server.mysql_port}", "-udefault"]
        return said("mariadb", "--no-defaults", *address, "-N", *flags, input=sql)


class ProtocolTest(SecureServerTest):
    def setUp(self):
        super().setUp()
        self.start()
        self.server.execute("CREATE TABLE t (n UInt64) ENGINE = MergeTree ORDER BY n")

    def test_https(self):
        self.assertEqual(self.https("/?query=INSERT+INTO+t+FORMAT+TSV", "--data-binary", "@-", input=NUMBERS), "")
        self.assertTrue(self.https("/", "-d", ALL_ROWS) == NUMBERS)
        self.assertEqual(self.https("/ping", "--tls-max", "1.2", self.url + "/ping"), "Ok.\nOk.\n")

    def test_http_and_https_share_sessions(self):
        self.assertEqual(self.https("/?session_id=s", "-d", "SET limit = 1"), "")
        self.assertEqual(
            curl(f"http://{HOST}:{self.server.port}/?session_id=s", "-d", "FROM numbers(3) SELECT *"), "0\n"
        )

    def test_a_browser_is_at_home_under_https_only(self):
        self.assertEqual(self.https("/", "-d", "SELECT 1", "-H", f"Origin: {self.url}"), "1\n")
        plain = self.url.replace("https", "http")
        self.assertIn("(ACCESS_DENIED)", self.https("/", "-d", "SELECT 1", "-H", f"Origin: {plain}"))

    def test_stoa_client(self):
        client = [BINARY, *self.client, f"--ca-file={self.certificate}", "-q"]
        self.assertEqual(said(*client, "INSERT INTO t FORMAT TSV", input=NUMBERS), "")
        self.assertTrue(said(*client, ALL_ROWS) == NUMBERS)

    def test_stoa_client_checks_the_issuer_and_the_name(self):
        client = [BINARY, *self.client, "-q", "SELECT 1"]
        self.assertIn("not trusted: self-signed certificate", said(*client))
        self.assertEqual(said(*client, "--accept-invalid-certificate"), "1\n")
        self.assertEqual(said(*client, env=os.environ | {"SSL_CERT_FILE": str(self.certificate)}), "1\n")
        client[3] = "--host=localhost"
        self.assertIn("not trusted: hostname mismatch", said(*client, f"--ca-file={self.certificate}"))

    def test_cancelling_in_the_shell(self):
        terminal = Terminal(self.folder, *self.client, f"--ca-file={self.certificate}")
        self.addCleanup(terminal.close)
        terminal.type("", until=PROMPT)
        terminal.type(ENDLESS_QUERY + "\n", until="million rows")
        self.assertIn("cancelled", terminal.type(CTRL_C))
        self.assertIn("42", terminal.type("SELECT 6 * 7\n"))

    def test_a_client_that_leaves_cancels_its_query(self):
        self.assertIn("timed out", self.https("/", "-d", ENDLESS_QUERY, "--max-time", "0.5"))
        self.assertTrue(eventually(lambda: self.server.execute("SELECT count() FROM system.processes") == "1\n"))

    def test_clickhouse_driver(self):
        script = f"""if True:
            from clickhouse_driver import Client
            client = Client("{HOST}", port={self.secure_port}, secure=True, ca_certs="{self.certificate}")
            client.execute("INSERT INTO t VALUES", [(n,) for n in range(100_000)])
            print(client.execute("{ALL_ROWS}") == [(n,) for n in range(100_000)])"""
        self.assertEqual(said("/usr/bin/python3", "-W", "ignore", "-c", script), "True\n")

    def test_mariadb(self):
        secure = [f"--ssl-ca={self.certificate}", "--ssl-verify-server-cert"]
        values = ",".join(f"({n})" for n in range(ROWS))
        self.assertEqual(self.mariadb(f"INSERT INTO t VALUES {values}", *secure), "")
        self.assertTrue(self.mariadb(ALL_ROWS, *secure) == NUMBERS)
        self.assertEqual(self.mariadb("SELECT 1", "--skip-ssl"), "1\n")

    def test_clients_of_the_wrong_kind_get_errors(self):
        self.assertIn("curl: (", curl(self.url.replace("https", "http")))
        self.assertIn(
            "add --secure", said(BINARY, "client", f"--host={HOST}", f"--port={self.secure_port}", "-q", "SELECT 1")
        )
        self.client[3] = f"--port={self.server.tcp_port}"
        self.assertIn("TLS failed", said(BINARY, *self.client, "-q", "SELECT 1"))
        self.assertEqual(self.https("/ping"), "Ok.\n")

    def test_the_server_stops_under_open_connections(self):
        context = ssl.create_default_context(cafile=self.certificate)
        self.enterContext(socket.create_connection((HOST, self.https_port)))
        idle = self.enterContext(
            context.wrap_socket(socket.create_connection((HOST, self.https_port)), server_hostname=HOST)
        )
        self.server.stop()
        self.assertEqual(idle.recv(1), b"")


class OptionTest(SecureServerTest):
    def test_mysql_can_require_it(self):
        self.start("--mysql_require_secure_transport=1")
        self.assertIn("requires TLS", self.mariadb("SELECT 1", "--skip-ssl"))
        self.assertEqual(self.mariadb("SELECT 1", "--ssl"), "1\n")

    def test_versions_can_be_disabled(self):
        self.start("--openSSL.server.disableProtocols=sslv3,tlsv1_2")
        self.assertEqual(self.https("/ping"), "Ok.\n")
        self.assertIn("protocol version", self.https("/ping", "--tls-max", "1.2"))

    def test_certificates_of_clients(self):
        known, other = make_certificate(self.folder, "known"), make_certificate(self.folder, "other")
        self.start("--openSSL.server.verificationMode=strict", f"--openSSL.server.caConfig={known[0]}")
        self.assertEqual(self.https("/ping", "--cert", known[0], "--key", known[1]), "Ok.\n")
        self.assertIn("curl: (", self.https("/ping", "--cert", other[0], "--key", other[1]))
        self.assertIn("curl: (", self.https("/ping"))

    def test_keys_that_are_locked_missing_or_of_another_certificate(self):
        certificate, key = make_certificate(self.folder, "locked", "-passout", "pass:s3cret")
        _, other_key = make_certificate(self.folder, "other")
        server = [BINARY, "server", f"--path={self.folder}/no", "--https-port=0", f"--certificate={certificate}"]
        for bad in (key, other_key, self.folder / "missing"):
            self.assertIn(f"Cannot use the key {bad}: ", run(*server, f"--private-key={bad}").stderr)
        password = "--openSSL.server.privateKeyPassphraseHandler.options.password=s3cret"
        self.start(f"--certificate={certificate}", f"--private-key={key}", password)
        self.assertEqual(curl("--cacert", certificate, self.url), "Ok.\n")


class PromptTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.server.execute("CREATE USER ann IDENTIFIED BY 's3cret'")
        self.client = ["client", f"--host={HOST}", f"--port={self.server.tcp_port}", "-u", "ann"]

    def test_the_password_is_asked_for_and_not_shown(self):
        query = ["-q", "SELECT upper(currentUser())"]
        for flags in (["--password", *query], [*query, "--password"], ["--ask-password", *query]):
            terminal = Terminal(self.folder, *self.client, *flags)
            self.addCleanup(terminal.close)
            terminal.type("", until=r"Password for user \(ann\): ")
            self.assertNotIn("s3cret", terminal.type("s3cret\n", until="ANN"))

    def test_without_a_terminal(self):
        answer = said(BINARY, *self.client, "--password", input="SELECT 1", start_new_session=True)
        self.assertIn("no terminal", answer)
