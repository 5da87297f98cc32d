package enrich_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"klaxon/schemas"
)

// TestGolden sends each case as one message a line. Regenerate with -rewrite,
// and review the diff.
func TestGolden(t *testing.T) {
	datadriven.Walk(t, "testdata/golden", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			var out strings.Builder
			for _, ev := range eventsOf(t, strings.Split(d.Input, "\n")...) {
				out.WriteString(describe(ev))
			}
			return out.String()
		})
	})
}

func describe(ev schemas.Event) string {
	text := fmt.Sprintf("%s %s %s lines=%d class=%s", ev.Time.Format("2006-01-02T15:04:05.000000"), ev.Severity, ev.Format, ev.Lines, ev.Class)
	for _, field := range [][2]string{{"subject", ev.Subject}, {"cause", ev.Cause}, {"cluster", ev.Cluster}, {"node", ev.Node}, {"program", ev.Program}} {
		if field[1] != "" {
			text += " " + field[0] + "=" + field[1]
		}
	}
	if ev.File != "" {
		text += fmt.Sprintf(" at=%s:%d pid=%d", ev.File, ev.Line, ev.PID)
	}
	text += fmt.Sprintf("\n  message: %s\n  pattern: %s\n", strings.ReplaceAll(ev.Message, "\n", "⏎"), ev.Pattern)
	for _, attr := range ev.Attrs {
		text += fmt.Sprintf("  .%s: %s\n", attr.Key, strings.ReplaceAll(attr.Value, "\n", "⏎"))
	}
	return text
}
