package ingest

import (
	"context"

	"klaxon/ingest/internal/batches"
	"klaxon/schemas"
)

// Pool bounds how many batches are in flight, so that a slow consumer slows
// fetching. A batch holds about 1 MB. Fetch also waits while messages that are
// too long for that add up to 64 MiB.
type Pool struct{ batches *batches.Pool }

// NewPool returns a pool of n batches, which it allocates as they are needed.
func NewPool(n int) *Pool { return &Pool{batches.NewPool(n)} }

// Get waits for an empty batch. It fails only when ctx ends.
func (p *Pool) Get(ctx context.Context) (*schemas.Batch, error) { return p.batches.Get(ctx, 0) }

// Put resets a batch that the pool lent, and takes it back.
func (p *Pool) Put(b *schemas.Batch) { p.batches.Put(b) }
