package syntax

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

type testCase struct{ input, want string }

func readCases(t testing.TB, name string) []testCase {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	var cases []testCase
	var previous string
	for line := range strings.Lines(string(data)) {
		line = strings.TrimRight(line, "\r\n")
		if want, ok := strings.CutPrefix(line, "=> "); ok {
			cases = append(cases, testCase{previous, want})
		}
		previous = line
	}
	if len(cases) == 0 {
		t.Fatalf("no cases in %s", name)
	}
	return cases
}

func checkTrees[T ast.Node](t *testing.T, name string, parse func(string) (T, error)) {
	for _, c := range readCases(t, name) {
		node, err := parse(c.input)
		if err != nil {
			t.Errorf("%s\n%v", c.input, err)
			continue
		}
		if got := dump(node); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.input, got, c.want)
		}
		checkSpans(t, c.input, node)
	}
}

// checkSpans checks that every node has a place inside the text.
func checkSpans(t *testing.T, text string, root ast.Node) {
	ast.Inspect(root, func(n ast.Node) bool {
		if span := n.Span(); span.Start < 0 || span.Start >= span.End || span.End > len(text) {
			t.Errorf("%s\n%T has span %v", text, n, span)
		}
		return true
	})
}

func TestExpressions(t *testing.T) { checkTrees(t, "expressions", ParseExpression) }

func TestStatements(t *testing.T) { checkTrees(t, "statements", ParseStatement) }

var unmark = strings.NewReplacer("«", "", "»", "")

func TestErrors(t *testing.T) {
	for _, c := range readCases(t, "errors") {
		text := unmark.Replace(c.input)
		_, err := ParseStatement(text)
		e, ok := errors.AsType[*usererr.Error](err)
		if !ok || e.Class != usererr.Invalid {
			t.Errorf("%s\ngot %v, want an error of invalid SQL", c.input, err)
			continue
		}
		got := testCase{text[:e.Span.Start] + "«" + text[e.Span.Start:e.Span.End] + "»" + text[e.Span.End:], e.Message}
		if e.Hint != "" {
			got.want += " | " + e.Hint
		}
		if got != c {
			t.Errorf("\n got %s\nwant %s", got, c)
		}
	}
}

func TestSpansAreOffsetsIntoTheWholeText(t *testing.T) {
	const text = "USE é;\nSELECT -(a + 1) * f(b) AS c FROM t u JOIN v USING (k) WHERE NOT d IN (2) LIMIT 3;"
	statement, err := Parse(text, Split(text)[1].Span)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	ast.Inspect(statement, func(n ast.Node) bool {
		got = append(got, text[n.Span().Start:n.Span().End])
		return true
	})
	const block = "SELECT -(a + 1) * f(b) AS c FROM t u JOIN v USING (k) WHERE NOT d IN (2)"
	want := []string{
		block + " LIMIT 3", block, "-(a + 1) * f(b)", "-(a + 1)", "a + 1", "a", "1", "f(b)", "b",
		"t u JOIN v USING (k)", "t u", "t", "v", "NOT d IN (2)", "d IN (2)", "d", "2", "3",
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestLimits(t *testing.T) {
	wrap := func(open, core, closer string) func(int) string {
		return func(n int) string { return "SELECT " + strings.Repeat(open, n) + core + strings.Repeat(closer, n) }
	}
	for name, c := range map[string]struct {
		text              func(int) string
		accepted, refused int
		message           string
	}{
		"parentheses": {wrap("(", "1", ")"), MaxNesting, MaxNesting + 1, "nested more than"},
		"subqueries":  {wrap("(SELECT ", "1", ")"), MaxNesting - 2, MaxNesting + 1, "nested more than"},
		"arrays":      {wrap("ARRAY[", "1", "]"), MaxNesting, 100_000, "nested more than"},
		"cases":       {wrap("CASE WHEN a THEN ", "1", " END"), MaxNesting, 100_000, "nested more than"},
		"lambdas":     {wrap("x -> ", "1", ""), MaxNesting, 100_000, "nested more than"},
		"comparisons": {wrap("a = ", "1", ""), MaxNesting - 1, 100_000, "nested more than"},
		"sum":         {wrap("1 + ", "1", ""), MaxChain, MaxChain + 1, "chains more than"},
		"signs":       {wrap("- ", "a", ""), MaxChain, MaxChain + 1, "chains more than"},
		"subscripts":  {wrap("", "a", "[1]"), MaxChain, MaxChain + 1, "chains more than"},
		"unions":      {wrap("1 UNION SELECT ", "1", ""), MaxChain, MaxChain + 1, "chains more than"},
		"sums in sums": {
			wrap("(", "1", strings.Repeat("+1", MaxChain/10)+")"), 10, 11, "chains more than",
		},
		"tokens": {wrap("1,", "1", ""), 20_000, MaxTokens / 2, "words, values and symbols"},
		"length": {wrap("1 + 1,", "1", ""), 20_000, MaxStatementBytes / 6, "longer than"},
	} {
		if _, err := ParseStatement(c.text(c.accepted)); err != nil {
			t.Errorf("%d %s: %v", c.accepted, name, err)
		}
		if _, err := ParseStatement(c.text(c.refused)); err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%d %s: got %v, want %q", c.refused, name, err, c.message)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readCases(f, "expressions") {
		f.Add("SELECT " + c.input)
	}
	for _, c := range append(readCases(f, "statements"), readCases(f, "errors")...) {
		f.Add(unmark.Replace(c.input))
	}
	f.Fuzz(checkAnyText)
}

// checkAnyText checks that each statement either parses or is refused as invalid, with a place inside the text.
func checkAnyText(t *testing.T, text string) {
	for _, piece := range Split(text) {
		statement, err := Parse(text, piece.Span)
		if err == nil {
			checkSpans(t, text, statement)
		} else if e := usererr.From(err); e.Class != usererr.Invalid || e.Span.End > len(text) {
			t.Errorf("%s\n%v at %v", text, err, e.Span)
		}
	}
}
