// Package redact masks the secrets that turn up in apiserver logs.
package redact

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"klaxon/enrich/internal/bytescan"
	"klaxon/enrich/internal/text"
)

// Mask replaces a secret. It needs no escaping inside a JSON or Go string.
const Mask = "[REDACTED]"

// span is a part of the text to mask.
type span struct{ start, end int }

// Compile compiles the user's patterns.
func Compile(patterns []string) ([]*regexp.Regexp, error) {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		var err error
		if compiled[i], err = regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("--redact %q: %w; the syntax is RE2", pattern, err)
		}
	}
	return compiled, nil
}

// Redactor is one goroutine's scratch space.
type Redactor struct {
	// Patterns are masked too: a pattern's first group, or else its whole match.
	Patterns []*regexp.Regexp

	blocks      []bytescan.Block
	marks       []uint64
	occurrences []occurrence
	spans       []span
}

// Redact returns s as valid UTF-8 with its secrets masked: s itself if that
// changes nothing, or else a copy in arena.
func (r *Redactor) Redact(arena *text.Arena, s string) string {
	suspected := r.screen(s)
	if suspected.unusual && !utf8.ValidString(s) {
		s = arena.ValidUTF8(s)
		suspected = r.screen(s)
	}
	return r.mask(arena, s, r.keywordsIn(s), suspected)
}

func (r *Redactor) mask(arena *text.Arena, s string, occurrences []occurrence, suspected suspicion) string {
	r.spans = r.spans[:0]
	covered := 0
	for _, o := range occurrences {
		if o.at >= covered { // a keyword inside a secret needs no second look, which keeps this linear
			k := &keywords[o.keyword]
			found := k.secret(s, o.at, o.at+len(k.word))
			covered = max(covered, found.end)
			r.add(found)
		}
	}
	if suspected.jwt {
		r.findAround(s, 'J', jwt)
	}
	if suspected.bootstrapToken {
		r.findAround(s, '.', bootstrapToken)
	}
	if suspected.unusual {
		r.findAround(s, '@', urlPassword)
		r.findAround(s, '|', hexDumpRow)
		r.findKeyLines(s)
	} else {
		r.findKeyLine(s, len(s))
	}
	for _, pattern := range r.Patterns {
		for _, at := range pattern.FindAllStringSubmatchIndex(s, -1) {
			if len(at) > 2 && at[2] >= 0 {
				at = at[2:]
			}
			r.add(span{at[0], at[1]})
		}
	}
	if len(r.spans) == 0 {
		return s
	}

	slices.SortFunc(r.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	mark, done := arena.Mark(), 0
	for i, secret := range r.spans {
		if i == 0 || secret.start > done {
			arena.Add(s[done:secret.start])
			arena.Add(Mask)
		}
		done = max(done, secret.end)
	}
	arena.Add(s[done:])
	return arena.Since(mark)
}

func (r *Redactor) add(secret span) {
	if secret.end > secret.start {
		r.spans = append(r.spans, secret)
	}
}

// findAround tries shape at each occurrence of a byte that it must contain.
func (r *Redactor) findAround(s string, c byte, shape func(s string, at int) span) {
	for at := 0; at < len(s); {
		next := strings.IndexByte(s[at:], c)
		if next < 0 {
			return
		}
		found := shape(s, at+next)
		r.add(found)
		at = max(at+next+1, found.end)
	}
}

// findKeyLines masks the lines of a PEM body on their own merits, since the line
// that introduces them may be in another partition.
func (r *Redactor) findKeyLines(s string) {
	for at := 0; at < len(s); at++ {
		line := text.FirstLine(s[at:])
		at += len(line)
		r.findKeyLine(line, at)
	}
}

func (r *Redactor) findKeyLine(line string, end int) {
	const fullLine, shortestTail = 64, 12
	for line != "" && (line[0] == ' ' || line[0] == '\t') {
		line = line[1:]
	}
	if len(line) > fullLine || len(line) < shortestTail || len(line)%4 != 0 {
		return
	}
	isTail := len(line) < fullLine && strings.IndexByte(line, '=') >= len(line)-2
	if (isTail || len(line) == fullLine && !text.IsHex(line)) && runEnd(line, 0, &base64Bytes) == len(line) {
		r.add(span{end - len(line), end})
	}
}
