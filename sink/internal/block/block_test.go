package block

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"klaxon/internal/testenv"
	"klaxon/schemas"
)

// randomEvents have few enough distinct values, or too many, for each width of index.
func randomEvents(random *rand.Rand, count int) []schemas.Event {
	word := func(distinct int) string {
		return strings.Repeat("é", random.IntN(2)*70) + strings.Repeat(fmt.Sprint(random.IntN(distinct)), random.IntN(5))
	}
	events := make([]schemas.Event, count)
	for i := range events {
		ev := &events[i]
		*ev = schemas.Event{
			Time: time.UnixMicro(1.7e15 + random.Int64N(1e12)), Cluster: word(3), Node: word(500), Program: word(1), Severity: schemas.Severity(1 + random.IntN(4)),
			Format: word(2), File: fmt.Sprint(i), Line: random.Uint32(), PID: random.Uint32(), Message: word(1e9), Lines: random.Uint32(),
			Class: word(9), Subject: word(9), Cause: word(9), PatternID: word(9), Pattern: word(9),
		}
		ev.Span = schemas.Span{First: schemas.Position{Offset: int64(i) << 20, Index: 1}, Last: schemas.Position{Offset: int64(i)<<20 + 2, Index: 3}, Stream: random.Uint64(), KafkaTime: 1.7e12}
		for range random.IntN(2) {
			ev.Attrs, ev.Labels = schemas.Attrs{{Key: word(9), Value: word(9)}}, schemas.Attrs{{Key: "region", Value: word(9)}}
		}
	}
	return events
}

func asMap(attrs schemas.Attrs) map[string]string {
	values := map[string]string{}
	for _, attr := range attrs {
		values[attr.Key] = attr.Value
	}
	return values
}

// The plain twin is the driver's own Append, row by row.
func TestStoresWhatTheDriverWould(t *testing.T) {
	options, err := clickhouse.ParseDSN(testenv.NewClickHouse(t, testenv.ClickHouseOptions{}).DSN)
	testenv.Check(t, err)
	conn, err := clickhouse.Open(options)
	testenv.Check(t, err)
	defer conn.Close()
	for _, statement := range []string{
		"CREATE DATABASE klaxon", schemas.Migrations()[0].Statements[0],
		"CREATE TABLE klaxon.fast ENGINE = Memory AS SELECT " + ColumnList() + " FROM klaxon.events", "CREATE TABLE klaxon.twin AS klaxon.fast",
	} {
		testenv.Check(t, conn.Exec(t.Context(), statement))
	}

	random, p := rand.New(rand.NewPCG(1, 1)), schemas.Partition{Topic: "t", TopicID: "id", ID: 7}
	var block Events
	for _, sizes := range [][]int{{1}, {70_000, 300, 0, 2}} {
		fast, err := conn.PrepareBatch(t.Context(), "INSERT INTO klaxon.fast ("+ColumnList()+")")
		testenv.Check(t, err)
		twin, err := conn.PrepareBatch(t.Context(), "INSERT INTO klaxon.twin ("+ColumnList()+")")
		testenv.Check(t, err)
		testenv.Check(t, block.Attach(fast))
		for _, size := range sizes {
			testenv.Check(t, fast.Flush())
			events := randomEvents(random, size)
			block.Append(p, events[:size/2])
			block.Append(p, events[size/2:])
			for _, e := range events {
				testenv.Check(t, twin.Append(e.Time, e.Cluster, e.Node, e.Program, asMap(e.Labels), e.Severity.String(), e.Format, e.File, e.Line, e.PID, e.Message,
					asMap(e.Attrs), e.Lines, e.Class, e.Subject, e.Cause, e.PatternID, e.Pattern, p.Topic, p.TopicID, p.ID,
					e.Span.First.Offset, e.Span.First.Index, uint32(2), e.Span.Last.Index, e.Span.Stream, time.UnixMilli(e.Span.KafkaTime)))
			}
		}
		testenv.Check(t, fast.Send())
		testenv.Check(t, twin.Send())
	}
	var digests [2]string
	for i, table := range []string{"fast", "twin"} {
		testenv.Check(t, conn.QueryRow(t.Context(), "SELECT toString((count(), sum(cityHash64(*)))) FROM klaxon."+table).Scan(&digests[i]))
	}
	if digests[0] != digests[1] || !strings.HasPrefix(digests[0], "(70303,") {
		t.Errorf("got %s, the driver stored %s", digests[0], digests[1])
	}
}

func TestNoAllocationPerRow(t *testing.T) {
	events := randomEvents(rand.New(rand.NewPCG(1, 1)), 2000)
	var block Events
	columns := block.columns()
	fill := func() {
		for _, spec := range columns {
			spec.values.reset()
		}
		block.Append(schemas.Partition{}, events)
	}
	if allocations := testing.AllocsPerRun(20, fill); allocations > 0 {
		t.Errorf("%v allocations for %d rows of a reused block", allocations, len(events))
	}
}
