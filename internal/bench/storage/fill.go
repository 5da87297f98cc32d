package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"klaxon/internal/bench/storage/loader"
	"klaxon/internal/demo"
	"klaxon/schemas"
)

type fillCommand struct {
	Data string `required:"" type:"path" help:"A new folder."`
	Rows int    `default:"100000000" help:"At least this many."`
}

// The fleet starts and runs for an hour. The next seedHours are then copied.
const seedHours = 2

// rareWord is in one line of the table.
const rareWord = "zyzzyva"

func (c *fillCommand) Run(ctx context.Context) error {
	if _, err := os.Stat(c.Data); err == nil {
		return fmt.Errorf("%s exists; give --data a new folder", c.Data)
	}
	db, err := openDatabase(ctx, c.Data)
	if err != nil {
		return err
	}
	defer db.close()
	// Nothing may expire, however long the folder is kept. Merges would only slow the fill.
	if err := db.exec(ctx, "ALTER TABLE klaxon.events REMOVE TTL", "SYSTEM STOP MERGES klaxon.events"); err != nil {
		return err
	}
	start := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -7)
	if err := storeFleet(ctx, db, start); err != nil {
		return err
	}
	afterStart := fmt.Sprintf("time >= toDateTime(%d)", start.Add(time.Hour).Unix())
	err = db.exec(ctx,
		"CREATE TABLE klaxon.seed ENGINE = Memory AS SELECT * FROM klaxon.events ORDER BY class, toStartOfHour(time), cluster, node, time",
		"TRUNCATE TABLE klaxon.events",
		copySeed(0, "NOT "+afterStart))
	if err != nil {
		return err
	}
	for copies, rows := 0, 0; rows < c.Rows; copies++ {
		if err := db.exec(ctx, copySeed(copies, afterStart)); err != nil {
			return err
		}
		count, err := db.text(ctx, "SELECT count() FROM klaxon.events")
		if err != nil {
			return err
		}
		if rows, err = strconv.Atoi(count); err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), rows, "rows")
	}
	if err := db.exec(ctx, "DROP TABLE klaxon.seed"); err != nil {
		return err
	}
	return db.printSize(ctx)
}

func storeFleet(ctx context.Context, db *database, start time.Time) error {
	load, err := loader.New(db.ClickHouse)
	if err != nil {
		return err
	}
	fleet := demo.New(demo.Options{Seed: 1, Start: start, Clusters: 500, Chattiness: 2, IncidentRate: 0.5})
	for elapsed := 20 * time.Minute; elapsed <= (1+seedHours)*time.Hour; elapsed += 20 * time.Minute {
		lines := fleet.Advance(nil, start.Add(elapsed))
		if last := lines[len(lines)-1]; elapsed == 20*time.Minute {
			header := time.UnixMilli(last.Time).UTC().Format("E0102 15:04:05.000000")
			lines = append(lines, schemas.Message{Time: last.Time, Key: last.Key, Value: header + " 1 rare.go:1] unexpected " + rareWord})
		}
		if err := load.Store(ctx, lines); err != nil {
			return err
		}
	}
	return nil
}

// copySeed stores parsed rows again, with later times and offsets and new audit
// ids, as if each had arrived within a second.
func copySeed(number int, condition string) string {
	return fmt.Sprintf(`INSERT INTO klaxon.events
WITH toIntervalHour(%d) AS shift, concat(seed.attrs['audit_id'], seed.attrs['audit-ID']) AS old,
	toString(reinterpretAsUUID(murmurHash3_128(old, %d))) AS new
SELECT * REPLACE (
	seed.time + shift AS time, seed.kafka_time + shift AS kafka_time, toStartOfSecond(seed.kafka_time) + shift + 1 AS stored_at,
	seed.offset + %[2]d * 1000000 AS offset, replaceOne(seed.message, old, new) AS message,
	mapFromArrays(mapKeys(seed.attrs), arrayMap((k, v) -> if(k IN ('audit_id', 'audit-ID'), new, v), mapKeys(seed.attrs), mapValues(seed.attrs))) AS attrs)
FROM (SELECT * FROM klaxon.seed WHERE %s) AS seed
SETTINGS max_threads = 1, min_insert_block_size_rows = 4000000, min_insert_block_size_bytes = 4000000000`, number*seedHours, number, condition)
}
