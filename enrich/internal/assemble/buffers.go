package assemble

import "math/bits"

// buffers lends the memory of open records, in powers of two. The one returned
// last goes out first, while it is still in the cache.
type buffers [sizes][][]byte

const (
	smallestBuffer = 128
	sizes          = 8
	// spareBytes is how much of each size is kept while not in use.
	spareBytes = 1 << 20
)

func sizeFor(length int) int { return bits.Len(uint(max(length, 1)-1) / smallestBuffer) }

// get returns an empty buffer that holds at least length bytes.
func (b *buffers) get(length int) []byte {
	size := sizeFor(length)
	if size >= sizes {
		return make([]byte, 0, length+length/2)
	}
	last := len(b[size]) - 1
	if last < 0 {
		return make([]byte, 0, smallestBuffer<<size)
	}
	buffer := b[size][last]
	b[size] = b[size][:last]
	return buffer
}

func (b *buffers) put(buffer []byte) {
	if size := sizeFor(cap(buffer)); size < sizes && len(b[size])*cap(buffer) < spareBytes {
		b[size] = append(b[size], buffer[:0])
	}
}
