// Package phrase finds many fixed phrases in a text in one pass, at a cost
// that does not grow with their number.
//
// It samples the text every few bytes and looks each sample up in a hash
// table. A phrase is entered under that many consecutive substrings, so
// wherever it stands, one sample falls on one of them.
package phrase

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"klaxon/enrich/internal/text"
)

// MinLength is the shortest phrase that can be indexed.
const MinLength = 4

// LongLength is the shortest phrase that allows the widest stride.
const LongLength = 11

// Match is one occurrence of a phrase.
type Match struct{ Phrase, At int }

type entry struct {
	sample uint64
	phrase int32
	offset int32
	next   int32 // 1-based index of the next entry in the same slot
}

// Index is immutable, and so safe for concurrent use.
type Index struct {
	phrases       []string
	width, stride int
	mask          uint64
	// filter has one bit for each hash. It is so sparse that nearly every sample
	// ends there, in the fastest cache and with no mispredicted branch.
	filter  []uint64
	shift   uint
	slots   []int32 // 1-based indexes into entries, one for each 16 hashes
	entries []entry
}

// NewIndex indexes phrases of at least MinLength bytes. The shortest one
// decides how densely texts are sampled.
func NewIndex(phrases []string) *Index {
	x := &Index{phrases: phrases, width: 8, stride: 4, mask: ^uint64(0), shift: 64 - 14}
	for _, p := range phrases {
		if len(p) < LongLength {
			x.width, x.mask, x.stride = 4, 1<<32-1, min(x.stride, len(p)-3)
		}
	}
	for 1<<(64-x.shift) < 64*x.stride*len(phrases) {
		x.shift--
	}
	x.filter, x.slots = make([]uint64, 1<<(64-x.shift)/64), make([]int32, 1<<(64-x.shift)/16)

	popularity := map[uint64]int{}
	for _, p := range phrases {
		for at := 0; at+x.width <= len(p); at++ {
			popularity[x.sample(text.Bytes(p), at)]++
		}
	}
	for id, p := range phrases {
		start := x.rarestRun(p, popularity)
		for at := start; at < start+x.stride; at++ {
			sample := x.sample(text.Bytes(p), at)
			hash := hashOf(sample, x.shift)
			x.filter[hash/64] |= 1 << (hash % 64)
			slot := &x.slots[hash/16]
			x.entries = append(x.entries, entry{sample, int32(id), int32(at), *slot})
			*slot = int32(len(x.entries))
		}
	}
	return x
}

// rarestRun picks the part of p that the other phrases share least, which
// keeps the table's chains short.
func (x *Index) rarestRun(p string, popularity map[uint64]int) int {
	best, bestScore := 0, -1
	for start := 0; start+x.stride-1+x.width <= len(p); start++ {
		score := 0
		for at := start; at < start+x.stride; at++ {
			score += popularity[x.sample(text.Bytes(p), at)]
		}
		if bestScore < 0 || score < bestScore {
			best, bestScore = start, score
		}
	}
	return best
}

func (x *Index) sample(b []byte, at int) uint64 {
	if at+8 <= len(b) {
		return binary.LittleEndian.Uint64(b[at:]) & x.mask
	}
	return uint64(binary.LittleEndian.Uint32(b[at:]))
}

func hashOf(sample uint64, shift uint) uint64 { return sample * 0x9e3779b97f4a7c15 >> (shift & 63) }

// AppendMatches appends every occurrence of every phrase in s, in no
// particular order.
func (x *Index) AppendMatches(dst []Match, s string) []Match {
	if len(x.phrases) == 0 {
		return dst
	}
	b := text.Bytes(s)
	at := 0
	for at+8 <= len(b) {
		passed, next := x.sift(b, at)
		for ; passed != 0; passed &= passed - 1 {
			dst = x.appendAt(dst, s, next-(1+bits.TrailingZeros64(passed))*x.stride)
		}
		at = next
	}
	for ; at+x.width <= len(b); at += x.stride { // narrow samples at the very end
		dst = x.appendAt(dst, s, at)
	}
	return dst
}

// sift passes up to 64 samples through the filter, with no branch on the result.
// The last sample has the lowest bit. It is the hottest loop of the pipeline, and
// stands alone so that all it needs stays in registers.
//
//go:noinline
func (x *Index) sift(b []byte, at int) (passed uint64, next int) {
	filter, stride, mask, shift := x.filter, x.stride, x.mask, x.shift
	for last := min(len(b)-8, at+63*stride); at <= last; at += stride {
		hash := hashOf(binary.LittleEndian.Uint64(b[at:at+8])&mask, shift)
		var bit uint64
		if filter[hash/64]&(1<<(hash%64)) != 0 {
			bit = 1
		}
		passed = passed*2 + bit
	}
	return passed, at
}

func (x *Index) appendAt(dst []Match, s string, at int) []Match {
	sample := x.sample(text.Bytes(s), at)
	for i := x.slots[hashOf(sample, x.shift)/16]; i != 0; i = x.entries[i-1].next {
		if e := &x.entries[i-1]; e.sample == sample && x.standsAt(e, s, at-int(e.offset)) {
			dst = append(dst, Match{int(e.phrase), at - int(e.offset)})
		}
	}
	return dst
}

func (x *Index) standsAt(e *entry, s string, start int) bool {
	p := x.phrases[e.phrase]
	return start >= 0 && strings.HasPrefix(s[start:], p)
}
