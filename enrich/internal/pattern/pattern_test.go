package pattern

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"klaxon/enrich/internal/text"
)

func TestOf(t *testing.T) {
	for message, want := range map[string]string{
		`dial tcp 10.0.0.1:443: i/o timeout`:                    `dial tcp <*>: i/o timeout`,
		`namespaces "shop" not found, sorry.`:                   `namespaces "<*>" not found, sorry.`,
		`endpoints to [10.0.0.1 10.0.0.2, 10.0.0.3]`:            `endpoints to [<*>]`,
		`addrConn.createTransport to a.example.com failed: EOF`: `addrConn.createTransport to <*> failed: EOF`,
		`user system:node:a Kind=Pod x509: expired`:             `user <*> Kind=<*> x509: expired`,
		"evaluator for: pods\nmore":                             `evaluator for: <*>`,
	} {
		if got := new(Finder).Of(new(text.Arena), message, "pods"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

var word = regexp.MustCompile(`[^\x00- "',;()\[\]{}<>=|\x7f]+`)

// plainOf is Of's twin, which looks at every word.
func plainOf(message, subject string) string {
	s := text.FirstLine(text.Head(message, maxScanned))
	pattern, copied := "", 0
	for _, at := range word.FindAllStringIndex(s, -1) {
		hasVariable := strings.ContainsAny(s[at[0]:at[1]], `0123456789/@*\%`)
		start, trimmed := at[0], strings.TrimRight(s[at[0]:at[1]], ".:")
		if trimmed != "" && (isValue(s, start, start+len(trimmed), hasVariable) || trimmed == subject && start == strings.Index(s, subject)) {
			if copied == 0 || !onlySeparators(s[copied:start]) {
				pattern += s[copied:start] + Wildcard
			}
			copied = start + len(trimmed)
		}
	}
	return strings.TrimRight(text.Head(pattern+s[copied:], maxPattern), " ")
}

func TestAgreesWithItsPlainTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"word", "Go", "pods", " ", " ", " ", "7", ".", ":", "=", `"`, "'", "/", ",", "(", "é", "x509", strings.Repeat("long", 20)}
	for range 20_000 {
		var message strings.Builder
		for range random.IntN(20) * random.IntN(20) {
			message.WriteString(pieces[random.IntN(len(pieces))])
		}
		subject := pieces[random.IntN(len(pieces))]
		if got, want := new(Finder).Of(new(text.Arena), message.String(), subject), plainOf(message.String(), subject); got != want {
			t.Fatalf("%q with subject %q:\ngot  %q\nwant %q", message.String(), subject, got, want)
		}
	}
}

func TestAnIDIsTheHashInHexadecimal(t *testing.T) {
	for i := range 1000 {
		pattern := fmt.Sprint("pattern ", i)
		if got, want := ID(new(text.Arena), pattern), fmt.Sprintf("%016x", xxh3.HashString(pattern)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
