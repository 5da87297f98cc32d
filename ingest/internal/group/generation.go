package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"klaxon/ingest/internal/broker"
	"klaxon/ingest/internal/retry"
	"klaxon/schemas"
)

// heartbeatInterval is also how soon a member hears of a rebalance.
const heartbeatInterval = 500 * time.Millisecond

// ErrFenced is documented in package ingest.
var ErrFenced = errors.New("this worker's generation of the group is over")

// Generation is a member's share between two rebalances. It is safe for
// concurrent use.
type Generation struct {
	ID         int
	Topics     []Topic
	Partitions []schemas.Partition
	// Leader is set for the owner of partition 0 of the group's first topic.
	Leader bool

	cluster        *broker.Cluster
	group, member  string
	sessionTimeout time.Duration
}

// KeepAlive sends heartbeats until ctx ends. It calls end once the generation
// is over, and carries on so that a member that is draining keeps its place.
func (g *Generation) KeepAlive(ctx context.Context, end context.CancelCauseFunc) {
	heard := time.Now()
	for retry.Sleep(ctx, min(heartbeatInterval, g.sessionTimeout/3)) {
		switch err := g.heartbeat(ctx); {
		case err == nil:
			heard = time.Now()
		case stale(err), time.Since(heard) > g.sessionTimeout:
			end(err)
		}
	}
}

func (g *Generation) heartbeat(ctx context.Context) error {
	return g.cluster.Coordinator(ctx, g.group, g.sessionTimeout/2, func(client *kafka.Client) error {
		response, err := client.Heartbeat(ctx, &kafka.HeartbeatRequest{GroupID: g.group, MemberID: g.member, GenerationID: int32(g.ID)})
		if err != nil {
			return err
		}
		return response.Error
	})
}

func stale(err error) bool {
	return errors.Is(err, kafka.IllegalGeneration) || errors.Is(err, kafka.UnknownMemberId) ||
		errors.Is(err, kafka.RebalanceInProgress) || errors.Is(err, kafka.GroupIdNotFound)
}

// Commit stores offsets, and succeeds only if no later generation has begun.
// It rides out a moving coordinator for up to a session timeout.
func (g *Generation) Commit(ctx context.Context, offsets map[schemas.Partition]int64) error {
	request := &kafka.OffsetCommitRequest{GroupID: g.group, MemberID: g.member, GenerationID: g.ID, Topics: map[string][]kafka.OffsetCommit{}}
	for p, offset := range offsets {
		// The broker checks the generation, but not who owns what in it.
		if !slices.Contains(g.Partitions, p) {
			return fmt.Errorf("commit topic %q, partition %d: it is not assigned to this worker", p.Topic, p.ID)
		}
		request.Topics[p.Topic] = append(request.Topics[p.Topic],
			kafka.OffsetCommit{Partition: int(p.ID), Offset: offset, Metadata: broker.CommitMetadata(p)})
	}
	var backoff retry.Backoff
	for started := time.Now(); ; {
		err := g.commitOnce(ctx, request, len(offsets))
		switch {
		case err == nil:
			return nil
		case stale(err):
			err = fmt.Errorf("%w: %w", ErrFenced, err)
		case errors.Is(err, kafka.UnknownTopicOrPartition):
			err = fmt.Errorf("%w: %w", ErrFenced, broker.ErrTopicChanged)
		case broker.Transient(err) && time.Since(started) < g.sessionTimeout && retry.Sleep(ctx, backoff.Next()):
			continue
		case ctx.Err() != nil:
			err = ctx.Err()
		}
		return fmt.Errorf("commit offsets of group %q: %w", g.group, err)
	}
}

func (g *Generation) commitOnce(ctx context.Context, request *kafka.OffsetCommitRequest, partitions int) error {
	if partitions == 0 {
		// An empty commit has no partition to carry a refusal. A rebalance
		// that is only being prepared would not refuse a commit either.
		if err := g.heartbeat(ctx); !errors.Is(err, kafka.RebalanceInProgress) {
			return err
		}
		return nil
	}
	return g.cluster.Coordinator(ctx, g.group, broker.RequestTimeout, func(client *kafka.Client) error {
		response, err := client.OffsetCommit(ctx, request)
		if err != nil {
			return err
		}
		for _, results := range response.Topics {
			for _, result := range results {
				if result.Error != nil {
					return result.Error
				}
				partitions--
			}
		}
		if partitions != 0 {
			return errors.New("the broker did not answer for every partition")
		}
		return nil
	})
}
