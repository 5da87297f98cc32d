package enrich_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"klaxon/enrich"
	"klaxon/schemas"
)

func sampleMessages(t testing.TB, name string) []string {
	content, err := os.ReadFile("testdata/envelopes/" + name)
	if err != nil {
		t.Fatal(err)
	}
	messages := strings.Split(strings.TrimSpace(string(content)), "\n")
	if strings.HasSuffix(name, ".b64") {
		for i, encoded := range messages {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			messages[i] = string(decoded)
		}
	}
	return messages
}

func asProtobuf(t testing.TB, otlpJSON ...string) (messages []string) {
	for _, message := range otlpJSON {
		var data logs.LogsData
		if err := protojson.Unmarshal([]byte(message), &data); err != nil {
			t.Fatal(err)
		}
		encoded, _ := proto.Marshal(&data)
		messages = append(messages, string(encoded))
	}
	return messages
}

// sameAsRaw checks all that no envelope may change.
func sameAsRaw(t *testing.T, got []schemas.Event, cluster, node string) {
	t.Helper()
	want := eventsOf(t, sampleMessages(t, "raw.log")...)
	if len(got) != 3 || len(want) != 3 {
		t.Fatalf("got %d events and %d raw ones, want 3", len(got), len(want))
	}
	for i := range got {
		want[i].Cluster, want[i].Node, want[i].PID, want[i].Span = cluster, node, got[i].PID, got[i].Span
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Errorf("got  %swant %s", describe(got[i]), describe(want[i]))
		}
	}
}

func TestEveryEnvelopeGivesTheSameEvents(t *testing.T) {
	var expected map[string]struct{ Node, Cluster string }
	content, _ := os.ReadFile("testdata/envelopes/expected.json")
	if err := json.Unmarshal(content, &expected); err != nil || len(expected) < 15 {
		t.Fatal(err, len(expected))
	}
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			messages := sampleMessages(t, name)
			sameAsRaw(t, eventsOf(t, messages...), want.Cluster, want.Node)
			separator := "\n"
			if strings.HasPrefix(name, "eks") {
				separator = "" // as Firehose runs them together
			}
			sameAsRaw(t, eventsOf(t, strings.Join(messages, separator)), want.Cluster, want.Node)
		})
	}
	t.Run("OTLP as protobuf", func(t *testing.T) {
		sameAsRaw(t, eventsOf(t, asProtobuf(t, sampleMessages(t, "otlp-json.jsonl")...)...), "prod-otel", "cp-otel-1")
	})
}

