package report

import (
	"reflect"
	"testing"
	"time"

	"klaxon/enrich"
	"klaxon/enrich/detect"
	"klaxon/internal/bench/workload"
	"klaxon/schemas"
)

// The plain twin is a detector that is given every row.
func TestSparingTheDetectorRoutineRowsChangesNothing(t *testing.T) {
	fleet := workload.New(workload.Options{Start: time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC), Sources: 9, Step: 20 * time.Millisecond, Vary: true})
	batches := make(chan *schemas.Batch, 1)
	batches <- &schemas.Batch{Messages: fleet.Append(nil, 60_000), Last: true}
	close(batches)
	enricher, _ := enrich.New(enrich.Options{})
	builder, twin := NewBuilder(enricher.Rules()), detect.New(enricher.Rules())
	err := enricher.Run(t.Context(), 1, batches, func(result *enrich.Result) error {
		builder.Add(result)
		for i := range result.Events {
			twin.ObserveEvent(&result.Events[i], time.Time{})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	got := builder.Finish()
	clock := detect.Clock{Now: got.To, Watermark: got.To}
	var want []schemas.Alert
	for _, change := range detect.NewLedger(nil, time.Time{}, got.To).Update(twin.Incidents(clock), clock, nil) {
		want = append(want, change.Alert)
	}
	if len(want) < 10 || !reflect.DeepEqual(got.Alerts, want) {
		t.Errorf("got %d alerts, which differ from the twin's %d", len(got.Alerts), len(want))
	}
	if !reflect.DeepEqual(got.Starts, twin.Starts()) || !reflect.DeepEqual(got.Findings, twin.Findings()) {
		t.Error("the starts or the findings differ from the twin's")
	}
}
