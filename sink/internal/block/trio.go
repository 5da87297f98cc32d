package block

import "unsafe"

// trio is three columns whose values come together, and stand in strings that are
// never overwritten, as a source's names or a rule's do. So their addresses tell
// them again, and no byte need be read.
type trio struct {
	columns [3]dictionary
	seen    [1 << trioBits]sighting
}

const trioBits = 10

type sighting struct {
	values  [3]string
	indexes [3]uint32
	// era is the trio's when the indexes were found.
	era uint32
}

// era changes whenever the indexes do, and is never 0.
func (t *trio) era() uint32 { return 1 + t.columns[0].era + t.columns[1].era + t.columns[2].era }

func address(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }

func apart(a, b string) uintptr { return address(a) ^ address(b) | uintptr(len(a)^len(b)) }

func (t *trio) add(a, b, c string) {
	seen := &t.seen[uint64(address(a)+3*address(b)+5*address(c))*0x9e3779b97f4a7c15>>(64-trioBits)]
	if apart(seen.values[0], a)|apart(seen.values[1], b)|apart(seen.values[2], c) != 0 || seen.era != t.era() {
		seen.values[0], seen.values[1], seen.values[2], seen.era = a, b, c, t.era()
		seen.indexes[0], seen.indexes[1], seen.indexes[2] = t.columns[0].add(a), t.columns[1].add(b), t.columns[2].add(c)
		return
	}
	t.columns[0].indexes = append(t.columns[0].indexes, seen.indexes[0])
	t.columns[1].indexes = append(t.columns[1].indexes, seen.indexes[1])
	t.columns[2].indexes = append(t.columns[2].indexes, seen.indexes[2])
}
