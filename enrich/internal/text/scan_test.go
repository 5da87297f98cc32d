package text

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func plainQuoteEnd(s string, open int) int {
	for i := open + 1; i < len(s); i++ {
		switch s[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return -1
}

func TestQuoteEndAgreesWithItsPlainTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	const alphabet = "\"\\\\aaaaaaaaaaaa!#[]\xa2\xdc\x00"
	for range 50_000 {
		s := []byte{'"'}
		for range random.IntN(40) {
			s = append(s, alphabet[random.IntN(len(alphabet))])
		}
		if got, want := QuoteEnd(string(s), 0), plainQuoteEnd(string(s), 0); got != want {
			t.Fatalf("%q: got %d, want %d", s, got, want)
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
