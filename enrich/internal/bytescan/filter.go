package bytescan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

const (
	// SampleBytes is how long a sample of a text is.
	SampleBytes = 8
	// SampleStride is how far one sample begins after the other.
	SampleStride = 4
	// SiftedBytes is how far one call of Sift goes.
	SiftedBytes = 64 * SampleStride
)

// Filter is a Bloom filter of samples. It passes all that it was made with, and
// about one in 300 of any others. It is immutable.
type Filter struct{ words []uint32 }

// NewFilter takes samples as little-endian numbers.
func NewFilter(samples []uint64) Filter {
	x := Filter{make([]uint32, 1<<bits.Len(uint(len(samples))))}
	for _, sample := range samples {
		word, marks := x.place(sample)
		*word |= marks
	}
	return x
}

// The assembly has these too.
const lowFactor, highFactor, wordShift = 0x9e3779b1, 0x85ebca6b, 13

func (x Filter) place(sample uint64) (word *uint32, marks uint32) {
	low, high := uint32(sample)*lowFactor, uint32(sample>>32)*highFactor
	return &x.words[(low^high)>>wordShift&uint32(len(x.words)-1)], 1<<31>>(low>>27) | 1<<31>>(high>>27)
}

// Sift sets a bit for each of the first 64 samples of s that passes.
func (x Filter) Sift(s string) (passed uint64) {
	samples := min(64, (len(s)-SampleBytes+SampleStride)/SampleStride)
	if samples <= 0 || !canOverread(s) {
		return x.siftPlainly(s, samples)
	}
	return siftSamples(&x.words[0], uint32(len(x.words)-1), unsafe.StringData(s), samples) & inText(samples)
}

func (x Filter) siftPlainly(s string, samples int) (passed uint64) {
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	for i := range samples {
		if word, marks := x.place(binary.LittleEndian.Uint64(b[i*SampleStride:])); *word&marks == marks {
			passed |= 1 << i
		}
	}
	return passed
}
