package main

import (
	"context"
	"io"
	"os"
	"strings"

	"klaxon/internal/config"
	"klaxon/internal/resultset"
	"klaxon/schemas"
)

type sqlCommand struct {
	Query      string            `arg:"" help:"The statement; - reads it from standard input."`
	Format     string            `enum:",table,tsv,csv,json" default:"" placeholder:"FORMAT" help:"table, tsv (no header), csv, or json (an object a line). Default: table on a terminal, else tsv."`
	ClickHouse config.ClickHouse `embed:"" group:"ClickHouse"`
}

func (*sqlCommand) Help() string {
	return "The current database is klaxon.\n\n    klaxon sql \"SELECT cluster, count() FROM events GROUP BY cluster\""
}

func (c *sqlCommand) Run(ctx context.Context, env *environment) error {
	if c.Query == "-" {
		query, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		c.Query = string(query)
	}
	server, err := c.ClickHouse.Open(env.data, schemas.Database)
	if err != nil {
		return err
	}
	defer server.Close()
	printer := resultset.NewPrinter(env.stdout, c.Format)
	err = server.Query(ctx, strings.TrimRight(c.Query, "; \t\r\n"), printer.Start, printer.Row)
	if closeErr := printer.Close(); err == nil {
		return closeErr
	}
	return err
}
