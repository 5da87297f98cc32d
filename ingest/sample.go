package ingest

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"klaxon/ingest/internal/batches"
	"klaxon/ingest/internal/fetch"
	"klaxon/schemas"
)

// Sample calls each with the messages at the last perPartition offsets of
// every partition, without joining a group. A batch is valid during the call.
// Outages are waited out, so give ctx a deadline.
func (k *Kafka) Sample(ctx context.Context, topic Topic, perPartition int, each func(*schemas.Batch)) error {
	progress, err := k.Offsets(ctx, "", []Topic{topic})
	if err != nil {
		return err
	}
	from, ends := map[schemas.Partition]int64{}, map[schemas.Partition]int64{}
	for _, p := range progress {
		if first := max(p.Start, p.End-int64(perPartition)); first < p.End {
			from[p.Partition], ends[p.Partition] = first, p.End
		}
	}

	fetching, stop := context.WithCancel(ctx)
	defer stop()
	pool, out, stopped := batches.NewPool(2), make(chan *schemas.Batch), make(chan error, 1)
	go func() {
		stopped <- fetch.Run(fetching, fetch.Job{Cluster: k.cluster, From: from, Pool: pool, Out: out, Log: zerolog.Nop()})
	}()
	for len(ends) > 0 {
		select {
		case b := <-out:
			end := ends[b.Partition] // zero once the partition is done
			for n := len(b.Messages); n > 0 && b.Messages[n-1].Offset >= end; n-- {
				b.Messages = b.Messages[:n-1]
			}
			if b.Next >= end {
				delete(ends, b.Partition)
			}
			if len(b.Messages) > 0 {
				each(b)
			}
			pool.Put(b)
		case err := <-stopped:
			if err == nil {
				err = ctx.Err()
			}
			return fmt.Errorf("sample topic %q: %w", topic.Name, err)
		}
	}
	stop()
	return <-stopped
}
