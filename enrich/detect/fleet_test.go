package detect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"klaxon/enrich/rules"
)

func rollout(minutes ...int) story {
	return many(len(minutes), func(i int) story { return webhookFails(string(rune('a'+i))+"/1", minutes[i], minutes[i]+20) })
}

func TestFleetIncident(t *testing.T) {
	etcdFull := func(source string) story { return fails(source, "etcd_full", "", 5, 6, 1) }
	for _, c := range []struct {
		name  string
		story story
		mutes []rules.Mute
		want  []string
	}{
		{name: "three clusters within ten minutes", story: rollout(0, 4, 9),
			want: []string{"12 firing warning fleet_incident webhook_failing hook", "33 resolved warning fleet_incident webhook_failing hook"}},
		{name: "a rollout that goes on is one alert", story: rollout(0, 4, 9, 17, 25, 33),
			want: []string{"12 firing warning fleet_incident webhook_failing hook", "57 resolved warning fleet_incident webhook_failing hook"}},
		{name: "as severe as its members", story: tell(etcdFull("a/1"), etcdFull("b/1"), etcdFull("c/1")),
			want: []string{"5 firing critical fleet_incident etcd_no_space", "20 resolved critical fleet_incident etcd_no_space"}},
		{name: "not two clusters", story: tell(rollout(0, 1), webhookFails("b/2", 0, 20))},
		{name: "not further apart", story: rollout(0, 6, 12)},
		{name: "not another subject", story: tell(rollout(0, 1), fails("c/1", "webhook_failed_closed", "other", 0, 20, 10))},
		{name: "not another kind", story: tell(rollout(0, 1), fails("c/1", "conversion_failed", "hook", 0, 20, 10))},
		{name: "not brief episodes", story: many(5, func(i int) story { return webhookFails(fmt.Sprint(i, "/1"), 0, 2) })},
		{name: "not when muted", story: rollout(0, 1, 2), mutes: []rules.Mute{{Kind: kindFleetIncident}}},
		{name: "not clusters under maintenance", story: rollout(0, 1, 2), mutes: []rules.Mute{{Cluster: "a", Until: dawn.Add(2 * time.Hour)}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStage(t, c.story)
			s.mutes = c.mutes
			got := slices.DeleteFunc(s.playUntil(90).transcript(), func(line string) bool { return !strings.Contains(line, kindFleetIncident) })
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestFleetIncidentListsMembersThatPointToIt(t *testing.T) {
	s := newStage(t, rollout(0, 4, 9, 17)).playUntil(25)
	fleet := s.stored(kindFleetIncident, "")
	if want := []string{"a", "b", "c", "d"}; !slices.Equal(fleet.Clusters, want) {
		t.Errorf("lists %q, want %q", fleet.Clusters, want)
	}
	for _, cluster := range fleet.Clusters {
		if member := s.stored("webhook_failing", cluster); member.CausedBy != fleet.ID {
			t.Errorf("%s is caused by %q, want %q", cluster, member.CausedBy, fleet.ID)
		}
	}
}
