package pipeline

import (
	"strconv"
	"testing"
	"time"

	"klaxon/enrich/detect"
	"klaxon/schemas"
)

func TestAdmissionKeepsKnownClustersThroughAFlood(t *testing.T) {
	watched, flood := admission{}, time.Now()
	admits := func(cluster string, at time.Time) bool {
		return watched.admits(&schemas.Signal{Cluster: cluster, Arrived: at})
	}
	admits("prod", flood)
	for i := range 2 * maxWatchedClusters {
		admits(strconv.Itoa(i), flood)
	}
	later := flood.Add(detect.History + time.Minute)
	if !admits("prod", later) || admits("new", later) {
		t.Error("a full leader must watch the clusters it knows, and no others")
	}
	if watched.forget(later); !admits("new", later) || len(watched) != 2 {
		t.Errorf("%d clusters are watched after the flood, want prod and new", len(watched))
	}
}
