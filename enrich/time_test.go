package enrich_test

import (
	"testing"
	"time"

	"klaxon/enrich"
	"klaxon/schemas"
)

func at(t *testing.T, text string) time.Time {
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestTimesFromKafka(t *testing.T) {
	const rest = ".000000 1 a.go:1] x"
	berlin, _ := time.LoadLocation("Europe/Berlin")
	for name, c := range map[string]struct {
		line, kafka, want string
		zone              *time.Location
	}{
		"same moment":           {line: "I0304 10:15:02" + rest, kafka: "2025-03-04T10:15:03Z", want: "2025-03-04T10:15:02Z"},
		"New Year":              {line: "I1231 23:59:59" + rest, kafka: "2026-01-01T00:00:01Z", want: "2025-12-31T23:59:59Z"},
		"New Year in Tokyo":     {line: "I0101 00:00:05" + rest, kafka: "2025-12-31T15:00:06Z", want: "2025-12-31T15:00:05Z"},
		"New Year in Denver":    {line: "I1231 20:00:00" + rest, kafka: "2026-01-01T03:00:02Z", want: "2026-01-01T03:00:00Z"},
		"29 February":           {line: "I0229 12:00:00" + rest, kafka: "2026-06-01T00:00:00Z", want: "2024-02-29T12:00:00Z"},
		"1 March of leap year":  {line: "I0301 00:00:00" + rest, kafka: "2024-03-01T00:00:00Z", want: "2024-03-01T00:00:00Z"},
		"Kathmandu":             {line: "I0304 16:00:02" + rest, kafka: "2025-03-04T10:15:09Z", want: "2025-03-04T10:15:02Z"},
		"late is no zone":       {line: "I0304 10:15:02" + rest, kafka: "2025-03-04T12:30:03Z", want: "2025-03-04T10:15:02Z"},
		"months old":            {line: "I0304 10:15:02" + rest, kafka: "2025-12-25T00:07:00Z", want: "2025-03-04T10:15:02Z"},
		"envelope before Kafka": {line: "2021-03-04T15:15:02.1Z stderr F I0304 10:15:02" + rest, kafka: "2025-03-04T10:15:03Z", want: "2021-03-04T15:15:02Z"},
		"a chosen zone":         {line: "I0704 10:15:02" + rest, kafka: "2025-12-25T00:07:00Z", zone: berlin, want: "2025-07-04T08:15:02Z"},
		"no time at all":        {line: "Error: no", kafka: "2025-12-25T00:07:00Z", want: "2025-12-25T00:07:00Z"},
		"the record's own date": {
			line:  `I0101 00:00:01.000000 1 trace.go:1] Trace[1]: "Get" url:/a (started: 2019-12-31 23:59:59.5 +0800 CST m=+1) (total time: 1.5s):`,
			kafka: "2025-03-04T10:15:03Z", want: "2019-12-31T16:00:01Z",
		},
	} {
		batch := batchOf(c.line)
		batch.Messages[0].Time = at(t, c.kafka).UnixMilli()
		if events, _ := run(newEnricher(t, enrich.Options{Timezone: c.zone}), 1, batch); !events[0].Time.Equal(at(t, c.want)) {
			t.Errorf("%s: got %v, want %s", name, events[0].Time, c.want)
		}
	}
}

func TestTimesFromFiles(t *testing.T) {
	const rest = ".000000 1 a.go:1] x"
	const trace = `I0101 00:00:02.000000 1 trace.go:1] Trace[1]: "Get" url:/a (01-Jan-2021 00:00:01.000) (total time: 1000ms):`
	berlin, _ := time.LoadLocation("Europe/Berlin")
	modified := at(t, "2026-01-05T00:00:00Z")
	for name, c := range map[string]struct {
		lines, want []string
		options     enrich.FileOptions
	}{
		"the file's time, over New Year": {
			lines: []string{"I1231 23:59:59" + rest, "I0101 00:00:01" + rest}, want: []string{"2025-12-31T23:59:59Z", "2026-01-01T00:00:01Z"},
		},
		"a later trace": {
			lines: []string{"I1231 23:59:59" + rest, trace}, want: []string{"2020-12-31T23:59:59Z", "2021-01-01T00:00:02Z"},
		},
		"the file's header, whose lines take the next one's time": {
			lines: []string{"Log file created at: 2020/02/29 10:00:00", "I0229 10:00:00" + rest}, want: []string{"2020-02-29T10:00:00Z", "2020-02-29T10:00:00Z"},
		},
		"the etcd client's zone": {
			lines: []string{"I0304 18:00:00" + rest, `{"level":"warn","ts":"2023-03-04T18:00:01.000+0800","msg":"m"}`}, want: []string{"2023-03-04T10:00:00Z", "2023-03-04T10:00:01Z"},
		},
		"--year overrides a trace": {
			lines: []string{"I1231 23:59:59" + rest, trace}, options: enrich.FileOptions{Year: 2017}, want: []string{"2017-12-31T23:59:59Z", "2018-01-01T00:00:02Z"},
		},
		"--timezone, into summer time": {
			lines: []string{"I0330 01:59:00" + rest, "I0330 03:01:00" + rest}, options: enrich.FileOptions{Timezone: berlin}, want: []string{"2025-03-30T00:59:00Z", "2025-03-30T01:01:00Z"},
		},
	} {
		c.options.ModTime = modified
		batch, file := batchOf(c.lines...), enrich.NewFile(c.options)
		file.Preview(batch.Messages)
		file.Annotate(batch.Messages)
		for i := range batch.Messages { // as it travels from `ship` to a worker
			batch.Messages[i].Hint = schemas.ParseHint(string(batch.Messages[i].Hint.AppendHeader(nil)))
		}
		events, _ := run(newEnricher(t, enrich.Options{}), 1, batch)
		for i, want := range c.want {
			if !events[i].Time.Equal(at(t, want)) {
				t.Errorf("%s: line %d at %v, want %s", name, i+1, events[i].Time, want)
			}
		}
	}
}
