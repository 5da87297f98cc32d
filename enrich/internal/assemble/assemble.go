// Package assemble joins each source's lines into records.
//
// Every line ends up in exactly one record, and a record covers consecutive
// lines of one source in one partition. That is what lets a replay tell, from
// the stored rows alone, which lines to skip.
package assemble

import (
	"cmp"
	"fmt"
	"time"

	"klaxon/enrich/internal/envelope"
	"klaxon/enrich/internal/text"
	"klaxon/schemas"
)

const (
	// maxRecordBytes is where a record goes on in a further row.
	maxRecordBytes = 1 << 20
	// Past either of these, open records are closed early.
	maxStreams   = 50_000
	maxOpenBytes = 32 << 20

	// idle closes a record at a partition's end; patience does if the record
	// shows that more is due.
	idle     = 600 * time.Millisecond
	patience = 10 * time.Second
	// gap, in Kafka timestamps, separates a record from what comes later.
	gap = 10 * time.Second
	// maxTrail closes a record that a backlog with no usable timestamps has
	// left this many offsets behind, since it holds the commit back.
	maxTrail = 1_000_000
)

var reasonLongPartial = fmt.Sprintf("partial lines add up to more than %d MiB", envelope.MaxLineBytes>>20)

// draft is a record still growing. Its Text points into the current batch
// until buffer takes it over.
type draft struct {
	Record
	open, owned bool
	buffer      []byte
}

func (d *draft) begin(line *Line) {
	d.Line, d.Last, d.Lines, d.Fragment = *line, line.At, 1, false
	d.open, d.owned = true, false
}

func (d *draft) own() {
	if d.open && !d.owned {
		d.buffer = append(d.buffer[:0], d.Text...)
		d.Text, d.owned = text.View(d.buffer), true
	}
}

func (d *draft) extend(separator string, line *Line) {
	d.own()
	d.buffer = append(append(d.buffer, separator...), line.Text...)
	d.Text, d.Last = text.View(d.buffer), line.At
}

// take ends the draft and frees its buffer for the next one.
func (d *draft) take(arena *text.Arena) *Record {
	if d.owned {
		d.Text = arena.Copy(d.Text)
		if cap(d.buffer) > 16<<10 {
			d.buffer = nil
		}
	}
	d.open = false
	return &d.Record
}

type stream struct {
	id      uint64
	record  draft
	partial *draft // pieces of one line; nil until needed
	// held is its share of the Assembler's bytes.
	held int
	// Of the latest line:
	time, kafkaTime int64
	batch           uint64
	fetched         time.Time
	clock, offset   int64
}

type partition struct {
	streams map[uint64]*stream
	active  []*stream
	clock   int64 // the latest Kafka timestamp
	// resume is the lowest offset of an open record, as of the last sweep.
	resume int64
	// unswept counts the lines since the last sweep.
	unswept int
}

// Assembler holds the open records of every partition. Batches must reach it
// one at a time, in order.
type Assembler struct {
	location       *time.Location
	partitions     map[schemas.Partition]*partition
	free           []*stream
	streams, bytes int
	batches        uint64
	skipThrough    map[uint64]schemas.Position

	// For the length of one Join:
	arena   *text.Arena
	out     []Record
	touched []*stream
}

// New returns an Assembler. location is the zone of the logs, or nil.
func New(location *time.Location) *Assembler {
	return &Assembler{location: location, partitions: map[schemas.Partition]*partition{}, skipThrough: map[uint64]schemas.Position{}}
}

// Join feeds it one batch's lines and appends the records that close to dst.
// Their text points into the lines or into arena. Every line before the
// offset resume is in a closed record.
func (a *Assembler) Join(dst []Record, arena *text.Arena, batch *schemas.Batch, lines []Line) (_ []Record, resume int64) {
	a.out, a.arena, a.touched = dst, arena, a.touched[:0]
	a.batches++
	p := a.partitions[batch.Partition]
	if p == nil {
		p = &partition{streams: map[uint64]*stream{}, resume: batch.Next}
		a.partitions[batch.Partition] = p
	}
	clear(a.skipThrough)
	stored := batch.Stored
	var s *stream
	for i := range lines {
		line := &lines[i]
		if s == nil || s.id != line.Source.ID {
			if s = a.stream(p, line.Source.ID); s.batch != a.batches {
				s.batch, s.fetched, a.touched = a.batches, batch.Fetched, append(a.touched, s)
			}
		}
		p.clock = max(p.clock, line.Clues.Kafka)
		late := line.Clues.Kafka-s.kafkaTime > gap.Microseconds()
		s.kafkaTime, s.clock, s.offset = line.Clues.Kafka, p.clock, line.At.Offset

		switch {
		case len(batch.Stored) > 0 && a.isStored(&stored, batch.Partition, line):
			a.flush(s)
			if line.Time != 0 {
				s.time = line.Time
			}
		case line.Partial || s.partial != nil && s.partial.open:
			a.addPiece(s, line, late)
		default:
			a.add(s, line, line.At, late)
		}
	}
	p.unswept += len(lines)
	a.settle(p, batch)
	return a.out, p.resume
}

