package local

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

const (
	topicName       = "apiserver-logs"
	topicPartitions = 8
	topicRetention  = 7 * 24 * time.Hour // Kafka's default; kfake's is to keep everything
)

// startKafka starts one kfake broker on dir, with the topic created.
func startKafka(dir string, preferredPort int) (*kfake.Cluster, error) {
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.DataDir(dir),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return listenPreferring(preferredPort) }),
	)
	if err != nil {
		return nil, fmt.Errorf("start the Kafka broker in %s: %w", dir, err)
	}
	if cluster.TopicInfo(topicName) == nil {
		configs := map[string]string{"retention.ms": strconv.FormatInt(topicRetention.Milliseconds(), 10)}
		if err := cluster.CreateTopic(topicName, topicPartitions, configs); err != nil {
			cluster.Close()
			return nil, fmt.Errorf("create topic %q: %w", topicName, err)
		}
	}
	return cluster, nil
}
