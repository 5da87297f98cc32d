package main

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"klaxon/ingest"
	"klaxon/internal/config"
	"klaxon/internal/logfile"
	"klaxon/internal/terminal"
	"klaxon/schemas"
)

type shipCommand struct {
	Files    []string     `arg:"" name:"file" help:"Log files, plain or compressed; - is standard input."`
	Whose    fileFlags    `embed:""`
	Timezone config.Zone  `placeholder:"ZONE" help:"Zone of klog's timestamps, such as Europe/Berlin. Default: inferred, else UTC."`
	Follow   bool         `short:"f" help:"Keep sending what is appended, through rotation and truncation."`
	Kafka    config.Kafka `embed:"" group:"Kafka"`
}

func (*shipCommand) Help() string {
	return "Each line becomes one message, keyed CLUSTER/NODE. Shipping a file twice stores its lines twice.\n\n" +
		"    klaxon ship /var/log/kube-apiserver.log --cluster prod-eu --node cp-1 --follow"
}

func (c *shipCommand) Run(ctx context.Context, env *environment) error {
	kafka, err := c.Kafka.Open(env.data)
	if err != nil {
		return err
	}
	defer kafka.Close()
	if len(c.Kafka.Topics) > 1 {
		return config.Usagef("--topic: ship sends to one topic, not %d", len(c.Kafka.Topics))
	}
	sources, err := c.Whose.sources(c.Files, c.Kafka.Topics[0], true, c.Timezone.Location)
	if err != nil {
		return err
	}
	for i := range sources {
		sources[i].Follow = c.Follow
	}
	if _, err := kafka.Topics(ctx, c.Kafka.Topics); err != nil {
		return err
	}
	return ship(ctx, env, kafka, c.Kafka.Topics[0], sources)
}

// ship sends files one after another or, when following, all at once.
func ship(ctx context.Context, env *environment, kafka *ingest.Kafka, topic string, sources []logfile.Source) error {
	readers := make([]*logfile.Reader, len(sources))
	for i, source := range sources { // a mistyped name shows before anything is sent
		reader, err := logfile.Open(ctx, source)
		if err != nil {
			return err
		}
		defer reader.Close()
		readers[i] = reader
	}
	producer := kafka.Producer(topic)
	defer producer.Close()

	var sent atomic.Int64
	files, filesCtx := errgroup.WithContext(ctx)
	follow := sources[0].Follow
	if !follow {
		files.SetLimit(1)
	}
	for i, reader := range readers {
		files.Go(func() error {
			progress := terminal.Progress{Screen: env.stderr}
			defer progress.Clear()
			var batch schemas.Batch
			for {
				if err := reader.Read(filesCtx, &batch); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				if err := producer.Send(filesCtx, batch.Messages); err != nil {
					return err
				}
				done, total := reader.Progress()
				progress.Update(sources[i].Path, done, total, terminal.Count(sent.Add(int64(len(batch.Messages))), "line"))
			}
		})
	}
	err := files.Wait()
	if follow && ctx.Err() != nil {
		err = nil
	}
	if err == nil || sent.Load() > 0 {
		env.log.Info().Int64("lines", sent.Load()).Str("topic", topic).Msg("Shipped")
	}
	return err
}
