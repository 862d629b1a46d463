package pulsar

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/admin"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/broker"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/settings"
)

// discoveryInterval is how often a followed query looks for new partitions and topics.
const discoveryInterval = 2 * time.Second

// scan is one reading of a source.
type scan struct {
	*reading
	source     *source
	request    *catalog.ScanRequest
	wanted     wanted
	projection *format.Projection
	needs      needs
	decoders   sync.Pool

	formats      map[string]*formats // by topic
	seen         map[string]bool     // partitions, by name
	historyBytes int64

	mu     sync.Mutex
	splits []*split
	given  bool
}

// Scan implements catalog.Source.
func (s *source) Scan(ctx context.Context, request *catalog.ScanRequest) (catalog.Scan, error) {
	if request.Env.Settings.ReadPath == "bookies" && s.cluster.admin == nil {
		return nil, needsAdmin("read_path = 'bookies'")
	}
	n := &scan{
		source: s, request: request, wanted: wantedBy(s.columns, request.Constraints),
		projection: format.NewProjection(s.columns, request.Fields),
		formats:    map[string]*formats{}, seen: map[string]bool{},
	}
	n.needs = needsOf(n.projection, request.Latest)
	parts := n.unseen(s.topics)
	n.reading = s.cluster.newReading(request.Env, len(parts))

	var warnings sync.WaitGroup
	defer warnings.Wait()
	if s.pattern == nil {
		warnings.Go(func() { s.cluster.warnIfUnretained(ctx, s.topics[0], n.notify) })
	}
	splits, err := n.open(ctx, parts)
	if err == nil {
		err = n.position(ctx, splits)
	}
	if err != nil {
		_ = n.Close()
		return nil, err
	}
	for _, split := range splits {
		_, bytes := split.cursor.ledgers.between(split.cursor.next, split.cursor.end.Next())
		n.historyBytes += bytes
	}
	return n, nil
}

// unseen returns the partitions of topics that the query wants and that have no split yet.
func (n *scan) unseen(topics []topic) (parts []partition) {
	// The last N messages are those of the whole topic, whichever of them WHERE then keeps.
	all := n.request.Env.Settings.Start.Kind == settings.StartLastCount
	for _, t := range topics {
		for _, p := range t.parts() {
			if !n.seen[p.name] && (all || n.wanted.partition(p)) {
				parts = append(parts, p)
			}
		}
	}
	return parts
}

