package report

import (
	"slices"
	"time"

	"klaxon/enrich/detect"
	"klaxon/schemas"
)

// feeder gives the detector what the leader's queries would: no routine row, and
// like failures summed up by the minute.
type feeder struct {
	detector *detect.Detector
	// uses has how each class is fed, by a cheap hash. Where two share a slot, the
	// later use counts, which is right for any class.
	uses [1 << 12]use
	sums []sum
}

type use uint8

const (
	leftOut use = iota
	summed
	oneByOne
)

type sum struct {
	first  *schemas.Event
	minute int64
	last   time.Time
	count  uint64
}

// maxSums is few enough to search one by one.
const maxSums = 8

func newFeeder(detector *detect.Detector) *feeder {
	f, interest := &feeder{detector: detector}, detector.Interest()
	for _, class := range interest.Failures {
		*f.useOf(class) = summed
	}
	for _, class := range slices.Concat(interest.Moments, []string{schemas.ClassFlag, schemas.ClassAdmissionPlugins}) {
		*f.useOf(class) = oneByOne
	}
	return f
}

func (f *feeder) useOf(class string) *use {
	if class == "" {
		return &f.uses[0]
	}
	return &f.uses[(uint(len(class))<<7^uint(class[0])<<4^uint(class[len(class)-1]))%uint(len(f.uses))]
}

// feed may hold on to ev until the next flush.
func (f *feeder) feed(ev *schemas.Event) {
	switch *f.useOf(ev.Class) {
	case leftOut:
	case summed:
		f.sum(ev)
	case oneByOne:
		f.detector.ObserveEvent(ev, time.Time{})
	}
}

func (f *feeder) sum(ev *schemas.Event) {
	minute := ev.Time.Unix() / 60
	for i := range f.sums {
		s := &f.sums[i]
		if s.minute == minute && s.first.Span.Stream == ev.Span.Stream && s.first.Class == ev.Class &&
			s.first.Cause == ev.Cause && s.first.Subject == ev.Subject && !ev.Time.Before(s.last) {
			s.last, s.count = ev.Time, s.count+1
			return
		}
	}
	if len(f.sums) == maxSums {
		f.flush()
	}
	f.sums = append(f.sums, sum{ev, minute, ev.Time, 1})
}

func (f *feeder) flush() {
	for _, s := range f.sums {
		ev := s.first
		f.detector.Observe(&schemas.Signal{
			Cluster: ev.Cluster, Node: ev.Node, Class: ev.Class, Subject: ev.Subject, Cause: ev.Cause, Severity: ev.Severity,
			Count: s.count, First: ev.Time, Last: s.last, Sample: ev.Message,
		})
	}
	f.sums = f.sums[:0]
}
