//go:build !amd64

package bytescan

const hasAVX2 = false

func markSets(*[setCount][16]uint8, *byte, *Block, int)     { panic("needs AVX2") }
func markSieve(*[SieveWidth][32]uint8, *byte, *uint64, int) { panic("needs AVX2") }
func findPair(*byte, int, int, byte, byte) int              { panic("needs AVX2") }
func findQuote(*byte, int) (int, uint32)                    { panic("needs AVX2") }
func findUnprintable(*byte, int) int                        { panic("needs AVX2") }
func copyUnquoted(_, _ *byte, _ int) (_, _ int)             { panic("needs AVX2") }
func siftSamples(*uint32, uint32, *byte, int) uint64        { panic("needs AVX2") }
