package schemas

import (
	"strconv"
	"strings"
)

// Kafka headers that klaxon reads.
const (
	HeaderCluster = "cluster"
	HeaderNode    = "node"
	// HeaderHint carries a Hint from `klaxon ship` to the workers.
	HeaderHint = "klaxon-hint"
)

// Hint is what the reader of a whole file knows about one of its lines and a
// worker that sees only that line cannot.
type Hint struct {
	// Time is a moment near the line's, in Unix seconds, or 0 if unknown. It
	// supplies the year that klog leaves out.
	Time int64
	// Zone is the offset of the log's clock from UTC, in seconds.
	Zone int32
	// FixedYear and FixedZone say that the user chose them, so they override
	// what the line itself suggests.
	FixedYear, FixedZone bool
	// Program names the writer when the line is in another program's section
	// of the file.
	Program string
	// Rejected is why Value holds only the first bytes of the input.
	Rejected string
}

// AppendHeader appends the hint as the value of HeaderHint:
// time;zone;flags;program;rejected.
func (h Hint) AppendHeader(dst []byte) []byte {
	dst = append(strconv.AppendInt(dst, h.Time, 10), ';')
	dst = append(strconv.AppendInt(dst, int64(h.Zone), 10), ';')
	if h.FixedYear {
		dst = append(dst, 'y')
	}
	if h.FixedZone {
		dst = append(dst, 'z')
	}
	dst = append(append(dst, ';'), strings.ReplaceAll(h.Program, ";", "_")...)
	return append(append(dst, ';'), h.Rejected...)
}

// ParseHint reads the value of HeaderHint. A malformed one is no hint.
func ParseHint(value string) Hint {
	seconds, value, _ := strings.Cut(value, ";")
	offset, value, _ := strings.Cut(value, ";")
	flags, value, _ := strings.Cut(value, ";")
	program, rejected, complete := strings.Cut(value, ";")
	at, timeErr := strconv.ParseInt(seconds, 10, 40)
	zone, zoneErr := strconv.ParseInt(offset, 10, 18)
	if !complete || timeErr != nil || zoneErr != nil {
		return Hint{}
	}
	return Hint{
		Time: at, Zone: int32(zone), Program: program, Rejected: rejected,
		FixedYear: strings.HasPrefix(flags, "y"), FixedZone: strings.HasSuffix(flags, "z"),
	}
}
