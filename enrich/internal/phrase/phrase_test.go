package phrase

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// TestAgreesWithPlainSearch uses a tiny alphabet, so that phrases overlap and repeat.
func TestAgreesWithPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "abA"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 2000 {
		text, shortest := word(20+random.IntN(20)*random.IntN(20)), MinLength+random.IntN(10)
		phrases := []string{word(shortest)}
		for range 5 {
			length := shortest + random.IntN(4)
			at := random.IntN(len(text) - length + 1)
			phrases = append(phrases, text[at:at+length])
		}
		var want []Match
		for id, p := range phrases {
			for at := 0; at+len(p) <= len(text); at++ {
				if strings.HasPrefix(text[at:], p) {
					want = append(want, Match{id, at})
				}
			}
		}
		got := NewIndex(phrases).AppendMatches(nil, text)
		slices.SortFunc(got, func(a, b Match) int { return cmp.Or(a.Phrase-b.Phrase, a.At-b.At) })
		if !slices.Equal(got, want) {
			t.Fatalf("%q in %q: got %v, want %v", phrases, text, got, want)
		}
	}
}
