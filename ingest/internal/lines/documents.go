package lines

import (
	"bytes"

	"klaxon/ingest/internal/batches"
)

// runTogether reports whether a line may be several JSON objects.
func runTogether(line []byte) bool {
	if len(line) == 0 || line[0] != '{' {
		return false
	}
	for {
		i := bytes.IndexByte(line, '}')
		if i < 0 {
			return false
		}
		for line = line[i+1:]; len(line) > 0 && line[0] == ' '; {
			line = line[1:]
		}
		if len(line) > 0 && line[0] == '{' {
			return true
		}
	}
}

// splitDocuments emits JSON objects for as long as they follow each other, and
// reports whether there were any. Objects may be spread over lines or be the
// elements of an array only at the start of a file.
//
// Nothing is consumed until it has proved to be JSON, so whatever is not is
// left to be read as lines.
func (s *splitter) splitDocuments(atStart bool) (found bool) {
	inArray, spread := false, false
	for {
		at, c := s.skipSpace(0, inArray || spread || atStart && !found)
		opensArray := c == '[' && atStart && !inArray
		switch {
		case inArray && c == ']':
			s.consume(at + 1)
			inArray = false
			continue
		case opensArray, inArray && c == ',':
			at, c = s.skipSpace(at+1, true)
		}
		if c != '{' {
			return found
		}
		inArray = inArray || opensArray
		end, state := s.scanObject(at, atStart)
		if state == jsonInvalid {
			return found
		}
		spread = spread || inArray || s.json.spread
		switch {
		case state == jsonIncomplete:
			s.consume(at + 1)
			s.rejectObject(end - at - 1)
		case !found && !s.startsDocument(end, inArray):
			return false
		default:
			s.consume(at + 1)
			s.emitObject(s.buffer[s.start-1 : s.start+end-at-1])
			s.consumeObject(end - at - 1)
		}
		found = true
	}
}

// skipSpace looks ahead from the at-th unread byte to the first that is not
// space. It returns 0 for the byte if there is none within reach.
func (s *splitter) skipSpace(at int, overLines bool) (int, byte) {
	for ; at <= MaxLine && (at < len(s.unread()) || s.fill()); at++ {
		if c := s.unread()[at]; c != ' ' && c != '\t' && (!overLines || c != '\r' && c != '\n') {
			return at, c
		}
	}
	return at, 0
}

// scanObject looks ahead over the object that starts at the at-th unread byte.
// It is incomplete only if it is longer than MaxLine.
func (s *splitter) scanObject(at int, overLines bool) (end int, state jsonState) {
	s.json.reset(overLines)
	for end = at; end-at < MaxLine; {
		if end == len(s.unread()) && !s.fill() {
			return end, jsonInvalid
		}
		n, state := s.json.scan(s.unread()[end:min(len(s.unread()), at+MaxLine)])
		if end += n; state != jsonIncomplete {
			return end, state
		}
	}
	return end, jsonIncomplete
}

// startsDocument judges the first object by what follows it, to tell a document
// from a JSON line and from text that merely begins like one.
func (s *splitter) startsDocument(end int, inArray bool) bool {
	at, c := s.skipSpace(end, inArray)
	switch {
	case inArray && c == ',':
		_, c = s.skipSpace(at+1, true)
		return c == '{' || c == 0
	case inArray && c == ']':
		_, c = s.skipSpace(at+1, false)
		return c == '[' || c == '\r' || c == '\n' || c == 0
	case inArray:
		return c == 0
	}
	return c == '{' || s.json.spread
}

// emitObject puts an object on one line, because later stages take each line of
// a message by itself.
func (s *splitter) emitObject(object []byte) {
	if s.json.spread {
		s.compact = appendCompact(s.compact[:0], object)
		object = s.compact
	}
	s.emit(s.line, object, "")
}

func (s *splitter) consumeObject(n int) {
	if s.json.spread {
		s.consume(n)
	} else {
		s.consumeText(n)
	}
}

// rejectObject passes over the rest of an object that is too long. Its opening
// brace is consumed, and the scanner has seen the next scanned bytes.
func (s *splitter) rejectObject(scanned int) {
	line, length := s.line, 1+scanned
	prefix := appendCompact(nil, s.buffer[s.start-1:][:batches.RejectedPrefix])
	s.consumeObject(scanned)
	for state := jsonIncomplete; state == jsonIncomplete && (s.start < s.end || s.fill()); {
		scanned, state = s.json.scan(s.unread())
		s.consumeObject(scanned)
		length += scanned
	}
	s.emit(line, prefix, tooLong("JSON object", length))
}
