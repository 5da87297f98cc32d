package detect

import (
	"maps"
	"math"
	"slices"
	"time"

	"klaxon/enrich/rules"
	"klaxon/schemas"
)

// A busy cluster logs a slow request or a bad token every few minutes. Taken as
// signs, they would raise alerts all day and keep real ones from resolving. So
// for such kinds a minute counts only if it stands out from the cluster's usual.

const (
	standsOutSigmas = 4
	// Failures in this many earlier minutes make a trickle, however thin.
	trickleMinutes = 3
	thinnestRate   = 1.0 / windowMinutes
)

type trickleKey struct {
	rule    *rules.Rule
	subject string
}

// trickle counts one cluster's everyday failures of one class and subject.
type trickle struct {
	trickleKey
	kind   *rules.Kind
	counts timeline
	// held are the signs whose verdict may still change, in findTally's order.
	held []heldSigns
}

type heldSigns struct {
	tally
	arrival packedSpan
}

// hold takes the signal if it is of an everyday kind.
func (d *Detector) hold(c *cluster, signs tally, s *schemas.Signal) bool {
	rule := signs.rule
	kind := d.catalog.Kind(rule.Alerts[0])
	if !d.learns || !kind.Everyday || len(rule.Alerts) > 1 || rule.Conclusive > 0 {
		return false
	}
	t := c.trickles[trickleKey{rule, s.Subject}]
	if t == nil {
		if len(c.trickles) >= maxSeriesPerCluster {
			return false
		}
		if c.trickles == nil {
			c.trickles = map[trickleKey]*trickle{}
		}
		t = &trickle{trickleKey: trickleKey{rule, d.copies.of(s.Subject)}, kind: kind}
		c.trickles[t.trickleKey] = t
	}
	t.counts.add(signs.minute, s.Arrived, s.Count)
	arrival := span{s.Arrived, s.Arrived}.packed()
	at, known := findTally(t.held, signs.tallyKey)
	if !known {
		signs.sample = d.copies.sample(signs.sample)
		t.held = slices.Insert(t.held, at, heldSigns{signs, arrival})
		return true
	}
	h := &t.held[at]
	if signs.sample = ""; signs.times.first < h.times.first {
		h.sample = d.copies.sample(s.Sample)
	}
	h.merge(&signs)
	h.arrival.include(arrival)
	return true
}

// standsOut is true of every minute until the cluster has a history.
func (t *trickle) standsOut(c *cluster, minute int32) bool {
	usual, known := c.usual(t.counts, minute)
	if !known || len(t.counts.between(minute-ticksIn(sameEra), windowOf(minute))) < trickleMinutes {
		return true
	}
	// A rate that is itself worth a warning never becomes usual.
	usual = min(max(usual, thinnestRate), float64(t.kind.WarnCount)/float64(t.kind.WarnMinutes+1))
	return float64(t.counts.between(minute, minute+1).total()) >= usual+standsOutSigmas*math.Sqrt(usual)+1
}

// release adds the held signs that stand out to the series that it is given.
func (t *trickle) release(c *cluster, h *heldSigns, to func() *series) {
	if t.standsOut(c, h.minute) {
		to().add(h.tally, h.arrival.unpacked(), func(ownCopy string) string { return ownCopy })
	}
}

// currentSeries returns the cluster's series as they would be if the verdicts
// on all held signs were final.
func (c *cluster) currentSeries() map[seriesKey]*series {
	if len(c.trickles) == 0 {
		return c.series
	}
	draft := cluster{series: maps.Clone(c.series)}
	for _, t := range c.trickles {
		for i := range t.held {
			t.release(c, &t.held[i], func() *series {
				s := draft.seriesOf(t.kind, t.subject)
				if at := (seriesKey{t.kind.Name, s.subject}); s == c.series[at] {
					s = s.clone()
					draft.series[at] = s
				}
				return s
			})
		}
	}
	return draft.series
}

func (s *series) clone() *series {
	copied := *s
	copied.episodes = slices.Clone(s.episodes)
	for i, original := range s.episodes {
		e := *original
		e.tallies = slices.Clone(original.tallies)
		copied.episodes[i] = &e
	}
	return &copied
}

func (c *cluster) forgetTrickles(now time.Time, oldest int32) {
	for _, t := range c.trickles {
		t.held = slices.DeleteFunc(t.held, func(h heldSigns) bool {
			final := now.Sub(h.arrival.unpacked().last) >= verdictFinal
			if final {
				t.release(c, &h, func() *series { return c.seriesOf(t.kind, t.subject) })
			}
			return final
		})
		if len(t.held) == 0 {
			t.held = nil
		}
		if t.counts.forget(oldest); len(t.counts) == 0 && t.held == nil {
			delete(c.trickles, t.trickleKey)
		}
	}
}

// serversAffected counts, for an everyday kind, only the servers whose own
// signs would make a warning. Every server has strays.
func (s *signs) serversAffected(incident *Incident) (servers int) {
	if !s.kind.Everyday || incident.Severity == schemas.Info {
		return len(incident.Nodes)
	}
	byNode := map[*node][]*tally{}
	for _, t := range s.tallies {
		byNode[t.node] = append(byNode[t.node], t)
	}
	for _, tallies := range byNode {
		if own := (signs{kind: s.kind, seen: s.seen, tallies: tallies}); own.conclusive() || !own.lastedAt().IsZero() {
			servers++
		}
	}
	return servers
}
