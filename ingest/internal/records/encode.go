package records

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/pierrec/lz4/v4"

	"klaxon/schemas"
)

// Sequence lets a broker recognise a record batch that is sent twice.
type Sequence struct {
	ProducerID int64
	Epoch      int16
	First      int32
}

// NoSequence turns that recognition off.
var NoSequence = Sequence{ProducerID: -1, Epoch: -1, First: -1}

// Encoder builds LZ4 record batches. The zero value is ready.
type Encoder struct {
	body, record []byte
	hint         schemas.Hint
	hintText     []byte
	lz4          *lz4.Writer
	out          bytes.Buffer
}

// Encode returns messages as one record batch with the timestamp at, in Unix
// milliseconds. It is valid until the next call.
func (e *Encoder) Encode(messages []*schemas.Message, at int64, sequence Sequence) ([]byte, error) {
	e.body = e.body[:0]
	for i, message := range messages {
		e.encodeRecord(message, int64(i))
		e.body = appendField(e.body, e.record)
	}
	if e.lz4 == nil {
		e.lz4 = lz4.NewWriter(nil)
		if err := e.lz4.Apply(lz4.BlockSizeOption(lz4.Block256Kb), lz4.ChecksumOption(false)); err != nil {
			return nil, err
		}
	}
	e.out.Reset()
	e.out.Write(make([]byte, headerSize))
	e.lz4.Reset(&e.out)
	_, err := e.lz4.Write(e.body)
	if err = errors.Join(err, e.lz4.Close()); err != nil {
		return nil, err
	}

	f, order := frame(e.out.Bytes()), binary.BigEndian
	order.PutUint32(f[atLength:], uint32(len(f)-atLeaderEpoch))
	order.PutUint32(f[atLeaderEpoch:], ^uint32(0))
	f[atMagic] = formatVersion
	order.PutUint16(f[atAttributes:], codecLZ4)
	order.PutUint32(f[atLastOffsetDelta:], uint32(len(messages)-1))
	order.PutUint64(f[atFirstTime:], uint64(at))
	order.PutUint64(f[atMaxTime:], uint64(at))
	order.PutUint64(f[atProducerID:], uint64(sequence.ProducerID))
	order.PutUint16(f[atProducerEpoch:], uint16(sequence.Epoch))
	order.PutUint32(f[atSequence:], uint32(sequence.First))
	order.PutUint32(f[atCount:], uint32(len(messages)))
	order.PutUint32(f[atCRC:], f.checksum())
	return f, nil
}

func (e *Encoder) encodeRecord(message *schemas.Message, offsetDelta int64) {
	r := e.record[:0]
	r = append(r, 0, 0) // no attributes, and the batch's time
	r = binary.AppendVarint(r, offsetDelta)
	if message.Key == "" {
		r = binary.AppendVarint(r, -1)
	} else {
		r = appendField(r, message.Key)
	}
	r = appendField(r, message.Value)

	headers, hinted := int64(len(message.Headers)), message.Hint != schemas.Hint{}
	if hinted {
		headers++
	}
	r = binary.AppendVarint(r, headers)
	for _, header := range message.Headers {
		r = appendField(appendField(r, header.Key), header.Value)
	}
	if hinted {
		// The last call's hint may point into a buffer that was reused since.
		if offsetDelta == 0 || message.Hint != e.hint {
			e.hintText = message.Hint.AppendHeader(e.hintText[:0])
		}
		r = appendField(appendField(r, schemas.HeaderHint), e.hintText)
	}
	e.record, e.hint = r, message.Hint
}

func appendField[T string | []byte](dst []byte, field T) []byte {
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}
