package envelope

import (
	"testing"

	"klaxon/enrich/internal/text"
)

// stripPrefix relies on this, and tries only the last.
func TestOnlyAnUnknownPrefixBeginsWithASpace(t *testing.T) {
	const line = "I0304 10:15:02.000123       1 a.go:1] text"
	u := New(new(text.Arena), NewPaths(nil), nil)
	for _, wrapped := range []string{
		"2026-03-04T10:15:02.000000001Z stderr F " + line, "Mar  4 10:15:02 cp-1 kube-apiserver[1]: " + line, "[pod/a/b] " + line,
		`time="x" level=info msg="` + line + `"`, "10.0.0.1: " + line, "api  | " + line, `"` + line + `"`, "> " + line,
	} {
		for i, prefix := range prefixes[:len(prefixes)-1] {
			if _, ok := prefix.strip(u, " "+wrapped); ok {
				t.Errorf("prefix %d, %s, takes %q after a space", i, prefix.form, wrapped)
			}
		}
		if inner, _ := u.stripPrefix(wrapped); inner != line {
			t.Errorf("%q gave %q", wrapped, inner)
		}
	}
}
