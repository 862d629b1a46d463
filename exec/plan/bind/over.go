package bind

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// windowing is the window functions of one SELECT.
type windowing struct {
	named []ast.NamedWindow
	callSet[*overCall]
}

type overCall struct {
	*boundCall
	ignoreNulls bool
	partition   []expr.Expr
	sorting     []sortTerm
	unit        ast.FrameUnit
	start, end  frameBound
}

type frameBound struct {
	plan.Bound
	// operands are the values of Column and Key, if the bound has an offset.
	operands []expr.Expr
}

func (c *overCall) mapExprs(f func(expr.Expr) expr.Expr) {
	c.boundCall.mapExprs(f)
	c.partition, c.sorting = rel.Map(c.partition, f), mapSortTerms(c.sorting, f)
	c.start.operands, c.end.operands = rel.Map(c.start.operands, f), rel.Map(c.end.operands, f)
}

func (c *overCall) sameWindow(o *overCall) bool {
	return slices.EqualFunc(c.partition, o.partition, expr.Equal) && sameOrder(c.sorting, o.sorting)
}

func (c *overCall) equal(o *overCall) bool {
	same := func(a, b frameBound) bool {
		return a.Bound == b.Bound && slices.EqualFunc(a.operands, b.operands, expr.Equal)
	}
	return c.boundCall.equal(o.boundCall) && c.ignoreNulls == o.ignoreNulls && c.sameWindow(o) &&
		c.unit == o.unit && same(c.start, o.start) && same(c.end, o.end)
}

func (c site) overCall(name string, x *ast.Call) (expr.Expr, error) {
	if err := c.checkOver(name, x); err != nil {
		return nil, err
	}
	window, err := c.wholeWindow(x.Over, c.windows.named)
	if err != nil {
		return nil, err
	}
	inner := c.named("a window function")
	inner.windows = nil
	call := &overCall{ignoreNulls: x.IgnoreNulls, unit: ast.Range, end: frameBound{Bound: plan.Bound{Kind: ast.CurrentRow}}}
	if call.boundCall, err = inner.boundCall(name, x); err != nil {
		return nil, err
	}
	if call.partition, err = inner.bindAll(window.PartitionBy); err != nil {
		return nil, err
	}
	if call.sorting, err = inner.sortTerms(window.OrderBy, nil); err != nil {
		return nil, err
	}
	if window.Frame != nil {
		if err := inner.frame(call, window.Frame); err != nil {
			return nil, err
		}
	}
	operands := slices.Concat(call.exprs(), call.partition, sortExprs(call.sorting), call.start.operands, call.end.operands)
	return rel.Read(c.windows.add(call, operands, call.equal, call.result).result), nil
}

func (c site) checkOver(name string, x *ast.Call) error {
	switch {
	case !aggregate.IsAggregate(name) && !aggregate.IsWindow(name):
		if expr.IsFunction(name) {
			return c.errorf(x, "%s is not an aggregate or window function, so it takes no OVER", name)
		}
		return c.unknownFunction(x.Name)
	case c.windows == nil && (c.clause == "WHERE" || c.clause == "HAVING"):
		return c.errorf(x, "a window function cannot be used in %s", c.clause).WithHint("filter on it with QUALIFY")
	case c.windows == nil:
		return c.errorf(x, "a window function cannot be used in %s", c.clause)
	case aggregate.IsWindow(name) && (x.Distinct || x.Filter != nil || x.OrderBy != nil):
		return c.errorf(x, "%s is not an aggregate, so it takes no DISTINCT, FILTER or ORDER BY of its own", name)
	case x.IgnoreNulls && !slices.Contains([]string{"lag", "lead", "first_value", "last_value", "nth_value"}, name):
		return c.errorf(x, "IGNORE NULLS is only for lag, lead, first_value, last_value and nth_value")
	}
	return nil
}

// wholeWindow fills in what a window takes from the named one that it builds on.
func (c site) wholeWindow(w *ast.Window, named []ast.NamedWindow) (*ast.Window, error) {
	if w.Base.IsZero() {
		return w, nil
	}
	at := slices.IndexFunc(named, func(other ast.NamedWindow) bool { return strings.EqualFold(other.Name.Text, w.Base.Text) })
	if at < 0 {
		return nil, c.errorf(w.Base, "window %q is not defined", w.Base.Text)
	}
	base, err := c.wholeWindow(named[at].Window, named[:at])
	switch {
	case err != nil:
		return nil, err
	case w.PartitionBy != nil:
		return nil, c.errorf(w, "a window that builds on %q cannot have its own PARTITION BY", w.Base.Text)
	case w.OrderBy != nil && base.OrderBy != nil:
		return nil, c.errorf(w, "window %q already has an ORDER BY", w.Base.Text)
	case base.Frame != nil && (w.OrderBy != nil || w.Frame != nil):
		return nil, c.errorf(w, "window %q has a frame, so nothing can be added to it", w.Base.Text)
	}
	whole := *base
	if w.OrderBy != nil {
		whole.OrderBy = w.OrderBy
	}
	if w.Frame != nil {
		whole.Frame = w.Frame
	}
	return &whole, nil
}

