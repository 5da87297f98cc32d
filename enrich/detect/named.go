package detect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"klaxon/enrich/rules"
	"klaxon/schemas"
)

const maxEvidence = 4

// signs are the tallies that speak for one incident.
type signs struct {
	kind          *rules.Kind
	subject       string
	tallies       []*tally
	seen, arrival span
	lasted        time.Time
}

func (s *series) signs(e *episode) *signs {
	found := &signs{kind: s.kind, subject: s.subject, arrival: e.arrival, lasted: e.lasted}
	found.tallies = make([]*tally, 0, len(e.tallies))
	for i := range e.tallies {
		if t := &e.tallies[i]; !t.excused(s.kind) {
			found.tallies = append(found.tallies, t)
			found.seen.include(t.seen())
		}
	}
	return found
}

// countFailures counts each failure once. Classes marked as echoes log the same
// failures again, so the largest of the counts is the true one.
func countFailures(tallies []*tally) uint64 {
	var primary, loudestEcho uint64
	echoes := map[*rules.Rule]uint64{}
	for _, t := range tallies {
		if !t.rule.Echo {
			primary += t.count
			continue
		}
		echoes[t.rule] += t.count
		loudestEcho = max(loudestEcho, echoes[t.rule])
	}
	return max(primary, loudestEcho)
}

func (s *signs) count() uint64 { return countFailures(s.tallies) }

// lastedAt returns when the signs had filled warn_minutes of any window one
// minute longer, with warn_count failures in it; or else the zero time.
func (s *signs) lastedAt() time.Time {
	if !s.lasted.IsZero() || s.seen.length() < time.Duration(s.kind.WarnMinutes-1)*time.Minute {
		return s.lasted
	}
	// A burst with a stray failure or two in the minutes around it has not lasted.
	stray := s.kind.WarnCount / uint64(2*(s.kind.WarnMinutes+1))
	type busyMinute struct {
		minute   int32
		failures uint64
	}
	window, count := make([]busyMinute, 0, 16), uint64(0)
	slices.SortFunc(s.tallies, func(a, b *tally) int { return cmp.Compare(a.minute, b.minute) })
	for rest := s.tallies; len(rest) > 0; {
		minute, alike := rest[0].minute, 1
		for alike < len(rest) && rest[alike].minute == minute {
			alike++
		}
		failures := countFailures(rest[:alike])
		if rest = rest[alike:]; minute == foldedMinute || s.kind.Everyday && failures < stray {
			continue
		}
		window, count = append(window, busyMinute{minute, failures}), count+failures
		for minute-window[0].minute > int32(s.kind.WarnMinutes) {
			window, count = window[1:], count-window[0].failures
		}
		if len(window) >= s.kind.WarnMinutes && count >= s.kind.WarnCount {
			return time.Unix(int64(minute)*60, 0)
		}
	}
	return time.Time{}
}

func (s *signs) conclusive() bool {
	counts := map[*rules.Rule]uint64{}
	for _, t := range s.tallies {
		if t.rule.Conclusive > 0 && t.node.startingUp(t.seen(), s.kind.StartGrace) == nil {
			if counts[t.rule] += t.count; counts[t.rule] >= t.rule.Conclusive {
				return true
			}
		}
	}
	return false
}

func (d *Detector) namedIncidents(c *cluster) []*Incident {
	var named, anonymous []*signs
	for _, s := range c.currentSeries() {
		for _, e := range s.episodes {
			if found := s.signs(e); len(found.tallies) > 0 && s.subject != "" {
				named = append(named, found)
			} else if len(found.tallies) > 0 {
				anonymous = append(anonymous, found)
			}
		}
	}
	byStart := func(a, b *signs) int {
		return cmp.Or(a.seen.first.Compare(b.seen.first), cmp.Compare(a.subject, b.subject))
	}
	slices.SortFunc(named, byStart)
	slices.SortFunc(anonymous, byStart)
	anonymous = slices.DeleteFunc(anonymous, func(s *signs) bool { return s.joinOneOf(named) })

	incidents := []*Incident{}
	for _, s := range append(named, anonymous...) {
		if incident := s.incident(c); incident != nil {
			incidents = append(incidents, incident)
		}
	}
	return incidents
}

// joinOneOf adds signs that name no culprit to the incident of their kind and
// time that names one, unless that is too slight to explain them.
func (s *signs) joinOneOf(named []*signs) bool {
	var best *signs
	for _, other := range named {
		if other.kind == s.kind && other.seen.near(s.seen, time.Minute) && (best == nil || other.count() > best.count()) {
			best = other
		}
	}
	const slight = 10
	if best == nil || best.count()*slight < s.count() {
		return false
	}
	best.tallies = append(best.tallies, s.tallies...)
	best.seen.include(s.seen)
	best.arrival.include(s.arrival)
	if best.lasted.IsZero() {
		best.lasted = s.lasted
	}
	return true
}

