package ingest

import (
	"context"
	"sync"

	"klaxon/ingest/internal/broker"
	"klaxon/ingest/internal/produce"
	"klaxon/schemas"
)

// Producer writes to one topic. Concurrent calls take turns.
type Producer struct {
	mu     sync.Mutex
	writer *produce.Writer // nil once closed
}

// Producer returns a producer for a topic that must exist by the first Send.
func (k *Kafka) Producer(topic string) *Producer {
	return &Producer{writer: &produce.Writer{Cluster: k.cluster, Topic: topic}}
}

// Send returns once all in-sync replicas have the messages. Those with the same
// key keep their order in one partition. Offset and Time are ignored, and a
// Hint travels as schemas.HeaderHint. A message too large for the topic is cut
// to its first 1 KB and marked as rejected.
//
// Once it has reached the topic, Send retries through an outage of up to two
// minutes without storing anything twice. After an error, some of the messages
// may be stored.
func (p *Producer) Send(ctx context.Context, messages []schemas.Message) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writer == nil {
		return broker.ErrClosed
	}
	return p.writer.Send(ctx, messages)
}

// Close releases the producer's buffers. There is never anything to flush.
func (p *Producer) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writer = nil
	return nil
}
