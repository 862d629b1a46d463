package builtin

import (
	"slices"
	"strings"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxMicros bounds timestamps at about scalar.MaxYear.
const maxMicros = scalar.MaxYear * 365 * scalar.Day

// momentAt returns a date, time or timestamp as an instant. A time is on the first day of 1970.
func momentAt(v *vec.Vector, i int) scalar.Instant {
	switch n := v.Ints[i]; v.Type.Kind {
	case types.KindDate:
		return scalar.Instant{Micros: n * scalar.Day}
	case types.KindTime:
		return scalar.Instant{Micros: n / 1000, Extra: vec.Extra{Nanos: uint16(n % 1000)}}
	default:
		return scalar.InstantAt(v, i)
	}
}

// addMoment is the inverse of momentAt. It rounds to the column's precision.
func addMoment(v *vec.Vector, t scalar.Instant) error {
	if t.Micros > maxMicros || t.Micros < -maxMicros {
		return usererr.Dataf("the %s is more than %d years from now", v.Type.Kind, scalar.MaxYear)
	}
	switch v.Type.Kind {
	case types.KindDate:
		v.AppendInt(scalar.FloorDiv(t.Micros, scalar.Day))
	case types.KindTime:
		v.AppendInt(scalar.RoundTime(scalar.FloorMod(t.Micros, scalar.Day)*1000+int64(t.Nanos), v.Type.Precision))
	default:
		t = t.Round(v.Type.Precision)
		v.AppendInstant(t.Micros, t.Extra)
	}
	return nil
}

// withWall returns the instant at which the clocks of t's zone show another time, keeping t's offset if it applies.
func withWall(t scalar.Instant, wall int64) scalar.Instant {
	offset := scalar.Offset(t.Micros, t.Zone)
	if t.Micros = wall - offset; scalar.Offset(t.Micros, t.Zone) != offset {
		t.Micros = scalar.FromWall(wall, t.Zone)
	}
	return t
}

// inZone reads t's wall-clock time as a time in a zone.
func inZone(t scalar.Instant, zone types.Zone) scalar.Instant {
	t.Micros, t.Zone = scalar.FromWall(t.Micros, zone), zone
	return t
}

func castTime(from, to *types.Type) (fn.Impl, bool) {
	isMoment := func(t *types.Type) bool { return t.Kind >= types.KindDate && t.Kind <= types.KindTimestampTZ }
	impl := fn.PerSite(func(s *fn.Site) fn.Impl {
		switch {
		case to.Kind == types.KindDate:
			return ofDay(func(days int64) int64 { return days })
		case from.IsTimestamp() && to.IsTimestamp() && to.Precision >= from.Precision && s.Env.Zone == types.UTC:
			return fn.Batch(widenTimestamps)
		}
		return fn.Rows(func(c *fn.Call, i int) error {
			t := momentAt(c.Args[0], i)
			if from.Kind == types.KindTime && to.Kind != types.KindTime {
				t.Micros += scalar.FloorDiv(scalar.ToWall(s.Env.Now().UnixMicro(), s.Env.Zone), scalar.Day) * scalar.Day
			}
			if to.Kind != types.KindTimestampTZ {
				t.Micros, t.Zone = t.Wall(), types.UTC
			} else if from.InUTC {
				t.Zone = s.Env.Zone
			} else if from.Kind != types.KindTimestampTZ {
				t = inZone(t, s.Env.Zone)
			}
			if addMoment(c.Out, t) != nil {
				return fn.ErrNull // an error would keep the planner from moving filters on time
			}
			return nil
		})
	}).Safe()
	return impl, isMoment(from) && isMoment(to) && (from.Kind == to.Kind || max(from.Kind, to.Kind) > types.KindTime)
}

// widenTimestamps is a cast that loses no digits, in a session whose zone is UTC.
func widenTimestamps(c *fn.Call) error {
	wallTimes(c)
	for i, extra := range c.Args[0].Extras[:min(len(c.Args[0].Extras), len(c.Out.Extras))] {
		c.Out.Extras[i].Nanos = extra.Nanos
	}
	return nil
}

// timeUnit is a number of microseconds, or of months.
type timeUnit struct {
	name           string
	micros, months int64
}

var timeUnits = []timeUnit{
	{"millisecond", scalar.Milli, 0}, {"second", scalar.Second, 0}, {"minute", scalar.Minute, 0}, {"hour", scalar.Hour, 0},
	{"day", scalar.Day, 0}, {"week", 7 * scalar.Day, 0}, {"month", 0, 1}, {"quarter", 0, 3}, {"year", 0, 12},
}

var (
	millisecondUnit = timeUnits[0]
	monthUnit       = timeUnit{name: "month", months: 1}
)

// onCalendar reports whether the unit follows the clocks, and so is not always as long in a zone.
func (u timeUnit) onCalendar() bool { return u.micros == 0 || u.micros >= scalar.Day }

// byUnit implements a function whose first argument names a unit that suits its last.
func byUnit(row func(c *fn.Call, i int, unit timeUnit) error) fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		kind := s.Args[len(s.Args)-1].Kind
		return parsing(0, func(name string) (timeUnit, error) {
			var names []string
			for _, unit := range timeUnits {
				if kind == types.KindDate && !unit.onCalendar() || kind == types.KindTime && unit.onCalendar() {
					continue
				}
				if names = append(names, unit.name); strings.EqualFold(name, unit.name) {
					return unit, nil
				}
			}
			return timeUnit{}, usererr.Dataf("%s is not a unit of a %s", fn.Quote(name), kind).WithHint("use %s", strings.Join(names, ", "))
		}, row)
	})
}