func (c site) frame(call *overCall, frame *ast.Frame) (err error) {
	call.unit = frame.Unit
	if call.start, err = c.frameBound(call, frame.Start); err != nil {
		return err
	}
	call.end, err = c.frameBound(call, frame.End)
	return err
}

func (c site) frameBound(call *overCall, written ast.Bound) (bound frameBound, err error) {
	bound.Kind = written.Kind
	if written.Offset == nil {
		return bound, nil
	}
	offset, err := c.bind(written.Offset)
	if err != nil {
		return bound, err
	}
	constant, _ := expr.Fold(offset, c.Env).(*expr.Constant)
	if constant != nil && (constant.IsNull() || isNegative(constant)) {
		return bound, c.errorf(written.Offset, "a frame offset cannot be NULL or negative")
	}
	if call.unit == ast.Range {
		if constant != nil && offset.Type().Kind == types.KindIntervalDay && len(call.sorting) == 1 && call.sorting[0].x.Type().IsTimestamp() {
			bound.Constant, bound.Offset = true, constant.Value.Ints[0]*rel.MicrosPerMilli
		}
		bound.operands, err = c.rangeOperands(call.sorting, written, offset)
		return bound, err
	}
	switch {
	case !offset.Type().IsInteger():
		return bound, c.errorf(written.Offset, "an offset in ROWS or GROUPS must be a whole number, not %s", offset.Type())
	case call.unit == ast.Groups && len(call.sorting) == 0:
		return bound, c.errorf(written.Offset, "GROUPS with an offset needs an ORDER BY")
	case constant != nil:
		bound.Constant, bound.Offset = true, constant.Value.Ints[0]
	}
	offset, err = expr.Coerce(offset, types.BigInt, written.Offset.Span())
	bound.operands = []expr.Expr{offset, offset}
	return bound, err
}

func isNegative(c *expr.Constant) bool {
	switch c.Value.Layout {
	case vec.Ints:
		return c.Value.Ints[0] < 0
	case vec.Floats:
		return c.Value.Floats[0] < 0
	case vec.Wides:
		return c.Value.Wides[0].Hi < 0
	}
	return false
}

// rangeOperands returns the order key moved by an offset, and the key in the same type.
func (c site) rangeOperands(sorting []sortTerm, written ast.Bound, offset expr.Expr) ([]expr.Expr, error) {
	if len(sorting) != 1 {
		return nil, c.errorf(written.Offset, "RANGE with an offset needs exactly one ORDER BY key")
	}
	key, op := sorting[0].x, expr.OpAdd
	if (written.Kind == ast.Preceding) != sorting[0].descending {
		op = expr.OpSub
	}
	if key.Type().IsInteger() {
		key, _ = expr.Coerce(key, types.BigInt, written.Offset.Span())
	}
	moved, err := expr.Resolve(op, []expr.Expr{key, offset}, written.Offset.Span())
	if err != nil {
		return nil, c.errorf(written.Offset, "a RANGE over %s cannot have an offset of type %s", sorting[0].x.Type(), offset.Type())
	}
	moved, key, err = c.unify(written.Offset, moved, key)
	return []expr.Expr{moved, key}, err
}

// applyWindows adds an Over for each different window.
func (b *binder) applyWindows(n plan.Node, w *windowing) (plan.Node, error) {
	for rest, steps := w.calls, 0; len(rest) > 0; steps++ {
		if steps == maxSteps {
			return nil, usererr.Invalidf(usererr.Span{}, "a SELECT has more than %d different windows", maxSteps)
		}
		// ORDER BY and QUALIFY can put one call's result in another's window, so calls keep their order.
		first, later := rest[0], rel.Set{}
		var calls []*overCall
		calls, rest = rel.Split(rest, func(call *overCall) bool {
			fits := call.sameWindow(first) && !slices.ContainsFunc(call.exprs(), later.Touches)
			later.Add(call.result.ID)
			return fits
		})
		operands := slices.Concat(first.partition, sortExprs(first.sorting))
		for _, call := range calls {
			operands = append(operands, slices.Concat(call.exprs(), call.start.operands, call.end.operands)...)
		}
		input, columns, err := b.compute(n, operands...)
		if err != nil {
			return nil, err
		}
		over := &plan.Over{Base: plan.On(input), Partition: rel.IDs(unique(columns[:len(first.partition)]))}
		columns = columns[len(first.partition):]
		over.Order, columns = sortKeys(first.sorting, columns), columns[len(first.sorting):]
		for _, call := range calls {
			planned := plan.OverCall{IgnoreNulls: call.ignoreNulls, Unit: call.unit}
			planned.Call, columns = call.planCall(columns)
			planned.Start, columns = call.start.planBound(columns)
			planned.End, columns = call.end.planBound(columns)
			over.Calls, over.Added = append(over.Calls, planned), append(over.Added, call.result)
		}
		n = over
	}
	return n, nil
}

func (f frameBound) planBound(columns []plan.Column) (plan.Bound, []plan.Column) {
	if f.operands != nil {
		f.Column, f.Key = columns[0].ID, columns[1].ID
	}
	return f.Bound, columns[len(f.operands):]
}
