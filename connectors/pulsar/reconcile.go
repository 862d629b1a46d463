package pulsar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/admin"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/broker"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

const (
	// reconcileSilence is how long a broker may send nothing before it is asked whether it has more.
	reconcileSilence = time.Second
	reconcilePermits = 100_000
)

// reconcile takes off the queue what the partition already has. The lane's new producer has shut out the old one.
func (l *lane) reconcile(ctx context.Context) error {
	if l.writer.cluster.admin == nil {
		return cannotTell(l.partition.name, "the connection was lost, and there is no --admin-url")
	}
	storage, err := l.settled(ctx)
	if err != nil {
		return err
	}
	if err := l.checkKept(ctx, storage); err != nil {
		return err
	}
	end, arrived := storage.LastConfirmedEntry, int64(0)
	for _, ledger := range slices.Backward(storage.Ledgers) {
		if end.Entry < 0 && ledger.Entries > 0 { // The broker has named the start of an empty ledger.
			end = entry.ID{Ledger: ledger.LedgerID, Entry: ledger.Entries - 1}
		}
	}
	if _, stored := ledgersOf(storage).find(end.Ledger); stored && end.Entry >= 0 && l.After.Before(end) {
		if arrived, err = l.countArrived(ctx, end); err != nil {
			return err
		}
		// Nothing may have been removed while it was being read, either.
		if storage, err = l.writer.cluster.admin.Storage(ctx, l.partition.name, false); err != nil {
			return err
		}
		if err := l.checkKept(ctx, storage); err != nil {
			return err
		}
		l.After = end
	}
	l.Sequence, l.queue, l.unsure = l.Sequence+arrived, l.queue[arrived:], false
	return nil
}

// settled returns the partition's storage once the writes that the broker had accepted by now have ended.
func (l *lane) settled(ctx context.Context) (admin.Storage, error) {
	api := l.writer.cluster.admin
	storage, err := api.Storage(ctx, l.partition.name, false)
	// The last write leaves the pending ones a moment before it is confirmed, so it takes a second look in any case.
	for goal := storage.EntriesAddedCounter + storage.PendingAddEntriesCount; err == nil; {
		ended := storage.PendingAddEntriesCount == 0 || storage.EntriesAddedCounter > goal
		if err = sleep(ctx, 2*firstRetry); err == nil {
			storage, err = api.Storage(ctx, l.partition.name, false)
		}
		if ended {
			break
		}
	}
	return storage, err
}

// checkKept fails unless all that was written after the lane's place is still there.
func (l *lane) checkKept(ctx context.Context, storage admin.Storage) error {
	if _, stored := ledgersOf(storage).find(l.After.Ledger); stored {
		return nil // Ledgers are removed oldest first.
	}
	cursor, held := storage.Cursors[l.writer.name]
	switch {
	case !held:
		return cannotTell(l.partition.name, fmt.Sprintf("retention has removed messages, and no subscription %s kept them", l.writer.name))
	case !l.After.Before(cursor.MarkDeletePosition):
		return nil
	case cursor.MarkDeletePosition.Entry >= 0:
		return cannotTell(l.partition.name, fmt.Sprintf("something else has moved the subscription %s", l.writer.name))
	}
	// The broker moves a subscription that has consumed a ledger to the start of the next, but so does expiry.
	ttl, err := l.writer.cluster.admin.TTL(ctx, l.writer.topic.String())
	if err == nil && ttl > 0 && time.Since(l.Since) >= time.Duration(ttl)*time.Second {
		return cannotTell(l.partition.name, "the topic's TTL may have removed some of them")
	}
	return err
}

// countArrived reads the partition from the lane's place to end, and counts the lane's messages.
func (l *lane) countArrived(ctx context.Context, end entry.ID) (arrived int64, _ error) {
	consumer, err := l.writer.cluster.brokers.Subscribe(ctx, broker.Subscription{Topic: l.partition.name, Start: l.After.Next()})
	if err != nil {
		return 0, err
	}
	defer consumer.Close()
	defer context.AfterFunc(ctx, consumer.Close)()
	var data []byte
	allocate := func(size int) []byte {
		data = slices.Grow(data[:0], size+entry.Slack)[:size]
		return data
	}
	for at, permits := l.After, 0; at.Before(end); {
		if permits < reconcilePermits/2 {
			if err := consumer.Flow(reconcilePermits - permits); err != nil {
				return 0, err
			}
			permits = reconcilePermits
		}
		event, err := consumer.Receive(reconcileSilence, allocate)
		switch {
		case err != nil:
			return 0, err
		case event.Kind == broker.Nothing:
			// The rest may be markers or aborted messages, which the broker passes over, or wait behind a transaction.
			if err := errors.Join(consumer.Acknowledge(at), consumer.AskLastID()); err != nil {
				return 0, err
			}
		case event.Kind == broker.LastID && !event.Passed.Before(end):
			return arrived, nil
		case event.Kind == broker.Delivered && at.Before(event.ID):
			var e entry.Entry
			e.Parse(event.ID, event.Data)
			if at, permits = event.ID, permits-e.Count; e.Err != nil {
				return 0, cannotTell(l.partition.name, fmt.Sprintf("entry %s cannot be read: %v", e.ID, e.Err))
			}
			if string(e.Producer) != l.writer.name || e.SequenceID() < l.Sequence {
				continue
			}
			if e.SequenceID() != l.Sequence+arrived || arrived+int64(e.Count) > int64(len(l.queue)) {
				return 0, cannotTell(l.partition.name, fmt.Sprintf("entry %s is from producer %s, but not what it was to send next", e.ID, l.writer.name))
			}
			arrived += int64(e.Count)
		}
	}
	return arrived, nil
}
