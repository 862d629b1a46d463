package bind

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
)

// site is a place where expressions are bound, and what is allowed there.
type site struct {
	*binder
	scope *scope
	// clause names the place in errors.
	clause string
	// aliases are the names given in SELECT, which only make for a better error.
	aliases []string
	// groups and windows collect aggregates and window functions, which are refused where they are nil.
	groups       *grouping
	windows      *windowing
	match        *matching
	noSubqueries bool
}

func (b *binder) in(s *scope, clause string) site { return site{binder: b, scope: s, clause: clause} }

func (c site) named(clause string) site {
	c.clause = clause
	return c
}

func (c site) withoutSubqueries() site {
	c.noSubqueries = true
	return c
}

func (c site) bind(x ast.Expr) (expr.Expr, error) {
	bound, err := c.bindByKind(x)
	if call, ok := bound.(*expr.Call); ok && err == nil && countParts(call.T, 2*maxWidth) > 2*maxWidth {
		return nil, c.errorf(x, "the type of this value has more than %d parts", 2*maxWidth)
	}
	return bound, err
}

func (c site) bindByKind(x ast.Expr) (expr.Expr, error) {
	switch x := x.(type) {
	case *ast.Literal:
		return expr.Literal(x)
	case *ast.TypedLiteral:
		return expr.TypedLiteral(x)
	case *ast.Interval:
		return expr.Interval(x)
	case *ast.Param:
		return c.param(x)
	case *ast.Column, *ast.Field:
		f, err := c.reference(x)
		return c.zonedResult(f.x, err)
	case *ast.Subscript:
		return c.zonedResult(c.subscript(x))
	case *ast.Unary:
		return c.apply(x, string(x.Op), x.X)
	case *ast.Binary:
		return c.binary(x)
	case *ast.Is:
		return negateIf(x.Not)(c.is(x))
	case *ast.Between:
		return negateIf(x.Not)(c.apply(x, expr.OpBetween, x.X, x.Low, x.High))
	case *ast.InList:
		return negateIf(x.Not)(c.apply(x, expr.OpIn, append([]ast.Expr{x.X}, x.List...)...))
	case *ast.Like:
		return negateIf(x.Not)(c.like(x))
	case *ast.Case:
		return c.caseOf(x)
	case *ast.Cast:
		return c.around(x.X, func(value expr.Expr) (expr.Expr, error) { return expr.CastAs(value, x) })
	case *ast.Extract:
		return c.around(x.X, func(value expr.Expr) (expr.Expr, error) {
			return expr.Extract(strings.ToLower(x.Unit.Text), value, x.Span())
		})
	case *ast.AtTimeZone:
		return c.apply(x, expr.OpAtTimeZone, x.X, x.Zone)
	case *ast.Array:
		return c.apply(x, expr.OpArray, x.Items...)
	case *ast.Row:
		return c.apply(x, expr.OpRow, x.Items...)
	case *ast.Call:
		return c.call(x)
	case *ast.Exists:
		return c.exists(x)
	case *ast.Subquery:
		return c.scalarQuery(x)
	case *ast.InQuery:
		return negateIf(x.Not)(c.inQuery(x, x.X, x.Query))
	case *ast.Quantified:
		return c.quantified(x)
	}
	err := c.errorf(x, "a lambda can only be an argument of a function that takes one")
	if lambda, ok := x.(*ast.Lambda); ok && len(lambda.Params) == 1 {
		if _, isPath := lambda.Body.(*ast.Literal); isPath {
			err.Hint = "read a nested field as a.b, and JSON text with json_extract"
		}
	}
	return nil, err
}

const propertyHint = "read a property with property('name')"

func (c site) subscript(x *ast.Subscript) (expr.Expr, error) {
	args, err := c.bindAll([]ast.Expr{x.X, x.Index})
	if err != nil {
		return nil, err
	}
	if column, ok := args[0].(*expr.Column); ok && column.Name == catalog.ColProperties && column.T.Kind == types.KindVarchar {
		return nil, c.errorf(x, "%s is JSON text, not a map", column.Name).WithHint(propertyHint)
	}
	return expr.Resolve(expr.OpSubscript, []expr.Expr{c.unzoned(args[0]), args[1]}, x.Span())
}

