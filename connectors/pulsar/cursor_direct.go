package pulsar

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/usererr"
)

// A history with this many entries, or this many bytes, repays turning to the bookies.
const minDirectEntries, minDirectBytes = 64, 1 << 20

// compactionCursor is the subscription with which the broker compacts a topic.
const compactionCursor = "__compaction"

// fingerprint identifies an entry and its content.
type fingerprint struct {
	id                    entry.ID
	producer              string
	publishTime, sequence int64
	count, size           int
}

func fingerprintOf(e *entry.Entry) fingerprint {
	return fingerprint{e.ID, string(e.Producer), e.PublishTime, e.SequenceID(), e.Count, len(e.Payload)}
}

// goDirect moves the read to the bookies, if it can, and returns their first entries. The broker has
// just delivered an entry, which shows that the user may read the topic. The bookies must give the same
// entry, which shows that they are this cluster's, and that no plug-in changes what is stored.
func (c *cursor) goDirect(ctx context.Context) (*block, error) {
	c.mayGoDirect = false
	b, err := c.startDirect(ctx)
	if err == nil {
		c.broker.close()
		c.broker = nil
		c.served.bookies.Store(true)
		return b, nil
	}
	c.leaveDirect()
	c.served.broker.Store(true)
	if c.requireBookies && !errors.Is(err, errBrokerOnly) && ctx.Err() == nil {
		return nil, usererr.Failedf("cannot read %s from the bookies: %w", c.partition.name, err).
			WithHint("give their addresses with --bookie-address, or SET read_path = 'auto'")
	}
	return nil, nil
}

func (c *cursor) startDirect(ctx context.Context) (*block, error) {
	client := c.cluster.requiredBookies
	if !c.requireBookies {
		client = c.cluster.bookies
		entries, bytes := c.ledgers.between(c.next, c.end.Next())
		if entries < minDirectEntries && bytes < minDirectBytes || client.OutOfReach() {
			return nil, errBrokerOnly
		}
	}
	described, err := c.describeLedgers(ctx)
	if err != nil {
		return nil, err
	}
	// The list holds only confirmed entries, and end stops short of any open transaction.
	c.direct = &directFeed{
		client: client, spanBytes: c.blockBytes, maxAhead: c.spansAhead,
		ledgers: described, next: c.previous.id, limit: c.end.Next(),
	}
	c.direct.ctx, c.direct.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if _, listed := c.direct.ledgers.find(c.previous.id.Ledger); !listed {
		return nil, errBrokerOnly
	}
	b, err := c.direct.read(ctx)
	if errors.Is(err, io.EOF) {
		return nil, errBrokerOnly
	} else if err == nil && fingerprintOf(&b.entries[0]) != c.previous {
		b.release()
		return nil, errors.New("what they hold differs from what the broker delivers")
	}
	return b, err
}

// describeLedgers returns the partition's ledgers with their bookies. The list that the cursor has serves if it
// names them, is recent and reaches the end of history.
func (c *cursor) describeLedgers(ctx context.Context) (ledgers, error) {
	const recent = 5 * time.Second
	if len(c.ledgers) > 0 && c.ledgers[0].metadata != "" && time.Since(c.listedAt) < recent && !c.ledgers.last().Before(c.end) {
		return c.ledgers, nil
	}
	storage, err := c.cluster.admin.Storage(ctx, c.partition.name, true)
	if _, wasCompacted := storage.Cursors[compactionCursor]; wasCompacted && c.compacted {
		return nil, errBrokerOnly
	}
	return ledgersOf(storage), err
}

// fetchDirect hands the partition back to the broker at the first entry that the bookies do not give.
func (c *cursor) fetchDirect(ctx context.Context) (*block, error) {
	b, err := c.direct.read(ctx)
	if err != nil {
		c.leaveDirect()
	}
	return b, nil
}

func (c *cursor) leaveDirect() {
	if c.direct != nil {
		c.direct.close()
		c.direct = nil
	}
}
