package pipeline

import (
	"context"
	"math"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"time"
)

const (
	// softMemoryLimit leaves room under 256 MB for the program's code, and for
	// what is allocated while the collector runs.
	softMemoryLimit = 160 << 20
	// besideHeap is about what stacks and the runtime's own tables take.
	besideHeap = 24 << 20
)

// limitMemory keeps garbage from doubling the process's size, until ctx ends,
// unless GOMEMLIMIT is set. The limit gives way to what is really in use, as
// with many cores or in `klaxon local`, or the collector would never rest.
func limitMemory(ctx context.Context) {
	const unlimited, query = math.MaxInt64, -1
	if debug.SetMemoryLimit(query) != unlimited {
		return
	}
	defer debug.SetMemoryLimit(unlimited)
	live := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for {
		runtimemetrics.Read(live)
		debug.SetMemoryLimit(max(softMemoryLimit, int64(live[0].Value.Uint64())*5/4+besideHeap))
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}
