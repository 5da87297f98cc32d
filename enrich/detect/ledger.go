package detect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"klaxon/enrich/rules"
	"klaxon/schemas"
)

const (
	// An incident that was over when its lines arrived is published once they
	// have all been read: settle after the last, by the watermark, or else
	// patience after it by the clock.
	settle   = 2 * time.Second
	patience = 30 * time.Second
	// refreshEvery paces the unpublished rows that keep counts current in SQL.
	refreshEvery = time.Minute
)

type ledgerKey struct{ cluster, kind string }

func keyOf(a *schemas.Alert) ledgerKey {
	if a.Kind == kindNewError { // the fleet's, whichever cluster was first
		return ledgerKey{"", a.Kind}
	}
	return ledgerKey{a.Cluster, a.Kind}
}

type entry struct {
	schemas.Change
	written, matched time.Time
	round            uint64
}

// Ledger remembers what was said of each incident. It gives incidents their
// ids, and turns each round's incidents into the changes to store and publish.
type Ledger struct {
	entries  map[ledgerKey][]*entry
	round    uint64
	sequence uint64
	// Incidents whose signs all arrived before this were judged by an earlier
	// leader, who saw more of what led up to them.
	judgedUntil time.Time
}

// NewLedger resumes from each stored alert's latest change, and from the time
// up to which rows had been judged.
func NewLedger(stored []schemas.Change, judgedUntil, now time.Time) *Ledger {
	l := &Ledger{entries: map[ledgerKey][]*entry{}, judgedUntil: judgedUntil}
	for _, change := range stored {
		key := keyOf(&change.Alert)
		l.entries[key] = append(l.entries[key], &entry{Change: change, written: now, matched: now})
		l.sequence = max(l.sequence, change.Sequence)
	}
	return l
}

// lastSign is when the incident last showed, by the leader's clock. That is
// its event time, unless the node's clock is evidently off.
func (i *Incident) lastSign() time.Time {
	if i.arrival.last.IsZero() {
		return i.LastSeen
	}
	// Old lines that keep arriving at the pace at which they were logged are live.
	arriving, logged := i.arrival.length(), i.span().length()
	if arriving >= time.Minute && (logged-arriving).Abs() < arriving/4 {
		return i.arrival.last
	}
	return earlier(i.LastSeen, i.arrival.last)
}

// Update returns the changes since the last round, in order of publication.
// The caller must store them all, or else discard the ledger.
func (l *Ledger) Update(incidents []*Incident, clock Clock, mutes []rules.Mute) []schemas.Change {
	l.round++
	entries := make(map[*Incident]*entry, len(incidents))
	for _, incident := range incidents {
		if e := l.entryOf(incident, clock); e != nil {
			e.round, e.matched, entries[incident] = l.round, clock.Now, e
		}
	}
	var changes []schemas.Change
	for _, incident := range incidents {
		e := entries[incident]
		if e == nil {
			continue
		}
		next := e.next(incident, clock)
		if cause := cmp.Or(entries[incident.fleet], entries[incident.cause]); cause != nil {
			next.CausedBy = cause.ID
		}
		changes = e.apply(changes, &next, clock.Now, mutes)
	}
	// What no longer shows was joined to another incident, explained by later
	// rows, or put right.
	var gone []*entry
	for key, list := range l.entries {
		for _, e := range list {
			if e.round != l.round && e.State == schemas.Firing && !clock.Watermark.IsZero() {
				gone = append(gone, e)
			}
		}
		l.entries[key] = slices.DeleteFunc(list, func(e *entry) bool { return e.State == schemas.Resolved && clock.Now.Sub(e.matched) > History })
	}
	maps.DeleteFunc(l.entries, func(_ ledgerKey, list []*entry) bool { return len(list) == 0 })
	slices.SortFunc(gone, func(a, b *entry) int { return cmp.Compare(a.ID, b.ID) })
	for _, e := range gone {
		next := e.Alert
		next.State = schemas.Resolved
		changes = e.apply(changes, &next, clock.Now, mutes)
	}

	for i := range changes {
		l.sequence = max(l.sequence+1, uint64(clock.Now.UnixMicro()))
		changes[i].Sequence = l.sequence
	}
	return changes
}

