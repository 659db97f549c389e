"""Servers that start, or refuse to, from ClickHouse's configuration files."""

import hashlib
import os
import re
import shutil

from tests.integration.fixtures import FolderTest
from tests.integration.programs import curl, make_certificate, run, said
from tools import ROOT
from tools.harness import BINARY, HOST, Server, free_ports

# What ClickHouse's stock file has, with less inside the sections that have no effect.
LIKE_STOCK = """
<![CDATA[ A remark, as the stock file has one. ]]>
<url_scheme_mappers><s3><to>x</to></s3></url_scheme_mappers>
<http_options_response>
  <header><name>Access-Control-Allow-Origin</name><value>*</value></header>
  <header><name>Access-Control-Max-Age</name><value>86400</value></header>
</http_options_response>
<postgresql_port>9005</postgresql_port> <interserver_http_port>9009</interserver_http_port> <ssh_server> </ssh_server>
<keep_alive_timeout>10</keep_alive_timeout> <grpc><enable_ssl>false</enable_ssl></grpc>
<openSSL>
  <server><certificateFile>missing.crt</certificateFile><verificationMode>none</verificationMode></server>
  <client><loadDefaultCAFile>true</loadDefaultCAFile></client>
</openSSL>
<concurrent_threads_soft_limit_num>0</concurrent_threads_soft_limit_num>
<max_concurrent_queries>1000</max_concurrent_queries> <max_server_memory_usage>0</max_server_memory_usage>
<max_thread_pool_size>10000</max_thread_pool_size> <async_load_databases>true</async_load_databases>
<max_server_memory_usage_to_ram_ratio>0.9</max_server_memory_usage_to_ram_ratio>
<total_memory_profiler_step>4194304</total_memory_profiler_step> <mark_cache_size>1</mark_cache_size>
<custom_cached_disks_base_directory>caches/</custom_cached_disks_base_directory> <tmp_path>tmp/</tmp_path>
<validate_tcp_client_information>false</validate_tcp_client_information>
<allow_plaintext_password>1</allow_plaintext_password> <allow_no_password>1</allow_no_password>
<allow_implicit_no_password>1</allow_implicit_no_password> <bcrypt_workfactor>12</bcrypt_workfactor>
<default_password_type>sha256_password</default_password_type> <ldap_servers> <!-- none --> </ldap_servers>
<user_directories>
  <users_xml><path>users.xml</path></users_xml> <local_directory><path>access/</path></local_directory>
</user_directories>
<access_control_improvements>
  <users_without_row_policies_can_read_rows>true</users_without_row_policies_can_read_rows>
  <table_engines_require_grant>false</table_engines_require_grant>
</access_control_improvements>
<default_profile>default</default_profile> <custom_settings_prefixes>SQL_</custom_settings_prefixes>
<default_database>default</default_database> <mlock_executable>true</mlock_executable>
<remap_executable>false</remap_executable>
<remote_servers><default><shard><replica><host>localhost</host><port>9000</port></replica></shard></default>
</remote_servers>
<zookeeper incl="zookeeper-servers" optional="true"/> <macros incl="macros" optional="true"/>
<builtin_dictionaries_reload_interval>3600</builtin_dictionaries_reload_interval>
<max_session_timeout>3600</max_session_timeout> <default_session_timeout>60</default_session_timeout>
<query_log><table>query_log</table></query_log> <crash_log/> <top_level_domains_lists> </top_level_domains_lists>
<dictionaries_config>*_dictionary.*ml</dictionaries_config> <dictionaries_lazy_load>true</dictionaries_lazy_load>
<wait_dictionaries_load_at_startup>true</wait_dictionaries_load_at_startup> <encryption_codecs/>
<user_defined_executable_functions_config>*_function.*ml</user_defined_executable_functions_config>
<distributed_ddl><path>/ddl</path></distributed_ddl> <graphite_rollup_example><default/></graphite_rollup_example>
<format_schema_path>schemas/</format_schema_path> <google_protos_path>protos/</google_protos_path>
<send_crash_reports><enabled>true</enabled></send_crash_reports> <backups><allowed_path>backups</allowed_path></backups>
"""
USERS_LIKE_STOCK = """
<profiles><default> </default><readonly><readonly>1</readonly></readonly></profiles>
<users><default>
  <password></password> <networks><ip>::/0</ip></networks> <profile>default</profile> <quota>default</quota>
  <access_management>1</access_management> <named_collection_control>1</named_collection_control>
</default></users>
<quotas><default><interval><duration>3600</duration><queries>0</queries></interval></default></quotas>
"""


