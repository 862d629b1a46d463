package broker

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

// link carries one consumer's commands and events. It is a conn of its own, or an inbox on a hub.
type link interface {
	send(kind int, body wire.Message) error
	// call gives up if the broker closes the consumer: a request that was waiting for the topic then gets no reply.
	call(ctx context.Context, kind int, body wire.Message) (wire.Message, error)
	// askLastID has the answer come from receive, in its turn.
	askLastID(request wire.Message) error
	receive(wait time.Duration, allocate func(size int) []byte) (Event, error)
	close()
}

// Consumer is an exclusive subscription to one partition. Unless it came from Attach, the broker forgets it when it closes.
// One goroutine uses it; Close may be called from any.
type Consumer struct {
	link link
	id   int64
}

// Subscription says what to read.
type Subscription struct {
	Topic string
	// Start is the first entry, or else the next there is.
	Start     entry.ID
	Compacted bool
	// SharedRoom, if not 0, puts the consumer on the connection that others share, with room for about that many
	// bytes to wait. That is far cheaper to set up and keep; a connection of its own is faster to read.
	SharedRoom int
}

// Subscribe starts a subscription. It never creates the topic. Nothing is delivered before Flow.
func (c *Client) Subscribe(ctx context.Context, s Subscription) (*Consumer, error) {
	const fieldDurable, fieldStart, fieldCompacted = 8, 9, 11
	// A batch index makes the start inclusive on every version of the broker.
	start := encodeID(s.Start)
	if s.Start.Entry >= 0 && s.Start != entry.Latest {
		start = start.WithInt(4, 0)
	}
	options := wire.Message{}.WithBool(fieldDurable, false).WithField(fieldStart, start).WithBool(fieldCompacted, s.Compacted)
	return c.subscribe(ctx, s.Topic, "pulsq-reader-"+rand.Text()[:12], s.SharedRoom, options)
}

// Attach takes the durable, exclusive subscription of this name, which starts at the oldest entry if it is new.
// The Consumer is on the shared connection, and is not for reading. Closing it leaves the subscription in place.
func (c *Client) Attach(ctx context.Context, topic, subscription string) (*Consumer, error) {
	const fieldInitialPosition, earliest = 13, 1
	return c.subscribe(ctx, topic, subscription, 1, wire.Message{}.WithInt(fieldInitialPosition, earliest))
}

func (c *Client) subscribe(ctx context.Context, topic, name string, sharedRoom int, options wire.Message) (*Consumer, error) {
	const exclusive, fieldForceTopicCreation = 0, 15
	owner, err := c.locate(ctx, topic)
	if err != nil {
		return nil, err
	}
	consumer, err := c.newConsumer(ctx, owner, sharedRoom)
	if err != nil {
		return nil, err
	}
	request := options.WithText(1, topic).WithText(2, name).WithInt(3, exclusive).WithInt(4, consumer.id).
		WithText(6, clientVersion).WithBool(fieldForceTopicCreation, false)
	if _, err := consumer.link.call(ctx, cmdSubscribe, request); err != nil {
		consumer.Close()
		return nil, err
	}
	return consumer, nil
}

func (c *Client) newConsumer(ctx context.Context, owner route, sharedRoom int) (*Consumer, error) {
	if sharedRoom == 0 {
		n, err := c.dial(ctx, owner)
		return &Consumer{n, 1}, err
	}
	h, err := c.hubAt(ctx, owner)
	if err != nil {
		return nil, err
	}
	box := h.newInbox(sharedRoom)
	return &Consumer{box, box.id}, nil
}

// Close ends the subscription, and interrupts Receive.
func (c *Consumer) Close() { c.link.close() }

// command returns the start of a command about the consumer.
func (c *Consumer) command() wire.Message { return wire.Message{}.WithInt(1, c.id) }

// Flow lets the broker send that many more messages. It may overshoot: it counts only after sending
// up to one entry for each permit.
func (c *Consumer) Flow(permits int) error {
	return c.link.send(cmdFlow, c.command().WithInt(2, int64(permits)))
}

// Sync waits until the broker has acted on all that was sent, and leaves its answer for Receive.
// The consumer must have a connection of its own.
func (c *Consumer) Sync(ctx context.Context) error {
	defer context.AfterFunc(ctx, c.Close)()
	err := c.link.send(cmdPing, nil)
	if err == nil {
		_, err = c.link.(*conn).await(silenceLimit)
	}
	return err
}

// Acknowledge moves the subscription past id, so that the broker's statistics show no false backlog.
func (c *Consumer) Acknowledge(id entry.ID) error {
	const cumulative = 1
	return c.link.send(cmdAck, c.command().WithInt(2, cumulative).WithField(3, encodeID(id)))
}

// LastID asks for the newest entry that the broker would deliver; the Entry of its ID is negative if there is none.
// Call it only before Flow; afterwards use AskLastID.
func (c *Consumer) LastID(ctx context.Context) (Event, error) {
	reply, err := c.link.call(ctx, cmdLastID, c.command())
	return lastIDEvent(reply), err
}

func lastIDEvent(reply wire.Message) Event {
	event := Event{Kind: LastID, ID: decodeID(reply.Field(1)), Passed: entry.Earliest}
	if passed := reply.Field(3); passed != nil {
		event.Passed = decodeID(passed)
	}
	return event
}

// AskLastID asks what LastID does. The answer comes from Receive.
func (c *Consumer) AskLastID() error { return c.link.askLastID(c.command()) }

// EventKind says what Receive received.
type EventKind uint8

// The kinds of Event.
const (
	Nothing   EventKind = iota // the wait ran out
	Delivered                  // an entry
	LastID                     // the answer to AskLastID
)

// Event is what Receive returns.
type Event struct {
	Kind EventKind
	ID   entry.ID
	Data []byte
	// Passed, with LastID, is how far the subscription has come: over what was acknowledged,
	// and over what the broker holds back, such as markers and aborted messages.
	Passed entry.ID
}

// Receive returns the next event, waiting so long for it to begin. An entry that has yet to be read from the
// connection goes into the slice that allocate returns. After an error the Consumer is of no further use.
func (c *Consumer) Receive(wait time.Duration, allocate func(size int) []byte) (Event, error) {
	return c.link.receive(wait, allocate)
}

func encodeID(id entry.ID) wire.Message {
	return wire.Message{}.WithInt(1, id.Ledger).WithInt(2, id.Entry)
}

func decodeID(m wire.Message) entry.ID { return entry.ID{Ledger: m.Int(1), Entry: m.Int(2)} }
