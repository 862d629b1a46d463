package pulsar

import (
	"context"
	"fmt"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/broker"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

// heldBackAfter is how long a broker that answers questions may deliver nothing of the entries that it
// never promised, before they count as held back by a transaction.
const heldBackAfter = time.Second

// findEnd subscribes, and fixes where history ends. The broker's word on its newest message is not enough:
// with transactions on, it leaves out what was published while the topic was loading, until more is. So
// history runs to the newest stored entry, unless a transaction is known to hold that back.
func (c *cursor) findEnd(ctx context.Context) error {
	c.end, c.promised = entry.Earliest, entry.Earliest
	stored, err := retry(ctx, func() (entry.ID, error) {
		stored, err := c.askEnd(ctx)
		if err != nil {
			c.close()
		}
		return stored, err
	})
	if broker.Is(err, broker.TopicNotFound) && c.partition.topic.partitions > 0 {
		return nil // A partition is created by its first producer.
	} else if err != nil {
		return explain("read "+c.partition.name, err)
	}
	if c.end = c.promised; c.end.Before(stored) && stored.Entry >= 0 && !c.heldBack(ctx) {
		c.end = stored
	}
	return nil
}

// askEnd sets promised, and returns the newest stored entry.
func (c *cursor) askEnd(ctx context.Context) (entry.ID, error) {
	if err := c.connect(ctx); err != nil || !c.partition.topic.persistent() {
		return entry.Earliest, err
	}
	answer, err := c.broker.consumer.LastID(ctx)
	if err == nil && answer.ID.Entry >= 0 {
		c.promised = answer.ID
	}
	if err != nil || len(c.ledgers) > 0 {
		return c.ledgers.last(), err
	}
	// A subscription that starts at the end has passed everything that is stored.
	probe, err := c.cluster.subscribeAtEnd(ctx, c.partition.name)
	if err != nil {
		return entry.Earliest, err
	}
	defer probe.Close()
	answer, err = probe.LastID(ctx)
	return answer.Passed, err
}

// heldBack reports whether the partition is known to have an open transaction, and if so tells the user.
func (c *cursor) heldBack(ctx context.Context) bool {
	if c.cluster.admin == nil {
		return false
	}
	stats, err := c.cluster.admin.Stats(ctx, c.partition.name, false)
	if err != nil || stats.OngoingTxnCount == 0 {
		return false
	}
	c.notify(catalog.Notice{Message: fmt.Sprintf("an open transaction holds back the newest messages of %s until it commits or aborts", c.partition.topic)})
	return true
}

// hear takes in the broker's word on its newest entry. Busy means that entries came just before it.
func (c *cursor) hear(ctx context.Context, answer *broker.Event, busy bool) {
	if !busy && !c.atEnd() {
		c.explainSilence(ctx, answer)
	}
	if c.follow && c.atEnd() {
		c.caughtUp = false
		if c.state = catalog.Behind; answer.ID.Entry >= 0 {
			c.end, c.promised = answer.ID, answer.ID
		}
	}
}

// explainSilence ends history early if the broker has nothing more of it to deliver.
func (c *cursor) explainSilence(ctx context.Context, answer *broker.Event) {
	nothingNewer := answer.ID.Entry < 0 || answer.ID.Before(c.next)
	passed := !answer.Passed.Before(c.end)
	owed := !c.promised.Before(c.next)
	if !passed && (!nothingNewer || c.broker.silence < heldBackAfter) {
		return
	}
	if owed && c.watchGaps && !c.compacted {
		if !c.retained(ctx, c.next.Ledger) {
			c.reportLoss(c.end.Next())
		} else if !passed {
			return
		}
	}
	if passed || owed {
		c.next = c.end.Next()
	} else {
		c.end = c.promised
	}
}
