package console

import (
	"context"
	"net/http"
	"regexp"
	"strings"

	"klaxon/sink"
)

const maxEffects = 200

type alertDetail struct {
	incident
	Subject     string   `ch:"subject"`
	Blame       string   `ch:"blame"`
	LikelyCause string   `ch:"likely_cause"`
	NextStep    string   `ch:"next_step"`
	Evidence    []string `ch:"evidence"`
	Query       string   `ch:"query"`
}

type alertPage struct {
	*frame
	Alert alertDetail
	// Around is the time around the incident.
	Around         window
	Charts         []*chart
	Cause, Effects alertTable
	EventsHref     string
}

func (alertPage) template() string { return "alert" }

func (c *console) alert(ctx context.Context, f *frame) (page, error) {
	found, err := fetch[alertDetail](ctx, c.store, 1,
		"SELECT "+incidentColumns+", subject, blame, likely_cause, next_step, evidence, query FROM klaxon.alerts WHERE id = {id:String}",
		sink.TextParam("id", f.request.PathValue("id")))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, &problem{
			Status: http.StatusNotFound, Heading: "No such alert",
			Advice: "It may be past its retention. pipeline_stalled is never here: it goes straight to NATS, as ClickHouse may be the trouble.",
		}
	}
	a := found[0]
	p := alertPage{frame: f, Alert: a, Around: around(a.First, a.end(f.Now))}
	f.Title, f.Live = a.Summary, a.Firing()

	own, err := c.eventsLike(ctx, a)
	if err != nil {
		return nil, err
	}
	w := p.Around
	by, noun, clusters := "node", "server", []string{a.Cluster}
	if len(a.Clusters) > 0 {
		by, noun, clusters = "cluster", "cluster", a.Clusters
	}
	inScope := w.rows().and("cluster IN {clusters:Array(String)}", sink.ListParam("clusters", clusters))
	var related []incident
	var ownSeries, problems []series
	b := c.store.batch(ctx)
	table, weight := counted(w)
	loadSeries(b, &problems, table, weight, "class", inScope.and(isProblem))
	if by == "node" || own.Pattern != "" {
		table, weight = ownEvents, "1"
	}
	loadSeries(b, &ownSeries, table, weight, by, own.narrow(inScope))
	loadIncidents(b, &related, maxEffects, where("(id = {cause:String} OR caused_by = {id:String})", sink.TextParam("cause", a.CausedBy), sink.TextParam("id", a.ID)))
	if err := b.Wait(); err != nil {
		return nil, err
	}

	p.Cause, p.Effects = alertTable{Window: w, Now: f.Now}, alertTable{Window: w, Now: f.Now}
	for _, other := range related {
		if other.ID == a.CausedBy {
			p.Cause.Rows = append(p.Cause.Rows, alertRow{incident: other})
		} else {
			p.Effects.Rows = append(p.Effects.Rows, alertRow{incident: other})
		}
	}
	p.EventsHref = own.link(w)
	title := "All events by " + noun
	if own.Pattern != "" || len(own.Classes) > 0 {
		title = "Events like the evidence, by " + noun
	} else if own.Severity != "" {
		title = "Warnings and errors by " + noun
	}
	p.Charts = []*chart{
		newChart(title, w, ownSeries, func(name string) string { return own.link(w, by, name) }),
		newChart("Warnings and errors by class", w, problems, classLink(w, a.Cluster, "warning")),
	}
	band := w.extent(a.First, a.end(f.Now), a.Severity)
	for _, plot := range p.Charts {
		plot.Band, plot.Zoom = &band, p.EventsHref
	}
	return p, nil
}

var (
	queriedClasses = regexp.MustCompile(`\bclass (?:= |IN \()('[\w.-]+'(?:, '[\w.-]+')*)`)
	queriedPattern = regexp.MustCompile(`\bpattern_id = '(\w+)'`)
)

// eventsLike selects events like an alert's own. It takes their classes or
// pattern from the alert's SQL, which is shown to people but never run.
func (c *console) eventsLike(ctx context.Context, a alertDetail) (eventFilter, error) {
	filter, query := eventFilter{Cluster: a.Cluster}, a.Query
	if len(a.Clusters) > 0 { // its own SQL may only list its members
		members, err := fetch[alertDetail](ctx, c.store, 1, "SELECT query FROM klaxon.alerts WHERE caused_by = {id:String} ORDER BY first_seen", sink.TextParam("id", a.ID))
		if err != nil {
			return filter, err
		}
		for _, member := range members {
			query += "\n" + member.Query
		}
	}
	if match := queriedPattern.FindStringSubmatch(query); match != nil {
		filter.Pattern = match[1]
	} else if match := queriedClasses.FindStringSubmatch(query); match != nil {
		filter.Classes = strings.Split(strings.ReplaceAll(match[1], "'", ""), ", ")
	} else if len(a.Clusters) > 0 {
		filter.Severity = "warning"
	}
	return filter, nil
}
