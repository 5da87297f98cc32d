// Package block encodes events straight into the columns of ClickHouse's native
// protocol, and has clickhouse-go send them.
//
// The driver's own columns take a LowCardinality or Map value as an interface,
// which allocates and hashes for every row, and they start empty in each insert.
package block

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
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
	cluster, node, program, format, file, class, cause dictionary
	patternID, pattern, topic, topicID                 dictionary
}

type columnSpec struct {
	name, typePrefix string
	values           values
}

func (e *Events) columns() []columnSpec {
	const lowCardinality, stringMap = "LowCardinality(String)", "Map(String, String)"
	return []columnSpec{
		{"time", "DateTime64(6", &e.time},
		{"cluster", lowCardinality, &e.cluster},
		{"node", lowCardinality, &e.node},
		{"program", lowCardinality, &e.program},
		{"labels", stringMap, &e.labels},
		{"severity", "Enum8", &e.severity},
		{"format", lowCardinality, &e.format},
		{"file", lowCardinality, &e.file},
		{"line", "UInt32", &e.line},
		{"pid", "UInt32", &e.pid},
		{"message", "String", &e.message},
		{"attrs", stringMap, &e.attrs},
		{"lines", "UInt32", &e.lines},
		{"class", lowCardinality, &e.class},
		{"subject", "String", &e.subject},
		{"cause", lowCardinality, &e.cause},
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

// Append adds events of one partition, and returns the size of their messages.
func (e *Events) Append(p schemas.Partition, events []schemas.Event) (bytes int) {
	for i := range events {
		ev := &events[i]
		e.time.addUint64(uint64(ev.Time.UnixMicro()))
		e.labels.add(ev.Labels)
		e.severity.addUint8(uint8(ev.Severity))
		e.line.addUint32(ev.Line)
		e.pid.addUint32(ev.PID)
		e.message.addString(ev.Message)
		e.attrs.add(ev.Attrs)
		e.lines.addUint32(ev.Lines)
		e.subject.addString(ev.Subject)
		e.partition.addUint32(uint32(p.ID))
		e.offset.addUint64(uint64(ev.Span.First.Offset))
		e.index.addUint32(ev.Span.First.Index)
		e.offsetSpan.addUint32(uint32(ev.Span.Last.Offset - ev.Span.First.Offset))
		e.lastIndex.addUint32(ev.Span.Last.Index)
		e.stream.addUint64(ev.Span.Stream)
		e.kafkaTime.addUint64(uint64(ev.Span.KafkaTime))
		bytes += len(ev.Message)

		source, pattern := ev.Span.Stream, lastWord(ev.PatternID)
		e.cluster.add(ev.Cluster, source)
		e.node.add(ev.Node, source)
		e.program.add(ev.Program, source)
		e.format.add(ev.Format, uint64(len(ev.Format)))
		e.file.add(ev.File, uint64(ev.Line)<<8+uint64(len(ev.File)))
		e.class.add(ev.Class, pattern)
		e.cause.add(ev.Cause, uint64(len(ev.Cause)))
		e.patternID.add(ev.PatternID, pattern)
		e.pattern.add(ev.Pattern, pattern)
	}
	e.topic.repeat(p.Topic, len(events))
	e.topicID.repeat(p.TopicID, len(events))
	e.rows += len(events)
	return bytes
}

func lastWord(s string) uint64 {
	if len(s) < 8 {
		return 0
	}
	return binary.LittleEndian.Uint64([]byte(s[len(s)-8:]))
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

func (c *encoded) Rows() int                  { return c.block.rows }
func (c *encoded) Encode(out *chproto.Buffer) { c.values.appendTo(out, c.block.rows) }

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
