package pulsar

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	client "github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/testcluster"
	"github.com/pulsq/pulsq/internal/types"
)

// bookieID returns the id of the bookie that holds a topic's first ledger.
func (f *fixture) bookieID(topic string) string {
	var stats struct{ Ledgers []struct{ Metadata string } }
	f.must(f.cluster.Admin(http.MethodGet, "persistent/"+f.namespace+"/"+topic+"/internalStats?metadata=true", nil, &stats))
	return regexp.MustCompile(`0=\[([^],]+)`).FindStringSubmatch(stats.Ledgers[0].Metadata)[1]
}

// throughProxies returns the fixture with TCP proxies in front of a standalone cluster's broker and bookie.
func (f *fixture) throughProxies(topic string) (_ *fixture, broker, bookie *testcluster.Proxy) {
	id := f.bookieID(topic)
	broker = testcluster.NewProxy(f, strings.TrimPrefix(f.cluster.URL, "pulsar://"))
	bookie = testcluster.NewProxy(f, cmp.Or(f.cluster.BookieAddresses[id], id))
	return f.with(Config{URL: "pulsar://" + broker.Address, AdminURL: f.cluster.AdminURL, BookieAddresses: map[string]string{id: bookie.Address}}), broker, bookie
}

func TestReadsLittleAhead(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish("t", 100, series(`{"n":%d,"pad":"`+strings.Repeat("x", 1000)+`"}`, 0, 30_000)...)
	f, broker, bookie := f.throughProxies("t")
	received := func() int64 { return broker.Received() + bookie.Received() }

	for _, path := range []string{"broker", "bookies"} {
		q := query{topic: "t", columns: "n", set: []string{"read_path=" + path}, request: catalog.ScanRequest{Limit: 10}}
		before := received()
		r, err := f.start(t.Context(), q)
		f.must(err)
		splits, err := r.scan.Splits(t.Context())
		f.must(err)
		for range 8 { // An engine takes a few chunks before it sees the first rows.
			f.must(r.step(t.Context(), splits[0]))
		}
		f.must(r.scan.Close())
		if read := received() - before; read > 5<<20 {
			t.Errorf("LIMIT 10 read %d bytes from the %s", read, path)
		}

		const rate = 1 << 20
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		began, before := time.Now(), received()
		r, err = f.start(ctx, query{topic: "t", pinned: column("n", types.BigInt), set: []string{"read_path=" + path, "max_read_rate=1MiB"}})
		if err == nil {
			err = r.drain(ctx)
		}
		cancel()
		if read := received() - before; !errors.Is(err, context.DeadlineExceeded) || float64(read) > rate*(time.Since(began).Seconds()+0.6) {
			t.Errorf("at 1 MiB a second, read %d bytes from the %s in %v: %v", read, path, time.Since(began), err)
		}
	}
}

func TestBookiesOutOfReach(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish("t", 1, numbered(0, 500)...)
	q := query{topic: "t", columns: "n", set: []string{"chunk_size=2000"}}

	closed := f.with(Config{URL: f.cluster.URL, AdminURL: f.cluster.AdminURL, BookieAddresses: map[string]string{f.bookieID("t"): closedAddress(t)}})
	r := closed.snapshot(q)
	f.equal("rows", r.rows(), numbers(0, 500))
	f.servedBy(r, "broker")
	if !closed.catalog.cluster.bookies.OutOfReach() {
		t.Error("the next query would try the bookies again")
	}
	closed.fails(q.setting("read_path=bookies"), "from the bookies", "--bookie-address")

	// The bookie goes away in the middle of a read.
	f, _, bookie := f.throughProxies("t")
	r, err := f.start(t.Context(), q.setting("read_path=bookies"))
	f.must(err)
	splits, err := r.scan.Splits(t.Context())
	for step := 0; err == nil; step++ {
		if err = r.step(t.Context(), splits[0]); step == 5 {
			bookie.SetTarget("")
			bookie.CutAll()
		}
	}
	if f.must(r.scan.Close()); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	f.equal("rows", r.bySplit[splits[0].Name()], numbers(0, 500))
	f.servedBy(r, "bookies, then broker")
}

// rewritingAdmin returns the fixture with an admin API whose answers are changed by edit.
func (f *fixture) rewritingAdmin(edit func([]byte) []byte) *fixture {
	target, err := url.Parse(f.cluster.AdminURL)
	f.must(err)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(resp *http.Response) error {
			body, err := io.ReadAll(resp.Body)
			resp.Header.Del("Content-Length")
			err, resp.Body = errors.Join(err, resp.Body.Close()), io.NopCloser(bytes.NewReader(edit(body)))
			return err
		},
	})
	f.Cleanup(server.Close)
	return f.with(Config{URL: f.cluster.URL, AdminURL: server.URL, BookieAddresses: f.cluster.BookieAddresses})
}

