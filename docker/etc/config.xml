<!-- The image's configuration. Mount changes into config.d. -->
<clickhouse>
    <path>/var/lib/clickhouse</path>
    <users_config>users.xml</users_config>
    <http_port>8123</http_port>
    <tcp_port>9000</tcp_port>
    <mysql_port>9004</mysql_port>
    <query_log/>
</clickhouse>
