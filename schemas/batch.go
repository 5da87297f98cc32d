package schemas

import (
	"cmp"
	"time"
)

// Partition names one Kafka partition.
type Partition struct {
	Topic string
	// TopicID tells a recreated topic from its namesake. It is empty for
	// files and for brokers that have no topic ids.
	TopicID string
	ID      int32
}

// Position is a line's place in its partition: a message, and the line's
// index within it.
type Position struct {
	Offset int64
	Index  uint32
}

// Compare orders positions within one partition.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Offset, other.Offset), cmp.Compare(p.Index, other.Index))
}

// Span is the run of one stream's lines that a stored row covers.
type Span struct {
	First, Last Position
	Stream      uint64
	// KafkaTime is the timestamp of the row's first message, in Unix
	// milliseconds. Without topic ids it exposes a recreated topic.
	KafkaTime int64
}

// Header is a Kafka message header.
type Header struct{ Key, Value string }

// Message is one Kafka message, or one line of a file.
type Message struct {
	Offset int64
	// Time is the Kafka timestamp in Unix milliseconds, or 0 if there is none.
	Time    int64
	Key     string
	Value   string
	Headers []Header
	Hint    Hint
}

// Batch is a run of messages from one partition. A batch with no messages
// reports the passing of time on a quiet partition.
//
// Batches are reused. Every string and slice in one points into its buffers
// and is valid until the batch is released: clone what must outlive it.
type Batch struct {
	Partition Partition
	Messages  []Message
	// Next is the offset to read after this batch. It can skip offsets that
	// hold no message, such as transaction markers.
	Next int64
	// Lag is how many offsets the partition held beyond Next when it was read.
	Lag int64
	// Fetched is when the broker answered.
	Fetched time.Time
	// Last is set when no batch of this partition follows, as at a file's end.
	Last bool
	// Stored lists the rows already stored that overlap the batch, ordered by
	// their first position. Their lines are skipped.
	Stored []Span

	// Text and Headers back the messages.
	Text    []byte
	Headers []Header
}

// Reset empties the batch and keeps its buffers.
func (b *Batch) Reset() {
	*b = Batch{Messages: b.Messages[:0], Stored: b.Stored[:0], Text: b.Text[:0], Headers: b.Headers[:0]}
}