// No offloader can be fetched, so the ledger only reads as offloaded; the broker still serves it from the bookie.
func TestOffloadedLedgerIsReadThroughTheBroker(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for from := 0; from < 300; from += 100 {
		f.publish("t", 1, numbered(from, from+100)...)
		f.rollOver("t")
	}
	f = f.rewritingAdmin(func(body []byte) []byte {
		if parts := bytes.SplitN(body, []byte(`"offloaded":false`), 3); len(parts) == 3 {
			return slices.Concat(parts[0], []byte(`"offloaded":false`), parts[1], []byte(`"offloaded":true`), parts[2])
		}
		return body
	})
	r := f.snapshot(query{topic: "t", columns: "n", set: []string{"read_path=bookies"}})
	f.equal("rows", r.rows(), numbers(0, 300))
	f.servedBy(r, "bookies, then broker")
}

func TestRetention(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	retain := func(limit int) {
		f.must(f.cluster.Admin(http.MethodPost, "namespaces/"+f.namespace+"/retention", map[string]int{"retentionTimeInMinutes": limit, "retentionSizeInMB": limit}, nil))
	}
	type underway struct {
		*reader
		split catalog.Split
	}
	var reads []underway
	for _, topic := range []string{"emptied", "refilled"} {
		for from := 0; from < 200; from += 100 {
			f.publish(topic, 1, numbered(from, from+100)...)
			f.rollOver(topic)
		}
		for _, f := range []*fixture{f, f.withoutAdmin()} {
			r, err := f.start(t.Context(), query{topic: topic, columns: "n", set: []string{"read_path=broker"}})
			f.must(err)
			splits, err := r.scan.Splits(t.Context())
			f.must(errors.Join(err, r.step(t.Context(), splits[0]), r.step(t.Context(), splits[0])))
			if reads = append(reads, underway{r, splits[0]}); !r.scan.(catalog.Perishable).Intact(t.Context()) {
				t.Errorf("%s has lost nothing, and is not intact", topic)
			}
		}
	}

	retain(0)
	for _, topic := range []string{"emptied", "refilled"} {
		f.rollOver(topic)
		testcluster.Eventually(t, "the ledgers to be deleted", func() bool {
			var stats struct{ NumberOfEntries int }
			f.must(f.cluster.Admin(http.MethodGet, "persistent/"+f.namespace+"/"+topic+"/internalStats", nil, &stats))
			f.admin(http.MethodPost, topic+"/trim", nil)
			return stats.NumberOfEntries == 0
		})
	}
	f.publish("refilled", 1, numbered(200, 210)...)
	for i, r := range reads {
		if r.scan.(catalog.Perishable).Intact(t.Context()) {
			t.Errorf("read %d is intact after retention", i)
		}
		var err error
		for err == nil {
			err = r.step(t.Context(), r.split)
		}
		if f.must(r.scan.Close()); !errors.Is(err, io.EOF) || !r.told("retention removed messages", true) {
			t.Errorf("read %d: %v, notices %v", i, err, r.notices)
		}
	}

	// A follower that has kept up loses nothing when the ledger behind it goes.
	p := f.producer("refilled", client.ProducerOptions{})
	f.send(p, messages(numbered(210, 220)...)...)
	r := f.follow(query{topic: "refilled", columns: "n"})
	f.await(r, 20)
	f.rollOver("refilled")
	f.send(p, messages(numbered(220, 230)...)...)
	f.equal("followed", f.await(r, 30), numbers(200, 230))
	if len(r.notices) != 1 || !r.told("neither retention nor a subscription", false) {
		t.Errorf("notices %v", r.notices)
	}
}

func TestNoRepeatsAfterCutsAcrossRollovers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish("t", 10, numbered(0, 100)...)
	f, broker, _ := f.throughProxies("t")
	r := f.follow(query{topic: "t", columns: "n", set: []string{"read_path=broker"}})
	for round := 1; round <= 6; round++ {
		f.await(r, 100*round)
		if round%2 == 0 {
			f.rollOver("t")
		}
		broker.CutAfter(int64(round) * 197)
		f.publish("t", 10, numbered(100*round, 100*round+100)...)
	}
	if f.equal("rows", f.await(r, 700), numbers(0, 700)); broker.Cuts() != 6 {
		t.Errorf("%d cuts, want 6", broker.Cuts())
	}
}
