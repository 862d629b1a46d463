package broker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

// ErrOverrun ends a consumer that was sent more than it may hold. What it did receive has no hole.
var ErrOverrun = errors.New("the broker sent more than there is room for")

// inbox is the link of a consumer that shares a hub. It holds what has come and not yet been received.
type inbox struct {
	*hub
	id int64
	// room is how many bytes it may hold before it takes no more.
	room    int
	arrived chan struct{}
	closing sync.Once
	// open ends with the error that follows the events.
	open context.Context
	end  context.CancelCauseFunc

	lock   sync.Mutex
	events []Event
	bytes  int
}

func (h *hub) newInbox(room int) *inbox {
	box := &inbox{hub: h, id: h.conn.ids.Add(1), room: room, arrived: make(chan struct{}, 1)}
	box.open, box.end = context.WithCancelCause(h.ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inboxes[box.id] = box
	return box
}

func (b *inbox) put(event Event) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if event.Kind == Delivered && b.bytes > b.room {
		b.end(ErrOverrun)
	}
	if b.open.Err() != nil {
		return
	}
	b.events, b.bytes = append(b.events, event), b.bytes+len(event.Data)
	select {
	case b.arrived <- struct{}{}:
	default:
	}
}

// take returns the oldest event, or the error if there are none. With neither, the event is Nothing.
func (b *inbox) take() (event Event, _ error) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if len(b.events) == 0 {
		return event, context.Cause(b.open)
	}
	event, b.events[0] = b.events[0], Event{}
	b.events, b.bytes = b.events[1:], b.bytes-len(event.Data)
	return event, nil
}

func (b *inbox) receive(wait time.Duration, _ func(int) []byte) (Event, error) {
	var timeout <-chan time.Time
	for {
		if event, err := b.take(); event.Kind != Nothing || err != nil {
			return event, err
		}
		if timeout == nil {
			timeout = time.After(wait)
		}
		select {
		case <-b.arrived:
		case <-b.open.Done():
		case <-timeout:
			return Event{}, nil
		}
	}
}

func (b *inbox) call(ctx context.Context, kind int, body wire.Message) (wire.Message, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(b.open, func() { cancel(context.Cause(b.open)) })()
	return b.hub.call(ctx, kind, body)
}

func (b *inbox) askLastID(request wire.Message) error {
	_, err := b.request(cmdLastID, request, func(reply wire.Message, err error) {
		if err != nil {
			b.end(err)
		} else {
			b.put(lastIDEvent(reply))
		}
	})
	return err
}

// close also ends a subscription that the broker is still making.
func (b *inbox) close() {
	b.closing.Do(func() {
		b.end(errClosed)
		b.mu.Lock()
		delete(b.inboxes, b.id)
		b.lastUsed = time.Now()
		b.mu.Unlock()
		request, _ := b.conn.numbered(cmdCloseConsumer, wire.Message{}.WithInt(1, b.id))
		_ = b.send(cmdCloseConsumer, request) // If the connection has gone, so has the subscription.
	})
}