func (a *Assembler) stream(p *partition, id uint64) *stream {
	s := p.streams[id]
	if s != nil {
		return s
	}
	if last := len(a.free) - 1; last >= 0 {
		s, a.free = a.free[last], a.free[:last]
	} else {
		s = &stream{}
	}
	s.id, s.time, s.kafkaTime = id, 0, 0
	p.streams[id], p.active = s, append(p.active, s)
	a.streams++
	return s
}

// isStored reports whether a stored row covers line, and uses up the spans
// that begin at or before it.
func (a *Assembler) isStored(spans *[]schemas.Span, in schemas.Partition, line *Line) bool {
	for ; len(*spans) > 0 && (*spans)[0].First.Compare(line.At) <= 0; *spans = (*spans)[1:] {
		switch span := &(*spans)[0]; {
		case span.First != line.At:
			a.skipThrough[span.Stream] = span.Last
		case in.TopicID != "" || span.KafkaTime == line.Clues.Kafka/1000:
			// By today's name for the stream, in case the mappings have changed.
			a.skipThrough[line.Source.ID] = span.Last
		}
	}
	last, ok := a.skipThrough[line.Source.ID]
	return ok && line.At.Compare(last) <= 0
}

// addPiece collects a line that the container runtime split.
func (a *Assembler) addPiece(s *stream, line *Line, late bool) {
	if s.partial == nil {
		s.partial = &draft{}
	}
	whole := s.partial
	if whole.open && (late || line.Shape == Klog || line.Shape == Rejected) { // its last piece never came
		a.endPartial(s)
		if !line.Partial {
			a.add(s, line, line.At, late)
			return
		}
	}
	switch {
	case !whole.open:
		if late {
			a.close(s)
		}
		whole.begin(line)
	case whole.Reason != "":
		whole.Last = line.At
	case len(whole.Text)+len(line.Text) > envelope.MaxLineBytes:
		whole.Text, whole.Reason, whole.Last = text.Head(whole.Text, envelope.RejectedBytes), reasonLongPartial, line.At
	default:
		whole.extend("", line)
	}
	if !line.Partial {
		a.endPartial(s)
	}
}

func (a *Assembler) endPartial(s *stream) {
	whole := s.partial.take(a.arena)
	whole.Describe(a.location)
	if whole.Reason != "" {
		whole.Shape, whole.Header.Length = Rejected, 0
	}
	a.add(s, &whole.Line, whole.Last, false)
}

func (a *Assembler) add(s *stream, line *Line, last schemas.Position, late bool) {
	if line.Shape >= Indented && text.IsBlank(line.Text) {
		return
	}
	r := &s.record
	continues := r.open && line.Shape != Klog && r.accepts(line)
	if continues && !late && len(r.Text)+len(line.Text) < maxRecordBytes {
		r.extend("\n", line)
		r.Lines++
	} else {
		a.close(s)
		r.begin(line)
		r.Fragment = continues || line.Shape >= TraceStep && line.Shape != Plain
		// An envelope's time may be cut to the second, which would put a panic
		// before the line that it follows.
		rounded := r.Shape > JSON && r.Time < s.time && s.time-r.Time < time.Second.Microseconds()
		if r.Time == 0 && !late || rounded {
			r.Time = s.time
		}
		r.Time = cmp.Or(r.Time, line.Clues.File, line.Clues.Kafka)
		s.time = r.Time
	}
	if r.Last = last; finishedBy(line) {
		a.close(s)
	}
}

func (a *Assembler) close(s *stream) {
	if s.record.open {
		a.out = append(a.out, *s.record.take(a.arena))
	}
}

func (a *Assembler) flush(s *stream) {
	if s.partial != nil && s.partial.open {
		a.endPartial(s)
	}
	a.close(s)
}
