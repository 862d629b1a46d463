package expr

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr/builtin"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Evaluator computes one expression. It belongs to one goroutine.
type Evaluator struct {
	source Expr
	env    *Env
	// Each form is compiled when it is first used.
	value  node
	filter *filter
	all    counting
	// A batch of many rows is taken in slices if the expression is large or costly.
	sliced                    bool
	slicedValue, slicedFilter node
	chosen                    []int32
	// operands counts the values that the calls hold for one row.
	operands int
}

// Compile prepares e for evaluation.
func Compile(e Expr, env *Env) (*Evaluator, error) {
	if free := freeLeaf(e, nil, true); free != nil {
		return nil, usererr.Failedf("%s cannot be evaluated here", free)
	}
	const manyNodes = 32
	e = Fold(e, env)
	compiled := &Evaluator{source: e, env: env, sliced: isCostly(e) || countNodes(e, func(Expr) bool { return true }) > manyNodes}
	Walk(e, func(e Expr) bool {
		if call, ok := e.(*Call); ok && call.Name != OpIn {
			compiled.operands += len(call.Args)
		}
		return true
	})
	return compiled, nil
}

// Values returns about how many values are held while so many rows are evaluated.
func (e *Evaluator) Values(rows int) int {
	if _, isColumn := e.source.(*Column); isColumn {
		return 0
	}
	if e.sliced && rows > mostWholeRows {
		return rows + e.operands*vec.BatchRows
	}
	return rows + e.operands*rows
}

// Eval returns the value for each row. The result may be a column of rows. It must not be changed, and is
// borrowed until the next call and while rows is.
func (e *Evaluator) Eval(rows *vec.Batch) (*vec.Vector, error) {
	if e.sliced && rows.Len > mostWholeRows {
		if e.slicedValue == nil {
			e.slicedValue = newSlicedRoot(e.source, e.env, func(body Expr) node { return compile(shareRepeats(body), e.env) })
		}
		return e.slicedValue.eval(rows)
	}
	if e.value == nil {
		e.value = compile(shareRepeats(e.source), e.env)
	}
	return e.value.eval(rows)
}

// Select returns, in order, the rows for which a predicate is true. The result is borrowed until the next call.
func (e *Evaluator) Select(rows *vec.Batch) ([]int32, error) {
	if e.sliced && rows.Len > mostWholeRows {
		return e.selectSliced(rows)
	}
	if e.filter == nil {
		e.filter = newFilter(e.source, e.env)
	}
	return e.filter.choose(rows, e.all.upTo(rows.Len))
}

func (e *Evaluator) selectSliced(rows *vec.Batch) ([]int32, error) {
	if e.slicedFilter == nil {
		e.slicedFilter = newSlicedRoot(e.source, e.env, func(body Expr) node {
			return &filterNode{filter: newFilter(body, e.env), out: vec.New(types.Boolean)}
		})
	}
	passed, err := e.slicedFilter.eval(rows)
	if err != nil {
		return nil, err
	}
	all := e.all.upTo(rows.Len)
	e.chosen = keepTrue(slices.Grow(e.chosen[:0], rows.Len)[:rows.Len], all, passed, all)
	return e.chosen, nil
}

