package rules

import (
	"slices"
	"strings"

	"klaxon/enrich/internal/bytescan"
	"klaxon/enrich/internal/phrase"
	"klaxon/enrich/internal/text"
	"klaxon/schemas"
)

// Matcher is one goroutine's scratch space for classifying.
type Matcher struct {
	// Of the record at hand:
	wording string
	// searched is whether the wording was searched for all phrases.
	searched bool
	// number counts records. found has it for each long phrase in this one.
	number uint64
	found  []uint64

	long, short []phrase.Match
}

func (m *Matcher) search(c *Catalog) {
	if m.number++; len(m.found) < len(c.long.phrases) {
		m.found = make([]uint64, len(c.long.phrases))
	}
	matches := c.long.AppendMatches(m.long[:0], m.wording)
	m.long = matches[:0]
	for _, match := range matches {
		if m.found[match.Phrase] != m.number {
			m.found[match.Phrase], m.long = m.number, append(m.long, match)
		}
	}
	if m.short = c.short.AppendMatches(m.short[:0], m.wording); len(m.short) > 1 {
		slices.SortFunc(m.short, func(a, b phrase.Match) int { return a.Phrase - b.Phrase })
		m.short = slices.CompactFunc(m.short, func(a, b phrase.Match) bool { return a.Phrase == b.Phrase })
	}
}

func (m *Matcher) hasAny(terms []term) bool {
	for i := range terms {
		if t := &terms[i]; t.id >= 0 && m.searched {
			if m.found[t.id] == m.number {
				return true
			}
		} else if bytescan.Index(m.wording, t.text) >= 0 {
			return true
		}
	}
	return false
}

func (m *Matcher) holds(a *alternative) bool {
	if a.prefix != "" && !strings.HasPrefix(m.wording, a.prefix) {
		return false
	}
	for i := range a.terms {
		if !m.hasAny(a.terms[i : i+1]) {
			return false
		}
	}
	return true
}

// Classify sets ev's class, and its subject and cause where the rule finds
// them. wording is the message without its quoting. It returns the first rule
// that applies, or nil.
func (m *Matcher) Classify(c *Catalog, ev *schemas.Event, record Record, wording string) *Rule {
	best, candidates := len(c.Rules), c.rulesFor(record)
	try := func(alternatives []alternative) {
		for i := 0; i < len(alternatives) && alternatives[i].rank < best; i++ { // they are in order of rank
			a := &alternatives[i]
			if a.records&candidates.bit != 0 && (a.prefix == "" && len(a.terms) == 0 || m.holds(a)) && (a.unconditional || m.admits(c.Rules[a.rank], ev)) {
				best = a.rank
			}
		}
	}
	if m.wording, m.searched = wording, candidates.phrased; m.searched {
		m.search(c)
		for _, match := range m.long {
			try(c.long.users[match.Phrase])
		}
		for _, match := range m.short {
			try(c.short.users[match.Phrase])
		}
		if len(wording) >= phrase.MinLength {
			try(c.byPrefix[prefixSlot(wording)])
		}
	}
	for _, rank := range candidates.unphrased[min(uint8(ev.Severity), uint8(schemas.SeverityFatal))] {
		if rank < best && m.admits(c.Rules[rank], ev) {
			best = rank
		}
	}
	if best == len(c.Rules) {
		ev.Class = Unclassified
		return nil
	}
	m.describe(c.Rules[best], ev)
	return c.Rules[best]
}

// reads reports whether the rule applies to a kind of record.
func (r *Rule) reads(record Record) bool {
	switch {
	case len(r.Records) > 0:
		return slices.Contains(r.Records, record)
	case r.Builtin: // clients choose the text of requests, so it must not pass for a failure
		return record == RecordLog || record == RecordText
	}
	return record != RecordForeign && record != RecordRejected && record != RecordFragment
}

// admits checks all but the rule's `match` and `records`.
func (m *Matcher) admits(r *Rule, ev *schemas.Event) bool {
	if r.barredSeverities>>uint8(ev.Severity)&1 != 0 || len(r.Files) > 0 && !slices.Contains(r.Files, text.After(ev.File, '/')) {
		return false
	}
	for _, want := range r.attrs {
		if ev.Attrs.Get(want.Key) != want.Value {
			return false
		}
	}
	return !m.hasAny(r.unless)
}

func (m *Matcher) describe(r *Rule, ev *schemas.Event) {
	ev.Class = r.Class
	for i := range r.subjects {
		if subject := r.subjects[i].find(ev, m.wording); subject != "" && len(subject) <= maxSubject {
			ev.Subject = subject
			break
		}
	}
	for _, cause := range r.causes {
		if m.hasAny(cause.terms) {
			ev.Cause = cause.Name
			break
		}
	}
}
