package detect

import (
	"fmt"
	"time"

	"klaxon/schemas"
)

const (
	// A habit is judged over this long before the last line, which a new leader
	// still has when the silence ends.
	habitLookback = 4 * time.Hour
	// It needs this much history before silence means anything.
	habitSpan    = 30 * time.Minute
	habitMinutes = 15
	// A source is live once this many minutes in a row arrived equally late.
	liveMinutes = 10
	// A backfill that has sent nothing for this long has finished.
	shippingPause = 10 * time.Second
	// A node that appears this close to another's last line replaces it.
	replacement = 15 * time.Minute
)

// habit is how a node usually logs routine lines. Errors don't count: a server
// that is quiet again after an incident is not silent.
type habit struct {
	longestPause time.Duration
	// factor is how many such pauses make a silence.
	factor int
	// live is false for a backfill, which arrives faster than it was logged.
	live bool
}

// habit returns false if the node doesn't usually talk.
func (n *node) habit() (h habit, talks bool) {
	if len(n.routine) < habitMinutes {
		return h, false
	}
	last := n.routine[len(n.routine)-1].minute
	from := max(last-ticksIn(habitLookback), tickOf(n.seen.first))
	ticks := n.routine.between(from, last+1)
	if len(ticks) < habitMinutes || last-ticks[0].minute < ticksIn(habitSpan) {
		return h, false
	}
	pause, steady := ticks[0].minute-from, 0
	// A shipper that sends in batches pauses again and again; a stalled consumer once.
	var longestWait, secondWait int32
	for i := 1; i < len(ticks); i++ {
		pause = max(pause, ticks[i].minute-ticks[i-1].minute)
		wait := ticks[i].arrived - ticks[i-1].arrived
		longestWait, secondWait = max(longestWait, wait), max(secondWait, min(longestWait, wait))
		if change := ticks[i].delay() - ticks[steady].delay(); change < -1 || change > 1 {
			steady = i
		}
		h.live = h.live || i-steady >= liveMinutes
	}
	h.longestPause, h.factor = time.Duration(max(pause, secondWait))*time.Minute, pauseFactor(len(ticks)-1)
	return h, true
}

func (t tick) delay() int32 { return t.arrived - t.minute }

// pauseFactor is larger the fewer pauses were seen. If lines come at random,
// one pause in C(n+k, k) is k times the longest of the n before it.
func pauseFactor(pauses int) (k int) {
	for odds := 1.0; odds < 1e6; odds *= float64(pauses+k) / float64(k) {
		k++
	}
	return k
}

func (d *Detector) silences(c *cluster, clock Clock) (incidents []*Incident) {
	kind := d.catalog.Kind(kindSourceSilent)
	shortest := time.Duration(kind.WarnMinutes) * time.Minute
	for _, n := range c.nodes {
		if clock.Watermark.Sub(n.lastHeard()) < shortest || clock.Watermark.Sub(n.arrival.last) < shippingPause || n.stopped() {
			continue
		}
		h, talks := n.habit()
		if !talks {
			continue
		}
		// Arrival needs no trust in the node's clock.
		since, until := n.arrival.last, clock.Watermark
		if !h.live {
			since, until = n.lastHeard(), c.peersHeardUntil(n, clock)
		}
		due := since.Add(max(shortest, time.Duration(h.factor)*h.longestPause))
		if until.Before(due) || until.Sub(due) > kind.ResolveAfter || c.joinedAfter(n) {
			continue
		}
		if since.Sub(n.lastHeard()) < History {
			since = n.lastHeard()
		}
		incident := newIncident(kind, c.name, n.name, span{since, until}, span{clock.Now, clock.Now})
		incident.Severity, incident.loud, incident.Nodes, incident.Count = schemas.Warning, due, []string{n.name}, 1
		incident.Evidence = []string{evidenceLine(n.seen.last, n.name, fmt.Sprintf("last line; until then it never paused for more than %v", h.longestPause))}
		incident.Query = eventsQuery([]string{c.name}, span{n.seen.last.Add(-time.Minute), n.seen.last}, "node = "+quote(n.name))
		incidents = append(incidents, incident)
	}
	return incidents
}

// lastHeard is the time of the node's last line, unless its clock is ahead.
func (n *node) lastHeard() time.Time { return earlier(n.seen.last, n.arrival.last) }

// joinedAfter reports whether a new server appeared about when n fell silent, or since.
func (c *cluster) joinedAfter(n *node) bool {
	for _, peer := range c.nodes {
		if peer != n && peer.seen.first.After(n.seen.last.Add(-replacement)) && peer.seen.near(n.seen, sameEra) && peer.arrival.first.Sub(peer.seen.first) > -replacement {
			return true
		}
	}
	return false
}

// peersHeardUntil returns how far the logs of the node's peers go on, if that
// is up to the present. The end of a backfill proves nothing.
func (c *cluster) peersHeardUntil(n *node, clock Clock) (until time.Time) {
	for _, peer := range c.nodes {
		if peer != n && peer.seen.near(n.seen, 0) && !peer.seen.last.After(clock.Now.Add(time.Minute)) && clock.Watermark.Sub(peer.seen.last) < replacement {
			until = later(until, earlier(peer.seen.last, clock.Watermark))
		}
	}
	return until
}
