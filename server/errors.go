package server

import (
	"fmt"
	"strings"

	"github.com/pulsq/pulsq/internal/secret"
	"github.com/pulsq/pulsq/internal/usererr"
)

// errorCode is one of Trino's standard error codes.
type errorCode struct {
	Code int    `json:"errorCode"`
	Name string `json:"errorName"`
	Type string `json:"errorType"`
}

var (
	genericUserError  = errorCode{0, "GENERIC_USER_ERROR", "USER_ERROR"}
	syntaxError       = errorCode{1, "SYNTAX_ERROR", "USER_ERROR"}
	abandonedQuery    = errorCode{2, "ABANDONED_QUERY", "USER_ERROR"}
	userCanceled      = errorCode{3, "USER_CANCELED", "USER_ERROR"}
	invalidArgument   = errorCode{7, "INVALID_FUNCTION_ARGUMENT", "USER_ERROR"}
	queryTextTooLarge = errorCode{35, "QUERY_TEXT_TOO_LARGE", "USER_ERROR"}
	genericFailure    = errorCode{65536, "GENERIC_INTERNAL_ERROR", "INTERNAL_ERROR"}
	queryQueueFull    = errorCode{131074, "QUERY_QUEUE_FULL", "INSUFFICIENT_RESOURCES"}
	exceededTimeLimit = errorCode{131075, "EXCEEDED_TIME_LIMIT", "INSUFFICIENT_RESOURCES"}
)

// notFound has the code for each kind of thing that can be missing. Tools tell by these whether a table exists.
var notFound = map[string]errorCode{
	"function": {6, "FUNCTION_NOT_FOUND", "USER_ERROR"},
	"catalog":  {44, "CATALOG_NOT_FOUND", "USER_ERROR"},
	"schema":   {45, "SCHEMA_NOT_FOUND", "USER_ERROR"},
	"table":    {46, "TABLE_NOT_FOUND", "USER_ERROR"},
	"topic":    {46, "TABLE_NOT_FOUND", "USER_ERROR"},
	"column":   {47, "COLUMN_NOT_FOUND", "USER_ERROR"},
}

type queryError struct {
	errorCode
	Message     string      `json:"message"`
	Location    *location   `json:"errorLocation,omitempty"`
	FailureInfo failureInfo `json:"failureInfo"`
}

type location struct {
	Line   int `json:"lineNumber"`
	Column int `json:"columnNumber"`
}

type failureInfo struct {
	Type       string    `json:"type"`
	Message    string    `json:"message"`
	Suppressed []string  `json:"suppressed"`
	Stack      []string  `json:"stack"`
	Location   *location `json:"errorLocation,omitempty"`
}

func (c errorCode) with(message string, at *location) *queryError {
	return &queryError{c, message, at, failureInfo{"io.trino.spi.TrinoException", message, []string{}, []string{}, at}}
}

// errorOf describes the failure of the statement sent as text. A place in any other text, such as a view's, is left
// out: clients point at it in their own.
func errorOf(o outcome, text string) *queryError {
	failure := usererr.From(o.err)
	code := map[usererr.Class]errorCode{usererr.Invalid: genericUserError, usererr.Data: invalidArgument, usererr.Failed: genericFailure}[failure.Class]
	if missing, ok := notFound[failure.Missing]; ok {
		code = missing
	} else if o.unparsed {
		code = syntaxError
	}
	message := secret.MaskQuoted(strings.TrimSuffix(failure.Message+"; "+failure.Hint, "; "), failure.Text)
	line, column := failure.Position()
	if line == 0 || failure.Text != text {
		return code.with(message, nil)
	}
	return code.with(fmt.Sprintf("line %d:%d: %s", line, column, message), &location{line, column})
}
