package detect

import (
	"slices"
	"testing"
)

func TestErrorSpike(t *testing.T) {
	usual := errs("a/1", "oops", 0, 200, 4)
	spikeAt := func(from, to int) story { return errs("a/2", "oops", from, to, 60) }
	at60 := []string{"61 firing info error_spike a oops", "64 firing warning error_spike a oops", "74 resolved warning error_spike a oops"}
	playPlots(t, []plot{
		{name: "leaves the baseline", story: tell(usual, spikeAt(60, 70)), until: 90, want: at60},
		{name: "a brief one stays info", story: tell(usual, spikeAt(60, 62)), until: 90,
			want: []string{"61 firing info error_spike a oops", "66 resolved info error_spike a oops"}},
		{name: "of a class", story: tell(talks("a/1", 0, 90), fails("a/1", "lease_failed", "", 60, 62, 30)), until: 90,
			want: []string{"61 firing info error_spike a lease_failed", "66 resolved info error_spike a lease_failed"}},
		{name: "not of a harmless class", story: tell(talks("a/1", 0, 90), fails("a/1", "watch_expired", "", 60, 70, 500)), until: 90},
		{name: "each cluster has its own baseline", story: tell(usual, spikeAt(60, 70), errs("b/1", "oops", 0, 90, 500)), until: 90, want: at60},
		{name: "twice the usual is none", story: tell(errs("a/1", "oops", 0, 90, 60), spikeAt(60, 70)), until: 90},
		{name: "quiet with too little history", story: tell(usual, spikeAt(15, 28)), until: 200},
		{name: "robust to past spikes", story: tell(usual, errs("a/2", "oops", 10, 25, 5000), spikeAt(60, 70)), until: 90, want: at60},
		{name: "robust to past spikes on a silent cluster", story: tell(errs("a/2", "oops", 0, 20, 5000), spikeAt(60, 70)), until: 90, want: at60},
		{name: "an error that stops was no spike", story: tell(errs("a/1", "oops", 0, 120, 60), talks("a/1", 0, 600)), until: 600},
		{name: "nor is one that resumes after a gap in shipping", story: tell(spikeAt(0, 100), spikeAt(600, 700)), until: 700},
		{name: "a lasting rise becomes usual", story: tell(errs("a/1", "oops", 0, 700, 4), spikeAt(60, 700)), until: 700,
			want: []string{at60[0], at60[1], "124 resolved warning error_spike a oops"}},
		{name: "does not repeat a named incident, even once that is forgotten", until: 500,
			story: tell(errs("a/1", "oops", 0, 500, 4), spikeAt(60, 100), fails("a/1", "etcd_full", "", 60, 61, 1)),
			want:  []string{"60 firing critical etcd_no_space a", "75 resolved critical etcd_no_space a"}},
		{name: "an old warning hides no spike", story: tell(usual, spikeAt(60, 70), webhookFails("a/1", 0, 90)), until: 90,
			want: append([]string{"0 firing info webhook_failing a hook", "3 firing warning webhook_failing a hook"}, at60...)},
	})
}

func TestSpikeGivesItsRates(t *testing.T) {
	alert := newStage(t, tell(errs("a/1", "oops", 0, 90, 4), errs("a/2", "oops", 60, 70, 60))).playUntil(90).stored(kindErrorSpike, "a")
	if *alert.ObservedRate != 64 || *alert.UsualRate != 4 || alert.Count != 640 || !slices.Equal(alert.Nodes, []string{"1", "2"}) || len(alert.Evidence) != 1 {
		t.Errorf("got %v a minute, usually %v, in %+v", *alert.ObservedRate, *alert.UsualRate, alert)
	}
}

func TestEverydayFailures(t *testing.T) {
	slow := func(from, to int, perMinute uint64) story {
		return fails("a/1", "slow_request", "etcd", from, to, perMinute)
	}
	trickle := func(until int) story { return tell(slow(0, 1, 3), slow(1, until, 2)) }
	// Until the cluster has a history, its trickle is an episode like any other.
	onboarding := func(more ...string) []string {
		return append([]string{"0 firing info slow_requests a etcd", "34 resolved info slow_requests a etcd"}, more...)
	}
	playPlots(t, []plot{
		{name: "a trickle raises nothing", story: trickle(500), until: 500, want: onboarding()},
		{name: "a burst in a trickle has not lasted", story: tell(trickle(90), slow(10, 11, 50), slow(60, 61, 50)), until: 90,
			want: onboarding("60 firing info slow_requests a etcd", "65 resolved info slow_requests a etcd")},
		{name: "an incident resolves though the trickle goes on", story: tell(trickle(120), slow(60, 80, 20)), until: 120,
			want: onboarding("60 firing info slow_requests a etcd", "63 firing warning slow_requests a etcd", "84 resolved warning slow_requests a etcd")},
		{name: "strays on other servers make nothing critical", story: tell(slow(0, 10, 30), fails("a/2", "slow_request", "etcd", 0, 10, 2)), until: 10,
			want: []string{"0 firing info slow_requests a etcd", "3 firing warning slow_requests a etcd"}},
		{name: "floods on most servers do", story: tell(slow(0, 10, 30), fails("a/2", "slow_request", "etcd", 0, 10, 30)), until: 10,
			want: []string{"0 firing info slow_requests a etcd", "3 firing critical slow_requests a etcd"}},
		{name: "a flood never becomes usual", story: slow(0, 500, 30), until: 500,
			want: []string{"0 firing info slow_requests a etcd", "3 firing warning slow_requests a etcd"}},
	})
}
