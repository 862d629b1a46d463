package pulsar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	client "github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"golang.org/x/sync/errgroup"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/testcluster"
	"github.com/pulsq/pulsq/internal/testcluster/jvm"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// fixture is a namespace of a cluster, with pulsq's catalog to read it and Pulsar's Go client to write it.
type fixture struct {
	*testing.T
	cluster   *testcluster.Cluster
	namespace string
	catalog   *Catalog
	client    client.Client
}

func newFixture(t *testing.T) *fixture {
	return fixtureOn(t, testcluster.Shared(t), client.ClientOptions{})
}

func fixtureOn(t *testing.T, cluster *testcluster.Cluster, options client.ClientOptions) *fixture {
	t.Helper()
	options.URL, options.Logger, options.OperationTimeout = cluster.URL, log.DefaultNopLogger(), 2*time.Minute
	writer, err := client.NewClient(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(writer.Close)
	f := &fixture{T: t, cluster: cluster, namespace: cluster.Namespace(t), client: writer}
	return f.with(Config{URL: cluster.URL, AdminURL: cluster.AdminURL, BookieAddresses: cluster.BookieAddresses})
}

// with returns the fixture with another catalog.
func (f fixture) with(config Config) *fixture {
	f.Helper()
	var err error
	f.catalog, err = New(config)
	f.must(err)
	f.Cleanup(func() { _ = f.catalog.Close() })
	return &f
}

func (f *fixture) withoutAdmin() *fixture { return f.with(Config{URL: f.cluster.URL}) }

// run runs a subtest with the fixture.
func (f *fixture) run(name string, test func(*fixture)) {
	f.Run(name, func(t *testing.T) {
		sub := *f
		sub.T = t
		test(&sub)
	})
}

func (f *fixture) must(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

// admin calls the admin API below a topic, as in admin("PUT", "orders/unload", nil).
func (f *fixture) admin(method, path string, body any) {
	f.Helper()
	f.must(f.cluster.Admin(method, "persistent/"+f.namespace+"/"+path, body, nil))
}

// rollOver closes the topic's ledger.
func (f *fixture) rollOver(topic string) {
	f.Helper()
	f.admin(http.MethodPut, topic+"/unload", nil)
}

// producer returns a producer whose batches end only when they are flushed or full.
func (f *fixture) producer(topic string, options client.ProducerOptions) client.Producer {
	f.Helper()
	if options.Topic = topic; !strings.Contains(topic, "://") {
		options.Topic = f.namespace + "/" + topic
	}
	options.BatchingMaxPublishDelay, options.SendTimeout = cmp.Or(options.BatchingMaxPublishDelay, time.Hour), -1
	p, err := f.client.CreateProducer(options)
	f.must(err)
	f.Cleanup(p.Close)
	return p
}

// send publishes messages and waits for their receipts.
func (f *fixture) send(p client.Producer, messages ...*client.ProducerMessage) []client.MessageID {
	f.Helper()
	ids, errs := make([]client.MessageID, len(messages)), make([]error, len(messages))
	var receipts sync.WaitGroup
	receipts.Add(len(messages))
	for i, m := range messages {
		p.SendAsync(f.Context(), m, func(id client.MessageID, _ *client.ProducerMessage, err error) {
			ids[i], errs[i] = id, err
			receipts.Done()
		})
	}
	f.must(p.FlushWithCtx(f.Context()))
	receipts.Wait()
	f.must(errors.Join(errs...))
	return ids
}

// publish sends payloads in batches of the given size, where 1 is no batching.
func (f *fixture) publish(topic string, batch uint, payloads ...string) []client.MessageID {
	f.Helper()
	p := f.producer(topic, client.ProducerOptions{DisableBatching: batch == 1, BatchingMaxMessages: batch})
	defer p.Close()
	return f.send(p, messages(payloads...)...)
}

func messages(payloads ...string) []*client.ProducerMessage {
	list := make([]*client.ProducerMessage, len(payloads))
	for i, payload := range payloads {
		list[i] = &client.ProducerMessage{Payload: []byte(payload)}
	}
	return list
}

// series returns the format applied to each number from from up to to.
func series(format string, from, to int) (list []string) {
	for n := from; n < to; n++ {
		list = append(list, fmt.Sprintf(format, n))
	}
	return list
}

// numbered returns JSON payloads whose field n runs from from up to to, and numbers returns the rows that they give.
func numbered(from, to int) []string { return series(`{"n":%d}`, from, to) }
func numbers(from, to int) []string  { return series("%d", from, to) }

func idText(id client.MessageID) string {
	return catalog.MessageID{Ledger: id.LedgerID(), Entry: id.EntryID(), Index: int64(max(id.BatchIdx(), 0))}.String()
}

// query describes a scan. Columns are separated by spaces, and settings are written "name=value".
type query struct {
	topic, pattern string
	table          *catalog.Table // in place of either
	columns        string
	pinned         []catalog.Column
	options        map[string]string
	set            []string
	where          []bound
	request        catalog.ScanRequest
	follow         bool
	// savedTypes and firstTyping are a pipeline's.
	savedTypes  map[string][]byte
	firstTyping bool
}

// bound is a constraint, with its values as text. Empty is unbounded.
type bound struct {
	column, min, max string
	in               []string
}

func (q query) setting(settings ...string) query {
	q.set = slices.Concat(q.set, settings)
	return q
}

// reader is a scan in progress. It collects rows as text, with | between the columns.
type reader struct {
	scan   catalog.Scan
	fields []*types.Type

	mu        sync.Mutex
	bySplit   map[string][]string
	order     []string
	states    map[string]catalog.State
	positions map[string]catalog.Position
	rejects   []catalog.Reject
	notices   []catalog.Notice
	bytes     int64
}

func (f *fixture) table(ctx context.Context, env catalog.Env, q query) (*catalog.Table, error) {
	if q.table != nil {
		return q.table, nil
	}
	if name, system := strings.CutPrefix(q.topic, "system."); system {
		tables := f.catalog.SystemTables()
		return tables[slices.IndexFunc(tables, func(t *catalog.Table) bool { return strings.HasSuffix(t.Name, name) })], nil
	}
	options := map[string]string{"topic": q.topic}
	if q.pattern != "" {
		options = map[string]string{"topics": q.pattern}
	}
	maps.Copy(options, q.options)
	return f.catalog.Open(ctx, env, catalog.Spec{Schema: f.namespace, Options: options, Columns: q.pinned})
}

func (f *fixture) start(ctx context.Context, q query) (*reader, error) {
	r := &reader{bySplit: map[string][]string{}, states: map[string]catalog.State{}, positions: map[string]catalog.Position{}}
	values := settings.Default()
	for _, assignment := range q.set {
		name, value, _ := strings.Cut(assignment, "=")
		if err := values.Set(name, value); err != nil {
			return nil, err
		}
	}
	request := q.request
	request.Env = catalog.Env{Settings: &values, Clock: clock.System{}, Follow: q.follow, Notify: func(n catalog.Notice) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notices = append(r.notices, n)
	}}
	request.Env.SavedTypes, request.Env.FirstTyping = q.savedTypes, q.firstTyping
	table, err := f.table(ctx, request.Env, q)
	if err != nil {
		return nil, err
	}
	for _, name := range strings.Fields(q.columns) {
		at := table.Column(name)
		if at < 0 {
			return nil, fmt.Errorf("no column %s among %v", name, table.Columns)
		}
		request.Fields, r.fields = append(request.Fields, catalog.Field{Column: at, Type: table.Columns[at].Type}), append(r.fields, table.Columns[at].Type)
	}
	for _, b := range q.where {
		at := table.Column(b.column)
		values := func(texts ...string) *vec.Vector {
			if len(texts) == 0 || texts[0] == "" {
				return nil
			}
			v := vec.New(table.Columns[at].Type)
			for _, text := range texts {
				if !scalar.ParseInto(v, text, types.UTC) {
					f.Fatalf("%q is not a %s", text, v.Type)
				}
			}
			return v
		}
		request.Constraints = append(request.Constraints, catalog.Constraint{Column: at, Min: values(b.min), Max: values(b.max), In: values(b.in...)})
	}
	r.scan, err = table.Source.Scan(ctx, &request)
	return r, err
}

// drain reads every split to its end, and closes the scan.
func (r *reader) drain(ctx context.Context) error {
	defer r.scan.Close()
	group, ctx := errgroup.WithContext(ctx)
	for {
		splits, err := r.scan.Splits(ctx)
		if errors.Is(err, io.EOF) {
			return group.Wait()
		} else if err != nil {
			return cmp.Or(group.Wait(), err)
		}
		for _, split := range splits {
			r.mu.Lock()
			r.order = append(r.order, split.Name())
			r.mu.Unlock()
			group.Go(func() (err error) {
				for err == nil {
					err = r.step(ctx, split)
				}
				if errors.Is(err, io.EOF) {
					return nil
				}
				return err
			})
		}
	}
}

// step takes one chunk.
func (r *reader) step(ctx context.Context, split catalog.Split) error {
	chunk, err := split.Next(ctx)
	if err != nil {
		return err
	}
	out := catalog.Decoded{Rows: vec.NewBatch(r.fields)}
	if chunk.Payload != nil {
		defer chunk.Payload.Release()
		if err := chunk.Payload.Decode(&out); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	name := split.Name()
	r.bytes += chunk.Bytes
	for row := range out.Rows.Len {
		cells := make([]string, len(r.fields))
		for c, col := range out.Rows.Cols {
			if cells[c] = "NULL"; !col.IsNull(row) {
				cells[c] = string(scalar.AppendText(nil, col, row))
			}
		}
		r.bySplit[name] = append(r.bySplit[name], strings.Join(cells, "|"))
	}
	if r.rejects, r.states[name] = append(r.rejects, out.Rejects...), chunk.State; chunk.End != nil {
		r.positions[name] = chunk.End
	}
	return nil
}

// rows returns the rows so far, one split after another.
func (r *reader) rows() (rows []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range r.order {
		rows = append(rows, r.bySplit[name]...)
	}
	return rows
}

func (r *reader) all(state catalog.State) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.order) > 0 && !slices.ContainsFunc(r.order, func(name string) bool { return r.states[name] != state })
}

