<!--
  An example of users, in ClickHouse's form. SQL cannot change these, but can add others.
  Changes go best into files of their own, in a folder users.d beside this file. They hold from the next start.
-->
<clickhouse>
    <profiles>
        <!-- The settings of every user, under those of their own profile. -->
        <default/>

        <!-- For dashboards: no writes, and no query longer than a minute. -->
        <dashboards>
            <readonly>2</readonly>
            <max_execution_time>10</max_execution_time>
            <constraints>
                <max_execution_time>
                    <min>1</min>
                    <max>60</max>
                </max_execution_time>
            </constraints>
        </dashboards>
    </profiles>

    <users>
        <!-- With neither a password nor <networks>, a user gets in from this machine only. -->
        <default>
            <password/>
            <access_management>1</access_management>
        </default>

        <!-- A user who reads some rows of one database. Make the hash with: printf %s "$PASSWORD" | sha256sum
        <grafana>
            <password_sha256_hex from_env="GRAFANA_PASSWORD_SHA256"/>
            <networks>
                <ip>127.0.0.1</ip>
                <ip>10.0.0.0/8</ip>
            </networks>
            <profile>dashboards</profile>
            <grants>
                <query>GRANT SELECT ON default.*</query>
            </grants>
            <databases>
                <default>
                    <visits>
                        <filter>site = 'example.com'</filter>
                    </visits>
                </default>
            </databases>
        </grafana>
        -->
    </users>
</clickhouse>
