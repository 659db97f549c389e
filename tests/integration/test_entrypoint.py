"""The scripts and the configuration of the Docker image, with its folders moved and the server on loopback."""

import gzip
import os
import shutil
import subprocess

from tests.integration.fixtures import FolderTest, eventually
from tests.integration.programs import curl, run, said
from tools import ROOT
from tools.harness import BINARY, HOST, free_ports

DOCKER = ROOT / "docker"


class EntrypointTest(FolderTest):
    def setUp(self):
        super().setUp()
        self.etc, self.scripts, programs = self.folder / "etc", self.folder / "initdb", self.folder / "bin"
        shutil.copytree(DOCKER / "etc", self.etc)
        for folder in (self.scripts, programs, self.etc / "users.d"):
            folder.mkdir()
        for name in ("clickhouse-server", "clickhouse-client"):
            (programs / name).symlink_to(BINARY)
        self.port, self.tcp_port = free_ports(2)
        (self.etc / "config.d/test.xml").write_text(
            f"""<clickhouse><path>{self.folder}/data</path><listen_host>{HOST}</listen_host><mysql_port remove="1"/>
            <http_port>{self.port}</http_port><tcp_port>{self.tcp_port}</tcp_port></clickhouse>"""
        )
        self.log = self.folder / "log"
        self.environment = os.environ | {
            "PATH": f"{programs}:{os.environ['PATH']}",
            "CLICKHOUSE_CONFIG": str(self.etc / "config.xml"),
            "CLICKHOUSE_RUN_AS_ROOT": "1",
            "STOA_INITDB_FOLDER": str(self.scripts),
            "STOA_HEALTH_FILE": str(self.folder / "health"),
        }

    def launch(self, *arguments: str, **variables: str) -> None:
        with self.log.open("w") as log:
            command = [DOCKER / "entrypoint.sh", *arguments]
            self.process = subprocess.Popen(command, env=self.environment | variables, stdout=log, stderr=log)
        self.addCleanup(self.stop)

    def start(self, *arguments: str, **variables: str) -> None:
        self.launch(*arguments, **variables)
        eventually(lambda: self.process.poll() is not None or self.is_healthy())
        self.assertTrue(self.is_healthy(), self.log.read_text())

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(60)

    def is_healthy(self) -> bool:
        return run(DOCKER / "healthcheck.sh", env=self.environment).returncode == 0

    def ask(self, sql: str, user: str = "default:") -> str:
        return curl(f"http://{HOST}:{self.port}", "--user", user, "--data-binary", sql)

    def test_without_variables_default_is_for_loopback_only(self):
        self.start("--timezone=Asia/Tokyo")
        self.assertEqual(self.ask("SELECT timezone()"), "Asia/Tokyo\n")
        self.assertNotIn("HOST ANY", self.ask("SHOW CREATE USER"))
        self.assertEqual(self.stop(), 0)
        self.assertFalse(self.is_healthy())

    def test_skipping_the_setup_opens_default_but_widens_no_networks(self):
        self.start(CLICKHOUSE_SKIP_USER_SETUP="1")
        self.assertIn("HOST ANY", self.ask("SHOW CREATE USER"))
        self.stop()
        networks = f"<networks><ip>{HOST}</ip></networks>"
        (self.etc / "users.d/0.xml").write_text(
            f"<clickhouse><users><default>{networks}</default></users></clickhouse>"
        )
        self.start(CLICKHOUSE_SKIP_USER_SETUP="1")
        self.assertIn(f"HOST IP \\'{HOST}", self.ask("SHOW CREATE USER"))

    def test_a_named_user_replaces_default(self):
        password = "]]> <&'\" $x"
        (self.folder / "secret").write_text(password + "\n")
        self.start(CLICKHOUSE_USER="app", CLICKHOUSE_PASSWORD_FILE=str(self.folder / "secret"), CLICKHOUSE_DB="my-db")
        self.assertEqual(self.ask("EXISTS DATABASE `my-db`", f"app:{password}"), "1\n")
        self.assertIn("Code: 497", self.ask("CREATE USER x", f"app:{password}"))
        self.assertIn("Code: 516", self.ask("SELECT 1"))
        self.assertNotIn("$x", self.log.read_text() + (self.etc / "users.d/default-user.xml").read_text())

    def test_default_can_have_a_password_and_manage_access(self):
        self.start(CLICKHOUSE_PASSWORD="pw", CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT="1")
        self.assertEqual(self.ask("CREATE USER x", "default:pw"), "")
        self.assertIn("Code: 516", self.ask("SELECT 1"))

    def test_init_scripts_run_once_and_in_order(self):
        client = f"clickhouse-client --port {self.tcp_port} -q"
        (self.scripts / "1.sql").write_text(
            "CREATE TABLE IF NOT EXISTS t (n UInt8) ENGINE = Log; INSERT INTO t VALUES (1);"
        )
        (self.scripts / "2.sql.gz").write_bytes(gzip.compress(b"INSERT INTO t SELECT max(n) + 1 FROM t"))
        (self.scripts / "3.sh").write_text(f"{client} 'INSERT INTO t SELECT max(n) + 1 FROM t'")
        (self.scripts / "4.sh").write_text(
            f"#!/bin/sh\n! {DOCKER}/healthcheck.sh && {client} 'INSERT INTO t VALUES (4)'"
        )
        (self.scripts / "4.sh").chmod(0o755)
        (self.scripts / "README").touch()
        for variables, rows in [
            ({}, "4\t10\n"),
            ({}, "4\t10\n"),
            ({"CLICKHOUSE_ALWAYS_RUN_INITDB_SCRIPTS": "1"}, "8\t26\n"),
        ]:
            self.start(CLICKHOUSE_PASSWORD="pw", **variables)
            self.assertEqual(self.ask("SELECT count(), sum(n) FROM t", "default:pw"), rows)
            self.assertEqual(self.stop(), 0)

    def test_a_failed_script_stops_the_start_and_is_tried_again(self):
        (self.scripts / "1.sql").write_text("SELECT * FROM missing")
        self.launch()
        self.assertEqual(self.process.wait(60), 60)
        self.assertIn("(UNKNOWN_TABLE)", self.log.read_text())
        (self.scripts / "1.sql").write_text("CREATE DATABASE fixed")
        self.start()
        self.assertEqual(self.ask("EXISTS DATABASE fixed"), "1\n")

    def test_a_bad_configuration_stops_the_start(self):
        self.launch("--ldap_servers.a.host=a", CLICKHOUSE_DB="a")
        self.assertNotEqual(self.process.wait(60), 0)
        self.assertIn("<ldap_servers> is not supported", self.log.read_text())

    def test_another_command_runs_instead(self):
        self.assertEqual(said(DOCKER / "entrypoint.sh", "echo", "--a", env=self.environment), "--a\n")

    def test_the_example_of_compose(self):
        shutil.copy(DOCKER / "example/schema.sql", self.scripts)
        variables = {"CLICKHOUSE_DB": "app", "CLICKHOUSE_USER": "app", "CLICKHOUSE_PASSWORD": "pw"}
        self.start(**variables)
        environment = os.environ | variables | {"CLICKHOUSE_URL": f"http://{HOST}:{self.port}"}
        self.assertEqual(said("node", DOCKER / "example/app.mjs", env=environment), "Visits so far: 1\n")
