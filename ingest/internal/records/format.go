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
