package group

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/segmentio/kafka-go"

	"klaxon/ingest/internal/broker"
)

// Topic is a topic as the group's leader saw it when it shared it out. The
// list travels with each assignment, so all members agree on the topic ids.
type Topic struct {
	Name       string `json:"name"`
	ID         string `json:"id"`
	Partitions int    `json:"partitions"`
}

// Survey returns those of the named topics that can be read, by name, and why
// the others cannot. It fails if it cannot tell.
func Survey(ctx context.Context, cluster *broker.Cluster, names []string) (topics []Topic, absent []error, err error) {
	metadata, err := cluster.Metadata(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch topic := metadata.Topics[name]; {
		case topic.Err == nil:
			topics = append(topics, Topic{name, topic.ID(), len(topic.Leaders)})
		case errors.Is(topic.Err, broker.ErrNoTopic), errors.Is(topic.Err, broker.ErrDenied):
			absent = append(absent, topic.Err)
		default:
			return nil, nil, topic.Err
		}
	}
	return topics, absent, nil
}

func (m *Member) assign(ctx context.Context, members []kafka.JoinGroupResponseMember) ([]kafka.SyncGroupRequestAssignment, error) {
	var names []string
	for _, member := range members {
		names = append(names, member.Metadata.Topics...)
	}
	topics, _, err := Survey(ctx, m.Cluster, names)
	if err != nil {
		return nil, err
	}
	return roundRobin(members, topics)
}

// roundRobin deals out the partitions of all topics in one pass. kafka-go's
// balancer starts again with each topic, which piles small topics on one member.
func roundRobin(members []kafka.JoinGroupResponseMember, topics []Topic) ([]kafka.SyncGroupRequestAssignment, error) {
	layout, err := json.Marshal(topics)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(members, func(a, b kafka.JoinGroupResponseMember) int { return cmp.Compare(a.ID, b.ID) })
	shares := make([]kafka.SyncGroupRequestAssignment, len(members))
	for i, member := range members {
		shares[i].MemberID = member.ID
		shares[i].Assignment = kafka.GroupProtocolAssignment{AssignedPartitions: map[string][]int{}, UserData: layout}
	}
	turn := 0
	for _, topic := range topics {
		for partition := 0; partition < topic.Partitions; turn = (turn + 1) % len(members) {
			if slices.Contains(members[turn].Metadata.Topics, topic.Name) {
				owned := shares[turn].Assignment.AssignedPartitions
				owned[topic.Name] = append(owned[topic.Name], partition)
				partition++
			}
		}
	}
	return shares, nil
}
