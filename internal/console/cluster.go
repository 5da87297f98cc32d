package console

import (
	"context"
	"net/http"
	"slices"
	"time"

	"klaxon/sink"
)

const (
	maxClusterIncidents = 300
	slowestRequests     = 10
	// isSlow is the apiserver's own threshold for a trace. Watches and shells are long by design.
	isSlow = "duration_ms >= 500 AND verb NOT IN ('WATCH', 'CONNECT') AND status != 101"
)

type slowRequest struct {
	Time     time.Time `ch:"time"`
	Node     string    `ch:"node"`
	Millis   float64   `ch:"millis"`
	Verb     string    `ch:"verb"`
	URL      string    `ch:"short_url"`
	Agent    string    `ch:"agent"`
	Blame    string    `ch:"blamed"`
	SlowStep string    `ch:"slowest_step"`
}

func (r slowRequest) Colour() string { return blameColours[r.Blame] }

type clusterPage struct {
	*frame
	Source         clusterSource
	Alerts, Advice alertTable
	Timeline       timeline
	Problems, All  *chart
	Slow           *chart
	Slowest        []slowRequest
	Flags          flagReport
	Elsewhere      *elsewhere
}

func (clusterPage) template() string { return "cluster" }

func (c *console) cluster(ctx context.Context, f *frame) (page, error) {
	name, w := f.Param("name"), f.Window
	f.Title, f.Live = name, w.Range != ""
	p, rows := clusterPage{frame: f}, w.rows().inCluster(name)
	var (
		sources                        []clusterSource
		servers                        []server
		starts                         []start
		dumps                          []flagDump
		incidents                      []incident
		perServer, problems, all, slow []series
	)
	b := c.store.batch(ctx)
	const blame = "if(blame = '', 'unknown', toString(blame))"
	loadSeries(b, &slow, "klaxon.requests", "1", blame, rows.and(isSlow))
	load(b, &p.Slowest, slowestRequests, `SELECT time, node, toFloat64(duration_ms) AS millis, verb, substring(url, 1, 300) AS short_url,
	substring(user_agent, 1, 200) AS agent, `+blame+` AS blamed, slowest_step FROM klaxon.requests WHERE `+rows.and(isSlow).sql+" ORDER BY duration_ms DESC, time", rows.params...)
	loadStarts(b, &starts, w, name)
	loadFlagDumps(b, &dumps, w, name)
	loadIncidents(b, &incidents, maxClusterIncidents, alertsIn(w).aboutCluster(name))
	loadServers(b, &servers, w, name)
	loadClusters(b, &sources, 1, where("cluster = {cluster:String}", sink.TextParam("cluster", name)))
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
	p.Slow = newChart("Slow requests by blame", w, painted(slow, blameColours), nil)
	p.Problems.Zoom, p.All.Zoom, p.Slow.Zoom = f.With(), f.With(), f.With()
	return p, nil
}
