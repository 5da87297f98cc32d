package console

import (
	"context"
	"slices"
	"time"

	"klaxon/schemas"
)

const (
	maxIncidents = 5000
	// staleAfter is how long nothing may be stored before the fleet page says so.
	staleAfter = 2 * time.Minute
)

type fleetPage struct {
	*frame
	// Stored is when the last row was stored, and Newest the latest time in one.
	Stored, Newest      time.Time
	Clusters, Reporting int
	Critical, Warning   int
	Notices, Advice     uint64
	Firing              alertTable
	Volume              *chart
	Heat                heatMap
	Elsewhere           *elsewhere
}

func (fleetPage) template() string { return "fleet" }

func (p fleetPage) Stale() bool { return p.Now.Sub(p.Stored) > staleAfter }

func (p fleetPage) Absent() int { return p.Clusters - p.Reporting }

func (c *console) fleet(ctx context.Context, f *frame) (page, error) {
	f.Title, f.Live = "Fleet", f.Window.Range != ""
	if f.Window = f.Window.coarsened(time.Minute); f.Window.length() >= day { // hours are counted already
		f.Window = f.Window.coarsened(time.Hour)
	}
	w, p := f.Window, fleetPage{frame: f}
	var sources []clusterSource
	var activity []clusterActivity
	var incidents []incident
	var quiet []kindCount
	b := c.store.batch(ctx)
	loadActivity(b, &activity, w)
	loadClusters(b, &sources, maxClusters, where("true"))
	inWindow := alertsIn(w)
	loadIncidents(b, &incidents, maxIncidents, where("severity != 'info' AND (state = 'firing' OR "+inWindow.sql+")", inWindow.params...))
	loadKinds(b, &quiet, inWindow.and("severity = 'info'"))
	if err := b.Wait(); err != nil {
		return nil, err
	}

	p.Clusters, p.Reporting = max(len(sources), len(activity)), len(activity)
	for _, source := range sources {
		if source.Stored.After(p.Stored) {
			p.Stored = source.Stored
		}
	}
	if len(sources) > 0 {
		p.Newest = sources[0].Last
	}
	for _, kind := range quiet {
		p.Notices, p.Advice = p.Notices+kind.Count-kind.Advice, p.Advice+kind.Advice
	}
	firing := slices.DeleteFunc(slices.Clone(incidents), func(i incident) bool { return !i.Firing() })
	for _, i := range firing {
		if i.Severity == string(schemas.Critical) {
			p.Critical++
		} else {
			p.Warning++
		}
	}
	p.Firing = f.alertTable(firing).folded()
	if len(activity) == 0 {
		p.Elsewhere = newElsewhere(sources, func(s clusterSource) string { return s.newest().Link("cluster", "name", s.Name) })
		return p, nil
	}
	p.Volume = newChart("Events", w, bySeverity(volume(activity)), nil)
	p.Volume.Zoom = f.With()
	p.Heat = newHeatMap(f, sources, activity, incidents)
	return p, nil
}

// clusterActivity is a cluster's events in the buckets that have any.
type clusterActivity struct {
	Name     string   `ch:"cluster"`
	Buckets  []uint16 `ch:"buckets"`
	Events   []uint64 `ch:"event_counts"`
	Warnings []uint64 `ch:"warning_counts"`
	Errors   []uint64 `ch:"error_counts"`
}

func loadActivity(b batch, dst *[]clusterActivity, w window) {
	table, weight := counted(w)
	rows := w.rows()
	load(b, dst, maxClusters, `SELECT cluster, groupArray(bucket) AS buckets, groupArray(n) AS event_counts, groupArray(warnings) AS warning_counts, groupArray(errors) AS error_counts
FROM (SELECT cluster, `+bucketSQL+` AS bucket, sum(`+weight+`) AS n,
		sumIf(`+weight+`, severity = 'warning') AS warnings, sumIf(`+weight+`, severity >= 'error') AS errors
	FROM `+table+` WHERE `+rows.sql+` GROUP BY cluster, bucket)
GROUP BY cluster ORDER BY cluster`, rows.params...)
}

// volume adds up the clusters' activity by severity.
func volume(activity []clusterActivity) []series {
	all := []series{{Name: "error"}, {Name: "warning"}, {Name: "info"}}
	for _, a := range activity {
		for i, bucket := range a.Buckets {
			for n, count := range [...]uint64{a.Errors[i], a.Warnings[i], a.Events[i] - a.Errors[i] - a.Warnings[i]} {
				s := &all[n]
				s.Buckets, s.Counts, s.Total = append(s.Buckets, bucket), append(s.Counts, count), s.Total+count
			}
		}
	}
	return all
}
