package builtin

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/timefmt"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

func timeTextFunctions() []*fn.Definition {
	const sample = "TIMESTAMP '2024-02-29 13:45:10'"
	return []*fn.Definition{
		define("date_format", "A time as text, by a MySQL format.", "date_format("+sample+", '%d/%m/%Y %H:%i')",
			forEach(moments[:2], "$, varchar -> varchar", formatTime(timefmt.MySQL))...),
		define("format_datetime", "A time as text, by a Joda format.", "format_datetime("+sample+", 'EEE d MMM yyyy')",
			forEach(moments[:2], "$, varchar -> varchar", formatTime(timefmt.Joda))...),
		define("date_parse", "The wall-clock time that text spells in a MySQL format.", "date_parse('29/02/2024', '%d/%m/%Y')",
			on("varchar, varchar -> timestamp(3)", parseTime(timefmt.MySQL))),
		define("parse_datetime", "The instant that text spells in a Joda format.", "parse_datetime('2024-02-29 13:45 +0100', 'yyyy-MM-dd HH:mm Z')",
			on("varchar, varchar -> timestamptz(3)", parseTime(timefmt.Joda))),
		define("to_iso8601", "A date or a timestamp in the form of ISO 8601.", "to_iso8601("+sample+")",
			forEach(dated, "$ -> varchar", fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
				return scalar.AppendISO(dst, c.Args[0], i), nil
			}).Safe())...),
		define("from_iso8601_timestamp", "The instant that ISO 8601 text spells, to the millisecond.", "from_iso8601_timestamp('2024-02-29T13:45:10Z')",
			on("varchar -> timestamptz(3)", inSessionZone(fromISO)), on("timestamptz -> timestamptz(3)", fn.Rows(alreadyParsed))),
		define("from_iso8601_timestamp_nanos", "The instant that ISO 8601 text spells, to the nanosecond.",
			"from_iso8601_timestamp_nanos('2024-02-29T13:45:10.123456789Z')",
			on("varchar -> timestamptz(9)", inSessionZone(fromISO)), on("timestamptz -> timestamptz(9)", fn.Rows(alreadyParsed))),
		define("from_iso8601_date", "The date that ISO 8601 text spells, by month, week or day of the year.", "from_iso8601_date('2024-W09-4')",
			on("varchar -> date", inSessionZone(fromISO))),
		define("parse_duration", "The interval that a number and a unit spell: ns, us, ms, s, m, h or d.", "parse_duration('1.5h')",
			on("varchar -> interval day to second", fn.Try1(parseDuration))),
		define("human_readable_seconds", "Seconds as weeks, days, hours, minutes and seconds, in words.", "human_readable_seconds(3725)",
			on("double -> varchar", fn.Build(readableSeconds))),
	}
}

func formatTime(compile func(string) (*timefmt.Layout, error)) fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		zoneless := s.Args[0].Kind == types.KindTimestamp
		checked := func(pattern string) (*timefmt.Layout, error) {
			layout, err := compile(pattern)
			if err == nil && zoneless && layout.HasZone() {
				return nil, usererr.Dataf("the format %s shows a zone, but the timestamp has none", fn.Quote(pattern)).
					WithHint("give it one with with_timezone(timestamp, zone)")
			}
			return layout, err
		}
		layouts := memo[*timefmt.Layout]{parse: bounded(checked)}
		// A plain call has one layout, and times that are wall-clock times as they stand.
		plain := zoneless && s.Args[0].Precision <= 3 && s.Constants[1] != nil
		var buffer []byte
		return fn.Batch(func(c *fn.Call) error {
			// Neighbouring rows mostly have the same text: that of the wall-clock times from start up to end.
			var last *timefmt.Layout
			var start, end int64
			var text string
			times, out := c.Args[0], fn.Results[string](c)
			for i := range out {
				if plain && times.Ints[i] >= start && times.Ints[i] < end {
					out[i] = text
					continue
				}
				if c.IsNull(i) {
					continue
				}
				layout, err := layouts.get(c.Args[1].Strs[i])
				if err != nil {
					if err = c.Fail(i, err); err != nil {
						return err
					}
					continue
				}
				t := scalar.InstantAt(times, i)
				if zoneless && s.Args[0].Precision > 3 {
					t = t.Round(3)
				}
				if wall := t.Wall(); layout != last || wall < start || wall >= end {
					step := layout.Step()
					buffer, start = layout.Append(buffer[:0], t), floorTo(wall, max(step, 1))
					if err := c.Hold(int64(len(buffer))); err != nil {
						return err
					}
					last, end, text = layout, start+step, c.Out.Keep(vec.String(buffer))
				}
				out[i] = text
			}
			return nil
		})
	})
}

