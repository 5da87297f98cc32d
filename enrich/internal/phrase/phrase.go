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

// LongLength is the shortest phrase that allows the widest samples and stride.
const LongLength = wideSample + wideStride - 1

const wideSample, wideStride, narrowSample = 8, 4, 4

// Match is one occurrence of a phrase.
type Match struct{ Phrase, At int }

type entry struct {
	sample     uint64
	text       string // empty in a free slot
	id, offset int32
}

// Index is immutable, and so safe for concurrent use.
type Index struct {
	width, stride int
	// filter has one bit for each hash. It is so sparse that nearly every sample
	// ends there, in the fastest cache.
	filter []uint64
	// entries holds each in the first free slot from its hash on.
	entries []entry
}

// NewIndex indexes phrases of at least MinLength bytes. The shortest one
// decides how densely texts are sampled.
func NewIndex(phrases []string) *Index {
	x := &Index{width: wideSample, stride: wideStride}
	if len(phrases) == 0 {
		return x
	}
	for _, p := range phrases {
		if len(p) < LongLength {
			x.width, x.stride = narrowSample, min(x.stride, len(p)-narrowSample+1)
		}
	}
	size := 1 << bits.Len(uint(x.stride*len(phrases)))
	x.filter, x.entries = make([]uint64, 2*size), make([]entry, 4*size)

	popularity := map[uint64]int{}
	for _, p := range phrases {
		for at := 0; at+x.width <= len(p); at++ {
			popularity[x.sample(p, at)]++
		}
	}
	for id, p := range phrases {
		start := x.rarestRun(p, popularity)
		for at := start; at < start+x.stride; at++ {
			x.enter(entry{x.sample(p, at), p, int32(id), int32(at)})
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
			score += popularity[x.sample(p, at)]
		}
		if bestScore < 0 || score < bestScore {
			best, bestScore = start, score
		}
	}
	return best
}

func (x *Index) sample(s string, at int) uint64 {
	if x.width == wideSample {
		return binary.LittleEndian.Uint64(text.Bytes(s)[at:])
	}
	return uint64(binary.LittleEndian.Uint32(text.Bytes(s)[at:]))
}

// hashOf gives a slot, to be cut to a table's size, and a bit within a word.
func hashOf(sample uint64) (slot, bit uint64) {
	hash := sample * 0x9e3779b97f4a7c15
	return hash >> 38, hash >> 58
}

func (x *Index) enter(e entry) {
	slot, bit := hashOf(e.sample)
	x.filter[slot&uint64(len(x.filter)-1)] |= 1 << bit
	last := uint64(len(x.entries) - 1)
	for x.entries[slot&last].text != "" {
		slot++
	}
	x.entries[slot&last] = e
}

// passes gives 1 if the filter lets a sample through, and else 0.
func passes(filter []uint64, sample uint64) uint64 {
	slot, bit := hashOf(sample)
	return filter[slot&uint64(len(filter)-1)] >> bit & 1
}

// AppendMatches appends every occurrence of every phrase in s, in no
// particular order.
func (x *Index) AppendMatches(dst []Match, s string) []Match {
	if len(x.entries) == 0 {
		return dst
	}
	at := 0
	for x.width == wideSample && at+groupBytes <= len(s) {
		passed, samples := sift(x.filter, text.Bytes(s)[at:min(len(s), at+63*wideStride+wideSample)])
		for at += samples * wideStride; passed != 0; passed &= passed - 1 {
			dst = x.appendAt(dst, s, at-(1+bits.TrailingZeros64(passed))*wideStride)
		}
	}
	for ; at+x.width <= len(s); at += x.stride {
		if passes(x.filter, x.sample(s, at)) != 0 {
			dst = x.appendAt(dst, s, at)
		}
	}
	return dst
}

// groupBytes is what four wide samples cover.
const groupBytes = 3*wideStride + wideSample

// sift passes wide samples through the filter four at a time, with no branch on
// the result. The last has the lowest bit. It is the pipeline's hottest loop, and
// stands alone so that all it needs stays in registers.
//
//go:noinline
func sift(filter []uint64, b []byte) (passed uint64, samples int) {
	if len(filter) == 0 { // spares the bounds checks below
		return 0, 0
	}
	for ; len(b) >= groupBytes; b, samples = b[4*wideStride:], samples+4 {
		passed = passed*2 + passes(filter, binary.LittleEndian.Uint64(b[0:8]))
		passed = passed*2 + passes(filter, binary.LittleEndian.Uint64(b[4:12]))
		passed = passed*2 + passes(filter, binary.LittleEndian.Uint64(b[8:16]))
		passed = passed*2 + passes(filter, binary.LittleEndian.Uint64(b[12:20]))
	}
	return passed, samples
}

func (x *Index) appendAt(dst []Match, s string, at int) []Match {
	sample, last := x.sample(s, at), uint64(len(x.entries)-1)
	for slot, _ := hashOf(sample); x.entries[slot&last].text != ""; slot++ {
		e := &x.entries[slot&last]
		if start := at - int(e.offset); e.sample == sample && start >= 0 && strings.HasPrefix(s[start:], e.text) {
			dst = append(dst, Match{int(e.id), start})
		}
	}
	return dst
}
