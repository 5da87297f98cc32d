package broker

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"klaxon/schemas"
)

const (
	newestMetadata = 12
	// oldestMetadata is the first version that can decline auto-creation.
	oldestMetadata = 4
	listedTopics   = 8
)

// Topic is what a broker says about a topic.
type Topic struct {
	Name string
	// UUID is zero when the broker has no topic ids.
	UUID [16]byte
	// Leaders holds each partition's leader's address, or "" while it has none.
	Leaders []string
	Err     error
}

// ID spells the topic's id as Kafka's tools do.
func (t Topic) ID() string {
	if t.UUID == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(t.UUID[:])
}

// Partitions lists the topic's partitions.
func (t Topic) Partitions() []schemas.Partition {
	partitions := make([]schemas.Partition, len(t.Leaders))
	id := t.ID()
	for i := range partitions {
		partitions[i] = schemas.Partition{Topic: t.Name, TopicID: id, ID: int32(i)}
	}
	return partitions
}

// Metadata is the cluster's state at one moment.
type Metadata struct {
	Brokers int
	Topics  map[string]Topic
}

// Leader returns the address of p's leader. It fails with ErrTopicChanged if
// the topic that p belongs to is gone.
func (m Metadata) Leader(p schemas.Partition) (string, error) {
	topic := m.Topics[p.Topic]
	switch {
	case errors.Is(topic.Err, ErrNoTopic), topic.Err == nil && p.TopicID != "" && topic.ID() != p.TopicID:
		return "", fmt.Errorf("read topic %q: %w", p.Topic, ErrTopicChanged)
	case topic.Err != nil:
		return "", topic.Err
	case int(p.ID) >= len(topic.Leaders) || topic.Leaders[p.ID] == "":
		return "", fmt.Errorf("partition %d of topic %q: %w", p.ID, p.Topic, kafka.LeaderNotAvailable)
	}
	return topic.Leaders[p.ID], nil
}

// Metadata describes the named topics, or all if there are no names. It never
// creates one.
func (c *Cluster) Metadata(ctx context.Context, names []string) (Metadata, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	var response kmsg.MetadataResponse
	err := c.anyBroker(ctx, func(address string) error {
		return c.borrow(ctx, address, true, func(conn *Conn) error {
			if request.Version = conn.Version(kmsg.Metadata, newestMetadata); request.Version < oldestMetadata {
				return errors.New("the broker is too old; klaxon needs Kafka 1.0 or later")
			}
			return conn.Exchange(ctx, request, &response)
		})
	})
	if err != nil {
		return Metadata{}, err
	}

	addresses := map[int32]string{}
	var advertised []string
	for _, node := range response.Brokers {
		addresses[node.NodeID] = net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port)))
		advertised = append(advertised, addresses[node.NodeID])
	}
	c.mu.Lock()
	c.advertised = advertised
	c.mu.Unlock()

	metadata := Metadata{Brokers: len(addresses), Topics: map[string]Topic{}}
	for _, name := range names {
		metadata.Topics[name] = Topic{Name: name, Err: topicError(name, kafka.LeaderNotAvailable)}
	}
	for _, described := range response.Topics {
		if described.Topic != nil {
			metadata.Topics[*described.Topic] = readTopic(described, addresses)
		}
	}
	return metadata, nil
}

func readTopic(described kmsg.MetadataResponseTopic, addresses map[int32]string) Topic {
	topic := Topic{Name: *described.Topic, UUID: described.TopicID}
	if described.ErrorCode != 0 {
		topic.Err = topicError(topic.Name, kafka.Error(described.ErrorCode))
		return topic
	}
	topic.Leaders = make([]string, len(described.Partitions))
	for _, partition := range described.Partitions {
		if id := int(partition.Partition); id >= 0 && id < len(topic.Leaders) {
			topic.Leaders[id] = addresses[partition.Leader]
		}
	}
	return topic
}

func topicError(name string, code kafka.Error) error {
	if code == kafka.UnknownTopicOrPartition || code == kafka.InvalidTopic {
		return fmt.Errorf("find topic %q: %w", name, ErrNoTopic)
	}
	return fmt.Errorf("find topic %q: %w", name, Explain(code))
}

// Suggest adds the remedy and a few topics that exist to an ErrNoTopic.
func (c *Cluster) Suggest(ctx context.Context, err error) error {
	if !errors.Is(err, ErrNoTopic) {
		return err
	}
	all, listErr := c.Metadata(ctx, nil)
	var names []string
	for name := range all.Topics {
		if !strings.HasPrefix(name, "__") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	if more := len(names) - listedTopics; more > 0 {
		names = append(names[:listedTopics], fmt.Sprintf("and %d more", more))
	}
	switch {
	case len(names) > 0:
		err = fmt.Errorf("%w (the cluster has %s)", err, strings.Join(names, ", "))
	case listErr == nil:
		err = fmt.Errorf("%w (the cluster has none)", err)
	}
	return fmt.Errorf("%w; create it or correct --topic", err)
}

// TopicNames lists the topics of partitions, each once.
func TopicNames(partitions []schemas.Partition) []string {
	names := make([]string, len(partitions))
	for i, p := range partitions {
		names[i] = p.Topic
	}
	slices.Sort(names)
	return slices.Compact(names)
}
