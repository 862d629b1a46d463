package broker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
)

// ErrNotPulsar means that the server at the address did not greet us as a broker would.
var ErrNotPulsar = errors.New("the server does not answer as a Pulsar broker does")

var (
	errClosed     = errors.New("the connection to the broker has been closed")
	errEnded      = errors.New("the broker closed the subscription")
	errSilent     = errors.New("the broker has stopped answering")
	errUnanswered = errors.New("the broker did not answer")
)

// Code is a broker's reason for refusing a request.
type Code int

// The codes that callers tell apart.
const (
	AuthenticationError Code = 3
	AuthorizationError  Code = 4
	ConsumerBusy        Code = 5
	UnsupportedVersion  Code = 10
	TopicNotFound       Code = 11
	InvalidTopicName    Code = 17
	NotAllowed          Code = 22
)

// Error is a refusal by a broker.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string {
	switch e.Code {
	case AuthenticationError:
		return "authentication failed: " + e.Message
	case AuthorizationError:
		return "not authorized: " + e.Message
	}
	return fmt.Sprintf("the broker refused: %s (code %d)", e.Message, e.Code)
}

// Is reports whether err is a refusal with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// Permanent reports whether trying again cannot help.
func Permanent(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		switch e.Code {
		case AuthenticationError, AuthorizationError, UnsupportedVersion, TopicNotFound, InvalidTopicName, NotAllowed:
			return true
		default:
		}
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}

// Broken reports whether err is the loss of a connection or a subscription, rather than an answer.
func Broken(err error) bool {
	_, failed := errors.AsType[*net.OpError](err)
	losses := []error{io.EOF, io.ErrUnexpectedEOF, errClosed, errEnded, errSilent}
	return failed || slices.ContainsFunc(losses, func(loss error) bool { return errors.Is(err, loss) })
}
