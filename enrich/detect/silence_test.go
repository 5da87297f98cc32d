package detect

import (
	"testing"
)

func talksEvery(source string, minutes, from, to int) story {
	return many((to-from)/minutes, func(i int) story { return talks(source, from+i*minutes, from+i*minutes+1) })
}

func TestSourceSilent(t *testing.T) {
	peer, stopsAt60 := talks("a/2", 0, 600), talks("a/1", 0, 60)
	fires := []string{"69 firing warning source_silent a 1"}
	playPlots(t, []plot{
		{name: "until it talks again", story: tell(peer, stopsAt60, talks("a/1", 80, 100)), until: 100, want: append(fires, "80 resolved warning source_silent a 1")},
		{name: "or is taken for gone", story: tell(peer, stopsAt60), until: 600, want: append(fires, "129 resolved warning source_silent a 1")},
		{name: "a cluster's only server", story: stopsAt60, until: 90, want: fires},
		{name: "judged against its own habit", story: tell(peer, talksEvery("a/1", 5, 0, 200)), until: 240, want: []string{"220 firing warning source_silent a 1"}},
		{name: "not a server that rarely talks", story: tell(peer, talksEvery("a/1", 40, 0, 300)), until: 600},
		{name: "not a quiet server after a busy hour", story: tell(peer, boots("a/1", 0, "v1"), talks("a/1", 200, 260)), until: 600},
		{name: "not a quiet server after its errors", story: tell(peer, errs("a/1", "oops", 0, 60, 1)), until: 120},
		{name: "not with too little history", story: tell(peer, talks("a/1", 0, 20)), until: 120},
		{name: "not after a clean shutdown", story: tell(peer, stopsAt60, stops("a/1", 60)), until: 120},
		{name: "not a replaced node", story: tell(peer, stopsAt60, talks("a/3", 63, 120)), until: 120},
		{name: "not consumer lag", story: tell(peer, stopsAt60, talks("a/1", 60, 150).heldUntil(120)), lagFrom: 60, lagTo: 120, until: 150},
		{name: "not while shippers return after an outage", story: tell(stopsAt60, talks("a/1", 120, 150)), lagFrom: 60, lagTo: 120, until: 150},
		{name: "a server that died during the lag", story: tell(stopsAt60, talks("a/1", 60, 90).heldUntil(120)), lagFrom: 60, lagTo: 120, until: 150,
			want: []string{"130 firing warning source_silent a 1"}},
		{name: "not a shipper that sends in batches", until: 400,
			story: tell(peer, talks("a/1", 0, 1), many(50, func(i int) story { return talks("a/1", 12*i, 12*i+12).heldUntil(12*i + 12) }))},
		{name: "not a backfill that ends now", story: tell(talks("a/1", 0, 120), talks("a/2", 0, 118)).heldUntil(120), until: 300},
		{name: "not two backfills that end now", story: tell(talks("a/1", 0, 120).heldUntil(120), talks("a/1", 120, 150).heldUntil(150)), until: 300},
		{name: "not a backfill of long ago", story: tell(stopsAt60, talks("a/2", 0, 120)).heldUntil(5000), until: 5100},
		{name: "a backfilled server that its live peers outlast", story: tell(peer, stopsAt60).heldUntil(90), until: 100, want: []string{"91 firing warning source_silent a 1"}},
		{name: "not a clock that is behind", story: tell(peer, talks("a/1", 0, 200).skewed(-30)), until: 200},
		{name: "whatever its clock says", story: tell(peer, stopsAt60.skewed(years)), until: 90, want: fires},
	})
}
