package pulsar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/broker"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

const (
	// askInterval is the least time between two questions about the end of a busy partition.
	askInterval = 50 * time.Millisecond
	// stallWait is how long expected entries may fail to come before the broker is asked why.
	stallWait = 500 * time.Millisecond
	// markerWait is the first such wait when what is left may be only markers, which never come.
	markerWait = 5 * time.Millisecond
	// sharedIdleWait is how long a cursor that has caught up sleeps, when it need not watch its connection itself.
	sharedIdleWait = 10 * time.Second
	// renewAfter is how long a subscription may be silent before it is first replaced.
	renewAfter = 5 * time.Second
	// absentWait is the pause before looking again for a partition that no producer has yet created.
	absentWait = time.Second
)

// cursor yields a partition's entries in order, each once, from whichever of the bookies and the broker can
// serve them. One rule covers hand-over and reconnection alike: start at next, and drop whatever is before it.
type cursor struct {
	*reading
	partition partition
	// next is the least id still wanted, and end the last of history. The broker has said that it
	// will deliver promised; any entries between that and end it may hold back.
	next, end, promised entry.ID
	// follow goes on past end; compacted reads history from the compacted view.
	follow, compacted bool
	// mayGoDirect is set until the bookies have had their chance, and watchGaps if removed entries must be reported.
	mayGoDirect, watchGaps bool
	// hopping means that only some entries are visited.
	hopping bool

	ledgers  ledgers
	listedAt time.Time   // when the scan began
	previous fingerprint // of the last entry yielded
	fresh    bool        // previous came from the broker just now

	broker *brokerFeed
	direct *directFeed
	outage outage
	// renewals counts the silent subscriptions that were replaced since the last failure.
	renewals int
	// state is the last one returned, and caughtUp whether end has been reported as reached.
	state    catalog.State
	caughtUp bool
}

// read returns the next entries, or nil if only the state has changed. It returns io.EOF after end, unless following.
func (c *cursor) read(ctx context.Context) (*block, catalog.State, error) {
	for ctx.Err() == nil {
		if c.atEnd() && !c.follow {
			c.close()
			return nil, c.state, io.EOF
		}
		if c.atEnd() && !c.caughtUp {
			c.leaveCompactedView()
			c.state, c.caughtUp = catalog.Drained, true
			return nil, c.state, nil
		}
		before := c.state
		b, err := c.fetch(ctx)
		if err == nil && b != nil {
			err = c.accept(ctx, b)
		}
		switch {
		case err != nil:
			b.release()
			c.close()
			return nil, c.state, explain("read "+c.partition.name, err)
		case b != nil && len(b.entries) > 0:
			return b, c.state, nil
		}
		if b.release(); c.state != before {
			return nil, c.state, nil
		}
	}
	return nil, c.state, ctx.Err()
}

// leaveCompactedView goes on in the topic as it is written, where no later compaction can hide a tombstone.
func (c *cursor) leaveCompactedView() {
	if c.compacted {
		c.close()
		c.next, c.previous, c.compacted = c.ledgers.ceiling(c.next), fingerprint{}, false
	}
}

func (c *cursor) atEnd() bool { return c.end.Entry < 0 || c.end.Before(c.next) }

func (c *cursor) fetch(ctx context.Context) (*block, error) {
	if c.mayGoDirect && c.fresh {
		return c.goDirect(ctx)
	}
	if c.direct != nil {
		return c.fetchDirect(ctx)
	}
	if c.mayBeOrphaned() {
		c.close()
		c.renewals++
	}
	var b *block
	err := c.connect(ctx)
	if err == nil {
		b, err = c.fetchBroker(ctx)
	}
	if err == nil {
		return b, nil
	}
	c.close()
	if b != nil || errors.Is(err, broker.ErrOverrun) {
		return b, nil
	}
	return nil, c.survive(ctx, err)
}

// mayBeOrphaned reports whether to replace a silent subscription. One that was made just as its topic was unloaded can stay
// on the closed topic, where the broker answers it and never delivers. So each is replaced once, and again while entries
// are owed, each time after a longer silence so that slow storage can answer.
func (c *cursor) mayBeOrphaned() bool {
	const mostDoublings = 6
	return c.broker != nil && c.partition.topic.persistent() && (c.renewals == 0 || !c.atEnd()) &&
		c.broker.silence >= renewAfter<<min(c.renewals, mostDoublings)
}

// connect subscribes at next, unless there is a subscription already.
func (c *cursor) connect(ctx context.Context) error {
	if c.broker != nil {
		return nil
	}
	subscription := broker.Subscription{Topic: c.partition.name, Start: c.next, Compacted: c.compacted}
	if c.sharesConnection() {
		subscription.SharedRoom = overrunFactor * c.windowBytes
	}
	consumer, err := c.cluster.brokers.Subscribe(ctx, subscription)
	if err != nil {
		return err
	}
	c.broker = &brokerFeed{consumer: consumer, ackedAt: time.Now()}
	if !c.partition.topic.persistent() {
		// What is published before the broker has the permits is lost.
		return errors.Join(c.broker.grant(), consumer.Sync(ctx))
	}
	c.broker.windowBytes = c.windowBytes
	return nil
}