// Value evaluates an expression that reads no column.
func Value(e Expr, env *Env) (*Constant, error) {
	if free := freeLeaf(e, nil, false); free != nil {
		return nil, usererr.Invalidf(usererr.Span{}, "%s is not a constant", free)
	}
	v, err := compile(e, env).eval(&vec.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	return ValueAt(v, 0), nil
}

// freeLeaf returns a leaf of e that has no value, or nil.
func freeLeaf(e Expr, bound []*Param, hasColumns bool) Expr {
	switch leaf := e.(type) {
	case *Constant, *Call, *Field:
	case *Lambda:
		bound = slices.Concat(bound, leaf.Params)
	case *Param:
		if !slices.Contains(bound, leaf) {
			return e
		}
	case *Column:
		if !hasColumns {
			return e
		}
	default:
		return e
	}
	for _, child := range Children(e) {
		if free := freeLeaf(child, bound, hasColumns); free != nil {
			return free
		}
	}
	return nil
}

// node is a compiled expression. Its result has a value for each row of in, and is borrowed as Eval's is.
type node interface {
	eval(in *vec.Batch) (*vec.Vector, error)
}

func compile(e Expr, env *Env) node {
	switch e := e.(type) {
	case *Column:
		return columnNode(e.Index)
	case *Constant:
		return newConstantNode(e, env)
	case *Field:
		return &fieldNode{row: compile(e.X, env), index: e.Index}
	case *Call:
		if e.Name != OpIn && constantElements(e.Args...) > MaxCopiedElements/vec.BatchRows {
			return newSlicedCall(e, env)
		}
		return compileCall(e, env)
	}
	panic("cannot compile " + e.String())
}

func compileCall(call *Call, env *Env) node {
	switch call.Name {
	case OpAnd, OpOr:
		return newLogicNode(call, env)
	case OpCase:
		return newCaseNode(call, env)
	case OpCoalesce:
		return newCoalesceNode(call, env)
	case OpIn:
		return compileIn(call, env)
	case OpLet:
		lambda, _ := call.Args[1].(*Lambda)
		return &letNode{value: compile(call.Args[0], env), body: newClosure(lambda.Body, lambda.Params, env)}
	case OpTry:
		return compileTry(call.Args[0], env)
	case OpCast, OpTryCast:
		if builtin.SameValues(call.Args[0].Type(), call.T) {
			return &relabelNode{x: compile(call.Args[0], env), t: call.T}
		}
	}
	if call.Name == OpTryCast {
		return catching(call, env, false)
	}
	return newCallNode(call, implOf(call), env, compile)
}

// implOf returns the implementation of a cast or a function.
func implOf(call *Call) function.Impl {
	if call.overload != nil {
		return call.overload.Impl
	}
	impl, _ := builtin.Cast(call.Args[0].Type(), call.T)
	return impl
}

func compileIn(call *Call, env *Env) node {
	x, list := call.Args[0], call.Args[1:]
	set := vec.New(x.Type())
	for _, item := range list {
		if constant, ok := item.(*Constant); ok {
			set.AppendRow(constant.Value, 0)
		}
	}
	if set.Len() == len(list) && !x.Type().IsNested() {
		return newCallNode(&Call{Args: call.Args[:1], T: types.Boolean}, builtin.In(set), env, compile)
	}
	anyEqual, _ := share(x, func(x Expr) (Expr, error) {
		terms := make([]Expr, len(list))
		for i, item := range list {
			terms[i] = apply(OpEq, x, item)
		}
		return Or(terms...), nil
	})
	return compile(anyEqual, env)
}

type columnNode int

func (n columnNode) eval(in *vec.Batch) (*vec.Vector, error) { return in.Cols[n], nil }

type fieldNode struct {
	row   node
	index int
}

func (n *fieldNode) eval(in *vec.Batch) (*vec.Vector, error) {
	row, err := n.row.eval(in)
	if err != nil {
		return nil, err
	}
	return row.Children[n.index], nil
}

// constantNode repeats its value once, so that kernels need only one form and run as fast as on a scalar.
type constantNode struct {
	value, copies *vec.Vector
	view          vec.Vector
	// The elements of an array or a map are copied for each row, and so need a share.
	elements int
	share    function.Share
}

func newConstantNode(constant *Constant, env *Env) *constantNode {
	n := &constantNode{value: constant.Value, copies: vec.New(constant.Type()), elements: constantElements(constant)}
	if n.elements > 0 {
		n.share = env.NewShare()
	}
	return n
}

func (n *constantNode) eval(in *vec.Batch) (*vec.Vector, error) {
	if n.elements > 0 {
		const elementBytes = 8
		n.share.Release()
		if err := n.share.Raise(elementBytes * int64(n.elements) * int64(in.Len)); err != nil {
			return nil, err
		}
	}
	if missing := in.Len - n.copies.Len(); missing > 0 {
		n.copies.RefRows(n.value, make([]int32, missing))
	}
	if in.Len == n.copies.Len() {
		return n.copies, nil
	}
	setView(&n.view, n.copies, n.copies.Type)
	n.view.Truncate(in.Len)
	return &n.view, nil
}

// setView makes view share the values of v, under a type with the same layout.
func setView(view, v *vec.Vector, t *types.Type) {
	children := view.Children
	for len(children) < len(v.Children) {
		children = append(children, &vec.Vector{})
	}
	*view = *v
	view.Type, view.Children = t, children
	for i, child := range children {
		setView(child, v.Children[i], t.Fields[i].Type)
	}
}

// relabelNode is a cast that changes no value.
type relabelNode struct {
	x    node
	t    *types.Type
	view vec.Vector
}

func (n *relabelNode) eval(in *vec.Batch) (*vec.Vector, error) {
	x, err := n.x.eval(in)
	if err != nil {
		return nil, err
	}
	setView(&n.view, x, n.t)
	return &n.view, nil
}

// callNode runs a kernel on its arguments.
type callNode struct {
	args   []node // nil for a lambda
	values []*vec.Vector
	runner *function.Runner
	span   usererr.Span
	in     *vec.Batch // what the lambdas capture from
}

func newCallNode(call *Call, impl function.Impl, env *Env, compileArg func(Expr, *Env) node) *callNode {
	n := &callNode{args: make([]node, len(call.Args)), values: make([]*vec.Vector, len(call.Args)), span: call.Span}
	site := siteOf(call.Args)
	site.Result, site.Env, site.Lambdas = call.T, env, make([]function.Lambda, len(call.Args))
	for i, arg := range call.Args {
		lambda, ok := arg.(*Lambda)
		if !ok {
			n.args[i] = compileArg(arg, env)
			continue
		}
		body := newSlicedLambda(lambda, env)
		site.Lambdas[i] = func(rows []int32, params ...*vec.Vector) (*vec.Vector, error) {
			return body.evalRows(n.in, rows, params...)
		}
	}
	n.runner = function.NewRunner(impl, site)
	return n
}

func (n *callNode) evalArgs(in *vec.Batch) (err error) {
	n.in = in
	for i, arg := range n.args {
		if arg != nil && err == nil {
			n.values[i], err = arg.eval(in)
		}
	}
	return err
}

func (n *callNode) eval(in *vec.Batch) (*vec.Vector, error) {
	if err := n.evalArgs(in); err != nil {
		return nil, err
	}
	out, err := n.runner.Run(in.Len, false, n.values...)
	return out, usererr.At(err, n.span)
}
