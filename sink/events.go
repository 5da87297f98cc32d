package sink

import (
	"context"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"klaxon/schemas"
)

// An insert is due when it holds this much, which bounds the server's memory.
const (
	MaxInsertRows  = 500_000
	MaxInsertBytes = 96 << 20
)

// Rows go to the server in blocks of this size, so a worker holds little of
// even the largest insert.
const (
	blockRows  = 16 << 10
	blockBytes = 2 << 20
)

// columnWriter appends one column of some events to the insert.
type columnWriter struct {
	name  string
	write func(b *columnBuffers, to driver.BatchColumn, events []schemas.Event) error
}

// columnBuffers are what the driver copies a column from.
type columnBuffers struct {
	partition schemas.Partition
	strings   []string
	times     []time.Time
	int8s     []int8
	int32s    []int32
	int64s    []int64
	uint32s   []uint32
	uint64s   []uint64
	attrs     attrsMap
}

func columnOf[T string | time.Time | int8 | int32 | int64 | uint32 | uint64](name string, buffer func(*columnBuffers) *[]T, get func(*columnBuffers, *schemas.Event) T) columnWriter {
	return columnWriter{name, func(b *columnBuffers, to driver.BatchColumn, events []schemas.Event) error {
		values := (*buffer(b))[:0]
		for i := range events {
			values = append(values, get(b, &events[i]))
		}
		*buffer(b) = values
		return to.Append(values)
	}}
}

func stringColumn(name string, get func(*columnBuffers, *schemas.Event) string) columnWriter {
	return columnOf(name, func(b *columnBuffers) *[]string { return &b.strings }, get)
}

func uint32Column(name string, get func(*columnBuffers, *schemas.Event) uint32) columnWriter {
	return columnOf(name, func(b *columnBuffers) *[]uint32 { return &b.uint32s }, get)
}

func int64Column(name string, get func(*columnBuffers, *schemas.Event) int64) columnWriter {
	return columnOf(name, func(b *columnBuffers) *[]int64 { return &b.int64s }, get)
}

func mapColumn(name string, get func(*schemas.Event) schemas.Attrs) columnWriter {
	return columnWriter{name, func(b *columnBuffers, to driver.BatchColumn, events []schemas.Event) error {
		for i := range events {
			b.attrs.entries = get(&events[i])
			if err := to.AppendRow(&b.attrs); err != nil {
				return err
			}
		}
		return nil
	}}
}

// attrsMap shows Attrs to the driver as a map. It hands out pointers, which
// unlike strings need no allocation to become interface values.
type attrsMap struct {
	entries schemas.Attrs
	at      int
}

func (m *attrsMap) Put(_, _ any)                 {}
func (m *attrsMap) Iterator() column.MapIterator { m.at = -1; return m }
func (m *attrsMap) Next() bool                   { m.at++; return m.at < len(m.entries) }
func (m *attrsMap) Key() any                     { return &m.entries[m.at].Key }
func (m *attrsMap) Value() any                   { return &m.entries[m.at].Value }

var eventColumns = func() []columnWriter {
	type (
		b = *columnBuffers
		e = *schemas.Event
	)
	return []columnWriter{
		columnOf("time", func(b b) *[]time.Time { return &b.times }, func(_ b, e e) time.Time { return e.Time }),
		stringColumn("cluster", func(_ b, e e) string { return e.Cluster }),
		stringColumn("node", func(_ b, e e) string { return e.Node }),
		stringColumn("program", func(_ b, e e) string { return e.Program }),
		mapColumn("labels", func(e e) schemas.Attrs { return e.Labels }),
		columnOf("severity", func(b b) *[]int8 { return &b.int8s }, func(_ b, e e) int8 { return int8(e.Severity) }),
		stringColumn("format", func(_ b, e e) string { return e.Format }),
		stringColumn("file", func(_ b, e e) string { return e.File }),
		uint32Column("line", func(_ b, e e) uint32 { return e.Line }),
		uint32Column("pid", func(_ b, e e) uint32 { return e.PID }),
		stringColumn("message", func(_ b, e e) string { return e.Message }),
		mapColumn("attrs", func(e e) schemas.Attrs { return e.Attrs }),
		uint32Column("lines", func(_ b, e e) uint32 { return e.Lines }),
		stringColumn("class", func(_ b, e e) string { return e.Class }),
		stringColumn("subject", func(_ b, e e) string { return e.Subject }),
		stringColumn("cause", func(_ b, e e) string { return e.Cause }),
		stringColumn("pattern_id", func(_ b, e e) string { return e.PatternID }),
		stringColumn("pattern", func(_ b, e e) string { return e.Pattern }),
		stringColumn("topic", func(b b, _ e) string { return b.partition.Topic }),
		stringColumn("topic_id", func(b b, _ e) string { return b.partition.TopicID }),
		columnOf("partition", func(b b) *[]int32 { return &b.int32s }, func(b b, _ e) int32 { return b.partition.ID }),
		int64Column("offset", func(_ b, e e) int64 { return e.Span.First.Offset }),
		uint32Column("line_index", func(_ b, e e) uint32 { return e.Span.First.Index }),
		uint32Column("offset_span", func(_ b, e e) uint32 { return uint32(e.Span.Last.Offset - e.Span.First.Offset) }),
		uint32Column("last_index", func(_ b, e e) uint32 { return e.Span.Last.Index }),
		columnOf("stream", func(b b) *[]uint64 { return &b.uint64s }, func(_ b, e e) uint64 { return e.Span.Stream }),
		int64Column("kafka_time", func(_ b, e e) int64 { return e.Span.KafkaTime }),
	}
}()

