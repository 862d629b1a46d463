package exec

import (
	"context"
	"strconv"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

func (st *Statement) prepareExecute(ctx context.Context, tree *ast.Execute) error {
	for _, x := range tree.Using {
		value, err := st.constant(ctx, x)
		if err != nil {
			return err
		}
		st.arguments = append(st.arguments, value)
	}
	inner, err := st.preparedTree(tree.Name, tree.Immediate)
	if err != nil {
		return err
	}
	if n := countParameters(inner); n != len(tree.Using) {
		return usererr.Invalidf(tree.Span(), "USING gives %d values, and the statement takes %d", len(tree.Using), n)
	}
	return st.prepare(ctx, inner)
}

// preparedTree returns a prepared statement, or the one in a string, and makes its text this statement's own.
func (st *Statement) preparedTree(name ast.Ident, immediate *ast.Literal) (ast.Statement, error) {
	if immediate != nil {
		st.source = Source{Text: immediate.Text, Span: usererr.Span{End: len(immediate.Text)}}
	} else {
		defined, err := st.scope.lookUp(preparedObject, ast.Name{name})
		if err != nil {
			return nil, err
		}
		st.source = defined.source
	}
	inner, err := st.texts.parse(st.source)
	if err != nil {
		return nil, err
	}
	if prepared, ok := inner.(*ast.Prepare); ok && immediate == nil {
		inner = prepared.Statement
	}
	switch inner.(type) {
	case *ast.Execute, *ast.Prepare, *ast.DescribePrepared:
		return nil, usererr.Invalidf(inner.Span(), "this statement cannot be prepared")
	}
	st.source.Span = shifted(inner.Span(), -st.texts.place(st.source))
	return inner, nil
}

func countParameters(tree ast.Statement) (n int) {
	ast.Inspect(tree, func(node ast.Node) bool {
		if param, ok := node.(*ast.Param); ok && param.Name == "" {
			n = max(n, param.Index+1)
		}
		return true
	})
	return n
}

// prepareDescribePrepared gives the columns that Trino gives. Parameters take their types from their values,
// so until then they are unknown.
func (st *Statement) prepareDescribePrepared(ctx context.Context, tree *ast.DescribePrepared) error {
	inner, err := st.preparedTree(tree.Name, nil)
	if err != nil {
		return err
	}
	var rows [][]string
	l := listing{columns: textColumns("Position", "Type"), rows: func(context.Context) ([][]string, error) { return rows, nil }}
	l.columns[0].Type = types.BigInt
	for i := range countParameters(inner) {
		st.arguments = append(st.arguments, expr.Null(types.Unknown))
		rows = append(rows, []string{strconv.Itoa(i), types.Unknown.String()})
	}
	if !tree.Output {
		return st.list(l)
	}
	if err := st.prepare(ctx, inner); err != nil {
		return err
	}
	rows = nil
	for _, c := range st.Result.Columns {
		rows = append(rows, []string{c.Name, "", "", "", c.Type.String(), "0", "false"})
	}
	l.columns = textColumns("Column Name", "Catalog", "Schema", "Table", "Type", "Type Size", "Aliased")
	l.columns[5].Type, l.columns[6].Type = types.BigInt, types.Boolean
	st.Defines, st.Writes, st.Write = false, false, nil
	return st.list(l)
}
