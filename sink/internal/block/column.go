package block

import (
	"encoding/binary"
	"unsafe"

	"github.com/ClickHouse/ch-go/proto"

	"klaxon/schemas"
)

// values is a column's rows, already as the native protocol spells them.
type values interface {
	// appendTo appends the rows, which number count.
	appendTo(out *proto.Buffer, count int)
	reset()
}

// plain holds numbers, times or strings, one after another.
type plain struct{ data []byte }

func (p *plain) appendTo(out *proto.Buffer, _ int) { out.PutRaw(p.data) }
func (p *plain) reset()                            { p.data = p.data[:0] }

func (p *plain) addUint8(v uint8)   { p.data = append(p.data, v) }
func (p *plain) addUint32(v uint32) { p.data = binary.LittleEndian.AppendUint32(p.data, v) }
func (p *plain) addUint64(v uint64) { p.data = binary.LittleEndian.AppendUint64(p.data, v) }

func (p *plain) addString(s string) {
	p.data = append(binary.AppendUvarint(p.data, uint64(len(s))), s...)
}

// pairs holds a Map(String, String): where each row ends, then all keys, then
// all values.
type pairs struct {
	ends, keys, values plain
	count              uint64
}

func (p *pairs) add(attrs schemas.Attrs) {
	for i := range attrs {
		p.keys.addString(attrs[i].Key)
		p.values.addString(attrs[i].Value)
	}
	p.count += uint64(len(attrs))
	p.ends.addUint64(p.count)
}

func (p *pairs) appendTo(out *proto.Buffer, _ int) {
	out.PutRaw(p.ends.data)
	out.PutRaw(p.keys.data)
	out.PutRaw(p.values.data)
}

func (p *pairs) reset() {
	p.ends.reset()
	p.keys.reset()
	p.values.reset()
	p.count = 0
}

// dictionary holds a LowCardinality(String): each distinct value once, and an
// index for each row. The server then hashes a value once a block, not once a row.
type dictionary struct {
	distinct plain
	known    map[string]uint32 // its keys point into distinct
	indexes  []uint32
}

// addAll adds one field of each event. Neighbours often share it.
func (d *dictionary) addAll(events []schemas.Event, field func(*schemas.Event) string) {
	var last string
	var index uint32
	for i := range events {
		if value := field(&events[i]); i == 0 || value != last {
			last, index = value, d.indexOf(value)
		}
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
	index = uint32(len(d.known))
	d.known[unsafe.String(unsafe.SliceData(stored), len(stored))] = index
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
	for _, index := range d.indexes {
		switch width {
		case indexesAreUint8:
			out.Buf = append(out.Buf, uint8(index))
		case indexesAreUint16:
			out.Buf = binary.LittleEndian.AppendUint16(out.Buf, uint16(index))
		default:
			out.Buf = binary.LittleEndian.AppendUint32(out.Buf, index)
		}
	}
}

func (d *dictionary) reset() {
	clear(d.known)
	d.distinct.reset()
	d.indexes = d.indexes[:0]
}
