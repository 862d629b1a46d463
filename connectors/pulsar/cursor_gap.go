package pulsar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

// checkGap looks into a step from one ledger to another, where e is the first entry after it. A broker passes
// silently over ledgers that retention has removed, and just as silently over markers and aborted messages.
// Retention removes the oldest ledger first, so nothing is missing if the one being left still exists.
func (c *cursor) checkGap(ctx context.Context, e *entry.Entry) {
	before := c.ledgers
	left, listed := before.find(c.next.Ledger)
	_, reachedListed := before.find(e.ID.Ledger)
	skipped, _ := before.between(c.next, e.ID)
	if c.next == entry.Earliest || listed && !left.open && reachedListed && skipped == 0 || c.retained(ctx, c.next.Ledger) {
		return
	}
	sameProducer := c.previous.count > 0 && c.previous.producer == string(e.Producer)
	inSequence := e.SequenceID() <= c.previous.sequence+int64(c.previous.count)
	switch {
	case skipped > 0, !c.promised.Before(c.next) && c.promised.Before(e.ID), sameProducer && !inSequence:
		c.reportLoss(e.ID)
	case !sameProducer && c.next.Entry > 0:
		c.notify(catalog.Notice{Message: fmt.Sprintf("retention has removed the part of %s that was being read, and perhaps messages before %s that were not yet read", c.partition.name, e.ID)})
	}
}

func (c *cursor) reportLoss(upTo entry.ID) {
	c.notify(catalog.Notice{
		Message:  fmt.Sprintf("retention removed messages of %s before they were read: those from %s up to %s", c.partition.name, c.next, upTo),
		DataLost: true,
	})
}

// retained reports whether retention has yet to reach a ledger. It asks the admin API or, failing that,
// sees what the broker delivers from the ledger's start.
func (c *cursor) retained(ctx context.Context, id int64) bool {
	if len(c.ledgers) > 0 {
		if storage, err := c.cluster.admin.Storage(ctx, c.partition.name, false); err == nil {
			c.ledgers = ledgersOf(storage)
			return len(c.ledgers) > 0 && c.ledgers[0].id <= id // An empty ledger is dropped whatever its age.
		}
	}
	exists := false
	_ = c.peek(ctx, entry.ID{Ledger: id}, c.next, func(e *entry.Entry) bool { // If it fails, the ledger counts as gone.
		exists = e.ID.Ledger == id
		return false
	})
	return exists
}

// Intact implements catalog.Perishable.
func (n *scan) Intact(ctx context.Context) bool {
	n.mu.Lock()
	splits := slices.Clone(n.splits)
	n.mu.Unlock()
	return !slices.ContainsFunc(splits, func(s *split) bool {
		first := s.first.Load()
		if first == nil {
			return false
		}
		aside := &cursor{reading: n.reading, partition: s.cursor.partition, next: first.Next()}
		return !aside.retained(ctx, first.Ledger)
	})
}

// peek reads the partition's entries from from up to to, without moving the cursor, until visit returns false.
// An entry is valid only during the call.
func (c *cursor) peek(ctx context.Context, from, to entry.ID, visit func(*entry.Entry) bool) error {
	aside := *c.reading
	aside.served, aside.requireBookies = new(paths), false
	other := &cursor{
		reading: &aside, partition: c.partition, ledgers: c.ledgers, mayGoDirect: c.allowDirect && len(c.ledgers) > 0,
		next: from, end: entry.ID{Ledger: to.Ledger, Entry: max(to.Entry-1, 0)}, promised: c.promised,
	}
	defer other.close()
	for {
		b, _, err := other.read(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i := 0; b != nil && i < len(b.entries); i++ {
			if e := &b.entries[i]; !e.ID.Before(to) || !visit(e) {
				b.release()
				return nil
			}
		}
		b.release()
	}
}
