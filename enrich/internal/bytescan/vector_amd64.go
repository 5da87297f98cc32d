package bytescan

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2

//go:noescape
func markSets(nibbles *[setCount][16]uint8, text *byte, dst *Block, blocks int)

//go:noescape
func markSieve(groups *[SieveWidth][32]uint8, text *byte, dst *uint64, blocks int)

// findPair returns the first i at which text has first, and last gap bytes later.
// It returns limit or more if there is none before limit.
//
//go:noescape
func findPair(text *byte, limit, gap int, first, last byte) int
