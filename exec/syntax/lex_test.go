package syntax

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pulsq/pulsq/exec/syntax/ast"
)

func TestLexToleratesUnfinishedText(t *testing.T) {
	const text = `sel "a""b"::é -- c` + "\n" + `1.5e3 10s :p x'ab' 'it''s`
	type seen struct {
		kind         TokenKind
		source, text string
		unfinished   bool
	}
	var got []seen
	for _, token := range Lex(text) {
		got = append(got, seen{token.Kind, text[token.Span.Start:token.Span.End], token.Text, token.Unfinished})
	}
	want := []seen{
		{Word, "sel", "sel", false},
		{QuotedName, `"a""b"`, `a"b`, false},
		{Symbol, "::", "::", false},
		{Word, "é", "é", false},
		{Comment, "-- c", "-- c", false},
		{Number, "1.5e3", "1.5e3", false},
		{Invalid, "10s", "10s", false},
		{Parameter, ":p", ":p", false},
		{Binary, "x'ab'", "ab", false},
		{String, "'it''s", "it's", true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		"":                              nil,
		" ;; -- only a comment":         nil,
		"\uFEFFa; b":                    {"a;", "b"},
		`a 'x\'; b ";" /* ; */; -- ;`:   {`a 'x\';`, `b ";";`},
		"a $$;$$; b ';":                 {"a $$;$$;", "b ';"},
		"-- c\r\na -- d\r\n; /* open ;": {"a;", "/* open ;"},
	} {
		var got []string
		for _, piece := range Split(text) {
			statement := text[piece.Span.Start:piece.Span.End]
			if piece.Terminated {
				statement += ";"
			}
			got = append(got, statement)
		}
		if !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestQuotedTextParsesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringN(1, 8, -1), rapid.SampledFrom(keywords())).Draw(t, "text")
		x, err := ParseExpression(QuoteName(text) + " = " + QuoteString(text))
		if err != nil {
			t.Fatal(err)
		}
		equal := x.(*ast.Binary)
		if equal.Left.(*ast.Column).Name[0].Text != text || equal.Right.(*ast.Literal).Text != text {
			t.Fatalf("got %s", dump(x))
		}
	})
}
