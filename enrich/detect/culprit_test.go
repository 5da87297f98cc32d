package detect_test

import (
	"testing"
	"time"

	"klaxon/enrich/detect"
	"klaxon/enrich/rules"
	"klaxon/schemas"
)

func TestAnAlertWaitsAMomentForItsCulprit(t *testing.T) {
	began := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		later schemas.Signal
		after time.Duration
	}{
		"it comes":    {schemas.Signal{Class: "etcd_dial_failed", Subject: "e:2379"}, time.Second},
		"it does not": {schemas.Signal{Class: "etcd_call_unconnected"}, 3 * time.Second},
	} {
		detector, ledger := detect.New(rules.Builtin()), detect.NewLedger(nil, time.Time{}, began)
		round := func(s schemas.Signal, now time.Time) []schemas.Change {
			s.Count, s.First, s.Last, s.Arrived = 5, now, now, now
			detector.Observe(&s)
			clock := detect.Clock{Now: now, Watermark: now}
			return ledger.Update(detector.Incidents(clock), clock, nil)
		}
		early := round(schemas.Signal{Class: "etcd_call_unconnected"}, began)
		if changes := round(c.later, began.Add(c.after)); len(early) != 0 || len(changes) != 1 || changes[0].Subject != c.later.Subject || !changes[0].Publish {
			t.Errorf("%s: got %+v, then %+v", name, early, changes)
		}
	}
}
