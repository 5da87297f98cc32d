package pipeline

import (
	"maps"
	"strings"
	"time"

	"klaxon/enrich/detect"
	"klaxon/schemas"
)

// maxWatchedClusters bounds the leader's memory when a wrong mapping makes a
// cluster of every line. Further clusters are stored, but raise no alerts.
const maxWatchedClusters = 10_000

// admission has, for each watched cluster, when its latest row arrived.
type admission map[string]*time.Time

func (a admission) admits(s *schemas.Signal) bool {
	latest := a[s.Cluster]
	if latest == nil {
		if len(a) >= maxWatchedClusters {
			return false
		}
		latest = new(time.Time)
		a[strings.Clone(s.Cluster)] = latest
	}
	if s.Arrived.After(*latest) {
		*latest = s.Arrived
	}
	return true
}

func (a admission) forget(now time.Time) {
	maps.DeleteFunc(a, func(_ string, latest *time.Time) bool { return now.Sub(*latest) > detect.History })
}
