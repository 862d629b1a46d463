package broker

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

// Command types. A command's body is the field of BaseCommand with the same number.
const (
	cmdConnect            = 2
	cmdConnected          = 3
	cmdSubscribe          = 4
	cmdMessage            = 9
	cmdAck                = 10
	cmdFlow               = 11
	cmdSuccess            = 13
	cmdError              = 14
	cmdCloseConsumer      = 16
	cmdPing               = 18
	cmdPong               = 19
	cmdPartitions         = 21
	cmdPartitionsResponse = 22
	cmdLookup             = 23
	cmdLookupResponse     = 24
	cmdLastID             = 29
	cmdLastIDResponse     = 30
	cmdTopics             = 32
	cmdTopicsResponse     = 33
	cmdSchema             = 34
	cmdSchemaResponse     = 35
	cmdAuthChallenge      = 36
	cmdAuthResponse       = 37
	cmdTopicMigrated      = 68
)

// requests gives, for each kind of request, its reply and the field that holds its id. Logging in has no id.
var requests = map[int]struct{ reply, idField int }{
	cmdConnect: {cmdConnected, 0}, cmdSubscribe: {cmdSuccess, 5}, cmdCloseConsumer: {cmdSuccess, 2}, cmdPartitions: {cmdPartitionsResponse, 2},
	cmdLookup: {cmdLookupResponse, 2}, cmdLastID: {cmdLastIDResponse, 2}, cmdTopics: {cmdTopicsResponse, 1}, cmdSchema: {cmdSchemaResponse, 1},
}

// replyIDFields gives the field in which each kind of reply repeats its request's id.
var replyIDFields = map[int]int{
	cmdSuccess: 1, cmdError: 1, cmdPartitionsResponse: 2, cmdLookupResponse: 4, cmdLastIDResponse: 2, cmdTopicsResponse: 1, cmdSchemaResponse: 1,
}

const (
	clientVersion   = "pulsq"
	protocolVersion = 20

	dialTimeout = 10 * time.Second
	// A broker that sends a hub or an idle consumer nothing for idleLimit, pongs included, counts as gone.
	// That is soon enough for its partition not to be taken for a quiet one.
	pingInterval = 2 * time.Second
	idleLimit    = 8 * time.Second
	// silenceLimit is how long a broker may take over an answer, or pause in the middle of one.
	silenceLimit = 45 * time.Second

	defaultMaxMessageSize = 5 << 20
	maxCommandSize        = 64 << 20 // a namespace's topic list is the largest
	framePadding          = 10 << 10
)

// conn is a connection that one goroutine reads. A consumer that has one to itself reads only when it wants
// more, so if it stalls it holds the broker back through TCP, and nothing piles up in memory.
type conn struct {
	socket net.Conn
	in     *bufio.Reader
	auth   Auth
	// timeout applies to each read from the socket.
	timeout time.Duration
	// waited is how long receive has listened since the broker last sent anything.
	waited time.Duration

	command        []byte
	maxMessageSize int
	// ids numbers requests and consumers.
	ids atomic.Int64

	closed    chan struct{}
	closeOnce sync.Once
}

// frame is a command, valid until the next read. The payload that follows it is still unread.
type frame struct {
	kind        int
	body        wire.Message
	payloadSize int
}

// endsConsumer returns why the consumer that the frame names can go on no longer, or nil if it says no such thing.
func (f frame) endsConsumer() error {
	switch f.kind {
	case cmdCloseConsumer:
		return errEnded
	case cmdTopicMigrated:
		return &Error{NotAllowed, "the topic has migrated to the cluster at " + f.body.Text(3)}
	}
	return nil
}

// dial connects and logs in.
func (c *Client) dial(ctx context.Context, r route) (*conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	dial := dialer.DialContext
	if c.TLS != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: c.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", r.address)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return nil, fmt.Errorf("connecting to %s with TLS: %w: %w", r.address, ErrNotPulsar, err)
	} else if err != nil {
		return nil, err
	}
	n := &conn{socket: socket, auth: c.Auth, timeout: silenceLimit, closed: make(chan struct{})}
	n.in = bufio.NewReaderSize(n, 32<<10)
	if err := n.logIn(ctx, r.target); err != nil {
		n.close()
		return nil, fmt.Errorf("connecting to %s: %w", r.address, err)
	}
	go n.keepAlive()
	return n, nil
}

func (n *conn) logIn(ctx context.Context, target string) error {
	supportsAuthRefresh := wire.Message{}.WithBool(1, true)
	connect := wire.Message{}.WithText(1, clientVersion).WithInt(4, protocolVersion).WithField(10, supportsAuthRefresh)
	if target != "" {
		connect = connect.WithText(6, target)
	}
	if n.auth != nil {
		credentials, err := n.credentials()
		if err != nil {
			return err
		}
		connect = connect.WithText(5, n.auth.Name()).WithField(3, credentials)
	}
	reply, err := n.call(ctx, cmdConnect, connect)
	if Broken(err) {
		return fmt.Errorf("%w: %w", ErrNotPulsar, err)
	} else if err != nil {
		return err
	}
	n.maxMessageSize = max(int(reply.Int(3)), defaultMaxMessageSize)
	return nil
}

func (n *conn) credentials() ([]byte, error) {
	data, err := n.auth.GetData()
	if err != nil {
		return nil, fmt.Errorf("getting credentials: %w", err)
	}
	return data, nil
}

