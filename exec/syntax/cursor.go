package syntax

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// token is a Token prepared for parsing.
type token struct {
	Token
	// key is a word in upper case, a symbol, endKey, or "" for anything else.
	key string
	// closer is the index of the bracket that closes this one, or of the end if none does.
	closer int
	// escaped marks a string that is written U&'…'.
	escaped bool
}

const endKey = "end of statement"

// parser is a cursor over the tokens of one statement. It never backs up.
type parser struct {
	tokens []token // the last has endKey
	i      int

	depth     int // of nested rules
	chain     int // the longest chain of operators in what the current rule has read
	params    int // question marks so far
	bareAlias int // index of the last alias written without AS, which may be a misspelt keyword
}

func newParser(offset int, text string, span usererr.Span) *parser {
	if span.End-span.Start > MaxStatementBytes {
		fail(usererr.Invalidf(usererr.Span{}, "the statement is longer than the limit of %d MiB", MaxStatementBytes>>20))
	}
	p := &parser{bareAlias: -1}
	var open []int
	end := offset + span.Start
	l := lexer{text: text[:span.End], at: span.Start}
	for next, ok := l.next(); ok; next, ok = l.next() {
		t := token{Token: next, escaped: next.Kind == String && hasPrefixFold(text[next.Span.Start:], "u&")}
		if t.Span = (usererr.Span{Start: offset + t.Span.Start, End: offset + t.Span.End}); t.Unfinished {
			fail(unfinished(t.Token))
		}
		switch t.Kind {
		case Comment:
			continue
		case Word:
			t.key = strings.ToUpper(t.Text)
		case Symbol:
			t.key = t.Text
		}
		if t.key == "(" {
			open = append(open, len(p.tokens))
		} else if last := len(open) - 1; t.key == ")" && last >= 0 {
			p.tokens[open[last]].closer, open = len(p.tokens), open[:last]
		}
		if len(open) > MaxNesting {
			fail(tooDeep(t.Span))
		}
		if len(p.tokens) == MaxTokens {
			fail(usererr.Invalidf(usererr.Span{}, "the statement has more than %d words, values and symbols", MaxTokens).
				WithHint("put long lists of values in a file, and join that"))
		}
		p.tokens, end = append(p.tokens, t), t.Span.End
	}
	for _, i := range open {
		p.tokens[i].closer = len(p.tokens)
	}
	p.tokens = append(p.tokens, token{Token: Token{Span: usererr.Span{Start: end, End: end}}, key: endKey})
	return p
}

// peek returns the token n ahead, or the end.
func (p *parser) peek(n int) *token { return &p.tokens[min(p.i+n, len(p.tokens)-1)] }

// afterBrackets returns the token that follows the parenthesis n ahead and its contents.
func (p *parser) afterBrackets(n int) *token { return p.peek(p.peek(n).closer + 1 - p.i) }

func (t *token) is(keys ...string) bool { return slices.Contains(keys, t.key) }

// isName reports whether the token can start a name.
func (t *token) isName() bool { return t.Kind == QuotedName || t.Kind == Word && !IsReserved(t.key) }

func (p *parser) atEnd() bool { return p.peek(0).key == endKey }

func (p *parser) take() *token {
	t := p.peek(0)
	p.i = min(p.i+1, len(p.tokens)-1)
	return t
}

// at reports whether the given keywords and symbols come next, in order.
func (p *parser) at(keys ...string) bool {
	for n, key := range keys {
		if p.peek(n).key != key {
			return false
		}
	}
	return true
}

// accept takes the given keywords and symbols if they all come next.
func (p *parser) accept(keys ...string) bool {
	if !p.at(keys...) {
		return false
	}
	p.i += len(keys)
	return true
}

// acceptOne takes the next token if it is one of keys, and returns its key, or "".
func (p *parser) acceptOne(keys ...string) string {
	if !p.peek(0).is(keys...) {
		return ""
	}
	return p.take().key
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		p.expectOne(key)
	}
}

