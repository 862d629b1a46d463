package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// facts are what is known of a node's rows, in more detail than its Properties give. Columns are positions.
type facts struct {
	// times are the expressions of which the watermark speaks.
	times []expr.Expr
	// ends are the times that end windows: a row is not expected once the watermark has reached its value.
	ends []expr.Expr
	// keys are sets of columns on which no two rows agree.
	keys [][]int
	// summary says that the rows are not a plain listing, and closed that they come a closed window at a time.
	summary, closed bool
}

// mostKeys bounds the alternatives that joins multiply.
const mostKeys = 16

// through returns the facts about columns that are computed by exprs.
func (f facts) through(exprs []expr.Expr, env *expr.Env) facts {
	out := facts{times: carry(f.times, exprs, env), ends: carry(f.ends, exprs, env), summary: f.summary, closed: f.closed}
	if len(f.keys) == 0 {
		return out
	}
	places := make(map[int]int, len(exprs)) // from 1
	for at, x := range slices.Backward(exprs) {
		if column, ok := x.(*expr.Column); ok {
			places[column.Index] = at + 1
		}
	}
	for _, key := range f.keys {
		moved := rel.Map(key, func(column int) int { return places[column] - 1 })
		if !slices.Contains(moved, -1) {
			out.keys = append(out.keys, moved)
		}
	}
	return out
}

// carry rewrites times over the columns that exprs compute, dropping those that need any other column.
func carry(times, exprs []expr.Expr, env *expr.Env) []expr.Expr {
	var out []expr.Expr
	for _, time := range times {
		found := false
		for i, x := range exprs {
			if x.Type().IsTimestamp() && expr.Equal(untried(rel.Instant(x, env)), time) {
				out, found = addTerms(out, &expr.Column{Index: i, T: x.Type()}), true
			}
		}
		lost := found
		moved := expr.Rewrite(time, func(x expr.Expr) expr.Expr {
			if at := rel.IndexOf(exprs, x); at >= 0 && !rel.IsConstant(x) {
				return &expr.Column{Index: at, T: x.Type()}
			}
			lost = lost || rel.IsColumn(x)
			return nil
		})
		if !lost {
			out = append(out, moved)
		}
	}
	return out
}

func untried(x expr.Expr) expr.Expr {
	if try := expr.AsCall(x, expr.OpTry); try != nil {
		return try.Args[0]
	}
	return x
}

// shifted returns the facts about the same columns when others are put before them.
func (f facts) shifted(by int) facts {
	move := func(x expr.Expr) expr.Expr {
		return expr.Substitute(x, func(c *expr.Column) expr.Expr { return &expr.Column{Index: c.Index + by, T: c.T} })
	}
	f.times, f.ends = rel.Map(f.times, move), rel.Map(f.ends, move)
	f.keys = rel.Map(f.keys, func(key []int) []int { return rel.Map(key, func(column int) int { return column + by }) })
	return f
}

func (f facts) isTime(column int) bool { return rel.IndexOf(f.times, &expr.Column{Index: column}) >= 0 }

func (f facts) isEnd(column int) bool { return rel.IndexOf(f.ends, &expr.Column{Index: column}) >= 0 }

// isUnique reports whether no two rows agree on the given columns.
func (f facts) isUnique(columns []int) bool {
	return slices.ContainsFunc(f.keys, rel.SetOf(columns...).HasAll)
}

func (f facts) withKey(key []int) facts {
	f.keys = slices.Concat([][]int{key}, f.keys)
	return f
}

func (f facts) timeless() facts {
	f.times, f.ends, f.closed = nil, nil, false
	return f
}

// byWindow returns the facts about rows that are held back until their window closes.
func (f facts) byWindow() facts {
	f.times, f.summary, f.closed = f.ends, true, true
	return f
}
