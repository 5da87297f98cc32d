package stamp

import "time"

// FutureSlack is how far a reading may lie after its reference before it is
// taken for last year's. It covers every zone, and a clock that runs ahead.
const FutureSlack = 2 * Day

// A reference gives away a reading's zone only if the two agree this closely
// once the zone is taken off. A wider window would shift old logs that happen
// to be shipped a whole number of hours later.
const (
	maxShippingDelay = 30 * Second
	maxClockLead     = 5 * Second
)

// Clues are the full timestamps that travel with one line. No clue depends on
// another line, so every worker and every replay finds the same time.
type Clues struct {
	Envelope int64
	Kafka    int64
	// File is the hint from the reader of the line's file.
	File                 int64
	FileZone             int32
	FixedYear, FixedZone bool
}

// Complete returns the instant of a reading. The year and the zone each come
// from the first that has one of: the user, the record's own date, its
// envelope, its file, its Kafka message. location may be nil.
func (c *Clues) Complete(w Wall, own Date, location *time.Location) int64 {
	var limit int64
	switch {
	case c.FixedYear:
		limit = c.File + year/2
	case own.At != 0:
		limit = own.At + FutureSlack
	case c.Envelope != 0:
		limit = c.Envelope + FutureSlack
	case c.File != 0:
		limit = c.File + year/2
	default:
		limit = c.Kafka + FutureSlack
	}
	reading := w.NotAfter(limit)

	switch {
	case c.FixedZone:
		return reading - int64(c.FileZone)*Second
	case location != nil:
		return reading - int64(ZoneIn(location, reading))*Second
	case own.Zoned:
		return reading - int64(own.Zone)*Second
	}
	if zone, ok := zoneBetween(reading, c.Envelope); ok {
		return reading - zone
	}
	if c.File != 0 {
		return reading - int64(c.FileZone)*Second
	}
	zone, _ := zoneBetween(reading, c.Kafka)
	return reading - zone
}

// ZoneIn returns location's offset, in seconds, when its clocks show reading.
func ZoneIn(location *time.Location, reading int64) int32 {
	_, near := time.UnixMicro(reading).In(location).Zone()
	_, exact := time.UnixMicro(reading - int64(near)*Second).In(location).Zone()
	return int32(exact)
}

// zoneBetween returns the zone offset under which a clock showed reading just
// before the instant reference, if the world has such a zone.
func zoneBetween(reading, reference int64) (int64, bool) {
	const quarter = 15 * Minute
	ahead := reading - reference + maxShippingDelay + Day // positive, so that / rounds down
	if reference == 0 || ahead < 0 || ahead%quarter > maxShippingDelay+maxClockLead {
		return 0, false
	}
	zone := ahead/quarter*quarter - Day
	switch zone / Minute {
	case -570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825:
		return zone, true
	}
	if zone%Hour != 0 || zone < -12*Hour || zone > 14*Hour {
		return 0, false
	}
	return zone, true
}
