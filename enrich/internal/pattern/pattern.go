// Package pattern masks the variable parts of a message. A pattern depends on
// its message alone, so every worker finds the same one.
package pattern

import (
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/zeebo/xxh3"

	"klaxon/enrich/internal/text"
)

// Wildcard stands for a variable part.
const Wildcard = "<*>"

// Text past these lengths is left out: it is mostly dumped objects.
const (
	maxPattern = 240
	maxScanned = 1024
)

// Bits that say what a byte does in a word. A byte with none ends the word.
const (
	plain    = 1 << iota
	variable // makes its word a value: an address, a path, a number
	inner    // does so too, unless it ends the word
)

var roles = func() (roles [256]uint8) {
	for c := '!'; c < 256; c++ {
		roles[c] = plain
	}
	for _, c := range `"',;()[]{}<>=|` + "\x7f" {
		roles[c] = 0
	}
	for _, c := range `0123456789/@*\%` {
		roles[c] = variable
	}
	roles['.'], roles[':'] = inner, inner
	return roles
}()

// marks are the bytes without which no word is a value: those in it, and those
// that come before it.
var marks = func() (marks [256]bool) {
	for c, role := range roles {
		marks[c] = role&(variable|inner) != 0 || c == '=' || c == '"' || c == '\''
	}
	return marks
}()

// Of returns the pattern of message's first line, built in arena. subject, if
// not empty, is masked too.
func Of(arena *text.Arena, message, subject string) string {
	s := text.FirstLine(text.Head(message, maxScanned))
	subjectAt := -1
	if subject != "" {
		subjectAt = strings.Index(s, subject)
	}
	mark := arena.Mark()
	copied := 0 // s[:copied], which ends with a value, is in the arena
	// Most words are constant, so this leaps from one mark to the next.
	for i := 0; arena.Mark()-mark < maxPattern; {
		from, limit := i, len(s)
		if subjectAt >= i {
			limit = subjectAt
		}
		if i += nextMark(s[i:limit]); i == len(s) {
			break
		}
		start := i
		if roles[s[i]] == 0 {
			start++
		} else {
			for start > from && roles[s[start-1]] != 0 {
				start--
			}
		}
		var seen uint8
		for i = start; i < len(s) && roles[s[i]] != 0; i++ {
			seen |= roles[s[i]]
		}
		end := i
		for end > start && roles[s[end-1]] == inner {
			end--
		}
		if end == start || !isValue(s, start, end, seen) && (start != subjectAt || end-start != len(subject)) {
			continue
		}
		if copied == 0 || !onlySeparators(s[copied:start]) { // a list of any length is one value
			arena.Add(s[copied:start])
			arena.Add(Wildcard)
		}
		copied = end
	}
	arena.Add(s[copied:min(len(s), copied+maxPattern+1)])
	return strings.TrimRight(text.Head(arena.Since(mark), maxPattern), " ")
}

func nextMark(s string) int {
	for i := range len(s) {
		if marks[s[i]] {
			return i
		}
	}
	return len(s)
}

func isValue(s string, start, end int, seen uint8) bool {
	word := s[start:end]
	if start > 0 {
		before := s[start-1]
		// A quoted single word is a name, unless it is the message itself.
		if before == '=' || start > 1 && (before == '"' || before == '\'') && end < len(s) && s[end] == before {
			return true
		}
	}
	if seen&variable != 0 {
		switch word {
		case "x509", "etcd3", "http2", "i/o", "IPv4", "IPv6", "net/http", "base64", "accept4", "V3":
			return false
		}
		return true
	}
	var dotted, capital bool
	for i := 0; seen&inner != 0 && i < len(word); i++ {
		if word[i] == ':' {
			return true
		}
		dotted, capital = dotted || word[i] == '.', capital || word[i]-'A' < 26
	}
	// Go identifiers have capitals; host and group names don't.
	return dotted && !capital
}

func onlySeparators(s string) bool {
	for i := range len(s) {
		if c := s[i]; c != ' ' && c != ',' && c != '>' && c != ':' && c != '=' {
			return false
		}
	}
	return true
}

// ID returns a pattern's 16-digit id, built in arena.
func ID(arena *text.Arena, pattern string) string {
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], xxh3.HashString(pattern))
	mark := arena.Mark()
	arena.Buf = hex.AppendEncode(arena.Buf, sum[:])
	return arena.Since(mark)
}
