package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

func (o *optimizer) pushJoin(n *plan.Join, terms []expr.Expr) plan.Node {
	narrowOuter(n, terms)
	switch n.Kind {
	case plan.Inner:
		return o.orderJoins(n, terms)
	case plan.Full:
		n.In = []plan.Node{o.push(n.In[0], nil), o.push(n.In[1], nil)}
		n.Residual = rel.Condition(o.terms(n.Residual))
		return rel.Filter(n, terms...)
	case plan.Mark:
		if value, rest, ok := decideMark(n, terms); ok {
			marker := map[int]expr.Expr{n.Marker.ID: value}
			rest = o.terms(rel.Replace(expr.And(rest...), marker))
			return rel.Append(o.push(n, rest), []expr.Expr{value}, []plan.Column{n.Marker})
		}
	}
	left, right := rel.Produced(n.In[0]), rel.Produced(n.In[1])
	toRight, on := moveDown(o.terms(n.Residual), right)
	toLeft, stay := moveDown(terms, left)
	if !o.pushed[n.In[1]] {
		n.In[1] = o.push(n.In[1], addTerms(toRight, acrossEqualities(toLeft, on, right)...))
		n.Residual, o.pushed[n.In[1]] = rel.Condition(on), true
		if sunk := o.sinkSemi(n); sunk != nil {
			return o.push(sunk, terms)
		}
	}
	if n.Kind != plan.Semi && n.Kind != plan.Anti {
		// Every left row is kept, so no term sees a row that it would not have.
		toLeft, stay = keyTerms(terms, left.Sorted())
	}
	n.In[0] = o.push(n.In[0], toLeft)
	if n.Kind == plan.Left && !o.isLive(n) && 2*o.size(n.In[0]).rows < o.size(n.In[1]).rows {
		n.Kind, n.In = plan.Right, []plan.Node{n.In[1], n.In[0]}
	}
	return rel.Filter(n, stay...)
}

// narrowOuter stops a join from padding a side with NULLs if the terms drop such rows, and turns Right into Left.
func narrowOuter(n *plan.Join, terms []expr.Expr) {
	rejects := func(side int) bool {
		columns := rel.Produced(n.In[side])
		return slices.ContainsFunc(terms, func(term expr.Expr) bool { return rejectsNulls(term, columns) })
	}
	switch {
	case n.Kind != plan.Full:
	case rejects(0):
		n.Kind = plan.Left
	case rejects(1):
		n.Kind = plan.Right
	}
	if n.Kind == plan.Right {
		n.Kind, n.In = plan.Left, []plan.Node{n.In[1], n.In[0]}
	}
	if n.Kind == plan.Left && rejects(1) {
		n.Kind = plan.Inner
	}
}

// decideMark turns a Mark join into Semi or Anti if a term needs its mark to be true or false. It returns that value
// and the other terms.
func decideMark(n *plan.Join, terms []expr.Expr) (value expr.Expr, rest []expr.Expr, ok bool) {
	marker := rel.Read(n.Marker)
	at := rel.IndexOf(terms, marker)
	switch {
	case at >= 0:
		n.Kind = plan.Semi
	case n.NullAware:
		return nil, nil, false
	default:
		if at = rel.IndexOf(terms, expr.Not(marker)); at < 0 {
			return nil, nil, false
		}
		n.Kind = plan.Anti
	}
	if n.NullAware {
		left, right := n.In[0].Columns(), n.In[1].Columns()
		probe, key := left[rel.Position(left, n.LeftKeys[0])], right[rel.Position(right, n.RightKeys[0])]
		n.Residual = expr.And(rel.Op(expr.OpEq, rel.Read(probe), rel.Read(key)), n.Residual)
		n.LeftKeys, n.RightKeys, n.NullEqual, n.NullAware = nil, nil, nil, false
	}
	return expr.Bool(n.Kind == plan.Semi), slices.Delete(slices.Clone(terms), at, at+1), true
}

// acrossEqualities returns what terms about one side of a join say of the other, through its equalities.
func acrossEqualities(terms, on []expr.Expr, other rel.Set) []expr.Expr {
	var out []expr.Expr
	for _, link := range on {
		theirs, op, mine, ok := rel.Comparison(link, other.Covers)
		if ok && op == expr.OpEq {
			out = append(out, restate(terms, mine, theirs)...)
		}
	}
	return out
}

