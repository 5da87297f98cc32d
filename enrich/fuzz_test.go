package enrich_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"klaxon/enrich"
	"klaxon/schemas"
)

// checkSound fails unless the events are fit to store.
func checkSound(t *testing.T, events []schemas.Event) {
	seen := map[schemas.Position]bool{}
	for _, ev := range events {
		texts := []string{ev.Cluster, ev.Node, ev.Program, ev.File, ev.Message, ev.Subject, ev.Pattern}
		keys := map[string]bool{}
		for _, attr := range ev.Attrs {
			if texts = append(texts, attr.Key, attr.Value); keys[attr.Key] {
				t.Fatalf("attr %q twice in %s", attr.Key, describe(ev))
			}
			keys[attr.Key] = true
		}
		for _, text := range texts {
			if !utf8.ValidString(text) {
				t.Fatalf("invalid UTF-8 in %q", text)
			}
		}
		if steps := ev.Attrs.Get("steps"); steps != "" && ev.Attrs.Get("trace_id") != "" && !strings.Contains(ev.Message, "steps") && !json.Valid([]byte(steps)) {
			t.Fatalf("steps are not JSON: %s", steps)
		}
		if ev.Lines == 0 || ev.Class == "" || len(ev.PatternID) != 16 || ev.Span.Last.Compare(ev.Span.First) < 0 || seen[ev.Span.First] {
			t.Fatalf("unsound: %s %v", describe(ev), ev.Span)
		}
		if year := ev.Time.Year(); year < 1900 || year > 2299 {
			t.Fatalf("ClickHouse can't hold %v", ev.Time)
		}
		seen[ev.Span.First] = true
	}
}

func goldenInputs(f *testing.F, name string) (inputs []string) {
	content, err := os.ReadFile("testdata/golden/" + name)
	if err != nil {
		f.Fatal(err)
	}
	for _, c := range strings.Split(string(content), "\nparse\n")[1:] {
		input, _, _ := strings.Cut(c, "\n----")
		inputs = append(inputs, input)
	}
	return inputs
}

// fuzzMessage fuzzes what follows prefix in one message.
func fuzzMessage(f *testing.F, prefix string, seeds []string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	e := newEnricher(f, enrich.Options{Mappings: []string{"region=json:kubernetes.labels.tier"}})
	f.Fuzz(func(t *testing.T, input string) {
		events, _ := run(e, 1, batchOf(prefix+input))
		checkSound(t, events)
		if prefix != "" && len(events) == 0 {
			t.Fatal("the line was lost")
		}
	})
}

func FuzzKlog(f *testing.F)     { fuzzMessage(f, "", goldenInputs(f, "klog")) }
func FuzzRequests(f *testing.F) { fuzzMessage(f, "", goldenInputs(f, "requests")) }
func FuzzPrefixes(f *testing.F) { fuzzMessage(f, "", goldenInputs(f, "wrappings")) }

func FuzzEnvelopes(f *testing.F) {
	paths, _ := filepath.Glob("testdata/envelopes/*.jsonl")
	seeds := sampleMessages(f, "eks-cloudwatch.gz.b64")
	for _, path := range paths {
		seeds = append(seeds, sampleMessages(f, filepath.Base(path))[1])
	}
	fuzzMessage(f, "", seeds)
}

func FuzzOTLP(f *testing.F) {
	fuzzMessage(f, "", asProtobuf(f, sampleMessages(f, "otlp-json.jsonl")...))
}

func FuzzSecrets(f *testing.F) {
	var seeds []string
	for text := range secrets {
		seeds = append(seeds, text)
	}
	fuzzMessage(f, header, seeds)
}

func FuzzFile(f *testing.F) {
	for _, seed := range append(goldenInputs(f, "klog"), "> > "+header+"\n>\n==> etcd [ab] <==") {
		f.Add(seed)
	}
	e := newEnricher(f, enrich.Options{})
	f.Fuzz(func(t *testing.T, content string) {
		batch, file := batchOf(strings.Split(content, "\n")...), enrich.NewFile(enrich.FileOptions{ModTime: shipped})
		file.Preview(batch.Messages)
		file.Annotate(batch.Messages)
		events, _ := run(e, 1, batch)
		checkSound(t, events)
	})
}