// told reports whether there was a notice with the text.
func (r *reader) told(text string, dataLost bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.notices, func(n catalog.Notice) bool { return strings.Contains(n.Message, text) && n.DataLost == dataLost })
}

func (f *fixture) try(q query) (*reader, error) {
	ctx, cancel := context.WithTimeout(f.Context(), 2*time.Minute)
	defer cancel()
	r, err := f.start(ctx, q)
	if err != nil {
		return nil, err
	}
	return r, r.drain(ctx)
}

// snapshot runs a query to its end.
func (f *fixture) snapshot(q query) *reader {
	f.Helper()
	r, err := f.try(q)
	f.must(err)
	return r
}

// follow runs a query in the background until the test ends.
func (f *fixture) follow(q query) *reader {
	f.Helper()
	q.follow = true
	r, err := f.start(f.Context(), q)
	f.must(err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := r.drain(f.Context()); !errors.Is(err, context.Canceled) {
			f.Errorf("the followed query ended: %v", err)
		}
	}()
	f.Cleanup(func() { <-done })
	return r
}

// await waits until a followed query has caught up with at least so many rows.
func (f *fixture) await(r *reader, rows int) []string {
	f.Helper()
	testcluster.Eventually(f, fmt.Sprintf("%d rows", rows), func() bool { return f.Failed() || len(r.rows()) >= rows && r.all(catalog.Drained) })
	return r.rows()
}

