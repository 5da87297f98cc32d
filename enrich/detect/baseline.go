package detect

import (
	"slices"
	"time"

	"klaxon/schemas"
)

const (
	// learning is how long a cluster is watched before anything in it counts as
	// unusual or new.
	learning = 30 * time.Minute
	// A baseline is the median rate, which past spikes don't move, over the
	// latest windows of this many minutes in which the cluster logged anything.
	windowMinutes   = 5
	baselineWindows = 36
	// With fewer windows than this, the cluster is just quiet, and its silent
	// windows count too. With more, they are taken for gaps in shipping.
	fewestWindows = 12
	// Lines further apart than this are of another backfill, or a wrong clock.
	sameEra = 7 * 24 * time.Hour
)

func windowOf(minute int32) int32 { return minute - minute%windowMinutes }

// hear notes that the cluster's log covers the signal's time.
func (c *cluster) hear(s *schemas.Signal) {
	if s.Count == 0 && (s.Class != "" || s.PatternID != "") {
		return
	}
	// Of rows that are no longer counted, the last marks where counting begins.
	before := len(c.heard)
	if c.heard.add(windowOf(tickOf(s.Last)), s.Arrived, 0); len(c.heard) != before {
		c.named = nil
		for _, r := range c.rates {
			r.spikes = nil
		}
	}
}

// usual returns the rate, in lines a minute, that led up to the given minute,
// or false if too little did.
func (c *cluster) usual(counts timeline, minute int32) (perMinute float64, known bool) {
	current := windowOf(minute)
	heard := c.heard.between(current-ticksIn(sameEra), current)
	if len(heard) == 0 || current-heard[0].minute < ticksIn(learning) {
		return 0, false
	}
	elapsed := int(current-heard[0].minute) / windowMinutes
	heard = heard[max(0, len(heard)-baselineWindows):]
	totals := make([]uint64, max(len(heard), min(elapsed, fewestWindows)))
	for i, window := range heard {
		totals[i] = counts.between(window.minute, window.minute+windowMinutes).total()
	}
	slices.Sort(totals)
	return float64(totals[len(totals)/2]) / windowMinutes, true
}

func (d *Detector) forgetLearned(c *cluster, now time.Time) {
	oldest := c.baselineHorizon(now.Add(-History))
	d.forgetRates(c, now, oldest)
	c.forgetTrickles(now, oldest)
	c.heard.forget(oldest)
}

// baselineHorizon spares the cluster's latest windows however old they are, so
// that its usual errors are no spike when shipping resumes.
func (c *cluster) baselineHorizon(horizon time.Time) int32 {
	if len(c.heard) == 0 {
		return tickOf(horizon)
	}
	arrivals := make([]int32, len(c.heard))
	for i, window := range c.heard {
		arrivals[i] = window.arrived
	}
	slices.Sort(arrivals)
	return min(tickOf(horizon), arrivals[max(0, len(arrivals)-fewestWindows)]-windowMinutes)
}

// watchedFor reports whether the cluster's log began at least so long before the
// given time. Lines of another era, as from a wrong clock, don't count.
func (c *cluster) watchedFor(length time.Duration, at time.Time) bool {
	since := at.Add(-length)
	if len(c.heard.between(tickOf(at.Add(-sameEra)), tickOf(since)+1)) == 0 {
		return false
	}
	for _, n := range c.nodes { // more exact than the windows
		if !n.seen.first.After(since) && n.seen.near(span{at, at}, sameEra) {
			return true
		}
	}
	return false
}
