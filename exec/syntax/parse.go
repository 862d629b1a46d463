// Package syntax turns SQL text into the tree of package ast.
//
// The dialect is Trino's, and the parser is dolthub/vitess, whose dialect is MySQL's. So vitess never sees the user's text.
// Each level of brackets in a query or expression is lowered to a fragment of MySQL in which every operand and table is a
// numbered placeholder. vitess parses the fragment, and so decides operator precedence, the nesting of joins and set
// operations, and the order of clauses. A strict conversion then puts the operands back. What MySQL has no form for
// (the operands themselves, types, row patterns, and statements other than queries) is read here.
package syntax

import (
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// The limits of a statement.
const (
	// MaxStatementBytes is the length of the longest statement.
	MaxStatementBytes = 4 << 20
	// MaxTokens is how many words, literals and symbols a statement may have.
	MaxTokens = 1_000_000
	// MaxNesting is how deep brackets, CASE expressions and subqueries may nest.
	MaxNesting = 200
	// MaxChain is how many operators, joins and set operations may apply one to the result of another.
	MaxChain = 5000
)

// Parse parses the statement at span in text, which may end with a semicolon. Spans in the result are offsets into text.
func Parse(text string, span usererr.Span) (ast.Statement, error) { return ParseAt(0, text, span) }

// ParseAt is Parse for a text that starts at an offset in a longer one, which all the spans that it gives count from.
// Unless the offset is 0, an error has no Text.
func ParseAt(offset int, text string, span usererr.Span) (ast.Statement, error) {
	return run(offset, text, span, func(p *parser) ast.Statement {
		statement := p.statement()
		p.accept(";")
		return statement
	})
}

// ParseStatement parses a text that is one statement.
func ParseStatement(text string) (ast.Statement, error) {
	return Parse(text, usererr.Span{End: len(text)})
}

// ParseExpression parses a text that is one expression.
func ParseExpression(text string) (ast.Expr, error) {
	return run(0, text, usererr.Span{End: len(text)}, (*parser).expression)
}

// ParseType parses a text that is one type.
func ParseType(text string) (*ast.Type, error) {
	return run(0, text, usererr.Span{End: len(text)}, (*parser).typeName)
}

// run applies rule to all of span.
func run[T ast.Node](offset int, text string, span usererr.Span, rule func(*parser) T) (node T, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case bailout:
			if err = failure.err; offset == 0 {
				failure.err.Text = text
			}
		default:
			err = usererr.Internal(failure)
		}
	}()
	p := newParser(offset, text, span)
	result := rule(p)
	if !p.atEnd() {
		p.unexpected("")
	}
	return result, nil
}
