// Package jsonscan walks JSON text without building a tree. It checks
// structure only as far as it must to find each value's end.
package jsonscan

import (
	"errors"
	"strconv"

	"klaxon/enrich/internal/bytescan"
	"klaxon/enrich/internal/text"
)

// MaxDepth is above the deepest CRD schemas that audit events carry.
const MaxDepth = 512

// The ways in which a scan fails.
var (
	ErrSyntax  = errors.New("not JSON")
	ErrTooDeep = errors.New("JSON nested deeper than " + strconv.Itoa(MaxDepth) + " levels")
)

// Scanner is a cursor in JSON text. After an error it finds nothing more.
type Scanner struct {
	Text string
	Pos  int
	Err  error
	// Bare, if set, says that the latest Value was a string with no escape.
	Bare bool
}

// Peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.Pos < len(s.Text); s.Pos++ {
		if c := s.Text[s.Pos]; c > ' ' {
			return c
		}
	}
	return 0
}

// Enter steps into the next value if it begins with open, which is '{' or '['.
func (s *Scanner) Enter(open byte) bool {
	if s.Peek() != open {
		return false
	}
	s.Pos++
	return true
}

// Key returns the entered object's next key, still escaped, and stands before
// its value. At the object's end it steps out and returns false.
func (s *Scanner) Key() (string, bool) {
	// Shippers write no white space, so this first tries ,"key": as it stands.
	json, open := s.Text, s.Pos
	if open < len(json) && json[open] == ',' {
		open++
	}
	if open < len(json) && json[open] == '"' {
		rest := json[open+1:]
		if length, _ := bytescan.ClosingQuote(rest); length >= 0 && length+1 < len(rest) && rest[length+1] == ':' {
			s.Pos = open + length + len(`"":`)
			return rest[:length], true
		}
	}
	return s.spacedKey()
}

func (s *Scanner) spacedKey() (string, bool) {
	if !s.more('}') {
		return "", false
	}
	if s.Peek() != '"' {
		s.fail(ErrSyntax)
		return "", false
	}
	key := s.Value()
	if !s.Enter(':') {
		s.fail(ErrSyntax)
		return "", false
	}
	return key[1 : len(key)-1], true
}

// Element reports whether the entered array has another value. At its end it
// steps out.
func (s *Scanner) Element() bool { return s.more(']') }

func (s *Scanner) more(closer byte) bool {
	switch s.Peek() {
	case ',':
		s.Pos++
	case closer:
		s.Pos++
		return false
	case 0:
		s.fail(ErrSyntax)
		return false
	}
	return true
}

// Value returns the next value's text, with its quotes or brackets.
func (s *Scanner) Value() string {
	if rest := s.Text[s.Pos:]; rest != "" && rest[0] == '"' { // as most are, with no space before
		if length, bare := bytescan.ClosingQuote(rest[1:]); length >= 0 {
			s.Pos, s.Bare = s.Pos+length+2, bare
			return rest[:length+2]
		}
	}
	return s.anyValue()
}

func (s *Scanner) anyValue() string {
	s.Bare = false
	first := s.Peek()
	start, end := s.Pos, s.Pos
	switch first {
	case '"':
		end = text.QuoteEnd(s.Text, start)
	case '{', '[':
		var depth int
		if end, depth = text.BracketEnd(s.Text, start); depth > MaxDepth {
			s.fail(ErrTooDeep)
			return ""
		}
	default:
		for json := s.Text; end < len(json) && inLiteral[json[end]]; {
			end++
		}
	}
	if end <= start {
		s.fail(ErrSyntax)
		return ""
	}
	s.Pos = end
	return s.Text[start:end]
}

// inLiteral has the bytes of numbers, true, false and null.
var inLiteral = func() (set [256]bool) {
	for c := range byte(0x80) {
		set[c] = text.IsAlnum(c) || c == '+' || c == '-' || c == '.'
	}
	return set
}()

func (s *Scanner) fail(err error) {
	if s.Err == nil {
		s.Err = err
	}
	s.Pos = len(s.Text)
}

// IsString reports whether a value's text is a string.
func IsString(value string) bool { return value != "" && value[0] == '"' }

// Scalar returns a string's content or a number's or boolean's text, and ""
// for null, objects and arrays.
func Scalar(arena *text.Arena, value string) string {
	switch {
	case IsString(value):
		return arena.Unescape(value[1 : len(value)-1])
	case value == "" || value == "null" || value[0] == '{' || value[0] == '[':
		return ""
	}
	return value
}

// Field returns the value of key in an object's text, or "".
func Field(object, key string) string {
	s := Scanner{Text: object}
	if !s.Enter('{') {
		return ""
	}
	for name, ok := s.Key(); ok; name, ok = s.Key() {
		if value := s.Value(); name == key {
			return value
		}
	}
	return ""
}

// Elements yields the values in an array's text. Anything else has none.
func Elements(array string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		s := Scanner{Text: array}
		for more := s.Enter('['); more && s.Element(); {
			value := s.Value()
			more = value != "" && yield(value)
		}
	}
}