func floorTo(n, step int64) int64 { return n - scalar.FloorMod(n, step) }

func (u timeUnit) truncate(t scalar.Instant) scalar.Instant {
	const epochToMonday = 3 * scalar.Day
	wall := t.Wall()
	switch t.Nanos = 0; {
	case !u.onCalendar():
		t.Micros -= scalar.FloorMod(wall, u.micros)
		return t
	case u.months == 0:
		return withWall(t, floorTo(wall+epochToMonday, u.micros)-epochToMonday)
	}
	year, month, _ := scalar.Civil(scalar.FloorDiv(wall, scalar.Day))
	return withWall(t, scalar.Days(year, month-(month-1)%int(u.months), 1)*scalar.Day)
}

// add moves t by n units. A month that is too short for t's day gives its last.
func (u timeUnit) add(t scalar.Instant, n int64) (scalar.Instant, error) {
	if span, ok := int128.Product(n, max(u.micros, u.months*31*scalar.Day)).Abs().Int64(); !ok || span > maxMicros/4 {
		return t, usererr.Dataf("%d %ss is too long a time to add", n, u.name)
	}
	if !u.onCalendar() {
		t.Micros += n * u.micros
		return t, nil
	}
	wall := t.Wall() + n*u.micros
	if u.months > 0 {
		year, month, day := scalar.Civil(scalar.FloorDiv(wall, scalar.Day))
		months := int64(year*12+month-1) + n*u.months
		year, month = int(scalar.FloorDiv(months, 12)), int(scalar.FloorMod(months, 12))+1
		wall = scalar.Days(year, month, min(day, scalar.DaysIn(year, month)))*scalar.Day + scalar.FloorMod(wall, scalar.Day)
	}
	t.Micros = scalar.FromWall(wall, t.Zone)
	return t, nil
}

// between counts the whole units from one instant to another, to the millisecond, on the clocks of the first.
func (u timeUnit) between(from, to scalar.Instant) int64 {
	start, end := floorTo(from.Micros, scalar.Milli), floorTo(to.Micros, scalar.Milli)
	if u.onCalendar() {
		start, end = scalar.ToWall(start, from.Zone), scalar.ToWall(end, from.Zone)
	}
	switch {
	case u.months == 0:
		return (end/scalar.Milli - start/scalar.Milli) / (u.micros / scalar.Milli)
	case end < start:
		return -monthsBetween(end, start) / u.months
	}
	return monthsBetween(start, end) / u.months
}

func monthsBetween(start, end int64) int64 {
	startYear, startMonth, startDay := scalar.Civil(scalar.FloorDiv(start, scalar.Day))
	year, month, day := scalar.Civil(scalar.FloorDiv(end, scalar.Day))
	months := int64((year-startYear)*12 + month - startMonth)
	startDay = min(startDay, scalar.DaysIn(year, month))
	if day < startDay || day == startDay && scalar.FloorMod(end, scalar.Day) < scalar.FloorMod(start, scalar.Day) {
		months--
	}
	return months
}

var moments = []string{"timestamp", "timestamptz", "date", "time"}

