package exec

import (
	"maps"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Param implements bind.Resolver.
func (r *resolver) Param(param *ast.Param) (*expr.Constant, error) {
	if param.Name == "" {
		if param.Index >= len(r.statement.arguments) {
			return nil, usererr.Invalidf(param.Span(), "parameter %d has no value", param.Index+1).
				WithHint("use EXECUTE … USING, or write :name and give --param name=value")
		}
		return r.statement.arguments[param.Index], nil
	}
	if r.isGuest() {
		return nil, usererr.Invalidf(param.Span(), "named parameters cannot be used through the server").WithHint("write ?, and prepare the statement")
	}
	params := r.statement.session.config.Params
	text, ok := params[param.Name]
	if !ok {
		return nil, usererr.Invalidf(param.Span(), "parameter :%s has no value", param.Name).
			WithHint("give --param %s=VALUE", param.Name).Suggest(param.Name, slices.Collect(maps.Keys(params)))
	}
	if t := apparentType(text); t != nil && !r.textParams[param.Name] {
		if value := vec.New(t); scalar.ParseInto(value, text, r.statement.scope.settings.TimeZone) {
			if !slices.Contains(r.typedParams, param.Name) {
				r.typedParams = append(r.typedParams, param.Name)
			}
			return &expr.Constant{Value: value}, nil
		}
	}
	return expr.Text(strings.ToValidUTF8(text, "\uFFFD")), nil
}

// apparentType returns the type other than VARCHAR that a parameter's text looks like, or nil.
// Text such as 007, which a number would not give back, stays text.
func apparentType(text string) *types.Type {
	digits := strings.TrimPrefix(text, "-")
	padded := len(digits) > 1 && digits[0] == '0' && digits[1] != '.'
	_, isInteger := scalar.ParseInt(text)
	precision, scale, isDecimal := scalar.DecimalShape(text)
	_, isDate := scalar.ParseDate(text)
	timestamp, isTimestamp := scalar.ParseTimestamp(text)
	switch {
	case text == "true" || text == "false":
		return types.Boolean
	case padded || strings.HasPrefix(text, "+"):
		return nil
	case isInteger:
		return types.BigInt
	case isDecimal && precision <= types.MaxDecimal && !strings.ContainsAny(text, "eE"):
		return types.Decimal(max(precision, 1), scale)
	case isDate:
		return types.Date
	case isTimestamp && timestamp.HasZone:
		return types.TimestampTZ(max(timestamp.Digits, 3))
	case isTimestamp:
		return types.Timestamp(max(timestamp.Digits, 3))
	}
	return nil
}

// maxParamTrials bounds the search for the parameters that are meant as text.
const maxParamTrials = 64

// withFittingParams calls try until it accepts the types of the parameters, taking more and more of them as text.
// If it never does, the first error stands.
func (r *resolution) withFittingParams(try func() error) error {
	first := try()
	if !usererr.Is(first, usererr.Invalid) || isAboutTables(first) {
		return first
	}
	before := r.textParams
	for trial := 1; trial < min(1<<min(len(r.typedParams), 16), maxParamTrials); trial++ {
		r.textParams = map[string]bool{}
		for i, name := range r.typedParams {
			r.textParams[name] = trial>>i&1 == 1
		}
		if err := try(); err == nil || isAboutTables(err) {
			return err
		}
	}
	r.textParams = before
	return first
}
