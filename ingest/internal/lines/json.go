package lines

import "strings"

const maxJSONDepth = 1000

type jsonState int

const (
	jsonIncomplete jsonState = iota
	jsonComplete
	jsonInvalid
)

// expectation is the set of tokens that may come next.
type expectation uint8

const (
	wantValue expectation = 1 << iota
	wantKey
	wantColon
	wantComma
	wantClose
)

// jsonScanner finds the end of a JSON object that arrives in pieces, in
// constant memory, which encoding/json cannot. It checks the structure, so that
// text fails within a few bytes, but not the spelling of numbers and escapes.
type jsonScanner struct {
	closers                      []byte
	want                         expectation
	inString, escaped, inLiteral bool
	overLines                    bool
	// spread says that the object has had a line end in it.
	spread bool
}

func (j *jsonScanner) reset(overLines bool) {
	*j = jsonScanner{closers: j.closers[:0], want: wantValue, overLines: overLines}
}

// scan returns how many of data's bytes belong to the object.
func (j *jsonScanner) scan(data []byte) (int, jsonState) {
	for i := 0; i < len(data); i++ {
		if !j.inString {
			if !j.token(data[i]) {
				return i, jsonInvalid
			}
			if len(j.closers) == 0 {
				return i + 1, jsonComplete
			}
			continue
		}
		for !j.escaped && i < len(data)-1 && data[i] > '"' && data[i] != '\\' {
			i++
		}
		switch c := data[i]; {
		case c == '\n' || c == '\r':
			return i, jsonInvalid
		case j.escaped:
			j.escaped = false
		default:
			j.escaped, j.inString = c == '\\', c != '"'
		}
	}
	return len(data), jsonIncomplete
}

// token takes one byte outside a string and reports whether it fits.
func (j *jsonScanner) token(c byte) bool {
	want, wasLiteral := j.want, j.inLiteral
	j.inLiteral = false
	switch c {
	case ' ', '\t':
		return true
	case '\r', '\n':
		j.spread = true
		return j.overLines
	case '"':
		j.inString, j.want = true, wantComma|wantClose
		if want&wantKey != 0 {
			j.want = wantColon
		}
		return want&(wantKey|wantValue) != 0
	case ':':
		j.want = wantValue
		return want&wantColon != 0
	case ',':
		if j.want = wantValue; j.closers[len(j.closers)-1] == '}' {
			j.want = wantKey
		}
		return want&wantComma != 0
	case '{':
		j.closers, j.want = append(j.closers, '}'), wantKey|wantClose
		return want&wantValue != 0 && len(j.closers) <= maxJSONDepth
	case '[':
		j.closers, j.want = append(j.closers, ']'), wantValue|wantClose
		return want&wantValue != 0 && len(j.closers) <= maxJSONDepth
	case '}', ']':
		closer := j.closers[len(j.closers)-1]
		j.closers, j.want = j.closers[:len(j.closers)-1], wantComma|wantClose
		return want&wantClose != 0 && c == closer
	}
	j.inLiteral, j.want = true, wantComma|wantClose
	return (wasLiteral || want&wantValue != 0) && strings.IndexByte("0123456789.-+Etruefalsn", c) >= 0
}

// appendCompact appends JSON without the space between its tokens.
func appendCompact(dst, object []byte) []byte {
	inString, escaped := false, false
	for _, c := range object {
		switch {
		case escaped:
			escaped = false
		case c == '"':
			inString = !inString
		case inString:
			escaped = c == '\\'
		case c <= ' ':
			continue
		}
		dst = append(dst, c)
	}
	return dst
}