// timeArithmetic returns the overloads of + or - that take a date, a time or a timestamp.
func timeArithmetic(op byte) []fn.Overload {
	var overloads []fn.Overload
	for _, moment := range moments {
		for _, interval := range intervals {
			if moment == "time" && interval == intervals[1] {
				continue
			}
			overloads = append(overloads, shiftOverload(moment+", "+interval+" -> "+moment, op, 0))
			if op == '+' {
				overloads = append(overloads, shiftOverload(interval+", "+moment+" -> "+moment, op, 1))
			}
		}
	}
	if op == '+' {
		return overloads
	}
	return slices.Concat(overloads, forEach(moments, "$, $ -> interval day to second", fn.Compute(func(c *fn.Call, i int) (int64, error) {
		a, b := momentAt(c.Args[0], i), momentAt(c.Args[1], i)
		millis := scalar.FloorDiv(a.Micros, scalar.Milli) - scalar.FloorDiv(b.Micros, scalar.Milli)
		nanos := (scalar.FloorMod(a.Micros, scalar.Milli)-scalar.FloorMod(b.Micros, scalar.Milli))*1000 + int64(a.Nanos) - int64(b.Nanos)
		return millis + scalar.FloorDiv(nanos+500_000, 1_000_000), nil
	}).Safe()))
}

// shiftOverload moves the moment that is argument k by the other argument.
func shiftOverload(signature string, op byte, k int) fn.Overload {
	result := func(s *fn.Site) (*types.Type, error) {
		if t := s.Args[k]; t.Kind != types.KindDate && s.Args[1-k].Kind == types.KindIntervalDay {
			return &types.Type{Kind: t.Kind, Precision: max(t.Precision, 3)}, nil
		}
		return s.Args[k], nil
	}
	byRow := func(c *fn.Call, i int) error {
		unit, n := monthUnit, c.Args[1-k].Ints[i]
		if c.Args[1-k].Type.Kind == types.KindIntervalDay {
			if unit = millisecondUnit; c.Out.Type.Kind == types.KindDate && n%(scalar.Day/scalar.Milli) != 0 {
				return usererr.Dataf("cannot move the date %s by part of a day", fn.Show(c.Args[k], i)).WithHint("cast the date to a timestamp")
			}
		}
		if op == '-' {
			n = -n
		}
		return addShifted(c.Out, momentAt(c.Args[k], i), unit, n)
	}
	return typed(signature, result, fn.Batch(func(c *fn.Call) error {
		if c.Out.Type.IsTimestamp() && c.Args[1-k].Type.Kind == types.KindIntervalDay && shiftAll(c, c.Args[k], c.Args[1-k].Ints, op) {
			return nil
		}
		c.Out.Reset()
		return c.Each(byRow)
	}))
}

// shiftAll is the quick way to add milliseconds to timestamps. It gives up on any that is far from now.
func shiftAll(c *fn.Call, times *vec.Vector, millis []int64, op byte) bool {
	const near = 1 << 60
	factor, out := scalar.Milli, fn.Results[int64](c)
	if op == '-' {
		factor = -factor
	}
	var spread uint64
	for i := range out {
		out[i] = times.Ints[i] + millis[i]*factor
		spread |= uint64(times.Ints[i]+near)>>61 | uint64(millis[i]+near>>10)>>51
	}
	copy(c.Out.Extras, times.Extras)
	return spread == 0
}

func addShifted(out *vec.Vector, t scalar.Instant, unit timeUnit, n int64) error {
	t, err := unit.add(t, n)
	if err != nil {
		return err
	}
	return addMoment(out, t)
}

func parseZone(name string) (types.Zone, error) {
	zone, ok := scalar.ParseLoneZone(name)
	if !ok {
		return zone, usererr.Dataf("%s is not a time zone", fn.Quote(name)).WithHint("use a name such as Europe/Paris, or an offset such as +05:30")
	}
	return zone, nil
}

func offsetZone(minutes int64) (types.Zone, error) {
	zone, ok := types.OffsetZone(int(minutes))
	if !ok {
		return zone, usererr.Dataf("no time zone is %d minutes from UTC", minutes)
	}
	return zone, nil
}

func atTimeZoneOverloads() []fn.Overload {
	move := func(c *fn.Call, i int, zone types.Zone) error {
		t := momentAt(c.Args[0], i)
		t.Zone = zone
		return addMoment(c.Out, t)
	}
	return []fn.Overload{
		on("timestamptz, varchar -> timestamptz", parsing(1, parseZone, move)),
		on("timestamptz, interval day to second -> timestamptz", fn.Rows(func(c *fn.Call, i int) error {
			const minute = scalar.Minute / scalar.Milli
			if c.Args[1].Ints[i]%minute != 0 {
				return usererr.Dataf("the offset %s is not whole minutes", fn.Show(c.Args[1], i))
			}
			zone, err := offsetZone(c.Args[1].Ints[i] / minute)
			if err != nil {
				return err
			}
			return move(c, i, zone)
		})),
	}
}
