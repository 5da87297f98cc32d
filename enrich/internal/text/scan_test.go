package text

import (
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
