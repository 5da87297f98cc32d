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
	// With more than this in use 256 MB can't be kept, and trying only burns CPU.
	hopeless = 140 << 20
)

func memoryLimitFor(live int64) int64 {
	if live > hopeless {
		return live*3/2 + besideHeap
	}
	return max(softMemoryLimit, live*6/5+besideHeap)
}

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
		debug.SetMemoryLimit(memoryLimitFor(int64(live[0].Value.Uint64())))
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}
