package bind

import (
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
)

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
