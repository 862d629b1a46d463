package server

import (
	"crypto/rand"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Drivers send transactions and time limits of their own accord. Only the server knows of them.

// timeLimits are Trino's session properties that end a query. JDBC's setQueryTimeout sets the first.
var timeLimits = []string{"query_max_run_time", "query_max_execution_time"}

func parseTimeLimit(name, text string) (time.Duration, error) {
	limit, ok := settings.ParseDuration(text)
	if !ok {
		return 0, usererr.Invalidf(usererr.Span{}, "%s must be a duration, such as '30s'", name)
	}
	return limit, nil
}

// limitTime ends the query when one of the client's limits has passed, unless it is lifted first.
func (q *query) limitTime(client clientState) (lift func(), _ error) {
	var limits []time.Duration
	for _, name := range timeLimits {
		if text, given := client.properties[name]; given {
			limit, err := parseTimeLimit(name, text)
			if err != nil {
				return nil, err
			}
			limits = append(limits, limit)
		}
	}
	if limits == nil {
		return func() {}, nil
	}
	limit := slices.Min(limits)
	timer := time.AfterFunc(limit, func() { q.stop(exceededTimeLimit, "the query ran past its time limit of "+limit.String()) })
	return func() { timer.Stop() }, nil
}

var (
	transactionMode  = `(READ (ONLY|WRITE)|ISOLATION LEVEL (READ (UN)?COMMITTED|REPEATABLE READ|SERIALIZABLE))`
	startTransaction = regexp.MustCompile(`^START TRANSACTION( ` + transactionMode + `( , ` + transactionMode + `)*)?$`)
	endTransaction   = regexp.MustCompile(`^(COMMIT|ROLLBACK)( WORK)?$`)
)

// control runs a statement that only changes the client's state, and reports whether it is one.
func control(client clientState, tree ast.Statement, text string) (outcome, bool) {
	changing := func(tag, header, value string) (outcome, bool) {
		return outcome{summary: exec.Summary{Tag: tag}, changes: http.Header{header: {value}}}, true
	}
	refuse := func(message string) (outcome, bool) {
		return outcome{err: usererr.Invalidf(usererr.Span{}, "%s", message)}, true
	}
	switch t := tree.(type) {
	case *ast.Set:
		if name := strings.ToLower(t.Name.Text); slices.Contains(timeLimits, name) {
			if _, err := parseTimeLimit(name, t.Value.Text); err != nil {
				return outcome{err: err}, true
			}
			return changing("SET SESSION", "Set-Session", escapedPair(name, t.Value.Text))
		}
	case *ast.Reset:
		if name := strings.ToLower(t.Name.Text); slices.Contains(timeLimits, name) {
			return changing("RESET SESSION", "Clear-Session", name)
		}
	case nil:
		// A transaction only reads, and each of its queries sees what there is when it starts, so nothing need be kept.
		switch words := wordsOf(text); {
		case endTransaction.MatchString(words) && client.inTransaction:
			return changing(strings.Fields(words)[0], "Clear-Transaction-Id", "true")
		case endTransaction.MatchString(words):
			return refuse("no transaction has been started")
		case !startTransaction.MatchString(words):
		case client.inTransaction:
			return refuse("a transaction has been started already")
		case strings.Contains(words, "REPEATABLE") || strings.Contains(words, "SERIALIZABLE"):
			return refuse("the highest isolation level is READ COMMITTED: each query takes its own snapshot")
		default:
			return changing("START TRANSACTION", "Started-Transaction-Id", rand.Text())
		}
	}
	return outcome{}, false
}

// wordsOf returns a text's tokens in upper case, with single spaces between them and no comments.
func wordsOf(text string) string {
	var words []string
	for _, token := range syntax.Lex(text) {
		if token.Kind != syntax.Comment {
			words = append(words, strings.ToUpper(text[token.Span.Start:token.Span.End]))
		}
	}
	return strings.Join(words, " ")
}
