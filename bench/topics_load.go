package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsq/pulsq/internal/testcluster"
)

// adminPath is where the admin API has a topic of public/default.
func adminPath(topic string) string { return "persistent/public/default/" + topic }

// onCluster uses the cluster that the test variables name, or else starts one with the optimising compiler on.
func (b *bench) onCluster(options testcluster.Options) (_ topicBench, stop func(), err error) {
	if url := os.Getenv(testcluster.URLVariable); url != "" {
		return topicBench{b, &testcluster.Cluster{URL: url, AdminURL: os.Getenv(testcluster.AdminURLVariable)}}, func() {}, nil
	}
	options.FullSpeed = true
	cluster, err := testcluster.Start(b.ctx, options)
	if err != nil {
		return topicBench{}, nil, err
	}
	return topicBench{b, cluster}, cluster.Stop, nil
}

func (b topicBench) client() (pulsar.Client, error) {
	return pulsar.NewClient(pulsar.ClientOptions{URL: b.cluster.URL, Logger: pulsarlog.DefaultNopLogger()})
}

// load fills a topic, unless it is there already. It closes the last ledgers, which Pulsar SQL needs to see every row.
func (b topicBench) load(t orderTopic) error {
	if b.cluster.Admin(http.MethodGet, "schemas/public/default/"+t.name()+"/schema", nil, nil) == nil {
		return nil
	}
	if err := b.cluster.Admin(http.MethodPut, adminPath(t.name())+"/partitions", t.partitions, nil); err != nil {
		return err
	}
	if err := b.publish(t); err != nil {
		b.drop(t.name())
		return err
	}
	for partition := range t.partitions {
		if err := b.cluster.Admin(http.MethodPut, fmt.Sprintf("%s-partition-%d/unload", adminPath(t.name()), partition), nil, nil); err != nil {
			return err
		}
	}
	return nil
}

// drop deletes a partitioned topic and its schema, if it can.
func (b topicBench) drop(topic string) {
	_ = b.cluster.Admin(http.MethodDelete, adminPath(topic)+"/partitions?force=true", nil, nil)
}

// batchesOf500 returns the options of a producer that fills its batches.
func batchesOf500(topic string) pulsar.ProducerOptions {
	return pulsar.ProducerOptions{Topic: topic, BatchingMaxMessages: 500, BatchingMaxSize: 1 << 20, BatchingMaxPublishDelay: time.Second}
}

func (b topicBench) publish(t orderTopic) error {
	options := batchesOf500(t.name())
	options.DisableBatching = !t.batched
	if t.encoding != jsonEncoding {
		options.CompressionType = pulsar.LZ4
	}
	_, err := b.publishOrders(t.encoding, options, t.rows, "")
	return err
}

// publishOrders is sendOrders through a new publisher.
func (b topicBench) publishOrders(e encoding, options pulsar.ProducerOptions, rows int, padding string) (int, error) {
	p, err := b.newPublisher(e, options)
	if err != nil {
		return 0, err
	}
	defer p.client.Close()
	return p.sendOrders(rand.New(rand.NewPCG(1, 2)), rows, padding)
}

// publisher sends orders without waiting for receipts. Closing its client ends it.
type publisher struct {
	bench    *bench
	client   pulsar.Client
	producer pulsar.Producer
	encode   func(order) ([]byte, error)
	failure  atomic.Pointer[error]
}

// newPublisher returns a publisher with a client of its own.
func (b topicBench) newPublisher(e encoding, options pulsar.ProducerOptions) (*publisher, error) {
	client, err := b.client()
	if err != nil {
		return nil, err
	}
	options.MaxPendingMessages = 20_000
	p, err := b.publisherOn(client, e, options)
	if err != nil {
		client.Close()
	}
	return p, err
}

func (b topicBench) publisherOn(client pulsar.Client, e encoding, options pulsar.ProducerOptions) (_ *publisher, err error) {
	p := &publisher{bench: b.bench, client: client}
	if options.Schema, p.encode, err = e.codec(); err != nil {
		return nil, err
	}
	options.SendTimeout = -1
	p.producer, err = client.CreateProducer(options)
	return p, err
}

// sendOrders publishes orders whose notes end in padding, and returns how many have a total over 100.
func (p *publisher) sendOrders(random *rand.Rand, rows int, padding string) (overHundred int, _ error) {
	for i := range rows {
		o := newOrder(random, i, rows)
		if o.note += padding; o.cents > 10_000 {
			overHundred++
		}
		if err := p.send(o); err != nil {
			return 0, err
		}
	}
	return overHundred, p.flush()
}

// send returns the failure of any earlier message too.
func (p *publisher) send(o order) error {
	payload, err := p.encode(o)
	if err != nil {
		return err
	}
	p.producer.SendAsync(p.bench.ctx, &pulsar.ProducerMessage{Payload: payload}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
		if err != nil {
			p.failure.Store(&err)
		}
	})
	return p.err()
}

func (p *publisher) flush() error {
	if err := p.producer.FlushWithCtx(p.bench.ctx); err != nil {
		return err
	}
	return p.err()
}

func (p *publisher) err() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return p.bench.ctx.Err()
}
