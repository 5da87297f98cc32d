package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"klaxon/internal/config"
	"klaxon/sink"
)

type silenceCommand struct {
	Name       string            `arg:"" optional:"" name:"cluster" help:"The cluster to mute; * is a wildcard. With none, list the silences."`
	Cluster    string            `placeholder:"NAME" help:"The same, as a flag."`
	For        config.Duration   `default:"2h" help:"How long the window lasts."`
	From       time.Time         `placeholder:"TIME" help:"When it begins, as 2026-01-31T22:00:00Z. Default: now."`
	Until      time.Time         `placeholder:"TIME" help:"When it ends, in place of --for."`
	Kind       []string          `placeholder:"KIND" help:"Mute only these kinds."`
	Subject    string            `placeholder:"NAME" help:"Mute only this subject."`
	Reason     string            `placeholder:"TEXT" help:"A note for whoever lists the silences."`
	End        bool              `help:"End the cluster's silences now."`
	ClickHouse config.ClickHouse `embed:"" group:"ClickHouse"`
}

func (*silenceCommand) Help() string {
	return "Muted incidents are still stored, and published if they are still firing when the window ends.\n\n" +
		"    klaxon silence prod-eu --for 90m --reason 'etcd upgrade'"
}

func (c *silenceCommand) Run(ctx context.Context, env *environment) error {
	cluster, now := cmp.Or(c.Name, c.Cluster), time.Now()
	from := cmp.Or(c.From, now)
	until := cmp.Or(c.Until, from.Add(time.Duration(c.For)))
	if c.End && cluster == "" {
		return config.Usagef("--end needs the cluster, as `klaxon silence` lists it")
	} else if !until.After(from) {
		return config.Usagef("the window ends before it begins; correct --until or --for")
	}
	server, err := c.ClickHouse.Open(env.data, "")
	if err != nil {
		return err
	}
	defer server.Close()

	switch {
	case c.End:
		err = endSilences(ctx, server, cluster, now)
	case cluster != "":
		if len(c.Kind) == 0 {
			c.Kind = []string{""}
		}
		for _, kind := range c.Kind {
			err = cmp.Or(err, server.StoreSilence(ctx, sink.Silence{Cluster: cluster, Kind: kind, Subject: c.Subject, Starts: from, Ends: until, Reason: c.Reason}))
		}
	}
	if err != nil {
		return err
	}
	silences, err := server.Silences(ctx, now)
	if err != nil || len(silences) == 0 {
		if err == nil {
			env.stderr.Printf("No silences.\n")
		}
		return err
	}
	var rows [][]string
	for _, s := range silences {
		rows = append(rows, []string{s.Cluster, cmp.Or(s.Kind, "*"), cmp.Or(s.Subject, "*"), s.Starts.UTC().Format(time.RFC3339), s.Ends.UTC().Format(time.RFC3339), s.Reason})
	}
	env.stdout.Table([]string{"cluster", "kind", "subject", "from", "until", "reason"}, nil, rows)
	return nil
}

func endSilences(ctx context.Context, server *sink.ClickHouse, cluster string, now time.Time) error {
	silences, err := server.Silences(ctx, now)
	ended := 0
	for _, s := range silences {
		if s.Cluster == cluster && err == nil {
			s.Ends, ended = now, ended+1
			err = server.StoreSilence(ctx, s)
		}
	}
	if err == nil && ended == 0 {
		return fmt.Errorf("cluster %q has no silence; `klaxon silence` lists them", cluster)
	}
	return err
}
