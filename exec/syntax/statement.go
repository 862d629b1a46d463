package syntax

import (
	"strings"

	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

var statementWords = []string{
	"SELECT", "WITH", "VALUES", "TABLE", "SHOW", "DESCRIBE", "USE", "SET", "RESET", "EXPLAIN", "CREATE", "DROP",
	"INSERT", "UPDATE", "DELETE", "INCLUDE", "PREPARE", "EXECUTE", "DEALLOCATE",
}

// placed is a node whose place can be set.
type placed interface {
	ast.Statement
	SetSpan(usererr.Span)
}

func (p *parser) statement() (out ast.Statement) {
	start := p.i
	p.nested(func() int {
		statement := p.bareStatement()
		statement.SetSpan(p.since(start).At)
		out = statement
		return 0
	})
	return out
}

func (p *parser) atOuterQuery() bool { return p.peek(0).is("SELECT", "WITH", "VALUES", "TABLE", "(") }

func (p *parser) bareStatement() placed {
	switch t := p.peek(0); {
	case p.atOuterQuery():
		return p.outerQuery()
	case p.accept("SHOW"):
		return p.show()
	case p.accept("DESCRIBE"), p.accept("DESC"):
		return p.describeStatement()
	case p.accept("USE"):
		return &ast.Use{Name: p.tableName()}
	case p.accept("SET", "TIME", "ZONE"):
		if p.accept("LOCAL") {
			return &ast.SetTimeZone{}
		}
		return &ast.SetTimeZone{Zone: p.expression()}
	case p.accept("SET"):
		p.acceptSession()
		option := p.option()
		return &ast.Set{Name: option.Name, Value: option.Value}
	case p.accept("RESET"):
		p.acceptSession()
		return &ast.Reset{Name: p.optionName()}
	case p.accept("EXPLAIN"):
		return p.explain()
	case p.accept("CREATE"):
		return p.create()
	case p.accept("DROP"):
		return &ast.Drop{Kind: p.objectKind("DROP"), IfExists: p.accept("IF", "EXISTS"), Name: p.tableName()}
	case p.accept("INSERT"):
		return p.insert()
	case p.accept("UPDATE"):
		return p.update()
	case p.accept("DELETE"):
		p.expect("FROM")
		return &ast.Delete{Table: p.tableName(), Where: p.optionalWhere()}
	case p.accept("INCLUDE"):
		return &ast.Include{Path: p.stringLiteral().Text}
	case p.accept("PREPARE"):
		name := p.ident()
		p.expect("FROM")
		return &ast.Prepare{Name: name, Statement: p.statement()}
	case p.accept("EXECUTE"):
		return p.execute()
	case p.accept("DEALLOCATE"):
		p.accept("PREPARE")
		return &ast.Deallocate{Name: p.ident()}
	case t.is("ALTER", "MERGE", "TRUNCATE", "GRANT", "REVOKE", "DENY", "CALL", "COMMENT", "ANALYZE", "REFRESH"):
		unsupported(t.Span, t.key)
	case t.is("START", "BEGIN", "COMMIT", "ROLLBACK"):
		fail(usererr.Invalidf(t.Span, "%s is not supported: there are no transactions", t.key))
	}
	p.unexpected("a statement", statementWords...)
	return nil
}

func (p *parser) acceptSession() {
	if !p.peek(1).is("=", ".") {
		p.accept("SESSION")
	}
}

func (p *parser) show() placed {
	out := &ast.Show{}
	if t := p.peek(0); t.is("STATS", "GRANTS", "ROLES") {
		unsupported(t.Span, "SHOW "+t.key)
	}
	what := p.acceptOne("TOPICS", "NAMESPACES", "DATABASES")
	if what == "" {
		what = p.expectOne("CATALOGS", "SCHEMAS", "TABLES", "COLUMNS", "FUNCTIONS", "SESSION", "CREATE")
	}
	switch what {
	case "CREATE":
		return &ast.ShowCreate{Kind: p.objectKind("SHOW CREATE"), Name: p.tableName()}
	case "COLUMNS":
		p.expectOne("FROM", "IN")
		describe := &ast.Describe{Table: p.namedTable()}
		describe.Like, describe.Escape = p.likeFilter()
		return describe
	case "CATALOGS":
		out.Kind = ast.ShowCatalogs
	case "SCHEMAS", "NAMESPACES", "DATABASES":
		out.Kind = ast.ShowSchemas
	case "TABLES", "TOPICS":
		out.Kind = ast.ShowTables
	case "FUNCTIONS":
		out.Kind = ast.ShowFunctions
	case "SESSION":
		out.Kind = ast.ShowSession
	}
	if (out.Kind == ast.ShowSchemas || out.Kind == ast.ShowTables) && p.acceptOne("FROM", "IN") != "" {
		out.In = p.tableName()
	}
	out.Like, out.Escape = p.likeFilter()
	return out
}

func (p *parser) likeFilter() (pattern, escape *ast.Literal) {
	if p.accept("LIKE") {
		if pattern = p.stringLiteral(); p.accept("ESCAPE") {
			escape = p.stringLiteral()
		}
	}
	return pattern, escape
}

func (p *parser) describeStatement() placed {
	switch {
	case p.peek(0).is("INPUT", "OUTPUT") && p.peek(1).isName():
		output := p.take().key == "OUTPUT"
		return &ast.DescribePrepared{Name: p.ident(), Output: output}
	case p.at("TABLE", "("):
		return &ast.Describe{Table: p.primaryTable()}
	case !p.accept("TABLE") && p.atOuterQuery():
		query := p.query()
		return &ast.Describe{Table: &ast.Derived{Pos: query.Pos, Query: query}}
	}
	return &ast.Describe{Table: p.namedTable()}
}

func (p *parser) explain() *ast.Explain {
	out := &ast.Explain{Analyze: p.accept("ANALYZE")}
	p.accept("VERBOSE")
	if p.at("(") && p.peek(1).isName() {
		bracketList(p, func() string {
			option, t := p.expectOne("TYPE", "FORMAT"), p.peek(0)
			switch choice := option + " " + strings.ToUpper(p.ident().Text); choice {
			case "TYPE VALIDATE":
				out.Validate = true
			case "TYPE LOGICAL", "TYPE DISTRIBUTED", "FORMAT TEXT":
			default:
				unsupported(t.Span, "EXPLAIN ("+choice+")")
			}
			return option
		})
	}
	out.Statement = p.statement()
	return out
}

func (p *parser) insert() *ast.Insert {
	if p.at("OVERWRITE") {
		unsupported(p.peek(0).Span, "INSERT OVERWRITE")
	}
	p.expect("INTO")
	out := &ast.Insert{Target: p.nameOrFile()}
	if !p.atQuery(0) {
		out.Columns = p.optionalColumns()
	}
	out.Query = p.outerQuery()
	return out
}

func (p *parser) update() *ast.Update {
	out := &ast.Update{Table: p.tableName()}
	p.expect("SET")
	out.Assignments = commaList(p, func() ast.NamedExpr {
		name := p.ident()
		p.expect("=")
		return ast.NamedExpr{Name: name, X: p.expression()}
	})
	out.Where = p.optionalWhere()
	return out
}

func (p *parser) optionalWhere() ast.Expr {
	if !p.accept("WHERE") {
		return nil
	}
	return p.expression()
}

func (p *parser) execute() *ast.Execute {
	out := &ast.Execute{}
	if p.peek(1).Kind == String && p.accept("IMMEDIATE") {
		out.Immediate = p.stringLiteral()
	} else {
		out.Name = p.ident()
	}
	if p.accept("USING") {
		out.Using = commaList(p, p.expression)
	}
	return out
}

func (p *parser) option() ast.Option {
	start := p.i
	out := ast.Option{Name: p.optionName()}
	p.expect("=")
	out.Value = p.optionValue()
	out.Pos = p.since(start)
	return out
}

func (p *parser) optionName() ast.Ident {
	start := p.i
	if p.peek(0).Kind == String && p.peek(0).Text != "" {
		name := p.stringLiteral()
		return ast.Ident{Pos: name.Pos, Text: name.Text}
	}
	parts := []string{p.anyIdent().Text}
	for p.accept(".") {
		parts = append(parts, p.anyIdent().Text)
	}
	return ast.Ident{Pos: p.since(start), Text: strings.Join(parts, ".")}
}

// optionValue reads a string, or a word, number or amount such as 64MB without quotes.
func (p *parser) optionValue() *ast.Literal {
	start := p.i
	if p.peek(0).Kind == String {
		return p.stringLiteral()
	}
	sign := p.acceptOne("-")
	t := p.peek(0)
	out := &ast.Literal{Kind: ast.StringLiteral, Text: t.Text}
	switch {
	case t.Kind == Number:
		out = p.number()
	case t.is("TRUE", "FALSE"):
		out.Kind, out.Text = ast.BoolLiteral, strings.ToLower(p.take().key)
	case t.Kind == Word, t.Kind == QuotedName, startsWith(t.Text, isDigit):
		p.take()
	default:
		p.unexpected("a value")
	}
	out.Pos, out.Text = p.since(start), sign+out.Text
	return out
}
