package pipeline

import (
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// The parts of a worker that can fail on their own.
const (
	partGroup      = "group"
	partKafka      = "kafka"
	partClickHouse = "clickhouse"
	partStoring    = "storing"
	partDetecting  = "detecting"
	partNATS       = "nats"
	partPublishing = "publishing"
	partForwarding = "alertmanager"
)

// repeatLogAfter keeps an outage from flooding the log.
const repeatLogAfter = 30 * time.Second

type failure struct {
	err           error
	since, logged time.Time
}

// health knows which parts are failing, and logs when that changes.
type health struct {
	log     zerolog.Logger
	mutex   sync.Mutex
	failing map[string]*failure
}

func newHealth(log zerolog.Logger) *health {
	return &health{log: log, failing: map[string]*failure{partGroup: {err: errors.New("not in the consumer group yet"), since: time.Now()}}}
}

// report notes a part's latest outcome.
func (h *health) report(part string, err error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	known, now := h.failing[part], time.Now()
	if err == nil {
		if known != nil && !known.logged.IsZero() {
			h.log.Info().Str("part", part).Stringer("after", now.Sub(known.since).Round(time.Millisecond)).Msg("Recovered")
		}
		delete(h.failing, part)
		return
	}
	if known == nil {
		known = &failure{since: now}
		h.failing[part] = known
	}
	if known.err = err; now.Sub(known.logged) >= repeatLogAfter {
		known.logged = now
		h.log.Error().Str("part", part).Err(err).Msg("Failing; will retry")
	}
}

// stalled returns why rows can't be stored, and since when.
func (h *health) stalled() (since time.Time, reason error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, part := range [...]string{partClickHouse, partKafka, partStoring, partGroup} {
		if f := h.failing[part]; f != nil {
			if reason == nil {
				reason = f.err
			}
			if since.IsZero() || f.since.Before(since) {
				since = f.since
			}
		}
	}
	return since, reason
}
