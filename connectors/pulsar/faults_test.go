package pulsar

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	client "github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"

	"github.com/pulsq/pulsq/internal/testcluster"
	"github.com/pulsq/pulsq/internal/testcluster/jvm"
	"github.com/pulsq/pulsq/internal/types"
)

var faultCount = flag.Int("faults", 20, "how many faults TestFourBookies injects")

// TestFourBookies runs on separate processes, with striped ensembles and many small ledgers.
func TestFourBookies(t *testing.T) {
	t.Parallel()
	front := testcluster.NewProxy(t, "")
	ports, err := jvm.FreePorts(1)
	if err != nil {
		t.Fatal(err)
	}
	brokerAddress := fmt.Sprintf("127.0.0.1:%d", ports[0])
	front.SetTarget(brokerAddress)
	cluster := testcluster.Private(t, testcluster.Options{Bookies: 4, BrokerPort: ports[0], Settings: map[string]string{
		"managedLedgerDefaultEnsembleSize": "3",
		"managedLedgerDefaultWriteQuorum":  "2",
		"managedLedgerDefaultAckQuorum":    "2",
		"managedLedgerMaxEntriesPerLedger": "40",
		"advertisedListeners":              "inside:pulsar://" + brokerAddress + ",outside:pulsar://" + front.Address,
		"internalListenerName":             "inside",
	}})
	f := fixtureOn(t, cluster, client.ClientOptions{})
	f.run("every schema and kind of message", readsJavaTopics)
	f.run("chunks across ledgers", readsChunks)
	f.run("a dead bookie and an ensemble change", survivesDeadBookie)
	f.run("faults", func(f *fixture) { survivesFaults(f, front) })
	f.run("a second broker", followsToAnotherBroker)
}

// followsToAnotherBroker connects to a broker that does not own the topic, and then moves the topic to it.
func followsToAnotherBroker(f *fixture) {
	f.publish("moving", 1, numbered(0, 100)...)
	second, err := f.cluster.AddBroker(f.Context())
	f.must(err)
	f.Cleanup(second.Stop)
	f = f.with(Config{URL: second.URL, AdminURL: second.AdminURL})
	q := query{topic: "moving", columns: "n"}
	f.agree(q, numbers(0, 100)...)
	r := f.follow(q)
	f.await(r, 100)

	f.cluster.Broker().Kill()
	testcluster.Eventually(f, "the topic to move", func() bool {
		var owner struct{ BrokerURL string }
		return second.Admin(http.MethodGet, "/lookup/v2/topic/persistent/"+f.namespace+"/moving", nil, &owner) == nil && owner.BrokerURL == second.URL
	})
	fixtureOn(f.T, second, client.ClientOptions{}).publish("persistent://"+f.namespace+"/moving", 1, numbered(100, 110)...)
	f.equal("followed", f.await(r, 110), numbers(0, 110))
}

func survivesDeadBookie(f *fixture) {
	p := f.producer("change", client.ProducerOptions{DisableBatching: true})
	f.send(p, messages(numbered(0, 100)...)...)
	newest := func() string {
		var stats struct{ Ledgers []struct{ Metadata string } }
		f.must(f.cluster.Admin(http.MethodGet, "persistent/"+f.namespace+"/change/internalStats?metadata=true", nil, &stats))
		return stats.Ledgers[len(stats.Ledgers)-1].Metadata
	}
	bookies, ensemble := f.cluster.Bookies(), newest()
	victim := bookies[slices.IndexFunc(bookies, func(b *testcluster.Server) bool { return strings.Contains(ensemble, b.Address) })]
	victim.Kill()
	f.send(p, messages(numbered(100, 110)...)...)
	if changed := newest(); !strings.Contains(changed, "], ") {
		f.Errorf("the ensemble did not change: %s", changed)
	}
	q := query{topic: "change", columns: "n"}
	f.agree(q, numbers(0, 110)...)
	f.servedBy(f.snapshot(q.setting("read_path=bookies")), "bookies")
	f.must(victim.Start(f.Context()))
}

