package scalar

import (
	"strings"

	"github.com/pulsq/pulsq/internal/types"
)

// cursor reads the fields of a date or time. After a failure it yields zeros.
type cursor struct {
	rest   string
	failed bool
}

func (c *cursor) skip(b byte) bool {
	if c.rest == "" || c.rest[0] != b {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *cursor) expect(b byte) { c.failed = !c.skip(b) || c.failed }

func (c *cursor) number(fewest, most, limit int) int {
	n, i := 0, 0
	for ; i < most && i < len(c.rest) && c.rest[i]-'0' <= 9; i++ {
		n = n*10 + int(c.rest[i]-'0')
	}
	c.rest = c.rest[i:]
	if i < fewest || n > limit {
		c.failed = true
		return 0
	}
	return n
}

func (c *cursor) done() bool { return !c.failed && c.rest == "" }

func (c *cursor) date() int64 {
	var negative bool
	c.rest, negative = cutSign(c.rest)
	year := c.number(4, 6, MaxYear)
	if negative {
		year = -year
	}
	c.expect('-')
	month := c.number(1, 2, 12)
	c.expect('-')
	day := c.number(1, 2, DaysIn(year, month))
	c.failed = c.failed || month == 0 || day == 0
	return Days(year, month, day)
}

// time returns nanoseconds since midnight, and how many digits of the second were written.
func (c *cursor) time() (nanos int64, digits int) {
	seconds := c.number(1, 2, 23) * 3600
	c.expect(':')
	seconds += c.number(1, 2, 59) * 60
	if c.skip(':') {
		seconds += c.number(1, 2, 59)
		if c.skip('.') {
			nanos, digits = c.fraction()
		}
	}
	return int64(seconds)*1e9 + nanos, digits
}

func (c *cursor) fraction() (nanos int64, digits int) {
	before := len(c.rest)
	n := c.number(1, types.MaxTimePrecision, 1e9)
	digits = before - len(c.rest)
	var beyond string
	beyond, c.rest = cutDigits(c.rest)
	return int64(n) * Tick(digits), digits + len(beyond)
}

// ParseDate reads 2020-01-31 as days since 1970.
func ParseDate(s string) (days int64, ok bool) {
	c := cursor{rest: s}
	days = c.date()
	return days, c.done()
}

// ParseTime reads 13:05, 13:05:09 or 13:05:09.123 as nanoseconds since midnight, and counts the digits after the point.
func ParseTime(s string) (nanos int64, digits int, ok bool) {
	c := cursor{rest: s}
	nanos, digits = c.time()
	return nanos, digits, c.done()
}

// ParseZone reads Z, an offset such as +05:30, +0530 or +05, or a zone's name.
func ParseZone(s string) (types.Zone, bool) {
	rest, negative := cutSign(s)
	switch {
	case s == "Z" || s == "UTC":
		return types.UTC, true
	case len(rest) == len(s):
		return types.ParseZone(s)
	}
	c := cursor{rest: rest}
	minutes := c.number(1, 2, 14) * 60
	if c.skip(':') || c.rest != "" {
		minutes += c.number(2, 2, 59)
	}
	if negative {
		minutes = -minutes
	}
	zone, ok := types.OffsetZone(minutes)
	return zone, ok && c.done()
}

// ParseLoneZone is ParseZone for a zone that is not part of a timestamp, which may also be spelt as in Java: GMT+08:00 or UTC-5.
func ParseLoneZone(s string) (types.Zone, bool) {
	if (strings.HasPrefix(s, "UTC") || strings.HasPrefix(s, "GMT")) && strings.IndexAny(s, "+-") == len("UTC") {
		s = s[len("UTC"):]
	}
	return ParseZone(s)
}

// Timestamp is a timestamp as it was written.
type Timestamp struct {
	// Wall is the date and time, in microseconds since 1970, and Nanos what is left over.
	Wall  int64
	Nanos uint16
	Zone  types.Zone
	// Digits counts those after the point.
	Digits           int
	HasTime, HasZone bool
}

// ParseTimestamp reads a date, then perhaps a T or a space and a time, then perhaps a zone.
func ParseTimestamp(s string) (t Timestamp, ok bool) {
	if t, ok := parseUsualTimestamp(s); ok {
		return t, true
	}
	c := cursor{rest: s}
	t.Wall = c.date() * Day
	if len(c.rest) > 1 && (c.rest[0] == ' ' || c.rest[0]|0x20 == 't') && c.rest[1]-'0' <= 9 {
		c.rest = c.rest[1:]
		nanos, digits := c.time()
		t.Wall, t.Nanos, t.Digits, t.HasTime = t.Wall+nanos/1000, uint16(nanos%1000), digits, true
	}
	if c.failed || c.rest == "" {
		return t, !c.failed
	}
	t.Zone, t.HasZone = ParseZone(strings.TrimLeft(c.rest, " "))
	return t, t.HasZone
}

// As returns the value for a timestamp type. One with a zone takes the given zone if none was written;
// one without ignores a written zone, as CAST does.
func (t Timestamp) As(to *types.Type, zone types.Zone) Instant {
	value := Instant{Micros: t.Wall}
	value.Nanos = t.Nanos
	if to.Kind == types.KindTimestampTZ {
		if t.HasZone {
			zone = t.Zone
		}
		value.Micros, value.Zone = FromWall(t.Wall, zone), zone
	}
	if t.Digits > to.Precision {
		return value.Round(to.Precision)
	}
	return value
}

// ParseIntervalDay reads what AppendIntervalDay writes, as milliseconds.
func ParseIntervalDay(s string) (millis int64, ok bool) {
	s, negative := cutSign(s)
	c := cursor{rest: s}
	days := c.number(1, 9, 1e9)
	c.expect(' ')
	nanos, _ := c.time()
	millis = int64(days)*(Day/Milli) + nanos/1e6
	if negative {
		millis = -millis
	}
	return millis, c.done()
}

// ParseIntervalYear reads what AppendIntervalYear writes, as months.
func ParseIntervalYear(s string) (months int64, ok bool) {
	s, negative := cutSign(s)
	c := cursor{rest: s}
	years := c.number(1, 8, 1e8)
	c.expect('-')
	months = int64(years*12 + c.number(1, 2, 11))
	if negative {
		months = -months
	}
	return months, c.done()
}
