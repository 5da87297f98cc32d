package sink

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"klaxon/schemas"
)

// The oldest ClickHouse with everything that the schema uses.
const minMajor, minMinor = 24, 8

var bootstrap = []string{
	"CREATE DATABASE IF NOT EXISTS klaxon",
	`CREATE TABLE IF NOT EXISTS klaxon.migrations (version UInt32, name String, applied_at DateTime('UTC') DEFAULT now())
ENGINE = ReplacingMergeTree ORDER BY version`,
}

// MigrationSQL returns the statements that Migrate runs on an empty server.
func MigrationSQL() []string { return statementsAfter(0) }

func statementsAfter(version uint32) []string {
	statements := bootstrap[:len(bootstrap):len(bootstrap)]
	for _, m := range schemas.Migrations()[version:] {
		statements = append(statements, m.Statements...)
		statements = append(statements, fmt.Sprintf("INSERT INTO klaxon.migrations (version, name) VALUES (%d, %s)", m.Version, schemas.QuoteSQL(m.Name)))
	}
	return statements
}

// ServerVersion returns ClickHouse's version, or an error if it is too old.
func (c *ClickHouse) ServerVersion(ctx context.Context) (string, error) {
	if err := c.Ping(ctx); err != nil {
		return "", err
	}
	server, err := c.conn.ServerVersion()
	if err != nil {
		return "", c.explain("connect to", err)
	}
	v := server.Version
	if v.Major < minMajor || v.Major == minMajor && v.Minor < minMinor {
		return "", configError(fmt.Errorf("ClickHouse %s at %s is too old; klaxon needs version %d.%d or later", v, c.addresses[0], minMajor, minMinor))
	}
	return v.String(), nil
}

// schemaVersion returns the latest migration applied, or 0.
func (c *ClickHouse) schemaVersion(ctx context.Context) (version uint32, err error) {
	if _, err := c.ServerVersion(ctx); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err = c.each(ctx, "the schema's version", "SELECT max(version) FROM klaxon.migrations", func(rows driver.Rows) error { return rows.Scan(&version) })
	if code := codeOf(err); code == codeUnknownTable || code == codeUnknownDatabase {
		return 0, nil
	}
	if known := len(schemas.Migrations()); int(version) > known {
		return 0, configError(fmt.Errorf("the schema is at version %d, newer than this klaxon, which knows %d; upgrade klaxon", version, known))
	}
	return version, err
}

// CheckSchema fails unless the schema is the one that this build writes.
func (c *ClickHouse) CheckSchema(ctx context.Context) error {
	version, err := c.schemaVersion(ctx)
	if known := len(schemas.Migrations()); err == nil && int(version) < known {
		return configError(fmt.Errorf("the schema is at version %d and this klaxon needs %d; run `klaxon migrate` as a user with DDL rights", version, known))
	}
	return err
}

// Migrate applies the migrations that are missing and returns their number.
// Any number of processes may call it at once.
func (c *ClickHouse) Migrate(ctx context.Context) (applied int, err error) {
	version, err := c.schemaVersion(ctx)
	if applied = len(schemas.Migrations()) - int(version); err != nil || applied == 0 {
		return 0, err
	}
	for _, statement := range statementsAfter(version) {
		if err := c.execDDL(ctx, statement); err != nil {
			return 0, err
		}
	}
	return applied, nil
}

// execDDL repeats a statement that lost a race with another worker's.
func (c *ClickHouse) execDDL(ctx context.Context, statement string) error {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		err := c.exec(ctx, "migrate", statement)
		if err == nil || codeOf(err) == 0 || codeOf(err) == codeAccessDenied || attempt == attempts {
			return err
		}
		if err := sleep(ctx, rand.N(time.Duration(attempt)*100*time.Millisecond)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
