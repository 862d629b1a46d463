package exec

import (
	"context"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// target is a table that is to be written.
type target struct {
	at        usererr.Span
	connector string
	writable  catalog.Writable
	spec      catalog.Spec
	// shape has the columns that rows are matched with. If pinned, they are all that it takes, with exactly those types.
	shape      catalog.Shape
	pinned     bool
	primaryKey []ast.Ident
	create     bool
}

// findTarget returns the table that a name or a path means.
func (r *resolver) findTarget(ctx context.Context, table ast.Table) (t *target, err error) {
	switch table := table.(type) {
	case *ast.File:
		t, err = r.openTarget(ctx, fileConnector, catalog.Spec{Options: map[string]string{"path": table.Path}}, false)
	case *ast.TableName:
		t, err = r.namedTarget(ctx, table.Name)
	default:
		err = usererr.Invalidf(table.Span(), "only a table or a file can be written")
	}
	if err != nil {
		return nil, usererr.At(err, table.Span())
	}
	t.at = table.Span()
	return t, nil
}

func (r *resolver) namedTarget(ctx context.Context, name ast.Name) (*target, error) {
	defined := r.statement.scope.find(ast.TableObject, name[0].Text)
	if len(name) > 1 || defined == nil {
		spec, err := r.topicSpec(name)
		if err != nil {
			return nil, err
		}
		return r.openTarget(ctx, pulsarConnector, spec, false)
	}
	tree, err := r.statement.texts.parse(defined.source)
	if err != nil {
		return nil, err
	}
	declared, ok := tree.(*ast.CreateTable)
	if !ok {
		return nil, usererr.Invalidf(name.Span(), "%s is a view, and cannot be written", name)
	}
	inner := &resolver{r.resolution, defined.catalog, defined.schema, []*definition{defined}}
	return inner.declaredTarget(ctx, declared, false)
}

// topicSpec returns the topic that a table's name means.
func (r *resolver) topicSpec(name ast.Name) (catalog.Spec, error) {
	spec := catalog.Spec{Options: map[string]string{"topic": name.Last().Text}}
	if len(name) == 1 && strings.Contains(name[0].Text, "://") {
		return spec, nil
	}
	catalogName, schema, err := r.locateSchema(name[:len(name)-1])
	if err == nil && catalogName != pulsarConnector {
		err = usererr.Invalidf(name.Span(), "the %s catalog cannot be written", catalogName).
			WithHint("write to a topic, or to a file, as in INSERT INTO 'out.jsonl'")
	}
	spec.Schema = schema.Text
	return spec, err
}

func (r *resolver) declaredTarget(ctx context.Context, tree *ast.CreateTable, create bool) (*target, error) {
	connector, spec, err := r.specOf(tree)
	if err != nil {
		return nil, err
	}
	if topic := spec.Options["topic"]; connector == pulsarConnector && topic != "" {
		name := r.nameOutsidePulsar(topic)
		if topic == tree.Name.Last().Text && len(tree.Name) > 1 {
			name = tree.Name
		}
		if name != nil {
			located, err := r.topicSpec(name)
			if spec.Schema = located.Schema; err != nil {
				return nil, err
			}
		}
	}
	t, err := r.openTarget(ctx, connector, spec, create)
	if err == nil {
		t.primaryKey = tree.PrimaryKey
	}
	return t, err
}

func (r *resolver) openTarget(ctx context.Context, name string, spec catalog.Spec, create bool) (*target, error) {
	schema := spec.Schema
	connector, err := r.connector(name, &spec)
	if err != nil {
		return nil, err
	}
	if schema != "" {
		spec.Schema = schema
	}
	writable, ok := connector.(catalog.Writable)
	if !ok {
		return nil, usererr.Invalidf(usererr.Span{}, "the %s connector cannot write", name)
	}
	t := &target{connector: name, writable: writable, spec: spec, create: create}
	shaped, isShaped := connector.(catalog.Shaped)
	switch {
	case len(spec.Columns) > 0:
		t.shape.Columns, t.pinned = spec.Columns, true
	case create:
	case isShaped:
		t.shape, err = shaped.Shape(ctx, r.statement.env(false), spec)
	default:
		var table *catalog.Table
		if table, err = connector.Open(ctx, r.statement.env(false), spec); err == nil {
			t.shape.Columns, t.pinned = visibleColumns(table.Columns), true
		}
	}
	return t, err
}

func visibleColumns(columns []catalog.Column) []catalog.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c catalog.Column) bool { return c.Visibility != catalog.Visible })
}

