package klog

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestKeyEndAgreesWithItsPlainTwin(t *testing.T) {
	twins := map[bool]*regexp.Regexp{true: regexp.MustCompile(`^ [^"=\x00-\x1f]+=`), false: regexp.MustCompile(`^ [^"=\x00-\x20]+=`)}
	pieces := []string{"key", "resourceVersion", "A", "-", "1", ">", "<", " ", "=", "=", `"`, "\n", "é", "\xff"}
	random, found := rand.New(rand.NewPCG(1, 1)), 0
	for range 20_000 {
		s := " "
		for range random.IntN(10) {
			s += strings.Repeat(pieces[random.IntN(len(pieces))], 1+random.IntN(3))
		}
		for spaces, twin := range twins {
			want := len(twin.FindString(s[:min(len(s), longestKey)])) - 1
			if got := keyEnd(s, 0, spaces); got != want {
				t.Fatalf("%q, spaces %v: got %d, want %d", s, spaces, got, want)
			}
			found += min(1, want+1)
		}
	}
	if found < 2000 {
		t.Errorf("only %d texts began with a key", found)
	}
}
