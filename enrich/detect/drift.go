package detect

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"klaxon/enrich/rules"
	"klaxon/schemas"
)

const (
	versionSetting = "version"
	// A node keeps this many of the values that it logged for one flag.
	maxPastValues = 32
)

// pastValue is one logging of a flag on which servers must agree.
type pastValue struct {
	second int64
	value  string
}

// inOrder sorts a flag's list, so that equal settings are equal strings.
func inOrder(name, value string) string {
	if name == "authorization-mode" || !strings.Contains(value, ",") { // the only list whose order matters
		return value
	}
	return strings.Join(slices.Sorted(strings.SplitSeq(value, ",")), ",")
}

func (n *node) rememberSetting(name, value string, at time.Time) {
	if n.pastValues == nil {
		n.pastValues = map[string][]pastValue{}
	}
	values := n.pastValues[name]
	values = slices.Insert(values, valuesUntil(values, at), pastValue{at.Unix(), value})
	n.pastValues[name] = slices.Delete(values, 0, max(0, len(values)-maxPastValues))
}

func valuesUntil(values []pastValue, at time.Time) int {
	return sort.Search(len(values), func(i int) bool { return values[i].second > at.Unix() })
}

// valueIn returns a run's value of a setting. Flags are logged just before the version.
func (n *node) valueIn(run *Start, name string) (value string, logged bool) {
	if name == versionSetting {
		return run.Version, true
	}
	values := n.pastValues[name]
	i := valuesUntil(values, run.Time.Add(time.Second))
	if i == 0 || values[i-1].second < run.Time.Add(-time.Minute).Unix() {
		return "", false
	}
	return values[i-1].value, true
}

// stint is a time in which lines prove that a server ran with one value.
type stint struct {
	node, value string
	alive       span
	arrived     time.Time
	// quiet is how long after its end the server may turn out to have gone on.
	quiet time.Duration
}

func (n *node) appendStints(stints []stint, name string, kind *rules.Kind, replaced bool) []stint {
	runs, goesOn := n.runs(), false
	for i := range runs {
		run := &runs[i]
		if run.Version == "" {
			continue
		}
		value, logged := n.valueIn(run, name)
		if last := len(stints) - 1; goesOn && (!logged || value != stints[last].value) {
			stints[last].quiet, stints[last].arrived, goesOn = 0, later(stints[last].arrived, run.arrival.first), false
		}
		if !logged {
			continue
		}
		if !goesOn {
			stints, goesOn = append(stints, stint{node: n.name, value: value, alive: span{first: run.Time}}), true
		}
		s := &stints[len(stints)-1]
		s.alive.last, s.arrived, s.quiet = run.EndedAt, run.arrival.last, kind.ResolveAfter
		switch {
		case !run.EndedAt.IsZero():
		case i+1 < len(runs):
			s.alive.last = runs[i+1].Time
		default:
			if s.alive.last, s.arrived = n.seen.inMinutes().last, n.arrival.last; !replaced {
				s.quiet = History // at -v=0 it may say nothing for hours
			}
		}
	}
	return stints
}

func (d *Detector) drifts(c *cluster, nodes []*node, replaced map[*node]bool) (incidents []*Incident) {
	kind := d.catalog.Kind(kindConfigDrift)
	var stints []stint
	compare := func(name string) {
		stints = stints[:0]
		for _, n := range nodes {
			stints = n.appendStints(stints, name, kind, replaced[n])
		}
		if !slices.ContainsFunc(stints, func(s stint) bool { return s.value != stints[0].value }) {
			return
		}
		for _, found := range disagreements(stints, time.Duration(kind.WarnMinutes)*time.Minute) {
			incidents = append(incidents, found.incident(kind, c, name, stints))
		}
	}
	compare(versionSetting)
	for name, mustAgree := range watchedFlags {
		if mustAgree {
			compare(name)
		}
	}
	return incidents
}

// disagreement is a time in which servers ran with different values.
type disagreement struct {
	span
	// stalled is when no server had changed for longer than a rollout's step.
	stalled time.Time
	endedBy *stint
}

// disagreements returns those that stalled. A rollout that keeps moving is no
// drift, however many servers it has to pass.
func disagreements(stints []stint, rollout time.Duration) (found []disagreement) {
	type edge struct {
		at     time.Time
		change int
		stint  *stint
	}
	var edges []edge
	for i := range stints {
		if s := &stints[i]; s.alive.length() > 0 {
			edges = append(edges, edge{s.alive.first, 1, s}, edge{s.alive.last, -1, s})
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Or(a.at.Compare(b.at), a.change-b.change) })
	running := map[string]int{}
	var current disagreement
	var moved time.Time
	for _, e := range edges {
		differed := len(running) > 1
		if running[e.stint.value] += e.change; running[e.stint.value] == 0 {
			delete(running, e.stint.value)
		}
		if differed && current.stalled.IsZero() && e.at.Sub(moved) > rollout {
			current.stalled = moved.Add(rollout)
		}
		if e.change > 0 {
			moved = e.at
		}
		switch {
		case !differed:
			current = disagreement{span: span{first: e.at}}
		case len(running) < 2 && !current.stalled.IsZero():
			current.last, current.endedBy = e.at, e.stint
			found = append(found, current)
		}
	}
	return found
}

func (d *disagreement) incident(kind *rules.Kind, c *cluster, name string, stints []stint) *Incident {
	incident := newIncident(kind, c.name, name, d.span, span{d.endedBy.arrived, d.endedBy.arrived})
	incident.Severity, incident.loud, incident.quiet, incident.Query = schemas.Warning, d.stalled, d.endedBy.quiet, flagQuery(c, name)
	camps := map[string][]string{}
	for _, s := range stints {
		// A quiet server's last line may be older than the stall.
		if s.alive.first.Before(d.stalled) && (s.alive.last.After(d.stalled) || s.quiet == History && s.alive.near(d.span, History)) {
			camps[s.value], incident.Nodes = append(camps[s.value], s.node), append(incident.Nodes, s.node)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(camps)) {
		incident.Evidence = append(incident.Evidence, strings.Join(camps[value], ", ")+": "+name+"="+value)
	}
	incident.Count, incident.Evidence = uint64(len(camps)), incident.Evidence[:min(len(camps), maxEvidence)]
	return incident
}
