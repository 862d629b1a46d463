package repl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/secret"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/render"
	"github.com/pulsq/pulsq/repl/edit"
)

// lookupTimeout bounds what checking and completion ask of a catalog.
const lookupTimeout = 8 * time.Second

// language is SQL and the commands, as the editor sees them.
type language struct {
	session     *exec.Session
	suggestions int
	listings    listings
	contacted   atomic.Bool
}

var builtinFunctions = sync.OnceValue(exec.Functions)

// Finished implements edit.Language.
func (l *language) Finished(text string) bool {
	items := split(text)
	return len(items) == 0 || items[len(items)-1].finished || l.suggestion(text) >= 0
}

// suggestion returns which suggested query a text is the number of, or -1.
func (l *language) suggestion(text string) int {
	if text = strings.Trim(text, " ;"); len(text) == 1 && text[0] >= '1' && int(text[0]-'1') < l.suggestions {
		return int(text[0] - '1')
	}
	return -1
}

// Colour implements edit.Language.
func (*language) Colour(text string) []edit.Paint {
	var paints []edit.Paint
	tokens := syntax.Lex(text)
	for i, token := range tokens {
		style := render.Plain
		after := func(prefix string) bool { return strings.HasSuffix(text[:token.Span.Start], prefix) }
		switch token.Kind {
		case syntax.String, syntax.Binary:
			style = render.Good
		case syntax.Number, syntax.Parameter:
			style = render.Literal
		case syntax.Comment:
			style = render.Faint
		case syntax.Word:
			if after(`\`) {
				style = render.Accent
			} else if syntax.IsKeyword(token.Text) && !after(".") {
				style = render.Keyword
			} else if i+1 < len(tokens) && isSymbol(tokens[i+1], "(") && tokens[i+1].Span.Start == token.Span.End {
				style = render.Accent
			}
		default:
			if token.Kind == syntax.Invalid && token.Text == `\` {
				style = render.Accent
			}
		}
		if style != render.Plain {
			paints = append(paints, edit.Paint{Span: token.Span, Style: style})
		}
	}
	return paints
}

// paint returns a line of SQL in its colours.
func (l *language) paint(d render.Display, line string) string {
	painted, at := "", 0
	for _, p := range l.Colour(line) {
		painted, at = painted+line[at:p.Span.Start]+d.Paint(p.Style, line[p.Span.Start:p.Span.End]), p.Span.End
	}
	return painted + line[at:]
}

// Check implements edit.Language. It gives the first error or else, for the statement at the cursor, the columns.
func (l *language) Check(ctx context.Context, text string, cursor int) edit.Advice {
	if l.suggestion(text) >= 0 {
		return edit.Advice{Message: "Enter runs suggestion " + text, Style: render.Faint}
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if text == "" {
		return l.firstContact(ctx)
	}
	var advice edit.Advice
	// Once a statement may have changed the session, those after it can only be parsed.
	onlyParse := false
	for i, item := range split(text) {
		found, err := l.checkItem(ctx, text, item, &onlyParse)
		switch {
		case errors.Is(err, context.Canceled):
			return edit.Advice{}
		case err != nil:
			return adviceOn(usererr.From(err), text, cursor, item)
		case i == 0 || item.start <= cursor:
			advice = edit.Advice{Message: found, Style: render.Faint}
		}
	}
	return advice
}

// firstContact lists the current schema, once, so that a cluster that is out of reach shows before anything is typed.
func (l *language) firstContact(ctx context.Context) edit.Advice {
	catalog, schema := l.session.Current()
	if l.contacted.Swap(true) {
		return edit.Advice{}
	}
	if _, err := l.listings.get(ctx, l.session, []string{catalog, schema}); err != nil && !errors.Is(err, context.Canceled) {
		return edit.Advice{Message: describeError(usererr.From(err)), Style: render.Warning}
	}
	return edit.Advice{}
}

func describeError(e *usererr.Error) string {
	if e.Hint == "" {
		return render.Message(e)
	}
	return render.Message(e) + "; " + secret.Mask(e.Hint)
}

func (l *language) checkItem(ctx context.Context, text string, item item, onlyParse *bool) (string, error) {
	source := exec.Source{Text: text, Span: item.span}
	if item.command != "" {
		c, err := findCommand(item.command)
		if _, source.Span = chartArguments(text, item.span); c.takes != queryArgument || source.SQL() == "" {
			*onlyParse = *onlyParse || c.takes == pathArgument
			return strings.TrimSpace(`\`+c.name+" "+c.usage) + ": " + c.summary, err
		}
	}
	tree, err := syntax.Parse(text, source.Span)
	if err != nil {
		return "", err
	}
	if *onlyParse || mayDial(tree) {
		*onlyParse = true
		return "", nil
	}
	statement, err := l.session.Prepare(ctx, source, exec.Options{Cached: true})
	if err != nil {
		return "", err
	}
	*onlyParse = statement.Defines
	return describeResult(statement), nil
}

// mayDial reports whether preparing a statement could send a password to an address in it, and so to each that the
// address passes through as it is typed.
func mayDial(tree ast.Statement) bool {
	switch tree := tree.(type) {
	case *ast.Explain:
		return mayDial(tree.Statement)
	case *ast.Prepare:
		return mayDial(tree.Statement)
	case *ast.CreateTable:
		return tree.Query == nil || slices.ContainsFunc(tree.Options, func(o ast.Option) bool { return strings.EqualFold(o.Name.Text, "connector") })
	}
	return false
}

func describeResult(statement *exec.Statement) string {
	result := statement.Result
	if len(result.Columns) == 0 || result.Text {
		return ""
	}
	columns := make([]string, len(result.Columns))
	for i, c := range result.Columns {
		columns[i] = c.Name + " " + c.Type.String()
	}
	text := "→ " + strings.Join(columns, ", ")
	switch {
	case result.Updating:
		text += render.Separator + "live, updating"
	case result.Follows:
		text += render.Separator + "live"
	}
	for _, note := range statement.Notes {
		text += render.Separator + note
	}
	return text
}

// adviceOn describes an error. One at the very place where the user is typing is most likely not yet a mistake,
// so it is shown quietly, or gives way to the signature of the function being called.
func adviceOn(e *usererr.Error, text string, cursor int, item item) edit.Advice {
	advice := edit.Advice{Message: describeError(e), Style: render.Bad}
	if e.Text == text {
		advice.Span = e.Span
	}
	end := len(strings.TrimRight(text, " \t\n"))
	switch {
	case e.Class == usererr.Failed:
		advice.Style, advice.Span = render.Warning, usererr.Span{}
	case item.command != "" && advice.Span.IsZero():
		if cursor == end && item.span.Start == end {
			advice.Style = render.Faint
		}
	case cursor < item.span.Start || item.finished && cursor > item.span.End:
	case touches(text, advice.Span, cursor) || cursor >= end && awaitsMore(text[item.span.Start:cursor]):
		advice.Style = render.Faint
		if signature := callSignature(text[item.span.Start:cursor]); signature != "" {
			return edit.Advice{Message: signature, Style: render.Faint}
		}
	}
	return advice
}

// touches reports whether a span ends at the cursor, or is the next thing after it.
func touches(text string, span usererr.Span, cursor int) bool {
	return span.End == cursor || span.End > 0 && strings.TrimSpace(text[min(span.Start, cursor):max(span.Start, cursor)]) == ""
}

// awaitsMore reports whether a statement is inside a quotation, or is a SELECT that has not come to its FROM.
func awaitsMore(text string) bool {
	tokens := syntax.Lex(text)
	return len(tokens) > 0 && (tokens[len(tokens)-1].Unfinished ||
		isWord(tokens[0], "SELECT") && !slices.ContainsFunc(tokens, func(t syntax.Token) bool { return isWord(t, "FROM") }))
}

// callSignature describes the innermost function whose call is open at the end of text.
func callSignature(text string) string {
	tokens := significant(syntax.Lex(text))
	for open := enclosing(tokens, len(tokens)); open > 0; open = enclosing(tokens, open) {
		name := strings.ToLower(tokens[open-1].Text)
		if form, ok := tableFunctions[name]; ok {
			return form
		}
		for _, f := range builtinFunctions() {
			if f.Name == name {
				return signatures(f) + render.Separator + f.Description
			}
		}
	}
	return ""
}

// signatures returns a function's first few signatures on one line.
func signatures(f expr.FunctionInfo) string {
	var forms []string
	for _, signature := range f.Signatures[:min(len(f.Signatures), 2)] {
		forms = append(forms, signatureText(f.Name, signature))
	}
	if more := len(f.Signatures) - len(forms); more > 0 {
		forms = append(forms, fmt.Sprintf("%d more", more))
	}
	return strings.Join(forms, ", ")
}

func signatureText(name string, signature expr.Signature) string {
	return name + "(" + signature.Arguments + ") → " + signature.Result
}
