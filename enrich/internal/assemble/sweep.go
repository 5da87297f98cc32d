package assemble

import "klaxon/schemas"

// settle copies the open records out of the batch. In a backlog it sweeps only
// as often as the lines pay for, so that their cost doesn't grow with the streams.
func (a *Assembler) settle(p *partition, batch *schemas.Batch) {
	const streamsAlwaysSwept, linesPerStream = 256, 2
	crowded := a.streams > maxStreams || a.bytes > maxOpenBytes
	if batch.Lag == 0 || batch.Last || crowded || len(p.active) <= streamsAlwaysSwept || p.unswept >= linesPerStream*len(p.active) {
		a.sweep(p, batch, batch.Last || crowded)
	} else {
		for _, s := range a.touched {
			a.keep(p, s)
		}
	}
}

// sweep closes the records whose time is up, or all, and forgets their streams.
func (a *Assembler) sweep(p *partition, batch *schemas.Batch, all bool) {
	p.resume, p.unswept = batch.Next, 0
	kept := p.active[:0]
	for _, s := range p.active {
		if all || s.batch != a.batches && s.expired(p, batch) {
			a.flush(s)
			delete(p.streams, s.id)
			a.free = append(a.free, s)
			a.streams, a.bytes, s.held = a.streams-1, a.bytes-s.held, 0
			continue
		}
		kept = append(kept, s)
		a.keep(p, s)
	}
	p.active = kept
}

func (a *Assembler) keep(p *partition, s *stream) {
	held := 0
	for _, d := range [...]*draft{&s.record, s.partial} {
		if d != nil && d.open {
			d.own(&a.buffers, 0)
			p.resume = min(p.resume, d.At.Offset)
			held += len(d.Text)
		}
	}
	a.bytes, s.held = a.bytes+held-s.held, held
}

func (s *stream) expired(p *partition, batch *schemas.Batch) bool {
	if batch.Lag > 0 {
		return p.clock-s.clock > gap.Microseconds() || batch.Next-s.offset > maxTrail
	}
	waited := batch.Fetched.Sub(s.fetched)
	if waited < idle {
		return false
	}
	// A stream with nothing open stays a while, for the time of its last line.
	due := !s.record.open || s.record.unfinished() || s.partial != nil && s.partial.open
	return !due || waited >= patience
}
