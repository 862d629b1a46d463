package pulsar

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	client "github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/auth"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/usererr"
)

const (
	// maxBuffered is how many bytes of records Write collects before it publishes them.
	maxBuffered = 4 << 20
	// maxInFlight is how many messages all the partitions may have unconfirmed. The client holds about 1 KB for each.
	maxInFlight = 32_000
	// keylessRun is how many records without a key go to one partition before the next has its turn.
	keylessRun = 1000
	// placeLife is how long the place in a partition that gets no rows stays as it is, while others may write there.
	placeLife = 10 * time.Second
)

// writer publishes records through a lane for each partition.
type writer struct {
	*sink
	client client.Client
	// name is that of the producers and, if there is a hold, of its subscription.
	name     string
	hold     *hold
	lanes    []*lane
	inFlight *semaphore.Weighted
	// given is the mark that Commit last returned, after which the partitions are known to have nothing of ours.
	given    catalog.Mark
	buffered []byte
}

// sinkMark is a catalog.Mark. Fields may be added, but not changed.
type sinkMark struct {
	// Schema is what the records after the mark are written with.
	Schema writtenSchema `json:"schema"`
	Places []place       `json:"places"`
}

// place is where a producer stands in a partition: at the time Since, all it had sent was at or before After.
type place struct {
	After entry.ID `json:"after"`
	// Sequence is the id of its next message.
	Sequence int64     `json:"sequence"`
	Since    time.Time `json:"since"`
}

// Open implements catalog.Sink.
func (s *sink) Open(ctx context.Context, owner string) (_ catalog.Writer, err error) {
	w := &writer{sink: s, name: owner, inFlight: semaphore.NewWeighted(maxInFlight)}
	if owner == "" {
		w.name = "pulsq-" + rand.Text()[:12]
	} else if w.hold, err = s.cluster.newHold(owner); err != nil {
		return nil, err
	}
	if !s.exists {
		if err := s.cluster.admin.CreateTopic(ctx, s.topic.String(), s.topic.partitions); err != nil {
			return nil, explain("create "+s.topic.String(), err)
		}
	}
	if w.client, err = s.cluster.newClient(ctx, s.topic); err != nil {
		return nil, explain("write to "+s.topic.String(), err)
	}
	for _, p := range s.topic.parts() {
		w.lanes = append(w.lanes, &lane{writer: w, partition: p})
	}
	if owner != "" {
		return w, nil
	}
	if err := w.eachLane(ctx, w.lanes, (*lane).begin); err != nil {
		_ = w.Close()
		return nil, err
	}
	s.cluster.warnIfUnretained(ctx, s.topic, s.notify)
	return w, nil
}

func (c *cluster) newClient(ctx context.Context, t topic) (client.Client, error) {
	url := "pulsar://"
	if c.brokers.TLS != nil {
		url = "pulsar+ssl://"
	}
	hosts, err := c.brokers.Hosts(ctx, t.parts()[0].name)
	if err != nil {
		return nil, err
	}
	options := client.ClientOptions{
		URL: url + strings.Join(hosts, ","), TLSConfig: c.brokers.TLS, ListenerName: c.brokers.Listener,
		Logger: log.DefaultNopLogger(), MetricsCardinality: client.MetricsCardinalityNone, MemoryLimitBytes: -1,
		OperationTimeout: startPatience,
	}
	if c.auth != nil {
		options.Authentication = borrowedAuth{c.auth}
	}
	return client.NewClient(options)
}

// borrowedAuth lends credentials that are already set up, and stay so, to a client.
type borrowedAuth struct{ auth.Provider }

func (borrowedAuth) Init() error  { return nil }
func (borrowedAuth) Close() error { return nil }

// batchMessages is smaller past 64 partitions, because each producer sets room aside for its batches when it is made.
func (w *writer) batchMessages() int { return min(max(64_000/len(w.lanes), 250), 1000) }

