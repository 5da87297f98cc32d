package detect

import (
	"slices"
	"sort"
	"strings"
	"time"

	"klaxon/enrich/rules"
	"klaxon/schemas"
)

type seriesKey struct{ kind, subject string }

// series holds the signs of one kind and subject in one cluster.
type series struct {
	kind     *rules.Kind
	subject  string
	episodes []*episode // in order of time
}

// episode is a run of signs with no gap as long as its kind's resolve_after.
type episode struct {
	seen, arrival span
	tallies       map[tallyKey]*tally
	// lasted is when it had gone on for minutes, kept once those minutes have
	// been folded together.
	lasted time.Time
}

type tallyKey struct {
	node   *node
	rule   *rules.Rule
	cause  *rules.Cause // nil if the lines show none
	minute int64
}

// foldedMinute keys the tallies that are too old to need their own minute.
const foldedMinute = -1

type tally struct {
	tallyKey
	seen   span
	count  uint64
	sample string
}

func (t *tally) merge(other *tally) {
	if other.sample != "" && (t.sample == "" || other.seen.first.Before(t.seen.first)) {
		t.sample = other.sample
	}
	t.seen.include(other.seen)
	t.count += other.count
}

func (c *cluster) seriesOf(kind *rules.Kind, subject string) *series {
	if s := c.series[seriesKey{kind.Name, subject}]; s != nil {
		return s
	}
	if len(c.series) >= maxSeriesPerCluster && subject != "" {
		return c.seriesOf(kind, "")
	}
	if c.series == nil {
		c.series = map[seriesKey]*series{}
	}
	s := &series{kind: kind, subject: strings.Clone(subject)}
	c.series[seriesKey{kind.Name, s.subject}] = s
	return s
}

func (s *series) add(n *node, rule *rules.Rule, signal *schemas.Signal) {
	seen := span{signal.First, signal.Last}
	e := s.episodeAt(seen)
	e.seen.include(seen)
	e.arrival.include(span{signal.Arrived, signal.Arrived})

	key := tallyKey{n, rule, rule.Cause(signal.Cause), minuteOf(signal.First)}
	added := tally{tallyKey: key, seen: seen, count: signal.Count}
	t, before := e.tallies[key], key
	before.minute--
	// Only the first minute of a run can be asked for its sample.
	if (t == nil || seen.first.Before(t.seen.first)) && e.tallies[before] == nil {
		added.sample = sampleOf(signal)
	}
	if t == nil {
		t = &tally{tallyKey: key}
		e.tallies[key] = t
	}
	t.merge(&added)
}

// episodeAt returns the episode that seen belongs to, joining any that it bridges.
func (s *series) episodeAt(seen span) *episode {
	gap := s.kind.ResolveAfter
	i := sort.Search(len(s.episodes), func(i int) bool { return !s.episodes[i].seen.last.Add(gap).Before(seen.first) })
	if i == len(s.episodes) || !s.episodes[i].seen.near(seen, gap) {
		s.episodes = slices.Insert(s.episodes, i, &episode{tallies: map[tallyKey]*tally{}})
	}
	e := s.episodes[i]
	for i+1 < len(s.episodes) && s.episodes[i+1].seen.near(seen, gap) {
		next := s.episodes[i+1]
		e.seen.include(next.seen)
		e.arrival.include(next.arrival)
		if e.lasted.IsZero() {
			e.lasted = next.lasted
		}
		for _, t := range next.tallies {
			e.absorb(t)
		}
		s.episodes = slices.Delete(s.episodes, i+1, i+2)
	}
	return e
}

func (e *episode) absorb(t *tally) {
	if known := e.tallies[t.tallyKey]; known != nil {
		known.merge(t)
	} else {
		e.tallies[t.tallyKey] = t
	}
}

// forget drops old episodes, folds the old minutes of long ones, and reports
// whether the series is empty.
func (s *series) forget(horizon time.Time) bool {
	s.episodes = slices.DeleteFunc(s.episodes, func(e *episode) bool { return e.arrival.last.Before(horizon) })
	keep := time.Duration(s.kind.WarnMinutes)*time.Minute + 15*time.Minute
	for _, e := range s.episodes {
		if e.seen.length() < 2*keep {
			continue
		}
		e.lasted = s.signs(e).lastedAt()
		for key, t := range e.tallies {
			if key.minute != foldedMinute && e.seen.last.Sub(t.seen.last) > keep && !t.excused(s.kind) {
				delete(e.tallies, key)
				t.minute = foldedMinute
				e.absorb(t)
			}
		}
	}
	return len(s.episodes) == 0
}

// excused reports whether the signs belong to a normal start or shutdown.
func (t *tally) excused(kind *rules.Kind) bool {
	if kind.NormalInShutdown && t.node.shuttingDown(t.seen) {
		return true
	}
	if kind.OnlyIfLasting && t.node.justStarted(t.seen.first) && t.node.justStarted(t.seen.last) {
		return true // a loop of brief starts doesn't add up to one that stalls
	}
	start := t.node.startingUp(t.seen, kind.StartGrace)
	return start != nil && start.Served
}
