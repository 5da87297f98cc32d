package ingest

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"klaxon/ingest/internal/broker"
	"klaxon/ingest/internal/group"
)

var (
	// ErrNoTopic means that a topic does not exist.
	ErrNoTopic = broker.ErrNoTopic
	// ErrDenied means that Kafka refused the credentials or the operation.
	ErrDenied = broker.ErrDenied
	// ErrFenced means that the partitions may have a new owner by now.
	ErrFenced = group.ErrFenced
	// ErrTopicChanged means that an assigned topic was deleted, and perhaps
	// created again.
	ErrTopicChanged = broker.ErrTopicChanged
)

// Config says how to reach Kafka.
type Config struct {
	// Brokers are HOST:PORT addresses. One is enough to find the others.
	Brokers []string
	// TLS is nil for plain TCP.
	TLS *tls.Config
	// SASLMechanism is plain, scram-sha-256, scram-sha-512, or empty for none.
	SASLMechanism, User, Password string
}

// Kafka is a client of one cluster. It is safe for concurrent use.
type Kafka struct{ cluster *broker.Cluster }

// Connect checks config. Connections are opened when they are first needed.
func Connect(config Config) (*Kafka, error) {
	if len(config.Brokers) == 0 {
		return nil, errors.New("no Kafka broker is given; set --kafka HOST:PORT")
	}
	brokers := make([]string, len(config.Brokers))
	for i, address := range config.Brokers {
		brokers[i] = strings.TrimSpace(address)
		if strings.Contains(address, "@") {
			return nil, errors.New("a Kafka address holds credentials; give only HOST:PORT in --kafka")
		}
		if _, port, err := net.SplitHostPort(brokers[i]); err != nil || port == "" || strings.Contains(address, "/") {
			return nil, fmt.Errorf("the Kafka address %q is not HOST:PORT; correct --kafka", address)
		}
	}
	mechanism, err := config.mechanism()
	if err != nil {
		return nil, err
	}
	return &Kafka{broker.NewCluster(broker.Config{Brokers: brokers, TLS: config.TLS, SASL: mechanism})}, nil
}

func (c Config) mechanism() (sasl.Mechanism, error) {
	name := strings.ToLower(c.SASLMechanism)
	algorithm, isSCRAM := map[string]scram.Algorithm{"scram-sha-256": scram.SHA256, "scram-sha-512": scram.SHA512}[name]
	switch {
	case name == "" && c.User == "" && c.Password == "":
		return nil, nil
	case name == "":
		return nil, errors.New("a Kafka user or password is given without a SASL mechanism; choose plain, scram-sha-256 or scram-sha-512")
	case name != "plain" && !isSCRAM:
		return nil, fmt.Errorf("unknown SASL mechanism %q; choose plain, scram-sha-256 or scram-sha-512", c.SASLMechanism)
	case c.User == "":
		return nil, fmt.Errorf("SASL %s needs a Kafka user; give one", name)
	case name == "plain":
		return plain.Mechanism{Username: c.User, Password: c.Password}, nil
	}
	mechanism, err := scram.Mechanism(algorithm, c.User, c.Password)
	if err != nil {
		// The library's error quotes the password.
		return nil, errors.New("the Kafka user or password has a character that SCRAM forbids; look for a stray newline")
	}
	return mechanism, nil
}

// Close releases the connections. End Consume, Sample and Send first.
func (k *Kafka) Close() error {
	k.cluster.Close()
	return nil
}
