package records

import "bytes"

// broken is the position after a malformed field. It lies beyond any data, so
// reading on from it yields broken again and callers check only once.
const broken = 1 << 30

// extent is where a field lies in its record. A null field is empty.
type extent struct{ from, to int }

func (e extent) of(record string) string { return record[e.from:e.to] }

// varint returns the number at data[at:], and the position after it.
func varint(data []byte, at int) (int64, int) {
	var zigzag uint64
	for shift := 0; uint(at) < uint(len(data)) && shift < 64; shift += 7 {
		c := data[at]
		at++
		if zigzag |= uint64(c&0x7f) << (shift & 63); c < 0x80 {
			return int64(zigzag>>1) ^ -int64(zigzag&1), at
		}
	}
	return 0, broken
}

// field returns the length-prefixed field at data[at:]. The next one starts
// where it ends.
func field(data []byte, at int) extent {
	size, at := varint(data, at)
	if size < -1 || size > int64(len(data)-at) {
		return extent{broken, broken}
	}
	return extent{at, at + int(max(size, 0))}
}

// record locates one record in its batch, and its fields in it. The headers
// follow the value.
type record struct {
	whole, key, value      extent
	timeDelta, offsetDelta int64
	// sameHeaders says that the headers are those of the record before, as they
	// mostly are, and need not be read again.
	sameHeaders bool
}

// scanner checks and locates the records of a batch.
type scanner struct {
	body      []byte
	at        int
	remaining int64
	// Offset deltas must rise from nextDelta to at most lastDelta.
	nextDelta, lastDelta int64
}

// scan fills window with the next records and returns the part it used. It
// reports false if they are malformed.
func (s *scanner) scan(window []record) ([]record, bool) {
	if s.remaining < 0 {
		return nil, false
	}
	window = window[:min(int64(len(window)), s.remaining)]
	var previousHeaders []byte
	for i := range window {
		r := &window[i]
		if r.whole = field(s.body, s.at); r.whole.to == broken {
			return nil, false
		}
		data := s.body[r.whole.from:r.whole.to]
		at := 1 // past the attributes, which are unused
		r.timeDelta, at = varint(data, at)
		r.offsetDelta, at = varint(data, at)
		r.key = field(data, at)
		r.value = field(data, r.key.to)
		if r.value.to >= len(data) || r.offsetDelta < s.nextDelta || r.offsetDelta > s.lastDelta {
			return nil, false
		}
		headers := data[r.value.to:]
		if r.sameHeaders = bytes.Equal(headers, previousHeaders); !r.sameHeaders && !wellFormedHeaders(headers) {
			return nil, false
		}
		s.at, s.nextDelta, previousHeaders = r.whole.to, r.offsetDelta+1, headers
	}
	s.remaining -= int64(len(window))
	return window, s.remaining > 0 || s.at == len(s.body)
}

// wellFormed checks the records that remain, without moving s.
func (s scanner) wellFormed(window []record) bool {
	for s.remaining > 0 {
		if _, ok := s.scan(window); !ok {
			return false
		}
	}
	return true
}

func wellFormedHeaders(headers []byte) bool {
	count, at := varint(headers, 0)
	for ; count > 0 && at != broken; count-- {
		at = field(headers, field(headers, at).to).to
	}
	return at != broken
}
