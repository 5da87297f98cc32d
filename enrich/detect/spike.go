package detect

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"klaxon/enrich/rules"
	"klaxon/schemas"
)

const (
	// learning is how long a cluster is watched before anything in it counts as
	// unusual or new.
	learning = 30 * time.Minute
	// The baseline is the median rate over windows of this many minutes, which
	// past spikes don't move.
	baselineWindow = 5
	spikeFactor    = 5
	spikeSigmas    = 6

	// Past these, further errors are stored but have no baseline.
	maxRatesPerCluster = 200
	maxRates           = 20_000
)

// rate counts one cluster's lines of one class, or of one unclassified pattern.
type rate struct {
	subject, condition string
	patternID          string
	minutes            map[int32]*rateMinute
	newest             int32
	arrived            time.Time

	// spikes is nil after a change.
	spikes []*Incident
}

type rateMinute struct {
	count uint64
	// Only a minute that may be part of a spike needs the rest.
	*minuteDetail
}

type minuteDetail struct {
	seen, arrival span
	nodes         []string
	evidence      string
}

func (d *Detector) countError(c *cluster, n *node, rule *rules.Rule, s *schemas.Signal) {
	d.novelty.observe(c, n, s)
	key := s.PatternID
	if rule != nil {
		key = rule.Class
	}
	r := c.rates[key]
	if s.Count == 0 || r == nil && (len(c.rates) >= maxRatesPerCluster || d.rates >= maxRates) {
		return
	}
	if r == nil {
		r = &rate{subject: strings.Clone(s.Pattern), patternID: strings.Clone(s.PatternID), minutes: map[int32]*rateMinute{}}
		if r.condition = "pattern_id = " + quote(r.patternID); rule != nil {
			r.subject, r.condition = rule.Class, "class = "+quote(rule.Class)
		}
		if c.rates == nil {
			c.rates = map[string]*rate{}
		}
		c.rates[strings.Clone(key)] = r
		d.rates++
	}
	r.add(n, s, d.catalog.Kind(kindErrorSpike).MinCount)
}

func (r *rate) add(n *node, s *schemas.Signal, floor uint64) {
	minute := int32(minuteOf(s.First))
	m := r.minutes[minute]
	if m == nil {
		m = &rateMinute{}
		r.minutes[minute] = m
	}
	r.arrived, r.spikes = later(r.arrived, s.Arrived), nil
	if !s.First.After(s.Arrived.Add(time.Hour)) { // a clock years ahead must not end the history
		r.newest = max(r.newest, minute)
	}
	if m.count += s.Count; m.count < floor {
		return
	}
	if m.minuteDetail == nil {
		m.minuteDetail = &minuteDetail{}
		if before := r.minutes[minute-1]; before == nil || before.minuteDetail == nil || 2*before.count < m.count || minute%baselineWindow == 0 {
			m.evidence = evidenceLine(s.First, n.name, sampleOf(s))
		}
	}
	m.seen.include(span{s.First, s.Last})
	m.arrival.include(span{s.Arrived, s.Arrived})
	m.nodes = appendNew(m.nodes, n.name)
}

func (r *rate) oldest() int32 { return r.newest - int32(History.Minutes()) }

func (r *rate) forget(now time.Time) bool {
	maps.DeleteFunc(r.minutes, func(minute int32, _ *rateMinute) bool { return minute < r.oldest() })
	return now.Sub(r.arrived) > History
}

// usual returns the median rate, in lines a minute, of the minutes from..newest.
func (r *rate) usual(from int32) float64 {
	windows := make([]uint64, (r.newest-from)/baselineWindow+1)
	for minute, m := range r.minutes {
		if from <= minute && minute <= r.newest {
			windows[(minute-from)/baselineWindow] += m.count
		}
	}
	slices.Sort(windows)
	return float64(windows[len(windows)/2]) / baselineWindow
}

func (d *Detector) spikes(c *cluster) (incidents []*Incident) {
	for _, r := range c.rates {
		if r.spikes == nil {
			r.spikes = r.findSpikes(d.catalog.Kind(kindErrorSpike), c)
		}
		for _, spike := range r.spikes {
			repeats := slices.ContainsFunc(c.named, func(named *Incident) bool {
				return named.Severity != schemas.Info && named.span().near(spike.span(), time.Minute)
			})
			if !repeats && !d.novelty.reports(r.patternID, spike.span()) {
				incidents = append(incidents, spike)
			}
		}
	}
	return incidents
}

func (r *rate) findSpikes(kind *rules.Kind, c *cluster) []*Incident {
	spikes := []*Incident{}
	from := max(int32(minuteOf(c.watchedSince(time.Unix(int64(r.newest)*60, 0)))), r.oldest())
	var hot []int32
	for minute, m := range r.minutes {
		if m.minuteDetail != nil && minute >= from+int32(learning.Minutes()) && minute <= r.newest {
			hot = append(hot, minute)
		}
	}
	if len(hot) == 0 {
		return spikes
	}
	usual := r.usual(from)
	threshold := max(spikeFactor*usual, usual+spikeSigmas*math.Sqrt(usual))
	hot = slices.DeleteFunc(hot, func(minute int32) bool { return float64(r.minutes[minute].count) < threshold })
	slices.Sort(hot)
	begin := 0
	for i := range hot {
		if i+1 == len(hot) || time.Duration(hot[i+1]-hot[i])*time.Minute > kind.ResolveAfter {
			if spike := r.spike(kind, c, hot[begin:i+1], usual); spike != nil {
				spikes = append(spikes, spike)
			}
			begin = i + 1
		}
	}
	return spikes
}

// watchedSince returns the first line's time of the nodes that were there at
// about the given time, which leaves out a node whose clock is far off.
func (c *cluster) watchedSince(at time.Time) time.Time {
	since := at
	for _, n := range c.nodes {
		if n.seen.near(span{at, at}, 7*24*time.Hour) {
			since = earlier(since, n.seen.first)
		}
	}
	return since
}

func (r *rate) spike(kind *rules.Kind, c *cluster, minutes []int32, usual float64) *Incident {
	incident := newIncident(kind, c.name, r.subject, span{}, span{})
	var seen span
	for _, minute := range minutes {
		m := r.minutes[minute]
		seen.include(m.seen)
		incident.arrival.include(m.arrival)
		incident.Count += m.count
		for _, name := range m.nodes {
			incident.Nodes = appendNew(incident.Nodes, name)
		}
		if m.evidence != "" && len(incident.Evidence) == 0 {
			incident.Evidence = append(incident.Evidence, m.evidence)
		}
	}
	if len(minutes) < 2 && incident.Count < kind.WarnCount {
		return nil
	}
	if len(minutes) >= kind.WarnMinutes && incident.Count >= kind.WarnCount {
		incident.Severity, incident.loud = schemas.Warning, r.minutes[minutes[kind.WarnMinutes-1]].seen.first
	}
	slices.Sort(incident.Nodes)
	// From the minute's start, since when the count passed the floor depends on arrival order.
	seen.first = seen.first.Truncate(time.Minute)
	observed := math.Round(10*float64(incident.Count)/float64(len(minutes))) / 10
	incident.FirstSeen, incident.LastSeen, incident.ObservedRate, incident.UsualRate = seen.first.UTC(), seen.last.UTC(), &observed, &usual
	incident.Summary += fmt.Sprintf(" (%g lines a minute, usually %g)", observed, usual)
	incident.Query = eventsQuery([]string{c.name}, seen, r.condition)
	return incident
}
