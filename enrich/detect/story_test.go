package detect

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"klaxon/enrich/rules"
	"klaxon/schemas"
)

// Stories are told in minutes from dawn.
var dawn = time.Date(2025, 6, 2, 0, 0, 0, 0, time.UTC)

const years = 3 * 365 * 24 * 60

func atMinute(minute int) time.Time { return dawn.Add(time.Duration(minute) * time.Minute) }

// story is signals, each of which arrives a second after it was logged.
type story []schemas.Signal

func tell(parts ...story) story { return slices.Concat(parts...) }

func lineAt(source string, minute int, s schemas.Signal) story {
	s.Cluster, s.Node, _ = strings.Cut(source, "/")
	s.First, s.Count, s.Severity = atMinute(minute).Add(5*time.Second), max(s.Count, 1), max(s.Severity, schemas.SeverityInfo)
	s.Last, s.Arrived = s.First, s.First.Add(time.Second)
	return story{s}
}

func eachMinute(source string, from, to int, s schemas.Signal) (told story) {
	for minute := from; minute < to; minute++ {
		told = append(told, lineAt(source, minute, s)...)
	}
	return told
}

func talks(source string, from, to int) story { return eachMinute(source, from, to, schemas.Signal{}) }

// errs logs an error that no rule knows.
func errs(source, pattern string, from, to int, perMinute uint64) story {
	return eachMinute(source, from, to, schemas.Signal{
		Class: rules.Unclassified, PatternID: pattern, Pattern: pattern, Severity: schemas.SeverityError, Count: perMinute, Sample: pattern + " happened",
	})
}

func fails(source, class, subject string, from, to int, perMinute uint64) story {
	return eachMinute(source, from, to, schemas.Signal{Class: class, Subject: subject, Severity: schemas.SeverityWarning, Count: perMinute, Sample: class})
}

func webhookFails(source string, from, to int) story {
	return fails(source, "webhook_failed_closed", "hook", from, to, 10)
}

// boots logs a start, with flags given as name=value.
func boots(source string, minute int, version string, flags ...string) (told story) {
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		told = append(told, lineAt(source, minute, schemas.Signal{Class: schemas.ClassFlag, Subject: name, Sample: fmt.Sprintf("FLAG: --%s=%q", name, value)})...)
	}
	return tell(told, lineAt(source, minute, schemas.Signal{Class: schemas.ClassVersion, Subject: version}), lineAt(source, minute, schemas.Signal{Class: "serving"}))
}

func stops(source string, minute int) story {
	return lineAt(source, minute, schemas.Signal{Class: "shutdown"})
}

func reboots(source string, minute int, version string, flags ...string) story {
	return tell(stops(source, minute-1), boots(source, minute, version, flags...))
}

// skewed is the story as told by a clock that is off.
func (s story) skewed(minutes int) story {
	s = slices.Clone(s)
	for i := range s {
		s[i].First = s[i].First.Add(time.Duration(minutes) * time.Minute)
		s[i].Last = s[i].First
	}
	return s
}

// heldUntil is the story with nothing arriving before a minute.
func (s story) heldUntil(minute int) story {
	s = slices.Clone(s)
	for i := range s {
		s[i].Arrived = later(s[i].Arrived, atMinute(minute))
	}
	return s
}

func many(count int, part func(i int) story) (told story) {
	for i := range count {
		told = append(told, part(i)...)
	}
	return told
}

var alertSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schemas.AlertJSONSchema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("alert.json", document); err != nil {
		return nil, err
	}
	return compiler.Compile("alert.json")
})

// stage plays a story to a leader, and checks what holds of every alert.
type stage struct {
	t     *testing.T
	story story
	mutes []rules.Mute
	// The watermark stands still from one of these minutes to the other.
	lagFrom, lagTo int

	detector *Detector
	ledger   *Ledger
	now      time.Time
	read     int
	latest   map[string]schemas.Change
	heard    []heardAlert
}

type heardAlert struct {
	schemas.Alert
	minute int
}

func newStage(t *testing.T, told story) *stage {
	told = slices.Clone(told)
	slices.SortStableFunc(told, func(a, b schemas.Signal) int { return a.Arrived.Compare(b.Arrived) })
	now := told[0].Arrived.Truncate(time.Minute)
	return &stage{t: t, story: told, now: now, detector: NewForFleet(rules.Builtin()), ledger: NewLedger(nil, time.Time{}, now), latest: map[string]schemas.Change{}}
}

