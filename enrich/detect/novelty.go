package detect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"klaxon/enrich/rules"
	"klaxon/schemas"
)

const (
	// With this many patterns known, nothing more counts as new.
	maxKnownPatterns = 500_000
	// With this many followed, further ones are only noted as known. A flood of
	// patterns is one fault, not thousands.
	maxFreshPatterns   = 5000
	maxFreshPerCluster = 500
	// newFor is how long after its first line a pattern is reported as new.
	// Later lines are for error_spike to judge.
	newFor = time.Hour
	// These bound the alerts of each severity within newFor.
	maxNewErrorsPerCluster = 5
	maxNewErrors           = 20
	// Lines this far from their arrival may come from a wrong clock.
	misdatedBy = 45 * 24 * time.Hour
)

// novelty knows every error pattern that the fleet has logged.
type novelty struct {
	old   map[uint64]struct{} // by the hash of the id
	fresh map[freshKey]*newPattern
	// followed counts the fresh patterns by the cluster that brought them.
	followed map[*cluster]int
}

// freshKey keeps misdated lines apart, lest they make a new error look old.
type freshKey struct {
	id       string
	misdated bool
}

// newPattern is a pattern's first hour. Whether it is new is decided on
// reading, since earlier lines may arrive later.
type newPattern struct {
	freshKey
	text, rateKey     string
	first             witness
	origin, broughtBy *cluster
	arrived           time.Time
	minutes           map[int32]*patternMinute
	firstOn           map[*node]sighting
}

type patternMinute struct {
	count   uint64
	last    time.Time
	arrival span
}

type sighting struct {
	cluster *cluster
	time    time.Time
}

func newNovelty() novelty {
	return novelty{old: map[uint64]struct{}{}, fresh: map[freshKey]*newPattern{}, followed: map[*cluster]int{}}
}

func (v *novelty) observe(c *cluster, n *node, rateKey string, s *schemas.Signal, copies *copies) {
	if _, old := v.old[xxh3.HashString(s.PatternID)]; old || s.Severity < schemas.SeverityError {
		return
	}
	key := freshKey{s.PatternID, s.Arrived.Sub(s.First).Abs() > misdatedBy}
	p := v.fresh[key]
	full := len(v.fresh) >= maxFreshPatterns || v.followed[c] >= maxFreshPerCluster || len(v.old) >= maxKnownPatterns
	if s.Count == 0 || p == nil && full {
		v.retire(s.PatternID)
		return
	}
	if p == nil {
		key.id = strings.Clone(key.id)
		p = &newPattern{freshKey: key, broughtBy: c, minutes: map[int32]*patternMinute{}, firstOn: map[*node]sighting{}}
		v.fresh[key] = p
		v.followed[c]++
	}
	if line := (witness{time: s.First, node: n.name}); line.precedes(p.first) || s.First.Equal(p.first.time) && n.name == p.first.node && c.name < p.origin.name {
		line.sample = copies.sample(s.Sample)
		p.first, p.origin, p.text, p.rateKey = line, c, strings.Clone(s.Pattern), strings.Clone(rateKey)
	}
	p.add(c, n, s)
}

func (p *newPattern) covers(minute int32) bool { return minute-tickOf(p.first.time) <= ticksIn(newFor) }

func (p *newPattern) add(c *cluster, n *node, s *schemas.Signal) {
	minute := tickOf(s.First)
	if !p.covers(minute) {
		return
	}
	m := p.minutes[minute]
	if m == nil {
		maps.DeleteFunc(p.minutes, func(minute int32, _ *patternMinute) bool { return !p.covers(minute) })
		m = &patternMinute{}
		p.minutes[minute] = m
	}
	m.count, m.last, p.arrived = m.count+s.Count, later(m.last, s.Last), later(p.arrived, s.Arrived)
	m.arrival.include(span{s.Arrived, s.Arrived})
	if known, ok := p.firstOn[n]; !ok || s.First.Before(known.time) {
		p.firstOn[n] = sighting{c, s.First}
	}
}

func (v *novelty) retire(id string) {
	if len(v.old) < maxKnownPatterns {
		v.old[xxh3.HashString(id)] = struct{}{}
	}
	for _, key := range []freshKey{{id, false}, {id, true}} {
		if p := v.fresh[key]; p != nil {
			delete(v.fresh, key)
			if v.followed[p.broughtBy]--; v.followed[p.broughtBy] == 0 {
				delete(v.followed, p.broughtBy)
			}
		}
	}
}

// isNew is false for what a cluster logs from its first minutes here, which is
// new only to klaxon.
func (p *newPattern) isNew() bool {
	return p.origin.watchedFor(learning, p.first.time)
}