// restate returns the terms that compare from with constants, said of to, which equals it.
func restate(terms []expr.Expr, from, to expr.Expr) []expr.Expr {
	if !from.Type().Equal(to.Type()) || expr.CanFail(to) || !expr.IsDeterministic(to) || rel.IsConstant(from) {
		return nil
	}
	var out []expr.Expr
	for _, term := range terms {
		call, _ := term.(*expr.Call)
		if call == nil || call.Name != expr.OpIn && !rel.IsOrdering(call.Name) || rel.IndexOf(call.Args, from) < 0 ||
			slices.ContainsFunc(call.Args, func(arg expr.Expr) bool { return !rel.IsConstant(arg) && !expr.Equal(arg, from) }) {
			continue
		}
		out = append(out, expr.MapChildren(call, func(arg expr.Expr) expr.Expr {
			if rel.IsConstant(arg) {
				return arg
			}
			return to
		}))
	}
	return out
}

// sinkSemi moves a selective Semi join from above inner joins to the one table that it is about. It returns the new
// top of the tree, or nil if it changed nothing.
func (o *optimizer) sinkSemi(n *plan.Join) plan.Node {
	if n.Kind != plan.Semi || n.Residual == nil || isRisky(n.Residual) || expr.IsRandom(n.Residual) || o.isLive(n) {
		return nil
	}
	right := rel.Produced(n.In[1])
	needs := slices.DeleteFunc(expr.Columns(n.Residual), right.Has)
	top, joined := n.In[0], false
	slot := &top
	for isInnerStep(*slot) {
		inputs := (*slot).Inputs()
		side := slices.IndexFunc(inputs, func(input plan.Node) bool { return rel.Produced(input).HasAll(needs) })
		if side < 0 {
			return nil
		}
		slot, joined = &inputs[side], joined || len(inputs) == 2
	}
	if !joined || 2*o.size(n.In[1]).rows > o.size(*slot).rows {
		return nil
	}
	n.In[0], *slot = *slot, n
	return top
}

// isInnerStep reports whether a node only drops rows, drops columns or is an inner join.
func isInnerStep(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Filter:
		return !expr.IsRandom(n.Condition)
	case *plan.Project:
		for i := range n.Out {
			if !rel.Passes(n, i) {
				return false
			}
		}
		return true
	case *plan.Join:
		return n.Kind == plan.Inner
	}
	return false
}

// pickKeys moves the equalities between a join's sides from its residual to its keys.
func (o *optimizer) pickKeys(n *plan.Join) {
	sides := [2]rel.Set{rel.Produced(n.In[0]), rel.Produced(n.In[1])}
	var keys [2][]expr.Expr
	var nullEqual []bool
	var rest []expr.Expr
	for _, term := range expr.Conjuncts(n.Residual) {
		pair, ok := keyPair(term, sides)
		if !ok {
			rest = append(rest, term)
			continue
		}
		same := expr.AsCall(term, expr.OpNotDistinct) != nil
		// An earlier term may be there to keep this one from failing.
		guarded := rest != nil && expr.CanFail(term)
		for side, key := range pair {
			if guarded {
				key = rel.Op(expr.OpTry, key)
			}
			keys[side] = append(keys[side], key)
		}
		// A hash table takes a NULL inside an array or row to equal another.
		if nullEqual = append(nullEqual, same); guarded || !same && pair[0].Type().IsNested() {
			rest = append(rest, term)
		}
	}
	left, leftKeys := o.Extend(n.In[0], keys[0]...)
	right, rightKeys := o.Extend(n.In[1], keys[1]...)
	n.In, n.Residual, n.NullEqual = []plan.Node{left, right}, rel.Condition(rest), append(nullEqual, n.NullEqual...)
	n.LeftKeys, n.RightKeys = append(rel.IDs(leftKeys), n.LeftKeys...), append(rel.IDs(rightKeys), n.RightKeys...)
}

// keyPair returns the operands of an equality between the two sides, left first and of one type.
func keyPair(term expr.Expr, sides [2]rel.Set) (pair [2]expr.Expr, ok bool) {
	call, _ := term.(*expr.Call)
	if !rel.IsEquality(term) || !expr.IsDeterministic(call) {
		return pair, false
	}
	if pair = [2]expr.Expr(call.Args); sides[1].Touches(pair[0]) {
		pair[0], pair[1] = pair[1], pair[0]
	}
	common, ok := expr.CommonType(pair[0].Type(), pair[1].Type())
	for side := 0; ok && side < 2; side++ {
		var err error
		pair[side], err = expr.Cast(pair[side], common, call.Span)
		ok = err == nil && sides[side].Touches(pair[side]) && sides[side].Covers(pair[side])
	}
	return pair, ok
}