func TestOTLPBodyThatAReceiverParsed(t *testing.T) {
	const message = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"kvlistValue":{"values":[
		{"key":"_HOSTNAME","value":{"stringValue":"cp-1"}},{"key":"_PID","value":{"intValue":"7"}},
		{"key":"MESSAGE","value":{"stringValue":"E0304 10:15:02.000000 1 a.go:1] a \"b\""}}]}}}]}]}]}`
	for _, encoded := range append(asProtobuf(t, message), message) {
		if ev := only(t, encoded); ev.Node != "cp-1" || ev.Message != `a "b"` {
			t.Error(describe(ev))
		}
	}
}

func TestSourceNames(t *testing.T) {
	const raw = "I0304 10:15:02.000000 1 a.go:1] x"
	const wrapped = `{"log":"` + raw + `","cluster":"ec","kubernetes":{"host":"en","labels":{"topology.io/region":"eu"}},"site":{"id":7}}`
	both := []schemas.Header{{Key: "cluster", Value: "hc"}, {Key: "node", Value: "hn"}}
	for name, c := range map[string]struct {
		message       schemas.Message
		mappings      []string
		cluster, node string
		labels        schemas.Attrs
	}{
		"topic":              {message: schemas.Message{Value: raw}, cluster: "logs-tc"},
		"key":                {message: schemas.Message{Value: raw, Key: "kc/kn"}, cluster: "kc", node: "kn"},
		"plain key":          {message: schemas.Message{Value: raw, Key: "kn"}, cluster: "logs-tc", node: "kn"},
		"random key":         {message: schemas.Message{Value: raw, Key: "5d0c7a52-1b7e-4c11-9a30-0f6e2d8b4c77"}, cluster: "logs-tc"},
		"envelope over key":  {message: schemas.Message{Value: wrapped, Key: "kc/kn"}, cluster: "ec", node: "en"},
		"headers over all":   {message: schemas.Message{Value: wrapped, Key: "kc/kn", Headers: both}, mappings: []string{"cluster=json:site.id"}, cluster: "hc", node: "hn"},
		"one header":         {message: schemas.Message{Value: wrapped, Headers: both[:1]}, cluster: "hc", node: "en"},
		"invalid UTF-8 name": {message: schemas.Message{Value: raw, Key: "k\xff/n"}, cluster: `k\xff`, node: "n"},
		"mappings": {
			message:  schemas.Message{Value: wrapped, Headers: []schemas.Header{{Key: "env", Value: "prod"}}},
			mappings: []string{"cluster=topic:^logs-(.+)$", "node=json:site.id", "region=json:kubernetes.labels.topology.io/region", "env=header:env"},
			cluster:  "tc", node: "7", labels: schemas.Attrs{{Key: "region", Value: "eu"}, {Key: "env", Value: "prod"}},
		},
	} {
		batch := &schemas.Batch{Partition: schemas.Partition{Topic: "logs-tc"}, Last: true, Messages: []schemas.Message{c.message}}
		events, _ := run(newEnricher(t, enrich.Options{Mappings: c.mappings}), 1, batch)
		if ev := events[0]; ev.Cluster != c.cluster || ev.Node != c.node || !reflect.DeepEqual(ev.Labels, c.labels) {
			t.Errorf("%s: got %q %q %v", name, ev.Cluster, ev.Node, ev.Labels)
		}
	}
}

// A worker remembers the sources of keys and headers. Its plain twin is a new worker.
func TestNamesDependOnTheMessageAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	headers := [][]schemas.Header{nil, nil, {{Key: "cluster", Value: "a"}}, {{Key: "cluster", Value: "b"}}}
	for _, mappings := range [][]string{nil, {"zone=json:kubernetes.labels.zone"}} {
		e := newEnricher(t, enrich.Options{Mappings: mappings})
		var batches []*schemas.Batch
		var want []schemas.Event
		for range 10 {
			batch := &schemas.Batch{Partition: schemas.Partition{Topic: pick("t1", "t2")}, Last: true}
			for range 60 {
				const record = `{"ts":1772619302000,"msg":"m"}` // closes at once, so the rows keep this order
				wrapped := fmt.Sprintf(`{"kubernetes":{"pod_name":"kube-apiserver-%s","pod_id":"%s",%s"labels":{"zone":"%s"}},"log":%q}`,
					pick("a", "b"), strings.Repeat("0", 30+40*random.IntN(2)), pick("", `"host":"h\u0031",`), pick("y", "z"), record)
				m := schemas.Message{Time: 1, Key: pick("", "c/n", "c/o", "n"), Headers: headers[random.IntN(len(headers))], Value: pick(record, wrapped)}
				alone, _ := run(e, 1, &schemas.Batch{Partition: batch.Partition, Last: true, Messages: []schemas.Message{m}})
				batch.Messages, want = append(batch.Messages, m), append(want, alone...)
			}
			batches = append(batches, batch)
		}
		if got, _ := run(e, 1, batches...); len(got) != 600 || !reflect.DeepEqual(got, want) {
			t.Errorf("with mappings %q, %d events differ from those of new workers", mappings, len(got))
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, options := range map[string]enrich.Options{
		"NAME=json:PATH": {Mappings: []string{"cluster=xml:a"}},
		"with a group":   {Mappings: []string{"cluster=topic:logs"}},
		`--redact "("`:   {Redact: []string{"("}},
	} {
		if _, err := enrich.New(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
