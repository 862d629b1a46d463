package bind

import (
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
)

func (b *binder) setOp(x *ast.SetOp, outer *scope) (*relation, error) {
	operands, left := []ast.QueryBody{x.Right}, x.Left
	for x.Op == ast.Union {
		chain, ok := left.(*ast.SetOp)
		if !ok || chain.Op != ast.Union || chain.All != x.All {
			break
		}
		operands, left = append(operands, chain.Right), chain.Left
	}
	var parts []*relation
	for _, operand := range slices.Backward(append(operands, left)) {
		part, err := b.body(operand, outer)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	common, err := b.commonTypes(x, parts)
	if err != nil {
		return nil, err
	}
	inputs, err := b.convertAll(x, parts, common)
	if err != nil {
		return nil, err
	}
	var n plan.Node
	if x.Op == ast.Union {
		n = &plan.Union{Base: plan.On(inputs...), Out: b.columnsLike(parts[0], common)}
	} else if n, err = b.compareSets(x, inputs[0], inputs[1]); err != nil {
		return nil, err
	}
	columns := n.Columns()[:len(common)]
	if !x.All {
		n = distinctRows(n, columns)
	}
	return &relation{node: n, fields: fieldsOf(columns)}, nil
}

func distinctRows(n plan.Node, columns []plan.Column) plan.Node {
	// An inferred table may have no columns, and an aggregate with no keys would make up a row.
	if len(columns) == 0 {
		return &plan.Limit{Base: plan.On(n), Count: 1}
	}
	return rel.Distinct(n, columns)
}

// compareSets keeps the left rows that the right has, or lacks. For ALL, equal rows are numbered to tell them apart.
func (b *binder) compareSets(x *ast.SetOp, left, right plan.Node) (plan.Node, error) {
	if x.All {
		number, err := aggregate.Resolve("row_number", nil)
		if err != nil {
			return nil, err
		}
		numbered := func(n plan.Node) plan.Node {
			return &plan.Over{
				Base: plan.On(n), Partition: rel.IDs(n.Columns()), Added: []plan.Column{b.NewColumn("copy", number.Result)},
				Calls: []plan.OverCall{{Call: plan.Call{Func: number}, End: plan.Bound{Kind: ast.CurrentRow}}},
			}
		}
		left, right = numbered(left), numbered(right)
	}
	kind := plan.Semi
	if x.Op == ast.Except {
		kind = plan.Anti
	}
	return rel.Join(kind, left, right, rel.SameValues(left.Columns(), right.Columns())...), nil
}

// commonTypes returns, for each column, the type that fits it in every part.
func (b *binder) commonTypes(x *ast.SetOp, parts []*relation) ([]*types.Type, error) {
	return b.widen(x, "the parts of "+string(x.Op), rel.Map(parts, func(r *relation) []*types.Type { return typesOf(only(r.fields, shown)) }))
}

func (b *binder) widen(at ast.Node, what string, rows [][]*types.Type) ([]*types.Type, error) {
	common := slices.Clone(rows[0])
	for _, row := range rows[1:] {
		if len(row) != len(common) {
			return nil, b.errorf(at, "%s have different numbers of columns: %d and %d", what, len(common), len(row))
		}
		for i, t := range row {
			wider, ok := expr.CommonType(common[i], t)
			if !ok {
				return nil, b.errorf(at, "%s have incompatible types in column %d: %s and %s", what, i+1, common[i], t)
			}
			common[i] = wider
		}
	}
	return common, nil
}

// columnsLike returns new columns with the names of a relation's.
func (b *binder) columnsLike(r *relation, as []*types.Type) []plan.Column {
	columns := make([]plan.Column, len(as))
	for i, f := range only(r.fields, shown) {
		columns[i] = b.NewColumn(f.name, as[i])
	}
	return columns
}

// convertAll returns for each part a projection of exactly its shown columns, in the given types.
func (b *binder) convertAll(at ast.Node, parts []*relation, to []*types.Type) ([]plan.Node, error) {
	nodes := make([]plan.Node, len(parts))
	for i, part := range parts {
		b.readWhole(part.fields)
		exprs := valuesOf(only(part.fields, shown))
		if err := b.convert(at, exprs, to); err != nil {
			return nil, err
		}
		nodes[i] = rel.Project(part.node, exprs, b.columnsLike(part, to))
	}
	return nodes, nil
}

func (b *binder) convert(at ast.Node, exprs []expr.Expr, to []*types.Type) (err error) {
	for i := range exprs {
		if exprs[i], err = expr.Cast(exprs[i], to[i], at.Span()); err != nil {
			return err
		}
	}
	return nil
}
