package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"klaxon/enrich/internal/phrase"
	"klaxon/enrich/internal/text"
	"klaxon/schemas"
)

const (
	ellipsis   = " ... "
	capture    = "<*>"
	maxSubject = 253
)

// alternative is one entry of a rule's `match`: phrases that must all occur.
type alternative struct {
	rank     int // of its rule
	phrases  []string
	anchored bool // the first phrase begins the message
}

func parseAlternative(match string) *alternative {
	match, anchored := strings.CutPrefix(match, "^")
	return &alternative{phrases: strings.Split(match, ellipsis), anchored: anchored}
}

func (a *alternative) longest() string {
	return slices.MaxFunc(a.phrases, func(x, y string) int { return len(x) - len(y) })
}

func (a *alternative) check() error {
	if len(a.longest()) < phrase.MinLength {
		return fmt.Errorf("needs a phrase of at least %d characters", phrase.MinLength)
	}
	return nil
}

func (a *alternative) holds(wording string) bool {
	for i, p := range a.phrases {
		if i == 0 && a.anchored && !strings.HasPrefix(wording, p) || (i > 0 || !a.anchored) && !strings.Contains(wording, p) {
			return false
		}
	}
	return true
}

// index leads from a record to the few rules worth checking, so the cost of
// matching doesn't grow with the catalogue.
type index struct {
	byPrefix map[string][]*alternative
	// Short phrases need denser sampling, so they are kept from slowing the rest.
	long, short phraseIndex
	// byRecord has the ranks of the rules with no phrase.
	byRecord map[Record][]int
}

type phraseIndex struct {
	*phrase.Index
	phrases []string
	users   [][]*alternative
	ids     map[string]int
}

func (x *phraseIndex) add(p string, a *alternative) {
	id, known := x.ids[p]
	if !known {
		id = len(x.phrases)
		x.ids[p], x.phrases, x.users = id, append(x.phrases, p), append(x.users, nil)
	}
	x.users[id] = append(x.users[id], a)
}

func newIndex(rules []*Rule) index {
	x := index{byPrefix: map[string][]*alternative{}, byRecord: map[Record][]int{}}
	x.long.ids, x.short.ids = map[string]int{}, map[string]int{}
	for rank, rule := range rules {
		if len(rule.Match) == 0 {
			for _, record := range rule.Records {
				x.byRecord[record] = append(x.byRecord[record], rank)
			}
		}
		for _, match := range rule.Match {
			a := parseAlternative(match)
			a.rank = rank
			switch longest := a.longest(); {
			case len(longest) >= phrase.LongLength:
				x.long.add(longest, a)
			case a.anchored && len(a.phrases[0]) >= phrase.MinLength:
				prefix := a.phrases[0][:phrase.MinLength]
				x.byPrefix[prefix] = append(x.byPrefix[prefix], a)
			default:
				x.short.add(longest, a)
			}
		}
	}
	x.long.Index, x.short.Index = phrase.NewIndex(x.long.phrases, false), phrase.NewIndex(x.short.phrases, false)
	return x
}

// Matcher is one goroutine's scratch space for classifying.
type Matcher struct {
	matches []phrase.Match
	tried   []int
}

// Classify sets ev's class, and its subject and cause where the rule finds
// them. wording is the message without its quoting. It returns the first rule
// that applies, or nil.
func (m *Matcher) Classify(c *Catalog, ev *schemas.Event, record Record, wording string) *Rule {
	best := len(c.Rules)
	try := func(alternatives []*alternative) {
		for _, a := range alternatives {
			if a.rank < best && c.Rules[a.rank].admits(ev, record, wording) && a.holds(wording) {
				best = a.rank
			}
		}
	}
	if len(wording) >= phrase.MinLength {
		try(c.byPrefix[wording[:phrase.MinLength]])
	}
	for _, x := range [...]*phraseIndex{&c.long, &c.short} {
		m.matches, m.tried = x.AppendMatches(m.matches[:0], wording), m.tried[:0]
		for _, found := range m.matches {
			if !slices.Contains(m.tried, found.Phrase) {
				m.tried = append(m.tried, found.Phrase)
				try(x.users[found.Phrase])
			}
		}
	}
	for _, rank := range c.byRecord[record] {
		if rank < best && c.Rules[rank].admits(ev, record, wording) {
			best = rank
		}
	}
	if best == len(c.Rules) {
		ev.Class = Unclassified
		return nil
	}
	rule := c.Rules[best]
	rule.describe(ev, wording)
	return rule
}

// admits checks all but the rule's phrases.
func (r *Rule) admits(ev *schemas.Event, record Record, wording string) bool {
	switch {
	case len(r.Records) > 0:
		if !slices.Contains(r.Records, record) {
			return false
		}
	case record == RecordLog || record == RecordText:
	// Clients choose the text of requests, so it must not pass for a failure.
	case r.Builtin || record == RecordForeign || record == RecordRejected || record == RecordFragment:
		return false
	}
	if len(r.Files) > 0 && !slices.Contains(r.Files, text.After(ev.File, '/')) ||
		len(r.Severity) > 0 && !slices.Contains(r.Severity, ev.Severity.String()) {
		return false
	}
	for _, want := range r.attrs {
		if ev.Attrs.Get(want.Key) != want.Value {
			return false
		}
	}
	return !containsAny(wording, r.Unless)
}

func containsAny(s string, phrases []string) bool {
	for _, p := range phrases {
		if strings.Contains(s, p) {
			return true
		}
	}
	return false
}

func (r *Rule) describe(ev *schemas.Event, wording string) {
	ev.Class = r.Class
	for i := range r.subjects {
		if subject := r.subjects[i].find(ev, wording); subject != "" && len(subject) <= maxSubject {
			ev.Subject = subject
			break
		}
	}
	for _, cause := range r.causes {
		if containsAny(wording, cause.Match) {
			ev.Cause = cause.Name
			break
		}
	}
}

// template says where a subject stands: in an attr, or between two phrases.
type template struct {
	attr   string
	before []string
	after  string
}

func parseTemplate(spec string) (template, error) {
	if attr, ok := strings.CutPrefix(spec, "$"); ok {
		return template{attr: attr}, nil
	}
	before, after, ok := strings.Cut(spec, capture)
	if !ok {
		return template{}, errors.New("want $ATTR, or text with <*> where the subject stands")
	}
	return template{before: strings.Split(before, ellipsis), after: after}, nil
}

func (t *template) find(ev *schemas.Event, wording string) string {
	if t.attr != "" {
		return ev.Attrs.Get(t.attr)
	}
	for _, p := range t.before {
		var found bool
		if _, wording, found = strings.Cut(wording, p); !found {
			return ""
		}
	}
	if t.after == "" {
		if end := strings.IndexAny(wording, " \n\",;)"); end >= 0 {
			wording = wording[:end]
		}
		return strings.TrimRight(wording, ":.")
	}
	subject, _, found := strings.Cut(wording, t.after)
	if !found || strings.Contains(subject, "\n") || strings.Contains(subject, ": ") {
		return ""
	}
	return subject
}
