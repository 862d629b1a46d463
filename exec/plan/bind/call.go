package bind

import (
	"errors"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

func (c site) call(x *ast.Call) (expr.Expr, error) {
	name := strings.ToLower(x.Name.Text)
	switch {
	case c.match != nil && x.Over == nil && (isNavigation(name) || aggregate.IsAggregate(name)):
		return c.match.call(c, name, x)
	case x.Semantics != "":
		return nil, c.errorf(x, "%s is only for aggregates, FIRST and LAST in MATCH_RECOGNIZE", strings.ToUpper(x.Semantics))
	case x.Over != nil:
		return c.overCall(name, x)
	case aggregate.IsWindow(name):
		return nil, c.errorf(x, "%s needs an OVER clause", name)
	case aggregate.IsAggregate(name):
		return c.groupCall(name, x)
	}
	defined := c.scope.resolver.Function(name)
	if defined == nil && !expr.IsFunction(name) && name != "grouping" && name != "property" {
		return nil, c.unknownFunction(x.Name)
	}
	switch {
	case x.Star || x.Distinct || x.Filter != nil || x.OrderBy != nil || x.IgnoreNulls:
		return nil, c.errorf(x, "%s is not an aggregate, so it takes no *, DISTINCT, FILTER, ORDER BY or IGNORE NULLS", name)
	case name == "grouping":
		return c.groupingCall(x)
	}
	args, err := c.arguments(x.Args)
	switch {
	case err != nil && (name == "date_trunc" || name == "date_add" || name == "date_diff"):
		return nil, withUnitHint(err, x.Args[0])
	case err != nil:
		return nil, err
	case defined != nil && defined.SQL != nil:
		return c.inline(defined.SQL, x, args)
	case defined != nil:
		return expr.ResolveWith(defined.External, args, x.Span())
	case name == "property":
		return c.property(x, args)
	}
	return expr.Resolve(name, args, x.Span())
}

// withUnitHint explains an error in a unit of time that is written without quotes, as other dialects have it.
func withUnitHint(err error, unit ast.Expr) error {
	column, isName := unit.(*ast.Column)
	if e, ok := errors.AsType[*usererr.Error](err); ok && isName && e.Span == unit.Span() {
		e.Hint = "the unit is text: write '" + strings.ToLower(column.Name.Last().Text) + "'"
	}
	return err
}

func (c site) unknownFunction(name ast.Ident) error {
	if _, ok := windowKinds[strings.ToLower(name.Text)]; ok {
		return c.errorf(name, "function %q does not exist", name.Text).Lacking("function").
			WithHint("a window goes in FROM, as in FROM tumble(t, ts, INTERVAL '1' MINUTE) GROUP BY window_start")
	}
	known := slices.Concat(expr.Functions(), aggregate.Functions())
	return expr.UnknownFunction(strings.ToLower(name.Text), rel.Map(known, func(f expr.FunctionInfo) string { return f.Name }), name.Span())
}

// arguments binds a function's arguments, which may be lambdas.
func (c site) arguments(list []ast.Expr) ([]expr.Expr, error) {
	args := make([]expr.Expr, len(list))
	for i, arg := range list {
		var err error
		if lambda, ok := arg.(*ast.Lambda); ok {
			args[i] = c.lambda(lambda)
		} else if args[i], err = c.bind(arg); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (c site) lambda(x *ast.Lambda) expr.Expr {
	return &expr.UntypedLambda{Params: texts(x.Params), Bind: func(params []*expr.Param) (expr.Expr, error) {
		if c.lambdas++; c.lambdas > maxLambdas {
			return nil, c.errorf(x, "the statement's lambdas are too many, or too deeply nested, to find their types").
				WithHint("cast the first state of each reduce to the type of its result")
		}
		inner := c.in(c.scope.nest(paramFields(params)), "a lambda").withoutSubqueries()
		return inner.bind(x.Body)
	}}
}

func paramFields(params []*expr.Param) []field {
	return rel.Map(params, func(p *expr.Param) field { return field{name: p.Name, x: p} })
}

// property reads one of a message's properties.
func (c site) property(x *ast.Call, args []expr.Expr) (expr.Expr, error) {
	if len(args) != 1 || args[0].Type().Kind != types.KindVarchar {
		return nil, c.errorf(x, "property takes one argument, the property's name as text")
	}
	all, _, err := c.find(ast.Name{{Pos: x.Pos, Text: catalog.ColProperties}})
	if err != nil {
		return nil, c.errorf(x, "property needs exactly one topic in FROM").
			WithHint("otherwise write json_extract_scalar(t.%s, '$.name')", catalog.ColProperties)
	}
	properties := c.remember(all.x, x)
	if name, ok := rel.TextOf(args[0]); ok {
		return expr.Resolve("json_extract_scalar", []expr.Expr{properties, jsonPath(name)}, x.Span())
	}
	parsed, err := expr.Resolve("json_parse", []expr.Expr{properties}, x.Span())
	if err == nil {
		parsed, err = expr.Cast(parsed, types.Map(types.Varchar, types.Varchar), x.Span())
	}
	if err != nil {
		return nil, err
	}
	return expr.Resolve("element_at", []expr.Expr{parsed, args[0]}, x.Span())
}

// inline writes out the body of a SQL function in place of a call.
func (c site) inline(definition *ast.CreateFunction, x *ast.Call, args []expr.Expr) (expr.Expr, error) {
	if len(args) != len(definition.Params) {
		return nil, c.errorf(x, "function %s takes %d arguments, not %d", x.Name.Text, len(definition.Params), len(args))
	}
	params := make([]*expr.Param, len(args))
	for i, declared := range definition.Params {
		t, err := expr.TypeOf(declared.Type)
		if err != nil {
			return nil, err
		}
		if _, ok := args[i].(*expr.UntypedLambda); ok {
			return nil, c.errorf(x.Args[i], "function %s takes no lambda", x.Name.Text)
		}
		if args[i], err = expr.Coerce(args[i], t, x.Args[i].Span()); err != nil {
			return nil, err
		}
		params[i] = &expr.Param{Name: declared.Name.Text, T: t}
	}
	var body expr.Expr
	err := c.expand("function", x.Name, x.Name.Text, func() (err error) {
		body, err = c.functionBody(definition, params)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := range slices.Backward(params) {
		body = let(params[i], args[i], body)
	}
	return body, nil
}

func (c site) functionBody(definition *ast.CreateFunction, params []*expr.Param) (expr.Expr, error) {
	own := &scope{fields: paramFields(params), resolver: c.scope.resolver}
	body, err := c.in(own, "a function").withoutSubqueries().bind(definition.Body)
	if err != nil {
		return nil, err
	}
	result, err := expr.TypeOf(definition.Returns)
	if err != nil {
		return nil, err
	}
	// Arithmetic widens numbers, so one that is declared narrower is cast back.
	if body.Type().IsNumber() && result.IsNumber() {
		body, err = expr.Cast(body, result, definition.Body.Span())
	} else {
		body, err = expr.Coerce(body, result, definition.Body.Span())
	}
	if err != nil || !definition.NullOnNullInput || len(params) == 0 {
		return body, err
	}
	anyNull := expr.Or(rel.Map(params, func(p *expr.Param) expr.Expr { return expr.IsNull(p) })...)
	return expr.Case(nil, []expr.Expr{anyNull}, []expr.Expr{expr.Null(result)}, body, definition.Body.Span())
}

// let gives a parameter its value in body, evaluating the value once.
func let(param *expr.Param, value, body expr.Expr) expr.Expr {
	uses := 0
	substituted := expr.Rewrite(body, func(x expr.Expr) expr.Expr {
		if x != expr.Expr(param) {
			return nil
		}
		uses++
		return value
	})
	if _, computed := value.(*expr.Call); !computed || uses <= 1 && !expr.IsRandom(value) {
		return substituted
	}
	return &expr.Call{Name: expr.OpLet, Args: []expr.Expr{value, &expr.Lambda{Params: []*expr.Param{param}, Body: body}}, T: body.Type()}
}

// placed gives an error from outside the binder the place of a node. A place that it has is in the same text as the node.
func (b *binder) placed(err error, n ast.Node) error {
	if e, ok := errors.AsType[*usererr.Error](err); ok && !e.Span.IsZero() {
		return err
	}
	return usererr.At(err, n.Span())
}
