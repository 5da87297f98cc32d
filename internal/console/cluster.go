package console

import (
	"context"
	"net/http"
	"slices"
)

const maxClusterIncidents = 300

type clusterPage struct {
	*frame
	Source         clusterSource
	Alerts, Advice alertTable
	Timeline       timeline
	Problems, All  *chart
	Slow           slowRequests
	Flags          flagReport
	Elsewhere      *elsewhere
}

func (clusterPage) template() string { return "cluster" }

func (c *console) cluster(ctx context.Context, f *frame) (page, error) {
	name, w := f.Param("name"), f.Window
	f.Title, f.Live = name, w.Range != ""
	p, rows := clusterPage{frame: f}, w.rows().inCluster(name)
	var (
		sources                  []clusterSource
		servers                  []server
		starts                   []start
		dumps                    []flagDump
		incidents                []incident
		perServer, problems, all []series
	)
	b := c.store.batch(ctx)
	b.Go(func() (err error) {
		first := c.store.batch(b.ctx)
		loadClusters(first, &sources, 1, where("true").inCluster(name))
		if err = first.Wait(); err == nil && len(sources) > 0 && w.overlaps(sources[0].First, sources[0].Last) {
			p.Slow, err = fetchSlowRequests(b.ctx, c.store, w, sources[0])
		}
		return err
	})
	loadStarts(b, &starts, w, name)
	loadFlagDumps(b, &dumps, w, name)
	loadIncidents(b, &incidents, maxClusterIncidents, alertsIn(w).aboutCluster(name))
	loadServers(b, &servers, w, name)
	table, weight := counted(w)
	loadSeries(b, &perServer, ownEvents, "1", "node", rows)
	loadSeries(b, &problems, table, weight, "class", rows.and(isProblem))
	loadSeries(b, &all, table, weight, "class", rows)
	if err := b.Wait(); err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		return nil, &problem{Status: http.StatusNotFound, Heading: "No such cluster", Advice: "No stored line names it. The fleet page lists those that have sent logs."}
	}

	p.Source = sources[0]
	isAdvice := func(i incident) bool { return i.Kind == "risky_config" }
	p.Advice = f.alertTable(slices.DeleteFunc(slices.Clone(incidents), func(i incident) bool { return !isAdvice(i) || i.rank() > 1 }))
	p.Alerts = f.alertTable(slices.DeleteFunc(slices.Clone(incidents), func(i incident) bool { return isAdvice(i) && i.rank() <= 1 }))
	if len(all) == 0 {
		p.Elsewhere = newElsewhere(sources, func(s clusterSource) string { return f.during(s.newest()) })
		return p, nil
	}
	p.Timeline = newTimeline(f, name, servers, perServer, starts, incidents)
	p.Flags = compareFlags(dumps, perServer)
	p.Problems = newChart("Warnings and errors by class", w, problems, classLink(w, name, "warning"))
	p.All = newChart("All events by class", w, paintedLike(all, p.Problems), classLink(w, name, ""))
	p.Problems.Zoom, p.All.Zoom = f.With(), f.With()
	if p.Slow.Chart != nil {
		p.Slow.Chart.Zoom = f.With()
	}
	return p, nil
}
