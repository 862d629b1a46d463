package expr

import (
	"github.com/pulsq/pulsq/exec/expr/builtin"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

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