// survivesFaults breaks things while a producer writes, a query follows, and snapshots read from the bookies.
func survivesFaults(f *fixture, front *testcluster.Proxy) {
	// Without this the producer itself would repeat messages when it reconnects.
	f.must(f.cluster.Admin(http.MethodPost, "namespaces/"+f.namespace+"/deduplication", true, nil))
	config := Config{URL: "pulsar://" + front.Address, AdminURL: f.cluster.AdminURL, ListenerName: "outside", BookieAddresses: map[string]string{}}
	proxies := []*testcluster.Proxy{front, front, front, front}
	for _, b := range f.cluster.Bookies() {
		proxy := testcluster.NewProxy(f, b.Address)
		config.BookieAddresses[b.Address], proxies = proxy.Address, append(proxies, proxy)
	}
	f = f.with(config)

	var published, snapshots atomic.Int64
	p := f.producer("faults", client.ProducerOptions{Name: "steady", BatchingMaxMessages: 7, BackOffPolicyFunc: quickBackOff})
	write := func(count int) {
		from := int(published.Load())
		f.send(p, messages(numbered(from, from+count)...)...)
		published.Add(int64(count))
	}
	write(700)
	q := query{topic: "faults", columns: "n", pinned: column("n", types.BigInt), set: []string{"chunk_size=2000"}}
	follower := f.follow(q)

	ctx, stop := context.WithCancel(f.Context())
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() {
		for sleep(ctx, 30*time.Millisecond) == nil {
			write(10)
		}
	})
	background.Go(func() {
		for sleep(ctx, 100*time.Millisecond) == nil {
			// A query may fail to begin while the broker is down, but once begun it must be whole.
			acknowledged := int(published.Load())
			fresh := f.with(config)
			if r, err := fresh.start(f.Context(), q.setting("start=-700")); err == nil {
				f.must(r.drain(f.Context()))
				rows := r.rows()
				last, _ := strconv.Atoi(rows[len(rows)-1])
				f.equal("snapshot", rows, numbers(max(last+1, acknowledged)-700, max(last+1, acknowledged)))
				snapshots.Add(1)
			}
			f.must(fresh.catalog.Close())
		}
	})

	random := rand.New(rand.NewPCG(1, 2))
	for fault := 0; fault < *faultCount && !f.Failed(); fault++ {
		injectFault(f, fault, random, proxies)
		before := len(follower.rows())
		testcluster.Eventually(f, "the follower to go on", func() bool { return len(follower.rows()) > before })
	}
	stop()
	background.Wait()
	total := int(published.Load())
	f.equal("followed", f.await(follower, total), numbers(0, total))
	f.agree(q, numbers(0, total)...)
	if len(follower.notices) > 0 || snapshots.Load() == 0 {
		f.Errorf("notices %v, and %d snapshots", follower.notices, snapshots.Load())
	}
	f.Logf("%d faults, %d rows followed, %d snapshots", *faultCount, total, snapshots.Load())
}

func injectFault(f *fixture, n int, random *rand.Rand, proxies []*testcluster.Proxy) {
	restart := func(s *testcluster.Server) {
		s.Kill()
		f.must(s.Start(f.Context()))
	}
	switch {
	case n%40 == 10:
		restart(f.cluster.Broker())
	case n%20 == 5:
		restart(f.cluster.Bookies()[random.IntN(4)])
	case n%4 == 3:
		f.rollOver("faults")
	default:
		cuts := func() (total int64) {
			for _, p := range proxies {
				total += p.Cuts()
			}
			return total
		}
		before := cuts()
		proxies[random.IntN(len(proxies))].CutAfter(random.Int64N(3000))
		proxies[0].CutAfter(random.Int64N(30_000)) // A bookie may see no reads for a while.
		testcluster.Eventually(f, "a cut", func() bool { return cuts() > before })
	}
}

// steadyBackOff keeps the producer from sleeping long after a restart.
type steadyBackOff struct{}

func (steadyBackOff) Next() time.Duration       { return 100 * time.Millisecond }
func (steadyBackOff) IsMaxBackoffReached() bool { return false }
func (steadyBackOff) Reset()                    {}

func quickBackOff() backoff.Policy { return steadyBackOff{} }

func TestASilentSubscriptionIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish("t", 1, numbered(0, 10)...)
	r := f.follow(query{topic: "t", columns: "n", pinned: column("n", types.BigInt)})
	f.await(r, 10)
	subscriptions := func() []string {
		var stats struct{ Subscriptions map[string]struct{} }
		f.must(f.cluster.Admin(http.MethodGet, "persistent/"+f.namespace+"/t/stats", nil, &stats))
		return slices.Collect(maps.Keys(stats.Subscriptions))
	}
	first := subscriptions()
	testcluster.Eventually(f, "another subscription", func() bool {
		now := subscriptions()
		return len(now) == 1 && !slices.Contains(first, now[0])
	})
	f.publish("t", 1, numbered(10, 20)...)
	f.equal("followed", f.await(r, 20), numbers(0, 20))
	if len(r.notices) > 0 {
		t.Errorf("notices %v", r.notices)
	}
}
