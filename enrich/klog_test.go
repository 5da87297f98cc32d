package enrich_test

import (
	"bytes"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"k8s.io/klog/v2"

	"klaxon/schemas"
)

// TestAgainstKlog reads back what k8s.io/klog/v2 itself writes.
func TestAgainstKlog(t *testing.T) {
	var out bytes.Buffer
	defer klog.CaptureState().Restore()
	flags := flag.NewFlagSet("klog", flag.PanicOnError)
	klog.InitFlags(flags)
	_ = flags.Parse([]string{"-logtostderr=false", "-one_output", "-stderrthreshold=FATAL"})
	klog.SetOutput(&out)

	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b c", `"`, `\`, "=", " k=v", "\t", "é", "日本", "{", "]", "<", ">", " >", "\x00", "\u2028", "😀", "\nnext"}
	word := func() string {
		text := "w"
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 500 {
		out.Reset()
		first, second, severity := word(), word(), schemas.SeverityInfo
		want := schemas.Attrs{{Key: "first", Value: first}, {Key: "n", Value: "7"}, {Key: "pod", Value: "ns/p"}, {Key: "list", Value: `["x","y z"]`}}
		pairs := []any{"first", first, "n", 7, "pod", klog.KRef("ns", "p"), "list", []string{"x", "y z"}}
		switch random.IntN(3) {
		case 0:
			klog.InfoS(word(), pairs...)
		case 1:
			klog.ErrorS(errors.New(second), word(), pairs...)
			want, severity = append(want, schemas.Attr{Key: "err", Value: second}), schemas.SeverityError
		default:
			klog.Warning(first)
			want, severity = nil, schemas.SeverityWarning
		}
		klog.Flush()

		lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
		ev := only(t, lines...)
		_, body, _ := strings.Cut(strings.Join(lines, "\n"), "] ")
		if ev.Severity != severity || ev.File != "klog_test.go" || int(ev.PID) != os.Getpid() || ev.Message != body || int(ev.Lines) != len(lines) || len(ev.Attrs) != len(want) {
			t.Fatalf("klog wrote %q, read as %s", out.String(), describe(ev))
		}
		for _, attr := range want {
			if got := ev.Attrs.Get(attr.Key); got != attr.Value {
				t.Fatalf("klog wrote %q; %s is %q, want %q", out.String(), attr.Key, got, attr.Value)
			}
		}
	}
}
