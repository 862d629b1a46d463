package pulsar

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/settings"
)

// position moves new splits to where the start setting and the query's constraints let them begin.
func (n *scan) position(ctx context.Context, splits []*split) error {
	splits = slices.DeleteFunc(slices.Clone(splits), func(s *split) bool { return !s.cursor.partition.topic.persistent() })
	// When resuming, a partition with no position is new, and all of it is wanted.
	if len(n.request.Resume) == 0 && !n.source.wasEmpty {
		if err := n.applyStart(ctx, splits); err != nil {
			return err
		}
		n.keepStart(splits)
	}
	return forEach(ctx, splits, func(ctx context.Context, s *split) error {
		if n.wanted.byID {
			s.seekIDs()
		} else {
			s.seekTimes(ctx)
		}
		return nil
	})
}

func (n *scan) applyStart(ctx context.Context, splits []*split) error {
	start := n.request.Env.Settings.Start
	if start.Kind == settings.StartLastCount {
		return startAtLast(ctx, splits, start.Count)
	}
	for _, s := range splits {
		switch c := s.cursor; start.Kind {
		case settings.StartLatest:
			c.seek(c.end.Next())
		case settings.StartAtTime:
			s.notBefore = start.Time.Add(time.Millisecond - 1).UnixMilli()
		case settings.StartAtSubscription:
			if err := s.startAtSubscription(start.Subscription); err != nil {
				return err
			}
		case settings.StartEarliest, settings.StartLastCount:
		}
	}
	return nil
}

// starts remembers where the scans of an inferred table began. When a message needs wider types, the statement
// starts over with a revised table, and "latest" or "the last N" must then mean what they did the first time.
type starts struct {
	mu     sync.Mutex
	places map[startKey]startPlace
}

type startKey struct {
	partition string
	start     settings.Start
}

type startPlace struct {
	next, partial entry.ID
	skip          int
}

func (n *scan) keepStart(splits []*split) {
	known := n.source.starts
	if known == nil {
		return
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	for _, s := range splits {
		key := startKey{s.Name(), n.request.Env.Settings.Start}
		if place, found := known.places[key]; found && n.source.revised {
			s.cursor.moveTo(place.next)
			s.partial, s.skip = place.partial, place.skip
		} else {
			known.places[key] = startPlace{s.cursor.next, s.partial, s.skip}
		}
	}
}

// seek moves the cursor forward to id.
func (c *cursor) seek(id entry.ID) {
	if id = c.ledgers.ceiling(id); id.Ledger >= 0 && c.next.Before(id) {
		c.moveTo(id)
	}
}

// startAtSubscription begins after what a subscription has acknowledged without a hole.
func (s *split) startAtSubscription(name string) error {
	c := s.cursor
	if c.cluster.admin == nil {
		return needsAdmin("start = 'subscription:…'")
	}
	if cursor, found := s.cursors[name]; found {
		c.seek(cursor.MarkDeletePosition.Next())
		return nil
	}
	if len(c.ledgers) == 0 && c.atEnd() {
		return nil // The partition has not been created yet.
	}
	return invalidf("%s has no subscription %q", c.partition.name, name).Suggest(name, slices.Sorted(maps.Keys(s.cursors)))
}

// seekIDs prepares to visit just the entries that the query names.
func (s *split) seekIDs() {
	c := s.cursor
	c.mayGoDirect, c.watchGaps, c.hopping = false, false, true
	s.ids = slices.DeleteFunc(slices.Clone(s.scan.wanted.ids), func(id entry.ID) bool {
		_, listed := c.ledgers.find(id.Ledger)
		return len(c.ledgers) > 0 && !listed && (!c.follow || id.Ledger < c.end.Ledger)
	})
}

// visitNextID moves the cursor to the next wanted entry unless that is near, and reports whether there is one.
func (s *split) visitNextID() bool {
	const near = 16
	c := s.cursor
	for len(s.ids) > 0 && s.ids[0].Before(c.next) {
		s.ids = s.ids[1:]
	}
	if len(s.ids) > 0 && (s.ids[0].Ledger != c.next.Ledger || s.ids[0].Entry > c.next.Entry+near) {
		c.moveTo(s.ids[0])
	}
	return len(s.ids) > 0
}
