package detect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"klaxon/schemas"
)

// fleetIncidents joins the loud incidents of one kind and subject that began
// on several clusters at about the same time.
func (d *Detector) fleetIncidents(all []*Incident) (incidents []*Incident) {
	kind := d.catalog.Kind(kindFleetIncident)
	window := time.Duration(kind.WarnMinutes) * time.Minute
	groups := map[seriesKey][]*Incident{}
	for _, incident := range all {
		if incident.fleet = nil; incident.Severity == schemas.Info || incident.loud.IsZero() {
			continue
		}
		key := seriesKey{incident.Kind, incident.Subject}
		if incident.Kind == kindSourceSilent { // its subject is a node's name
			key.subject = ""
		}
		groups[key] = append(groups[key], incident)
	}
	for key, members := range groups {
		slices.SortFunc(members, func(a, b *Incident) int {
			return cmp.Or(a.loud.Compare(b.loud), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Subject, b.Subject))
		})
		for len(members) > 0 {
			within := 1
			for within < len(members) && members[within].loud.Sub(members[0].loud) <= window {
				within++
			}
			if uint64(len(clustersOf(members[:within]))) < kind.MinCount {
				members = members[1:]
				continue
			}
			// A rollout that goes on adds its clusters to the same alert.
			for within < len(members) && members[within].loud.Sub(members[within-1].loud) <= window {
				within++
			}
			incidents, members = append(incidents, d.fleetIncident(key, members[:within])), members[within:]
		}
	}
	return incidents
}

func clustersOf(incidents []*Incident) []string {
	names := make([]string, len(incidents))
	for i, incident := range incidents {
		names[i] = incident.Cluster
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d *Detector) fleetIncident(key seriesKey, members []*Incident) *Incident {
	first, kind := members[0], d.catalog.Kind(kindFleetIncident)
	fleet := newIncident(kind, "", key.kind, span{}, span{})
	if key.subject != "" {
		fleet.Subject += " " + key.subject
	}
	var seen span
	for _, member := range members {
		member.fleet = fleet
		seen.include(member.span())
		fleet.arrival.include(member.arrival)
		fleet.Severity = higher(fleet.Severity, member.Severity)
		fleet.Count += member.Count
		if len(member.Evidence) > 0 && len(fleet.Evidence) < maxEvidence {
			fleet.Evidence = append(fleet.Evidence, member.Cluster+": "+member.Evidence[0])
		}
	}
	fleet.FirstSeen, fleet.LastSeen, fleet.Clusters = seen.first, seen.last, clustersOf(members)
	fleet.members, fleet.quorum = members, int(kind.MinCount)
	fleet.Summary = fmt.Sprintf("On %s: %s", plural(len(fleet.Clusters), "cluster"), fill(d.catalog.Kind(key.kind).Summary, key.subject))
	fleet.LikelyCause += " On " + first.Cluster + ": " + first.LikelyCause
	fleet.Query = fmt.Sprintf("SELECT cluster, state, severity, first_seen, summary FROM klaxon.alerts WHERE kind = %s AND cluster IN (%s) AND last_seen >= '%s' ORDER BY first_seen",
		quote(key.kind), quoteAll(fleet.Clusters), seen.first.Format(time.DateTime))
	return fleet
}
