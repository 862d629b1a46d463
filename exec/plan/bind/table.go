package bind

import (
	"path/filepath"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
)

func (b *binder) table(t ast.Table, outer *scope) (*relation, error) {
	switch t := t.(type) {
	case *ast.TableName:
		return b.namedTable(t.Name, outer)
	case *ast.File:
		table, err := outer.resolver.File(b.ctx, t.Path)
		if err != nil {
			return nil, b.placed(err, t)
		}
		stem, _, _ := strings.Cut(filepath.Base(t.Path), ".")
		return b.read(table).qualify(stem), nil
	case *ast.Derived:
		return b.query(t.Query, outer)
	case *ast.Unnest:
		return b.unnest(t, rel.OneRow(), outer, false)
	case *ast.TableCall:
		return b.tableCall(t, outer)
	case *ast.Aliased:
		r, err := b.table(t.Table, outer)
		if err != nil {
			return nil, err
		}
		return r, b.alias(r, t)
	case *ast.Sample:
		return b.sample(t, outer)
	case *ast.Join:
		return b.join(t, outer)
	case *ast.MatchRecognize:
		return b.matchRecognize(t, outer)
	}
	return nil, b.errorf(t, "FOR SYSTEM_TIME AS OF can only be used on the right side of a JOIN or LEFT JOIN")
}

// alias applies an alias, which may be nil.
func (b *binder) alias(r *relation, alias *ast.Aliased) error {
	if alias == nil {
		return nil
	}
	r.fields = without(r.fields, qualified)
	return b.rename(r.qualify(alias.Alias.Text), alias.Columns)
}

func (b *binder) namedTable(name ast.Name, outer *scope) (*relation, error) {
	if q := outer.namedQuery(name); q != nil {
		return q.use().qualify(name[0].Text), nil
	}
	found, err := outer.resolver.Relation(b.ctx, name)
	if err != nil {
		return nil, b.placed(err, name)
	}
	own := &scope{resolver: outer.resolver}
	if found.Resolver != nil {
		own.resolver = found.Resolver
	}
	var r *relation
	switch {
	case found.View != nil:
		err = b.expand("view", name, name.String(), func() (err error) {
			if r, err = b.query(found.View.Query, own); err != nil {
				return err
			}
			return b.rename(r, found.View.Columns)
		})
	case found.Declared != nil:
		err = b.expand("table", name, name.String(), func() (err error) {
			r, err = b.declaredTable(found.Table, found.Declared, own)
			return err
		})
	default:
		r = b.read(found.Table)
	}
	if err != nil {
		return nil, err
	}
	return r.qualify(texts(name)...), nil
}

func (b *binder) read(table *catalog.Table) *relation {
	scan, r := b.scan(table)
	return b.withColumns(scan, r.fields)
}

// scan reads every column of a table; the optimiser drops those that are not used. Some fields may be computed.
func (b *binder) scan(table *catalog.Table) (*plan.Scan, *relation) {
	scan := &plan.Scan{Table: table}
	scan.Live = b.Follow && (table.Growth == catalog.Live || table.Growth == catalog.Appendable && !b.SnapshotFiles)
	for i, c := range table.Columns {
		scan.Fields = append(scan.Fields, catalog.Field{Column: i, Type: c.Type})
		scan.Out = append(scan.Out, b.NewColumn(c.Name, c.Type))
	}
	r := &relation{node: scan}
	var whole expr.Expr
	var origin *plan.FieldPath
	if at := table.Column(catalog.ColRecord); at >= 0 && table.Columns[at].Visibility == catalog.Hidden {
		whole = rel.Read(scan.Out[at])
		r.fields = append(r.fields, field{name: catalog.ColRecord, role: record, x: whole, inRecord: whole})
	}
	if table.Inference != nil {
		origin = &plan.FieldPath{Table: table}
		r.fields = append(r.fields, field{role: opening, origin: origin, inRecord: whole})
	}
	for i, c := range table.Columns {
		f := field{name: c.Name, x: b.unzoned(b.zoned(rel.Read(scan.Out[i])))}
		switch c.Visibility {
		case catalog.Visible:
			f.origin, f.inRecord = below(origin, c.Name), whole
		case catalog.Internal:
			f.role = internal
		case catalog.Hidden:
			f.role = hidden
		}
		r.fields = append(r.fields, f)
	}
	if at := table.Column(catalog.ColError); at >= 0 && table.Columns[at].Visibility == catalog.Internal {
		r.fields = append(r.fields, field{name: catalog.ColError, role: failure, x: rel.Read(scan.Out[at])})
	}
	return scan, r
}

func (b *binder) sample(t *ast.Sample, outer *scope) (*relation, error) {
	r, err := b.table(t.Table, outer)
	if err != nil {
		return nil, err
	}
	percent, err := b.in(outer, "TABLESAMPLE").constant(t.Percent)
	if err != nil {
		return nil, err
	}
	hundred := expr.Int(types.Integer, 100)
	if percent.IsNull() || !percent.Type().IsNumber() || isNegative(percent) ||
		expr.IsTrue(expr.Fold(rel.Op(expr.OpGt, percent, hundred), b.Env)) {
		return nil, b.errorf(t.Percent, "TABLESAMPLE needs a percentage from 0 to 100")
	}
	r.node = rel.Filter(r.node, rel.Op(expr.OpLt, rel.Op(expr.OpMul, rel.Op("random"), hundred), percent))
	return r, nil
}

// unnest expands lists for each row of input. The relation's fields are only the new ones.
func (b *binder) unnest(t *ast.Unnest, input plan.Node, s *scope, outer bool) (*relation, error) {
	lists, err := b.in(s, "UNNEST").bindAll(t.Args)
	if err != nil {
		return nil, err
	}
	var added []plan.Column
	for i, list := range lists {
		parts := list.Type().Fields
		switch kind := list.Type().Kind; {
		case kind == types.KindJSON:
			return nil, b.errorf(t.Args[i], "UNNEST needs an array or a map, not json").WithHint("cast it, as in CAST(x AS ARRAY(JSON))")
		case kind != types.KindArray && kind != types.KindMap:
			return nil, b.errorf(t.Args[i], "UNNEST needs an array or a map, not %s", list.Type())
		case kind == types.KindArray && list.Type().Element().Kind == types.KindRow:
			parts = list.Type().Element().Fields
		}
		for _, part := range parts {
			added = append(added, b.NewColumn(part.Name, part.Type))
		}
	}
	if t.Ordinality {
		added = append(added, b.NewColumn("", types.BigInt))
	}
	input, columns, err := b.compute(input, lists...)
	if err != nil {
		return nil, err
	}
	node := &plan.Unnest{Base: plan.On(input), Lists: rel.IDs(columns), Ordinality: t.Ordinality, Outer: outer, Added: added}
	return &relation{node: node, fields: fieldsOf(added)}, nil
}
