package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// sqlJSONArguments reads the arguments of an SQL/JSON function. Clauses become further arguments, of a function
// whose name has a $ in front; package builtin says what they mean.
func (p *parser) sqlJSONArguments(call *ast.Call, name string) {
	if name == "JSON_ARRAY" || name == "JSON_OBJECT" {
		p.jsonConstructor(call, name == "JSON_OBJECT")
		return
	}
	call.Args = []ast.Expr{p.expression()}
	for p.jsonFormat(); p.accept(","); {
		call.Args = append(call.Args, p.expression())
	}
	if t := p.peek(0); t.is("PASSING") {
		fail(usererr.Invalidf(t.Span, "PASSING is not supported").WithHint("put the value in the path"))
	}
	if p.at(")") || len(call.Args) != 2 {
		return
	}
	switch call.Name.Text = "$" + call.Name.Text; name {
	case "JSON_EXISTS":
		call.Args = append(call.Args, p.impliedText(strings.ToLower(p.expectOne("TRUE", "FALSE", "UNKNOWN", "ERROR"))))
		p.expect("ON", "ERROR")
	case "JSON_VALUE":
		p.jsonValueClauses(call)
	default:
		call.Args = append(call.Args, p.jsonQueryClauses()...)
	}
}

// impliedText returns a string literal that stands for the token just taken.
func (p *parser) impliedText(value string) ast.Expr {
	return &ast.Literal{Pos: p.since(p.i - 1), Kind: ast.StringLiteral, Text: value}
}

func (p *parser) jsonFormat() bool {
	if !p.accept("FORMAT", "JSON") {
		return false
	}
	if p.accept("ENCODING") {
		p.expect("UTF8")
	}
	return true
}

// returningText reads the RETURNING of a function that makes JSON text.
func (p *parser) returningText() {
	if p.accept("RETURNING") {
		if t := p.typeName(); t.Name != "varchar" || t.Params != nil {
			fail(usererr.Invalidf(t.At, "JSON text is returned only as VARCHAR").WithHint("put a CAST around the call"))
		}
		p.jsonFormat()
	}
}

// jsonBehaviours reads what to do ON EMPTY and ON ERROR, each of which may be left out.
func (p *parser) jsonBehaviours(behaviour func() []ast.Expr, unstated ...ast.Expr) []ast.Expr {
	onEmpty := unstated
	for first := true; !p.at(")"); first = false {
		stated := behaviour()
		if first && p.accept("ON", "EMPTY") {
			onEmpty = stated
			continue
		}
		p.expect("ON", "ERROR")
		return slices.Concat(onEmpty, stated)
	}
	return slices.Concat(onEmpty, unstated)
}

func (p *parser) jsonValueClauses(call *ast.Call) {
	returned := &ast.Type{Pos: p.since(p.i - 1), Name: "varchar"}
	if p.accept("RETURNING") {
		returned = p.typeName()
	}
	typed := func(x ast.Expr) ast.Expr { return &ast.Cast{Pos: ast.Pos{At: x.Span()}, X: x, Type: returned} }
	null := typed(&ast.Literal{Pos: returned.Pos, Kind: ast.NullLiteral})
	call.Args = append(call.Args, p.jsonBehaviours(func() []ast.Expr {
		keyword := p.expectOne("NULL", "ERROR", "DEFAULT")
		if keyword == "DEFAULT" {
			return []ast.Expr{p.impliedText("default"), typed(p.expression())}
		}
		return []ast.Expr{p.impliedText(strings.ToLower(keyword)), null}
	}, p.impliedText("null"), null)...)
	if returned.Name == "varchar" && len(returned.Params) == 1 {
		number := func(n int) ast.Expr {
			return &ast.Literal{Pos: returned.Pos, Kind: ast.IntegerLiteral, Text: strconv.Itoa(n)}
		}
		whole := &ast.Call{Pos: ast.Pos{At: call.Name.At.Join(returned.At)}, Name: call.Name, Args: call.Args}
		call.Name.Text, call.Args = "substring", []ast.Expr{whole, number(1), number(returned.Params[0])}
	}
}

func (p *parser) jsonQueryClauses() []ast.Expr {
	p.returningText()
	form := strings.ToLower(p.acceptOne("WITH", "WITHOUT"))
	if form != "" {
		if form == "with" && p.acceptOne("CONDITIONAL", "UNCONDITIONAL") == "CONDITIONAL" {
			form = "conditional"
		}
		p.accept("ARRAY")
		p.expect("WRAPPER")
	}
	if t := p.peek(0); p.acceptOne("KEEP", "OMIT") != "" {
		p.expect("QUOTES")
		p.accept("ON", "SCALAR", "STRING")
		if form != "" && form != "without" {
			fail(usererr.Invalidf(t.Span, "%s QUOTES cannot be used with a wrapper", t.key))
		}
		form = strings.ToLower(t.key)
	}
	return append([]ast.Expr{p.impliedText(form)}, p.jsonBehaviours(func() []ast.Expr {
		behaviour := strings.ToLower(p.expectOne("NULL", "ERROR", "EMPTY"))
		if behaviour == "empty" {
			behaviour = map[string]string{"ARRAY": "[]", "OBJECT": "{}"}[p.expectOne("ARRAY", "OBJECT")]
		}
		return []ast.Expr{p.impliedText(behaviour)}
	}, p.impliedText("null"))...)
}

func (p *parser) jsonConstructor(call *ast.Call, isObject bool) {
	for more := true; more; more = p.accept(",") {
		if isObject {
			if call.Args = append(call.Args, p.jsonKey()); p.peek(0).is(",", ")") {
				continue // Keys and values may also simply alternate.
			}
			p.jsonKeyEnd()
		}
		call.Args = append(call.Args, p.jsonItem())
	}
	if nulls := p.acceptOne("NULL", "ABSENT"); nulls != "" {
		if p.expect("ON", "NULL"); (nulls == "ABSENT") == isObject {
			call.Name.Text = "$" + call.Name.Text
		}
	}
	// A key that comes twice is an error either way.
	if isObject && p.acceptOne("WITH", "WITHOUT") != "" {
		p.expect("UNIQUE")
		p.accept("KEYS")
	}
	p.returningText()
}

// jsonKey reads the key of key: value or [KEY] key VALUE value.
func (p *parser) jsonKey() ast.Expr {
	if next := p.peek(1); next.Kind == String || next.isName() && !next.is("VALUE") || next.is("(", "CASE") {
		p.accept("KEY")
	}
	return p.expression()
}

func (p *parser) jsonKeyEnd() {
	switch t := p.peek(0); {
	case t.Kind == Parameter: // With no space after it, the colon has been taken for part of the next word.
		t.Kind, t.Text, t.key, t.Span.Start = Word, t.Text[1:], strings.ToUpper(t.Text[1:]), t.Span.Start+1
	case t.Kind == Invalid && t.Text == ":", t.is("VALUE"):
		p.take()
	default:
		p.unexpected(`":" or VALUE`, "VALUE")
	}
}

// jsonItem reads a value, which FORMAT JSON marks as JSON text already.
func (p *parser) jsonItem() ast.Expr {
	x := p.expression()
	if !p.jsonFormat() {
		return x
	}
	at := ast.Pos{At: x.Span()}
	return &ast.Call{Pos: at, Name: ast.Ident{Pos: at, Text: "$json_text"}, Args: []ast.Expr{x}}
}
