package syntax

import (
	"strings"

	"github.com/pulsq/pulsq/exec/syntax/ast"
)

// call reads a name and its parentheses, where some names have a syntax of their own.
func (p *parser) call() ast.Expr {
	start := p.i
	switch name := p.peek(0).key; {
	case name == "CAST", name == "TRY_CAST":
		p.i += 2
		out := &ast.Cast{X: p.expression(), Try: name == "TRY_CAST"}
		p.expect("AS")
		out.Type = p.typeName()
		p.expect(")")
		out.Pos = p.since(start)
		return out
	case p.accept("EXTRACT", "("):
		out := &ast.Extract{Unit: p.ident()}
		p.expect("FROM")
		out.X = p.expression()
		p.expect(")")
		out.Pos = p.since(start)
		return out
	case p.accept("ROW"):
		items := bracketList(p, p.expression)
		return &ast.Row{Pos: p.since(start), Items: items}
	}
	return p.ordinaryCall()
}

func (p *parser) ordinaryCall() *ast.Call {
	start, name := p.i, p.peek(0).key
	call := &ast.Call{Name: p.anyIdent()}
	p.expect("(")
	switch {
	case p.at(")"):
	case p.accept("*"):
		call.Star = true
	case name == "POSITION":
		sought := p.valueExpression()
		p.expect("IN")
		call.Name.Text, call.Args = "strpos", []ast.Expr{p.expression(), sought}
	case name == "TRIM":
		p.trimArguments(call)
	case name == "JSON_EXISTS", name == "JSON_VALUE", name == "JSON_QUERY", name == "JSON_ARRAY", name == "JSON_OBJECT":
		p.sqlJSONArguments(call, name)
	default:
		p.arguments(call, name)
	}
	p.closeList(")")
	p.callSuffixes(call)
	call.Pos = p.since(start)
	return call
}

func (p *parser) arguments(call *ast.Call, name string) {
	if call.Distinct = p.accept("DISTINCT"); !call.Distinct && !p.peek(1).is(",", ".", ")") {
		p.accept("ALL")
	}
	call.Args = commaList(p, p.expression)
	one, t := len(call.Args) == 1, p.peek(0)
	switch {
	case one && (name == "SUBSTRING" || name == "SUBSTR") && p.accept("FROM"):
		call.Args = append(call.Args, p.expression())
		if p.accept("FOR") {
			call.Args = append(call.Args, p.expression())
		}
	case one && name == "FLOOR" && p.accept("TO"):
		unit := &ast.Literal{Pos: p.peek(0).pos(), Kind: ast.StringLiteral, Text: p.unit()}
		call.Name.Text, call.Args = "date_trunc", []ast.Expr{unit, call.Args[0]}
	case name == "NORMALIZE" && len(call.Args) == 2:
		if form, ok := call.Args[1].(*ast.Column); ok && len(form.Name) == 1 {
			call.Args[1] = &ast.Literal{Pos: form.Pos, Kind: ast.StringLiteral, Text: strings.ToUpper(form.Name[0].Text)}
		}
	case name == "LISTAGG" && p.accept("ON", "OVERFLOW"):
		if !p.accept("ERROR") {
			unsupported(t.Span, "ON OVERFLOW TRUNCATE")
		}
	case t.is("=>"):
		unsupported(t.Span, "a named argument outside a table function")
	}
	call.OrderBy = p.orderBy()
	p.nullTreatment(call)
}

func (p *parser) trimArguments(call *ast.Call) {
	var side string
	if !p.peek(1).is(",", ".", ")") {
		side = p.acceptOne("BOTH", "LEADING", "TRAILING")
	}
	switch side {
	case "LEADING":
		call.Name.Text = "ltrim"
	case "TRAILING":
		call.Name.Text = "rtrim"
	}
	if !p.at("FROM") {
		call.Args = commaList(p, p.expression)
	}
	if len(call.Args) <= 1 && p.accept("FROM") {
		call.Args = append([]ast.Expr{p.expression()}, call.Args...)
	}
}

func (p *parser) nullTreatment(call *ast.Call) {
	if p.accept("IGNORE", "NULLS") {
		call.IgnoreNulls = true
	} else {
		p.accept("RESPECT", "NULLS")
	}
}

func (p *parser) callSuffixes(call *ast.Call) {
	if t := p.peek(0); call.OrderBy == nil && p.accept("WITHIN", "GROUP") {
		if !strings.EqualFold(call.Name.Text, "listagg") {
			unsupported(t.Span, "WITHIN GROUP on a function other than listagg")
		}
		p.expect("(")
		if call.OrderBy = p.orderBy(); call.OrderBy == nil {
			p.expect("ORDER")
		}
		p.expect(")")
	}
	if p.accept("FILTER", "(") {
		p.expect("WHERE")
		call.Filter = p.expression()
		p.expect(")")
	}
	p.nullTreatment(call)
	switch {
	case p.at("OVER", "("):
		p.take()
		call.Over = p.window()
	case p.at("OVER") && p.peek(1).isName():
		p.take()
		name := p.ident()
		call.Over = &ast.Window{Pos: name.Pos, Base: name}
	}
}
