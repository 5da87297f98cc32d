package console

import (
	"context"
	"slices"
	"time"

	"klaxon/sink"
)

const (
	slowestListed = 10
	// isSlow has the apiserver's own threshold for a trace. Watches and shells are long by design.
	isSlow = "duration_ms >= 500 AND verb NOT IN ('WATCH', 'CONNECT') AND status != 101"
)

// slowRequests is empty if there were none, or none could be logged.
type slowRequests struct {
	Chart   *chart
	Slowest []slowRequest
}

type slowRequest struct {
	Time     time.Time `ch:"time"`
	Node     string    `ch:"node"`
	Millis   float64   `ch:"duration_ms"`
	Verb     string    `ch:"verb"`
	URL      string    `ch:"short_url"`
	Agent    string    `ch:"agent"`
	Blame    string    `ch:"blamed"`
	SlowStep string    `ch:"slowest_step"`
	Bucket   uint16    `ch:"bucket"`
	// Peers counts the slow requests with this one's blame and bucket.
	Peers uint64 `ch:"peers"`

	Href string `ch:"-"`
}

func (r slowRequest) Colour() string { return blameColours[r.Blame] }

// requestSource picks the most telling kind of record that a cluster logs. A
// request can have one of each, and must count once.
func (s clusterSource) requestSource() (source, noun string) {
	switch {
	case s.Traces:
		return "trace", "traces"
	case s.Audit:
		return "audit", "audit events"
	case s.Requests:
		return "httplog", "request lines"
	}
	return "", ""
}

// fetchSlowRequests gets the chart and the list from one query, as the view is
// costly to plan.
func fetchSlowRequests(ctx context.Context, s *store, w window, cluster clusterSource) (slowRequests, error) {
	source, noun := cluster.requestSource()
	if source == "" {
		return slowRequests{}, nil
	}
	rows := w.rows().inCluster(cluster.Name).and(isSlow).and("source = {source:String}", sink.TextParam("source", source))
	requests, err := fetch[slowRequest](ctx, s, slowestListed*len(blameColours)*w.buckets(), `SELECT time, node, duration_ms, verb, slowest_step,
	substring(url, 1, 300) AS short_url, substring(user_agent, 1, 200) AS agent, if(blame = '', 'unknown', blame) AS blamed,
	`+bucketSQL+` AS bucket, count() OVER (PARTITION BY blamed, bucket) AS peers
FROM klaxon.requests WHERE `+rows.sql+" ORDER BY duration_ms DESC, time LIMIT {listed:UInt8} BY blamed, bucket",
		append(rows.params, sink.NumberParam("listed", slowestListed))...)
	if len(requests) == 0 {
		return slowRequests{}, err
	}
	slow := slowRequests{newChart("Slow requests by blame", w, byBlame(requests), nil), requests[:min(len(requests), slowestListed)]}
	slow.Chart.Unit += ", from " + noun
	for i, r := range slow.Slowest {
		slow.Slowest[i].Href = instantHref(cluster.Name, r.Node, r.Time)
	}
	return slow, nil
}

func byBlame(requests []slowRequest) (all []series) {
	for _, r := range requests {
		i := slices.IndexFunc(all, func(s series) bool { return s.Name == r.Blame })
		if i < 0 {
			i, all = len(all), append(all, series{Name: r.Blame, colour: r.Colour()})
		}
		if s := &all[i]; !slices.Contains(s.Buckets, r.Bucket) {
			s.Buckets, s.Counts, s.Total = append(s.Buckets, r.Bucket), append(s.Counts, r.Peers), s.Total+r.Peers
		}
	}
	return all
}
