image:
  # Required. Build deploy/Dockerfile and push it to a registry of your own.
  repository: ""
  tag: "" # the chart's appVersion if empty
  pullPolicy: IfNotPresent
  pullSecrets: []

# Any flag of `klaxon run`, as in docs/configuration.md. The three addresses are required.
settings:
  kafka: [] # [kafka-0.kafka:9092]
  clickhouse: "" # clickhouse://klaxon@clickhouse:9000
  nats: "" # nats://nats:4222
  topic: [apiserver-logs]
  group: klaxon

# Settings that come from existing Secrets. The console stays closed without console-password.
secrets: {}
#  clickhouse-password: { name: klaxon, key: clickhouse }
#  console-password: { name: klaxon, key: console }

# Existing Secrets to mount at /etc/klaxon/secrets/NAME/, for certificates and NATS credentials.
secretMounts: []

rules:
  files: {} # file name: content. A change restarts the workers
  configMap: "" # or an existing ConfigMap. Restart the workers after you change it

# A job before each install and upgrade, so that workers need no DDL rights. Without it they migrate.
migration:
  enabled: true
  # These replace those above, say to sign in as another user.
  settings: {}
  secrets: {}

replicas: 2

resources:
  requests: { cpu: 250m, memory: 256Mi }
  limits: { memory: 512Mi }

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: { type: RuntimeDefault }

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Needs KEDA, which reads the group's lag from Kafka. `replicas` is then the minimum.
autoscaling:
  enabled: false
  maxReplicas: 8 # workers beyond the number of partitions are idle
  lagPerWorker: 200000
  authentication: "" # a TriggerAuthentication, for TLS or SASL

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
