package block

import (
	"encoding/binary"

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
