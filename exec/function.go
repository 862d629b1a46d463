package exec

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/expr/jsudf"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/bind"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Functions lists the built-in functions of every kind, by name.
func Functions() []expr.FunctionInfo {
	all := slices.Concat(expr.Functions(), aggregate.Functions())
	slices.SortStableFunc(all, func(a, b expr.FunctionInfo) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (st *Statement) prepareCreateFunction(ctx context.Context, tree *ast.CreateFunction) error {
	if name := keyOf(ast.FunctionObject, tree.Name.Last().Text).name; expr.IsReserved(name) || aggregate.IsAggregate(name) || aggregate.IsWindow(name) {
		return usererr.Invalidf(tree.Name.Span(), "%s is a built-in function", name).WithHint("choose another name")
	}
	if tree.Body == nil && tree.Language != "javascript" {
		return usererr.Invalidf(tree.Span(), "language %q is not supported", tree.Language).WithHint("use RETURN and an expression, or LANGUAGE JAVASCRIPT")
	}
	if tree.Body == nil && st.session.guest {
		// One allocation in JavaScript could take all of the server's memory.
		return usererr.Invalidf(tree.Span(), "JavaScript functions cannot be created through the server").WithHint("its operator can define them with --init")
	}
	if _, err := functionOf(tree); err != nil {
		return err
	}
	if err := st.define(ast.FunctionObject, tree.Name, tree, tree.OrReplace, tree.IfNotExists); err != nil {
		return err
	}
	// Calling the function with a column for each parameter checks its body.
	call := &ast.Call{Pos: ast.Pos{At: tree.Name.Span()}, Name: tree.Name[0]}
	var columns []plan.Column
	for _, param := range tree.Params {
		t, err := expr.TypeOf(param.Type)
		if err != nil {
			return err
		}
		columns = append(columns, plan.Column{Name: param.Name.Text, Type: t})
		call.Args = append(call.Args, columnRef(param.Name))
	}
	_, err := bind.Expression(ctx, call, columns, st.bindOptions(st.newResolver()))
	return err
}

// Function implements bind.Resolver.
func (r *resolver) Function(name string) *bind.Function {
	defined := r.statement.scope.find(ast.FunctionObject, name)
	if defined == nil {
		return nil
	}
	tree, _ := r.statement.texts.parse(defined.source) // it was checked when it was defined
	created, _ := tree.(*ast.CreateFunction)
	function, _ := functionOf(created)
	return function
}

func functionOf(tree *ast.CreateFunction) (*bind.Function, error) {
	if tree.Body != nil {
		return &bind.Function{SQL: tree}, nil
	}
	external, err := jsudf.Declare(tree)
	return &bind.Function{External: external}, err
}

// functionRows lists what can be called, a row for each signature, in the order of functionColumns.
func (s *scope) functionRows() (rows [][]string) {
	for _, f := range Functions() {
		for _, signature := range f.Signatures {
			rows = append(rows, []string{f.Name, signature.Result, signature.Arguments, f.Kind, strconv.FormatBool(f.Deterministic), f.Description, f.Example})
		}
	}
	for _, name := range s.names(ast.FunctionObject) {
		texts := texts{main: s.find(ast.FunctionObject, name).source}
		tree, _ := texts.parse(texts.main)
		if created, ok := tree.(*ast.CreateFunction); ok {
			arguments := strings.Join(rel.Map(created.Params, func(param ast.TypeField) string { return typeText(param.Type) }), ", ")
			rows = append(rows, []string{name, typeText(created.Returns), arguments, "scalar", strconv.FormatBool(!created.NotDeterministic), "Defined in this session.", ""})
		}
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	return rows
}

func typeText(written *ast.Type) string {
	t, err := expr.TypeOf(written)
	if err != nil {
		return written.Name
	}
	return t.String()
}
