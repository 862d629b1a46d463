package order

import (
	"sort"

	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// nearRows is how far a bound is sought one row at a time, from where the last row's was.
const nearRows = 4

// findFrames fills starts and ends for the rows that want results, and for the row before them.
// An empty frame may end before it starts.
func (c *calculator) findFrames(call *plan.OverCall) error {
	if call.Unit != ast.Rows && (call.Start.Kind != ast.UnboundedPreceding || call.End.Kind != ast.UnboundedFollowing) {
		c.findPeers()
	}
	c.starts, c.ends = state.Sized(c.starts, c.size()), state.Sized(c.ends, c.size())
	for _, s := range c.segments {
		if err := c.findBounds(c.starts, s, call.Unit, &call.Start, 0); err != nil {
			return err
		}
		if err := c.findBounds(c.ends, s, call.Unit, &call.End, 1); err != nil {
			return err
		}
	}
	return nil
}

// findBounds finds where frames start or, if past is 1, the rows just after them.
func (c *calculator) findBounds(bounds []int32, s segment, unit ast.FrameUnit, bound *plan.Bound, past int64) (err error) {
	at, moves := s.from, bound.Kind == ast.Preceding || bound.Kind == ast.Following
	for i := max(s.first-1, s.from); i < s.to; i++ {
		var offset int64
		if moves && unit != ast.Range {
			if offset, err = c.offset(bound, int(i)); err != nil {
				return err
			}
		}
		switch {
		case bound.Kind == ast.UnboundedPreceding:
		case bound.Kind == ast.UnboundedFollowing:
			at = s.to
		case unit == ast.Rows:
			at = int32(min(max(int64(i)+offset+past, int64(s.from)), int64(s.end())))
		case moves && unit == ast.Range && !c.rows.Cols[bound.Key].IsNull(int(i)):
			if at, err = c.seekValue(s, bound, int(i), at, past == 1); err != nil {
				return err
			}
		default:
			at = c.peerStarts[min(max(int64(c.peers[i])+offset+past, int64(c.peers[s.from])), int64(c.peers[s.to-1])+1)]
		}
		bounds[i] = at
	}
	return nil
}

func errFrameOffset() error {
	return usererr.Dataf("a window frame offset must not be NULL or negative")
}

// offset returns how many rows or groups after a row its bound is.
func (c *calculator) offset(bound *plan.Bound, i int) (int64, error) {
	offset := bound.Offset
	if !bound.Constant {
		column := c.rows.Cols[bound.Column]
		if offset = column.Ints[i]; column.IsNull(i) {
			offset = -1
		}
	}
	if offset < 0 {
		return 0, errFrameOffset()
	}
	if offset = min(offset, int64(c.size())); bound.Kind == ast.Preceding {
		return -offset, nil
	}
	return offset, nil
}

// seekValue returns the first row that does not sort before row i's bound or, if past is set, the first after it.
func (c *calculator) seekValue(s segment, bound *plan.Bound, i int, near int32, past bool) (int32, error) {
	keys, limits, term := c.rows.Cols[bound.Key], c.rows.Cols[bound.Column], c.node.Order[0]
	compare := func(row int) int {
		switch {
		case keys.IsNull(row) && term.NullsFirst:
			return -1
		case keys.IsNull(row):
			return 1
		case term.Descending:
			return vec.Compare(limits, i, keys, row)
		}
		return vec.Compare(keys, row, limits, i)
	}
	if own := compare(i); limits.IsNull(i) || own < 0 && bound.Kind == ast.Preceding || own > 0 && bound.Kind == ast.Following {
		return 0, errFrameOffset()
	}
	reached := func(row int) bool {
		order := compare(row)
		return order > 0 || order == 0 && !past
	}
	if near == s.from || !reached(int(near-1)) {
		for at := near; at < near+nearRows; at++ {
			if at == s.to || reached(int(at)) {
				return at, nil
			}
		}
	}
	return s.from + int32(sort.Search(int(s.to-s.from), func(n int) bool { return reached(int(s.from) + n) })), nil
}