func (f *fixture) equal(what string, got, want []string) {
	f.Helper()
	if slices.Equal(got, want) {
		return
	}
	at := 0
	for at < len(got) && at < len(want) && got[at] == want[at] {
		at++
	}
	f.Errorf("%s: got %d rows, want %d; from row %d got %.200q, want %.200q", what, len(got), len(want), at, got[at:min(at+5, len(got))], want[at:min(at+5, len(want))])
}

// agree checks that the broker and the bookies both give the wanted rows, with no complaint.
func (f *fixture) agree(q query, want ...string) {
	f.Helper()
	for _, path := range []string{"broker", "bookies"} {
		r := f.snapshot(q.setting("read_path=" + path))
		f.equal(q.topic+" from the "+path, r.rows(), want)
		if len(r.rejects) > 0 || r.told("", true) {
			f.Errorf("%s from the %s: rejects %+v, notices %v", q.topic, path, r.rejects, r.notices)
		}
	}
}

// fails checks that a query fails with an error that, with its hint, has each of the texts.
func (f *fixture) fails(q query, texts ...string) {
	f.Helper()
	_, err := f.try(q)
	f.explains(err, texts...)
}

func (f *fixture) explains(err error, texts ...string) {
	f.Helper()
	if err == nil {
		f.Fatalf("no error, want one with %q", texts)
	}
	e := usererr.From(err)
	for _, text := range texts {
		if !strings.Contains(e.Message+"\n"+e.Hint, text) {
			f.Errorf("error %q (hint %q) lacks %q", e.Message, e.Hint, text)
		}
	}
}

func (f *fixture) servedBy(r *reader, want string) {
	f.Helper()
	if got := r.scan.Status().Path; got != want {
		f.Errorf("served by %q, want %q", got, want)
	}
}

// column pins a column, so that nothing is sampled.
func column(name string, t *types.Type) []catalog.Column {
	return []catalog.Column{{Name: name, Type: t}}
}

// closedAddress returns a loopback address at which nothing listens.
func closedAddress(t *testing.T) string {
	ports, err := jvm.FreePorts(1)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("127.0.0.1:%d", ports[0])
}
