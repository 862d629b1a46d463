package pulsar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/admin"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/broker"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/usererr"
)

// busyPatience is how long a broker gets to notice that the last holder of a subscription has died.
const busyPatience = 3 * time.Second

// hold is a durable subscription that takes no messages. It keeps them from retention until they are acknowledged,
// and being exclusive it shuts out a second copy of its pipeline.
type hold struct {
	cluster *cluster
	name    string
	// checked has the partitions whose first position has been compared with the subscription's.
	checked sync.Map

	mu       sync.Mutex
	attached map[string]*attachment // by partition
}

type attachment struct {
	*broker.Consumer
	acknowledged entry.ID
}

// lost reports whether the subscription has to be taken again. With no permits, only an error can come.
func (a *attachment) lost() bool {
	_, err := a.Receive(0, nil)
	return err != nil
}

func (c *cluster) newHold(name string) (*hold, error) {
	if c.admin == nil {
		return nil, needsAdmin("a pipeline")
	}
	return &hold{cluster: c, name: name, attached: map[string]*attachment{}}, nil
}

// attach returns the consumer of a partition's subscription, which it makes if there is none.
func (h *hold) attach(ctx context.Context, partition string) (*attachment, error) {
	h.mu.Lock()
	a := h.attached[partition]
	h.mu.Unlock()
	if a != nil && !a.lost() {
		return a, nil
	} else if a != nil {
		a.Close()
	}
	consumer, err := h.cluster.brokers.Attach(ctx, partition, h.name)
	for o := (outage{}); broker.Is(err, broker.ConsumerBusy) && o.pause(ctx, err, busyPatience) == nil; {
		consumer, err = h.cluster.brokers.Attach(ctx, partition, h.name)
	}
	if broker.Is(err, broker.ConsumerBusy) {
		return nil, usererr.Failedf("%w: it holds the subscription %s on %s", catalog.ErrHeld, h.name, partition)
	} else if err != nil {
		return nil, err
	}
	a = &attachment{Consumer: consumer, acknowledged: entry.Earliest}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.attached[partition] = a
	return a, nil
}

// acknowledge lets go of a partition up to and including an entry. A broker that is away hears of it next time.
func (h *hold) acknowledge(ctx context.Context, partition string, last entry.ID) error {
	a, err := h.attach(ctx, partition)
	if errors.Is(err, catalog.ErrHeld) || broker.Permanent(err) {
		return explain("hold a place in "+partition, err)
	}
	if err == nil && last.Entry >= 0 && a.acknowledged.Before(last) && a.Acknowledge(last) == nil {
		a.acknowledged = last
	}
	return nil
}

// Acknowledge implements catalog.Hold.
func (h *hold) Acknowledge(ctx context.Context, positions map[string]catalog.Position) error {
	return forEach(ctx, slices.Collect(maps.Keys(positions)), func(ctx context.Context, partition string) error {
		p, err := parsePosition(positions[partition])
		if err == nil {
			err = h.checkBehind(ctx, partition, p)
		}
		if err != nil {
			return err
		}
		return h.acknowledge(ctx, partition, entry.ID{Ledger: p.Hold.Ledger, Entry: p.Hold.Entry - 1})
	})
}

// checkBehind fails if the subscription has been moved past messages that are still needed. It looks only once.
func (h *hold) checkBehind(ctx context.Context, partition string, p position) error {
	if _, checked := h.checked.Load(partition); checked {
		return nil
	}
	storage, err := h.cluster.admin.Storage(ctx, partition, false)
	if err != nil {
		return explain("read the subscriptions of "+partition, err)
	}
	h.checked.Store(partition, true)
	cursor, held := storage.Cursors[h.name]
	at := cursor.MarkDeletePosition
	if !held || p.Compacted || p.Hold.Ledger < 0 || at.Entry < 0 || at.Before(p.Hold) {
		return nil
	}
	return usererr.Failedf("%w in %s: the checkpoint goes on from %s, but the subscription %s is already at %s", catalog.ErrGap, partition, p.Hold, h.name, at).
		WithHint("either the state folder is an old copy, or a TTL or quota has discarded messages; --reset earliest or --reset latest starts anew")
}

