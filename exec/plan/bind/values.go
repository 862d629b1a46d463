package bind

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

func (b *binder) values(x *ast.Values, outer *scope) (*relation, error) {
	rows := make([][]expr.Expr, len(x.Rows))
	for i, row := range x.Rows {
		var err error
		if rows[i], err = b.in(outer, "VALUES").bindAll(row); err != nil {
			return nil, err
		}
		if i < len(x.Bare) && x.Bare[i] && rows[i][0].Type().Kind == types.KindRow {
			rows[i] = valuesOf(members(field{x: rows[i][0]}))
		}
	}
	common, err := b.widen(x, "the rows of VALUES", rel.Map(rows, func(row []expr.Expr) []*types.Type { return rel.Map(row, expr.Expr.Type) }))
	if err != nil {
		return nil, err
	}
	columns := rel.Map(common, func(t *types.Type) plan.Column { return b.NewColumn("", t) })
	// A run of constant rows is one input; any other row is an input of its own.
	var inputs []plan.Node
	var run *vec.Batch
	for _, row := range rows {
		if err := b.convert(x, row, common); err != nil {
			return nil, err
		}
		row = rel.Map(row, func(x expr.Expr) expr.Expr { return expr.Fold(x, b.Env) })
		if slices.ContainsFunc(row, func(x expr.Expr) bool { return !rel.IsConstant(x) }) {
			n, err := b.supply(rel.OneRow(), row...)
			if err != nil {
				return nil, err
			}
			inputs, run = append(inputs, rel.Project(n, row, b.Fresh(columns))), nil
			continue
		}
		if run == nil {
			run = vec.NewBatch(common)
			values := &plan.Values{Rows: run, Out: b.Fresh(columns)}
			inputs = append(inputs, rel.Pick(values, values.Out))
		}
		for i, x := range row {
			constant, _ := x.(*expr.Constant)
			run.Cols[i].AppendRow(constant.Value, 0)
		}
		run.EndRow(vec.Insert)
	}
	n := inputs[0]
	if len(inputs) > 1 {
		n = &plan.Union{Base: plan.On(inputs...), Out: columns}
	}
	return &relation{node: n, fields: fieldsOf(n.Columns())}, nil
}