// keepAlive pings, so that the broker hears from us even while its own pings go unread.
func (n *conn) keepAlive() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-n.closed:
			return
		case <-ticker.C:
			_ = n.send(cmdPing, nil) // The reader meets the same failure.
		}
	}
}

func (n *conn) close() {
	n.closeOnce.Do(func() {
		close(n.closed)
		_ = n.socket.Close()
	})
}

// Read reads from the socket, for the buffer.
func (n *conn) Read(p []byte) (int, error) {
	if err := n.socket.SetReadDeadline(time.Now().Add(n.timeout)); err != nil {
		return 0, err
	}
	return n.socket.Read(p)
}

// send writes one command. It is safe for concurrent use.
func (n *conn) send(kind int, body wire.Message) error {
	out := wire.Message(make([]byte, 8, 24+len(body))).WithInt(1, int64(kind)).WithField(kind, body)
	binary.BigEndian.PutUint32(out, uint32(len(out)-4))
	binary.BigEndian.PutUint32(out[4:], uint32(len(out)-8))
	if err := n.socket.SetWriteDeadline(time.Now().Add(silenceLimit)); err != nil {
		return err
	}
	_, err := n.socket.Write(out)
	return err
}

// numbered gives a request a new id, if its kind has one.
func (n *conn) numbered(kind int, body wire.Message) (_ wire.Message, id int64) {
	if field := requests[kind].idField; field != 0 {
		id = n.ids.Add(1)
		body = slices.Clip(body).WithInt(field, id)
	}
	return body, id
}

// call sends a request and returns the body of its reply, valid until the next read.
func (n *conn) call(ctx context.Context, kind int, body wire.Message) (wire.Message, error) {
	body, _ = n.numbered(kind, body)
	ctx, cancel := context.WithTimeoutCause(ctx, silenceLimit, errUnanswered)
	defer cancel()
	defer context.AfterFunc(ctx, n.close)()
	err := n.send(kind, body)
	for err == nil {
		var f frame
		if f, err = n.read(); err == nil && f.kind == requests[kind].reply {
			return f.body, nil
		}
		if err = cmp.Or(err, f.endsConsumer()); err == nil {
			_, err = n.in.Discard(f.payloadSize)
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, err
}

func (n *conn) askLastID(request wire.Message) error {
	request, _ = n.numbered(cmdLastID, request)
	return n.send(cmdLastID, request)
}

func (n *conn) receive(wait time.Duration, allocate func(size int) []byte) (Event, error) {
	for {
		if ready, err := n.await(wait); !ready {
			if n.waited += wait; err == nil && n.waited > idleLimit {
				err = errSilent
			}
			return Event{}, err
		}
		n.waited = 0
		f, err := n.read()
		if err := cmp.Or(err, f.endsConsumer()); err != nil {
			return Event{}, err
		}
		switch f.kind {
		case cmdMessage:
			event := Event{Kind: Delivered, ID: decodeID(f.body.Field(2)), Data: allocate(f.payloadSize)}
			_, err := io.ReadFull(n.in, event.Data)
			return event, err
		case cmdLastIDResponse:
			return lastIDEvent(f.body), nil
		}
		if _, err := n.in.Discard(f.payloadSize); err != nil {
			return Event{}, err
		}
	}
}

// await reports whether a frame begins to arrive within the given time.
func (n *conn) await(wait time.Duration) (bool, error) {
	n.timeout = wait
	_, err := n.in.Peek(1)
	n.timeout = silenceLimit
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return false, nil
	}
	return err == nil, err
}

// read reads one command. It answers pings and challenges, and turns a refusal into an error.
func (n *conn) read() (frame, error) {
	sizes, err := n.in.Peek(8)
	if errors.Is(err, io.EOF) {
		return frame{}, fmt.Errorf("the broker closed the connection: %w", err)
	} else if err != nil {
		return frame{}, err
	}
	total, size := int64(binary.BigEndian.Uint32(sizes)), int64(binary.BigEndian.Uint32(sizes[4:]))
	payloadSize := total - size - 4
	if size > maxCommandSize || payloadSize < 0 || payloadSize > int64(n.maxMessageSize+framePadding) {
		return frame{}, ErrNotPulsar
	}
	if int64(cap(n.command)) < 8+size {
		n.command = make([]byte, 8+size)
	}
	if _, err := io.ReadFull(n.in, n.command[:8+size]); err != nil {
		return frame{}, err
	}
	command := wire.Message(n.command[8 : 8+size])
	f := frame{kind: int(command.Int(1)), payloadSize: int(payloadSize)}
	f.body = command.Field(f.kind)

	switch f.kind {
	case cmdPing:
		err = n.send(cmdPong, nil)
	case cmdAuthChallenge:
		err = n.answerChallenge()
	case cmdError:
		err = &Error{Code(f.body.Int(2)), f.body.Text(3)}
	}
	return f, err
}

func (n *conn) answerChallenge() error {
	if n.auth == nil {
		return &Error{AuthenticationError, "the broker asks for credentials"}
	}
	credentials, err := n.credentials()
	if err != nil {
		return err
	}
	response := wire.Message{}.WithText(1, n.auth.Name()).WithField(2, credentials)
	return n.send(cmdAuthResponse, wire.Message{}.WithText(1, clientVersion).WithField(2, response).WithInt(3, protocolVersion))
}