var insertEvents = func() string {
	names := make([]string, len(eventColumns))
	for i, c := range eventColumns {
		names[i] = "`" + c.name + "`"
	}
	return "INSERT INTO klaxon.events (" + strings.Join(names, ", ") + ")"
}()

// Insert is one insert into `events`, for any number of partitions. End it
// with Finish or Abort.
type Insert struct {
	fenced                 *fencedInsert
	buffers                columnBuffers
	rows, bytes, sentBytes int
}

// BeginEvents opens an insert and passes it through the fence.
func (c *ClickHouse) BeginEvents(ctx context.Context, fence Fence) (*Insert, error) {
	fenced, err := c.beginInsert(ctx, insertEvents, fence)
	if err != nil {
		return nil, err
	}
	return &Insert{fenced: fenced}, nil
}

// Append copies events of one partition into the insert.
func (i *Insert) Append(partition schemas.Partition, events []schemas.Event) error {
	i.buffers.partition = partition
	for n, c := range eventColumns {
		if err := c.write(&i.buffers, i.fenced.Column(n), events); err != nil {
			return i.fenced.explain(err)
		}
	}
	i.rows += len(events)
	for n := range events {
		i.bytes += len(events[n].Message)
	}
	if i.fenced.Rows() < blockRows && i.bytes-i.sentBytes < blockBytes {
		return nil
	}
	i.sentBytes = i.bytes
	return i.fenced.explain(i.fenced.Flush())
}

// Full reports whether the insert should be finished now.
func (i *Insert) Full() bool { return i.rows >= MaxInsertRows || i.bytes >= MaxInsertBytes }

// Finish returns once the rows are on disk. After an error, any of them may be.
func (i *Insert) Finish() error { return i.fenced.finish() }

// Abort gives the insert up. Any of its rows may be stored.
func (i *Insert) Abort() { i.fenced.abort() }

// SetAside keeps an event that ClickHouse refused, with the reason.
func (c *ClickHouse) SetAside(ctx context.Context, fence Fence, p schemas.Partition, ev *schemas.Event, reason string) error {
	insert, err := c.beginInsert(ctx, "INSERT INTO klaxon.rejected (time, cluster, node, message, lines, reason, topic, topic_id, `partition`, `offset`, line_index)", fence)
	if err != nil {
		return err
	}
	err = insert.Append(ev.Time, ev.Cluster, ev.Node, ev.Message, ev.Lines, reason, p.Topic, p.TopicID, p.ID, ev.Span.First.Offset, ev.Span.First.Index)
	if err != nil {
		insert.abort()
		return insert.explain(err)
	}
	return insert.finish()
}

var insertSettings = clickhouse.Settings{
	// A queued or background insert would outlive its entry in system.processes.
	"async_insert":                  0,
	"distributed_foreground_insert": 1,
	"load_balancing":                loadBalancing,
	// Rows carry their offsets, so a repeat is never sent.
	"insert_deduplicate": 0,
	// Frees the next owner from waiting for a frozen worker.
	"receive_timeout": 5,
	// Spares the driver a dictionary and an allocation per value.
	"low_cardinality_allow_in_native_format": 0,
	// A new part is soon merged, and every merge builds the indexes anew.
	"materialize_skip_indexes_on_insert": 0,
	// One part per insert, so its rows appear together.
	"min_insert_block_size_rows":  4 * MaxInsertRows,
	"min_insert_block_size_bytes": 16 * MaxInsertBytes,
}
