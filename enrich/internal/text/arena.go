// Package text has the string helpers of the hot path, none of which allocates.
package text

import "unsafe"

// Arena is a reused buffer that strings are built in. Append to Buf, then take
// the string with Since. Every string taken is valid until Reset.
type Arena struct{ Buf []byte }

// keptCapacity stops one huge record from pinning its memory for good.
const keptCapacity = 4 << 20

// Reset invalidates all strings taken from the arena.
func (a *Arena) Reset() {
	if cap(a.Buf) > keptCapacity {
		a.Buf = nil
	}
	a.Buf = a.Buf[:0]
}

// Mark returns the place where the next string will begin.
func (a *Arena) Mark() int { return len(a.Buf) }

// Since returns what was appended after mark.
func (a *Arena) Since(mark int) string { return View(a.Buf[mark:]) }

// Add appends s.
func (a *Arena) Add(s string) { a.Buf = append(a.Buf, s...) }

// AddByte appends c.
func (a *Arena) AddByte(c byte) { a.Buf = append(a.Buf, c) }

// Copy returns a copy of s that lives in the arena.
func (a *Arena) Copy(s string) string {
	mark := a.Mark()
	a.Add(s)
	return a.Since(mark)
}

// View returns b as a string without copying. b must not change while the
// string is in use.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns s as a slice without copying. The slice must not be written to.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