func (w *writer) eachLane(ctx context.Context, lanes []*lane, do func(*lane, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range lanes {
		group.Go(func() error { return explain("write to "+l.partition.name, do(l, ctx)) })
	}
	return group.Wait()
}

// Write implements catalog.Writer.
func (w *writer) Write(ctx context.Context, records []byte) error {
	if w.buffered = append(w.buffered, records...); len(w.buffered) < maxBuffered {
		return nil
	}
	return w.Flush(ctx)
}

// Flush implements catalog.Writer.
func (w *writer) Flush(ctx context.Context) error {
	route(w.lanes, [][]byte{w.buffered})
	// A producer that has failed may still refer to these bytes.
	w.buffered = nil
	return w.eachLane(ctx, w.lanes, func(l *lane, ctx context.Context) error { return l.publish(ctx, w.schema) })
}

// route queues each record in its lane. The choice depends on nothing but the records and the lanes' places.
func route(lanes []*lane, blocks [][]byte) {
	var turn uint64
	for _, l := range lanes {
		turn += uint64(l.Sequence)
	}
	keyless := turn % uint64(len(lanes)) * keylessRun
	for _, block := range blocks {
		for len(block) > 0 {
			var r record
			r, block = cutRecord(block)
			at := int(keyless / keylessRun % uint64(len(lanes)))
			if key := r.key(); key == "" {
				keyless++
			} else {
				at = partitionOf(key, len(lanes))
			}
			lanes[at].queue = append(lanes[at].queue, r)
		}
	}
}

// Commit implements catalog.Writer.
func (w *writer) Commit(ctx context.Context, after catalog.Mark, blocks [][]byte) (catalog.Mark, error) {
	from := sinkMark{Schema: w.schema}
	if after != nil {
		from = sinkMark{}
		if err := json.Unmarshal(after, &from); err != nil {
			return nil, usererr.Failedf("the saved place in %s is damaged: %w", w.topic, err)
		}
	}
	resumed := w.given == nil || !slices.Equal(after, w.given)
	if len(blocks) > 0 && len(from.Places) > len(w.lanes) {
		return nil, cannotTell(w.topic.String(), "it has fewer partitions than before")
	}
	known := w.lanes[:min(len(from.Places), len(w.lanes))]
	if resumed {
		for i, l := range known {
			l.place = from.Places[i]
		}
	}
	if len(blocks) > 0 {
		route(known, blocks)
	}
	err := w.eachLane(ctx, w.lanes, func(l *lane, ctx context.Context) error {
		l.unsure = resumed && len(l.queue) > 0
		if err := l.publish(ctx, from.Schema); err != nil {
			return err
		}
		if resumed {
			return l.begin(ctx)
		}
		if time.Since(l.Since) < placeLife {
			return nil
		}
		return l.patiently(ctx, l.moveToEnd)
	})
	if err != nil {
		return nil, err
	}
	to := sinkMark{Schema: w.schema}
	for _, l := range w.lanes {
		to.Places = append(to.Places, l.place)
	}
	w.given, err = json.Marshal(to)
	return w.given, err
}

// Forget implements catalog.Writer.
func (w *writer) Forget(ctx context.Context, before catalog.Mark) error {
	if before == nil {
		return explain("remove the subscription from "+w.topic.String(), w.hold.remove(ctx, w.topic.parts()))
	}
	var mark sinkMark
	if err := json.Unmarshal(before, &mark); err != nil {
		return err
	}
	for i, p := range mark.Places[:min(len(mark.Places), len(w.lanes))] {
		if err := w.hold.acknowledge(ctx, w.lanes[i].partition.name, p.After); err != nil {
			return err
		}
	}
	return nil
}

// Close implements catalog.Writer.
func (w *writer) Close() error {
	for _, l := range w.lanes {
		l.disconnect()
	}
	w.client.Close()
	if w.hold != nil {
		return w.hold.Close()
	}
	return nil
}

func cannotTell(topic, why string) error {
	return usererr.Failedf("cannot tell which rows %s lacks: %s", topic, why).
		WithHint("nothing more was sent, so that no row is there twice; check the topic, then drop the pipeline to start anew")
}
