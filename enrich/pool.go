package enrich

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"klaxon/enrich/internal/assemble"
	"klaxon/enrich/internal/envelope"
	"klaxon/enrich/internal/klog"
	"klaxon/enrich/internal/parse"
	"klaxon/enrich/internal/stamp"
	"klaxon/enrich/internal/text"
	"klaxon/schemas"
)

// Run enriches batches on a pool of workers until the channel closes, emit
// fails or ctx ends. It calls emit once per batch, in the batches' order and
// never concurrently. Records still open at the end are not emitted, unless
// their partition's last batch said Last.
//
// Batches go to whichever worker is free, so one partition can use every core.
// Only joining lines, which is cheap, takes turns.
func (e *Enricher) Run(ctx context.Context, workers int, batches <-chan *schemas.Batch, emit func(*Result) error) error {
	group, ctx := errgroup.WithContext(ctx)
	shared := &pool{batches: batches, emit: emit, assembler: assemble.New(e.options.Timezone), last: newTurns()}
	close(shared.last.assembled)
	close(shared.last.emitted)
	sources := new(sourceCache)
	for range max(1, workers) {
		w := e.newWorker(sources)
		group.Go(func() error { return shared.serve(ctx, w) })
	}
	return group.Wait()
}

// turns are closed when a batch has passed each stage that must keep order.
type turns struct{ assembled, emitted chan struct{} }

func newTurns() turns { return turns{make(chan struct{}), make(chan struct{})} }

type pool struct {
	batches   <-chan *schemas.Batch
	emit      func(*Result) error
	assembler *assemble.Assembler

	taking sync.Mutex
	last   turns
}

func (p *pool) take(ctx context.Context) (batch *schemas.Batch, before, own turns) {
	p.taking.Lock()
	defer p.taking.Unlock()
	select {
	case batch = <-p.batches:
	case <-ctx.Done():
	}
	before, p.last = p.last, newTurns()
	return batch, before, p.last
}

func (p *pool) serve(ctx context.Context, w *worker) error {
	for {
		batch, before, own := p.take(ctx)
		if batch == nil {
			return ctx.Err()
		}
		w.unwrap(batch)
		if err := await(ctx, before.assembled); err != nil {
			return err
		}
		w.records, w.result.Resume = p.assembler.Join(w.records[:0], &w.arena, batch, w.lines)
		close(own.assembled)
		w.parse()
		if err := await(ctx, before.emitted); err != nil {
			return err
		}
		if err := p.emit(&w.result); err != nil {
			return err
		}
		close(own.emitted)
	}
}

func await(ctx context.Context, turn <-chan struct{}) error {
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// worker holds the buffers that one batch passes through.
type worker struct {
	enricher  *Enricher
	arena     text.Arena
	unwrapper *envelope.Unwrapper
	parser    *parse.Parser
	namer     namer
	lines     []assemble.Line
	records   []assemble.Record
	result    Result

	// Of the message being unwrapped:
	message *schemas.Message
	index   uint32
}

func (e *Enricher) newWorker(sources *sourceCache) *worker {
	w := &worker{enricher: e}
	w.namer = namer{mappings: e.mappings, programs: e.options.Programs, sources: sources}
	w.unwrapper = envelope.New(&w.arena, e.paths, w.addLine)
	w.parser = parse.New(&w.arena, e.secrets)
	return w
}

// keptLines stops one huge message from pinning its buffers for good.
const keptLines = 32 << 10

func (w *worker) unwrap(batch *schemas.Batch) {
	if cap(w.lines) > keptLines || cap(w.records) > keptLines {
		w.lines, w.records, w.result = nil, nil, Result{}
	}
	w.arena.Reset()
	w.lines, w.result.Batch = w.lines[:0], batch
	w.namer.enterTopic(batch.Partition.Topic)
	w.namer.lookAhead(batch.Messages)
	for i := range batch.Messages {
		m := &batch.Messages[i]
		w.namer.enterMessage(m, i)
		w.message, w.index = m, 0
		if m.Hint.Rejected == "" {
			w.unwrapper.Unwrap(m.Value)
			continue
		}
		clear(w.unwrapper.Mapped)
		w.addLine(m.Value, &envelope.Origin{})
		w.rejectLastLine(strings.Clone(m.Hint.Rejected))
	}
}

func (w *worker) addLine(content string, origin *envelope.Origin) {
	w.lines = append(w.lines, assemble.Line{})
	line, zone, m := &w.lines[len(w.lines)-1], w.enricher.options.Timezone, w.message
	line.Text, line.Partial, line.At.Offset, line.At.Index = content, origin.Partial, m.Offset, w.index
	line.Source = w.namer.source(m, origin, w.unwrapper.Mapped)
	w.index++

	clues := &line.Clues
	clues.Envelope, clues.File = stamp.Plausible(origin.Time), stamp.Plausible(m.Hint.Time*stamp.Second)
	clues.FileZone, clues.FixedYear, clues.FixedZone = m.Hint.Zone, m.Hint.FixedYear, m.Hint.FixedZone
	if clues.Kafka = stamp.Plausible(min(m.Time, math.MaxInt64/1000) * 1000); clues.Kafka == 0 && clues.File == 0 {
		clues.Kafka = stamp.Plausible(w.result.Batch.Fetched.UnixMicro())
	}
	line.Describe(zone)
	if line.Time == 0 && origin.Wall != (stamp.Wall{}) {
		line.Time = line.Clues.Complete(origin.Wall, stamp.Date{}, zone)
	}
	if origin.Rejected != nil {
		w.rejectLastLine(origin.Rejected.Error())
	}
}

func (w *worker) rejectLastLine(reason string) {
	line := &w.lines[len(w.lines)-1]
	line.Shape, line.Reason, line.Header = assemble.Rejected, reason, klog.Header{}
}

func (w *worker) parse() {
	events := slices.Grow(w.result.Events[:0], len(w.records))[:len(w.records)]
	w.result.Dropped = w.result.Dropped[:0]
	for i, rule := range w.parser.Parse(events, w.records, w.enricher.Rules()) {
		if dropped := len(w.result.Dropped); rule != nil && rule.Drop {
			w.result.Dropped = append(w.result.Dropped, events[i])
		} else if dropped > 0 {
			events[i-dropped] = events[i]
		}
	}
	w.result.Events = events[:len(events)-len(w.result.Dropped)]
}
