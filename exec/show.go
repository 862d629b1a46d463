package exec

import (
	"context"
	"path"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// listing is a result that is made from text, without a plan.
type listing struct {
	columns []Column
	// like and escape, if set, filter on the first column.
	like, escape *ast.Literal
	rows         func(ctx context.Context) ([][]string, error)
}

func textColumns(names ...string) (columns []Column) {
	for _, name := range names {
		columns = append(columns, Column{Name: name, Type: types.Varchar})
	}
	return columns
}

func oneColumn(values []string, err error) ([][]string, error) {
	rows := make([][]string, len(values))
	for i := range values {
		rows[i] = values[i : i+1]
	}
	return rows, err
}

// list makes the statement give a listing.
func (st *Statement) list(l listing) error {
	st.Result = Result{Columns: l.columns}
	var condition expr.Expr = expr.Bool(true)
	if l.like != nil {
		args := []expr.Expr{&expr.Column{T: types.Varchar}, expr.Text(l.like.Text)}
		if l.escape != nil {
			args = append(args, expr.Text(l.escape.Text))
		}
		var err error
		if condition, err = expr.Resolve(expr.OpILike, args, l.like.Span()); err != nil {
			return err
		}
	}
	filter, err := expr.Compile(condition, st.exprEnv(&st.scope.settings, st.session.config.Clock.Now(), false))
	st.run = func(ctx context.Context, out Output) (Summary, error) {
		rows, err := l.rows(ctx)
		if err != nil {
			return Summary{}, err
		}
		return sendTextRows(out, st.Result, rows, filter)
	}
	return err
}

func sendTextRows(out Output, result Result, rows [][]string, filter *expr.Evaluator) (Summary, error) {
	var columns []*types.Type
	for _, c := range result.Columns {
		columns = append(columns, c.Type)
	}
	all, kept := vec.NewBatch(columns), vec.NewBatch(columns)
	appendTextRows(all, rows, false)
	selected, err := filter.Select(all)
	if err != nil {
		return Summary{}, err
	}
	kept.Gather(all, selected)
	if err = out.Begin(result); err == nil && kept.Len > 0 {
		err = out.Rows(kept)
	}
	return Summary{Progress: Progress{RowsOut: int64(kept.Len)}}, err
}

// prepareShow gives the columns that Trino gives.
func (st *Statement) prepareShow(tree *ast.Show) (err error) {
	l, s, r := listing{like: tree.Like, escape: tree.Escape}, st.session, st.newResolver()
	var catalogName string
	switch tree.Kind {
	case ast.ShowCatalogs:
		l.columns = textColumns("Catalog")
		l.rows = func(context.Context) ([][]string, error) { return oneColumn(s.Catalogs(), nil) }
	case ast.ShowSchemas:
		catalogName, err = r.locateCatalog(tree.In)
		l.columns = textColumns("Schema")
		l.rows = func(ctx context.Context) ([][]string, error) { return oneColumn(s.Schemas(ctx, catalogName)) }
	case ast.ShowTables:
		var schema catalog.Name
		if catalogName, schema, err = r.locateSchemaOrCatalog(tree.In); len(tree.In) == 0 && len(st.scope.relationNames()) > 0 {
			err = nil
		}
		l.columns = textColumns("Table")
		l.rows = func(ctx context.Context) ([][]string, error) {
			tables, err := s.Tables(ctx, catalogName, schema.Text)
			return oneColumn(tables, usererr.At(err, tree.In.Span()))
		}
	case ast.ShowFunctions:
		l.columns = textColumns("Function", "Return Type", "Argument Types", "Function Type", "Deterministic", "Description")
		l.columns[4].Type = types.Boolean
		l.rows = func(context.Context) ([][]string, error) { return st.scope.functionRows(), nil }
	case ast.ShowSession:
		l.columns = textColumns("Name", "Value", "Default", "Description")
		l.rows = st.settingRows
	}
	if err != nil {
		return usererr.At(err, tree.Span())
	}
	return st.list(l)
}

func (st *Statement) settingRows(context.Context) (rows [][]string, _ error) {
	initial := settings.Default()
	defaults := initial.List()
	for i, setting := range st.scope.settings.List() {
		rows = append(rows, []string{setting.Name, setting.Value(), defaults[i].Value(), setting.Description})
	}
	return rows, nil
}

func (st *Statement) prepareDescribe(ctx context.Context, tree *ast.Describe) error {
	table, err := st.describeTable(ctx, tree.Table)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, c := range table.Columns {
		extra := ""
		if c.Visibility == catalog.Internal {
			extra = "internal"
		} else if table.Inference != nil {
			extra = "inferred"
		}
		rows = append(rows, []string{c.Name, c.Type.String(), extra, c.Comment})
	}
	return st.list(listing{textColumns("Column", "Type", "Extra", "Comment"), tree.Like, tree.Escape, func(context.Context) ([][]string, error) { return rows, nil }})
}

func (st *Statement) prepareShowCreate(ctx context.Context, tree *ast.ShowCreate) error {
	if tree.Kind == ast.TableObject && (len(tree.Name) > 1 || st.scope.find(tree.Kind, tree.Name.Last().Text) == nil) {
		table, err := st.describeTable(ctx, &ast.TableName{Pos: ast.Pos{At: tree.Name.Span()}, Name: tree.Name})
		if err != nil {
			return err
		}
		return st.listText("Create Table", func(context.Context) (string, error) { return definitionOf(tree.Name, table), nil })
	}
	defined, err := st.scope.lookUp(tree.Kind, tree.Name)
	if err != nil {
		return err
	}
	if defined.secret {
		return usererr.Invalidf(tree.Name.Span(), "the definition of %s may hold a secret, so it is not shown", tree.Name).
			WithHint("write such options as '${NAME}' to take them from the environment")
	}
	title := "Create " + strings.ToUpper(string(tree.Kind[:1])) + string(tree.Kind[1:])
	return st.listText(title, func(context.Context) (string, error) { return defined.source.SQL(), nil })
}

// definitionOf describes a catalog's table as a statement. That of a topic can be run, to pin its columns.
func definitionOf(name ast.Name, table *catalog.Table) string {
	var columns []string
	for _, c := range table.Columns {
		if c.Visibility == catalog.Visible {
			columns = append(columns, "   "+syntax.QuoteName(c.Name)+" "+c.Type.String())
		}
	}
	list := ""
	if len(columns) > 0 {
		list = " (\n" + strings.Join(columns, ",\n") + "\n)"
	}
	if !strings.Contains(table.Name, "persistent://") {
		return "CREATE TABLE " + name.String() + list
	}
	return "CREATE TABLE " + syntax.QuoteName(path.Base(table.Name)) + list + "\nWITH (topic = " + syntax.QuoteString(table.Name) + ")"
}

// listText makes the statement give a text, a row for each line.
func (st *Statement) listText(title string, text func(context.Context) (string, error)) error {
	err := st.list(listing{columns: textColumns(title), rows: func(ctx context.Context) ([][]string, error) {
		whole, err := text(ctx)
		return oneColumn(strings.Split(strings.TrimRight(whole, "\n"), "\n"), err)
	}})
	st.Result.Text = true
	return err
}
