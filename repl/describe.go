package repl

import (
	"context"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/render"
	"github.com/pulsq/pulsq/repl/watch"
)

// tableText returns an argument as a table in SQL. A topic such as page-views needs no quotes after a command.
func tableText(given argument) string {
	text := given.String()
	if strings.Contains(text, "-") && !strings.ContainsAny(text, `"'(./ `) {
		return syntax.QuoteName(text)
	}
	return text
}

// describe is \d.
func (s *shell) describe(ctx context.Context, given argument) error {
	if given.String() == "" {
		return s.runScript(ctx, exec.Source{Text: "SHOW TABLES"})
	}
	var table *catalog.Table
	var details []catalog.Detail
	err := s.watcher.Await(ctx, func(ctx context.Context, _ func(catalog.Notice)) (err error) {
		if table, err = s.Session.Describe(ctx, tableText(given)); err == nil && table.Details != nil {
			details, err = table.Details(ctx)
		}
		return err
	})
	if table != nil {
		s.terminal.Print(describeTable(s.terminal.Display(), table, details)...)
	}
	return err
}

func describeTable(d render.Display, table *catalog.Table, details []catalog.Detail) []string {
	result := exec.Result{Columns: []exec.Column{{Name: "column", Type: types.Varchar}, {Name: "type", Type: types.Varchar}}}
	if slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return c.Visibility == catalog.Visible && c.Comment != "" }) {
		result.Columns = append(result.Columns, exec.Column{Name: "comment", Type: types.Varchar})
	}
	rows := render.NewBatch(result)
	var add func(name string, t *types.Type, comment string)
	add = func(name string, t *types.Type, comment string) {
		texts := []string{name, t.String(), comment}
		if t.Kind == types.KindRow {
			texts[1] = "row"
		}
		for i, column := range rows.Cols {
			column.AppendString(texts[i])
		}
		if rows.Len++; t.Kind == types.KindRow {
			for _, field := range t.Fields {
				add(name+"."+syntax.QuoteName(field.Name), field.Type, "")
			}
		}
	}
	var internal []string
	for _, c := range table.Columns {
		switch c.Visibility {
		case catalog.Visible:
			add(syntax.QuoteName(c.Name), c.Type, c.Comment)
		case catalog.Internal:
			internal = append(internal, c.Name)
		case catalog.Hidden:
		}
	}
	stream := render.NewStream(result, d, render.Horizontal)
	lines := slices.Concat([]string{d.Paint(render.Bold, render.Escape(table.Name))}, stream.Lines(rows, true), stream.Finish())

	var facts [][2]string
	for _, detail := range details {
		facts = append(facts, [2]string{detail.Name, detail.Value})
	}
	if len(internal) > 0 {
		facts = append(facts, [2]string{"internal", strings.Join(internal, ", ")})
	}
	return append(append(lines, definitions(d, "", facts)...), "")
}

// definitions lays out names with their texts wrapped beside them.
func definitions(d render.Display, indent string, pairs [][2]string) []string {
	nameWidth := 0
	for _, pair := range pairs {
		nameWidth = max(nameWidth, render.Width(render.Escape(pair[0])))
	}
	var lines []string
	for _, pair := range pairs {
		name := d.Paint(render.Accent, render.Escape(pair[0]))
		for paragraph := range strings.SplitSeq(pair[1], "\n") {
			for _, line := range render.Wrap(render.Escape(paragraph), max(d.Width-len(indent)-nameWidth-2, 20)) {
				lines, name = append(lines, indent+render.Pad(name, nameWidth+2)+line), ""
			}
		}
	}
	return lines
}

// sample is \sample. A table that is not live has no latest messages, so it shows its first rows.
func (s *shell) sample(ctx context.Context, given argument) error {
	var table *catalog.Table
	err := s.watcher.Await(ctx, func(ctx context.Context, _ func(catalog.Notice)) (err error) {
		table, err = s.Session.Describe(ctx, tableText(given))
		return err
	})
	if err != nil {
		return err
	}
	query, options := "SELECT * FROM "+tableText(given), exec.Options{Set: map[string]string{"follow": "true", "start": "-5", "until": "stopped"}}
	if table.Growth != catalog.Live {
		query, options = query+" LIMIT 10", exec.Options{}
	}
	source := exec.Source{Text: query}
	source.Span.End = len(query)
	return s.runStatement(ctx, source, options, watch.Options{Paced: true})
}
