package detect

import (
	"slices"
	"sort"
	"strings"
	"time"

	"klaxon/enrich/rules"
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
	tallies       []tally // in findTally's order
	// lasted is when it had gone on for minutes, kept once those minutes have
	// been folded together.
	lasted time.Time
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

// add takes in signs whose sample it keeps, if at all, through keep.
func (s *series) add(signs tally, arrival span, keep func(sample string) string) {
	seen := signs.seen()
	e := s.episodeAt(seen)
	e.seen.include(seen)
	e.arrival.include(arrival)

	at, known := findTally(e.tallies, signs.tallyKey)
	sample := signs.sample
	if signs.sample = ""; !known || signs.times.first < e.tallies[at].times.first {
		// Only the first minute of a run can be asked for its sample.
		before := signs.tallyKey
		before.minute--
		if _, goesOn := findTally(e.tallies, before); !goesOn {
			signs.sample = keep(sample)
		}
	}
	e.absorbAt(at, known, &signs)
}

// episodeAt returns the episode that seen belongs to, joining any that it bridges.
func (s *series) episodeAt(seen span) *episode {
	gap := s.kind.ResolveAfter
	i := sort.Search(len(s.episodes), func(i int) bool { return !s.episodes[i].seen.last.Add(gap).Before(seen.first) })
	if i == len(s.episodes) || !s.episodes[i].seen.near(seen, gap) {
		s.episodes = slices.Insert(s.episodes, i, &episode{})
	}
	e := s.episodes[i]
	for i+1 < len(s.episodes) && s.episodes[i+1].seen.near(seen, gap) {
		next := s.episodes[i+1]
		e.seen.include(next.seen)
		e.arrival.include(next.arrival)
		if e.lasted.IsZero() {
			e.lasted = next.lasted
		}
		for i := range next.tallies {
			e.absorb(&next.tallies[i])
		}
		s.episodes = slices.Delete(s.episodes, i+1, i+2)
	}
	return e
}

func (e *episode) absorb(t *tally) {
	at, known := findTally(e.tallies, t.tallyKey)
	e.absorbAt(at, known, t)
}

func (e *episode) absorbAt(at int, known bool, t *tally) {
	if known {
		e.tallies[at].merge(t)
	} else {
		e.tallies = slices.Insert(e.tallies, at, *t)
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
		unfolded := e.tallies
		e.tallies = nil
		for _, t := range unfolded {
			if e.seen.last.Sub(t.seen().last) > keep && !t.excused(s.kind) {
				t.minute = foldedMinute
			}
			e.absorb(&t)
		}
	}
	return len(s.episodes) == 0
}
