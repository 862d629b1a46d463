package expr

import (
	"slices"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// filter finds the rows for which a predicate is true. Each term sees only the rows that passed those before it.
type filter struct {
	terms  []*branch
	chosen []int32
}

func newFilter(predicate Expr, env *Env) *filter {
	f := &filter{}
	for _, term := range quickFirst(Conjuncts(predicate)) {
		f.terms = append(f.terms, newBranch(term, env))
	}
	return f
}

// quickFirst orders the terms of an AND or an OR so that fewer rows reach a slow one. Only a term that cannot fail
// moves ahead, so whatever guards another still does.
func quickFirst(terms []Expr) []Expr {
	isSlow := func(term Expr) bool {
		return Any(term, func(e Expr) bool {
			call, ok := e.(*Call)
			return ok && call.overload != nil && call.overload.Slow
		})
	}
	first := slices.IndexFunc(terms, isSlow)
	if first < 0 {
		return terms
	}
	ahead, behind := slices.Clone(terms[:first]), []Expr(nil)
	for _, term := range terms[first:] {
		if isSlow(term) || CanFail(term) || Any(term, isTry) {
			behind = append(behind, term)
		} else {
			ahead = append(ahead, term)
		}
	}
	return append(ahead, behind...)
}

// isTry finds the calls that hide a failure, but not the time that it takes or a limit that it meets.
func isTry(e Expr) bool { return AsCall(e, OpTry) != nil }

func (f *filter) choose(in *vec.Batch, rows []int32) ([]int32, error) {
	f.chosen = slices.Grow(f.chosen[:0], len(rows))
	for _, term := range f.terms {
		if len(rows) == 0 {
			break
		}
		v, at, err := term.evalAt(in, rows)
		if err != nil {
			return nil, err
		}
		rows = keepTrue(f.chosen[:len(rows)], rows, v, at)
	}
	return rows, nil
}

// filterNode is true for the rows that a filter chooses, and false for the rest.
type filterNode struct {
	*filter
	out *vec.Vector
	all counting
}

func (n *filterNode) eval(in *vec.Batch) (*vec.Vector, error) {
	chosen, err := n.choose(in, n.all.upTo(in.Len))
	n.out.Resize(in.Len)
	clear(n.out.Bools)
	for _, row := range chosen {
		n.out.Bools[row] = true
	}
	return n.out, err
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// keepTrue fills dst, which may be rows, without branching on the values.
func keepTrue(dst, rows []int32, v *vec.Vector, at []int32) []int32 {
	n, values := 0, v.Bools
	at = at[:len(rows)]
	if v.MayHaveNulls() {
		for k, row := range rows {
			i := int(at[k])
			dst[n] = row
			n += count(values[i]) &^ count(v.IsNull(i))
		}
		return dst[:n]
	}
	for k, row := range rows {
		keep := values[at[k]]
		dst[n] = row
		n += count(keep)
	}
	return dst[:n]
}

// logicNode is AND or OR in three-valued logic.
type logicNode struct {
	terms []*branch
	// decisive is the value of a term that settles the result.
	decisive bool
	out      *vec.Vector
	all      counting
	open     []int32
}

func newLogicNode(call *Call, env *Env) *logicNode {
	n := &logicNode{decisive: call.Name == OpOr, out: vec.New(types.Boolean)}
	for _, term := range quickFirst(call.Args) {
		n.terms = append(n.terms, newBranch(term, env))
	}
	return n
}

func (n *logicNode) eval(in *vec.Batch) (*vec.Vector, error) {
	n.out.Resize(in.Len)
	n.open = append(n.open[:0], n.all.upTo(in.Len)...)
	open, results := n.open, n.out.Bools
	for _, term := range n.terms {
		if len(open) == 0 {
			break
		}
		v, at, err := term.evalAt(in, open)
		if err != nil {
			return nil, err
		}
		left := 0
		for k, row := range open {
			value := v.Bools[at[k]]
			if v.IsNull(int(at[k])) {
				value = !n.decisive
				n.out.SetNull(int(row))
			}
			results[row], open[left] = value, row
			left += count(value != n.decisive)
		}
		open = open[:left]
	}
	for row, null := range n.out.Nulls {
		n.out.Nulls[row] = null && results[row] != n.decisive
	}
	return n.out, nil
}

// merger puts together a result whose rows come from different branches.
type merger struct {
	pool, out *vec.Vector
	places    []int32 // for each row, where in pool its value is
	all       counting
	open      []int32
}

func newMerger(t *types.Type) merger { return merger{pool: vec.New(t), out: vec.New(t)} }

// begin returns all n rows, in a slice that the caller may change.
func (m *merger) begin(n int) []int32 {
	m.pool.Reset()
	m.places = slices.Grow(m.places[:0], n)[:n]
	m.open = append(m.open[:0], m.all.upTo(n)...)
	return m.open
}

// add makes at[k] of v the value of rows[k], in place of any that it had.
func (m *merger) add(rows []int32, v *vec.Vector, at []int32) {
	base := int32(m.pool.Len())
	m.pool.RefRows(v, at)
	for k, row := range rows {
		m.places[row] = base + int32(k)
	}
}

func (m *merger) finish() *vec.Vector {
	m.out.Gather(m.pool, m.places)
	return m.out
}

type caseNode struct {
	whens  []*filter // the last is always true
	values []*branch
	merger
}

func newCaseNode(call *Call, env *Env) *caseNode {
	n := &caseNode{merger: newMerger(call.T)}
	for pair := range slices.Chunk(slices.Insert(slices.Clone(call.Args), len(call.Args)-1, nil), 2) {
		n.whens, n.values = append(n.whens, newFilter(pair[0], env)), append(n.values, newBranch(pair[1], env))
	}
	return n
}

func (n *caseNode) eval(in *vec.Batch) (*vec.Vector, error) {
	open := n.begin(in.Len)
	for i, when := range n.whens {
		chosen, err := when.choose(in, open)
		if err != nil {
			return nil, err
		}
		if len(chosen) == 0 {
			continue
		}
		v, at, err := n.values[i].evalAt(in, chosen)
		if err != nil || len(chosen) == in.Len {
			return v, err
		}
		n.add(chosen, v, at)
		open = without(open, chosen)
	}
	return n.finish(), nil
}

// without removes some of rows, in place. Both are ascending.
func without(rows, some []int32) []int32 {
	left, next := 0, 0
	for _, row := range rows {
		removed := count(some[min(next, len(some)-1)] == row)
		rows[left] = row
		left, next = left+1-removed, next+removed
	}
	return rows[:left]
}

type coalesceNode struct {
	values []*branch
	merger
}

func newCoalesceNode(call *Call, env *Env) *coalesceNode {
	n := &coalesceNode{merger: newMerger(call.T)}
	for _, arg := range call.Args {
		n.values = append(n.values, newBranch(arg, env))
	}
	return n
}

func (n *coalesceNode) eval(in *vec.Batch) (*vec.Vector, error) {
	open := n.begin(in.Len)
	for _, value := range n.values {
		if len(open) == 0 {
			break
		}
		v, at, err := value.evalAt(in, open)
		if err != nil || len(open) == in.Len && !v.MayHaveNulls() {
			return v, err
		}
		n.add(open, v, at)
		left := 0
		for k, row := range open {
			null := v.IsNull(int(at[k]))
			open[left] = row
			left += count(null)
		}
		open = open[:left]
	}
	return n.finish(), nil
}
