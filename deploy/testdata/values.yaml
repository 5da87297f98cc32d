# Turns on all that the chart has.
image: { repository: klaxon }
settings:
  kafka: ["kafka:19092"]
  clickhouse: clickhouse://klaxon@clickhouse:9000
  nats: nats://nats:4222
  retention: 90d
  map: ["region=header:region"]
secrets:
  clickhouse-password: { name: klaxon, key: clickhouse }
  console-password: { name: klaxon, key: console }
secretMounts: [kafka-ca]
rules:
  files:
    licence.yaml: |
      classes:
        - class: licence_expired
          match: licence check failed
          examples:
            - { line: "E0102 03:04:05.000000 1 a.go:1] licence check failed" }
serviceMonitor: { enabled: true, labels: { release: prometheus } }
autoscaling: { enabled: true, lagPerWorker: 1000000, authentication: kafka }
podAnnotations: { team: platform }
