<!-- The image's users. Mount changes into users.d. Until it has a password, `default` gets in from loopback only. -->
<clickhouse>
    <profiles>
        <default/>
        <readonly>
            <readonly>1</readonly>
        </readonly>
    </profiles>
    <users>
        <default>
            <password/>
            <access_management>1</access_management>
        </default>
    </users>
</clickhouse>
