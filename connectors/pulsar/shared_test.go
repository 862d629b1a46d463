package pulsar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pulsq/pulsq/internal/testcluster"
	"github.com/pulsq/pulsq/internal/types"
)

const manyPartitions = maxOwnConnections + 1

// spread makes a topic with too many partitions for a connection each, and ten numbers in each.
func (f *fixture) spread(topic string) {
	f.admin(http.MethodPut, topic+"/partitions", manyPartitions)
	for p := range manyPartitions {
		f.publish(fmt.Sprintf("%s-partition-%d", topic, p), 2, numbered(10*p, 10*p+10)...)
	}
}

func TestManyPartitionsShareAConnection(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.spread("t")
	last, total := fmt.Sprintf("t-partition-%d", manyPartitions-1), 10*manyPartitions
	f, broker, _ := f.throughProxies(last)
	q := query{topic: "t", columns: "n"}
	f.agree(q, numbers(0, total)...)

	r := f.follow(q)
	f.await(r, total)
	// One is for lookups, and one is to the partitions' broker.
	if open := broker.Open(); open > 2 {
		t.Errorf("%d connections", open)
	}
	for _, fault := range []func(){func() {}, broker.CutAll, func() { f.rollOver(last) }} {
		fault()
		f.publish(last, 1, numbered(total, total+10)...)
		total += 10
		f.equal("followed", f.await(r, total), numbers(0, total))
	}
}

func TestEntriesThatOutgrowASharedWindowAreReadAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.admin(http.MethodPut, "t/partitions", manyPartitions)
	const small, large = 64, 40
	f.publish("t-partition-0", 1, slices.Concat(numbered(0, small), series(`{"n":%d,"pad":"`+strings.Repeat("x", 50_000)+`"}`, small, small+large))...)
	f, broker, _ := f.throughProxies("t-partition-0")
	r, err := f.start(t.Context(), query{topic: "t", columns: "n", pinned: column("n", types.BigInt), set: []string{"read_path=broker"}})
	f.must(err)
	defer r.scan.Close()
	first := r.scan.(*scan).splits[0]
	first.cursor.windowBytes = minSlab
	first.cursor.close()
	for err == nil && len(r.bySplit[first.Name()]) <= small {
		err = r.step(t.Context(), first)
	}
	// The window was sized for small entries, so the broker now sends far more than may wait.
	testcluster.Eventually(t, "the large entries", func() bool { return broker.Received() > 20*50_000 })
	subscription := first.cursor.broker
	for replaced := false; ; err = r.step(t.Context(), first) {
		if replaced = replaced || first.cursor.broker != nil && first.cursor.broker != subscription; err != nil {
			if !errors.Is(err, io.EOF) || !replaced {
				t.Errorf("ended with %v; subscribed again: %t", err, replaced)
			}
			break
		}
	}
	f.equal("rows", r.bySplit[first.Name()], numbers(0, small+large))
}

// It is not parallel, because it counts goroutines.
func TestCancelledQueriesLeaveNothing(t *testing.T) {
	f := newFixture(t)
	f.publish("one", 1, numbered(0, 200)...)
	f.spread("many")
	f, broker, bookie := f.throughProxies("one")
	one, many := query{topic: "one", columns: "n", follow: true}, query{topic: "many", columns: "n", follow: true}
	// A query is cancelled at any point in the time that a whole one takes.
	lives := map[string]time.Duration{}
	for _, q := range []query{one, many, one, many} {
		began := time.Now()
		f.snapshot(query{topic: q.topic, columns: q.columns})
		lives[q.topic] = time.Since(began)
	}
	before := runtime.NumGoroutine()

	random := rand.New(rand.NewPCG(1, 2))
	var queries errgroup.Group
	queries.SetLimit(8)
	for i := range 1000 {
		q := one
		if i%10 == 0 {
			q = many
		}
		life := time.Duration(random.Int64N(int64(3 * lives[q.topic])))
		queries.Go(func() error {
			ctx, cancel := context.WithCancel(t.Context())
			defer time.AfterFunc(life, cancel).Stop()
			r, err := f.start(ctx, q)
			if err == nil {
				err = r.drain(ctx)
			}
			if ctx.Err() == nil {
				return fmt.Errorf("query %d ended by itself: %w", i, err)
			}
			return nil
		})
	}
	f.must(queries.Wait())

	for _, path := range []string{"one/stats", "many/partitioned-stats"} {
		testcluster.Eventually(t, "no subscription in "+path, func() bool {
			var stats struct{ Subscriptions map[string]struct{} }
			f.must(f.cluster.Admin(http.MethodGet, "persistent/"+f.namespace+"/"+path, nil, &stats))
			return len(stats.Subscriptions) == 0
		})
	}
	const forBrokers, forABookie = 2, 4
	testcluster.Eventually(t, "only the session's connections", func() bool { return broker.Open() <= forBrokers && bookie.Open() <= forABookie })
	f.must(f.catalog.Close())
	testcluster.Eventually(t, "no connection", func() bool { return broker.Open()+bookie.Open() == 0 })
	testcluster.Eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= before })
}
