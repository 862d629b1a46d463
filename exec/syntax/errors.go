package syntax

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/internal/usererr"
)

// bailout carries the first error out of the rules, to run.
type bailout struct{ err *usererr.Error }

func fail(err *usererr.Error) { panic(bailout{err}) }

func unsupported(span usererr.Span, what string) {
	fail(usererr.Invalidf(span, "%s is not supported", what))
}

func tooDeep(span usererr.Span) *usererr.Error {
	return usererr.Invalidf(span, "the statement is nested more than %d levels deep", MaxNesting)
}

func unfinished(t Token) *usererr.Error {
	what := "string"
	switch t.Kind {
	case Comment:
		what = "comment"
	case QuotedName:
		what = "quoted name"
	}
	return usererr.Invalidf(usererr.Span{Start: t.Span.Start, End: t.Span.Start + 1}, "this %s is never closed", what)
}

// continuations are the keywords that most often follow a finished expression or table.
const continuations = `FROM WHERE GROUP ORDER HAVING LIMIT OFFSET FETCH JOIN LEFT RIGHT INNER FULL CROSS UNION INTERSECT
	EXCEPT USING WINDOW QUALIFY EMIT AND BETWEEN LIKE DESC ASC NULLS OVER FILTER DISTINCT`

// unexpected fails at the next token. wanted describes what should be there, if that is worth saying,
// and keys are the keywords that would do.
func (p *parser) unexpected(wanted string, keys ...string) {
	t := p.peek(0)
	if t.Kind == Invalid && t.key != endKey {
		fail(invalidToken(t))
	}
	// In SELECT a FORM t, the mistake is the word before.
	if p.bareAlias == p.i-1 && p.bareAlias >= 0 && !t.is(")", ";", endKey) {
		before := &p.tokens[p.bareAlias]
		if keyword := misspelt(before, strings.Fields(continuations)); keyword != "" {
			fail(usererr.Invalidf(before.Span, "unexpected %s", p.describe(before)).WithHint("did you mean %s?", keyword))
		}
	}
	err := usererr.Invalidf(t.Span, "unexpected %s", p.describe(t))
	if wanted != "" {
		err = usererr.Invalidf(t.Span, "expected %s, found %s", wanted, p.describe(t))
	}
	if len(keys) == 0 {
		keys = strings.Fields(continuations)
	}
	if keyword := misspelt(t, keys); keyword != "" {
		err.Hint = "did you mean " + keyword + "?"
	} else {
		err.Hint = p.usualMistake(wanted == "")
	}
	fail(err)
}

const clauseOrderHint = "each clause comes once, in the order SELECT, FROM, WHERE, GROUP BY, HAVING, WINDOW, QUALIFY, ORDER BY, LIMIT"

// usualMistake returns a hint for an unexpected token, or "". Complete says that the statement could have ended before it.
func (p *parser) usualMistake(complete bool) string {
	// back returns the token n before the unexpected one.
	back := func(n int) *token {
		if n > p.i {
			return &token{}
		}
		return &p.tokens[p.i-n]
	}
	switch t := p.peek(0); {
	case t.is("|"):
		return "use || to join strings, and bitwise_or for bits"
	case t.is("=") && back(1).is("="):
		return "compare with one ="
	case t.is("=>"):
		return "write >="
	case t.is("[") && !complete:
		return "write an array as ARRAY[1, 2], and a name in double quotes"
	case t.Kind == Number && back(1).is("TOP"):
		return "put LIMIT " + shorten(t.Text) + " at the end"
	case t.Kind == String && back(1).is("AS"):
		return "put a name in double quotes"
	case p.at("NOT", "NULL"):
		return "write IS NOT NULL"
	case p.at("OUTER", "JOIN"):
		return "write LEFT, RIGHT or FULL before it"
	case t.is("SEMI", "ANTI"):
		return "use WHERE EXISTS or WHERE NOT EXISTS"
	case t.is("VIEW") && back(1).is("LATERAL"):
		return "use CROSS JOIN UNNEST(array) AS t(element)"
	case t.isName() && back(1).is("IN"):
		return "for an array, use contains(array, value)"
	case t.is("EXCLUDE") && back(1).is("*"), t.isName() && back(3).is("*") && back(2).is("EXCEPT"):
		return "* cannot leave columns out; list those that are wanted"
	case t.is("WITH") && back(1).is(")"):
		return "write WITH once, and commas between its queries"
	case t.is("SELECT") && back(1).is("MINUS"):
		return "write EXCEPT for MINUS"
	case !complete:
	case t.is("SELECT", "CREATE", "INSERT", "SHOW", "SET"):
		return "is a semicolon missing before it?"
	case t.is("UNION", "INTERSECT", "EXCEPT"):
		return "put the query before it in parentheses"
	case t.is("FROM", "WHERE", "GROUP", "HAVING", "ORDER") && back(2).is("LIMIT", "OFFSET"):
		return clauseOrderHint
	case t.isName() && p.bareAlias == p.i-1 && p.peek(1).is(",", "FROM"):
		return "is a comma missing before it?"
	}
	return ""
}

// misspelt returns the keyword that t is probably a slip for, or "".
func misspelt(t *token, keys []string) string {
	if t.Kind != Word || len(t.key) < 3 || IsKeyword(t.key) {
		return ""
	}
	letters := func(word string) string { return string(slices.Sorted(slices.Values([]byte(word)))) }
	var candidates []string
	for _, key := range keys {
		if letters(key) == letters(t.key) {
			return key
		}
		if key[0] == t.key[0] {
			candidates = append(candidates, key)
		}
	}
	return usererr.Nearest(t.key, candidates)
}

func invalidToken(t *token) *usererr.Error {
	if startsWith(t.Text, isDigit) || t.Text[0] == '.' {
		return usererr.Invalidf(t.Span, "%s is not a number", shorten(t.Text)).
			WithHint("a name that starts with a digit needs double quotes, and a duration is written like INTERVAL '10' SECOND")
	}
	err := usererr.Invalidf(t.Span, "unexpected character %s", strconv.Quote(t.Text))
	switch t.Text {
	case "`":
		err.Hint = "put names in double quotes"
	case "#":
		err.Hint = "a comment starts with --"
	case "‘", "’", "“", "”":
		err.Hint = "use straight quotes"
	case "!":
		err.Hint = "use NOT"
	case "&":
		err.Hint = "use AND, or bitwise_and for bits"
	case "~":
		err.Hint = "use regexp_like(text, pattern)"
	case "^":
		err.Hint = "use power, or bitwise_xor for bits"
	}
	return err
}

// describe names a token without repeating a string, which may be a secret.
func (p *parser) describe(t *token) string {
	switch {
	case t.key == endKey:
		return endKey
	case t.Kind == String, t.Kind == Binary:
		return "string"
	case t.Kind == Word && IsKeyword(t.key):
		return t.key
	}
	return strconv.Quote(shorten(t.Text))
}

func shorten(text string) string {
	if short := fmt.Sprintf("%.40s", text); short != text {
		return short + "…"
	}
	return text
}

// oneOf lists keywords and symbols for a message.
func oneOf(keys []string) string {
	names := slices.Clone(keys)
	for i, key := range names {
		if !startsWith(key, isNameStart) {
			names[i] = strconv.Quote(key)
		}
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return names[0]
}
