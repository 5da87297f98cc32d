// Package bytescan marks places in a text as bits, 64 bytes to a word, so that
// its callers need no branch for the bytes in between.
//
// With AVX2 it reads 32 bytes at a time. Elsewhere it runs the plain loops that
// the tests compare the assembly with.
package bytescan

import "unsafe"

// BlockBytes is how much text one word of marks covers. Its lowest bit is the
// first byte, and bits past the text's end are zero.
const BlockBytes = 64

// vectorBytes is how much the assembly reads or writes at once.
const vectorBytes = 32

// The plain loops test the eight bytes of a word at once.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// sized returns dst with one element for each block of s.
func sized[T Block | uint64](dst []T, s string) []T {
	blocks := (uint(len(s)) + BlockBytes - 1) / BlockBytes
	if uint(cap(dst)) < blocks {
		dst = make([]T, 2*blocks)
	}
	return dst[:blocks]
}

// inText has a bit for each byte of the last block of a text of this length.
func inText(length int) uint64 { return ^uint64(0) >> (-length & (BlockBytes - 1)) }

// furthest is how far the assembly reads from a block's start.
const furthest = BlockBytes + SieveWidth

// paddedBlock copies a block of s, for a text that can't be overread.
func paddedBlock(s string, block int) (padded [furthest]byte) {
	copy(padded[:], s[block*BlockBytes:])
	return padded
}

// canOverread reports whether the assembly may take s. It reads whole blocks and
// a little more, which can't fault as long as it stays on the page of s's end.
func canOverread(s string) bool {
	const pageBytes = 4096
	last := uintptr(unsafe.Pointer(unsafe.StringData(s))) + uintptr(len(s)) - 1
	return hasAVX2 && last%pageBytes < pageBytes-furthest
}
