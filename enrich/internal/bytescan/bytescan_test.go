//go:build unix

package bytescan

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"
	"unsafe"
)

// guardedTexts yields texts that end at each distance from an unreadable page.
func guardedTexts(t *testing.T, piece func(*rand.Rand) string) func(func(string) bool) {
	size := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 2*size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(memory) })
	if err := syscall.Mprotect(memory[size:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	return func(yield func(string) bool) {
		for gap := range 200 {
			for at := size - 500; at < size; {
				at += copy(memory[at:size], piece(random))
			}
			for length := range 200 {
				if !yield(unsafe.String(unsafe.SliceData(memory[size-gap-length:]), length)) {
					return
				}
			}
		}
	}
}

func anyByte(random *rand.Rand) string { return string([]byte{byte(random.IntN(256))}) }

func TestSetsMarkTheirBytes(t *testing.T) {
	members := [...]func(byte) bool{
		func(c byte) bool { return unicode.IsDigit(rune(c)) }, func(c byte) bool { return unicode.IsLetter(rune(c)) },
		func(c byte) bool { return c%3 == 0 }, func(byte) bool { return true },
	}
	sets := NewSets(members)
	var got []Block
	for s := range guardedTexts(t, anyByte) {
		want := make([]Block, (len(s)+63)/64)
		for i := range len(s) {
			for set, has := range members {
				if s[i] < 0x80 && has(s[i]) {
					want[i/64][set] |= 1 << (i % 64)
				}
			}
		}
		twin := make([]Block, len(want))
		sets.markPlainly(twin, s)
		if got = sets.Mark(got, s); !slices.Equal(got, want) || !slices.Equal(twin, want) {
			t.Fatalf("%q: got %x and %x, want %x", s, got, twin, want)
		}
	}
}

func TestASieveMissesNoWordAndAgreesWithItsPlainTwin(t *testing.T) {
	words := strings.Fields(`token "data a_key ta:ma zebra quick brown foxes jumps ov-er lazy. 01234`)
	sieve := NewSieve(words)
	var got []uint64
	for s := range guardedTexts(t, func(random *rand.Rand) string {
		word := words[random.IntN(len(words))]
		return []string{word, strings.ToUpper(word), word[:3], word[3:], anyByte(random)}[random.IntN(5)]
	}) {
		got = sieve.Mark(got, s)
		twin := make([]uint64, len(got))
		if sieve.markPlainly(twin, s); !slices.Equal(got, twin) {
			t.Fatalf("%q: got %x, want %x", s, got, twin)
		}
		for i := 0; i+SieveWidth <= len(s); i++ {
			if got[i/64]>>(i%64)&1 == 0 && slices.Contains(words, strings.ToLower(s[i:i+SieveWidth])) {
				t.Fatalf("%q: missed the word at %d", s, i)
			}
		}
	}
}

func TestIndexAgreesWithPackageStrings(t *testing.T) {
	parts := []string{"", "a", "ab", "aba", "bbbb", "abababb", "baaaabaaab", strings.Repeat("ab", 20)}
	for s := range guardedTexts(t, func(random *rand.Rand) string { return parts[random.IntN(len(parts))] + "c"[:random.IntN(2)] }) {
		for _, part := range parts {
			if got, want := Index(s, part), strings.Index(s, part); got != want {
				t.Fatalf("%q in %q: got %d, want %d", part, s, got, want)
			}
		}
	}
}

func TestIndexByteAndIndexPairFindTheFirst(t *testing.T) {
	pair := regexp.MustCompile(":..:")
	for s := range guardedTexts(t, func(random *rand.Rand) string { return strings.Repeat("a", random.IntN(1<<random.IntN(8))) + ":" }) {
		if got, want := IndexByte(s, ':'), strings.IndexByte(s, ':'); got != want {
			t.Fatalf("%q: got %d, want %d", s, got, want)
		}
		if got, want := IndexPair(s, ':', 3), append(pair.FindStringIndex(s), -1)[0]; got != want {
			t.Fatalf("%q: got the pair at %d, want %d", s, got, want)
		}
	}
}

func escapes(random *rand.Rand) string {
	pieces := []string{`\"`, `\"`, `\\`, `\\\\\\`, `\\\"`, `\`, "a", "!#[]\xa2\xdc\x00", strings.Repeat("b", 29)}
	return pieces[random.IntN(len(pieces))]
}

func TestClosingQuoteSkipsEscapedOnes(t *testing.T) {
	for s := range guardedTexts(t, escapes) {
		want := -1
		for i := 0; i < len(s) && want < 0; i++ {
			switch s[i] {
			case '"':
				want = i
			case '\\':
				i++
			}
		}
		got, bare := ClosingQuote(s)
		if twin := closingQuotePlainly(s); got != want || twin != want {
			t.Fatalf("%q: got %d and %d, want %d", s, got, twin, want)
		}
		if bare && strings.Contains(s[:got], `\`) {
			t.Fatalf("%q was taken to have no escape", s)
		}
	}
}

func TestAFilterPassesItsSamplesAndAgreesWithItsPlainTwin(t *testing.T) {
	random, samples := rand.New(rand.NewPCG(2, 2)), make([]uint64, 1000)
	for i := range samples {
		samples[i] = random.Uint64()
	}
	filter := NewFilter(samples)
	var strangers, passedStrangers int
	check := func(s string) {
		count := max(0, min(64, (len(s)-SampleBytes+SampleStride)/SampleStride))
		got := filter.Sift(s)
		if twin := filter.siftPlainly(s, count); got != twin {
			t.Fatalf("%q: got %x, want %x", s, got, twin)
		}
		for i := range count {
			if passed := int(got >> i & 1); !slices.Contains(samples, binary.LittleEndian.Uint64([]byte(s[i*SampleStride:]))) {
				strangers, passedStrangers = strangers+1, passedStrangers+passed
			} else if passed == 0 {
				t.Fatalf("%q: missed sample %d", s, i)
			}
		}
	}
	for s := range guardedTexts(t, func(random *rand.Rand) string {
		return string(binary.LittleEndian.AppendUint64(nil, samples[random.IntN(len(samples))])) + "abcd"[:random.IntN(5)]
	}) {
		if len(s)%5 == 0 {
			check(s)
			check(s + s)
		}
	}
	if passedStrangers*100 > strangers {
		t.Errorf("%d of %d other samples passed", passedStrangers, strangers)
	}
}

func TestAppendUnquotedAgreesWithItsPlainTwin(t *testing.T) {
	if got, rest := appendUnquotedPlainly([]byte("x"), `a\"b\\\n\"`); string(got) != `xa"b\` || rest != `\n\"` {
		t.Fatalf("got %q and %q", got, rest)
	}
	for s := range guardedTexts(t, escapes) {
		got, rest := AppendUnquoted([]byte("x"), s)
		if want, wantRest := appendUnquotedPlainly([]byte("x"), s); string(got) != string(want) || rest != wantRest {
			t.Fatalf("%q: got %q and %q, want %q and %q", s, got, rest, want, wantRest)
		}
	}
}

func TestIsPrintableAgreesWithItsPlainTwin(t *testing.T) {
	for s := range guardedTexts(t, func(random *rand.Rand) string { return strings.Repeat(" ~\x7f", random.IntN(30)) + anyByte(random) }) {
		want := !slices.ContainsFunc([]byte(s), func(c byte) bool { return c < ' ' || c >= 0x80 })
		if got, twin := IsPrintable(s), isPrintablePlainly(s); got != want || twin != want {
			t.Fatalf("%q: got %v and %v, want %v", s, got, twin, want)
		}
	}
}

func TestIsPrintableSeesEachByte(t *testing.T) {
	for length := range 100 {
		s := bytes.Repeat([]byte{' ', '~'}, 50)[:length]
		if !IsPrintable(string(s)) {
			t.Fatalf("%q is printable", s)
		}
		for at := range s {
			for _, c := range []byte{0, '\n', 0x1f, 0x80, 0xa0, 0xff} {
				if s[at] = c; IsPrintable(string(s)) {
					t.Fatalf("%q is not printable", s)
				}
			}
			s[at] = 'a'
		}
	}
}