class ConfigurationTest(FolderTest):
    def setUp(self):
        super().setUp()
        self.config = self.folder / "config.xml"
        self.write("config.xml", "<users_config>users.xml</users_config>")
        self.write("users.xml", USERS_LIKE_STOCK)

    def write(self, name: str, content: str, root: str = "clickhouse") -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(f"<{root}>\n{content}\n</{root}>\n")

    def start(self, *flags: str, **environment: str) -> None:
        self.server = Server(self.folder, "--config-file", str(self.config), *flags, environment=environment)
        self.addCleanup(self.server.stop)

    def ask(self, sql: str, *flags: str) -> str:
        return curl(f"http://{HOST}:{self.server.port}", "--data-binary", sql, *flags)

    def refusal(self, *flags: str) -> str:
        result = run(BINARY, "server", "-C", self.config, "--path", self.folder / "data", "--http-port=0", *flags)
        self.assertNotEqual(result.returncode, 0)
        return result.stderr.replace(f"{self.folder}/", "")

    def element(self, path: str, *flags: str, **environment: str) -> str:
        return said(BINARY, "server", "-C", self.config, "--print", path, *flags, env=os.environ | environment).strip()


class FileTest(ConfigurationTest):
    def test_stock_files_start_and_say_what_has_no_effect(self):
        self.write("config.xml", LIKE_STOCK, root="yandex")
        self.start()
        self.assertEqual(self.ask("SELECT currentUser()"), "default\n")
        self.assertIn("(ACCESS_DENIED)", self.ask("SELECT 1", "-H", "Origin: https://other.example"))
        warned = re.findall(r"warning .*config\.xml, line \d+: <(\w+)>", self.server.log.read_text())
        self.assertEqual(warned, ["postgresql_port", "header"])

    def test_the_example_of_a_replicated_pair_is_accepted(self):
        keeper, interserver = free_ports(2)
        example = (ROOT / "docker" / "replicated" / "cluster.xml").read_text()
        self.config.write_text(re.sub(r"<host>\w+<", f"<host>{HOST}<", example).replace("2181", str(keeper)))
        self.start(f"--interserver_http_port={interserver}", REPLICA="db2", CLUSTER_SECRET="shared")
        self.assertEqual(self.ask("SELECT getMacro('replica'), count() FROM system.clusters"), "db2\t2\n")

    def test_files_merge_in_name_order_and_flags_win(self):
        self.write("config.xml", "<logger><level>a</level><log>b</log></logger><path>c</path><timezone>d</timezone>")
        self.write("config.d/2.xml", "<logger><level>two</level></logger><timezone remove='1'/>")
        self.write("config.d/1.xml", "<logger><level>one</level></logger><path from_env='WHERE'/>", root="yandex")
        (self.folder / "config.d/3.xml.old").write_text("not read")
        values = [self.element(path, WHERE="e<") for path in ("logger.level", "logger.log", "path", "timezone")]
        self.assertEqual(values, ["two", "b", "e<", ""])
        self.assertIn("1.xml, line 2: <path> takes the environment variable WHERE", self.element("path"))

        self.write("config.d/3.xml", "<logger replace='1'><level>three</level></logger><path>f</path>")
        self.assertEqual([self.element(path) for path in ("logger.level", "logger.log", "path")], ["three", "", "f"])
        self.assertEqual(self.element("path", "--path", "g"), "g")
        self.assertEqual(self.element("logger.level", "--", "--logger.level=h"), "h")

    def test_defaults_of_variables_and_included_elements(self):
        self.write("shared.xml", "<log_settings><level>error</level></log_settings>")
        include = f"<include_from>{self.folder}/shared.xml</include_from><logger incl='log_settings'/>"
        self.write("config.xml", include + "<path from_env='WHERE' replace='1'>usual</path>")
        self.assertEqual(self.element("logger.level"), "error")
        self.assertEqual([self.element("path"), self.element("path", WHERE="other")], ["usual", "other"])

    def test_only_the_named_ports_are_opened(self):
        http_port, metrics_port = free_ports(2)
        self.write(
            "config.xml",
            f"""<path>{self.folder}/here</path><listen_host>{HOST}</listen_host><http_port>{http_port}</http_port>
            <prometheus><port>{metrics_port}</port><endpoint>/stats</endpoint></prometheus>""",
        )
        link = self.folder / "clickhouse-server"
        link.symlink_to(BINARY)

        class Unflagged(Server):
            def command(server):
                server.port = http_port
                return [str(link), f"--config-file={self.config}"]

        self.server = Unflagged(self.folder)
        self.addCleanup(self.server.stop)
        self.assertEqual(self.ask("SELECT 1"), "1\n")
        opened = re.findall(r"Listening on \S+ port (\d+)", self.server.log.read_text())
        self.assertCountEqual(map(int, opened), [http_port, metrics_port])
        self.assertTrue((self.folder / "here/log").is_dir())
        self.assertIn("ClickHouseProfileEvents_Query", curl(f"http://{HOST}:{metrics_port}/stats"))
        self.assertIn("nothing at this path", curl(f"http://{HOST}:{metrics_port}/?query=SELECT+1"))

    def test_time_zone_files_origins_and_log(self):
        (self.folder / "files").mkdir()
        (self.folder / "files/a.csv").write_text("7\n")
        self.write(
            "config.d/a.xml",
            f"""<timezone>Asia/Tokyo</timezone><user_files_path>{self.folder}/files/</user_files_path>
            <allow_origin>https://a.example</allow_origin><postgresql_port>9005</postgresql_port>
            <http_options_response><header>
              <name>Access-Control-Allow-Origin</name><value>https://b.example</value>
            </header></http_options_response>
            <logger><log>{self.folder}/logs/all</log><errorlog>{self.folder}/logs/errors</errorlog>
              <size>1M</size><console>0</console></logger>""",
        )
        self.start()
        self.assertEqual(self.ask("SELECT toDateTime(0), * FROM file('a.csv')"), "1970-01-01 09:00:00\t7\n")
        for origin in ("https://a.example", "https://b.example"):
            self.assertEqual(self.ask("SELECT 1", "-H", f"Origin: {origin}"), "1\n")
        self.assertIn("Listening", (self.folder / "logs/all").read_text())
        self.assertRegex((self.folder / "logs/errors").read_text(), r"\A.*<postgresql_port> is not opened.*\n\Z")
        self.assertEqual(self.server.log.read_text(), "")

    def test_listen_try_skips_a_missing_address_but_not_a_taken_port(self):
        hosts = ["--listen-host", HOST, "--listen-host", "::ffff:127.0.0.1"]  # which cannot be bound
        self.assertIn("Cannot listen on ::ffff:127.0.0.1", self.refusal(*hosts))
        self.start(*hosts, "--listen_try=1")
        self.assertEqual(self.ask("SELECT 1"), "1\n")
        taken = [f"--path={self.folder}/other", f"--http-port={self.server.port}"]
        self.assertIn("Address already in use", self.refusal(*taken))

    def test_refusals_name_file_line_and_element(self):
        for content, message in {
            "<zookeeper><node/></zookeeper>": "<node> needs <host>",
            "<storage_configuration><disks/></storage_configuration>": "<storage_configuration> is not supported",
            "<ldap_servers><a/></ldap_servers>": "<ldap_servers> is not supported",
            "<user_directories><ldap/></user_directories>": "<ldap> is not supported",
            "<query_masking_rules><rule/></query_masking_rules>": "<query_masking_rules> is not supported",
            "<allow_no_password>0</allow_no_password>": "<allow_no_password> is supported only as true",
            "<timezone from_zk='/a'/>": "<timezone> has `from_zk`",
            "<dictionaries_config>user*.xml</dictionaries_config>": "<dictionaries_config> matches users.xml",
            "<listen_hots>a</listen_hots>": "<listen_hots> is not a known element here. Maybe you meant `listen_host`?",
            "<logger><levle/></logger>": "<levle> is not a known element here. Maybe you meant `level`?",
            "<max_threads>1</max_threads>": "<max_threads> is not a known element here. It is a setting",
            "<tcp_port>70000</tcp_port>": "<tcp_port> must be a number from 0 to 65535",
            "<https_port>1</https_port>": "<https_port> needs <openSSL><server><certificateFile>",
            "<timezone>Mars</timezone>": "Cannot load time zone Mars",
            "<path remove='1' replace='1'/>": "<path> has both",
            "<a></b>": "Malformed XML",
            "<a>" * 100 + "</a>" * 100: "<a> is nested too deeply",
        }.items():
            with self.subTest(content):
                self.write("config.d/a.xml", "\n" + content)
                refusal = self.refusal()
                self.assertIn(f"config.d/a.xml, line 3: {message}", refusal)
                self.assertNotIn("?.", refusal)

    def test_files_that_cannot_be_read(self):
        self.write("config.d/a.xml", "", root="settings")
        self.assertIn("a.xml, line 1: <settings> is the root, which must be <clickhouse>", self.refusal())
        (self.folder / "config.d/a.xml").rename(self.folder / "config.d/a.yaml")
        self.assertIn("config.d/a.yaml: YAML is not supported", self.refusal())
        self.config.unlink()
        self.assertRegex(self.refusal(), "config.xml.*No such file")