func (p *parser) expectOne(keys ...string) string {
	if !p.peek(0).is(keys...) {
		p.unexpected(oneOf(keys), keys...)
	}
	return p.take().key
}

// since returns the place of everything taken from token index start on.
func (p *parser) since(start int) ast.Pos {
	return ast.Pos{At: p.tokens[start].Span.Join(p.tokens[max(start, p.i-1)].Span)}
}

// nested runs a rule that may recur, within the limits on depth. The rule returns how many operators it chained.
func (p *parser) nested(rule func() (chained int)) {
	start, outer := p.i, p.chain
	// A level of brackets takes up to three rules: a query, an expression and an operand.
	if p.depth++; p.depth > 3*MaxNesting {
		fail(tooDeep(p.peek(0).Span))
	}
	p.chain = 0
	chained := rule()
	if chained += p.chain; chained > MaxChain {
		fail(usererr.Invalidf(p.tokens[start].Span, "the statement chains more than %d operations", MaxChain).
			WithHint("to compare with many values, use IN"))
	}
	p.depth, p.chain = p.depth-1, max(outer, chained)
}

// commaList reads one or more items.
func commaList[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// bracketList reads one or more items in parentheses.
func bracketList[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := commaList(p, item)
	p.closeList(")")
	return items
}

// optionalList is bracketList for a list that may be empty.
func optionalList[T any](p *parser, item func() T) []T {
	if p.accept("(", ")") {
		return nil
	}
	return bracketList(p, item)
}

func (p *parser) closeList(closer string) {
	if !p.accept(closer) {
		p.unexpected(oneOf([]string{",", closer}))
	}
}

// ident reads a name that is not a reserved word.
func (p *parser) ident() ast.Ident {
	if t := p.peek(0); t.Kind == Word && !t.isName() {
		err := usererr.Invalidf(t.Span, "expected a name, found %s", t.key)
		if t.is("SELECT") && p.i > 0 && p.tokens[p.i-1].is(",") {
			fail(err.WithHint("remove the comma before it"))
		}
		fail(err.WithHint("%s is a reserved word; as a name, write %s", t.key, QuoteName(t.Text)))
	}
	return p.anyIdent()
}

// anyIdent reads a name where even a reserved word is one.
func (p *parser) anyIdent() ast.Ident {
	t := p.peek(0)
	switch {
	case t.Kind != Word && t.Kind != QuotedName:
		p.unexpected("a name")
	case t.Text == "":
		fail(usererr.Invalidf(t.Span, "a name cannot be empty").WithHint("the empty string is ''"))
	}
	p.take()
	return ast.Ident{Pos: t.pos(), Text: t.Text, Quoted: t.Kind == QuotedName}
}

// name reads a dotted path. It stops before ".*".
func (p *parser) name() ast.Name {
	name := ast.Name{p.ident()}
	for !p.at(".", "*") && p.accept(".") {
		name = append(name, p.anyIdent())
	}
	return name
}

// optionalColumns reads a list of names in parentheses, if there is one.
func (p *parser) optionalColumns() []ast.Ident {
	if !p.at("(") {
		return nil
	}
	return bracketList(p, p.ident)
}

// alias reads [AS] name, if it is there.
func (p *parser) alias() ast.Ident {
	if p.accept("AS") {
		return p.ident()
	}
	t := p.peek(0)
	startsClause := t.is("LIMIT", "OFFSET", "FETCH", "WINDOW", "QUALIFY", "EMIT", "TABLESAMPLE", "MATCH_RECOGNIZE") &&
		!p.peek(1).is(",", "FROM")
	if !t.isName() || startsClause {
		return ast.Ident{}
	}
	p.bareAlias = p.i
	return p.ident()
}

func (t *token) pos() ast.Pos { return ast.Pos{At: t.Span} }