func (v *novelty) superseded(p *newPattern) bool {
	return p.misdated && v.fresh[freshKey{p.id, false}] != nil
}

func (v *novelty) forget(now time.Time) {
	for _, p := range v.fresh {
		if age := now.Sub(p.arrived); !v.superseded(p) && (age > History || age > learning && !p.isNew()) {
			v.retire(p.id)
		}
	}
}

// quota admits so many alerts within newFor, given in order of time.
type quota []time.Time

func (q quota) admits(at time.Time, limit int) bool {
	return len(q) < limit || at.Sub(q[len(q)-limit]) >= newFor
}

// newErrors returns the alerts by the key of their pattern's rate.
func (d *Detector) newErrors() map[string][]*Incident {
	var fresh []*newPattern
	for _, p := range d.novelty.fresh {
		if !d.novelty.superseded(p) && p.isNew() {
			fresh = append(fresh, p)
		}
	}
	slices.SortFunc(fresh, func(a, b *newPattern) int { return cmp.Or(a.first.time.Compare(b.first.time), cmp.Compare(a.id, b.id)) })

	type scope struct {
		cluster *cluster // nil for the fleet
		level   schemas.Level
	}
	kind, raised, incidents := d.catalog.Kind(kindNewError), map[scope]quota{}, map[string][]*Incident{}
	for _, p := range fresh {
		run, cause, level := p.firstRun(kind), p.origin.namedCause(p.first.time), schemas.Info
		if p.spreads(d.catalog.Kind(kindFleetIncident), run.last) || cause == nil && run.minutes >= kind.WarnMinutes && run.count >= kind.WarnCount {
			level = schemas.Warning
		}
		own, all := scope{p.origin, level}, scope{nil, level}
		if !raised[own].admits(p.first.time, maxNewErrorsPerCluster) || !raised[all].admits(p.first.time, maxNewErrors) {
			continue
		}
		raised[own], raised[all] = append(raised[own], p.first.time), append(raised[all], p.first.time)
		incident := p.incident(kind, run)
		incident.Severity, incident.cause = level, cause
		incidents[p.rateKey] = append(incidents[p.rateKey], incident)
	}
	return incidents
}

// patternRun is a pattern's lines up to their first long pause.
type patternRun struct {
	patternMinute
	minutes int
}

func (p *newPattern) firstRun(kind *rules.Kind) (run patternRun) {
	for minute := tickOf(p.first.time); p.covers(minute) && run.minutes < len(p.minutes); minute++ {
		if run.minutes > 0 && minute-tickOf(run.last) > ticksIn(kind.ResolveAfter) {
			break
		}
		if m := p.minutes[minute]; m != nil {
			run.minutes, run.count, run.last = run.minutes+1, run.count+m.count, m.last
			run.arrival.include(m.arrival)
		}
	}
	return run
}

// spreads reports whether the pattern reached clusters as fast as a fleet
// incident does. In a large fleet, even a rare error reaches a few in an hour.
func (p *newPattern) spreads(fleet *rules.Kind, until time.Time) bool {
	needed := max(1, int(fleet.MinCount))
	if len(p.firstOn) < needed {
		return false
	}
	reached := map[*cluster]time.Time{}
	for _, s := range p.firstOn {
		if known, ok := reached[s.cluster]; !s.time.After(until) && (!ok || s.time.Before(known)) {
			reached[s.cluster] = s.time
		}
	}
	times := slices.SortedFunc(maps.Values(reached), time.Time.Compare)
	for i := needed - 1; i < len(times); i++ {
		if times[i].Sub(times[i-needed+1]) <= time.Duration(fleet.WarnMinutes)*time.Minute {
			return true
		}
	}
	return false
}

func (p *newPattern) incident(kind *rules.Kind, run patternRun) *Incident {
	incident := newIncident(kind, p.origin.name, p.text, span{p.first.time, run.last}, run.arrival)
	for n, s := range p.firstOn {
		if s.time.After(run.last) {
			continue
		}
		if incident.Clusters = append(incident.Clusters, s.cluster.name); s.cluster == p.origin {
			incident.Nodes = append(incident.Nodes, n.name)
		}
		if start := n.runAt(s.time); start != nil && start.Version != "" {
			incident.Versions = appendNew(incident.Versions, start.Version)
		}
	}
	slices.Sort(incident.Nodes)
	slices.Sort(incident.Clusters)
	slices.Sort(incident.Versions)
	incident.Count, incident.Clusters, incident.Evidence = run.count, slices.Compact(incident.Clusters), []string{p.first.line()}
	incident.Query = eventsQuery(incident.Clusters, incident.span(), "pattern_id = "+quote(p.id))
	return incident
}
