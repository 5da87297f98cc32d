// Package retry paces repeated attempts and the log lines about them.
package retry

import (
	"context"
	"time"

	"github.com/rs/zerolog"
)

const (
	firstDelay   = 25 * time.Millisecond
	longestDelay = time.Second
	logInterval  = 30 * time.Second
)

// Backoff yields doubling delays. The zero value starts with the shortest.
type Backoff struct{ delay time.Duration }

// Next returns how long to wait before the next attempt.
func (b *Backoff) Next() time.Duration {
	b.delay = min(max(2*b.delay, firstDelay), longestDelay)
	return b.delay
}

// Longest reports whether the delays have stopped growing.
func (b *Backoff) Longest() bool { return b.delay == longestDelay }

// Sleep waits, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// Throttled returns a logger that lets one line through every half minute.
func Throttled(log zerolog.Logger) zerolog.Logger {
	return log.Sample(&zerolog.BurstSampler{Burst: 1, Period: logInterval})
}
