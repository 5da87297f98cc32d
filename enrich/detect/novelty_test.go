package detect

import (
	"fmt"
	"slices"
	"testing"
)

func threeClusters(until int) story {
	return tell(boots("a/1", 0, "v1.33.1"), boots("b/1", 0, "v1.34.0"), boots("c/1", 0, "v1.34.0"), talks("a/1", 0, until), talks("b/1", 0, until), talks("c/1", 0, until))
}

func once(source, pattern string, minute int) story {
	return errs(source, pattern, minute, minute+1, 1)
}

func TestNewError(t *testing.T) {
	fleet := threeClusters(600)
	brief := []string{"60 firing info new_error a oops", "75 resolved info new_error a oops"}
	playPlots(t, []plot{
		{name: "is info", story: tell(fleet, once("a/1", "oops", 60)), until: 90, want: brief},
		{name: "is new only once", story: tell(fleet, once("a/1", "oops", 60), once("a/1", "oops", 100), once("b/1", "oops", 550)), until: 600, want: brief},
		{name: "warns if it persists, and is no spike too", story: tell(fleet, errs("a/1", "oops", 60, 70, 50)), until: 600,
			want: []string{brief[0], "64 firing warning new_error a oops", "84 resolved warning new_error a oops"}},
		{name: "warns if it spreads", story: tell(fleet, once("a/1", "oops", 60), once("b/1", "oops", 62), once("c/1", "oops", 65)), until: 90,
			want: []string{brief[0], "65 firing warning new_error a oops", "80 resolved warning new_error a oops"}},
		{name: "stray lines on a few clusters are no spread", story: tell(fleet, once("a/1", "oops", 60), once("b/1", "oops", 72), once("c/1", "oops", 84)), until: 110,
			want: []string{brief[0], "99 resolved info new_error a oops"}},
		{name: "not if another cluster has logged it", story: tell(fleet, once("b/1", "oops", 5), once("a/1", "oops", 60)), until: 90},
		{name: "not in an empty database", story: tell(fleet, many(100, func(i int) story { return errs("a/1", fmt.Sprint("oops", i), i%25, 90, 1) })), until: 90},
		{name: "not on a cluster being onboarded", story: tell(fleet, many(100, func(i int) story { return errs("d/1", fmt.Sprint("oops", i), 60+i%25, 120, 1) })), until: 120},
		{name: "stays info as the symptom of a named incident", story: tell(fleet, errs("a/1", "oops", 60, 70, 5), fails("a/1", "etcd_full", "", 59, 60, 1)), until: 70,
			want: []string{"59 firing critical etcd_no_space a", brief[0]}},
	})
}

func TestNewErrorListsClustersAndVersions(t *testing.T) {
	alert := newStage(t, tell(threeClusters(90), once("b/1", "oops", 60), once("a/1", "oops", 62))).playUntil(90).stored(kindNewError, "b")
	if !slices.Equal(alert.Clusters, []string{"a", "b"}) || !slices.Equal(alert.Versions, []string{"v1.33.1", "v1.34.0"}) || alert.Count != 2 {
		t.Errorf("got %+v", alert)
	}
}
