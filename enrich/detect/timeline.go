package detect

import (
	"cmp"
	"slices"
	"time"
)

// timeline counts lines by the minute in which they were logged, in order.
type timeline []tick

type tick struct {
	minute int32
	// arrived is the minute in which the latest of the lines was stored.
	arrived int32
	count   uint32
}

func tickOf(t time.Time) int32 { return int32(minuteOf(t)) }

func ticksIn(d time.Duration) int32 { return int32(d / time.Minute) }

// find returns the index of the first tick at or after the minute.
func (l timeline) find(minute int32) (index int, exact bool) {
	if last := len(l) - 1; last >= 0 && l[last].minute == minute {
		return last, true
	}
	return slices.BinarySearchFunc(l, minute, func(t tick, minute int32) int { return cmp.Compare(t.minute, minute) })
}

// between returns the ticks from one minute up to, but not including, another.
func (l timeline) between(from, to int32) timeline {
	i, _ := l.find(from)
	j, _ := l.find(to)
	return l[i:j]
}

// add returns the minute's new count.
func (l *timeline) add(minute int32, arrived time.Time, count uint64) uint64 {
	i, known := l.find(minute)
	if !known {
		*l = slices.Insert(*l, i, tick{minute: minute, arrived: tickOf(arrived)})
	}
	t := &(*l)[i]
	t.arrived, t.count = max(t.arrived, tickOf(arrived)), uint32(min(uint64(t.count)+count, 1<<32-1))
	return uint64(t.count)
}

func (l timeline) total() (total uint64) {
	for _, t := range l {
		total += uint64(t.count)
	}
	return total
}

// forget goes by arrival, so that a backfill or a wrong clock displaces nothing.
func (l *timeline) forget(horizon int32) {
	*l = slices.DeleteFunc(*l, func(t tick) bool { return t.arrived < horizon })
}

// witness is the earliest of some lines.
type witness struct {
	time         time.Time
	node, sample string
}

// precedes breaks ties, so that the choice does not depend on arrival order.
func (w witness) precedes(other witness) bool {
	return other.time.IsZero() || cmp.Or(w.time.Compare(other.time), cmp.Compare(w.node, other.node)) < 0
}

func (w witness) line() string { return evidenceLine(w.time, w.node, w.sample) }
