package builtin

import (
	"cmp"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

func generatingFunctions() []*fn.Definition {
	return []*fn.Definition{
		define("sequence", "The values from a start to a stop, by a step that is 1 or -1, or a day, unless given.", "sequence(1, 9, 4)",
			append(forEach(intervals, "date, date, $ -> array(date)", fn.Rows(timeSequence)),
				on("bigint, bigint -> array(bigint)", fn.Rows(integerSequence)),
				on("bigint, bigint, bigint -> array(bigint)", fn.Rows(integerSequence)),
				on("date, date -> array(date)", fn.Rows(integerSequence)),
				typed("timestamp, timestamp, interval day to second -> array(timestamp)", timestampsOf, fn.Rows(timeSequence)),
				typed("timestamp, timestamp, interval year to month -> array(timestamp)", timestampsOf, fn.Rows(timeSequence)),
				typed("timestamptz, timestamptz, interval day to second -> array(timestamptz)", timestampsOf, fn.Rows(timeSequence)))...),
		define("repeat", "An array of n copies of a value.", "repeat('a', 3)", on("T, bigint -> array(T)", fn.Rows(repeat).WithNulls())),
		define("ngrams", "Each run of n neighbouring elements.", "ngrams(ARRAY['a', 'b', 'c'], 2)", on("array(T), bigint -> array(array(T))", fn.Rows(ngrams))),
		define("combinations", "Each way to choose n elements, for n up to 5.", "combinations(ARRAY[1, 2, 3], 2)",
			on("array(T), bigint -> array(array(T))", fn.Rows(combinations))),
	}
}

func timestampsOf(s *fn.Site) (*types.Type, error) {
	common, _ := fn.CommonType(s.Args[0], s.Args[1])
	return types.Array(common), nil
}

func checkStep(c *fn.Call, i int, start, stop, step int64) error {
	if step == 0 || start != stop && (stop > start) != (step > 0) {
		return usererr.Dataf("a sequence from %s by %s never reaches %s", fn.Show(c.Args[0], i), fn.Show(c.Args[2], i), fn.Show(c.Args[1], i))
	}
	return nil
}

// reserveSteps returns how many values a sequence has.
func reserveSteps(c *fn.Call, start, stop, step int64) (int64, error) {
	count := int64(min(uint64(max(start, stop)-min(start, stop))/uint64(max(step, -step)), fn.MaxValueBytes)) + 1
	return count, c.Reserve(count, fn.ElementBytes)
}

func integerSequence(c *fn.Call, i int) error {
	start, stop := c.Args[0].Ints[i], c.Args[1].Ints[i]
	step := intOr(c, 2, i, int64(cmp.Compare(stop, start)|1))
	if err := checkStep(c, i, start, stop, step); err != nil {
		return err
	}
	count, err := reserveSteps(c, start, stop, step)
	if err != nil {
		return err
	}
	values := c.Out.Children[0]
	values.Ints = roomFor(values.Ints, int(count))
	for n := range count {
		values.Ints = append(values.Ints, start+n*step)
	}
	c.Out.EndList()
	return nil
}

func timeSequence(c *fn.Call, i int) error {
	start, stop, step, unit := momentAt(c.Args[0], i), momentAt(c.Args[1], i), c.Args[2].Ints[i], monthUnit
	if err := checkStep(c, i, start.Micros, stop.Micros, step); err != nil {
		return err
	}
	if c.Args[2].Type.Kind == types.KindIntervalDay {
		if unit = millisecondUnit; c.Args[0].Type.Kind == types.KindDate && step%(scalar.Day/scalar.Milli) != 0 {
			return usererr.Dataf("a sequence of dates needs a step of whole days, not %s", fn.Show(c.Args[2], i))
		}
	}
	count, err := reserveSteps(c, 0, unit.between(start, stop), step)
	for n := int64(0); n < count && err == nil; n++ {
		err = addShifted(c.Out.Children[0], start, unit, n*step)
	}
	c.Out.EndList()
	return err
}

func repeat(c *fn.Call, i int) error {
	count := c.Args[1].Ints[i]
	switch {
	case c.Args[1].IsNull(i):
		return fn.ErrNull
	case count < 0:
		return usererr.Dataf("cannot repeat a value %d times", count)
	}
	if err := c.Reserve(count, fn.Weight(c.Args[0], i, i+1)); err != nil {
		return err
	}
	copies := c.Out.Children[0]
	first := copies.Len()
	copies.RefRange(c.Args[0], i, i+int(min(count, 1)))
	for made := 1; made < int(count); made *= 2 {
		copies.RefRange(copies, first, first+min(made, int(count)-made))
	}
	c.Out.EndList()
	return nil
}

func ngrams(c *fn.Call, i int) error {
	if c.Args[1].Ints[i] <= 0 {
		return usererr.Dataf("ngrams needs a size above 0, not %d", c.Args[1].Ints[i])
	}
	from, to := c.Args[0].List(i)
	size, runs := int(min(c.Args[1].Ints[i], int64(to-from))), c.Out.Children[0]
	if err := c.Reserve(int64(min(size, to-from-size+1)), fn.Weight(c.Args[0], i, i+1)); err != nil {
		return err
	}
	for ; from+size <= to; from++ {
		runs.Children[0].RefRange(c.Args[0].Children[0], from, from+size)
		runs.EndList()
	}
	c.Out.EndList()
	return nil
}

func combinations(c *fn.Call, i int) error {
	const largest = 5
	size := c.Args[1].Ints[i]
	if size < 0 || size > largest {
		return usererr.Dataf("combinations needs a size from 0 to %d, not %d", largest, size)
	}
	from, to := c.Args[0].List(i)
	var chosen [largest]int32
	var total int64
	// choose fills chosen[:n] from the elements before end, the last place changing slowest.
	var choose func(n, end int)
	choose = func(n, end int) {
		if n == 0 {
			out := c.Out.Children[0]
			addList(out, c.Args[0].Children, chosen[:size])
			total += fn.Weight(out, out.Len()-1, out.Len())
		}
		for e := from + n - 1; n > 0 && e < end && total <= fn.MaxValueBytes; e++ {
			chosen[n-1] = int32(e)
			choose(n-1, e)
		}
	}
	choose(int(size), to)
	c.Out.EndList()
	return c.Reserve(total, 1)
}
