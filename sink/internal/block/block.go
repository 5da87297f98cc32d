// Package block encodes events straight into the columns of ClickHouse's native
// protocol, and has clickhouse-go send them.
//
// The driver's own columns take a LowCardinality or Map value as an interface,
// which allocates and hashes for every row, and they start empty in each insert.
package block

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"klaxon/schemas"
)

// Events is one block of the `events` table. Its buffers are reused.
type Events struct {
	rows int

	time, severity, line, pid, message, lines, subject plain
	partition, offset, index, offsetSpan, lastIndex    plain
	stream, kafkaTime                                  plain
	labels, attrs                                      pairs
	source, kind                                       trio
	file, patternID, pattern, topic, topicID           dictionary
	// patternByID has the index in pattern that each in patternID last came with.
	patternByID [4096]uint16
}

type columnSpec struct {
	name, typePrefix string
	values           values
}

func (e *Events) columns() []columnSpec {
	const lowCardinality, stringMap = "LowCardinality(String)", "Map(String, String)"
	return []columnSpec{
		{"time", "DateTime64(6", &e.time},
		{"cluster", lowCardinality, &e.source.columns[0]},
		{"node", lowCardinality, &e.source.columns[1]},
		{"program", lowCardinality, &e.source.columns[2]},
		{"labels", stringMap, &e.labels},
		{"severity", "Enum8", &e.severity},
		{"format", lowCardinality, &e.kind.columns[0]},
		{"file", lowCardinality, &e.file},
		{"line", "UInt32", &e.line},
		{"pid", "UInt32", &e.pid},
		{"message", "String", &e.message},
		{"attrs", stringMap, &e.attrs},
		{"lines", "UInt32", &e.lines},
		{"class", lowCardinality, &e.kind.columns[1]},
		{"subject", "String", &e.subject},
		{"cause", lowCardinality, &e.kind.columns[2]},
		{"pattern_id", lowCardinality, &e.patternID},
		{"pattern", lowCardinality, &e.pattern},
		{"topic", lowCardinality, &e.topic},
		{"topic_id", lowCardinality, &e.topicID},
		{"partition", "Int32", &e.partition},
		{"offset", "Int64", &e.offset},
		{"line_index", "UInt32", &e.index},
		{"offset_span", "UInt32", &e.offsetSpan},
		{"last_index", "UInt32", &e.lastIndex},
		{"stream", "UInt64", &e.stream},
		{"kafka_time", "DateTime64(3", &e.kafkaTime},
	}
}

// ColumnList returns the columns for the INSERT statement.
func ColumnList() string {
	var names []string
	for _, spec := range new(Events).columns() {
		names = append(names, "`"+spec.name+"`")
	}
	return strings.Join(names, ", ")
}

type event = schemas.Event

// Append adds events of one partition, and returns the size of their messages.
// It fills one column at a time: the events are in the cache, the columns are not.
func (e *Events) Append(p schemas.Partition, events []event) (bytes int) {
	e.time.addUint64s(events, func(ev *event) uint64 { return uint64(ev.Time.UnixMicro()) })
	e.line.addUint32s(events, func(ev *event) uint32 { return ev.Line })
	e.pid.addUint32s(events, func(ev *event) uint32 { return ev.PID })
	e.lines.addUint32s(events, func(ev *event) uint32 { return ev.Lines })
	e.partition.addUint32s(events, func(*event) uint32 { return uint32(p.ID) })
	e.offset.addUint64s(events, func(ev *event) uint64 { return uint64(ev.Span.First.Offset) })
	e.index.addUint32s(events, func(ev *event) uint32 { return ev.Span.First.Index })
	e.offsetSpan.addUint32s(events, func(ev *event) uint32 { return uint32(ev.Span.Last.Offset - ev.Span.First.Offset) })
	e.lastIndex.addUint32s(events, func(ev *event) uint32 { return ev.Span.Last.Index })
	e.stream.addUint64s(events, func(ev *event) uint64 { return ev.Span.Stream })
	e.kafkaTime.addUint64s(events, func(ev *event) uint64 { return uint64(ev.Span.KafkaTime) })
	e.labels.addAll(events, func(ev *event) schemas.Attrs { return ev.Labels })
	e.attrs.addAll(events, func(ev *event) schemas.Attrs { return ev.Attrs })
	for i := range events {
		ev := &events[i]
		e.severity.data = append(e.severity.data, uint8(ev.Severity))
		e.message.addString(ev.Message)
		e.subject.addString(ev.Subject)
		bytes += len(ev.Message)
	}

	for i := range events {
		ev := &events[i]
		e.source.add(ev.Cluster, ev.Node, ev.Program)
		e.kind.add(ev.Format, ev.Class, ev.Cause)
		e.file.add(ev.File)
		e.pattern.addGuessed(ev.Pattern, &e.patternByID[e.patternID.add(ev.PatternID)%uint32(len(e.patternByID))])
	}
	e.topic.repeat(p.Topic, len(events))
	e.topicID.repeat(p.TopicID, len(events))
	e.rows += len(events)
	return bytes
}

// Attach empties the block and makes it the content of a batch that was
// prepared with ColumnList. The batch's Flush and Send then send it.
func (e *Events) Attach(batch driver.Batch) error {
	// The driver has no way to swap its columns, so this reaches for the one
	// field that holds them. The tests fail if an upgrade moves it.
	field := reflect.Indirect(reflect.ValueOf(batch)).FieldByName("block")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*proto.Block]() {
		return errors.New("klaxon was built with a version of clickhouse-go that it does not know; use the one in its go.mod")
	}
	columns := (*proto.Block)(field.UnsafePointer()).Columns
	for i, spec := range e.columns() {
		if found := string(columns[i].Type()); !strings.HasPrefix(found, spec.typePrefix) {
			return fmt.Errorf("column %s of klaxon.events has type %s; change it back to that of `klaxon migrate --print`", spec.name, found)
		}
		columns[i] = &encoded{columns[i], spec.values, e}
		columns[i].Reset()
	}
	return nil
}

// encoded stands in for one of the driver's columns, keeping its name and type.
type encoded struct {
	column.Interface
	values values
	block  *Events
}

func (c *encoded) Rows() int { return c.block.rows }

func (c *encoded) Encode(out *chproto.Buffer) {
	// The driver's buffer starts empty in each insert, and would grow in many steps.
	if likely := 2*len(c.block.message.data) + 64*c.block.rows; cap(out.Buf) < likely/2 {
		out.Buf = slices.Grow(out.Buf, likely)
	}
	c.values.appendTo(out, c.block.rows)
}

func (c *encoded) Reset() {
	c.values.reset()
	c.block.rows = 0
}

// WriteStatePrefix and ReadStatePrefix make it a column.CustomSerialization.
func (c *encoded) WriteStatePrefix(out *chproto.Buffer) error {
	if custom, ok := c.Interface.(column.CustomSerialization); ok {
		return custom.WriteStatePrefix(out)
	}
	return nil
}

func (c *encoded) ReadStatePrefix(*chproto.Reader) error { return errors.ErrUnsupported }
