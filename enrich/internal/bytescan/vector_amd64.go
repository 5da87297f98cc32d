package bytescan

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

//go:noescape
func markSets(nibbles *[setCount][16]uint8, text *byte, dst *Block, blocks int)

//go:noescape
func markSieve(groups *[SieveWidth][32]uint8, text *byte, dst *uint64, blocks int)

// findPair returns the first i at which text has first, and last gap bytes later.
// It returns limit or more if there is none before limit.
//
//go:noescape
func findPair(text *byte, limit, gap int, first, last byte) int

// findQuote returns the index of the first quote that no backslash escapes, or
// else length or more. backslashes is 0 if the vectors that it read had none.
//
//go:noescape
func findQuote(text *byte, length int) (at int, backslashes uint32)

// findUnprintable returns the index of the first byte that is below a space or
// not ASCII, or else length or more.
//
//go:noescape
func findUnprintable(text *byte, length int) int

// copyUnquoted does the work of AppendUnquoted. It may write up to vectorBytes
// past what it reports.
//
//go:noescape
func copyUnquoted(dst, text *byte, length int) (read, written int)

// siftSamples does the work of Sift, for a multiple of eight samples.
//
//go:noescape
func siftSamples(words *uint32, lastWord uint32, text *byte, samples int) uint64
