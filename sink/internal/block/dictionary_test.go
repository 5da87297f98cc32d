package block

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestADictionaryTellsApartValuesThatDifferInOneByte(t *testing.T) {
	var d dictionary
	twin := map[string]uint32{}
	for range 2 {
		for length := range 2 * longestDigested {
			for changed := range length + 1 {
				for _, c := range []string{"\x00", "b"} {
					s := (strings.Repeat("\x00", changed) + c + strings.Repeat("\x00", length))[:length]
					if _, known := twin[s]; !known {
						twin[s] = uint32(len(twin))
					}
					if got := d.add(s); got != twin[s] || string(d.text(got)) != s {
						t.Fatalf("%q has index %d, want %d", s, got, twin[s])
					}
				}
			}
		}
	}
}

func TestATrioFindsTheValuesAtEachAddress(t *testing.T) {
	random, names := rand.New(rand.NewPCG(1, 1)), []string{}
	for i := range 1500 { // so many that a dictionary is emptied now and then
		name := fmt.Sprint(i, strings.Repeat("x", 20))
		names = append(names, name, name[:len(name)-1])
	}
	var columns trio
	for range 100 {
		for range 100 {
			i := random.IntN(1 + random.IntN(2)*(len(names)-2))
			row := [3]string{names[i+random.IntN(2)], names[random.IntN(2)], ""}
			columns.add(row[0], row[1], row[2])
			for column, want := range row {
				d := &columns.columns[column]
				if got := string(d.text(d.indexes[len(d.indexes)-1])); got != want {
					t.Fatalf("column %d got %q, want %q", column, got, want)
				}
			}
		}
		for column := range columns.columns {
			columns.columns[column].reset()
		}
	}
	if columns.columns[0].era == 0 {
		t.Error("no dictionary was emptied")
	}
}
