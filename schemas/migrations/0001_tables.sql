CREATE TABLE IF NOT EXISTS klaxon.events
(
    time DateTime64(6, 'UTC') COMMENT 'When the apiserver logged it' CODEC(Delta, ZSTD(1)),
    cluster LowCardinality(String) CODEC(ZSTD(1)),
    node LowCardinality(String) COMMENT 'The server: a host, a pod or a log stream' CODEC(ZSTD(1)),
    program LowCardinality(String) COMMENT 'Empty for the apiserver, else the program that shares its log' CODEC(ZSTD(1)),
    labels Map(String, String) COMMENT 'From --map, such as a region' CODEC(ZSTD(1)),
    severity Enum8('info' = 1, 'warning' = 2, 'error' = 3, 'fatal' = 4) CODEC(ZSTD(1)),
    format LowCardinality(String) COMMENT 'klog, json, zap, audit, panic, text, fragment or rejected' CODEC(ZSTD(1)),
    file LowCardinality(String) COMMENT 'The source file that logged it' CODEC(ZSTD(1)),
    line UInt32 COMMENT 'The line in that file' CODEC(ZSTD(1)),
    pid UInt32 CODEC(ZSTD(1)),
    message String COMMENT 'The whole record after its header, with secrets masked' CODEC(ZSTD(1)),
    attrs Map(String, String) COMMENT 'The record''s fields' CODEC(ZSTD(1)),
    lines UInt32 COMMENT 'How many non-blank lines the apiserver wrote for it' CODEC(ZSTD(1)),
    class LowCardinality(String) COMMENT 'The rule that matched, or unknown' CODEC(ZSTD(1)),
    subject String COMMENT 'What the line is about: a webhook, an endpoint, a flag' CODEC(ZSTD(1)),
    cause LowCardinality(String) COMMENT 'Why it failed; for a trace, the step to blame' CODEC(ZSTD(1)),
    pattern_id LowCardinality(String) CODEC(ZSTD(1)),
    pattern LowCardinality(String) COMMENT 'The message with its variable parts masked' CODEC(ZSTD(1)),

    topic LowCardinality(String) CODEC(ZSTD(1)),
    topic_id LowCardinality(String) COMMENT 'Tells a recreated topic from its namesake' CODEC(ZSTD(1)),
    `partition` Int32 CODEC(ZSTD(1)),
    `offset` Int64 COMMENT 'Of the message with the first line' CODEC(Delta, ZSTD(1)),
    line_index UInt32 COMMENT 'Of the first line within its message' CODEC(ZSTD(1)),
    offset_span UInt32 COMMENT 'The last line is in the message at offset + offset_span' CODEC(ZSTD(1)),
    last_index UInt32 COMMENT 'Of the last line within its message' CODEC(ZSTD(1)),
    stream UInt64 COMMENT 'Identifies the run of lines that the record is part of' CODEC(ZSTD(1)),
    kafka_time DateTime64(3, 'UTC') COMMENT 'The timestamp of the first message' CODEC(Delta, ZSTD(1)),
    stored_at DateTime64(3, 'UTC') DEFAULT now64(3) COMMENT 'When its insert began. Retention counts from here' CODEC(Delta, ZSTD(1)),

    INDEX by_offset `offset` + offset_span TYPE minmax GRANULARITY 1,
    INDEX by_arrival stored_at TYPE minmax GRANULARITY 1,
    -- Tells a worker that takes over a partition how far it is stored.
    PROJECTION positions
    (
        SELECT topic, topic_id, `partition`, toStartOfHour(stored_at), max(`offset` + offset_span)
        GROUP BY topic, topic_id, `partition`, toStartOfHour(stored_at)
    )
)
ENGINE = MergeTree
PARTITION BY toDate(stored_at)
ORDER BY (cluster, node, time)
TTL toDate(stored_at) + INTERVAL 31 DAY
SETTINGS ttl_only_drop_parts = 1, fsync_after_insert = 1, fsync_part_directory = 1
COMMENT 'One row per log record';

CREATE TABLE IF NOT EXISTS klaxon.rejected
(
    time DateTime64(6, 'UTC'),
    cluster String,
    node String,
    message String,
    lines UInt32,
    reason String COMMENT 'ClickHouse''s error',
    topic String,
    topic_id String,
    `partition` Int32,
    `offset` Int64,
    line_index UInt32,
    stored_at DateTime64(3, 'UTC') DEFAULT now64(3)
)
ENGINE = ReplacingMergeTree
ORDER BY (topic, topic_id, `partition`, `offset`, line_index)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1
COMMENT 'Rows that ClickHouse refused to take into events';

CREATE TABLE IF NOT EXISTS klaxon.alert_changes
(
    sequence UInt64 COMMENT 'The order of publication',
    id String,
    alert String COMMENT 'The JSON that is published' CODEC(ZSTD(1)),
    publish Bool COMMENT 'False if muted, or if only the counts changed',
    announced Bool COMMENT 'Whether subscribers know of the incident',
    began DateTime64(3, 'UTC') COMMENT 'When the first sign was stored',
    stored_at DateTime64(3, 'UTC') DEFAULT now64(3)
)
ENGINE = MergeTree
ORDER BY sequence
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1
COMMENT 'The outbox: every change of every alert';

CREATE TABLE IF NOT EXISTS klaxon.cursors
(
    name String,
    value UInt64
)
ENGINE = ReplacingMergeTree(value)
ORDER BY name
COMMENT 'How far detection and each destination of alerts have come';

CREATE TABLE IF NOT EXISTS klaxon.silences
(
    cluster String,
    kind String,
    subject String,
    starts DateTime64(3, 'UTC'),
    ends DateTime64(3, 'UTC'),
    reason String,
    stored_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree(stored_at)
ORDER BY (cluster, kind, subject, starts)
COMMENT 'Maintenance windows, set by klaxon silence';

CREATE VIEW IF NOT EXISTS klaxon.alerts AS
SELECT
    id,
    toUInt32(JSONExtractUInt(latest, 'revision')) AS revision,
    JSONExtractString(latest, 'state') AS state,
    JSONExtractString(latest, 'kind') AS kind,
    JSONExtractString(latest, 'severity') AS severity,
    JSONExtractString(latest, 'cluster') AS cluster,
    JSONExtract(latest, 'nodes', 'Array(String)') AS nodes,
    JSONExtract(latest, 'clusters', 'Array(String)') AS clusters,
    JSONExtractString(latest, 'subject') AS subject,
    JSONExtractString(latest, 'blame') AS blame,
    JSONExtractString(latest, 'summary') AS summary,
    JSONExtractString(latest, 'likely_cause') AS likely_cause,
    JSONExtractString(latest, 'next_step') AS next_step,
    JSONExtractUInt(latest, 'count') AS count,
    parseDateTime64BestEffortOrZero(JSONExtractString(latest, 'first_seen'), 6, 'UTC') AS first_seen,
    parseDateTime64BestEffortOrZero(JSONExtractString(latest, 'last_seen'), 6, 'UTC') AS last_seen,
    first_seen AS time,
    JSONExtract(latest, 'evidence', 'Array(String)') AS evidence,
    JSONExtractString(latest, 'query') AS query,
    JSONExtractString(latest, 'caused_by') AS caused_by,
    NOT known AS muted,
    updated_at
FROM
(
    SELECT id, argMax(alert, sequence) AS latest, argMax(announced, sequence) AS known, max(stored_at) AS updated_at
    FROM klaxon.alert_changes
    GROUP BY id
)
COMMENT 'Each incident as it stands now';
