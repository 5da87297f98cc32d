apiVersion: 1
datasources:
  - name: klaxon
    uid: klaxon
    type: grafana-clickhouse-datasource
    isDefault: true
    jsonData:
      host: clickhouse
      port: 9000
      protocol: native
      username: grafana
    secureJsonData:
      password: $CLICKHOUSE_PASSWORD
