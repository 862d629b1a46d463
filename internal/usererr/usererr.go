// Package usererr is the one error type that reaches users: a class, a short statement, a place and a hint.
package usererr

import (
	"context"
	"errors"
	"fmt"
)

// Class says whose fault an error is, and so decides the exit status.
type Class uint8

const (
	// Failed is a failure while running: exit status 1.
	Failed Class = iota
	// Invalid is bad usage or invalid SQL: exit status 2.
	Invalid
	// Data is a value that an expression could not process. TRY catches it; otherwise it is exit status 1.
	Data
)

// Span is a range of bytes in the text that was given to the parser. The zero Span is no place.
type Span struct{ Start, End int }

// IsZero reports whether the span points nowhere.
func (s Span) IsZero() bool { return s == Span{} }

// Join returns the smallest span that covers both.
func (s Span) Join(o Span) Span {
	switch {
	case s.IsZero():
		return o
	case o.IsZero():
		return s
	}
	return Span{min(s.Start, o.Start), max(s.End, o.End)}
}

// Error is a failure described for a user. Message is a short lower-case statement that names the cause;
// Hint, if any, is something the user can do about it.
type Error struct {
	Class   Class
	Message string
	Hint    string
	Span    Span
	// Text is what Span points into, and File is where Text came from. The session fills them in.
	Text, File string
	// Missing, if set, is the kind of thing that a name did not find, such as "table".
	Missing string
	cause   error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error given to a %w verb.
func (e *Error) Unwrap() error { return e.cause }

func newError(class Class, span Span, err error) *Error {
	return &Error{Class: class, Message: err.Error(), Span: span, cause: errors.Unwrap(err)}
}

// Invalidf reports invalid SQL or usage at a place.
func Invalidf(span Span, format string, args ...any) *Error {
	return newError(Invalid, span, fmt.Errorf(format, args...))
}

// Failedf reports a failure while running.
func Failedf(format string, args ...any) *Error {
	return newError(Failed, Span{}, fmt.Errorf(format, args...))
}

// Dataf reports a value that cannot be processed. The message should name the value.
func Dataf(format string, args ...any) *Error {
	return newError(Data, Span{}, fmt.Errorf(format, args...))
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Lacking sets Missing and returns e.
func (e *Error) Lacking(kind string) *Error {
	e.Missing = kind
	return e
}

// From returns a copy of the Error in err's chain, with whatever wrapping added kept in its message.
// Any other error becomes a failure while running.
func From(err error) *Error {
	out := Error{Class: Failed}
	if e, ok := errors.AsType[*Error](err); ok {
		out = *e
	}
	out.Message, out.cause = err.Error(), err
	return &out
}

// At gives err a place unless it already has one. Nil and cancellation pass through.
func At(err error, span Span) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	e := From(err)
	if e.Span.IsZero() {
		e.Span = span
	}
	return e
}

// Is reports whether err is an Error of the given class.
func Is(err error, class Class) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Class == class
}

// Internal describes a recovered panic, which is always pulsq's own fault.
func Internal(recovered any) *Error {
	return Failedf("internal error: %v", recovered).WithHint("this is a bug in pulsq; please report it with the statement")
}

// Recovering turns a panic of run into an error. Every goroutine of a query does its work through it.
func Recovering(run func() error) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = Internal(recovered)
		}
	}()
	return run()
}