// Close implements catalog.Hold.
func (h *hold) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range h.attached {
		a.Close()
	}
	clear(h.attached)
	return nil
}

func (h *hold) remove(ctx context.Context, parts []partition) error {
	_ = h.Close()
	return forEach(ctx, parts, func(ctx context.Context, p partition) error {
		for o := (outage{}); ; {
			err := h.cluster.admin.DeleteSubscription(ctx, p.name, h.name)
			if refusal, ok := errors.AsType[*admin.Error](err); !ok || refusal.Status != http.StatusPreconditionFailed {
				return err
			}
			if o.pause(ctx, err, busyPatience) != nil {
				return usererr.Failedf("%w: it holds the subscription %s on %s", catalog.ErrHeld, h.name, p.name)
			}
		}
	})
}

func (s *source) parts() (parts []partition) {
	for _, t := range s.topics {
		parts = append(parts, t.parts()...)
	}
	return parts
}

// Hold implements catalog.Holder.
func (s *source) Hold(ctx context.Context, name string) (catalog.Hold, error) {
	h, err := s.cluster.newHold(name)
	if err != nil {
		return nil, err
	}
	parts := s.parts()
	// The first partition goes alone, so that of two copies that start together one gets them all.
	if _, err = h.attach(ctx, parts[0].name); err == nil {
		_, err = inParallel(ctx, parts[1:], func(ctx context.Context, p partition) (*attachment, error) { return h.attach(ctx, p.name) })
	}
	if err != nil {
		_ = h.Close()
		return nil, explain("hold a place in "+s.name, err)
	}
	return h, nil
}

// stats returns what the broker says of a subscription, for each partition that has it.
func (s *source) stats(ctx context.Context, name string, backlog bool) (found []admin.SubscriptionStats, _ error) {
	switch {
	case s.cluster.admin == nil:
		return nil, needsAdmin("a pipeline")
	case !s.topics[0].persistent():
		return nil, invalidf("a pipeline cannot read %s, which keeps no messages to resume from", s.name)
	}
	all, err := inParallel(ctx, s.parts(), func(ctx context.Context, p partition) (admin.Stats, error) {
		stats, err := s.cluster.admin.Stats(ctx, p.name, backlog)
		if admin.NotFound(err) {
			return stats, nil
		}
		return stats, err
	})
	for _, stats := range all {
		if subscription, ok := stats.Subscriptions[name]; ok {
			found = append(found, subscription)
		}
	}
	return found, explain("read the subscriptions of "+s.name, err)
}

// Held implements catalog.Holder.
func (s *source) Held(ctx context.Context, name string) (bool, error) {
	found, err := s.stats(ctx, name, false)
	return len(found) > 0, err
}

// Unhold implements catalog.Holder.
func (s *source) Unhold(ctx context.Context, name string) error {
	h, err := s.cluster.newHold(name)
	if err != nil {
		return err
	}
	return explain(fmt.Sprintf("remove the subscription %s from %s", name, s.name), h.remove(ctx, s.parts()))
}

// Backlog implements catalog.Holder.
func (s *source) Backlog(ctx context.Context, name string) (backlog catalog.Backlog, _ error) {
	found, err := s.stats(ctx, name, true)
	if err != nil {
		return backlog, err
	}
	for _, stats := range found {
		backlog.Messages, backlog.Bytes = backlog.Messages+stats.MsgBacklog, backlog.Bytes+max(stats.BacklogSize, 0)
		if oldest := stats.EarliestMsgPublishTimeInBacklog; oldest > 0 && stats.MsgBacklog > 0 {
			backlog.Age = max(backlog.Age, time.Since(time.UnixMilli(oldest)))
		}
	}
	first := s.topics[0].String()
	ttl, err := s.cluster.admin.TTL(ctx, first)
	if backlog.TTL = time.Duration(ttl) * time.Second; err == nil {
		backlog.QuotaBytes, err = s.cluster.admin.BacklogQuota(ctx, first)
		backlog.QuotaBytes *= int64(len(s.parts()))
	}
	return backlog, explain("read the policies of "+first, err)
}
