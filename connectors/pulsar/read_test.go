package pulsar

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	client "github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/testcluster"
	"github.com/pulsq/pulsq/internal/types"
)

func TestHistoryAcrossLedgers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var want []string
	for i, codec := range []client.CompressionType{client.NoCompression, client.LZ4, client.ZLib, client.ZSTD, client.SNAPPY} {
		for j, batch := range []uint{1, 7} {
			from := (2*i + j) * 100
			p := f.producer("t", client.ProducerOptions{CompressionType: codec, DisableBatching: batch == 1, BatchingMaxMessages: batch})
			for n, id := range f.send(p, messages(numbered(from, from+100)...)...) {
				want = append(want, fmt.Sprintf("%d|%s", from+n, idText(id)))
			}
			p.Close()
		}
		if i%2 == 0 && i < 4 { // The newest message stays in an open ledger.
			f.rollOver("t")
		}
	}
	q := query{topic: "t", columns: "n __message_id__"}
	f.agree(q, want...)
	f.agree(q.setting("chunk_size=200"), want...)
	f.servedBy(f.snapshot(q.setting("read_path=bookies")), "bookies")
	f.servedBy(f.snapshot(q.setting("read_path=broker")), "broker")
	f.equal("with only a broker URL", f.withoutAdmin().snapshot(q).rows(), want)
	f.equal("with only an admin URL", f.with(Config{AdminURL: f.cluster.AdminURL}).snapshot(q).rows(), want)
	f.withoutAdmin().fails(q.setting("read_path=bookies"), "--admin-url")

	var subscriptions []string
	testcluster.Eventually(t, "the subscriptions to go", func() bool {
		f.must(f.cluster.Admin(http.MethodGet, "persistent/"+f.namespace+"/t/subscriptions", nil, &subscriptions))
		return len(subscriptions) == 0
	})
}

func TestEmptyTopics(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.admin(http.MethodPut, "plain", nil)
	f.admin(http.MethodPut, "split/partitions", 2)
	for _, start := range []string{"earliest", "latest", "-5", "2020-01-01"} {
		f.agree(query{topic: "plain", set: []string{"start=" + start}})
		f.agree(query{topic: "split", set: []string{"start=" + start}})
	}
}

func TestFollowingAnEmptyTopicWaitsForItsColumns(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.admin(http.MethodPut, "t", nil)
	values := settings.Default()
	env := catalog.Env{Settings: &values, Follow: true, Notify: func(catalog.Notice) { f.publish("t", 1, `{"late":1}`) }}
	table, err := f.table(t.Context(), env, query{topic: "t"})
	f.must(err)
	if table.Column("late") != 0 {
		t.Errorf("columns %v", table.Columns)
	}
}

func TestHistoryThenLive(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	history := f.publish("t", 1, numbered(0, 300)...)
	r := f.follow(query{topic: "t", columns: "n", set: []string{"read_path=bookies"}})
	f.await(r, 300)
	latest := f.follow(query{topic: "t", columns: "n", set: []string{"start=latest"}})
	if live := f.publish("t", 10, numbered(300, 400)...); live[0].LedgerID() != history[0].LedgerID() {
		t.Error("the ledger was closed, so reading it from the bookie disturbed its writer")
	}
	f.await(r, 400)
	f.rollOver("t")
	f.publish("t", 1, numbered(400, 410)...)
	f.equal("rows", f.await(r, 410), numbers(0, 410))
	f.equal("from latest", f.await(latest, 110), numbers(300, 410))
	f.servedBy(r, "bookies, then broker")
	if len(r.notices) > 0 {
		t.Errorf("notices %v", r.notices)
	}
}

func TestManyPartitions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.admin(http.MethodPut, "t/partitions", 20)
	f.publish("t", 1, numbered(0, 2000)...)
	for _, path := range []string{"broker", "bookies"} {
		rows := f.snapshot(query{topic: "t", columns: "n", set: []string{"read_path=" + path}}).rows()
		f.equal(path, slices.Sorted(slices.Values(rows)), slices.Sorted(slices.Values(numbers(0, 2000))))
	}
}

func TestSnapshotEndsWhereItBegan(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, path := range []string{"broker", "bookies"} {
		f.publish(path, 1, numbered(0, 100)...)
		r, err := f.start(t.Context(), query{topic: path, columns: "n", set: []string{"read_path=" + path}})
		f.must(err)
		f.publish(path, 1, numbered(100, 200)...)
		f.must(r.drain(t.Context()))
		f.equal(path, r.rows(), numbers(0, 100))
	}
}

