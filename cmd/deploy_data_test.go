//go:build unix

package cmd

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsq/pulsq/internal/testcluster"
)

const batchSize = 1000

// topicWriter writes batches to the topics of a namespace with Pulsar's Go client.
type topicWriter struct {
	t         *testing.T
	cluster   *testcluster.Cluster
	namespace string
	client    pulsar.Client
	producers []pulsar.Producer
}

func newTopicWriter(t *testing.T, cluster *testcluster.Cluster, namespace string, credentials pulsar.Authentication) *topicWriter {
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: cluster.URL, Authentication: credentials, Logger: log.DefaultNopLogger(), OperationTimeout: 2 * time.Minute})
	must(t, err)
	t.Cleanup(client.Close)
	return &topicWriter{t: t, cluster: cluster, namespace: namespace, client: client}
}

func (w *topicWriter) partitioned(topic string, partitions int) {
	must(w.t, w.cluster.Admin(http.MethodPut, "persistent/"+w.namespace+"/"+topic+"/partitions", partitions, nil))
}

// producer returns a function that sends a message. The schema may be nil.
func (w *topicWriter) producer(topic string, schema pulsar.Schema) func(*pulsar.ProducerMessage) {
	producer, err := w.client.CreateProducer(pulsar.ProducerOptions{
		Topic: "persistent://" + w.namespace + "/" + topic, Schema: schema, BatchingMaxMessages: batchSize, BatchingMaxPublishDelay: time.Minute,
		MaxPendingMessages: 100 * batchSize, SendTimeout: -1,
	})
	must(w.t, err)
	w.producers = append(w.producers, producer)
	return func(message *pulsar.ProducerMessage) {
		producer.SendAsync(context.Background(), message, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			if err != nil {
				w.t.Error(err)
			}
		})
	}
}

func (w *topicWriter) flush() {
	for _, producer := range w.producers {
		must(w.t, producer.FlushWithCtx(w.t.Context()))
	}
}

func payloadf(key, format string, args ...any) *pulsar.ProducerMessage {
	return &pulsar.ProducerMessage{Key: key, Payload: fmt.Appendf(nil, format, args...)}
}

// shop writes the topics of testdata/flink_queries.sql. Only orders has partitions. Products is Avro, in two versions.
type shop struct {
	*topicWriter
	random                   *rand.Rand
	orders                   [2]func(*pulsar.ProducerMessage)
	products                 [2]func(*pulsar.ProducerMessage)
	payments, makers         func(*pulsar.ProducerMessage)
	nextOrder, productsSoFar int
}

func newShop(w *topicWriter) *shop {
	const (
		head = `{"type":"record","name":"Product","fields":[`
		tail = `{"name":"id","type":"long"},{"name":"title","type":"string"},{"name":"maker","type":"string"},` +
			`{"name":"since","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
	)
	s := &shop{topicWriter: w, random: rand.New(rand.NewPCG(1, 2))}
	w.partitioned("orders", len(s.orders))
	for i := range s.orders {
		s.orders[i] = w.producer(fmt.Sprint("orders-partition-", i), nil)
	}
	s.products[0] = w.producer("products", pulsar.NewAvroSchema(head+tail, nil))
	s.products[1] = w.producer("products", pulsar.NewAvroSchema(head+`{"name":"colour","type":"string","default":"plain"},`+tail, nil))
	s.payments, s.makers = w.producer("payments", nil), w.producer("makers", nil)
	return s
}

func (s *shop) order(id int, at time.Time) *pulsar.ProducerMessage {
	region := []string{`"north"`, `"south"`, `""`, "null"}[s.random.IntN(4)]
	return payloadf("", `{"id":%d,"product":%d,"region":%s,"quantity":%d,"price":%d.%02d,"weight":%d.25,"ts":%d}`,
		id, s.random.IntN(12), region, s.random.IntN(6), s.random.IntN(10), s.random.IntN(100), s.random.IntN(9), at.UnixMilli())
}

func (s *shop) product(version, id int, at time.Time) {
	s.productsSoFar++
	s.products[version](&pulsar.ProducerMessage{Key: fmt.Sprint("p", id), Value: map[string]any{
		"id": int64(id), "title": fmt.Sprint("product ", s.productsSoFar), "maker": fmt.Sprint("m", s.random.IntN(5)), "since": at, "colour": "red",
	}})
}

// trade writes five minutes of messages, a little out of order, of which a few are late, timeless or malformed.
func (s *shop) trade(from time.Time, version int) {
	for second := range 300 {
		at, id := from.Add(time.Duration(second)*time.Second-time.Duration(s.random.IntN(4))*time.Second), s.nextOrder
		s.nextOrder++
		s.orders[id%2](s.order(id, at))
		if id%3 > 0 {
			s.payments(payloadf("", `{"id":%d,"amount":%d,"ts":%d}`, id-s.random.IntN(25), second, at.UnixMilli()))
		}
		if second%2 == 0 && second%20 < 6 {
			s.product(version, s.random.IntN(10), at)
			s.makers(payloadf(fmt.Sprint("m", s.random.IntN(4)), `{"name":"maker %d"}`, s.random.IntN(3)))
		}
	}
	s.orders[0](s.order(s.nextOrder+10_000, from))
	s.orders[1](payloadf("", `{"id":%d,"product":1,"quantity":5}`, s.nextOrder+20_000))
	s.orders[1](payloadf("", `{"id":`))
	s.flush()
}

// discontinue writes tombstones, which date from the time at which they are published.
func (s *shop) discontinue() {
	for _, key := range []string{"p1", "p2", "p3", "p4", "p99"} {
		s.products[0](&pulsar.ProducerMessage{Key: key})
	}
	s.makers(&pulsar.ProducerMessage{Key: "m0"})
	s.flush()
}

// passTime moves every partition's watermark past all that was written.
func (s *shop) passTime(to time.Time) {
	s.orders[0](s.order(-1, to))
	s.orders[1](s.order(-2, to))
	s.payments(payloadf("", `{"id":-3,"ts":%d}`, to.UnixMilli()))
	s.product(1, 100, to)
	s.makers(&pulsar.ProducerMessage{Key: "m1"})
	s.flush()
}
