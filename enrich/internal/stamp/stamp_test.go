package stamp

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestAgreesWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		zone := time.FixedZone("", (random.IntN(105)-48)*900)
		at := time.UnixMicro(1e15 + random.Int64N(3e15)).In(zone)
		for _, text := range []string{
			at.Format(time.RFC3339Nano), at.Format("2006-01-02 15:04:05.000000000 -0700"),
			strconv.FormatInt(at.UnixNano(), 10), strconv.FormatInt(at.UnixMicro(), 10),
		} {
			if got := Any(text); got != at.UnixMicro() {
				t.Fatalf("%s read as %v", text, time.UnixMicro(got))
			}
		}
		wall, _ := Klog(at.UTC().Format("0102 15:04:05.000000"), 0)
		if got := wall.NotAfter(at.UnixMicro() + random.Int64N(360*Day)); got != at.UnixMicro() {
			t.Fatalf("%v completed as %v", at.UTC(), time.UnixMicro(got).UTC())
		}
	}
}
