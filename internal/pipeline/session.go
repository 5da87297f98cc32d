package pipeline

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"klaxon/ingest"
	"klaxon/schemas"
	"klaxon/sink"
)

// drainTimeout bounds storing what was read, once the generation has ended. It
// is under Kubernetes' default grace period.
const drainTimeout = 20 * time.Second

// session stores one generation's partitions. After any error it starts over
// from the committed offsets, exactly as a new owner would.
type session struct {
	*Worker
	assignment *ingest.Assignment
	// stopping ends when the whole worker does.
	stopping context.Context
	// suspect has, per partition, the offset before which ClickHouse refused a row.
	suspect map[schemas.Partition]int64
}

func (s *session) run(generation context.Context) error {
	if len(s.assignment.Partitions) == 0 {
		s.health.report(partStoring, nil)
		<-generation.Done()
		return nil
	}
	// An earlier owner's insert either shows here or fails its fence.
	if err := s.ClickHouse.AwaitInserts(generation); err != nil {
		return err
	}
	committed, err := s.assignment.Committed(generation)
	if err != nil {
		return err
	}
	extents, err := s.ClickHouse.Extents(generation, s.Group.Topics)
	if err != nil {
		return err
	}

	// Only fetching stops with the generation; the other stages finish their work.
	draining, abandon := context.WithCancelCause(context.WithoutCancel(generation))
	defer abandon(nil)
	defer context.AfterFunc(generation, func() {
		time.AfterFunc(drainTimeout, func() { abandon(context.DeadlineExceeded) })
	})()
	stages, ctx := errgroup.WithContext(draining)
	fetching, stopFetching := context.WithCancel(ctx)
	defer stopFetching()
	defer context.AfterFunc(generation, stopFetching)()

	pool := ingest.NewPool(2*s.Workers + 6)
	fetched, ready := make(chan *schemas.Batch, 2), make(chan *schemas.Batch, 1)
	out := newWriter(ctx, s, committed, pool, abandon)
	stages.Go(func() error {
		defer close(fetched)
		return s.assignment.Fetch(fetching, committed, pool, fetched, s.lost)
	})
	stages.Go(func() error {
		defer close(ready)
		return s.markStored(ctx, extents, pool, fetched, ready)
	})
	stages.Go(func() error {
		// One more than the cores, as one is often waiting for ClickHouse.
		return out.close(s.Enricher.Run(ctx, s.Workers+1, ready, out.write))
	})
	if err = stages.Wait(); context.Cause(draining) != nil {
		err = context.Cause(draining)
	}
	if errors.Is(err, sink.ErrRowRejected) {
		s.suspect = out.read
	}
	if generation.Err() != nil && err != nil && !errors.Is(err, ingest.ErrFenced) {
		s.Log.Warn().Err(err).Msg("Could not store the last lines; they stay in Kafka for the next owner")
	}
	return err
}

// markStored tells each batch which of its lines are stored already.
func (s *session) markStored(ctx context.Context, extents map[schemas.Partition]sink.Extent, pool *ingest.Pool, in <-chan *schemas.Batch, out chan<- *schemas.Batch) (err error) {
	send := func(batch *schemas.Batch) error {
		select {
		case out <- batch:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	atEnd := map[schemas.Partition]int64{}
	for batch := range in {
		p, messages := batch.Partition, batch.Messages
		if len(messages) > 0 && extents[p].Reaches(messages[0].Offset) {
			if batch.Stored, err = s.ClickHouse.AppendSpans(ctx, batch.Stored, p, extents[p], messages[0].Offset, batch.Next-1); err != nil {
				return err
			}
		}
		if atEnd[p] = batch.Next; batch.Lag > 0 {
			delete(atEnd, p)
		}
		if err := send(batch); err != nil {
			return err
		}
	}
	if s.stopping.Err() == nil {
		return nil // the next owner reads the open records again
	}
	// On the way out, close the records that were only waiting for a pause.
	for p, next := range atEnd {
		batch, err := pool.Get(ctx)
		if err != nil {
			return err
		}
		batch.Partition, batch.Next, batch.Fetched = p, next, time.Now().Add(time.Second)
		if err := send(batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) lost(p schemas.Partition, from, to int64) {
	s.metrics.lost.WithLabelValues(p.Topic).Add(float64(to - from))
	s.Log.Error().Str("topic", p.Topic).Int32("partition", p.ID).Int64("from", from).Int64("to", to).Int64("lost", to-from).
		Msg("Kafka's retention removed records before they were read; raise the topic's retention or add workers")
}
