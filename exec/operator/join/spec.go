// Package join holds the operators that pair the rows of two inputs, or of an input and an outside table.
package join

import (
	"cmp"
	"math"
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// The sides of a join, which number its inputs and the lists of a key.
const (
	left = iota
	right
	sides
	neither = -1
)

func opposite(side int) int { return 1 - side }

// input describes one side of a join.
type input struct {
	columns               []*types.Type
	keys                  []int
	live, updating, final bool
	// time is the column of a timed join. A row can match those from earliest to latest after its time,
	// and the watermark passes it at reach after its time.
	time                    int
	earliest, latest, reach int64
}

// spec describes a join. Columns are numbered as in plan.Join: the left ones, then the right ones.
type spec struct {
	kind      plan.JoinKind
	in        [sides]input
	nullEqual []bool
	residual  expr.Expr
	output    []int
	// timed says that rows match only within bounds of time, waits that a row is shown alone only when the watermark
	// has passed those, and final that it is then freed.
	timed, waits, final bool
	// lateness is how far after a row's time the watermark makes it late.
	lateness int64
}

// NewJoin returns the operator for a Join.
func NewJoin(env *operator.Env, node *plan.Join, emit operator.Emit) (operator.Operator, error) {
	s := &spec{kind: node.Kind, nullEqual: node.NullEqual, residual: node.Residual, output: node.Output}
	s.in = [sides]input{describe(node.In[left], node.LeftKeys), describe(node.In[right], node.RightKeys)}
	l, r := &s.in[left], &s.in[right]
	switch bounds := cmp.Or(node.Interval, node.Range); {
	case node.WindowEnd != nil:
		s.timed, l.time, r.time = true, node.WindowEnd.Left, node.WindowEnd.Right
	case bounds != nil:
		s.timed, s.lateness, l.time, r.time = true, 1, bounds.Left, bounds.Right
		l.earliest, l.latest = max(bounds.Lower, -math.MaxInt64), bounds.Upper
		r.earliest, r.latest = -l.latest, -l.earliest
		l.reach, r.reach = operator.Later(l.latest, 1), operator.Later(r.latest, 1)
	}
	s.waits = (node.Interval != nil || node.WindowEnd != nil) && l.live && r.live
	s.final = s.waits && l.final && r.final
	if node.NullAware {
		return newNullAware(env, s, emit)
	}
	return newHashJoin(env, s, 0, emit)
}

func describe(node plan.Node, keys []int) input {
	stream := node.Stream()
	return input{columns: plan.Types(node), keys: keys, live: stream.Live, updating: stream.Updating, final: stream.Final}
}

// outerOrInner returns the spec of a join whose output is every column of both sides.
func outerOrInner(outer bool, l, r input, residual expr.Expr) *spec {
	s := &spec{in: [sides]input{l, r}, residual: residual, output: plan.FirstColumns(len(l.columns) + len(r.columns))}
	if outer {
		s.kind = plan.Left
	}
	return s
}

func (s *spec) columns() []*types.Type { return slices.Concat(s.in[left].columns, s.in[right].columns) }

// firstColumn returns the number of a side's first column.
func (s *spec) firstColumn(side int) int { return side * len(s.in[left].columns) }

// isBounded reports whether the watermark frees every row.
func (s *spec) isBounded() bool {
	return s.final && max(s.in[left].latest, s.in[right].latest) != math.MaxInt64
}

// emitsPairs reports whether a match is a row of the result.
func (s *spec) emitsPairs() bool {
	return s.kind != plan.Semi && s.kind != plan.Anti && s.kind != plan.Mark
}

// preserves reports whether a side's rows can be in the result without a partner.
func (s *spec) preserves(side int) bool {
	if side == right {
		return s.kind == plan.Right || s.kind == plan.Full
	}
	return s.kind != plan.Inner && s.kind != plan.Right
}

// showsAlone reports whether a preserved row is in the result without a partner.
func (s *spec) showsAlone(matched bool) bool {
	return s.kind == plan.Mark || matched == (s.kind == plan.Semi)
}

// keysDecide reports whether all that matters of the right side is which keys it has.
func (s *spec) keysDecide() bool { return !s.emitsPairs() && s.residual == nil }

// markUnmatchable sets never, resized, for the rows of a side that can match no row.
func (s *spec) markUnmatchable(never []bool, side int, rows *vec.Batch) []bool {
	never = state.Sized(never, rows.Len)
	clear(never)
	mark := func(v *vec.Vector) {
		if v.MayHaveNulls() || v.Layout == vec.Floats || v.Type.IsNested() {
			for i := range never {
				never[i] = never[i] || equalsNothing(v, i)
			}
		}
	}
	for k, c := range s.in[side].keys {
		if k >= len(s.nullEqual) || !s.nullEqual[k] {
			mark(rows.Cols[c])
		}
	}
	if s.timed {
		mark(rows.Cols[s.in[side].time])
	}
	return never
}

// equalsNothing reports whether a value is, or holds, NULL or NaN.
func equalsNothing(v *vec.Vector, i int) bool {
	if v.IsNull(i) || v.Layout == vec.Floats && math.IsNaN(v.Floats[i]) {
		return true
	}
	from, to := i, i+1
	if v.Layout == vec.Lists {
		from, to = v.List(i)
	}
	for _, child := range v.Children {
		for e := from; e < to; e++ {
			if equalsNothing(child, e) {
				return true
			}
		}
	}
	return false
}