// open makes splits that start at the beginning of their partitions, and fixes where their history ends.
func (n *scan) open(ctx context.Context, parts []partition) ([]*split, error) {
	for _, p := range parts {
		if name := p.topic.String(); n.formats[name] == nil {
			f, err := n.source.formats(ctx, p.topic)
			if err != nil {
				return nil, err
			}
			n.formats[name] = f
		}
	}
	splits, err := inParallel(ctx, parts, n.openSplit)
	if err != nil {
		for _, s := range splits {
			s.close()
		}
		return nil, err
	}
	for _, p := range parts {
		n.seen[p.name] = true
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.splits = append(n.splits, splits...)
	return splits, nil
}

func (n *scan) openSplit(ctx context.Context, p partition) (*split, error) {
	env := n.request.Env
	c := &cursor{reading: n.reading, partition: p, next: entry.Earliest, follow: env.Follow, watchGaps: true}
	s := &split{scan: n, cursor: c, formats: n.formats[p.topic.String()], joiner: entry.Joiner{Keys: n.cluster.keys}}
	if !p.topic.persistent() {
		if !env.Follow {
			n.notify(catalog.Notice{Message: p.topic.String() + " keeps no history; follow it to see new messages"})
		}
		n.source.overheard.handTo(s)
		return s, c.findEnd(ctx)
	}
	saved, resuming := n.request.Resume[p.name]
	if c.compacted = n.request.Latest && env.Settings.Start.Kind == settings.StartEarliest; resuming {
		if err := s.resume(saved); err != nil {
			return s, err
		}
	}
	if err := s.listLedgers(ctx); err != nil {
		return s, err
	}
	if !resuming && !c.compacted {
		c.next = c.ledgers.ceiling(c.next)
	}
	c.mayGoDirect = n.allowDirect && len(c.ledgers) > 0
	return s, c.findEnd(ctx)
}

// listLedgers asks the admin API how the partition is stored. Without the answer a read is slower, but as right.
func (s *split) listLedgers(ctx context.Context) error {
	c := s.cursor
	if c.cluster.admin == nil {
		return nil
	}
	storage, err := c.cluster.admin.Storage(ctx, c.partition.name, s.readsAllDirectly())
	switch {
	case err == nil:
		c.listedAt = time.Now()
		c.ledgers, s.cursors = ledgersOf(storage), storage.Cursors
	case admin.NotFound(err):
	case c.requireBookies || s.scan.request.Env.Settings.Start.Kind == settings.StartAtSubscription:
		return explain("list the ledgers of "+c.partition.name, err)
	case !admin.Answered(err) && ctx.Err() == nil:
		c.notify(catalog.Notice{Message: "the admin API is out of reach, so everything is read through the broker; check --admin-url"})
	}
	return nil
}

// readsAllDirectly reports whether the split will probably want to know the bookies of every ledger. Asking for that
// with the first list saves a request; but the broker opens each ledger to answer, which a short read should not cause.
func (s *split) readsAllDirectly() bool {
	n, w := s.scan, &s.scan.wanted
	whole := n.request.Env.Settings.Start.Kind == settings.StartEarliest && n.request.Limit == 0 && !s.resumed &&
		!w.byID && w.from == noLowerBound && w.to == noUpperBound
	return whole && n.allowDirect && !s.cursor.compacted && n.source.pattern == nil && !n.cluster.bookies.OutOfReach()
}

// warnIfUnretained says so if the topic's history is deleted as soon as it can be. It stays silent if it cannot tell.
func (c *cluster) warnIfUnretained(ctx context.Context, t topic, notify func(catalog.Notice)) {
	api := c.admin
	if api == nil || !t.persistent() {
		return
	}
	if r, err := api.Retention(ctx, t.String()); err != nil || !r.None() {
		return
	}
	stats, err := api.Stats(ctx, t.parts()[0].name, false)
	if err == nil && !slices.ContainsFunc(slices.Collect(maps.Values(stats.Subscriptions)), func(s admin.SubscriptionStats) bool { return s.Durable }) {
		notify(catalog.Notice{Message: fmt.Sprintf("%s has neither retention nor a subscription, so Pulsar may delete its messages at any time", t)})
	}
}

// Splits implements catalog.Scan.
func (n *scan) Splits(ctx context.Context) ([]catalog.Split, error) {
	splits, growable := n.splits, n.source.pattern != nil || n.source.topics[0].partitions > 0
	if n.given {
		if !n.request.Env.Follow || !growable {
			return nil, io.EOF
		}
		for splits = nil; len(splits) == 0; {
			if err := sleep(ctx, discoveryInterval); err != nil {
				return nil, err
			}
			// After any other failure the next round tries again; the splits report the outage.
			var err error
			if splits, err = n.discover(ctx); broker.Is(err, broker.AuthorizationError) {
				return nil, err
			}
		}
	}
	n.given = true
	list := make([]catalog.Split, len(splits))
	for i, s := range splits {
		list[i] = s
	}
	return list, nil
}

// discover opens the partitions and topics that are new since the scan began.
func (n *scan) discover(ctx context.Context) ([]*split, error) {
	s := n.source
	if s.pattern != nil {
		all, err := n.cluster.list(ctx, s.namespace)
		if err != nil {
			return nil, err
		}
		return n.open(ctx, n.unseen(s.matching(all)))
	}
	grown := s.topics[0]
	var err error
	if grown.partitions, err = n.cluster.brokers.Partitions(ctx, grown.String()); err != nil || grown.partitions == 0 {
		return nil, err
	}
	return n.open(ctx, n.unseen([]topic{grown}))
}

// Status implements catalog.Scan.
func (n *scan) Status() catalog.ScanStatus {
	return catalog.ScanStatus{HistoryBytes: n.historyBytes, Path: n.served.String()}
}

// Close implements catalog.Scan.
func (n *scan) Close() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.splits {
		s.close()
	}
	return nil
}
