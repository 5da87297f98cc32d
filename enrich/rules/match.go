package rules

import (
	"slices"
	"strings"

	"klaxon/enrich/internal/phrase"
	"klaxon/enrich/internal/text"
	"klaxon/schemas"
)

// Matcher is one goroutine's scratch space for classifying.
type Matcher struct {
	// Of the record at hand:
	wording string
	// searched is whether found has all the long phrases in the wording.
	searched bool
	found    []int

	shortFound []int
	matches    []phrase.Match
}

func (m *Matcher) search(x *phraseIndex, ids []int) []int {
	m.matches = x.AppendMatches(m.matches[:0], m.wording)
	for _, match := range m.matches {
		if !slices.Contains(ids, match.Phrase) {
			ids = append(ids, match.Phrase)
		}
	}
	return ids
}

func (m *Matcher) has(t *term) bool {
	if t.id >= 0 && m.searched {
		return slices.Contains(m.found, t.id)
	}
	return strings.Contains(m.wording, t.text)
}

func (m *Matcher) hasAny(terms []term) bool {
	for i := range terms {
		if m.has(&terms[i]) {
			return true
		}
	}
	return false
}

func (m *Matcher) holds(a *alternative) bool {
	for i := range a.terms {
		if !m.has(&a.terms[i]) {
			return false
		}
	}
	return strings.HasPrefix(m.wording, a.prefix)
}

// Classify sets ev's class, and its subject and cause where the rule finds
// them. wording is the message without its quoting. It returns the first rule
// that applies, or nil.
func (m *Matcher) Classify(c *Catalog, ev *schemas.Event, record Record, wording string) *Rule {
	best, candidates := len(c.Rules), c.byRecord[record]
	try := func(alternatives []*alternative) {
		for _, a := range alternatives {
			if a.rank < best && m.holds(a) && m.admits(c.Rules[a.rank], ev, record) {
				best = a.rank
			}
		}
	}
	if m.wording, m.searched = wording, candidates.phrased; m.searched {
		m.found, m.shortFound = m.search(&c.long, m.found[:0]), m.search(&c.short, m.shortFound[:0])
		for _, id := range m.found {
			try(c.long.users[id])
		}
		for _, id := range m.shortFound {
			try(c.short.users[id])
		}
		if len(wording) >= phrase.MinLength {
			try(c.byPrefix[wording[:phrase.MinLength]])
		}
	}
	for _, rank := range candidates.unphrased {
		if rank < best && m.admits(c.Rules[rank], ev, record) {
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

// admits checks all but the rule's `match`.
func (m *Matcher) admits(r *Rule, ev *schemas.Event, record Record) bool {
	if len(r.Severity) > 0 && !slices.Contains(r.Severity, ev.Severity.String()) || !r.reads(record) ||
		len(r.Files) > 0 && !slices.Contains(r.Files, text.After(ev.File, '/')) {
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
