<!-- In a file of its own, as in ClickHouse's image, so that it also holds for a config.xml that is mounted. -->
<clickhouse>
    <listen_host>::</listen_host>
    <listen_try>1</listen_try>
</clickhouse>
