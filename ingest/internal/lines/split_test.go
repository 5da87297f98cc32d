package lines

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func split(t testing.TB, source io.Reader) (got []string) {
	t.Helper()
	err := Split(source, func(number int64, text []byte, rejected string) {
		if rejected != "" {
			text = fmt.Appendf(nil, "%.6s… %s", text, rejected)
		}
		got = append(got, fmt.Sprintf("%d:%s", number, text))
	})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

var cases = map[string]struct{ input, want string }{
	"empty":             {"", ""},
	"blank lines":       {"a\n\n \t\nb", "1:a|4:b"},
	"line ends":         {"a\r\nb\r\r\nc\rd\r\re\n", "1:a|2:b|3:c|4:d|6:e"},
	"BOMs":              {utf8BOM + "a\n" + utf8BOM + "b\n", "1:a|2:b"},
	"untouched":         {"  \x1b[31ma\xff \n", "1:  \x1b[31ma\xff "},
	"hole":              {"\x00\x00a\n", "1:a"},
	"JSON lines":        {"{\"a\": 1}\n{\"b\": \"}{\"}\n", `1:{"a": 1}|2:{"b": "}{"}`},
	"pretty":            {"\n{\r\n \"a\": [1, \"x \\\" y\"]\r\n}\r\n{}\n{\n \"b\": null\n}\ntext\n", `2:{"a":[1,"x \" y"]}|5:{}|6:{"b":null}|9:text`},
	"array":             {utf8BOM + "[\n  {\n    \"a\": {}\n  },\n  {\"b\": 2}\n]\n[{\"c\":3}]", `2:{"a":{}}|5:{"b": 2}|7:{"c":3}`},
	"array on one line": {`[{"a":1},{"b":2}]`, `1:{"a":1}|1:{"b":2}`},
	"run together":      {"{\"a\":1}{\"b\":2}\ntext\n{\"c\":3} {\"d\":4}{\"e\n", `1:{"a":1}|1:{"b":2}|2:text|3:{"c":3}|3:{"d":4}|3:{"e`},
	"bracketed text":    {"[pod/x] a\n[2024-01-01] b\n", "1:[pod/x] a|2:[2024-01-01] b"},
	"braced text":       {"{\n  I0304 a\n}\n", "1:{|2:  I0304 a|3:}"},
	"array, then text":  {"[{\"a\":1}] b\n", `1:[{"a":1}] b`},
	"object, then text": {"{\"a\":1} b\n", `1:{"a":1} b`},
	"cut-off JSON line": {"{\"a\":[\n{\"b\":2}\n{\"c\":3}\n", `1:{"a":[|2:{"b":2}|3:{"c":3}`},
	"cut-off array":     {"[\n{\"a\":1},\n{\n\"b\":", `2:{"a":1}|2:,|3:{|4:"b":`},
}

func TestSplit(t *testing.T) {
	for name, c := range cases {
		if got := strings.Join(split(t, strings.NewReader(c.input)), "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSplitLimits(t *testing.T) {
	long := strings.Repeat("x", MaxLine)
	for name, c := range map[string]struct{ input, want string }{
		"at the limit": {long + "\r\na", "1:" + long + "|2:a"},
		"past it":      {"a\n" + long + long + "\r\nb", "1:a|2:xxxxxx… line of 8388608 bytes is past the limit of 4 MiB|3:b"},
		"object":       {"a\n{\"k\":\"" + long + "\"}{}\nb", `1:a|2:{"k":"… JSON object of 4194312 bytes is past the limit of 4 MiB|2:{}|3:b`},
		"element":      {"[{\n\"k\":\"" + long + "\"},\n{}]", `1:{"k":"… JSON object of 4194313 bytes is past the limit of 4 MiB|3:{}`},
	} {
		if got := strings.Join(split(t, strings.NewReader(c.input)), "|"); got != c.want {
			t.Errorf("%s: got %.200q", name, got)
		}
	}
	for _, prefix := range []string{"", "text\n"} {
		const objects = MaxLine / 4
		got := split(t, strings.NewReader(prefix+strings.Repeat(`{"a":"b"}`, objects)))
		if len(got) != objects+strings.Count(prefix, "\n") {
			t.Errorf("after %q: %d lines from %d objects", prefix, len(got), objects)
		}
	}
}

// Read byte by byte, no line is ever in the buffer whole, so none takes the fast path.
func TestPlainLinesAgreeWithTheirTwin(t *testing.T) {
	pieces := []string{"text", "text\n", "text\n", "\n", "\r", "\r\n", " ", "{}", utf8BOM, "\x7f"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var input string
		for range random.IntN(20) {
			input += pieces[random.IntN(len(pieces))]
		}
		if got, want := split(t, strings.NewReader(input)), split(t, iotest.OneByteReader(strings.NewReader(input))); !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", input, got, want)
		}
	}
}

// FuzzSplit checks that the size of reads makes no difference, and that nothing
// is lost but space and an array's punctuation.
func FuzzSplit(f *testing.F) {
	for _, c := range cases {
		f.Add(c.input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		whole := split(t, strings.NewReader(input))
		if trickled := split(t, iotest.OneByteReader(strings.NewReader(input))); !slices.Equal(whole, trickled) {
			t.Fatalf("%q at once, %q byte by byte", whole, trickled)
		}
		var kept strings.Builder
		for _, line := range whole {
			_, text, _ := strings.Cut(line, ":")
			kept.WriteString(text)
		}
		if substance(kept.String()) != substance(input) {
			t.Fatalf("got %q", whole)
		}
	})
}

func substance(text string) string {
	return string(slices.DeleteFunc([]byte(text), func(c byte) bool { return strings.IndexByte(" \t\r\n\v\f\x00[],"+utf8BOM, c) >= 0 }))
}
