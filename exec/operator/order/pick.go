package order

import (
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

const noRow = -1

// picker builds the result of a function that takes its value from some row.
type picker struct {
	// counted lists the rows that count, which with IGNORE NULLS is not all. before has how many are before each row.
	counted, before []int32
	source, out     *vec.Vector
	picks           []int32
}

func (p *picker) begin(source *vec.Vector, size int, ignoreNulls bool, out *vec.Vector) {
	p.source, p.out, p.counted, p.before = source, out, p.counted[:0], append(p.before[:0], 0)
	for i := range size {
		if !ignoreNulls || !source.IsNull(i) {
			p.counted = append(p.counted, int32(i))
		}
		p.before = append(p.before, int32(len(p.counted)))
	}
}

// nth returns, of the rows that count from from up to to, the nth from 1 or, if n is negative, from the end.
func (p *picker) nth(from, to int32, n int64) int32 {
	first, end := int64(p.before[from]), int64(p.before[to])
	switch {
	case n > end-first || -n > end-first:
		return noRow
	case n > 0:
		return p.counted[first+n-1]
	}
	return p.counted[end+n]
}

func (p *picker) pick(row int32) { p.picks = append(p.picks, row) }

func (p *picker) pickFrom(other *vec.Vector, row int32) {
	p.finish()
	p.out.RefRange(other, int(row), int(row)+1)
}

func (p *picker) finish() {
	if len(p.picks) > 0 {
		p.out.RefRows(p.source, p.picks)
	}
	p.picks = p.picks[:0]
}

// count returns a call's second argument, or 1 if it has none, and whether it is not NULL.
func (c *calculator) count(call *plan.OverCall, i int32, least int64) (n int64, ok bool, err error) {
	if len(call.Args) < 2 {
		return 1, true, nil
	}
	column := c.rows.Cols[call.Args[1]]
	if n, ok = column.Ints[i], !column.IsNull(int(i)); ok && n < least {
		err = usererr.Dataf("the offset of %s must be at least %d, not %d", call.Func.Name, least, n)
	}
	return n, ok, err
}

// shift computes lag and lead.
func (c *calculator) shift(call *plan.OverCall, out *vec.Vector) error {
	c.begin(c.rows.Cols[call.Args[0]], c.size(), call.IgnoreNulls, out)
	defer c.finish()
	back := call.Func.Name == "lag"
	for _, s := range c.segments {
		for i := s.first; i < s.to; i++ {
			n, ok, err := c.count(call, i, 0)
			row := i
			switch {
			case err != nil:
				return err
			case !ok:
				return usererr.Dataf("the offset of %s must not be NULL", call.Func.Name)
			case n == 0:
			case back:
				row = c.nth(s.from, i, -n)
			default:
				row = c.nth(i+1, s.end(), n)
			}
			if row == noRow && len(call.Args) > 2 {
				c.pickFrom(c.rows.Cols[call.Args[2]], i)
			} else {
				c.pick(row)
			}
		}
	}
	return nil
}

// pickInFrame computes first_value, last_value and nth_value.
func (c *calculator) pickInFrame(call *plan.OverCall, earlier, out *vec.Vector) error {
	c.begin(c.rows.Cols[call.Args[0]], c.size(), call.IgnoreNulls, out)
	defer c.finish()
	last, carried := call.Func.Name == "last_value", carries(call)
	for _, s := range c.segments {
		resumes := carried && s.resumes()
		settled := resumes && !last && (!call.IgnoreNulls || !earlier.IsNull(int(s.previous)))
		for i := s.first; i < s.to; i++ {
			n, ok, err := c.count(call, i, 1)
			if err != nil {
				return err
			}
			if last {
				n = -1
			}
			row := int32(noRow)
			if resumes {
				row = c.nth(s.first, c.ends[i], n)
			} else if ok {
				row = c.nth(c.starts[i], c.ends[i], n)
			}
			if settled || resumes && row == noRow {
				c.pickFrom(earlier, s.previous)
			} else {
				c.pick(row)
			}
		}
	}
	return nil
}
