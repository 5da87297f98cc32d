package block

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/ClickHouse/ch-go/proto"
)

// dictionary holds a LowCardinality(String): each distinct value once, and an
// index for each row. The server then hashes a value once a block, not once a row.
type dictionary struct {
	distinct plain
	known    map[string]uint32 // its keys point into distinct
	values   []string          // those keys, by index
	indexes  []uint32
	// guesses has the index that each clue led to last. It may be stale.
	guesses [1 << clueBits]uint16
}

const clueBits = 12

// addAll adds one field of each event. Its clue is any number that tends to come
// with the value: a right guess from it spares hashing, and a wrong one does no harm.
func (d *dictionary) addAll(events []event, field func(*event) (value string, clue uint64)) {
	indexes := slices.Grow(d.indexes, len(events))
	for i := range events {
		value, clue := field(&events[i])
		guess := &d.guesses[clue*0x9e3779b97f4a7c15>>(64-clueBits)]
		index := uint32(*guess)
		if int(index) >= len(d.values) || len(d.values[index]) != len(value) || value != "" && d.values[index] != value {
			index = d.indexOf(value)
			*guess = uint16(index)
		}
		indexes = append(indexes, index)
	}
	d.indexes = indexes
}

// ends makes a clue of a string's length and its first and last bytes.
func ends(s string) uint64 {
	if len(s) < 4 {
		return uint64(len(s))
	}
	return uint64(binary.LittleEndian.Uint32([]byte(s[:4])))<<32 + uint64(binary.LittleEndian.Uint32([]byte(s[len(s)-4:]))) + uint64(len(s))
}

func (d *dictionary) repeat(value string, rows int) {
	index := d.indexOf(value)
	for range rows {
		d.indexes = append(d.indexes, index)
	}
}

func (d *dictionary) indexOf(value string) uint32 {
	index, ok := d.known[value]
	if ok {
		return index
	}
	if d.known == nil {
		d.known = map[string]uint32{}
	}
	d.distinct.addString(value)
	stored := d.distinct.data[len(d.distinct.data)-len(value):]
	value, index = unsafe.String(unsafe.SliceData(stored), len(stored)), uint32(len(d.values))
	d.known[value], d.values = index, append(d.values, value)
	return index
}

// The flags that begin a LowCardinality column's data.
const (
	indexesAreUint8  = 0
	indexesAreUint16 = 1
	indexesAreUint32 = 2
	hasOwnDictionary = 1<<9 | 1<<10
)

func (d *dictionary) appendTo(out *proto.Buffer, count int) {
	if count == 0 {
		return
	}
	width := uint64(indexesAreUint32)
	if len(d.known) <= 1<<8 {
		width = indexesAreUint8
	} else if len(d.known) <= 1<<16 {
		width = indexesAreUint16
	}
	out.PutUInt64(hasOwnDictionary | width)
	out.PutUInt64(uint64(len(d.known)))
	out.PutRaw(d.distinct.data)
	out.PutUInt64(uint64(count))
	buf := out.Buf
	switch width {
	case indexesAreUint8:
		for _, index := range d.indexes {
			buf = append(buf, uint8(index))
		}
	case indexesAreUint16:
		for _, index := range d.indexes {
			buf = binary.LittleEndian.AppendUint16(buf, uint16(index))
		}
	default:
		for _, index := range d.indexes {
			buf = binary.LittleEndian.AppendUint32(buf, index)
		}
	}
	out.Buf = buf
}

// reset keeps a small dictionary, since the next block has much the same values.
// The server passes over those that no row uses.
func (d *dictionary) reset() {
	const keptBytes = 48 << 10
	if d.indexes = d.indexes[:0]; len(d.distinct.data)+16*len(d.values) > keptBytes {
		clear(d.known)
		d.distinct.reset()
		d.values = d.values[:0]
	}
}
