package pipeline

import (
	"context"
	"time"

	"klaxon/schemas"
	"klaxon/sink"
)

// courier carries the outbox to one destination, in order. It keeps its own
// cursor, so one that is down holds up neither the others nor ingestion.
type courier struct {
	*Worker
	part, destination string
	pending           chan struct{}
	// prepare runs before the first delivery and after each failure.
	prepare func(context.Context) error
	// deliver must be harmless to repeat.
	deliver func(context.Context, []schemas.Change) error
	// refresh, if set, runs every sink.AlertmanagerRefresh.
	refresh func(context.Context) error
}

func (w *Worker) couriers() []*courier {
	couriers := []*courier{{
		Worker: w, part: partPublishing, destination: "nats", pending: make(chan struct{}, 1),
		prepare: w.NATS.EnsureStream, deliver: w.publish,
	}}
	for _, manager := range w.Alertmanagers {
		deliver := func(ctx context.Context, changes []schemas.Change) error {
			var alerts []schemas.Alert
			for _, change := range changes {
				if change.Announced {
					alerts = append(alerts, change.Alert)
				}
			}
			return manager.Send(ctx, alerts)
		}
		refresh := func(ctx context.Context) error {
			firing, err := w.ClickHouse.LatestChanges(ctx, time.Now().Add(time.Hour))
			if err != nil {
				return err
			}
			return deliver(ctx, firing)
		}
		couriers = append(couriers, &courier{
			Worker: w, part: partForwarding, destination: "alertmanager " + manager.Host(), pending: make(chan struct{}, 1),
			prepare: refresh, deliver: deliver, refresh: refresh,
		})
	}
	return couriers
}

func (w *Worker) publish(ctx context.Context, changes []schemas.Change) error {
	if err := w.NATS.PublishChanges(ctx, changes); err != nil {
		return err
	}
	for i := range changes {
		change := &changes[i]
		w.metrics.alertDelay.Observe(max(0, time.Since(time.UnixMicro(int64(change.Sequence))).Seconds()))
		w.Log.Debug().Str("subject", change.NATSSubject()).Str("state", string(change.State)).Msg("Published an alert")
	}
	return nil
}

func (c *courier) run(ctx context.Context) error {
	if err := c.prepare(ctx); err != nil {
		return err
	}
	cursor, err := c.ClickHouse.Cursor(ctx, c.destination)
	ticker := time.NewTicker(sink.AlertmanagerRefresh)
	defer ticker.Stop()
	for err == nil {
		var changes []schemas.Change
		if changes, err = c.ClickHouse.Unpublished(ctx, cursor); err != nil {
			break
		}
		if len(changes) > 0 {
			if err = c.deliver(ctx, changes); err == nil {
				c.metrics.published.WithLabelValues(c.destination).Add(float64(len(changes)))
				cursor = changes[len(changes)-1].Sequence
				err = c.ClickHouse.AdvanceCursor(ctx, c.destination, cursor)
			}
			continue
		}
		c.health.report(c.part, nil)
		select {
		case <-ctx.Done():
			return nil
		case <-c.pending:
		case <-ticker.C:
			if c.refresh != nil {
				err = c.refresh(ctx)
			}
		}
	}
	return err
}
