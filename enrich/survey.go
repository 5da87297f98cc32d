package enrich

import (
	"cmp"

	"klaxon/enrich/internal/envelope"
	"klaxon/schemas"
)

// Survey tallies what a sample of a topic shows about its shippers.
type Survey struct {
	Lines int
	// Forms counts lines by their outermost wrapping.
	Forms map[string]int
	// NoCluster and NoNode count the lines that name none.
	NoCluster, NoNode int
	// Unkeyed counts the lines of messages with no key, by wrapping.
	Unkeyed map[string]int
	// Partitions has, for each "cluster/node", the partitions with its lines.
	Partitions map[string]map[int32]bool

	worker *worker
}

// NewSurvey returns an empty survey.
func (e *Enricher) NewSurvey() *Survey {
	return &Survey{Forms: map[string]int{}, Unkeyed: map[string]int{}, Partitions: map[string]map[int32]bool{}, worker: e.newWorker(new(sourceCache))}
}

// Add counts a batch's lines.
func (s *Survey) Add(batch *schemas.Batch) {
	w := s.worker
	w.unwrapper = envelope.New(&w.arena, w.enricher.paths, func(_ string, origin *envelope.Origin) {
		form, source := cmp.Or(origin.Form, "raw"), w.namer.source(w.message, origin, w.unwrapper.Mapped)
		s.Lines++
		s.Forms[form]++
		if w.message.Key == "" {
			s.Unkeyed[form]++
		}
		if source.Cluster == batch.Partition.Topic {
			s.NoCluster++
		}
		if source.Node == "" {
			s.NoNode++
		}
		name := source.Cluster + "/" + source.Node
		if s.Partitions[name] == nil {
			s.Partitions[name] = map[int32]bool{}
		}
		s.Partitions[name][batch.Partition.ID] = true
	})
	w.unwrap(batch)
}

// KeyingAdvice returns the setting that makes a form's sender keep each server
// in one partition.
func KeyingAdvice(form string) string {
	switch form {
	case envelope.FormFluentBit:
		return "set message_key to CLUSTER/NODE in the kafka output, and rdkafka.enable.idempotence true"
	case envelope.FormFluentd:
		return "set default_message_key and default_partition_key to CLUSTER/NODE, and idempotent true"
	case envelope.FormVector:
		return "set key_field: kubernetes.pod_name in the kafka sink"
	case envelope.FormFilebeat:
		return "set key: '%{[host.name]}' in output.kafka"
	case envelope.FormOTLP:
		return "set partition_logs_by_resource_attributes: true and sending_queue.num_consumers: 1 in the kafka exporter"
	case envelope.FormOpenShift, envelope.FormAKS:
		return "it can't key its messages, so give it a topic with one partition"
	case envelope.FormEKS:
		return "have the bridge key by log group and log stream"
	case envelope.FormGKE:
		return "keep the Pub/Sub connector's kafka.partition.count at 1"
	}
	return "key each message CLUSTER/NODE (Fluent Bit: message_key; Vector: key_field; Filebeat: key; the Collector: partition_logs_by_resource_attributes)"
}
