package stamp

import "klaxon/enrich/internal/text"

// form is eight bytes of a timestamp, which are checked and read at once.
type form struct {
	// text has a 0 for each digit.
	text uint64
	// slack, added to how far a byte is from text, overflows if it is too far.
	slack uint64
}

func newForm(spelling string) (f form) {
	for i := range 8 {
		furthest := uint64(0)
		if spelling[i] == '0' {
			furthest = 9
		}
		f.slack |= (0x7f - furthest) << (8 * i)
	}
	f.text = text.Word(spelling, 0)
	return f
}

var dayForm, clockForm, microsForm = newForm("0000 00:"), newForm("00:00:00"), newForm("0.000000")

// read gives each byte the value of the two digits that begin there.
func (f *form) read(word uint64) (pairs uint64, fits bool) {
	digits := word ^ f.text
	return digits*10 + digits>>8, (digits|(digits+f.slack))&0x8080808080808080 == 0
}

func pairAt(pairs uint64, i int) int64 { return int64(uint8(pairs >> (8 * i))) }

// Clock reads hh:mm:ss[.fraction] at s[i:] and returns the time since
// midnight and its end, or an end of 0.
func Clock(s string, i int) (sinceDawn int64, end int) {
	if end = i + len("15:04:05"); end > len(s) {
		return 0, 0
	}
	pairs, fits := clockForm.read(text.Word(s, i))
	hour, minute, second := pairAt(pairs, 0), pairAt(pairs, 3), pairAt(pairs, 6)
	if !fits || hour > 23 || minute > 59 || second > 60 {
		return 0, 0
	}
	sinceDawn = (hour*3600 + minute*60 + second) * Second
	if after := end + len(".000000"); after <= len(s) {
		if pairs, fits = microsForm.read(text.Word(s, end-1)); fits {
			for after < len(s) && text.IsDigit(s[after]) {
				after++
			}
			return sinceDawn + pairAt(pairs, 2)*10_000 + pairAt(pairs, 4)*100 + pairAt(pairs, 6), after
		}
	}
	fraction, end := fractionAt(s, end, Second)
	return sinceDawn + fraction, end
}

// Klog reads "mmdd hh:mm:ss.uuuuuu" at s[i:]. The end is 0 if it isn't there.
func Klog(s string, i int) (w Wall, end int) {
	if w.SinceDawn, end = Clock(s, i+len("0102 ")); end == 0 {
		return Wall{}, 0
	}
	pairs, fits := dayForm.read(text.Word(s, i))
	if w.Month, w.Day = int8(pairAt(pairs, 0)), int8(pairAt(pairs, 2)); !fits || !w.Valid() {
		return Wall{}, 0
	}
	return w, end
}
