package block

import (
	"encoding/binary"
	"slices"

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

// extend adds n bytes, for the caller to fill.
func (p *plain) extend(n int) []byte {
	p.data = slices.Grow(p.data, n)[:len(p.data)+n]
	return p.data[len(p.data)-n:]
}

func (p *plain) addUint32s(events []event, field func(*event) uint32) {
	out := p.extend(4 * len(events))
	for i := range events {
		binary.LittleEndian.PutUint32(out[4*i:], field(&events[i]))
	}
}

func (p *plain) addUint64s(events []event, field func(*event) uint64) {
	out := p.extend(8 * len(events))
	for i := range events {
		binary.LittleEndian.PutUint64(out[8*i:], field(&events[i]))
	}
}

func (p *plain) addString(s string) {
	p.data = append(binary.AppendUvarint(p.data, uint64(len(s))), s...)
}

// pairs holds a Map(String, String): where each row ends, then all keys, then
// all values.
type pairs struct {
	ends, keys, values plain
	count              uint64
}

func (p *pairs) addAll(events []event, field func(*event) schemas.Attrs) {
	ends := p.ends.extend(8 * len(events))
	for i := range events {
		attrs := field(&events[i])
		for j := range attrs {
			p.keys.addString(attrs[j].Key)
			p.values.addString(attrs[j].Value)
		}
		p.count += uint64(len(attrs))
		binary.LittleEndian.PutUint64(ends[8*i:], p.count)
	}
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
