package detect

import (
	"maps"
	"slices"
	"strings"
	"time"

	"klaxon/schemas"
)

// standing is the quiet time of an incident that lasts until its cause is gone.
const standing = 100 * 365 * 24 * time.Hour

// configIncidents returns the cluster's risky_config and config_drift. They
// change only with a start, or as drift grows old, so they are kept for a minute.
func (d *Detector) configIncidents(c *cluster) []*Incident {
	if minute := minuteOf(c.seen.last); c.config == nil || c.configMinute != minute {
		c.config, c.configMinute = append(d.risks(c), d.drifts(c)...), minute
	}
	return c.config
}

func (d *Detector) risks(c *cluster) []*Incident {
	incidents := []*Incident{}
	for _, n := range c.sortedNodes() {
		runs := n.runs()
		if len(runs) == 0 {
			continue
		}
		start := runs[len(runs)-1]
		for _, finding := range n.findings() {
			i := slices.IndexFunc(incidents, func(known *Incident) bool { return known.Subject == finding.Flag })
			if i < 0 {
				incident := newIncident(d.catalog.Kind(kindRiskyConfig), c.name, finding.Flag, span{start.Time, start.Time}, start.arrival)
				incident.quiet, incident.LikelyCause = standing, finding.Message
				incident.Evidence = []string{evidenceLine(start.Time, n.name, "--"+finding.Flag+"="+finding.Value)}
				incident.Query = flagQuery(c, finding.Flag)
				i, incidents = len(incidents), append(incidents, incident)
			}
			incidents[i].Nodes = append(incidents[i].Nodes, n.name)
			incidents[i].Count++
			incidents[i].arrival.include(start.arrival)
		}
	}
	return incidents
}

func flagQuery(c *cluster, flag string) string {
	if flag == "version" {
		return "SELECT time, node, version FROM klaxon.starts WHERE cluster = " + quote(c.name) + " ORDER BY time DESC LIMIT 100"
	}
	return "SELECT time, node, name, value FROM klaxon.flags WHERE cluster = " + quote(c.name) + " AND name = " + quote(flag) + " ORDER BY time DESC LIMIT 100"
}

// camp is the servers that share one value of a setting.
type camp struct {
	nodes []string
	// alive runs from the first of their starts to the last of their lines.
	alive, arrival span
}

func (d *Detector) drifts(c *cluster) (incidents []*Incident) {
	camps := map[string]map[string]*camp{} // by setting, then value
	for _, n := range c.sortedNodes() {
		runs := n.runs()
		if len(runs) == 0 || runs[len(runs)-1].Ended != EndedUnknown || runs[len(runs)-1].Version == "" {
			continue
		}
		run, settings := runs[len(runs)-1], n.flags()
		maps.DeleteFunc(settings, func(name, _ string) bool { return !watchedFlags[name] })
		settings["version"] = run.Version
		for name, value := range settings {
			items := strings.Split(value, ",")
			if name != "authorization-mode" { // the only list whose order matters
				slices.Sort(items)
			}
			value = strings.Join(items, ",")
			if camps[name] == nil {
				camps[name] = map[string]*camp{}
			}
			if camps[name][value] == nil {
				camps[name][value] = &camp{}
			}
			same := camps[name][value]
			same.nodes = append(same.nodes, n.name)
			same.alive.include(span{run.Time, n.seen.last})
			same.arrival.include(n.arrival)
		}
	}
	for name, byValue := range camps {
		if incident := d.drift(c, name, byValue); incident != nil {
			incidents = append(incidents, incident)
		}
	}
	return incidents
}

// drift needs lines that prove two camps alive at once for longer than a
// rollout. A server that was replaced with no farewell logs none.
func (d *Detector) drift(c *cluster, name string, byValue map[string]*camp) *Incident {
	kind := d.catalog.Kind(kindConfigDrift)
	var both, arrival span
	var nodes, evidence []string
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		own, differs := byValue[value], false
		for _, other := range byValue {
			overlap := span{later(own.alive.first, other.alive.first), earlier(own.alive.last, other.alive.last)}
			if other != own && overlap.length() > time.Duration(kind.WarnMinutes)*time.Minute {
				both.include(overlap)
				differs = true
			}
		}
		if differs {
			arrival.include(own.arrival)
			nodes = append(nodes, own.nodes...)
			evidence = append(evidence, strings.Join(own.nodes, ", ")+": "+name+"="+value)
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	slices.Sort(nodes)
	incident := newIncident(kind, c.name, name, both, arrival)
	incident.Severity, incident.quiet = schemas.Warning, History
	incident.Nodes, incident.Evidence, incident.Count, incident.Query = nodes, evidence, uint64(len(evidence)), flagQuery(c, name)
	return incident
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
