package syntax

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dolthub/vitess/go/vt/sqlparser"
	"github.com/dolthub/vitess/go/vt/vterrors"

	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// fragment is one level of a query or expression, lowered to MySQL.
type fragment struct {
	p      *parser
	pieces []piece
}

// piece is a run of the user's tokens and the MySQL that stands for it.
type piece struct {
	// sql may hold one underscore, which becomes a placeholder numbered by the piece's index.
	sql string
	// node is a finished operand or table, or an operator's node that still lacks its operands.
	node ast.Node
	// start is the index of the first token, and span covers them all.
	start int
	span  usererr.Span
	// opens and closes count the parentheses that lowering added before and after.
	opens, closes int
}

const placeholder = "_"

// emit adds a piece for the tokens taken since start.
func (f *fragment) emit(start int, sql string, node ast.Node) {
	f.pieces = append(f.pieces, piece{sql: sql, node: node, start: start, span: f.p.since(start).At})
}

// pass takes the given keywords, if they are next, and hands them to vitess as they are.
func (f *fragment) pass(keys ...string) bool {
	start := f.p.i
	if !f.p.accept(keys...) {
		return false
	}
	f.emit(start, strings.Join(keys, " "), nil)
	return true
}

// parse has vitess parse the fragment after prefix, which must make it a query.
func (f *fragment) parse(prefix string) sqlparser.Statement {
	sql := []byte(prefix)
	starts := make([]int, len(f.pieces))
	for i, piece := range f.pieces {
		starts[i] = len(sql)
		sql = append(sql, strings.Repeat("(", piece.opens)...)
		before, after, numbered := strings.Cut(piece.sql, placeholder)
		sql = append(sql, before...)
		if numbered {
			sql = append(strconv.AppendInt(append(sql, placeholder...), int64(i), 10), after...)
		}
		sql = append(append(sql, strings.Repeat(")", piece.closes)...), ' ')
	}
	statement, err := sqlparser.ParseWithOptions(context.Background(), string(sql), sqlparser.ParserOptions{})
	if err == nil {
		return statement
	}
	syntaxErr, ok := vterrors.AsSyntaxError(err)
	if !ok {
		panic(err)
	}
	// Position is one more than the end of the token that vitess could not use.
	following, _ := slices.BinarySearch(starts, syntaxErr.Position-1)
	f.reject(max(following-1, 0))
	return nil
}

// reject fails at a piece that is out of place.
func (f *fragment) reject(i int) {
	t := &f.p.tokens[f.pieces[i].start]
	err := usererr.Invalidf(t.Span, "unexpected %s", f.p.describe(t))
	switch {
	case t.is("FROM", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER"):
		err.Hint = clauseOrderHint
	case t.is("UNION", "INTERSECT", "EXCEPT"):
		err.Hint = "put the query before it in parentheses"
	case t.is("ON", "USING"):
		err.Hint = "a join has one condition, and a comma, CROSS JOIN or NATURAL JOIN has none"
	}
	fail(err)
}

// extent is the run of pieces that a node of vitess came from.
type extent struct{ first, last int }

func (f *fragment) pos(e extent) ast.Pos {
	return ast.Pos{At: f.pieces[e.first].span.Join(f.pieces[e.last].span)}
}

// index returns the piece that a placeholder stands for.
func (f *fragment) index(name fmt.Stringer) int {
	i, err := strconv.Atoi(strings.TrimPrefix(name.String(), placeholder))
	if err != nil {
		panic(fmt.Sprintf("vitess made up the name %s", name))
	}
	return i
}

// unknown stops the conversion at a node that no lowering should have produced.
func unknown(node sqlparser.SQLNode) string {
	return fmt.Sprintf("vitess returned an unexpected %T", node)
}
