package detect

import (
	"fmt"
	"slices"
	"testing"

	"klaxon/schemas"
)

func TestConfigDrift(t *testing.T) {
	pair := func(flags ...string) story {
		return tell(boots("a/1", 0, "v1", flags...), boots("a/2", 0, "v1", flags...), talks("a/1", 0, 600), talks("a/2", 0, 600))
	}
	fires := []string{"106 firing warning config_drift a version"}
	playPlots(t, []plot{
		{name: "in version, for as long as it lasts", story: tell(pair(), reboots("a/1", 60, "v2")), until: 600, want: fires},
		{name: "until the rollout ends", story: tell(pair(), reboots("a/1", 60, "v2"), reboots("a/2", 150, "v2")), until: 600,
			want: append(fires, "150 resolved warning config_drift a version")},
		{name: "through a restart that changes nothing", story: tell(pair(), reboots("a/1", 60, "v2"), reboots("a/2", 150, "v1")), until: 200, want: fires},
		{name: "in a flag", story: tell(pair("feature-gates="), reboots("a/1", 60, "v1", "feature-gates=A=true")), until: 120,
			want: []string{"106 firing warning config_drift a feature-gates"}},
		{name: "not in a flag that may differ", story: tell(pair("etcd-servers=https://a"), reboots("a/1", 60, "v1", "etcd-servers=https://b")), until: 120},
		{name: "not in the order of a list", story: tell(pair("api-audiences=[a,b]"), reboots("a/1", 60, "v1", "api-audiences=[b,a]")), until: 120},
		{name: "not if a server logs no flags", story: tell(pair("feature-gates=A=true"), reboots("a/1", 60, "v1")), until: 120},
		{name: "not a rollout", story: tell(pair(), reboots("a/1", 60, "v2"), reboots("a/2", 90, "v2")), until: 200},
		{name: "not a long rollout that keeps moving", until: 300, story: many(8, func(i int) story {
			source := fmt.Sprint("a/", i)
			return tell(boots(source, 0, "v1"), reboots(source, 20+20*i, "v2"), talks(source, 0, 300))
		})},
		{name: "not a node replaced with no farewell", story: tell(boots("a/1", 0, "v1"), talks("a/1", 0, 60), boots("a/2", 62, "v2"), talks("a/2", 62, 300)), until: 300},
		{name: "not between clusters", story: threeClusters(120), until: 120},
	})
}

func TestDriftNamesTheCamps(t *testing.T) {
	told := many(3, func(i int) story {
		source := fmt.Sprint("a/", i)
		return tell(boots(source, 0, fmt.Sprint("v", i/2)), talks(source, 0, 60))
	})
	alert := newStage(t, told).playUntil(60).stored(kindConfigDrift, "a")
	if want := []string{"0, 1: version=v0", "2: version=v1"}; !slices.Equal(alert.Evidence, want) {
		t.Errorf("got %q, want %q", alert.Evidence, want)
	}
}

func TestRiskyConfig(t *testing.T) {
	risky := tell(boots("a/1", 0, "v1", "profiling=true"), boots("a/2", 0, "v1", "profiling=true"))
	fires := []string{"0 firing info risky_config a profiling"}
	playPlots(t, []plot{
		{name: "is info, once", story: tell(risky, reboots("a/1", 60, "v1", "profiling=true"), reboots("a/2", 500, "v1", "profiling=true")), until: 1000, want: fires},
		{name: "until the last server is put right", story: tell(risky, reboots("a/1", 60, "v1", "profiling=false"), reboots("a/2", 70, "v1", "profiling=false")), until: 90,
			want: append(fires, "71 resolved info risky_config a profiling")},
		{name: "or replaced", story: tell(risky, boots("a/3", 60, "v1", "profiling=false")), until: 90, want: append(fires, "61 resolved info risky_config a profiling")},
		{name: "a start that fails puts nothing right", until: 15,
			story: tell(boots("a/1", 0, "v1", "profiling=true"), stops("a/1", 9), lineAt("a/1", 10, schemas.Signal{Class: "flags_refused"})),
			want:  append(fires, "10 firing warning startup_failed a")},
		{name: "not a safe value", story: boots("a/1", 0, "v1", "profiling=false"), until: 10},
	})
}