class UsersTest(ConfigurationTest):
    def add_users(self, users: str, others: str = "") -> None:
        self.write("users.d/more.xml", f"<users>{users}</users>{others}")

    def test_every_form_of_password(self):
        odd = """ it's "x" \\ <&> """
        self.add_users(
            f"""<plain><password from_env="SECRET"/></plain>
            <sha><password_sha256_hex>{hashlib.sha256(b"two").hexdigest().upper()}</password_sha256_hex></sha>
            <my.sql><password_double_sha1_hex>
              {hashlib.sha1(hashlib.sha1(b"three").digest()).hexdigest()}
            </password_double_sha1_hex></my.sql>
            <blank><password> </password></blank>"""
        )
        self.start("--log-level=debug", SECRET=odd)
        for user, password in {"plain": odd, "sha": "two", "my.sql": "three", "blank": " "}.items():
            self.assertEqual(self.ask("SELECT currentUser()", "--user", f"{user}:{password}"), f"{user}\n")
            self.assertIn("Code: 516", self.ask("SELECT 1", "--user", f"{user}:"))
        mysql = ["mariadb", "--no-defaults", f"-h{HOST}", f"-P{self.server.mysql_port}", "-Ne", "SELECT currentUser()"]
        self.assertEqual(said(*mysql, "-uplain", f"-p{odd}"), "plain\n")
        self.assertNotIn("it's", self.server.log.read_text())

    def test_networks(self):
        self.add_users(
            """<one><password/><networks><ip>127.0.0.2</ip></networks></one>
            <masked><password/><networks><ip>::1</ip><ip>127.0.0.2/255.255.255.254</ip></networks></masked>
            <named><password/><networks><host>localhost</host></networks></named>
            <nowhere><password/><networks/></nowhere>"""
        )
        self.start()
        admitted = {
            user: [
                n for n in (1, 2, 3) if self.ask("SELECT 1", "-u", f"{user}:", "--interface", f"127.0.0.{n}") == "1\n"
            ]
            for user in ("one", "masked", "nowhere", "default")
        }
        self.assertEqual(admitted, {"one": [2], "masked": [2, 3], "nowhere": [], "default": [1, 2, 3]})
        self.assertEqual(self.ask("SELECT 1", "-u", "named:"), "1\n")

    def test_profiles_inherit_and_constrain(self):
        self.add_users(
            "<ann><password/><profile>child</profile></ann>",
            """<profiles>
              <default><max_block_size>777</max_block_size></default>
              <child><profile>parent</profile><limit>5</limit>
                <constraints><limit><min>1</min><max>9</max></limit><offset><readonly/></offset></constraints></child>
              <parent><limit>3</limit><format_csv_delimiter>'</format_csv_delimiter></parent>
            </profiles>""",
        )
        self.start()
        ask = lambda sql: self.ask(sql, "-u", "ann:")  # noqa: E731
        settings = "getSetting('max_block_size'), getSetting('limit'), getSetting('format_csv_delimiter')"
        self.assertEqual(ask(f"SELECT {settings} FORMAT TSVRaw"), "777\t5\t'\n")
        self.assertEqual(ask("SELECT 1 SETTINGS limit = 9"), "1\n")
        self.assertIn("Code: 452", ask("SELECT 1 SETTINGS limit = 10"))
        self.assertIn("Code: 452", ask("SELECT 1 SETTINGS offset = 1"))

    def test_grants_roles_databases_and_filters(self):
        self.add_users(
            """<usual><password/></usual>
            <reader><password/><default_database>shop</default_database>
              <grants><query>GRANT viewer;</query><query>grant SELECT ON default.* with grant option</query></grants>
              <databases><shop><table name="all orders"><filter>n &lt; 3 -- early</filter></table></shop></databases>
            </reader>
            <tenant><password/><allow_databases><database>shop</database></allow_databases></tenant>""",
            """<roles><viewer><grants>
              <query>GRANT SELECT ON shop.*</query><query>REVOKE SELECT ON shop.secrets</query>
            </grants></viewer></roles>""",
        )
        self.start()
        self.server.execute("CREATE DATABASE shop")
        for table in ("shop.`all orders`", "shop.secrets", "default.t"):
            self.server.execute(f"CREATE TABLE {table} ENGINE = Memory AS SELECT number AS n FROM numbers(10)")
        denied = "Code: 497"
        for user, sql, answer in [
            ("usual", "SELECT count() FROM shop.`all orders`", "10\n"),
            ("usual", "CREATE USER x", denied),
            ("default", "CREATE USER x", ""),
            ("default", "DROP USER usual", "Code: 495"),
            ("reader", "SELECT count() FROM `all orders`", "3\n"),
            ("reader", "SELECT count() FROM secrets", denied),
            ("reader", "GRANT SELECT ON default.t TO x", ""),
            ("reader", "TRUNCATE default.t", denied),
            ("tenant", "TRUNCATE shop.secrets", ""),
            ("tenant", "SELECT count() FROM default.t", denied),
        ]:
            with self.subTest(user=user, sql=sql):
                self.assertEqual(self.ask(sql, "-u", f"{user}:").split(".")[0], answer)

    def test_refusals_name_their_place_and_no_password(self):
        for user, message in {
            "<password>s3cret</password><no_password/>": "<no_password> is a second password",
            "<password_sha256_hex>s3cret</password_sha256_hex>": "<password_sha256_hex> must be 64 hexadecimal",
            "<password>s3cret<</password>": "Malformed XML",
            "<pasword>s3cret</pasword>": "<pasword> is not a known element here. Maybe you meant `password`?",
            "": "<u> needs <password>",
            "<ldap><server>a</server></ldap>": "<ldap> is not supported",
            "<password>s3cret</password><profile>none</profile>": "<profile> names a profile that",
            "<password/><networks><host_regexp>a</host_regexp></networks>": "<host_regexp> is not supported",
            "<password/><networks><ip>10.0.0.0/255.0.255.0</ip></networks>": "<ip> must be an address or a subnet",
            "<password/><grants><query>GRANT missing</query></grants>": "<query>: There is no",
            "<password/><grants><query>DROP TABLE t</query></grants>": "<query> must be GRANT or REVOKE",
            "<password/><grants><query>GRANT ALL ON *.* TO a; GRANT b</query></grants>": "<query>: Syntax error",
            "<password/><databases><d><t><filter>1) OR (1</filter></t></d></databases>": "<filter>: Syntax error",
        }.items():
            with self.subTest(user):
                self.add_users(f"<u>{user}</u>")
                refusal = self.refusal()
                self.assertIn(f"users.d/more.xml, line 2: {message}", refusal)
                self.assertNotIn("s3cret", refusal)
        for others, message in {
            "<profiles><p><max_thraeds>1</max_thraeds></p></profiles>": "<max_thraeds>: .*max_threads",
            "<profiles><p><profile>p</profile></p></profiles>": "<profile> makes a profile inherit from itself",
            "<quotas><q><interval><queries>5</queries></interval></q></quotas>": "<queries> sets a quota",
        }.items():
            with self.subTest(others):
                self.add_users("", others)
                self.assertRegex(self.refusal(), f"users.d/more.xml, line 2: {message}")


