// Package records reads and writes Kafka's record batches (format v2) without
// allocating per record.
package records

import (
	"encoding/binary"
	"hash/crc32"
)

// Where the fields of a record batch's header start.
const (
	atLength          = 8
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atFirstTime       = 27
	atMaxTime         = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atSequence        = 53
	atCount           = 57
	headerSize        = 61
)

const formatVersion = 2

// The bits of a record batch's attributes.
const (
	codecMask     = 0x07
	logAppendTime = 0x08
	transactional = 0x10
	control       = 0x20
)

const (
	codecNone = iota
	codecGzip
	codecSnappy
	codecLZ4
	codecZstd
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// frame is one whole record batch.
type frame []byte

func (f frame) int32At(at int) int64 { return int64(int32(binary.BigEndian.Uint32(f[at:]))) }
func (f frame) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(f[at:])) }
func (f frame) attributes() uint16   { return binary.BigEndian.Uint16(f[atAttributes:]) }
func (f frame) baseOffset() int64    { return f.int64At(0) }
func (f frame) lastOffset() int64    { return f.baseOffset() + f.int32At(atLastOffsetDelta) }
func (f frame) checksum() uint32     { return crc32.Checksum(f[atAttributes:], castagnoli) }

// extent is where a field lies in its record. A null field is empty.
type extent struct{ from, to int }

func (e extent) of(record string) string { return record[e.from:e.to] }

// cursor reads varint-framed fields. Past the end or after a malformed field
// it yields zeros and stays broken, so callers check once.
type cursor struct {
	data   []byte
	at     int
	broken bool
}

func (c *cursor) varint() int64 {
	var zigzag uint64
	for shift, at := 0, c.at; at < len(c.data) && shift < 64; shift, at = shift+7, at+1 {
		zigzag |= uint64(c.data[at]&0x7f) << (shift & 63)
		if c.data[at] < 0x80 {
			c.at = at + 1
			return int64(zigzag>>1) ^ -int64(zigzag&1)
		}
	}
	c.broken = true
	return 0
}

func (c *cursor) field() extent {
	size := c.varint()
	if size < -1 || size > int64(len(c.data)-c.at) {
		c.broken = true
		return extent{}
	}
	from := c.at
	c.at += int(max(size, 0))
	return extent{from, c.at}
}

// record is the fixed part of one record.
type record struct {
	timeDelta, offsetDelta int64
	key, value             extent
	headers                int64
}

// record reads a record up to its headers.
func (c *cursor) record(r *record) {
	c.at++ // attributes, unused
	r.timeDelta = c.varint()
	r.offsetDelta = c.varint()
	r.key = c.field()
	r.value = c.field()
	r.headers = c.varint()
}

// wellFormed reports whether body is exactly count records whose offsets rise
// to at most lastDelta.
func wellFormed(body []byte, count, lastDelta int64) bool {
	all := cursor{data: body}
	previous := int64(-1)
	var r record
	for ; count > 0; count-- {
		whole := all.field()
		fields := cursor{data: body[whole.from:whole.to]}
		fields.record(&r)
		for ; r.headers > 0 && !fields.broken; r.headers-- {
			fields.field()
			fields.field()
		}
		if all.broken || fields.broken || r.offsetDelta <= previous || r.offsetDelta > lastDelta {
			return false
		}
		previous = r.offsetDelta
	}
	return count == 0 && all.at == len(body)
}
