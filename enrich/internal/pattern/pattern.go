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

// Of returns the pattern of message's first line, built in arena. subject, if
// not empty, is masked too.
func Of(arena *text.Arena, message, subject string) string {
	s := text.FirstLine(text.Head(message, maxScanned))
	mark := arena.Mark()
	// s[:copied] is in the arena; lastValue is where the latest masked value ends.
	copied, lastValue := 0, -1
	i := 0
	for i < len(s) && arena.Mark()-mark+i-copied < maxPattern {
		if roles[s[i]] == 0 {
			i++
			continue
		}
		start := i
		var seen uint8
		for ; i < len(s) && roles[s[i]] != 0; i++ {
			seen |= roles[s[i]]
		}
		end := i
		if seen&inner != 0 {
			for end > start && roles[s[end-1]] == inner {
				end--
			}
		}
		if end == start || !isValue(s, start, end, seen) && s[start:end] != subject {
			continue
		}
		if lastValue < 0 || !onlySeparators(s[lastValue:start]) { // a list of any length is one value
			arena.Add(s[copied:start])
			arena.Add(Wildcard)
		}
		copied, lastValue = end, end
	}
	arena.Add(text.Head(s[copied:i], maxPattern))
	return strings.TrimRight(arena.Since(mark), " ")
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
	if seen&inner != 0 && strings.ContainsAny(word, ".:") {
		// Go identifiers have capitals; host, group and user names don't.
		return !strings.ContainsFunc(word, func(r rune) bool { return 'A' <= r && r <= 'Z' }) || strings.Contains(word, ":")
	}
	return false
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
