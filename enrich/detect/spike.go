package detect

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"klaxon/enrich/rules"
	"klaxon/schemas"
)

const (
	spikeFactor = 5
	// A minute's verdict is final this long after its lines arrived, so that
	// forgetting its baseline can't change it.
	verdictFinal = 10 * time.Minute
	// What begins within onset of a named incident getting loud is its symptom.
	onset = 10 * time.Minute

	// Past these, further unclassified errors are stored but have no baseline.
	maxRatesPerCluster = 200
	maxRates           = 50_000
	// Past this, only busy minutes are kept in detail; past twice this, with no sample.
	maxDetails = 40_000
)

// rate counts one cluster's lines of one class, or of one unclassified pattern.
type rate struct {
	subject string
	// Its rows are those with this value in this column.
	column, value string
	counts        timeline
	// details has the minutes that are, or may yet be, part of a spike.
	details map[int32]*minuteDetail
	// spikes is nil after a change.
	spikes []*Incident
}

type minuteDetail struct {
	first   witness
	last    time.Time
	arrival span
	nodes   []string
	count   uint64
	usual   float64
	final   bool
}

func rateKey(rule *rules.Rule, s *schemas.Signal) string {
	if rule != nil {
		return rule.Class
	}
	return s.PatternID
}

func (d *Detector) countError(c *cluster, n *node, rule *rules.Rule, s *schemas.Signal) {
	key := rateKey(rule, s)
	d.novelty.observe(c, n, key, s, &d.copies)
	r := c.rates[key]
	if s.Count == 0 || r == nil && rule == nil && (len(c.rates) >= maxRatesPerCluster || d.rates >= maxRates) {
		return
	}
	if r == nil {
		key = d.copies.of(key)
		if r = (&rate{subject: key, column: "class", value: key}); rule == nil {
			r.subject, r.column = d.copies.of(s.Pattern), "pattern_id"
		}
		if c.rates == nil {
			c.rates = map[string]*rate{}
		}
		c.rates[key] = r
		d.rates++
	}
	r.spikes = nil
	minute := tickOf(s.First)
	count, m := r.counts.add(minute, s.Arrived, s.Count), r.details[minute]
	if m == nil {
		if d.details >= maxDetails && count < d.catalog.Kind(kindErrorSpike).MinCount {
			return
		}
		if r.details == nil {
			r.details = map[int32]*minuteDetail{}
		}
		m = &minuteDetail{}
		r.details[minute] = m
		d.details++
	}
	if line := (witness{time: s.First, node: n.name, sample: r.subject}); line.precedes(m.first) {
		if m.first = line; d.details < 2*maxDetails {
			m.first.sample = d.copies.sample(s.Sample)
		}
	}
	m.count, m.last, m.nodes = count, later(m.last, s.Last), appendNew(m.nodes, n.name)
	m.arrival.include(span{s.Arrived, s.Arrived})
}

// hot reports whether the minute is far above what led up to it.
func (r *rate) hot(kind *rules.Kind, c *cluster, minute int32) bool {
	m := r.details[minute]
	if m.final || m.count < kind.MinCount {
		return m.final
	}
	var known bool
	m.usual, known = c.usual(r.counts, minute)
	return known && float64(m.count) >= spikeFactor*m.usual
}

func (d *Detector) forgetRates(c *cluster, now time.Time, oldest int32) {
	kind, horizon := d.catalog.Kind(kindErrorSpike), now.Add(-History)
	for key, r := range c.rates {
		for minute, m := range r.details {
			if now.Sub(m.arrival.last) < verdictFinal {
				continue
			}
			if m.final = r.hot(kind, c, minute); !m.final || m.arrival.last.Before(horizon) {
				delete(r.details, minute)
				r.spikes = nil
				d.details--
			}
		}
		if len(r.details) == 0 {
			r.details = nil
		}
		if r.counts.forget(oldest); len(r.counts) == 0 && r.details == nil {
			delete(c.rates, key)
			d.rates--
		}
	}
}

// spikes leaves out what a named incident or a new error already reports.
func (d *Detector) spikes(c *cluster, newErrors map[string][]*Incident) (incidents []*Incident) {
	for key, r := range c.rates {
		if r.spikes == nil {
			r.spikes = r.findSpikes(d.catalog.Kind(kindErrorSpike), c)
		}
		for _, spike := range r.spikes {
			began := span{spike.FirstSeen, spike.FirstSeen}
			reported := slices.ContainsFunc(newErrors[key], func(novel *Incident) bool {
				return novel.Severity.Rank() >= spike.Severity.Rank() && novel.span().near(began, time.Minute) && slices.Contains(novel.Clusters, c.name)
			})
			if !reported && c.namedCause(spike.FirstSeen) == nil {
				incidents = append(incidents, spike)
			}
		}
	}
	return incidents
}

// namedCause returns the loud incident that explains errors which began at the
// given time, or nil. A warning that has stood for hours explains nothing new.
func (c *cluster) namedCause(began time.Time) *Incident {
	for _, named := range c.named {
		recent := named.Severity == schemas.Critical || named.Severity == schemas.Warning && began.Sub(named.loud) < onset
		if recent && named.span().near(span{began, began}, 2*time.Minute) {
			return named
		}
	}
	return nil
}

func (r *rate) findSpikes(kind *rules.Kind, c *cluster) []*Incident {
	spikes := []*Incident{}
	hot := slices.DeleteFunc(slices.Sorted(maps.Keys(r.details)), func(minute int32) bool { return !r.hot(kind, c, minute) })
	begin := 0
	for i := range hot {
		if i+1 == len(hot) || hot[i+1]-hot[i] > ticksIn(kind.ResolveAfter) {
			if spike := r.spike(kind, c, hot[begin:i+1]); spike != nil {
				spikes = append(spikes, spike)
			}
			begin = i + 1
		}
	}
	return spikes
}

func (r *rate) spike(kind *rules.Kind, c *cluster, minutes []int32) *Incident {
	first, last := r.details[minutes[0]], r.details[minutes[len(minutes)-1]]
	if len(minutes) == 1 && first.count < kind.WarnCount {
		return nil
	}
	incident := newIncident(kind, c.name, r.subject, span{first.first.time, last.last}, span{})
	for i, minute := range minutes {
		m := r.details[minute]
		incident.arrival.include(m.arrival)
		incident.Nodes = append(incident.Nodes, m.nodes...)
		if incident.Count += m.count; incident.loud.IsZero() && i+1 >= kind.WarnMinutes && incident.Count >= kind.WarnCount {
			incident.Severity, incident.loud = schemas.Warning, m.first.time
		}
	}
	slices.Sort(incident.Nodes)
	incident.Nodes = slices.Clone(slices.Compact(incident.Nodes))
	observed, usual := math.Round(10*float64(incident.Count)/float64(len(minutes)))/10, first.usual
	incident.ObservedRate, incident.UsualRate = &observed, &usual
	incident.Summary += fmt.Sprintf(" (%g lines a minute, usually %g)", observed, usual)
	incident.Evidence = []string{first.first.line()}
	incident.Query = eventsQuery([]string{c.name}, incident.span(), r.column+" = "+quote(r.value))
	return incident
}
