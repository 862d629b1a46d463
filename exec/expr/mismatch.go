package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

func typeList(args []Expr, separator string) string {
	names := make([]string, len(args))
	for i, arg := range args {
		if names[i] = arg.Type().String(); isUntypedLambda(arg) {
			names[i] = "function"
		}
	}
	return strings.Join(names, separator)
}

// mismatch is the error for arguments that fit no overload.
func mismatch(definition *function.Definition, args []Expr, span usererr.Span) error {
	name := definition.Name
	if public, isClauseForm := strings.CutPrefix(name, "$"); isClauseForm {
		return usererr.Invalidf(span, "%s does not take (%s)", strings.Replace(public, "json_text", "FORMAT JSON", 1), typeList(args[:min(2, len(args))], ", "))
	}
	if definition.Description == "" {
		err := usererr.Invalidf(span, "cannot apply %s to %s", name, typeList(args, " and "))
		if hint := operatorHint(name, args[0].Type(), args[len(args)-1].Type()); hint != "" {
			return err.WithHint("%s", hint)
		}
		return withCastHint(err, args)
	}
	err := usererr.Invalidf(span, "%s does not take (%s)", name, typeList(args, ", "))
	if hint := cmp.Or(functionHint(name, args), conversionHint(definition, args)); hint != "" {
		return err.WithHint("%s", hint)
	}
	var forms, sameCount []string
	for _, overload := range definition.Overloads {
		signature := overload.Signature()
		if forms = append(forms, name+"("+signature.Arguments()+")"); signature.Takes(len(args)) {
			sameCount = append(sameCount, forms[len(forms)-1])
		}
	}
	if sameCount != nil {
		forms = sameCount
	}
	return err.WithHint("use %s", strings.Join(forms, " or "))
}

// operatorHint says what was probably meant by an operator that other dialects have for these types, or "".
func operatorHint(op string, a, b *types.Type) string {
	isText, isTime := a.Kind == types.KindVarchar, a.IsTimestamp() || a.Kind == types.KindDate
	switch {
	case strings.HasSuffix(op, "LIKE"):
		return "it compares text; convert with CAST(… AS varchar)"
	case op == OpSubscript && (isText || a.Kind == types.KindJSON):
		return "read JSON with json_extract_scalar(json, '$.name')"
	case op == OpConcat && (isText || b.Kind == types.KindVarchar) && !a.IsNested() && !b.IsNested():
		return "it joins text; convert with CAST(… AS varchar)"
	case op == OpAdd && isText && b.Kind == types.KindVarchar:
		return "join text with ||"
	case isTime && b.IsNumber() && (op == OpAdd || op == OpSub):
		return "give the unit, as in INTERVAL '1' DAY or date_add('day', n, time)"
	case isTime && b.IsNumber():
		return "convert the number with from_unixtime(seconds)"
	case a.Kind == types.KindBoolean && b.IsNumber():
		return "a boolean is TRUE or FALSE; CAST(… AS integer) makes it a number"
	}
	return ""
}

// functionHint is operatorHint for a function.
func functionHint(name string, args []Expr) string {
	switch {
	case len(args) == 0:
	case name == "length" && args[0].Type().IsNested():
		return "use cardinality(array)"
	case name == "contains" && args[0].Type().Kind == types.KindVarchar:
		return "for text, use strpos(text, part) > 0 or LIKE"
	case name == "map" && !args[0].Type().IsNested():
		return "give all the keys and then all the values, as in map(ARRAY['a', 'b'], ARRAY[1, 2])"
	}
	return ""
}

// conversions are those that a call most often lacks.
var conversions = []struct {
	applies func(*types.Type) bool
	to      *types.Type
	written string
}{
	{func(t *types.Type) bool { return t.Kind == types.KindVarchar }, types.Varbinary, "to_utf8(…)"},
	{func(t *types.Type) bool { return t.Kind == types.KindVarbinary }, types.Varchar, "from_utf8(…)"},
	{func(t *types.Type) bool { return t.Kind == types.KindJSON }, types.Varchar, "CAST(… AS varchar)"},
	{func(t *types.Type) bool { return t.IsNumber() }, types.Varchar, "CAST(… AS varchar)"},
	{func(t *types.Type) bool { return t.IsNumber() && !t.IsFloat() }, types.Integer, "CAST(… AS integer)"},
}

// conversionHint names the conversion of one argument that makes a call fit, or returns "".
func conversionHint(definition *function.Definition, args []Expr) string {
	const mostTried = 10
	if len(args) > mostTried || slices.ContainsFunc(args, isUntypedLambda) {
		return ""
	}
	for _, conversion := range conversions {
		for i, arg := range args {
			if !conversion.applies(arg.Type()) {
				continue
			}
			changed := slices.Replace(slices.Clone(args), i, i+1, Expr(Null(conversion.to)))
			if slices.ContainsFunc(definition.Overloads, func(overload function.Overload) bool {
				found, _ := match(&overload, changed) // Only a lambda gives an error.
				return found != nil
			}) {
				return fmt.Sprintf("convert argument %d with %s", i+1, conversion.written)
			}
		}
	}
	return ""
}

// withCastHint says how to mend the commonest mismatch: text beside a value of another type.
func withCastHint(err *usererr.Error, args []Expr) error {
	if slices.ContainsFunc(args, func(e Expr) bool { return e.Type().Kind == types.KindJSON }) {
		return err.WithHint("convert the JSON with TRY_CAST(… AS varchar) or TRY_CAST(… AS double)")
	}
	isText := func(e Expr) bool { return e.Type().Kind == types.KindVarchar }
	text := slices.IndexFunc(args, isText)
	other := slices.IndexFunc(args, func(e Expr) bool { return !isText(e) && e.Type().Kind != types.KindUnknown })
	if text < 0 || other < 0 || args[other].Type().IsNested() {
		return err
	}
	t := args[other].Type()
	if constant, ok := args[text].(*Constant); ok && (t.IsTimestamp() || t.Kind == types.KindDate) {
		keyword, _, _ := strings.Cut(t.Kind.String(), " ")
		return err.WithHint("write %s %s", strings.ToUpper(keyword), constant)
	}
	return err.WithHint("convert one side with CAST(… AS %s) or CAST(… AS varchar)", t)
}