func (c site) bindAll(list []ast.Expr) ([]expr.Expr, error) {
	out := make([]expr.Expr, len(list))
	for i, x := range list {
		var err error
		if out[i], err = c.bind(x); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// optional binds an expression that may be nil.
func (c site) optional(x ast.Expr) (expr.Expr, error) {
	if x == nil {
		return nil, nil
	}
	return c.bind(x)
}

// condition binds a boolean that may be nil.
func (c site) condition(x ast.Expr) (expr.Expr, error) {
	if x == nil {
		return nil, nil
	}
	return c.boolean(x, c.clause)
}

// boolean binds what an operator or a clause needs to be a boolean.
func (c site) boolean(x ast.Expr, neededBy string) (expr.Expr, error) {
	return c.around(x, func(value expr.Expr) (expr.Expr, error) {
		if !expr.CanCoerce(value.Type(), types.Boolean) {
			return nil, c.errorf(x, "%s needs a boolean, not %s", neededBy, value.Type())
		}
		return expr.Coerce(value, types.Boolean, x.Span())
	})
}

// constant binds and evaluates an expression that can see no column.
func (c site) constant(x ast.Expr) (*expr.Constant, error) {
	value, err := c.in(&scope{resolver: c.scope.resolver}, c.clause).withoutSubqueries().bind(x)
	if err != nil {
		return nil, err
	}
	return expr.Value(value, c.Env)
}

func (c site) around(x ast.Expr, wrap func(expr.Expr) (expr.Expr, error)) (expr.Expr, error) {
	value, err := c.bind(x)
	if err != nil {
		return nil, err
	}
	return wrap(value)
}

func negateIf(not bool) func(expr.Expr, error) (expr.Expr, error) {
	return func(x expr.Expr, err error) (expr.Expr, error) {
		if not && err == nil {
			return expr.Not(x), nil
		}
		return x, err
	}
}

func (c site) param(x *ast.Param) (expr.Expr, error) {
	value, err := c.scope.resolver.Param(x)
	if err != nil {
		return nil, c.placed(err, x)
	}
	return value, nil
}

func (c site) apply(at ast.Node, op string, operands ...ast.Expr) (expr.Expr, error) {
	args, err := c.bindAll(operands)
	if err != nil {
		return nil, err
	}
	if op == expr.OpEq || op == expr.OpNe || op == expr.OpIn {
		respellMessageIDs(args)
	}
	return expr.Resolve(op, args, at.Span())
}

// binary binds a chain of ANDs or ORs in one step, since generated queries make very long ones.
func (c site) binary(x *ast.Binary) (expr.Expr, error) {
	if x.Op != ast.And && x.Op != ast.Or {
		return c.apply(x, string(x.Op), x.Left, x.Right)
	}
	operands, left := []ast.Expr{x.Right}, x.Left
	for chain, ok := left.(*ast.Binary); ok && chain.Op == x.Op; chain, ok = left.(*ast.Binary) {
		operands, left = append(operands, chain.Right), chain.Left
	}
	var terms []expr.Expr
	for _, operand := range slices.Backward(append(operands, left)) {
		term, err := c.boolean(operand, string(x.Op))
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
	}
	return expr.Resolve(string(x.Op), terms, x.Span())
}

// respellMessageIDs lets a message id be compared with text in any of Pulsar's spellings.
func respellMessageIDs(args []expr.Expr) {
	if !slices.ContainsFunc(args, func(x expr.Expr) bool {
		column, ok := x.(*expr.Column)
		return ok && column.Name == catalog.ColMessageID
	}) {
		return
	}
	for i, arg := range args {
		if text, ok := rel.TextOf(arg); ok {
			if id, ok := catalog.ParseMessageID(text); ok {
				args[i] = expr.Text(id.String())
			}
		}
	}
}

func (c site) is(x *ast.Is) (expr.Expr, error) {
	if x.Test == ast.IsNull {
		return c.around(x.X, func(value expr.Expr) (expr.Expr, error) { return expr.IsNull(value), nil })
	}
	value, err := c.condition(x.X)
	if err != nil {
		return nil, err
	}
	return rel.Op(expr.OpNotDistinct, value, expr.Bool(x.Test == ast.IsTrue)), nil
}

func (c site) like(x *ast.Like) (expr.Expr, error) {
	if x.IgnoreCase {
		return c.apply(x, expr.OpILike, ast.Children(x)...)
	}
	return c.apply(x, expr.OpLike, ast.Children(x)...)
}

func (c site) caseOf(x *ast.Case) (expr.Expr, error) {
	operand, err := c.optional(x.Operand)
	if err != nil {
		return nil, err
	}
	var whens, thens []expr.Expr
	for _, branch := range x.Whens {
		pair, err := c.bindAll([]ast.Expr{branch.When, branch.Then})
		if err != nil {
			return nil, err
		}
		whens, thens = append(whens, pair[0]), append(thens, pair[1])
	}
	otherwise, err := c.optional(x.Else)
	if err != nil {
		return nil, err
	}
	return expr.Case(operand, whens, thens, otherwise, x.Span())
}
