package detect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"klaxon/schemas"
)

const (
	// With this many patterns known, nothing more counts as new.
	maxKnownPatterns = 200_000
	// With this many followed, further ones are only noted as known. A flood of
	// patterns is one fault, not thousands.
	maxFreshPatterns = 500
	// newFor is how long after its first line a pattern is reported as new.
	// Later lines are for error_spike to judge.
	newFor = time.Hour
	// maxNewErrors bounds the alerts that one cluster raises within newFor.
	maxNewErrors = 10
)

// novelty knows every error pattern that the fleet has logged.
type novelty struct {
	patterns map[string]*newPattern // nil for one that is no longer new
	fresh    map[string]*newPattern
}

type newPattern struct {
	id, text      string
	seen, arrival span
	origin        *cluster
	evidence      string
	sightings     map[sighting]*sightingCount
}

type sighting struct {
	cluster *cluster
	node    *node
	minute  int64
}

type sightingCount struct {
	count uint64
	last  time.Time
}

func (v *novelty) observe(c *cluster, n *node, s *schemas.Signal) {
	p, known := v.patterns[s.PatternID]
	if s.Severity < schemas.SeverityError || known && p == nil || !known && len(v.patterns) >= maxKnownPatterns {
		return
	}
	if s.Count == 0 || !known && len(v.fresh) >= maxFreshPatterns {
		v.patterns[strings.Clone(s.PatternID)] = nil
		delete(v.fresh, s.PatternID)
		return
	}
	if !known {
		p = &newPattern{id: strings.Clone(s.PatternID), text: strings.Clone(s.Pattern), sightings: map[sighting]*sightingCount{}}
		v.patterns[p.id], v.fresh[p.id] = p, p
	}
	if !known || s.First.Before(p.seen.first) {
		p.origin, p.evidence = c, evidenceLine(s.First, n.name, sampleOf(s))
	} else if s.First.Sub(p.seen.first) > newFor {
		return
	}
	p.seen.include(span{s.First, s.Last})
	p.arrival.include(span{s.Arrived, s.Arrived})
	if !p.isNew() {
		return // everyday errors, of which there may be many
	}
	key := sighting{c, n, minuteOf(s.First)}
	if p.sightings[key] == nil {
		p.sightings[key] = &sightingCount{}
	}
	p.sightings[key].count += s.Count
	p.sightings[key].last = later(p.sightings[key].last, s.Last)
}

// isNew is false for what a cluster logs from its first minutes here, which is
// new only to klaxon.
func (p *newPattern) isNew() bool {
	return p.seen.first.Sub(p.origin.watchedSince(p.seen.first)) >= learning
}

func (v *novelty) forget(horizon time.Time) {
	maps.DeleteFunc(v.fresh, func(id string, p *newPattern) bool {
		old := p.arrival.last.Before(horizon) || !p.isNew() && p.arrival.last.Before(horizon.Add(History-learning))
		if old {
			v.patterns[id] = nil
		}
		return old
	})
}

// reports says whether a new_error already covers the pattern at that time.
func (v *novelty) reports(patternID string, at span) bool {
	p := v.fresh[patternID]
	return p != nil && p.isNew() && at.first.Sub(p.seen.first) < learning/3
}

func (d *Detector) newErrors() (incidents []*Incident) {
	fresh := slices.SortedFunc(maps.Values(d.novelty.fresh), func(a, b *newPattern) int {
		return cmp.Or(a.seen.first.Compare(b.seen.first), cmp.Compare(a.id, b.id))
	})
	raised := map[*cluster][]time.Time{}
	for _, p := range fresh {
		recent := raised[p.origin]
		if len(p.sightings) == 0 || !p.isNew() || len(recent) >= maxNewErrors && p.seen.first.Sub(recent[len(recent)-maxNewErrors]) < newFor {
			continue
		}
		raised[p.origin] = append(recent, p.seen.first)
		incidents = append(incidents, d.newError(p))
	}
	return incidents
}

func (d *Detector) newError(p *newPattern) *Incident {
	kind := d.catalog.Kind(kindNewError)
	keys := slices.SortedFunc(maps.Keys(p.sightings), func(a, b sighting) int { return cmp.Compare(a.minute, b.minute) })
	incident := newIncident(kind, p.origin.name, p.text, span{p.seen.first, p.seen.first}, p.arrival)
	var minutes []int64
	for _, key := range keys {
		if time.Unix(key.minute*60, 0).Sub(incident.LastSeen) > kind.ResolveAfter {
			break
		}
		at := p.sightings[key].last
		incident.Count += p.sightings[key].count
		incident.LastSeen = later(incident.LastSeen, at.UTC())
		incident.Clusters, minutes = appendNew(incident.Clusters, key.cluster.name), appendNew(minutes, key.minute)
		if key.cluster == p.origin {
			incident.Nodes = appendNew(incident.Nodes, key.node.name)
		}
		if run := key.node.runAt(at); run != nil && run.Version != "" {
			incident.Versions = appendNew(incident.Versions, run.Version)
		}
	}
	slices.Sort(incident.Nodes)
	slices.Sort(incident.Clusters)
	slices.Sort(incident.Versions)

	persists := len(minutes) >= kind.WarnMinutes && incident.Count >= kind.WarnCount
	spreads := uint64(len(incident.Clusters)) >= d.catalog.Kind(kindFleetIncident).MinCount
	for _, named := range p.origin.named {
		if named.Severity != schemas.Info && named.span().near(span{p.seen.first, p.seen.first}, time.Minute) {
			incident.cause = named
			break
		}
	}
	if spreads || persists && incident.cause == nil {
		incident.Severity = schemas.Warning
	}
	incident.Evidence = []string{p.evidence}
	incident.Query = eventsQuery(incident.Clusters, incident.span(), "pattern_id = "+quote(p.id))
	return incident
}
