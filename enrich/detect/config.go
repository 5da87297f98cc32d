package detect

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// standing is the quiet time of an incident that lasts until its cause is gone.
const standing = 100 * 365 * 24 * time.Hour

// configIncidents returns the cluster's risky_config and config_drift. They
// read nodes' lives in whole minutes, so that not every line renews them.
func (d *Detector) configIncidents(c *cluster) []*Incident {
	if c.config == nil {
		nodes, replaced := c.sortedNodes(), c.replacedNodes()
		c.config = append(d.risks(c, nodes, replaced), d.drifts(c, nodes, replaced)...)
	}
	return c.config
}

func (s span) inMinutes() span {
	return span{s.first.Truncate(time.Minute), s.last.Truncate(time.Minute)}
}

// replacedNodes returns the nodes that a newer one has outlived.
func (c *cluster) replacedNodes() map[*node]bool {
	lives := make([]span, 0, len(c.nodes))
	for _, n := range c.nodes {
		lives = append(lives, n.seen.inMinutes())
	}
	slices.SortFunc(lives, func(a, b span) int { return cmp.Or(a.first.Compare(b.first), b.last.Compare(a.last)) })
	replaced := map[*node]bool{}
	for _, n := range c.nodes {
		own := n.seen.inMinutes()
		from := later(own.first.Add(replacement), own.last.Add(-replacement))
		newer := lives[sort.Search(len(lives), func(i int) bool { return lives[i].first.After(from) }):]
		if slices.ContainsFunc(newer, func(life span) bool { return life.last.Sub(own.last) > replacement && life.near(own, sameEra) }) {
			replaced[n] = true
		}
	}
	return replaced
}

func (d *Detector) risks(c *cluster, nodes []*node, replaced map[*node]bool) []*Incident {
	incidents := []*Incident{}
	for _, n := range nodes {
		start := n.configuredRun()
		if start == nil || replaced[n] {
			continue
		}
		for _, finding := range n.findings() {
			i := slices.IndexFunc(incidents, func(known *Incident) bool { return known.Subject == finding.Flag })
			if i < 0 {
				incident := newIncident(d.catalog.Kind(kindRiskyConfig), c.name, finding.Flag, span{start.Time, start.Time}, start.arrival)
				incident.quiet, incident.LikelyCause = standing, finding.Message
				incident.Evidence = []string{evidenceLine(start.Time, n.name, "--"+finding.Flag+"="+finding.Value)}
				incident.Query = flagQuery(c, finding.Flag)
				i, incidents = len(incidents), append(incidents, incident)
			}
			risk := incidents[i]
			risk.Nodes, risk.Count = append(risk.Nodes, n.name), risk.Count+1
			risk.FirstSeen, risk.LastSeen = earlier(risk.FirstSeen, start.Time), later(risk.LastSeen, start.Time)
			risk.arrival.include(start.arrival)
		}
	}
	return incidents
}

// configuredRun returns the latest run that got as far as logging its version,
// else the latest, else nil. One that refused its flags changes no setting.
func (n *node) configuredRun() *Start {
	runs := n.runs()
	for i := range slices.Backward(runs) {
		if runs[i].Version != "" {
			return &runs[i]
		}
	}
	if len(runs) == 0 {
		return nil
	}
	return &runs[len(runs)-1]
}

func flagQuery(c *cluster, flag string) string {
	if flag == versionSetting {
		return "SELECT time, node, version FROM klaxon.starts WHERE cluster = " + quote(c.name) + " ORDER BY time DESC LIMIT 100"
	}
	return "SELECT time, node, name, value FROM klaxon.flags WHERE cluster = " + quote(c.name) + " AND name = " + quote(flag) + " ORDER BY time DESC LIMIT 100"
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