func (s *stage) playUntil(minute int) *stage {
	s.t.Helper()
	for s.now.Before(atMinute(minute)) {
		s.now = s.now.Add(30 * time.Second)
		for ; s.read < len(s.story) && !s.story[s.read].Arrived.After(s.now); s.read++ {
			s.detector.Observe(&s.story[s.read])
		}
		clock := Clock{Now: s.now, Watermark: s.now.Add(-time.Second)}
		if s.now.After(atMinute(s.lagFrom)) && s.now.Before(atMinute(s.lagTo)) {
			clock.Watermark = atMinute(s.lagFrom)
		}
		s.judge(clock)
		if s.now.Second() == 0 {
			s.detector.Forget(s.now)
		}
	}
	return s
}

func (s *stage) judge(clock Clock) {
	s.t.Helper()
	for _, change := range s.ledger.Update(s.detector.Incidents(clock), clock, s.mutes) {
		before, known := s.latest[change.ID]
		if known && (before.Kind != change.Kind || change.Severity.Rank() < before.Severity.Rank()) || change.Publish && change.Revision != before.Revision+1 {
			s.t.Errorf("%+v follows %+v", change, before)
		}
		if s.latest[change.ID] = change; change.Publish {
			s.validate(&change.Alert)
			s.heard = append(s.heard, heardAlert{change.Alert, int(s.now.Sub(dawn).Minutes())})
		}
	}
}

func (s *stage) validate(alert *schemas.Alert) {
	s.t.Helper()
	schema, err := alertSchema()
	if err != nil {
		s.t.Fatal(err)
	}
	line, err := alert.JSON()
	if err != nil {
		s.t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(line))
	if err == nil {
		err = schema.Validate(document)
	}
	if err != nil {
		s.t.Errorf("%s: %v", line, err)
	}
}

// changeLeader starts afresh from what a new leader reads from the tables.
func (s *stage) changeLeader() {
	s.detector = NewForFleet(rules.Builtin())
	background := map[[4]string]*schemas.Signal{}
	for _, signal := range s.story[:s.read] {
		if !signal.Arrived.Before(s.now.Add(-History)) {
			s.detector.Observe(&signal)
			continue
		}
		signal.Count = 0
		life := schemas.Signal{Cluster: signal.Cluster, Node: signal.Node, First: signal.First, Last: signal.Last, Arrived: signal.Arrived}
		key := [4]string{signal.Cluster, signal.Node}
		if known := background[key]; known != nil {
			life.First = known.First
		}
		background[key] = &life
		switch signal.Class {
		case rules.Unclassified:
			signal.Class = ""
			background[[4]string{3: signal.PatternID}] = &signal
		case schemas.ClassFlag:
			background[[4]string{signal.Cluster, signal.Node, signal.Class, signal.Subject}] = &signal
		case schemas.ClassVersion, "serving", "shutdown":
			background[[4]string{signal.Cluster, signal.Node, signal.Class}] = &signal
		}
	}
	for _, signal := range background {
		s.detector.Observe(signal)
	}
	var stored []schemas.Change
	for _, change := range s.latest {
		stored = append(stored, change)
	}
	s.ledger = NewLedger(stored, s.now.Add(-3*time.Minute), s.now)
	s.judge(Clock{Now: s.now}) // its watermark is unknown at first
}

func (s *stage) transcript() (lines []string) {
	for _, a := range s.heard {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(a.minute, a.State, a.Severity, a.Kind, a.Cluster, a.Subject)), " "))
	}
	return lines
}

func (s *stage) expect(want ...string) {
	s.t.Helper()
	if got := s.transcript(); !slices.Equal(got, want) {
		s.t.Errorf("published:\n\t%s\nwant:\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// stored returns the latest row of the only alert of a kind on a cluster.
func (s *stage) stored(kind, cluster string) schemas.Alert {
	s.t.Helper()
	var found []schemas.Alert
	for _, change := range s.latest {
		if change.Kind == kind && change.Cluster == cluster {
			found = append(found, change.Alert)
		}
	}
	if len(found) != 1 {
		s.t.Fatalf("%d alerts of kind %s on %q, want one", len(found), kind, cluster)
	}
	return found[0]
}

// plot is a story, and all that is published of it, as "minute state severity kind cluster subject".
type plot struct {
	name           string
	story          story
	until          int
	mutes          []rules.Mute
	lagFrom, lagTo int
	want           []string
}

func playPlots(t *testing.T, plots []plot) {
	for _, p := range plots {
		t.Run(p.name, func(t *testing.T) {
			s := newStage(t, p.story)
			s.mutes, s.lagFrom, s.lagTo = p.mutes, p.lagFrom, p.lagTo
			s.playUntil(p.until).expect(p.want...)
		})
	}
}
