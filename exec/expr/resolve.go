package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr/builtin"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Resolve checks a call of an Op or of a function, whose name is in lower case, and coerces its arguments.
// Lambdas are given as *UntypedLambda. An unknown name is an error that suggests the nearest.
func Resolve(name string, args []Expr, span usererr.Span) (Expr, error) {
	if check := formCheck(name, args); check != nil {
		if slices.ContainsFunc(args, isUntypedLambda) {
			return nil, usererr.Invalidf(span, "%s does not take a lambda", name)
		}
		return check(args, span)
	}
	definition := builtin.Lookup(name)
	if definition == nil {
		var names []string
		for _, info := range Functions() {
			names = append(names, info.Name)
		}
		return nil, UnknownFunction(name, names, span)
	}
	if name == OpMul && isTooFine(args) {
		args = []Expr{convert(args[0], types.Double, span), convert(args[1], types.Double, span)}
	}
	if public := strings.TrimPrefix(name, "$"); public == "json_array" || public == "json_object" {
		args = withNestedJSON(args, public == "json_object")
	}
	return ResolveWith(definition, args, span)
}

// withNestedJSON keeps the values that other SQL/JSON functions make from being quoted as text.
func withNestedJSON(args []Expr, hasKeys bool) []Expr {
	args = slices.Clone(args)
	for i, arg := range args {
		call, ok := arg.(*Call)
		if ok && (!hasKeys || i%2 == 1) && call.definition == builtin.Lookup(call.Name) &&
			slices.Contains([]string{"json_array", "json_object", "json_query"}, strings.TrimPrefix(call.Name, "$")) {
			args[i] = apply("$json_text", arg)
		}
	}
	return args
}

// isTooFine reports whether a product has more digits after the point than a decimal can. Columns inferred from
// printed floats are like that, and would otherwise have no product at all.
func isTooFine(factors []Expr) bool {
	a, b := factors[0].Type(), factors[1].Type()
	return a.Kind == types.KindDecimal && b.Kind == types.KindDecimal && a.Scale+b.Scale > types.MaxDecimal
}

// UnknownFunction returns the error for a name that is none of known. Its hint is the counterpart of another
// dialect's function, or else the nearest name.
func UnknownFunction(name string, known []string, span usererr.Span) error {
	err := usererr.Invalidf(span, "function %q does not exist", name).Lacking("function")
	if instead := builtin.Instead(name); instead != "" {
		return err.WithHint("use %s", instead)
	}
	return err.Suggest(name, known)
}

func isUntypedLambda(e Expr) bool {
	_, ok := e.(*UntypedLambda)
	return ok
}

// candidate is an overload that fits a call's arguments.
type candidate struct {
	overload *function.Overload
	args     []Expr // with typed lambdas
	targets  []*types.Type
	result   *types.Type
	distance int
}

// ResolveWith is Resolve for a function that the user defined.
func ResolveWith(definition *function.Definition, args []Expr, span usererr.Span) (Expr, error) {
	var best *candidate
	for i := range definition.Overloads {
		found, err := match(&definition.Overloads[i], args)
		if err != nil {
			return nil, err
		}
		if found != nil && (best == nil || found.distance < best.distance) {
			if best = found; best.distance == 0 {
				break
			}
		}
	}
	if best == nil {
		return nil, mismatch(definition, args, span)
	}
	call := &Call{Name: definition.Name, T: best.result, Span: span, definition: definition, overload: best.overload}
	for i, arg := range best.args {
		if lambda, ok := arg.(*Lambda); ok {
			arg = &Lambda{Params: lambda.Params, Body: convert(lambda.Body, best.targets[i], span)}
		}
		call.Args = append(call.Args, convert(arg, best.targets[i], span))
	}
	if result := best.overload.Result; result != nil {
		var err error
		if call.T, err = result(siteOf(call.Args)); err != nil {
			return nil, usererr.At(err, span)
		}
	}
	return call, nil
}

func siteOf(args []Expr) *function.Site {
	site := &function.Site{Args: make([]*types.Type, len(args)), Constants: make([]*vec.Vector, len(args))}
	for i, arg := range args {
		site.Args[i] = arg.Type()
		if constant, ok := arg.(*Constant); ok {
			site.Constants[i] = constant.Value
		}
	}
	return site
}

// match returns nil if the overload does not fit. An error comes from the body of a lambda.
func match(overload *function.Overload, args []Expr) (*candidate, error) {
	signature, bindings := overload.Signature(), function.Bindings{}
	if !signature.Takes(len(args)) {
		return nil, nil
	}
	for i, arg := range args {
		pattern := signature.Param(i)
		lambda, isLambda := arg.(*UntypedLambda)
		if isLambda != pattern.IsLambda() || isLambda && len(lambda.Params) != len(pattern.Args)-1 ||
			!isLambda && !bindings.Match(pattern, arg.Type()) {
			return nil, nil
		}
	}
	found := &candidate{overload: overload, args: slices.Clone(args)}
	if fits, err := bindLambdas(signature, bindings, args, found.args); !fits {
		return nil, err
	}
	for i, arg := range found.args {
		pattern := signature.Param(i)
		if pattern.IsLambda() {
			pattern = pattern.Args[len(pattern.Args)-1]
		}
		target := bindings.Type(pattern, arg.Type())
		found.targets = append(found.targets, target)
		found.distance += function.Distance(arg.Type(), target)
	}
	found.result = bindings.Type(signature.Result, nil)
	return found, nil
}

// bindLambdas types each lambda of args into typed. A body may widen a parameter, as the state of reduce,
// and is then typed again.
func bindLambdas(signature function.Signature, bindings function.Bindings, args, typed []Expr) (fits bool, err error) {
	for i := 0; i < len(args); i++ {
		untyped, ok := args[i].(*UntypedLambda)
		if !ok {
			continue
		}
		patterns, before, lambda := signature.Param(i).Args, maps.Clone(bindings), &Lambda{}
		for p, name := range untyped.Params {
			lambda.Params = append(lambda.Params, &Param{Name: name, T: bindings.Type(patterns[p], nil)})
		}
		if lambda.Body, err = untyped.Bind(lambda.Params); err != nil {
			return false, err
		}
		if !bindings.Match(patterns[len(patterns)-1], lambda.Type()) {
			return false, nil
		}
		typed[i] = lambda
		for name, was := range before {
			if !was.Equal(bindings[name]) {
				i = -1
			}
		}
	}
	return true, nil
}
