package flink

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
)

// maxProgram keeps a program within what Java allows a constant, which is what Flink compiles it to.
const maxProgram = 60_000

// step returns a call of one of the functions that only the translator uses. The connector's class Steps has them.
func step(name string, result *types.Type, args ...expr.Expr) expr.Expr {
	return &expr.Call{Name: stepPrefix + name, T: result, Args: args}
}

const stepPrefix = "$"

func whole(n int64) expr.Expr { return expr.Int(types.BigInt, n) }

// cast converts between types that are known to allow it.
func cast(x expr.Expr, to *types.Type) expr.Expr {
	if x.Type().Equal(to) {
		return x
	}
	return step(expr.OpCast, to, x)
}

// writer writes an expression as the connector's class Program reads it.
type writer struct {
	*translator
	// slots has the program's columns, then the parameters of its lambdas.
	columns []int
	params  []*expr.Param
}

// program returns the text of an expression that takes the given ones of a relation's columns.
func (t *translator) program(x expr.Expr, fields []plan.Column, columns []int) string {
	w := &writer{translator: t, columns: columns}
	text := jsonList(t.writtenType(rowOf(pick(fields, columns))), w.node(x))
	if len(text) > maxProgram {
		t.refuse("an expression as long as %.40s…", x)
	}
	return text
}

func (w *writer) node(x expr.Expr) string {
	head := func(name string) []string { return []string{jsonText(name), w.writtenType(x.Type())} }
	switch x := x.(type) {
	case *expr.Column:
		return fmt.Sprint(slices.Index(w.columns, x.Index))
	case *expr.Param:
		// A lambda that was inlined twice has the same parameters both times.
		for i, param := range slices.Backward(w.params) {
			if param == x {
				return fmt.Sprint(len(w.columns) + i)
			}
		}
	case *expr.Constant:
		return w.constant(x)
	case *expr.Field:
		return jsonList(append(head("FIELD"), w.node(x.X), w.node(whole(int64(x.Index))))...)
	case *expr.Lambda:
		var params []plan.Column
		for _, param := range x.Params {
			params, w.params = append(params, plan.Column{Name: param.Name, Type: param.T}), append(w.params, param)
		}
		return jsonList(`"->"`, w.writtenType(rowOf(params)), w.node(x.Body))
	case *expr.Call:
		name, isStep := strings.CutPrefix(x.Name, stepPrefix)
		if !isStep {
			w.checkCall(x)
		}
		parts := head(name)
		for _, arg := range x.Args {
			parts = append(parts, w.node(arg))
		}
		return jsonList(parts...)
	}
	w.refuse("the expression %s", x)
	return ""
}

func (w *writer) constant(c *expr.Constant) string {
	var text string
	v, of := c.Value, c.Type()
	items := func(child int) (values []expr.Expr) {
		for from, to := v.List(0); from < to; from++ {
			values = append(values, expr.ValueAt(v.Children[child], from))
		}
		return values
	}
	switch {
	case c.IsNull():
		return jsonList(`"CONST"`, w.writtenType(of), "null")
	case of.Kind == types.KindArray:
		return w.node(step(expr.OpArray, of, items(0)...))
	case of.Kind == types.KindMap:
		return w.node(step("map", of, step(expr.OpArray, types.Array(of.Key()), items(0)...), step(expr.OpArray, types.Array(of.Element()), items(1)...)))
	case of.Kind == types.KindRow:
		var fields []expr.Expr
		for _, child := range v.Children {
			fields = append(fields, expr.ValueAt(child, 0))
		}
		return w.node(step(expr.OpRow, of, fields...))
	case of.Kind == types.KindVarbinary:
		text = base64.StdEncoding.EncodeToString([]byte(v.Strs[0]))
	case isInterval(of):
		text = fmt.Sprint(v.Ints[0])
	default:
		text = scalar.Text(v, 0)
	}
	return jsonList(`"CONST"`, w.writtenType(of), jsonText(text))
}

// value returns the SQL for an expression over a relation. If the expression fails, so does the job.
func (t *translator) value(x expr.Expr, in relation) string {
	if column, ok := x.(*expr.Column); ok {
		return in.columns[column.Index]
	}
	return t.run("Value", x, in, expr.Columns(x))
}

// run returns a call of one of the connector's Functions.
func (t *translator) run(class string, x expr.Expr, in relation, columns []int, more ...string) string {
	return t.own("Functions$"+class, slices.Concat([]string{quote(t.program(x, in.fields, columns))}, pick(in.columns, columns), more)...)
}

// keep returns the SQL for a condition, which makes a dead letter of a row for which it fails.
func (t *translator) keep(condition expr.Expr, in relation) string {
	return t.run("Keep", condition, in, upTo(len(in.columns)), quote(in.origin.table.Name), quote(in.origin.subscription))
}

func (t *translator) condition(x expr.Expr, in relation) string {
	if canFail(x) {
		return t.keep(x, in)
	}
	return t.value(x, in)
}

// guarded returns the SQL for values, and the conditions that make a dead letter of a row for which one fails.
// Flink may compute a value before it tests those, so a value that fails is NULL.
func (t *translator) guarded(list []expr.Expr, in relation) (values, guards []string) {
	var failing []expr.Expr
	for _, x := range list {
		if canFail(x) {
			failing, x = append(failing, x), step(expr.OpTry, x.Type(), x)
		}
		values = append(values, t.value(x, in))
	}
	for some := range slices.Chunk(failing, mostInOneGuard) {
		guards = append(guards, t.keep(step("SUCCEEDS", types.Boolean, some...), in))
	}
	return values, guards
}

// mostInOneGuard keeps the guard of a wide row within maxProgram.
const mostInOneGuard = 32

func canFail(x expr.Expr) bool {
	if call, ok := x.(*expr.Call); ok && call.Name == stepPrefix+expr.OpCast {
		return true
	} else if ok && strings.HasPrefix(call.Name, stepPrefix) {
		return slices.ContainsFunc(call.Args, canFail)
	}
	return expr.CanFail(x)
}

// own returns a call of one of the connector's functions, by its class.
func (t *translator) own(class string, args ...string) string {
	t.functions[class] = true
	return functionName(class) + "(" + strings.Join(args, ", ") + ")"
}

func functionName(class string) string {
	_, name, _ := strings.Cut(class, "$")
	return "pulsq_" + strings.ToLower(name)
}
