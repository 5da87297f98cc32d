package envelope

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"klaxon/enrich/internal/text"
)

// randomObject mostly keeps one order of keys, so that guesses are often right.
func randomObject(random *rand.Rand, depth int) string {
	keys := []string{"time", "stream", "log", "kubernetes", "host", "hos", "pod_name", "team", strings.Repeat("k", 60)}
	var members []string
	for _, key := range keys {
		if random.IntN(12) == 0 {
			key = keys[random.IntN(len(keys))]
		}
		value := fmt.Sprintf(`"%s-%d"`, key, random.IntN(100))
		if key == "kubernetes" && depth < 2 {
			value = randomObject(random, depth+1)
		}
		separator := ":"
		if random.IntN(20) == 0 {
			separator = []string{" :", ": ", ""}[random.IntN(3)]
		}
		members = append(members, `"`+key+`"`+separator+value)
	}
	return "{" + strings.Join(members[:len(members)-random.IntN(3)], ",") + "}"
}

func TestAMessageReadsTheSameAfterAnyOther(t *testing.T) {
	paths := NewPaths([]string{"kubernetes.team"})
	reader := func() func(string) string {
		var seen string
		var u *Unwrapper
		u = New(new(text.Arena), paths, func(line string, origin *Origin) { seen += fmt.Sprintln(line, *origin, u.Mapped) })
		return func(message string) string {
			seen = ""
			u.Unwrap(message)
			return seen
		}
	}
	random, used := rand.New(rand.NewPCG(1, 1)), reader()
	for range 5000 {
		message := randomObject(random, 0)
		if got, want := used(message), reader()(message); got != want {
			t.Fatalf("%s:\n got %s\nwant %s", message, got, want)
		}
	}
}
