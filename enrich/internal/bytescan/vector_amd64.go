package bytescan

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2

//go:noescape
func markSets(nibbles *[setCount][16]uint8, text *byte, dst *Block, blocks int)

//go:noescape
func markSieve(groups *[SieveWidth][32]uint8, text *byte, dst *uint64, blocks int)