func columnNames(columns []catalog.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// name gives each output of a query the name of the column that it is written to. Names decide where the query has
// those of the table, and positions otherwise. With star the query may add columns to a table that has others too.
func (t *target) name(outputs []plan.Output, listed []ast.Ident, star bool) ([]catalog.Column, error) {
	if listed != nil && len(listed) != len(outputs) {
		return nil, usererr.Invalidf(t.at, "%d columns are listed, and the query gives %d", len(listed), len(outputs))
	}
	have, columns := columnNames(t.shape.Columns), make([]catalog.Column, len(outputs))
	var payload, unknown []*catalog.Column
	unnamed, moved := false, false
	for i, output := range outputs {
		c := &columns[i]
		if c.Name, c.Type = output.Name, output.Type; listed != nil {
			c.Name = listed[i].Text
		}
		if lower := strings.ToLower(c.Name); lower == catalog.ColKey || lower == catalog.ColEventTime || lower == catalog.ColProperties {
			c.Name, c.Visibility = lower, catalog.Internal
			continue
		}
		unnamed = unnamed || listed == nil && strings.HasPrefix(c.Name, "_col")
		if at := (catalog.Name{Text: c.Name}).Match(have); len(at) == 1 {
			c.Name, moved = have[at[0]], moved || at[0] != len(payload)
		} else {
			unknown = append(unknown, c)
		}
		payload = append(payload, c)
	}
	known := len(payload) - len(unknown)
	switch {
	case len(unknown) == 0:
	case !unnamed && !t.pinned && (t.shape.Loose || known == len(have) || star && known > 0):
	case listed == nil && len(payload) == len(have) && !moved:
		for i, c := range payload {
			c.Name = have[i]
		}
	case len(have) == 0 || t.shape.Loose && unnamed:
		return nil, usererr.Invalidf(t.at, "a column that is written needs a name").WithHint("give it one with AS, or list the columns after the table")
	default:
		return nil, usererr.Invalidf(t.at, "the table has no column %s; its columns are %s", unknown[0].Name, strings.Join(have, ", ")).Suggest(unknown[0].Name, have)
	}
	names := columnNames(columns)
	for i, name := range names {
		if slices.Index(names, name) < i {
			return nil, usererr.Invalidf(t.at, "column %s is written twice", name).WithHint("rename one with AS")
		}
	}
	return columns, nil
}

// convert makes a plan give exactly the columns, with the types that the table has for them.
func (t *target) convert(p *plan.Plan, columns []catalog.Column, env catalog.Env) error {
	project := &plan.Project{Base: plan.Base{In: []plan.Node{p.Root}, Properties: *p.Root.Stream()}}
	project.Time = nil
	changed, have := len(columns) < len(p.Root.Columns()), columnNames(t.shape.Columns)
	for i := range columns {
		c := &columns[i]
		var x expr.Expr = &expr.Column{Index: i, T: c.Type, Name: p.Outputs[i].Name}
		wanted := c.Type
		switch at := slices.Index(have, c.Name); {
		case c.Name == catalog.ColEventTime:
			wanted = types.Instant(max(c.Type.Precision, 3))
		case at >= 0 && t.pinned:
			wanted = t.shape.Columns[at].Type
		case t.connector == pulsarConnector:
			wanted = c.Type.AsInstants()
		}
		// Where an instant is stored, only a time in UTC may be given without its zone.
		if staysInUTC := env.FirstTyping && wanted.IsNested(); !staysInUTC && (env.Settings.TimeZone != types.UTC || c.Type.HasZone()) {
			wanted = wanted.Zoned()
		}
		if !wanted.Equal(c.Type) {
			if !assignable(c.Type, wanted) {
				return usererr.Invalidf(t.at, "%s is %s, but the table has %s", c.Name, c.Type, wanted).WithHint("convert it with CAST")
			}
			var err error
			if x, err = expr.Cast(x, wanted, t.at); err != nil {
				return err
			}
			c.Type, changed = wanted, true
		}
		project.Exprs, project.Out = append(project.Exprs, x), append(project.Out, plan.Column{Name: c.Name, Type: c.Type})
		p.Outputs[i] = plan.Output{Name: c.Name, Type: c.Type}
	}
	if changed {
		p.Root = project
	}
	return nil
}

// assignable reports whether a column may be written to one of another type. A value that is too large then fails.
func assignable(from, to *types.Type) bool {
	switch {
	case from.Kind == types.KindRow && to.Kind == types.KindRow:
		// Rows convert by position, which must not swap named fields.
		return slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool {
			return (a.Name == "" || strings.EqualFold(a.Name, b.Name)) && assignable(a.Type, b.Type)
		})
	case from.IsNested() && from.Kind == to.Kind:
		return slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool { return assignable(a.Type, b.Type) })
	case from.IsNumber() && to.IsNumber():
		return to.IsFloat() || !from.IsFloat() && from.Scale <= to.Scale
	}
	return expr.CanCoerce(from, to) || from.IsTimestamp() && to.IsTimestamp()
}

// key decides whether the rows are upserts, and by which columns.
func (t *target) key(stream *plan.Properties, request *catalog.SinkRequest) error {
	names := columnNames(request.Columns)
	for _, name := range t.primaryKey {
		at := nameOf(name).Match(names)
		if len(at) != 1 {
			return usererr.Invalidf(t.at, "the rows lack %s, which is in the table's primary key", name.Text)
		}
		request.Keyed, request.Key = true, append(request.Key, at[0])
	}
	switch {
	case !stream.Updating:
	case !stream.Unique:
		return usererr.Invalidf(t.at, "the result updates, and no columns of it are known to be a key").
			WithHint("select the GROUP BY columns, or the keys of latest(), unchanged; or declare a WATERMARK to make windows final")
	case !request.Keyed:
		request.Keyed, request.Key = true, stream.Key
	default:
		for _, c := range stream.Key {
			if !slices.Contains(request.Key, c) {
				return usererr.Invalidf(t.at, "the table's primary key cannot be shown to be unique in the result").WithHint("add %s to it", names[c])
			}
		}
	}
	return nil
}
