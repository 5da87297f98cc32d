package fetch

import (
	"testing"
	"time"
)

func TestOwesBatch(t *testing.T) {
	data := time.Unix(1000, 0)
	for name, c := range map[string]struct {
		cursor cursor
		now    time.Duration
		want   bool
	}{
		"fresh":                     {cursor{}, 0, true},
		"fresh and reported":        {cursor{lastBatch: data}, time.Second, false},
		"a poll after data":         {cursor{lastData: data, lastBatch: data}, longPoll, true},
		"a neighbour's short poll":  {cursor{lastData: data, lastBatch: data}, pace, false},
		"held up beyond the window": {cursor{lastData: data, lastBatch: data}, time.Hour, true},
		"quiet":                     {cursor{lastData: data, lastBatch: data.Add(quietWindow)}, time.Hour, false},
		"quiet, but moved":          {cursor{lastData: data, lastBatch: data.Add(quietWindow), next: 1}, quietWindow, true},
	} {
		if got := c.cursor.owesBatch(data.Add(c.now)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
