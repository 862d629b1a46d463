package exec

import (
	"context"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Write is a query and the table that takes its rows.
type Write struct {
	// Plan gives exactly Request.Columns.
	Plan *plan.Plan
	// Connector and Spec say which table it is. The options may hold secrets.
	Connector string
	Spec      catalog.Spec
	Request   catalog.SinkRequest
	Sink      catalog.Sink
	// MustCreate marks a CREATE TABLE … AS without IF NOT EXISTS.
	MustCreate bool

	planner *planner
	// deletes makes every row a deletion.
	deletes bool
}

// Result describes the rows that are written.
func (w *Write) Result() Result { return w.planner.result() }

// writeForm is how a statement's rows meet its table.
type writeForm struct {
	tag    string
	query  *ast.Query
	listed []ast.Ident
	// changes marks UPDATE and DELETE, whose ColKey is the row's present one.
	changes bool
}

func (st *Statement) checkMayWrite(tree ast.Node) error {
	if st.session.config.ReadOnly {
		return usererr.Invalidf(tree.Span(), "the session is read-only").WithHint("leave out --read-only, or give pulsq serve --allow-writes")
	}
	st.Writes = true
	return nil
}

func (st *Statement) prepareInsert(ctx context.Context, tree *ast.Insert) error {
	if err := st.checkMayWrite(tree); err != nil {
		return err
	}
	t, err := st.newResolver().findTarget(ctx, tree.Target)
	if err != nil {
		return err
	}
	return st.prepareWrite(ctx, t, writeForm{tag: "INSERT", query: tree.Query, listed: tree.Columns})
}

func (st *Statement) prepareCreateAs(ctx context.Context, tree *ast.CreateTable) error {
	if err := st.checkMayWrite(tree); err != nil {
		return err
	}
	if tree.OrReplace {
		return usererr.Invalidf(tree.Span(), "CREATE OR REPLACE TABLE … AS is not supported, since pulsq never deletes a table's rows")
	}
	form := writeForm{tag: "CREATE TABLE", query: tree.Query}
	for _, column := range tree.Columns {
		if column.Computed == nil {
			form.listed = append(form.listed, column.Name)
		}
	}
	t, err := st.newResolver().declaredTarget(ctx, tree, true)
	if err != nil {
		return usererr.At(err, tree.Name.Span())
	}
	t.at = tree.Name.Span()
	if err := st.prepareWrite(ctx, t, form); err != nil {
		return err
	}
	st.Write.MustCreate = !tree.IfNotExists
	write := st.run
	if sink := st.Write.Sink.Describe(); sink.Exists && st.options.flow == nil {
		if !tree.IfNotExists {
			return usererr.Invalidf(t.at, "%s already exists", sink.Name).WithHint("use INSERT INTO to add rows to it")
		}
		write = func(context.Context, Output) (Summary, error) { return Summary{Tag: form.tag}, nil }
	}
	if st.run = write; len(tree.Name) > 1 || len(tree.Options) == 0 && tree.PrimaryKey == nil && tree.Watermark == nil {
		return nil
	}
	// The name means more than a topic of that name would, so the session learns it. The query is planned without it.
	before := st.scope
	if err := st.define(ast.TableObject, tree.Name, tree, false, tree.IfNotExists); err != nil {
		return err
	}
	define := st.run
	st.scope, st.Defines = before, false
	st.run = func(ctx context.Context, out Output) (Summary, error) {
		if _, err := define(ctx, out); err != nil {
			return Summary{}, err
		}
		return write(ctx, out)
	}
	return nil
}

// prepareChange prepares an UPDATE or, with no assignments, a DELETE.
func (st *Statement) prepareChange(ctx context.Context, tree ast.Statement, name ast.Name, assignments []ast.NamedExpr, where ast.Expr) error {
	if err := st.checkMayWrite(tree); err != nil {
		return err
	}
	form := writeForm{tag: "UPDATE", changes: true}
	if assignments == nil {
		form.tag = "DELETE"
	}
	from, r := &ast.TableName{Pos: ast.Pos{At: name.Span()}, Name: name}, st.newResolver()
	t, err := r.findTarget(ctx, from)
	if err != nil {
		return err
	}
	if t.primaryKey == nil {
		return usererr.Invalidf(name.Span(), "%s needs a table with a primary key", form.tag).
			WithHint("declare one, as in CREATE TABLE t (PRIMARY KEY (id)) WITH (topic = '%s')", name.Last().Text)
	}
	relation, err := r.Relation(ctx, name)
	if err != nil {
		return err
	}
	names := columnNames(visibleColumns(relation.Table.Columns))
	if relation.Table.Column(catalog.ColKey) >= 0 {
		names = append(names, catalog.ColProperties, catalog.ColKey)
	}
	body := &ast.Select{Pos: from.Pos, From: from, Where: where}
	for _, name := range names {
		column := ast.Ident{Pos: from.Pos, Text: name, Quoted: true}
		body.Items, form.listed = append(body.Items, ast.SelectItem{Pos: from.Pos, X: columnRef(column)}), append(form.listed, column)
	}
	for i, set := range assignments {
		at, err := nameOf(set.Name).Resolve("column", names)
		switch {
		case err != nil:
			return usererr.At(err, set.Name.Span())
		case names[at] == catalog.ColKey || slices.ContainsFunc(t.primaryKey, func(key ast.Ident) bool { return key.Matches(names[at]) }):
			return usererr.Invalidf(set.Name.Span(), "UPDATE cannot change the key %s", names[at]).WithHint("INSERT the new row and DELETE the old one")
		case slices.ContainsFunc(assignments[:i], func(earlier ast.NamedExpr) bool { return earlier.Name.Matches(names[at]) }):
			return usererr.Invalidf(set.Name.Span(), "column %s is set twice", names[at])
		}
		body.Items[at].X = set.X
	}
	form.query = &ast.Query{Pos: from.Pos, Body: body}
	return st.prepareWrite(ctx, t, form)
}

func (st *Statement) prepareWrite(ctx context.Context, t *target, form writeForm) error {
	flow := st.options.flow
	if form.changes && flow != nil {
		return usererr.Invalidf(t.at, "a pipeline cannot hold %s", form.tag)
	}
	if st.scope.settings.OnError == "null" {
		st.scope.settings.OnError = "skip"
	}
	p := st.newPlanner(form.query)
	p.follow = form.query.EmitChanges || flow != nil || st.options.Follow && !form.changes
	if p.followFiles = p.follow; flow != nil {
		p.opened = flow.opened
	}
	w := &Write{Connector: t.connector, Spec: t.spec, planner: p, deletes: form.tag == "DELETE"}
	p.fit = func(ctx context.Context, planned *plan.Plan) error {
		return usererr.At(w.fit(ctx, t, form, planned), t.at)
	}
	if err := p.replan(ctx); err != nil {
		return err
	}
	p.describe(st)
	st.Result, st.Write = Result{}, w
	st.run = func(ctx context.Context, _ Output) (Summary, error) {
		if flow != nil {
			flow.Writes = append(flow.Writes, w)
			return Summary{}, nil
		}
		return w.run(ctx, form.tag)
	}
	return nil
}

// fit makes a plan the write's own, if the table can take its rows.
func (w *Write) fit(ctx context.Context, t *target, form writeForm, p *plan.Plan) (err error) {
	body, _ := form.query.Body.(*ast.Select)
	star := body != nil && slices.ContainsFunc(body.Items, func(item ast.SelectItem) bool { return item.Star })
	request := catalog.SinkRequest{Create: t.create}
	if request.Columns, err = t.name(p.Outputs, form.listed, star); err != nil {
		return err
	}
	if last := &request.Columns[len(request.Columns)-1]; form.changes && last.Name == catalog.ColKey {
		last.Visibility = catalog.Hidden
	}
	if err := t.convert(p, request.Columns, w.planner.statement.env(false)); err != nil {
		return err
	}
	if err := t.key(p.Root.Stream(), &request); err != nil {
		return err
	}
	sink, err := t.writable.Sink(ctx, w.planner.statement.env(false), t.spec, request)
	if err != nil {
		return err
	}
	for _, scan := range scansOf(p) {
		if scan.Live && scan.Table.Name == sink.Describe().Name {
			return usererr.Invalidf(t.at, "%s cannot be written while it is followed, since every row would come round again", scan.Table.Name)
		}
	}
	w.Plan, w.Request, w.Sink = p, request, sink
	return nil
}
