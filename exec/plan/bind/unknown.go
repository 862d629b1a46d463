package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/syntax/ast"
)

func (c site) ambiguous(name ast.Name, a, b field) error {
	err := c.errorf(name, "column %q is ambiguous", name.Last().Text)
	switch {
	case a.name != b.name:
		return err.WithHint("write %q or %q exactly", a.name, b.name)
	case len(a.table) > 0 && len(b.table) > 0 && !slices.Equal(a.table, b.table):
		return err.WithHint("write %s.%s or %s.%s", a.table[len(a.table)-1], a.name, b.table[len(b.table)-1], b.name)
	case len(a.table) > 0 && slices.Equal(a.table, b.table):
		return err.WithHint("%s has it twice, or is in FROM twice; give each its own name with AS", a.table[len(a.table)-1])
	}
	return err
}

// unknown describes a path that starts with no field.
func (c site) unknown(path ast.Name) error {
	var fields []field
	for s := c.scope; s != nil; s = s.parent {
		fields = append(fields, s.fields...)
	}
	for parts := min(len(path)-1, maxTableParts); parts > 0; parts-- {
		if mine := tableFields(fields, path[:parts]); len(mine) > 0 {
			return c.unknownIn(mine, path[parts:], inOtherTable(fields, path[parts]))
		}
	}
	if len(path) == 1 && slices.ContainsFunc(c.aliases, func(alias string) bool { return strings.EqualFold(alias, path[0].Text) }) {
		err := c.errorf(path, "column %q does not exist: %s cannot see the names given in SELECT", path[0].Text, c.clause)
		if c.clause == "GROUP BY" {
			return err.WithHint("repeat the expression, or give its position, as in GROUP BY 1")
		}
		return err.WithHint("repeat the expression, or move it into a subquery")
	}
	return c.unknownIn(fields, path, mistakenFor(fields, path))
}

// inOtherTable returns a hint for a name that is not in the table it was written after, or "".
func inOtherTable(fields []field, name ast.Ident) string {
	for _, f := range named(fields, nil, name) {
		if len(f.table) > 0 {
			return "did you mean " + f.table[len(f.table)-1] + "." + f.name + "?"
		}
	}
	return ""
}

// mistakenFor returns a hint for a name that is something other than a column, or "".
func mistakenFor(fields []field, path ast.Name) string {
	switch name := strings.ToLower(path[0].Text); {
	case len(path) > 1 || path[0].Quoted:
	case len(tableFields(fields, path)) > 0:
		return path[0].Text + " is a table; write one of its columns, or name them as in AS " + path[0].Text + "(x)"
	case name == "now":
		return "write now()"
	}
	return ""
}

// unknownIn is unknown among some fields. Without a hint, it suggests the nearest name.
func (c site) unknownIn(fields []field, path ast.Name, hint string) error {
	what, candidates := "column", namesOf(only(fields, shown, internal))
	var tables []string
	if len(path) > 1 {
		for _, f := range fields {
			if len(f.table) > 0 {
				tables = append(tables, f.table[len(f.table)-1])
			}
		}
		tables = slices.Compact(tables)
		what, candidates = "table or column", append(candidates, tables...)
	}
	err := c.errorf(path[0], "%s %q does not exist", what, path[0].Text).Lacking("column").Suggest(path[0].Text, candidates)
	const mostTables = 5
	switch err.Hint = cmp.Or(hint, err.Hint); {
	case path[0].Quoted && len(path) == 1 && hint == "":
		err.Hint = strings.TrimSpace(err.Hint + " double quotes mark a name; put text in single quotes")
	case err.Hint != "":
	case len(tables) > 0 && len(tables) <= mostTables:
		err.Hint = "the tables here are called " + strings.Join(tables, ", ")
	}
	unknown := &plan.UnknownField{Err: err}
	for _, f := range only(fields, opening) {
		unknown.Candidates = append(unknown.Candidates, plan.FieldPath{Table: f.origin.Table, Path: texts(path)})
	}
	if unknown.Candidates == nil {
		return err
	}
	return unknown
}
