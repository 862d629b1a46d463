package bind

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
)

// reference binds any expression as a field, which has a name if the expression ends in one.
func (c site) reference(x ast.Expr) (f field, err error) {
	var rest ast.Name
	switch x := x.(type) {
	case *ast.Column:
		if f, rest, err = c.find(x.Name); err == nil {
			f.x = c.remember(f.x, x)
		}
	case *ast.Field:
		f, err = c.reference(x.X)
		rest = ast.Name{x.Name}
	case *ast.Subscript:
		f.x, err = c.subscript(x)
	default:
		f.x, err = c.bind(x)
	}
	f = field{name: f.name, x: f.x, origin: f.origin}
	for ; err == nil && len(rest) > 0; rest = rest[1:] {
		f, err = c.member(f, rest)
	}
	return f, err
}

// remember notes where a column was named.
func (b *binder) remember(x expr.Expr, at ast.Node) expr.Expr {
	if column, ok := x.(*expr.Column); ok {
		column = new(*column)
		b.written[column] = at
		return column
	}
	return x
}

// member returns the field of parent that starts path.
func (c site) member(parent field, path ast.Name) (field, error) {
	name, t := path[0], parent.x.Type()
	if t.Kind == types.KindJSON {
		x, err := expr.Resolve("json_extract", []expr.Expr{parent.x, jsonPath(name.Text)}, name.Span())
		return field{name: name.Text, x: x}, err
	}
	err := c.errorf(name, "a value of type %s has no field %q", t, name.Text)
	switch t.Kind {
	case types.KindVarchar:
		if err.Hint = "if it holds JSON, use json_extract_scalar(text, '$." + name.Text + "')"; parent.name == catalog.ColProperties {
			err.Hint = propertyHint
		}
	case types.KindMap:
		return field{}, err.WithHint("read a map with a subscript, as in m['%s']", name.Text)
	case types.KindArray:
		return field{}, err.WithHint("pick an element, as in a[1].%s, or use UNNEST", name.Text)
	case types.KindRow:
		names := rel.Map(t.Fields, func(f types.Field) string { return f.Name })
		switch matches := (catalog.Name{Text: name.Text}).Match(names); len(matches) {
		case 0:
			err = c.errorf(name, "field %q does not exist", name.Text).Suggest(name.Text, names)
		case 1:
			return memberAt(parent, matches[0]), nil
		default:
			return field{}, c.errorf(name, "field %q is ambiguous", name.Text)
		}
	}
	if parent.origin == nil {
		return field{}, err
	}
	return field{}, &plan.UnknownField{Err: err, Candidates: []plan.FieldPath{*below(parent.origin, texts(path)...)}}
}

func memberAt(parent field, i int) field {
	name := parent.x.Type().Fields[i].Name
	return field{name: name, x: &expr.Field{X: parent.x, Index: i}, origin: below(parent.origin, name)}
}

func below(origin *plan.FieldPath, names ...string) *plan.FieldPath {
	if origin == nil {
		return nil
	}
	return &plan.FieldPath{Table: origin.Table, Path: slices.Concat(origin.Path, names)}
}

// jsonPath returns the path of one member of an object.
func jsonPath(member string) expr.Expr {
	return expr.Text(`$["` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(member) + `"]`)
}
