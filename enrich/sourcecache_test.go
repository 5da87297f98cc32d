package enrich

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAnOverfullCacheGivesTheRightSourceOrNone(t *testing.T) {
	cache, random := new(sourceCache), rand.New(rand.NewPCG(1, 1))
	nodeOf := func(key uint64) string { return fmt.Sprint(key, strings.Repeat("n", int(key%40))) }
	var keys []uint64
	for range len(cache) + len(cache)/4 {
		key := random.Uint64()
		keys = append(keys, key)
		if cache.add(newCachedSource(key, key, "prod", nodeOf(key), "")); cache.find(key) == nil {
			t.Fatalf("source %d was not kept", len(keys))
		}
	}
	kept := 0
	for i, source := range cache.findAll(nil, keys) {
		if source != cache.find(keys[i]) || source != nil && (source.ID != keys[i] || source.Cluster != "prod" || source.Node != nodeOf(keys[i])) {
			t.Fatalf("key %d gave %+v", keys[i], source)
		}
		if source != nil {
			kept++
		}
	}
	if kept < len(cache)*3/4 {
		t.Errorf("only %d sources were kept", kept)
	}
}
