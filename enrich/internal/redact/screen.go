package redact

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"klaxon/enrich/internal/bytescan"
	"klaxon/enrich/internal/text"
)

// The sets of bytes that tell which shapes are worth looking for.
const (
	ordinaryBytes = iota // all ASCII but the anchors of the rare shapes
	lowerAlnumBytes
	dotBytes
	jwtBytes
)

var screenSets = bytescan.NewSets([...]func(byte) bool{
	ordinaryBytes:   func(c byte) bool { return c != '@' && c != '|' && c != '\n' },
	lowerAlnumBytes: func(c byte) bool { return text.IsDigit(c) || c-'a' < 26 },
	dotBytes:        func(c byte) bool { return c == '.' },
	jwtBytes:        func(c byte) bool { return c == 'J' },
})

// suspicion says what a text may hold. Most hold none of it.
type suspicion struct {
	// unusual is an @, a bar, a further line, or a byte that isn't ASCII.
	unusual, jwt, bootstrapToken bool
}

func (r *Redactor) screen(s string) suspicion {
	r.blocks = screenSets.Mark(r.blocks, s)
	var ordinary int
	var jwt, token, nextLower uint64
	for i := len(r.blocks) - 1; i >= 0; i-- {
		block := &r.blocks[i]
		lower := block[lowerAlnumBytes]
		// A dot before exactly sixteen, of which every other one is looked at.
		dots := block[dotBytes] &^ (lower>>17 | nextLower<<47)
		dots &= (lower>>2 | nextLower<<62) & (lower>>4 | nextLower<<60) & (lower>>6 | nextLower<<58) & (lower>>8 | nextLower<<56)
		dots &= (lower>>10 | nextLower<<54) & (lower>>12 | nextLower<<52) & (lower>>14 | nextLower<<50) & (lower>>16 | nextLower<<48)
		ordinary, jwt, token, nextLower = ordinary+bits.OnesCount64(block[ordinaryBytes]), jwt|block[jwtBytes], token|dots, lower
	}
	return suspicion{unusual: ordinary < len(s), jwt: jwt != 0, bootstrapToken: token != 0}
}

// The sieve looks for each keyword's middle, as they begin and end like common words.
func middleOf(word string) int { return (len(word) - bytescan.SieveWidth) / 2 }

// keywordsByMiddle has the keywords' indexes by the first letter of that middle.
var keywordSieve, keywordsByMiddle = func() (_ *bytescan.Sieve, byMiddle [32][]int) {
	var middles []string
	for i, k := range keywords {
		middle := k.word[middleOf(k.word):][:bytescan.SieveWidth]
		middles, byMiddle[middle[0]&31] = append(middles, middle), append(byMiddle[middle[0]&31], i)
	}
	slices.Sort(middles)
	return bytescan.NewSieve(slices.Compact(middles)), byMiddle
}()

// occurrence is a keyword's place in a text.
type occurrence struct{ keyword, at int }

// keywordsIn returns the occurrences in the order of the text.
func (r *Redactor) keywordsIn(s string) []occurrence {
	found := r.occurrences[:0]
	r.marks = keywordSieve.Mark(r.marks, s)
	for block, marks := range r.marks {
		for ; marks != 0; marks &= marks - 1 {
			middle := block*bytescan.BlockBytes + bits.TrailingZeros64(marks)
			for _, keyword := range keywordsByMiddle[s[middle]&31] {
				word := keywords[keyword].word
				if at := middle - middleOf(word); at >= 0 && at+len(word) <= len(s) &&
					s[at]&31 == word[0]&31 && strings.EqualFold(s[at:at+len(word)], word) {
					found = append(found, occurrence{keyword, at})
				}
			}
		}
	}
	if len(found) > 1 {
		slices.SortStableFunc(found, func(a, b occurrence) int { return cmp.Compare(a.at, b.at) })
	}
	r.occurrences = found
	return found
}
