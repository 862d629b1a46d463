package pulsar

import (
	"context"
	"time"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/broker"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

const (
	// gatherWait is how long a block waits for an entry that is probably already on its way.
	gatherWait  = 500 * time.Microsecond
	ackInterval = time.Second

	// dispatchEntries is how many entries a broker sends at a time. With fewer permits than that,
	// it sends an entry for each permit, however many messages the entries hold.
	dispatchEntries  = 100
	maxWindowEntries = 10_000
	// livePermits is the window on a non-persistent topic, which drops what it has no permits for.
	livePermits = 1 << 24
)

// brokerFeed reads a partition's entries through one subscription.
type brokerFeed struct {
	consumer *broker.Consumer
	// windowBytes is about how far the broker may run ahead; 0 is without limit.
	windowBytes int
	// firstWindow is how many entries to ask for before any has come.
	firstWindow int

	entries, messages, bytes int // received so far
	permits                  int // granted, less the messages received

	received entry.ID
	silence  time.Duration // spent waiting since then
	ackedAt  time.Time
	// askedAt is when the newest entry's id was last asked for, and asking whether the answer is still to come.
	askedAt time.Time
	asking  bool
}

// receive returns the entries that arrive without a pause, up to about size bytes, or nil if none comes in time.
// The answer to ask ends a block, and is returned with it.
func (f *brokerFeed) receive(ctx context.Context, size int, wait time.Duration) (*block, *broker.Event, error) {
	defer context.AfterFunc(ctx, f.consumer.Close)()
	if err := f.grant(); err != nil {
		return nil, nil, err
	}
	b := newBlock()
	var answer *broker.Event
	var err error
	before := f.bytes
	for allocate := b.allocate; b.bytes < size; wait = gatherWait {
		var event broker.Event
		if event, err = f.consumer.Receive(wait, allocate); err != nil || event.Kind == broker.Nothing {
			break
		}
		if event.Kind == broker.LastID {
			answer, f.asking = new(event), false
			break
		}
		e := b.add()
		e.Parse(event.ID, event.Data)
		f.received, f.permits = event.ID, f.permits-e.Count
		f.entries, f.messages, f.bytes = f.entries+1, f.messages+e.Count, f.bytes+len(event.Data)
		b.bytes = f.bytes - before
	}
	if len(b.entries) == 0 {
		if b.release(); answer == nil {
			f.silence += wait
		}
		return nil, answer, err
	}
	f.silence = 0
	return b, answer, err
}

// grant tops up the permits. The window starts small and grows with what has been taken,
// so a query that ends early has cost the broker little.
func (f *brokerFeed) grant() error {
	window := livePermits
	if f.windowBytes > 0 {
		window = max(1, f.firstWindow-f.entries, min(f.entries, maxWindowEntries, f.windowBytes/(1+f.bytes/max(1, f.entries))))
		if window >= dispatchEntries {
			window *= max(1, f.messages/f.entries)
		}
	}
	if f.permits > window/2 {
		return nil
	}
	more := min(window, livePermits) - f.permits
	f.permits += more
	return f.consumer.Flow(more)
}

// acknowledge tells the broker how far we have come, at most once in an interval.
func (f *brokerFeed) acknowledge(interval time.Duration) error {
	if f.entries == 0 || time.Since(f.ackedAt) < interval {
		return nil
	}
	f.ackedAt = time.Now()
	return f.consumer.Acknowledge(f.received)
}

// ask asks for the newest entry's id, at most once in an interval.
func (f *brokerFeed) ask(interval time.Duration) error {
	if f.asking || time.Since(f.askedAt) < interval {
		return nil
	}
	f.asking, f.askedAt = true, time.Now()
	return f.consumer.AskLastID()
}

// nudge finds out why nothing comes although more is expected. It can also renew the permits,
// in case a damaged entry hid how many it used.
func (f *brokerFeed) nudge(renewPermits bool) error {
	if renewPermits {
		f.permits = 0
	}
	if err := f.acknowledge(0); err != nil {
		return err
	}
	return f.ask(0)
}

func (f *brokerFeed) close() {
	if f != nil {
		f.consumer.Close()
	}
}
