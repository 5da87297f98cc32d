package stamp

import (
	"math/rand/v2"
	"regexp"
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

func TestKlogAgreesWithItsPlainTwin(t *testing.T) {
	form := regexp.MustCompile(`^(\d\d)(\d\d) ([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.(\d+))?`)
	number := func(digits string) int64 { n, _ := strconv.ParseInt(digits, 10, 64); return n }
	const whole = "1129 23:50:09.123456789 "
	for length := range len(whole) + 1 {
		for changed := range length {
			for c := range 256 {
				s := whole[:changed] + string([]byte{byte(c)}) + whole[changed+1:length]
				var want Wall
				var wantEnd int
				if g := form.FindStringSubmatch(s); g != nil {
					seconds := number(g[3])*3600 + number(g[4])*60 + number(g[5])
					if w := (Wall{int8(number(g[1])), int8(number(g[2])), seconds*Second + number((g[6] + "000000")[:6])}); w.Valid() {
						want, wantEnd = w, len(g[0])
					}
				}
				if got, end := Klog(s, 0); got != want || end != wantEnd {
					t.Fatalf("%q: got %v to %d, want %v to %d", s, got, end, want, wantEnd)
				}
			}
		}
	}
}

func TestNotAfterFindsTheLatestYear(t *testing.T) {
	for year := 1972; year < 2250; year++ {
		for _, wall := range []Wall{{1, 1, 0}, {2, 28, Day - 1}, {2, 29, 0}, {3, 1, 0}, {12, 31, Day - 1}} {
			at, exists := wall.In(int64(year))
			if !exists {
				continue
			}
			earlier := wall.NotAfter(at - 1)
			if got := wall.NotAfter(at); got != at || year > 1972 && (earlier > at-365*Day || wall.NotAfter(earlier) != earlier) {
				t.Fatalf("%v of %d: got %v, and %v just before", wall, year, time.UnixMicro(got).UTC(), time.UnixMicro(earlier).UTC())
			}
		}
	}
}
