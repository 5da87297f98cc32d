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
	if len(r.blocks) > 0 {
		r.blocks[len(r.blocks)-1][ordinaryBytes] |= ^uint64(1) << ((len(s) - 1) % bytescan.BlockBytes)
	}
	ordinary := ^uint64(0)
	var jwt, token, dotsBefore, carry uint64
	for i := range r.blocks {
		block := &r.blocks[i]
		dots, lower := block[dotBytes], block[lowerAlnumBytes]
		// A run that follows a dot, and ends sixteen bytes after some dot. Adding a
		// run's first bit carries one past its end.
		var ends uint64
		ends, carry = bits.Add64(lower, lower&(dots<<1|dotsBefore>>63), carry)
		token |= ends &^ lower & (dots<<17 | dotsBefore>>47)
		ordinary, jwt, dotsBefore = ordinary&block[ordinaryBytes], jwt|block[jwtBytes], dots
	}
	token |= carry & (dotsBefore >> 47)
	return suspicion{unusual: ^ordinary != 0, jwt: jwt != 0, bootstrapToken: token != 0}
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
