package detect

import (
	"fmt"
	"slices"
	"time"

	"klaxon/schemas"
)

// A habit needs this much history before silence means anything.
const (
	habitSpan    = 30 * time.Minute
	habitMinutes = 15
	// Silence must be this many times longer than the longest pause so far.
	pauseFactor = 4
	// A line that is stored this soon after it was logged arrived live.
	liveDelay = 2 * time.Minute
	// A node that appears this close to another's last line replaces it.
	replacement = 15 * time.Minute
)

// habit is the minutes in which a node logged routine lines. Errors don't
// count: a server that is quiet again after an incident is not silent.
type habit struct{ minutes []int32 }

func (h *habit) add(at time.Time) {
	minute := int32(minuteOf(at))
	if last := len(h.minutes) - 1; last >= 0 && h.minutes[last] == minute {
		return
	}
	if i, known := slices.BinarySearch(h.minutes, minute); !known {
		h.minutes = slices.Insert(h.minutes, i, minute)
	}
	if limit := 2 * int(History.Minutes()); len(h.minutes) > limit {
		h.minutes = slices.Delete(h.minutes, 0, limit/4)
	}
}

func (h *habit) forget(now time.Time) {
	i, _ := slices.BinarySearch(h.minutes, int32(minuteOf(now.Add(-History))))
	h.minutes = slices.Delete(h.minutes, 0, i)
}

// longestPause returns false if the node doesn't usually talk.
func (h *habit) longestPause() (pause time.Duration, talks bool) {
	if len(h.minutes) < habitMinutes || time.Duration(h.minutes[len(h.minutes)-1]-h.minutes[0])*time.Minute < habitSpan {
		return 0, false
	}
	for i := 1; i < len(h.minutes); i++ {
		pause = max(pause, time.Duration(h.minutes[i]-h.minutes[i-1])*time.Minute)
	}
	return pause, true
}

func (d *Detector) silences(c *cluster, clock Clock) (incidents []*Incident) {
	kind := d.catalog.Kind(kindSourceSilent)
	shortest := time.Duration(kind.WarnMinutes) * time.Minute
	for _, n := range c.nodes {
		if clock.Watermark.Sub(n.seen.last) < shortest || n.stopped() {
			continue
		}
		pause, talks := n.habit.longestPause()
		until := c.heardUntil(n, clock)
		due := n.seen.last.Add(max(shortest, pauseFactor*pause))
		if !talks || until.Before(due) || until.Sub(due) > kind.ResolveAfter {
			continue
		}
		incident := newIncident(kind, c.name, n.name, span{n.seen.last, until}, span{n.arrival.last, clock.Watermark})
		incident.Severity, incident.loud, incident.Nodes, incident.Count = schemas.Warning, due, []string{n.name}, 1
		incident.Evidence = []string{evidenceLine(n.seen.last, n.name, fmt.Sprintf("last line; until then it never paused for more than %v", pause))}
		incident.Query = eventsQuery([]string{c.name}, span{n.seen.last.Add(-time.Minute), n.seen.last}, "node = "+quote(n.name))
		incidents = append(incidents, incident)
	}
	return incidents
}

// heardUntil returns the moment up to which the node's lines would have been
// seen, or the zero time if its silence proves nothing.
func (c *cluster) heardUntil(n *node, clock Clock) (until time.Time) {
	for _, peer := range c.nodes {
		switch {
		case peer == n:
		case peer.seen.first.After(n.seen.last.Add(-replacement)) && peer.seen.first.Before(clock.Now):
			return time.Time{}
		case peer.seen.near(n.seen, 0) && clock.Watermark.Sub(peer.seen.last) < replacement:
			until = later(until, earlier(peer.seen.last, clock.Watermark))
		}
	}
	// A backfill arrives all at once, or long after it was logged, and then ends.
	if n.arrival.length() >= habitSpan/2 && n.arrival.last.Sub(n.seen.last).Abs() < liveDelay {
		return clock.Watermark
	}
	return until
}