func (s *signs) incident(c *cluster) *Incident {
	kind, count, lasted, conclusive := s.kind, s.count(), s.lastedAt(), s.conclusive()
	if lasted.IsZero() && !conclusive && (count < kind.MinCount || kind.OnlyIfLasting) {
		return nil
	}
	slices.SortFunc(s.tallies, func(a, b *tally) int {
		if a.times.first != b.times.first {
			return cmp.Compare(a.times.first, b.times.first)
		}
		return cmp.Or(cmp.Compare(a.node.name, b.node.name), cmp.Compare(a.rule.Class, b.rule.Class), cmp.Compare(a.sample, b.sample))
	})
	incident := newIncident(kind, c.name, s.subject, s.seen, s.arrival)
	incident.Count = count
	incident.awaitsCulprit = s.subject == "" && !slices.ContainsFunc(s.tallies, func(t *tally) bool { return !t.rule.Echo })
	var classes []string
	for _, t := range s.tallies {
		incident.Nodes, classes = appendNew(incident.Nodes, t.node.name), appendNew(classes, t.rule.Class)
	}
	slices.Sort(incident.Nodes)
	slices.Sort(classes)

	switch {
	case conclusive && !lasted.IsZero():
		incident.Severity, incident.loud = higher(kind.Conclusive, kind.Lasting), s.seen.first
	case conclusive:
		incident.Severity, incident.loud = kind.Conclusive, s.seen.first
	case !lasted.IsZero():
		incident.Severity, incident.loud = schemas.Warning, lasted
	}
	c.escalate(incident, kind, s.serversAffected(incident))
	s.explain(incident)

	condition := "class IN (" + quoteAll(classes) + ")"
	if s.subject != "" {
		condition += " AND subject IN (" + quote(s.subject) + ", '')"
	}
	incident.Query = eventsQuery([]string{c.name}, s.seen, condition)
	return incident
}

func newIncident(kind *rules.Kind, cluster, subject string, seen, arrival span) *Incident {
	return &Incident{arrival: arrival, quiet: kind.ResolveAfter, Alert: schemas.Alert{
		SchemaVersion: schemas.AlertSchemaVersion, Kind: kind.Name, Severity: schemas.Info, Cluster: cluster, Subject: subject,
		Summary: fill(kind.Summary, subject), LikelyCause: fill(kind.LikelyCause, subject), NextStep: fill(kind.NextStep, subject),
		FirstSeen: seen.first.UTC(), LastSeen: seen.last.UTC(), Nodes: []string{}, Evidence: []string{},
	}}
}

// escalate makes a warning critical if most of the cluster's servers show it.
func (c *cluster) escalate(incident *Incident, kind *rules.Kind, affected int) {
	if !kind.Escalates || incident.Severity != schemas.Warning || affected < 2 {
		return
	}
	servers := 0
	for _, n := range c.nodes {
		retired := n.seen.last.Before(incident.FirstSeen) && n.stopped()
		if slices.Contains(incident.Nodes, n.name) || n.seen.near(incident.span(), History) && !retired {
			servers++
		}
	}
	if 2*affected > servers {
		incident.Severity = schemas.Critical
	}
}

// explain words the incident by its commonest class and cause, and picks one
// line of evidence for each that occurs.
func (s *signs) explain(incident *Incident) {
	type reason struct {
		rule  *rules.Rule
		cause *rules.Cause
	}
	byRule, byCause, shown := map[*rules.Rule]uint64{}, map[*rules.Cause]uint64{}, map[reason]bool{}
	var rule *rules.Rule
	var causes []*rules.Cause
	var echoes []string
	for _, t := range s.tallies {
		if byRule[t.rule] += t.count; t.rule.Summary != "" && (rule == nil || byRule[t.rule] > byRule[rule]) {
			rule = t.rule
		}
		if t.cause != nil {
			causes = appendNew(causes, t.cause)
			byCause[t.cause] += t.count
		}
		if t.sample == "" || shown[reason{t.rule, t.cause}] {
			continue
		}
		shown[reason{t.rule, t.cause}] = true
		if line := evidenceLine(t.seen().first, t.node.name, t.sample); t.rule.Echo {
			echoes = append(echoes, line)
		} else {
			incident.Evidence = append(incident.Evidence, line)
		}
	}
	if len(incident.Evidence) == 0 || s.kind.Name == kindSlowRequests {
		incident.Evidence = append(incident.Evidence, echoes...)
	}
	incident.Evidence = incident.Evidence[:min(len(incident.Evidence), maxEvidence)]

	if rule != nil && len(rule.Alerts) == 1 {
		incident.Summary = fill(rule.Summary, s.subject)
	}
	slices.SortStableFunc(causes, func(a, b *rules.Cause) int { return cmp.Compare(byCause[b], byCause[a]) })
	if len(causes) > 0 {
		incident.LikelyCause = fill(causes[0].Because, s.subject)
		incident.NextStep = cmp.Or(fill(causes[0].Check, s.subject), incident.NextStep)
	}
	if len(causes) > 1 && 4*byCause[causes[1]] >= byCause[causes[0]] {
		incident.LikelyCause += " Also seen: " + fill(causes[1].Because, s.subject)
	}
	if s.kind.Name == kindSlowRequests {
		if incident.Blame = "unknown"; len(causes) > 0 {
			incident.Blame = causes[0].Name
			incident.Summary += ", waiting on " + cmp.Or(s.subject, incident.Blame)
		}
	}
}

func evidenceLine(at time.Time, node, message string) string {
	return strings.Join(slices.DeleteFunc([]string{at.UTC().Format("2006-01-02T15:04:05.000Z"), node, message}, func(s string) bool { return s == "" }), " ")
}

var withoutSubject = strings.NewReplacer(" of {subject}", "", " on {subject}", "", " {subject}", "")

// fill puts the subject into a rule's text, or closes the gap if there is none.
func fill(text, subject string) string {
	if !strings.Contains(text, "{subject}") {
		return text
	}
	if subject == "" {
		text = withoutSubject.Replace(text)
	}
	return strings.ReplaceAll(text, "{subject}", subject)
}

func higher(a, b schemas.Level) schemas.Level {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}

func appendNew[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