func TestNewPartitionsTopicsAndVersionsArePickedUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	record := func(fields string) client.ProducerOptions {
		return client.ProducerOptions{Schema: client.NewAvroSchema(`{"type":"record","name":"R","fields":[`+fields+`]}`, nil)}
	}
	first, second := record(`{"name":"n","type":"long"}`), record(`{"name":"extra","type":"string","default":""},{"name":"n","type":"long"}`)
	f.admin(http.MethodPut, "t/partitions", 1)
	f.send(f.producer("t-partition-0", first), &client.ProducerMessage{Value: map[string]any{"n": int64(1)}})
	one, many := f.follow(query{topic: "t", columns: "n __partition__"}), f.follow(query{pattern: "t.*", columns: "n"})
	f.await(one, 1)

	f.admin(http.MethodPost, "t/partitions", 2)
	f.send(f.producer("t-partition-1", second), &client.ProducerMessage{Value: map[string]any{"extra": "x", "n": int64(2)}})
	f.equal("partitions", f.await(one, 2), []string{"1|0", "2|1"})
	f.await(many, 2)
	f.publish("t2", 1, `{"n":3}`)
	f.equal("topics", f.await(many, 3), numbers(1, 4))
}

func TestBadMessagesAreRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	schema := client.NewAvroSchema(`{"type":"record","name":"R","fields":[{"name":"s","type":"string"}]}`, nil)
	f.send(f.producer("t", client.ProducerOptions{Schema: schema}), &client.ProducerMessage{Value: map[string]any{"s": "one"}})
	// These have no schema version: a string "ok", an empty payload, and a string that stops short.
	ids := f.publish("t", 10, "\x04ok", "", "\x08no")
	for _, path := range []string{"broker", "bookies"} {
		r := f.snapshot(query{topic: "t", columns: "s __raw__", set: []string{"read_path=" + path}})
		f.equal(path, r.rows(), []string{"one|06 6f 6e 65", "ok|04 6f 6b", "NULL|", "NULL|08 6e 6f"})
		if len(r.rejects) != 1 || r.rejects[0].ID != idText(ids[2]) {
			t.Errorf("rejects %+v, want only %s", r.rejects, idText(ids[2]))
		}
	}
	f.agree(query{topic: "t", columns: "__key__"}, "NULL", "NULL", "NULL", "NULL") // No payload is decoded.
}

func TestColumnsAreInferredFromBothEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish("t", 50, slices.Concat([]string{`{"first":true}`}, numbered(0, 3000), []string{`{"last":"x"}`})...)
	rows := f.snapshot(query{topic: "t", columns: "first n last"}).rows()
	f.equal("ends", []string{rows[0], rows[3001]}, []string{"true|NULL|NULL", "NULL|NULL|x"})

	f.publish("text", 1, "plain")
	text := query{topic: "text", columns: "__value__"}
	f.agree(text, "plain")
	f.agree(query{topic: "text", columns: "__value__", pinned: column("__value__", types.Varbinary)}, "70 6c 61 69 6e")
	f.agree(query{topic: "text", columns: "__value__", firstTyping: true}, "70 6c 61 69 6e")
	f.publish("text", 1, "\x08\x01")
	f.agree(text, "70 6c 61 69 6e", "08 01")
	text.savedTypes = map[string][]byte{"persistent://" + f.namespace + "/text": []byte("varchar")}
	f.agree(text, "plain", "\x08\x01")
	f.send(f.producer("string", client.ProducerOptions{Schema: client.NewStringSchema(nil)}), &client.ProducerMessage{Value: `{"n":5}`})
	f.agree(query{topic: "string", columns: "n", pinned: column("n", types.Integer)}, "5")
}

// interleaveChunks has two producers write chunked messages at once, and returns the payloads in their final order.
func interleaveChunks(f *fixture, topic string) []string {
	type published struct {
		id      client.MessageID
		payload string
	}
	results := make(chan []published)
	for _, letter := range []string{"a", "b"} {
		p := f.producer(topic, client.ProducerOptions{DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 100})
		go func() {
			var sent []published
			for _, payload := range series("%d"+strings.Repeat(letter, 1500), 0, 6) {
				id, err := p.Send(f.Context(), &client.ProducerMessage{Payload: []byte(payload)})
				if err != nil {
					f.Error(err)
					break
				}
				sent = append(sent, published{id, payload})
			}
			results <- sent
		}()
	}
	all := slices.Concat(<-results, <-results)
	slices.SortFunc(all, func(a, b published) int {
		return cmp.Or(cmp.Compare(a.id.LedgerID(), b.id.LedgerID()), cmp.Compare(a.id.EntryID(), b.id.EntryID()))
	})
	payloads := make([]string, len(all))
	for i, p := range all {
		payloads[i] = p.payload
	}
	return payloads
}

func TestChunkedMessages(t *testing.T) {
	t.Parallel()
	readsChunks(newFixture(t))
}

func readsChunks(f *fixture) {
	want := interleaveChunks(f, "chunks")
	q := query{topic: "chunks", columns: "__value__", pinned: column("__value__", types.Varchar)}
	f.agree(q, want...)
	f.agree(q.setting("start=-3"), want[len(want)-3:]...)
	f.equal("the last 3 with no admin API", f.withoutAdmin().snapshot(q.setting("start=-3")).rows(), want[len(want)-3:])
	f.equal("resumed", resumeOften(f, q.setting("chunk_size=3000")), want)
}

