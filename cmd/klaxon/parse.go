package main

import (
	"context"
	"runtime"
	"slices"
	"strconv"

	"klaxon/enrich"
	"klaxon/internal/config"
	"klaxon/internal/logfile"
	"klaxon/internal/terminal"
	"klaxon/schemas"
)

// offlineFlags are those of the commands that read files with no server.
type offlineFlags struct {
	Files   []string       `arg:"" name:"file" help:"Log files, plain or compressed; - is standard input."`
	Whose   fileFlags      `embed:""`
	Reading config.Reading `embed:""`
}

func (f *offlineFlags) enrich(ctx context.Context, enricher *enrich.Enricher, each func(*enrich.Result) error) error {
	sources, err := f.Whose.sources(f.Files, "", len(f.Files) > 1, f.Reading.Timezone.Location)
	if err != nil {
		return err
	}
	return logfile.Enrich(ctx, enricher, runtime.GOMAXPROCS(0), sources, each)
}

type parseCommand struct {
	Input offlineFlags `embed:""`
}

func (c *parseCommand) Run(ctx context.Context, env *environment) error {
	enricher, err := c.Input.Reading.Enricher()
	if err != nil {
		return err
	}
	var out []byte
	var dropped uint64
	err = c.Input.enrich(ctx, enricher, func(result *enrich.Result) error {
		// Records of different sources don't close in the order in which they began.
		slices.SortFunc(result.Events, func(a, b schemas.Event) int { return a.Span.First.Compare(b.Span.First) })
		out = out[:0]
		for i := range result.Events {
			out = appendEvent(out, &result.Events[i])
		}
		for i := range result.Dropped {
			dropped += uint64(result.Dropped[i].Lines)
		}
		_, err := env.stdout.Write(out)
		return err
	})
	if dropped > 0 {
		env.log.Info().Uint64("lines", dropped).Msg("Rules dropped some lines")
	}
	return err
}

// appendEvent appends a line of JSON with the column names of `events`. The
// offset is the line's number in its file.
func appendEvent(out []byte, ev *schemas.Event) []byte {
	key := func(name string) { out = append(append(append(out, `,"`...), name...), `":`...) }
	text := func(name, value string) { key(name); out = terminal.AppendJSON(out, value) }
	number := func(name string, value int64) { key(name); out = strconv.AppendInt(out, value, 10) }
	attrs := func(name string, values schemas.Attrs) {
		key(name)
		out = append(out, '{')
		for i, attr := range values {
			if i > 0 {
				out = append(out, ',')
			}
			out = terminal.AppendJSON(append(terminal.AppendJSON(out, attr.Key), ':'), attr.Value)
		}
		out = append(out, '}')
	}
	out = ev.Time.AppendFormat(append(out, '{'), `"time":"2006-01-02T15:04:05.000000Z"`)
	text("cluster", ev.Cluster)
	text("node", ev.Node)
	text("severity", ev.Severity.String())
	text("format", ev.Format)
	text("file", ev.File)
	number("line", int64(ev.Line))
	number("pid", int64(ev.PID))
	text("message", ev.Message)
	attrs("attrs", ev.Attrs)
	text("class", ev.Class)
	text("subject", ev.Subject)
	text("cause", ev.Cause)
	text("pattern_id", ev.PatternID)
	text("pattern", ev.Pattern)
	number("lines", int64(ev.Lines))
	text("program", ev.Program)
	attrs("labels", ev.Labels)
	number("offset", ev.Span.First.Offset)
	number("line_index", int64(ev.Span.First.Index))
	return append(out, '}', '\n')
}
