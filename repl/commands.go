package repl

import (
	"context"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/home"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/render"
	"github.com/pulsq/pulsq/repl/watch"
)

// command is a backslash command. To add one, add it to commands: help and completion come from there.
type command struct {
	name, usage, summary, example string
	// takes says what Tab offers for the argument. Choices are offered as well.
	takes   argumentKind
	choices []string
	run     func(s *shell, ctx context.Context, argument argument) error
}

type argumentKind uint8

const (
	noArgument argumentKind = iota
	tableArgument
	pathArgument
	topicArgument
	queryArgument
)

// argument is the text after a command's name, and its place.
type argument struct{ exec.Source }

func (a argument) String() string { return a.Text[a.Span.Start:a.Span.End] }

// path returns the argument as a file's path, which may be in quotes.
func (a argument) path() string { return home.Expand(strings.Trim(a.String(), `'"`)) }

func commands() []command {
	return []command{
		{name: "d", usage: "[TABLE]", summary: "describe a table, or list the tables", example: `\d demo.shop.purchases`, takes: tableArgument, run: (*shell).describe},
		{name: "sample", usage: "TABLE", summary: "show the latest messages, then live ones at a readable pace", example: `\sample demo.shop.views`, takes: tableArgument, run: (*shell).sample},
		{
			name: "chart", usage: "[bars|line] [QUERY;]", summary: "draw a query, or the last one, as bars or a line",
			example: `\chart SELECT count(*) FROM demo.shop.views;`, takes: queryArgument, choices: []string{"bars", "line"}, run: (*shell).chart,
		},
		{name: "x", usage: "[on|off|auto]", summary: "show one field to a line: always, never, or if needed", example: `\x on`, choices: []string{"on", "off", "auto"}, run: (*shell).setOrientation},
		{name: "format", usage: "[FORMAT]", summary: "print rows as table, vertical, jsonl, csv or tsv", example: `\format jsonl`, choices: render.Formats(), run: (*shell).setFormat},
		{name: "o", usage: "[FILE]", summary: "send results to a file, or back to the screen", example: `\o purchases.csv`, takes: pathArgument, run: (*shell).redirect},
		{name: "i", usage: "FILE", summary: "run the statements and commands in a file", example: `\i views.sql`, takes: pathArgument, run: (*shell).include},
		{name: "e", usage: "[FILE]", summary: "edit the last statement, or a file, in $EDITOR", example: `\e`, takes: pathArgument, run: (*shell).editOutside},
		{name: "save", usage: "NAME", summary: "write the last query as the pipeline NAME.sql", example: `\save big_purchases`, takes: pathArgument, run: (*shell).save},
		{name: "timing", usage: "[on|off]", summary: "show bytes, time and rate after each query", example: `\timing off`, choices: []string{"on", "off"}, run: (*shell).setTiming},
		{name: "h", usage: "[NAME]", summary: "help on a statement, function, setting or command", example: `\h tumble`, takes: topicArgument, run: (*shell).helpOn},
		{name: "?", summary: "this list; also help", example: `\?`, run: (*shell).help},
		{name: "q", summary: "leave; also exit, quit or Ctrl-D", example: `\q`, run: func(*shell, context.Context, argument) error { return errLeave }},
	}
}

// aliases are the spellings of other shells.
var aliases = map[string]string{"dt": "d", "d+": "d", "quit": "q", "help": "h", "edit": "e", "include": "i", "out": "o"}

func findCommand(name string) (command, error) {
	if short, known := aliases[name]; known {
		name = short
	}
	var names []string
	for _, c := range commands() {
		if c.name == name {
			return c, nil
		}
		if len(c.name) > 1 {
			names = append(names, `\`+c.name)
		}
	}
	return command{}, usagef(`there is no command \%s`, name).WithHint(`\? lists the commands`).Suggest(`\`+name, names)
}

func usagef(format string, args ...any) *usererr.Error {
	return usererr.Invalidf(usererr.Span{}, format, args...)
}

func (s *shell) runCommand(ctx context.Context, name string, source exec.Source) error {
	c, err := findCommand(name)
	if err != nil {
		return err
	}
	given := argument{source}
	switch text := strings.ToLower(given.String()); {
	case text == "" && c.usage != "" && c.usage[0] != '[':
		return usagef(`\%s needs a %s`, c.name, strings.ToLower(c.usage)).WithHint("for example: %s", c.example)
	case text != "" && c.takes == noArgument && c.choices != nil && !slices.Contains(c.choices, text):
		return usagef(`\%s cannot be %q`, c.name, text).WithHint("use one of %s", strings.Join(c.choices, ", "))
	}
	return c.run(s, ctx, given)
}

// confirm says what a command has done.
func (s *shell) confirm(message string) error {
	s.terminal.Print(s.terminal.Display().Paint(render.Faint, render.Escape(message)))
	return nil
}

func (s *shell) setOrientation(_ context.Context, given argument) error {
	switch choice := strings.ToLower(given.String()); {
	case choice == "on", choice == "" && s.orientation != render.Vertical:
		s.orientation = render.Vertical
		return s.confirm("Rows are shown one field to a line.")
	case choice == "off":
		s.orientation = render.Horizontal
		return s.confirm("Rows are shown as a table, even if not all columns fit.")
	default:
		s.orientation = render.Automatic
		return s.confirm("Rows are shown as a table if they fit.")
	}
}

func (s *shell) setFormat(_ context.Context, given argument) error {
	if given.String() != "" {
		s.Format = render.Format(strings.ToLower(given.String()))
		s.orientation = s.Format.Orientation()
	}
	return s.confirm("The format is " + string(s.Format) + ".")
}

func (s *shell) setTiming(_ context.Context, given argument) error {
	choice := strings.ToLower(given.String())
	if s.timing = choice == "on" || choice == "" && !s.timing; s.timing {
		return s.confirm("Timing is on.")
	}
	return s.confirm("Timing is off.")
}

func (s *shell) chart(ctx context.Context, given argument) error {
	name, query := chartArguments(given.Text, given.Span)
	shape := map[string]render.Shape{"bars": render.Bars, "line": render.Line}[name]
	source := given.Source
	if source.Span = query; query.Start == query.End {
		source = s.lastQuery
	}
	if source.Text == "" {
		return usagef("there is no query to chart").WithHint(`run one first, or write \chart SELECT …;`)
	}
	return s.runStatement(ctx, source, exec.Options{}, watch.Options{Chart: &shape})
}
