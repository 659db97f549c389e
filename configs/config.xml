<!--
  An example for `stoa server`, which takes ClickHouse's elements. docs/configuration.md lists them.
  Changes go best into files of their own, in a folder config.d beside this file. They hold from the next start.
-->
<clickhouse>
    <!-- The data folder. file() reads from its subfolder user_files, unless <user_files_path> names another. -->
    <path>/var/lib/stoa</path>

    <!-- Users, with their passwords and rights. A relative path starts at this file's folder. -->
    <users_config>users.xml</users_config>

    <!-- Repeat it for more addresses. :: is all of them: give every user a password first. -->
    <listen_host>127.0.0.1</listen_host>

    <!-- A port that is not named is not opened. -->
    <http_port>8123</http_port>
    <tcp_port>9000</tcp_port>
    <mysql_port>9004</mysql_port>

    <!-- TLS. With a certificate, MySQL's clients can ask for it too.
    <https_port>8443</https_port>
    <tcp_port_secure>9440</tcp_port_secure>
    <openSSL>
        <server>
            <certificateFile>/etc/stoa/server.crt</certificateFile>
            <privateKeyFile>/etc/stoa/server.key</privateKeyFile>
        </server>
    </openSSL>
    -->

    <!-- Where BACKUP writes. Without it, the subfolder backups of the data folder. Another disk is safer.
    <backups>
        <allowed_path>/var/backups/stoa</allowed_path>
    </backups>
    -->

    <!-- The most bytes of memory. Without it, 90% of the machine's or the container's.
    <max_server_memory_usage>4000000000</max_server_memory_usage>
    -->

    <!-- For DateTime values that name no zone. Without it, the machine's.
    <timezone>Europe/Berlin</timezone>
    -->

    <!-- A web site whose pages may use the server from a browser.
    <allow_origin>https://app.example.com</allow_origin>
    -->

    <!-- Metrics for Prometheus on a port of their own.
    <prometheus>
        <port>9363</port>
    </prometheus>
    -->

    <!-- For replicated tables; see docs/clusters.md. A lone server needs none of it.
    <zookeeper>
        <node><host>zk1.example.com</host><port>2181</port></node>
    </zookeeper>
    <macros>
        <shard>1</shard>
        <replica>db1</replica>
    </macros>
    -->

    <!-- The log goes to standard error, and also to a file if <log> names one. -->
    <logger>
        <level>information</level>
    </logger>

    <!-- Without this element there is no system.query_log. -->
    <query_log>
        <ttl>event_date + INTERVAL 30 DAY</ttl>
    </query_log>
</clickhouse>
