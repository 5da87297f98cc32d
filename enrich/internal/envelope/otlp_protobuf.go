package envelope

import (
	"iter"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"klaxon/enrich/internal/text"
)

// protoField is one field of a protobuf message: bytes or a number.
type protoField struct {
	id     protowire.Number
	bytes  string
	number uint64
}

// protoFields yields a message's fields. A malformed one ends it with id 0.
func protoFields(message string) iter.Seq[protoField] {
	return func(yield func(protoField) bool) {
		for rest := text.Bytes(message); len(rest) > 0; {
			id, kind, length := protowire.ConsumeField(rest)
			if length < 0 {
				yield(protoField{})
				return
			}
			_, _, tag := protowire.ConsumeTag(rest)
			f := protoField{id: id}
			switch kind {
			case protowire.BytesType:
				content, _ := protowire.ConsumeBytes(rest[tag:])
				f.bytes = text.View(content)
			case protowire.VarintType:
				f.number, _ = protowire.ConsumeVarint(rest[tag:])
			case protowire.Fixed64Type:
				f.number, _ = protowire.ConsumeFixed64(rest[tag:])
			default:
			}
			if rest = rest[length:]; !yield(f) {
				return
			}
		}
	}
}

// protoChildren yields the content of each field with the given number.
func protoChildren(message string, id protowire.Number) iter.Seq[string] {
	return func(yield func(string) bool) {
		for f := range protoFields(message) {
			if f.id == id && !yield(f.bytes) {
				return
			}
		}
	}
}

func protoChild(message string, id protowire.Number) (content string) {
	for content = range protoChildren(message, id) {
		break
	}
	return content
}

// Field numbers of opentelemetry-proto's logs.proto and common.proto.
const (
	dataResources                    = 1
	resourceLogsResource             = 1
	resourceLogsScopes               = 2
	resourceAttributes               = 1
	scopeLogsRecords                 = 2
	recordTime, recordObservedTime   = 1, 11
	recordBody, recordAttributes     = 5, 6
	pairKey, pairValue               = 1, 2
	listValues                       = 1
	anyString, anyBool, anyInt       = 1, 2, 3
	anyDouble, anyArray, anyPairList = 4, 5, 6
	anyBytes                         = 7
)

// isOTLP recognises ExportLogsServiceRequest. Its first byte is a newline, so
// the structure has to tell it from text.
func isOTLP(data string) (found bool) {
	if data == "" || data[0] != '\n' {
		return false
	}
	for resource := range protoFields(data) {
		if resource.id != dataResources {
			return false
		}
		for f := range protoFields(resource.bytes) {
			if f.id == 0 {
				return false
			}
			found = found || f.id == resourceLogsScopes
		}
	}
	return found
}

func (u *Unwrapper) otlpProtobuf(data string) {
	outer := u.origin
	for resource := range protoChildren(data, dataResources) {
		u.origin = outer
		clear(u.Mapped)
		u.describeProtobuf(protoChild(resource, resourceLogsResource), resourceAttributes)
		ofResource := u.origin
		for scope := range protoChildren(resource, resourceLogsScopes) {
			for record := range protoChildren(scope, scopeLogsRecords) {
				u.origin = ofResource
				u.recordProtobuf(record, ofResource.Node)
			}
		}
	}
}

func (u *Unwrapper) recordProtobuf(record, node string) {
	u.describeProtobuf(record, recordAttributes)
	set(&u.origin.Node, node)
	var body string
	var written, observed uint64
	for f := range protoFields(record) {
		switch f.id {
		case recordTime:
			written = f.number
		case recordObservedTime:
			observed = f.number
		case recordBody:
			body = f.bytes
		}
	}
	if written == 0 {
		written = observed
	}
	u.origin.Time = int64(written / 1000)
	for f := range protoFields(body) {
		if f.id == anyString || f.id == anyBytes {
			u.nested(f.bytes, (*Unwrapper).text)
			return
		}
	}
	mark := u.arena.Mark()
	u.protobufAsJSON(body, 0)
	u.structuredBody(u.arena.Since(mark))
}

func (u *Unwrapper) describeProtobuf(message string, attributes protowire.Number) {
	var f fields
	for attribute := range protoChildren(message, attributes) {
		if to := u.paths.top.find(protoChild(attribute, pairKey)); to != nil {
			mark := u.arena.Mark()
			u.protobufAsJSON(protoChild(attribute, pairValue), 0)
			u.record(to, u.arena.Since(mark), false, &f)
		}
	}
	u.describe(&f)
}

// protobufAsJSON appends an AnyValue as ordinary JSON.
func (u *Unwrapper) protobufAsJSON(anyValue string, depth int) {
	var value protoField
	for value = range protoFields(anyValue) {
		break
	}
	if depth > maxValueDepth {
		value.id = 0
	}
	switch value.id {
	case anyString, anyBytes:
		u.quote(value.bytes)
	case anyBool:
		u.arena.Buf = strconv.AppendBool(u.arena.Buf, value.number != 0)
	case anyInt:
		u.arena.Buf = strconv.AppendInt(u.arena.Buf, int64(value.number), 10)
	case anyDouble:
		u.arena.Buf = strconv.AppendFloat(u.arena.Buf, math.Float64frombits(value.number), 'f', -1, 64)
	case anyArray:
		u.arena.AddByte('[')
		for element := range protoChildren(value.bytes, listValues) {
			u.protobufAsJSON(element, depth+1)
			u.arena.AddByte(',')
		}
		u.closeList(']')
	case anyPairList:
		u.arena.AddByte('{')
		for pair := range protoChildren(value.bytes, listValues) {
			u.quote(protoChild(pair, pairKey))
			u.arena.AddByte(':')
			u.protobufAsJSON(protoChild(pair, pairValue), depth+1)
			u.arena.AddByte(',')
		}
		u.closeList('}')
	default:
		u.arena.Add("null")
	}
}

func (u *Unwrapper) quote(s string) { u.arena.Buf = text.AppendJSON(u.arena.Buf, s) }