// resumeOften reads a topic of one partition with a new scan after every few chunks.
func resumeOften(f *fixture, q query) (rows []string) {
	for {
		r, err := f.start(f.Context(), q)
		f.must(err)
		splits, err := r.scan.Splits(f.Context())
		f.must(err)
		for chunks := 0; chunks < 5 && err == nil; chunks++ {
			err = r.step(f.Context(), splits[0])
		}
		f.must(r.scan.Close())
		if rows, q.request.Resume = append(rows, r.bySplit[splits[0].Name()]...), r.positions; r.told("", true) {
			f.Errorf("notices %v", r.notices)
		}
		if errors.Is(err, io.EOF) {
			return rows
		}
		f.must(err)
	}
}

func TestResume(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish("t", 10, numbered(0, 200)...)
	f.rollOver("t")
	f.publish("t", 1, numbered(200, 260)...)
	q := query{topic: "t", columns: "n", pinned: column("n", types.BigInt), set: []string{"chunk_size=500"}}
	f.equal("broker", resumeOften(f, q.setting("read_path=broker")), numbers(0, 260))
	f.equal("bookies", resumeOften(f, q.setting("read_path=bookies")), numbers(0, 260))

	// The first position, sent before any row, holds a start in the middle of a batch.
	r, err := f.start(t.Context(), q.setting("start=-75"))
	f.must(err)
	splits, err := r.scan.Splits(t.Context())
	f.must(errors.Join(err, r.step(t.Context(), splits[0]), r.scan.Close()))
	f.publish("t", 1, numbered(260, 270)...)
	q.request.Resume = r.positions
	f.agree(q.setting("start=-75"), numbers(185, 270)...)
}

func TestCompactedView(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	keyed := func(key, payload string) *client.ProducerMessage {
		return &client.ProducerMessage{Key: key, Payload: []byte(payload)}
	}
	p := f.producer("t", client.ProducerOptions{})
	f.snapshot(query{topic: "t"}) // The broker's compactor misses what is published while a topic is still loading.
	f.send(p, keyed("a", `{"n":1}`), keyed("b", `{"n":2}`), keyed("c", `{"n":3}`))
	f.send(p, keyed("a", `{"n":4}`), keyed("c", ""))
	f.admin(http.MethodPut, "t/compaction", nil)
	testcluster.Eventually(t, "compaction", func() bool {
		var compaction struct{ Status string }
		f.must(f.cluster.Admin(http.MethodGet, "persistent/"+f.namespace+"/t/compaction", nil, &compaction))
		return compaction.Status == "SUCCESS"
	})
	q := query{topic: "t", columns: "__key__ n"}
	f.agree(q, "a|1", "b|2", "c|3", "a|4", "c|NULL")
	q.request.Latest = true
	f.agree(q, "b|2", "a|4")
	r := f.follow(q)
	f.await(r, 2)
	f.send(p, keyed("b", ""))
	f.equal("followed", f.await(r, 3), []string{"b|2", "a|4", "b|NULL"})
}

func TestRevisedTableStartsWhereTheFirstDid(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish("t", 1, numbered(0, 3)...)
	q := query{topic: "t", columns: "n", set: []string{"start=latest"}}
	var err error
	q.table, err = f.table(t.Context(), catalog.Env{}, q)
	f.must(err)
	f.equal("first", f.snapshot(q).rows(), nil)
	f.publish("t", 1, `{"n":3.5}`)
	q.table = q.table.Inference.Widen([][]byte{[]byte(`{"n":3.5}`)})
	f.equal("revised", f.snapshot(q).rows(), []string{"3.5"})
}

func TestNonPersistentTopicKeepsItsSample(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	q := query{topic: "non-persistent://" + f.namespace + "/t", columns: "n"}
	p := f.producer(q.topic, client.ProducerOptions{})
	values := settings.Default()
	env := catalog.Env{Settings: &values, Follow: true, Notify: func(catalog.Notice) { f.send(p, messages(numbered(0, 2)...)...) }}
	var err error
	q.table, err = f.table(t.Context(), env, q)
	f.must(err)
	f.send(p, messages(numbered(2, 4)...)...)
	f.equal("rows", f.await(f.follow(q), 4), numbers(0, 4))
}

func TestNonPersistentTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	name := "non-persistent://" + f.namespace + "/t"
	p := f.producer(name, client.ProducerOptions{Schema: client.NewStringSchema(nil), DisableBatching: true})
	f.send(p, &client.ProducerMessage{Value: "unheard"})
	q := query{topic: name, columns: "__value__"}
	if r := f.snapshot(q); len(r.rows()) > 0 || !r.told("keeps no history", false) {
		t.Errorf("rows %v, notices %v", r.rows(), r.notices)
	}
	r := f.follow(q)
	for _, text := range []string{"one", "two"} {
		f.send(p, &client.ProducerMessage{Value: text})
	}
	f.equal("live", f.await(r, 2), []string{"one", "two"})
}

func TestInferredValuesAreConvertedToAMergedType(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	schema := client.NewJSONSchema(`{"type":"record","name":"R","fields":[{"name":"v","type":"string"}]}`, nil)
	f.send(f.producer("a", client.ProducerOptions{Schema: schema}), messages(`{"v":"one"}`)...)
	f.publish("b", 1, `{"v":2.5,"n":3}`)
	f.agree(query{pattern: ".*", columns: "v n"}, "one|NULL", "2.5|3")
}
