// Package lines cuts a log file, however it was saved, into lines.
package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"klaxon/ingest/internal/batches"
)

const (
	// MaxLine is the length past which a line is rejected.
	MaxLine    = 4 << 20
	firstBytes = 256 << 10
)

// Emit receives one non-blank line, which is valid during the call. If rejected
// is set, it is why text holds only the line's start. To stop the splitter,
// make its source fail.
type Emit func(number int64, text []byte, rejected string)

// splitter reads into buffer[end:] and consumes from buffer[start:].
type splitter struct {
	source     io.Reader
	emit       Emit
	buffer     []byte
	start, end int
	err        error
	// buffer[start:nextLF] is known to hold no LF, and likewise for CR, so
	// that neither search passes over the same bytes twice.
	nextLF, nextCR int

	line int64
	// returns counts the CRs just consumed: each ends a line, unless an LF
	// follows and makes one line end of them all.
	returns int64
	json    jsonScanner
	compact []byte
}

// Split emits the lines of source, numbered from 1, until it ends (nil) or fails.
func Split(source io.Reader, emit Emit) error {
	s := &splitter{source: source, emit: emit, buffer: make([]byte, firstBytes), line: 1}
	s.skipPreamble()
	s.splitDocuments(true)
	for s.splitLine() {
		s.splitPlainLines()
	}
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

func (s *splitter) unread() []byte { return s.buffer[s.start:s.end] }

// fill reads more, and reports whether it got any. Callers keep what is unread
// from growing much past MaxLine.
func (s *splitter) fill() bool {
	if s.start > 0 {
		s.end = copy(s.buffer, s.unread())
		s.start, s.nextLF, s.nextCR = 0, max(s.nextLF-s.start, 0), max(s.nextCR-s.start, 0)
	}
	if s.end == len(s.buffer) {
		s.buffer = append(s.buffer, make([]byte, min(len(s.buffer), MaxLine/4))...)
	}
	for s.err == nil {
		var n int
		if n, s.err = s.source.Read(s.buffer[s.end:]); n > 0 {
			s.end += n
			return true
		}
	}
	return false
}

// skipPreamble drops a BOM, and the hole that a writer without O_APPEND leaves
// at the start of a file that was truncated.
func (s *splitter) skipPreamble() {
	for s.start < s.end || s.fill() {
		if s.start = s.end - len(bytes.TrimLeft(s.unread(), "\x00")); s.start < s.end {
			break
		}
	}
	for len(s.unread()) < len(utf8BOM) && bytes.HasPrefix([]byte(utf8BOM), s.unread()) {
		if !s.fill() {
			break
		}
	}
	if bytes.HasPrefix(s.unread(), []byte(utf8BOM)) {
		s.start += len(utf8BOM)
	}
}

// consume passes over n bytes and counts their line ends.
func (s *splitter) consume(n int) {
	for _, c := range s.buffer[s.start : s.start+n] {
		switch c {
		case '\r':
			s.returns++
		case '\n':
			s.line, s.returns = s.line+1, 0
		default:
			s.line, s.returns = s.line+s.returns, 0
		}
	}
	s.start += n
}

// consumeText passes over n bytes that hold no line end.
func (s *splitter) consumeText(n int) {
	if n > 0 {
		s.line, s.returns, s.start = s.line+s.returns, 0, s.start+n
	}
}

// lineLength returns how many unread bytes precede the next line end, if any.
func (s *splitter) lineLength() (n int, ended bool) {
	s.nextLF = s.find('\n', s.nextLF)
	s.nextCR = s.find('\r', s.nextCR)
	at := min(s.nextLF, s.nextCR)
	return at - s.start, at < s.end
}

func (s *splitter) find(c byte, from int) int {
	if from = max(from, s.start); from == s.end || s.buffer[from] == c {
		return from
	}
	if i := bytes.IndexByte(s.buffer[from:s.end], c); i >= 0 {
		return from + i
	}
	return s.end
}

// splitLine deals with the next line and reports whether there was one.
func (s *splitter) splitLine() bool {
	n, ended := s.lineLength()
	for !ended && n <= MaxLine && s.fill() {
		n, ended = s.lineLength()
	}
	if n == 0 && !ended {
		return false
	}
	if n > MaxLine || runTogether(s.unread()[:n]) {
		if s.splitDocuments(false) {
			return true
		}
		n, ended = s.lineLength()
	}
	if n > MaxLine {
		s.rejectLine()
		return true
	}
	// Files that were joined with cat have a BOM each.
	text := bytes.TrimPrefix(s.unread()[:n], []byte(utf8BOM))
	s.consumeText(n)
	switch {
	case blank(text):
	case ended || errors.Is(s.err, io.EOF):
		s.emit(s.line, text, "")
	default:
		s.emit(s.line, text[:min(len(text), batches.RejectedPrefix)], "the line is cut short by damage to the file")
	}
	if ended {
		s.consume(1)
	}
	return true
}

// splitPlainLines does what splitLine would with the usual lines: those that are
// in the buffer whole, end in LF alone, and begin with a printed ASCII character.
func (s *splitter) splitPlainLines() {
	s.nextCR = s.find('\r', s.nextCR)
	for rest := s.buffer[s.start:min(s.nextCR, s.start+MaxLine)]; s.returns == 0; s.line++ {
		if len(rest) == 0 || rest[0] <= ' ' || rest[0] > '~' || rest[0] == '{' {
			return
		}
		n := bytes.IndexByte(rest, '\n')
		if n < 0 {
			return
		}
		s.emit(s.line, rest[:n], "")
		s.start, rest = s.start+n+1, rest[n+1:]
	}
}

func (s *splitter) rejectLine() {
	prefix := bytes.Clone(s.unread()[:batches.RejectedPrefix])
	length, empty := 0, true
	for {
		n, ended := s.lineLength()
		empty = empty && blank(s.unread()[:n])
		s.consumeText(n)
		if length += n; ended || !s.fill() {
			break
		}
	}
	if !empty {
		s.emit(s.line, prefix, tooLong("line", length))
	}
}

func tooLong(what string, length int) string {
	return fmt.Sprintf("%s of %d bytes is past the limit of %d MiB", what, length, MaxLine>>20)
}

func blank(text []byte) bool {
	for _, c := range text {
		if c != ' ' && (c < '\t' || c > '\r') {
			return false
		}
	}
	return true
}
