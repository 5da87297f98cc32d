<!-- Grafana runs whatever SQL a panel holds, so it may only read. -->
<clickhouse>
  <users>
    <grafana>
      <password from_env="CLICKHOUSE_PASSWORD"/>
      <profile>default</profile>
      <networks><ip>::/0</ip></networks>
      <grants><query>GRANT SELECT ON klaxon.*</query></grants>
    </grafana>
  </users>
</clickhouse>
