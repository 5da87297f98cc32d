package envelope

import (
	"strings"

	"klaxon/enrich/internal/jsonscan"
	"klaxon/enrich/internal/stamp"
)

// OTLP has two encodings of one model: resources hold scopes, which hold
// records. Attributes are looked up like the paths of any JSON wrapping.

func (u *Unwrapper) otlpJSON(resources string) {
	outer := u.origin
	for resource := range jsonscan.Elements(resources) {
		u.origin = outer
		clear(u.Mapped)
		u.describeJSON(jsonscan.Field(jsonscan.Field(resource, "resource"), "attributes"))
		ofResource := u.origin
		for scope := range jsonscan.Elements(jsonscan.Field(resource, "scopeLogs")) {
			for record := range jsonscan.Elements(jsonscan.Field(scope, "logRecords")) {
				u.origin = ofResource
				u.recordJSON(record, ofResource.Node)
			}
		}
	}
}

func (u *Unwrapper) recordJSON(record, node string) {
	u.describeJSON(jsonscan.Field(record, "attributes"))
	set(&u.origin.Node, node)
	for _, key := range [...]string{"timeUnixNano", "observedTimeUnixNano"} {
		if u.origin.Time = stamp.Any(strings.Trim(jsonscan.Field(record, key), `"`)); u.origin.Time != 0 {
			break
		}
	}
	body := jsonscan.Field(record, "body")
	if line := jsonscan.Field(body, "stringValue"); line != "" {
		u.nested(jsonscan.Scalar(u.arena, line), (*Unwrapper).text)
		return
	}
	mark := u.arena.Mark()
	u.plainJSON(body, 0)
	u.structuredBody(u.arena.Since(mark))
}

// structuredBody reads a body that a receiver parsed, as the journald one does.
func (u *Unwrapper) structuredBody(json string) {
	if json != "null" {
		u.nested(json, (*Unwrapper).text)
	}
}

func (u *Unwrapper) describeJSON(attributes string) {
	var f fields
	for attribute := range jsonscan.Elements(attributes) {
		if to := u.paths.top.find(jsonscan.Scalar(u.arena, jsonscan.Field(attribute, "key"))); to != nil {
			mark := u.arena.Mark()
			u.plainJSON(jsonscan.Field(attribute, "value"), 0)
			u.record(to, u.arena.Since(mark), false, &f)
		}
	}
	u.describe(&f)
}

// Values nested deeper than this read as null.
const maxValueDepth = 16

// plainJSON appends an AnyValue as ordinary JSON.
func (u *Unwrapper) plainJSON(anyValue string, depth int) {
	scan := jsonscan.Scanner{Text: anyValue}
	scan.Enter('{')
	kind, _ := scan.Key()
	value := scan.Value()
	switch {
	case value == "" || depth > maxValueDepth:
		u.arena.Add("null")
	case kind == "kvlistValue":
		u.arena.AddByte('{')
		for pair := range jsonscan.Elements(jsonscan.Field(value, "values")) {
			u.arena.Add(jsonscan.Field(pair, "key"))
			u.arena.AddByte(':')
			u.plainJSON(jsonscan.Field(pair, "value"), depth+1)
			u.arena.AddByte(',')
		}
		u.closeList('}')
	case kind == "arrayValue":
		u.arena.AddByte('[')
		for element := range jsonscan.Elements(jsonscan.Field(value, "values")) {
			u.plainJSON(element, depth+1)
			u.arena.AddByte(',')
		}
		u.closeList(']')
	default:
		u.arena.Add(value)
	}
}

func (u *Unwrapper) closeList(closer byte) {
	if last := len(u.arena.Buf) - 1; u.arena.Buf[last] == ',' {
		u.arena.Buf = u.arena.Buf[:last]
	}
	u.arena.AddByte(closer)
}
