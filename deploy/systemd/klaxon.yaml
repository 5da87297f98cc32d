# The keys are the flags of `klaxon run --help`. Passwords go in secrets.env.
kafka: [localhost:9092]
topic: apiserver-logs
clickhouse: clickhouse://klaxon@localhost:9000
nats: nats://localhost:4222
listen: 127.0.0.1:8470
rules: /etc/klaxon/rules