// entryOf finds the incident's entry, makes one, or returns nil if it is too
// early to say anything.
func (l *Ledger) entryOf(incident *Incident, clock Clock) *entry {
	key := keyOf(&incident.Alert)
	var found *entry
	for _, e := range l.entries[key] {
		// Lines that name the culprit may come after those that don't.
		sameSubject := e.Subject == incident.Subject || e.Subject == "" && incident.quiet != standing
		sameTime := incident.quiet == standing || incident.span().near(span{e.FirstSeen, e.LastSeen}, 0)
		if e.round != l.round && sameSubject && sameTime && (found == nil || e.prefers(found, incident)) {
			found = e
		}
	}
	if found != nil {
		return found
	}
	arrived := incident.arrival.last
	if !arrived.IsZero() {
		waiting := clock.Watermark.Sub(arrived) < settle && clock.Now.Sub(arrived) < patience
		if arrived.Before(l.judgedUntil) || waiting && incident.stateAt(clock, schemas.Resolved) == schemas.Resolved {
			return nil
		}
	}
	e := &entry{}
	e.ID = fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprint(key, "\x00", incident.Subject, "\x00", incident.FirstSeen.UnixMicro())))
	e.FirstSeen, e.Began = incident.FirstSeen, incident.arrival.first
	l.entries[key] = append(l.entries[key], e)
	return e
}

func (e *entry) prefers(other *entry, incident *Incident) bool {
	if exact := e.Subject == incident.Subject; exact != (other.Subject == incident.Subject) {
		return exact
	}
	if e.State != other.State {
		return e.State == schemas.Firing
	}
	return e.FirstSeen.Before(other.FirstSeen)
}

// stateAt says whether the incident is over. While the watermark is unknown,
// one that looks over by the clock keeps the state given.
func (i *Incident) stateAt(clock Clock, unsure schemas.State) schemas.State {
	switch end := i.lastSign().Add(i.quiet); {
	case end.Before(clock.Watermark):
		return schemas.Resolved
	case clock.Watermark.IsZero() && end.Before(clock.Now):
		return unsure
	}
	return schemas.Firing
}

// next returns what the entry's alert should now say.
func (e *entry) next(incident *Incident, clock Clock) schemas.Alert {
	next := incident.Alert
	next.ID, next.Revision, next.CausedBy = e.ID, e.Revision, e.CausedBy
	next.State = incident.stateAt(clock, cmp.Or(e.State, schemas.Resolved))
	// A resolved alert fires again only on new signs, not because a new leader's
	// watermark starts out lower.
	if e.State == schemas.Resolved && incident.quiet != standing && incident.lastSign().Add(incident.quiet).Before(clock.Now) {
		next.State = schemas.Resolved
	}
	// A new leader reads back only so far.
	next.Severity, next.Count = higher(e.Severity, next.Severity), max(e.Count, next.Count)
	next.FirstSeen = earlier(e.FirstSeen, next.FirstSeen)
	return next
}

// apply makes next the entry's alert, and appends a change if it differs enough.
func (e *entry) apply(changes []schemas.Change, next *schemas.Alert, now time.Time, mutes []rules.Mute) []schemas.Change {
	news := next.State != e.State || next.Severity != e.Severity
	withheld := next.State == schemas.Firing && !e.Announced
	publish := false
	if news || withheld {
		muted := slices.ContainsFunc(mutes, func(m rules.Mute) bool {
			// What was over before its lines came is judged at its own time.
			return m.Covers(next, now) || next.State == schemas.Resolved && m.Covers(next, next.LastSeen)
		})
		// Whoever heard it fire hears it resolve, and nobody else does.
		ends := e.State == schemas.Firing && next.State == schemas.Resolved
		publish = ends && e.Announced || !ends && !muted
	}
	stale := next.Count != e.Count || !next.LastSeen.Equal(e.LastSeen)
	if !news && !publish && next.CausedBy == e.CausedBy && next.Subject == e.Subject && (!stale || now.Sub(e.written) < refreshEvery) {
		return changes
	}
	if news || publish {
		next.Revision++
	}
	e.Announced = publish || e.Announced && (next.State == schemas.Resolved || e.State == schemas.Firing)
	e.Alert, e.Publish, e.written = *next, publish, now
	return append(changes, e.Change)
}
