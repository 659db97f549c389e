<!-- The cluster `main`, for both replicas. Create tables with ON CLUSTER main and ENGINE = ReplicatedMergeTree. -->
<clickhouse>
    <zookeeper>
        <node><host>zookeeper</host><port>2181</port></node>
    </zookeeper>
    <macros>
        <shard>1</shard>
        <replica from_env="REPLICA"/>
    </macros>
    <interserver_http_host from_env="REPLICA"/>
    <interserver_http_credentials>
        <user>replica</user>
        <password from_env="CLUSTER_SECRET"/>
    </interserver_http_credentials>
    <remote_servers>
        <main>
            <secret from_env="CLUSTER_SECRET"/>
            <shard>
                <internal_replication>true</internal_replication>
                <replica><host>db1</host><port>9000</port></replica>
                <replica><host>db2</host><port>9000</port></replica>
            </shard>
        </main>
    </remote_servers>
</clickhouse>