class ExampleTest(ConfigurationTest):
    def setUp(self):
        super().setUp()
        for name in ("config.xml", "users.xml"):
            shutil.copy(ROOT / "configs" / name, self.folder)

    def test_as_they_are(self):
        self.start()
        self.assertEqual(self.ask("CREATE USER ann"), "")
        self.assertNotIn("warning", self.server.log.read_text())

    def test_with_all_that_is_commented_out(self):
        for file in (self.config, self.folder / "users.xml"):
            text = re.sub(r"<!-- [^\n]*(?<!-->)\n(.*?)-->", r"\1", file.read_text(), flags=re.DOTALL)
            file.write_text(text.replace("/etc/stoa", str(self.folder)))
        certificate, _ = make_certificate(self.folder, "server")
        https, native, metrics = free_ports(3)
        ports = [f"--https-port={https}", f"--tcp-port-secure={native}", f"--prometheus.port={metrics}"]
        self.start(*ports, GRAFANA_PASSWORD_SHA256=hashlib.sha256(b"pw").hexdigest())
        self.server.execute("CREATE TABLE visits ENGINE = Memory AS SELECT arrayJoin(['example.com', 'b']) AS site")
        grafana = [f"https://{HOST}:{https}", "--cacert", certificate, "-u", "grafana:pw", "-d"]
        self.assertEqual(curl(*grafana, "SELECT site, timezone() FROM visits"), "example.com\tEurope/Berlin\n")
        self.assertIn("Code: 452", curl(*grafana, "SELECT 1 SETTINGS max_execution_time = 0"))