func parseTime(compile func(string) (*timefmt.Layout, error)) fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		return parsing(1, bounded(compile), func(c *fn.Call, i int, layout *timefmt.Layout) error {
			written, err := layout.Parse(c.Args[0].Strs[i])
			if err != nil {
				return err
			}
			return addWritten(c, written, s.Env.Zone)
		})
	})
}

// addWritten drops the digits that the result has no room for, where a cast would round.
func addWritten(c *fn.Call, written scalar.Timestamp, zone types.Zone) error {
	if c.Out.Type.Precision == 3 {
		written.Wall, written.Nanos = floorTo(written.Wall, scalar.Milli), 0
	}
	return addMoment(c.Out, written.As(c.Out.Type, zone))
}

func fromISO(c *fn.Call, i int, zone types.Zone) error {
	written, ok := timefmt.ParseISO(c.Args[0].Strs[i])
	if !ok || c.Out.Type.Kind == types.KindDate && written.HasTime {
		what, _, _ := strings.Cut(c.Out.Type.Kind.String(), " ")
		return usererr.Dataf("%s is not an ISO 8601 %s", fn.Show(c.Args[0], i), what)
	}
	return addWritten(c, written, zone)
}

// alreadyParsed serves a column whose ISO 8601 text was inferred to be timestamps.
func alreadyParsed(c *fn.Call, i int) error {
	t := scalar.InstantAt(c.Args[0], i)
	if c.Out.Type.Precision == 3 {
		t.Micros, t.Nanos = floorTo(t.Micros, scalar.Milli), 0
	}
	return addMoment(c.Out, t)
}

var durationUnits = map[string]float64{"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3, "m": 6e4, "h": 36e5, "d": 864e5}

// cutQuantity splits text such as "1.5 h" into its number and its unit.
func cutQuantity(text string) (number, unit string) {
	text = strings.TrimSpace(text)
	unit = strings.TrimLeft(text, "0123456789.")
	return text[:len(text)-len(unit)], strings.TrimSpace(unit)
}

func parseDuration(text string) (int64, error) {
	number, unit := cutQuantity(text)
	count, ok := scalar.ParseFloat(number, 64)
	millis, fits := floatToInteger(math.Round(count*durationUnits[unit]), types.BigInt)
	if !ok || !fits || durationUnits[unit] == 0 {
		return 0, usererr.Dataf("%s is not a duration", fn.Quote(text)).WithHint("write a number and one of ns, us, ms, s, m, h, d")
	}
	return millis, nil
}

func readableSeconds(dst []byte, c *fn.Call, i int) ([]byte, error) {
	left, ok := floatToInteger(math.Round(math.Abs(c.Args[0].Floats[i])), types.BigInt)
	if !ok {
		return nil, usererr.Dataf("%s is not a number of seconds", fn.Show(c.Args[0], i))
	}
	for u := 5; u >= 1; u-- {
		unit := timeUnits[u]
		count := left / (unit.micros / scalar.Second)
		if left %= unit.micros / scalar.Second; count > 0 || u == 1 && len(dst) == 0 {
			if dst = append(append(strconv.AppendInt(dst, count, 10), ' '), unit.name...); count != 1 {
				dst = append(dst, 's')
			}
			dst = append(dst, ", "...)
		}
	}
	return bytes.TrimSuffix(dst, []byte(", ")), nil
}
