package bind

import (
	"path/filepath"
	"slices"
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

// zoned gives a stored instant the session's zone. In any zone but UTC, a timestamp without one is taken for local time.
func (b *binder) zoned(x expr.Expr) expr.Expr {
	switch t := x.Type(); {
	case t.InUTC && b.Env.Zone != types.UTC:
		return b.fromUTC(x)
	case b.zonesParts(t):
		return &expr.Call{Name: expr.OpCast, Args: []expr.Expr{x}, T: t.Zoned()}
	}
	return x
}

// zonesParts reports whether t is a row, array or map with instants that zoned converts.
func (b *binder) zonesParts(t *types.Type) bool {
	return b.Env.Zone != types.UTC && !b.PartsInUTC && t.IsNested() && t.Zoned() != t
}

// unzoned undoes what zoned does to a row, array or map. Its parts are zoned one by one when they are taken,
// which lets a scan read only those.
func (b *binder) unzoned(x expr.Expr) expr.Expr {
	if cast := expr.AsCall(x, expr.OpCast); cast != nil && b.zonesParts(cast.Args[0].Type()) && cast.T.Equal(cast.Args[0].Type().Zoned()) {
		return cast.Args[0]
	}
	return x
}

func (b *binder) zonedResult(x expr.Expr, err error) (expr.Expr, error) {
	if err != nil {
		return nil, err
	}
	return b.zoned(x), nil
}

// fromUTC returns the instant whose time in UTC is x.
func (b *binder) fromUTC(x expr.Expr) expr.Expr {
	return rel.Op(expr.OpAtTimeZone, rel.Op("with_timezone", x, expr.Text("UTC")), expr.Text(b.Env.Zone.String()))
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

// declaredTable reads a table with the computed columns, watermark and primary key that it was declared with.
func (b *binder) declaredTable(table *catalog.Table, declared *ast.CreateTable, own *scope) (*relation, error) {
	scan, r := b.scan(table)
	in := func(clause string) site { return b.in(own.nest(r.fields), clause).withoutSubqueries() }
	listed := slices.ContainsFunc(declared.Columns, func(c ast.ColumnDef) bool { return c.Type != nil })
	for i, c := range declared.Columns {
		if c.Computed == nil {
			continue
		}
		x, err := in("a computed column").bind(c.Computed)
		if err != nil {
			return nil, err
		}
		r.insertShown(field{name: c.Name.Text, x: x}, i, listed)
	}
	if declared.Watermark != nil {
		if err := in("WATERMARK").watermark(scan, r, declared.Watermark); err != nil {
			return nil, err
		}
	}
	r = b.withColumns(scan, r.fields)
	if _, outside := table.Source.(catalog.Lookup); declared.PrimaryKey == nil || outside {
		return r, nil
	}
	key, err := in("PRIMARY KEY").bindAll(rel.Map(declared.PrimaryKey, func(name ast.Ident) ast.Expr { return columnNamed(ast.Name{name}) }))
	if err != nil {
		return nil, err
	}
	return b.keepLatest(r, key), nil
}

func columnNamed(name ast.Name) *ast.Column {
	return &ast.Column{Pos: ast.Pos{At: name.Span()}, Name: name}
}

// insertShown adds a field at a position among the shown ones or, if it has no position, after them.
func (r *relation) insertShown(f field, position int, positioned bool) {
	at := 0
	for i, other := range r.fields {
		if other.role == shown && positioned && position == 0 {
			break
		}
		if other.role == shown {
			position--
		}
		if other.role == shown || other.role == opening || other.role == record {
			at = i + 1
		}
	}
	r.fields = slices.Insert(r.fields, at, f)
}

func (c site) watermark(scan *plan.Scan, r *relation, declared *ast.Watermark) error {
	time, err := c.bind(columnNamed(declared.Column))
	if err != nil {
		return err
	}
	if !time.Type().IsTimestamp() {
		return c.errorf(declared, "WATERMARK needs a timestamp column, and %s is %s", declared.Column, time.Type()).
			WithHint("add a computed column, as in ts AS from_unixtime(seconds)")
	}
	mark, err := c.bind(declared.X)
	if err != nil {
		return err
	}
	// The column may be now(), which a snapshot would fold together with the interval.
	running := *c.Env
	running.Following = true
	base, shift := rel.Shifted(expr.Fold(mark, &running), c.Env)
	own, ownShift := rel.Shifted(expr.Fold(time, &running), c.Env)
	if shift -= ownShift; !expr.Equal(base, own) || shift > 0 {
		return c.errorf(declared, "a watermark must be its column, less an interval of days to seconds").
			WithHint("write WATERMARK FOR %s AS %[1]s - INTERVAL '5' SECOND", declared.Column)
	}
	scan.Declared, scan.Delay = true, -shift
	if column, ok := time.(*expr.Column); ok {
		scan.EventTime = plan.Some(column.Index)
		return nil
	}
	computed := c.NewColumn(declared.Column.Last().Text, time.Type())
	scan.Computed, scan.Out, scan.EventTime = []expr.Expr{time}, append(scan.Out, computed), plan.Some(computed.ID)
	for i := range r.fields {
		if r.fields[i].x == time {
			r.fields[i].x = rel.Read(computed)
		}
	}
	return nil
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
