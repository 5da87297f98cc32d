package detect

import (
	"cmp"
	"slices"
	"time"

	"klaxon/enrich/rules"
)

// tally sums up like signs. A fleet in trouble has hundreds of thousands, so they
// are small and lie in slices, where the collector passes over them quickly.
type tally struct {
	tallyKey
	times  packedSpan
	count  uint64
	sample string
}

type tallyKey struct {
	node   *node
	rule   *rules.Rule
	cause  *rules.Cause // nil if the lines show none
	minute int32
}

// foldedMinute keys the tallies that are too old to need their own minute.
const foldedMinute = -1

// packedSpan is a span in a third of the space, and never empty.
type packedSpan struct{ first, last int64 }

func (s span) packed() packedSpan { return packedSpan{s.first.UnixMicro(), s.last.UnixMicro()} }

func (s packedSpan) unpacked() span {
	return span{time.UnixMicro(s.first).UTC(), time.UnixMicro(s.last).UTC()}
}

func (s *packedSpan) include(other packedSpan) {
	s.first, s.last = min(s.first, other.first), max(s.last, other.last)
}

func (t *tally) seen() span { return t.times.unpacked() }

func (t *tally) merge(other *tally) {
	if other.sample != "" && (t.sample == "" || other.times.first < t.times.first) {
		t.sample = other.sample
	}
	t.times.include(other.times)
	t.count += other.count
}

// excused reports whether the signs belong to a normal start or shutdown.
func (t *tally) excused(kind *rules.Kind) bool {
	if len(t.node.marks) == 0 {
		return false
	}
	seen := t.seen()
	if kind.NormalInShutdown && t.node.shuttingDown(seen) {
		return true
	}
	if kind.OnlyIfLasting && t.node.justStarted(seen.first) && t.node.justStarted(seen.last) {
		return true // a loop of brief starts doesn't add up to one that stalls
	}
	start := t.node.startingUp(seen, kind.StartGrace)
	return start != nil && start.Served
}

func (k tallyKey) key() tallyKey { return k }

// findTally returns where key is, or else belongs, in a list that is sorted by
// minute and node.
func findTally[T interface{ key() tallyKey }](list []T, key tallyKey) (index int, found bool) {
	if last := len(list) - 1; last >= 0 && list[last].key() == key { // signs mostly come in order
		return last, true
	}
	order := func(t T, key tallyKey) int {
		own := t.key()
		if own.minute != key.minute {
			return cmp.Compare(own.minute, key.minute)
		}
		return own.node.number - key.node.number
	}
	index, _ = slices.BinarySearchFunc(list, key, order)
	for ; index < len(list) && order(list[index], key) == 0; index++ {
		if list[index].key() == key {
			return index, true
		}
	}
	return index, false
}
