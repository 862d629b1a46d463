package broker

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

// unusedLimit is how long a hub stays open with no request and no consumer.
const unusedLimit = 20 * time.Second

// route is the way to a broker: its address or, if target is set, that of a proxy for it.
type route struct{ address, target string }

// hub is a connection that requests and consumers share. Its goroutine reads whatever comes and hands it on without
// waiting, so only permits hold the broker back. It is safe for concurrent use.
type hub struct {
	route route
	// ready is closed once conn has logged in, and ctx ends with the cause of the hub's failure.
	ready chan struct{}
	conn  *conn
	ctx   context.Context
	fail  context.CancelCauseFunc

	mu sync.Mutex
	// pending has what to do with the reply to each request, and inboxes the consumers, by their ids.
	pending  map[int64]func(wire.Message, error)
	inboxes  map[int64]*inbox
	lastUsed time.Time
}

// hubAt returns the hub of a route, once it has connected. Callers that come together share one attempt.
func (c *Client) hubAt(ctx context.Context, r route) (*hub, error) {
	c.mu.Lock()
	h := c.hubs[r]
	if h == nil || h.ctx.Err() != nil {
		h = &hub{route: r, ready: make(chan struct{}), pending: map[int64]func(wire.Message, error){}, inboxes: map[int64]*inbox{}}
		h.ctx, h.fail = context.WithCancelCause(context.Background())
		if c.hubs == nil {
			c.hubs = map[route]*hub{}
		}
		c.hubs[r] = h
		go func() { h.fail(h.run(c)) }()
	}
	c.mu.Unlock()
	select {
	case <-h.ready:
		return h, nil
	case <-h.ctx.Done():
		return nil, context.Cause(h.ctx)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (h *hub) run(c *Client) (err error) {
	if h.conn, err = c.dial(h.ctx, h.route); err != nil {
		return err
	}
	context.AfterFunc(h.ctx, h.conn.close)
	h.lastUsed = time.Now()
	close(h.ready)
	for silence := time.Duration(0); err == nil; {
		var heard bool
		if heard, err = h.conn.await(pingInterval); heard {
			silence, err = 0, h.dispatch()
		} else {
			silence += pingInterval
		}
		if err == nil {
			err = h.review(silence)
		}
	}
	return err
}

// review returns the reason to close the hub, if there is one.
func (h *hub) review(silence time.Duration) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case silence > idleLimit:
		return errSilent
	case len(h.pending)+len(h.inboxes) == 0 && time.Since(h.lastUsed) > unusedLimit:
		return errClosed
	}
	return nil
}

// dispatch reads a frame, and gives it to the request or consumer that it is for, if that still waits.
func (h *hub) dispatch() error {
	f, err := h.conn.read()
	if err != nil && f.kind != cmdError {
		return err
	}
	if field, isReply := replyIDFields[f.kind]; isReply {
		if deliver := h.forget(f.body.Int(field)); deliver != nil {
			deliver(bytes.Clone(f.body), err)
		} else if Is(err, AuthenticationError) {
			return err // It answers no request, but fresh credentials.
		}
	}
	h.mu.Lock()
	box := h.inboxes[f.body.Int(1)]
	h.mu.Unlock()
	if cause := f.endsConsumer(); box != nil && cause != nil {
		box.end(cause)
	}
	if box == nil || f.kind != cmdMessage {
		_, err := h.conn.in.Discard(f.payloadSize)
		return err
	}
	event := Event{Kind: Delivered, ID: decodeID(f.body.Field(2)), Data: make([]byte, f.payloadSize, f.payloadSize+entry.Slack)}
	if _, err = io.ReadFull(h.conn.in, event.Data); err == nil {
		box.put(event)
	}
	return err
}

func (h *hub) send(kind int, body wire.Message) error {
	if err := h.conn.send(kind, body); err != nil {
		h.fail(err)
	}
	return context.Cause(h.ctx)
}

// request sends a request, and returns its id. The hub's goroutine calls deliver, which must not wait.
func (h *hub) request(kind int, body wire.Message, deliver func(wire.Message, error)) (int64, error) {
	body, id := h.conn.numbered(kind, body)
	h.mu.Lock()
	h.pending[id] = deliver
	h.mu.Unlock()
	return id, h.send(kind, body)
}

// forget stops waiting for a request's reply, and returns what was to be done with it.
func (h *hub) forget(id int64) func(wire.Message, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	deliver := h.pending[id]
	delete(h.pending, id)
	h.lastUsed = time.Now()
	return deliver
}

// call sends a request and returns the body of its reply.
func (h *hub) call(ctx context.Context, kind int, body wire.Message) (wire.Message, error) {
	type reply struct {
		body wire.Message
		err  error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, silenceLimit, errUnanswered)
	defer cancel()
	replies := make(chan reply, 1)
	id, err := h.request(kind, body, func(body wire.Message, err error) { replies <- reply{body, err} })
	defer h.forget(id)
	if err != nil {
		return nil, err
	}
	select {
	case r := <-replies:
		return r.body, r.err
	case <-ctx.Done():
	case <-h.ctx.Done():
	}
	// A broker may refuse and then hang up.
	select {
	case r := <-replies:
		return r.body, r.err
	default:
		return nil, cmp.Or(context.Cause(ctx), context.Cause(h.ctx))
	}
}