// sharesConnection is never so on a non-persistent topic, which could not send again what there was no room for.
func (c *cursor) sharesConnection() bool { return c.shared && c.partition.topic.persistent() }

// shortHistory returns how many entries are left to read, if they are so few and small as to be worth asking for at once.
func (c *cursor) shortHistory() int {
	entries, bytes := c.ledgers.between(c.next, c.end.Next())
	if entries >= minDirectEntries || c.requireBookies || c.hopping || bytes > int64(min(c.windowBytes, c.blockBytes)) {
		return 0
	}
	return int(entries)
}

// survive waits out a failure of the broker, or returns it if the read must end.
func (c *cursor) survive(ctx context.Context, cause error) error {
	if broker.Is(cause, broker.TopicNotFound) && c.follow && c.next == entry.Earliest {
		return sleep(ctx, absentWait)
	} else if broker.Is(cause, broker.TopicNotFound) {
		return fmt.Errorf("it has been deleted: %w", cause)
	}
	c.state, c.renewals = catalog.Disconnected, 0
	return c.outage.pause(ctx, cause, c.patience())
}

// patience is how long an outage may last; 0 is for ever.
func (c *cursor) patience() time.Duration {
	if c.follow {
		return 0
	}
	return snapshotPatience
}

func (c *cursor) fetchBroker(ctx context.Context) (*block, error) {
	f, persistent := c.broker, c.partition.topic.persistent()
	wait := stallWait
	switch {
	case c.state != catalog.Drained && c.atEnd():
		wait = askInterval
	case !c.atEnd() && c.promised.Before(c.next):
		wait = min(max(f.silence, markerWait), stallWait)
	case c.atEnd() && c.sharesConnection():
		wait = sharedIdleWait
	}
	if f.entries == 0 {
		f.firstWindow = c.shortHistory()
	}
	b, answer, err := f.receive(ctx, c.blockBytes, wait)
	if b != nil || answer != nil {
		c.outage, c.fresh = outage{}, b != nil && !b.last().ID.Before(c.next)
		c.served.broker.Store(c.served.broker.Load() || b != nil && !c.mayGoDirect)
	}
	switch {
	case err != nil:
		return b, err
	case !persistent:
		if c.state = catalog.Behind; b == nil || b.bytes < c.blockBytes {
			c.state = catalog.Drained
		}
		return b, nil
	case answer != nil:
		c.hear(ctx, answer, b != nil)
	case b == nil && !c.atEnd():
		return nil, f.nudge(wait == stallWait)
	}
	// Only the broker can say that nothing more is waiting.
	if c.follow && (c.state != catalog.Drained || b != nil) && answer == nil && (c.atEnd() || b != nil && c.end.Before(b.last().ID)) {
		err = f.ask(askInterval)
	}
	return b, errors.Join(err, f.acknowledge(ackInterval))
}

// accept trims a block to the messages that are wanted, and moves past it.
func (c *cursor) accept(ctx context.Context, b *block) error {
	if err := c.pace(ctx, b.bytes); err != nil || !c.partition.topic.persistent() {
		return err
	}
	var last *entry.Entry
	trim := false
	for i := range b.entries {
		e := &b.entries[i]
		if e.ID.Before(c.next) {
			e.Marker, trim = true, true
			continue
		}
		if e.ID.Ledger != c.next.Ledger && c.watchGaps && c.direct == nil && !c.compacted && (c.follow || !c.atEnd()) {
			c.remember(last)
			c.checkGap(ctx, e)
		}
		c.next = e.ID.Next()
		if e.Marker = e.Marker || !c.follow && c.end.Before(e.ID); e.Marker {
			trim = true
		} else {
			last = e
		}
	}
	if c.remember(last); trim {
		b.entries = slices.DeleteFunc(b.entries, func(e entry.Entry) bool { return e.Marker })
	}
	c.state = catalog.Behind
	return nil
}

func (c *cursor) remember(e *entry.Entry) {
	if e != nil {
		c.previous = fingerprintOf(e)
	}
}

// moveTo makes the cursor go on from another place.
func (c *cursor) moveTo(id entry.ID) {
	if c.next != id {
		c.close()
		c.next, c.previous, c.fresh = id, fingerprint{}, false
	}
}

// close lets go of the connections. The cursor makes new ones if it is read again.
func (c *cursor) close() {
	c.leaveDirect()
	c.broker.close()
	c.broker = nil
}
