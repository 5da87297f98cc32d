# Needs the variables CLUSTER, NODE and KAFKA_BROKERS; see docs/shippers.md.
service:
  flush: 1

pipeline:
  inputs:
    - name: tail
      tag: apiserver
      path: /var/log/pods/*_kube-apiserver-*/kube-apiserver/*.log
      db: /var/lib/klaxon-shipper/fluent-bit.db
      read_from_head: true
      refresh_interval: 2 # each restart of the apiserver opens a new file
      buffer_max_size: 512k
      skip_long_lines: true
      mem_buf_limit: 32M

  filters:
    - name: record_modifier
      match: apiserver
      record:
        - cluster ${CLUSTER}
        - hostname ${NODE}

  outputs:
    - name: kafka
      match: apiserver
      brokers: ${KAFKA_BROKERS}
      topics: apiserver-logs
      message_key: ${CLUSTER}/${NODE}
      rdkafka.enable.idempotence: true
      rdkafka.compression.codec: lz4
      # While Kafka is down, stop reading and drop nothing.
      rdkafka.message.timeout.ms: 0
      rdkafka.queue.buffering.max.kbytes: 32768
      queue_full_retries: 0
      retry_limit: no_limits
