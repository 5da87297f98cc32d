-- The twin of enrich/detect/starts.go. A mark is a line that tells a stage of
-- the process's life: 1 start, 2 serving, 3 shutdown, 4 fatal, 5 panic,
-- 6 killed, 7 refused its flags.
CREATE VIEW IF NOT EXISTS klaxon.starts
(
    cluster LowCardinality(String) COMMENT 'The cluster',
    node LowCardinality(String) COMMENT 'The server',
    time DateTime64(6, 'UTC') COMMENT 'When the process started',
    version String COMMENT 'Empty if it failed before logging one',
    served Bool COMMENT 'Whether it opened its secure port',
    served_at Nullable(DateTime64(6, 'UTC')) COMMENT 'When it did',
    ended String COMMENT 'shutdown, fatal, panic, killed (the next start follows with no farewell) or unknown (still running, or the log stops)',
    ended_at Nullable(DateTime64(6, 'UTC')) COMMENT 'When it logged its end',
    last_words String COMMENT 'The line that ended it'
) AS
WITH
    arrayFirst(m -> m.2 = 2, run) AS serving,
    arrayFirst(m -> m.2 > 2, run) AS ending
SELECT
    cluster, node, run[1].1 AS time, if(run[1].2 = 1, run[1].3, '') AS version,
    toBool(serving.2 != 0) AS served, if(served, serving.1, NULL) AS served_at,
    [if(number < length(runs), 'killed', 'unknown'), '', '', 'shutdown', 'fatal', 'panic', 'killed', 'fatal'][ending.2 + 1] AS ended,
    if(ending.2 != 0, ending.1, NULL) AS ended_at, ending.3 AS last_words
FROM
(
    WITH
        -- The state: which marks began a run; then, of the current run, its
        -- start (0 if there is none), whether it served, its ending, and when.
        arrayFold((s, at, stage, said) -> arrayMap(begins -> (
                arrayPushBack(s.1, begins),
                if(begins, at, s.2),
                toUInt8(stage = 2 OR s.3 AND NOT begins),
                toUInt8(if(begins OR s.4 = 0, if(stage > 2, stage, 0), s.4)),
                if(begins OR s.4 = 0, at, s.5)
            ), [toUInt8(multiIf(
                stage = 1, true,
                stage = 7, s.2 = 0 OR s.4 != 0 OR s.3 OR at - s.2 > 1000000,
                stage = 2, s.2 = 0 OR s.4 != 0 AND s.3,
                stage = 4, s.2 = 0 OR s.4 != 0 AND (at - s.5 > 1000000 OR s.4 = 3 AND NOT startsWith(said, '"command failed"')),
                false))])[1],
            arrayMap(m -> toUnixTimestamp64Micro(m.1), marks), marks.2, marks.3,
            (emptyArrayUInt8(), toInt64(0), toUInt8(0), toUInt8(0), toInt64(0))).1 AS beginnings,
        -- Marks before it belong to a run whose start is not in the log.
        indexOf(beginnings, 1) AS earliest
    SELECT cluster, node, arraySplit((m, begins) -> begins, arraySlice(marks, earliest), arraySlice(beginnings, earliest)) AS runs
    FROM
    (
        SELECT cluster, node, arraySort(groupArray((
            time,
            toUInt8(multiIf(class = 'version', 1, class = 'serving', 2, class = 'shutdown', 3, class IN ('crash', 'runtime_exhausted'), 5,
                class = 'goroutine_dump', 6, class = 'flags_refused', 7, 4)),
            if(class = 'version', subject, splitByChar('\n', leftUTF8(message, 700))[1])))) AS marks
        FROM klaxon.events
        WHERE program = '' AND class IN ('version', 'serving', 'shutdown', 'start_failed', 'start_certificate_invalid', 'fatal_error',
            'crash', 'runtime_exhausted', 'goroutine_dump', 'flags_refused')
        GROUP BY cluster, node
    )
    WHERE earliest > 0
)
ARRAY JOIN runs AS run, arrayEnumerate(runs) AS number
COMMENT 'One row per run of an apiserver';

CREATE VIEW IF NOT EXISTS klaxon.flags
(
    cluster LowCardinality(String) COMMENT 'The cluster',
    node LowCardinality(String) COMMENT 'The server',
    time DateTime64(6, 'UTC') COMMENT 'That of its start in the view starts, or the line''s own second if no start follows within a minute',
    version String COMMENT 'That of its start',
    name String COMMENT 'Without the dashes',
    value String COMMENT 'As logged, with secrets masked'
) AS
-- Flags are logged just before the version.
WITH arrayFirst(s -> s.1 >= logged AND s.1 <= logged + INTERVAL 1 MINUTE, candidates) AS start
SELECT cluster, node, if(start.1 >= logged, start.1, toStartOfSecond(logged)) AS time, start.2 AS version, name, value
FROM
(
    SELECT cluster, node, time AS logged, toRelativeMinuteNum(time) AS minute, subject AS name, attrs['value'] AS value
    FROM klaxon.events
    WHERE class = 'flag' AND program = ''
) AS logged_flags
LEFT JOIN
(
    SELECT cluster, node, toUInt32(toRelativeMinuteNum(time) - arrayJoin([0, 1])) AS minute, arraySort(groupArray((time, version))) AS candidates
    FROM klaxon.starts
    GROUP BY cluster, node, minute
) AS nearby USING (cluster, node, minute)
COMMENT 'One row per flag and start. An apiserver logs its flags at -v=1 and above';
