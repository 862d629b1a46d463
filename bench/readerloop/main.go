// Command readerloop is the benchmark's peer on topics: the loop that a Go programmer would write to count the orders
// over 100, with pulsar-client-go's Reader on each partition and a library decoder.
//
//	readerloop URL TOPIC [AVRO_SCHEMA]
//
// A TOPIC that begins with @ is a file that lists topics with no partitions. They are read 64 at a time.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/twmb/avro"
	"golang.org/x/sync/errgroup"
)

// order has only the field that is needed, so that the decoders skip the rest.
type order struct {
	Total float64 `json:"total" avro:"total"`
}

type decoder func(payload []byte, into *order) error

func main() {
	count, err := run(os.Args[1], os.Args[2], os.Args[3:])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("{\"n\":%d}\n", count)
}

func run(url, topic string, avroSchema []string) (int64, error) {
	var decode decoder = func(payload []byte, into *order) error { return json.Unmarshal(payload, into) }
	if len(avroSchema) > 0 {
		writer, err := avro.Parse(avroSchema[0])
		if err != nil {
			return 0, err
		}
		schema, err := avro.Resolve(writer, avro.MustParse(`{"type":"record","name":"Order","fields":[{"name":"total","type":"double"}]}`))
		if err != nil {
			return 0, err
		}
		decode = func(payload []byte, into *order) error {
			_, err := schema.Decode(payload, into)
			return err
		}
	}
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: url, Logger: pulsarlog.DefaultNopLogger(), MemoryLimitBytes: -1})
	if err != nil {
		return 0, err
	}
	defer client.Close()
	partitions, queue, err := partitionsOf(client, topic)
	if err != nil {
		return 0, err
	}
	var total atomic.Int64
	var readers errgroup.Group
	readers.SetLimit(64)
	for _, partition := range partitions {
		readers.Go(func() error {
			count, err := countPartition(client, partition, queue, decode)
			total.Add(count)
			return err
		})
	}
	err = readers.Wait()
	return total.Load(), err
}

// partitionsOf also returns the size of a Reader's queue that suits them: 0 is the client's default.
func partitionsOf(client pulsar.Client, topic string) (partitions []string, queue int, err error) {
	if path, listed := strings.CutPrefix(topic, "@"); listed {
		list, err := os.ReadFile(path)
		return strings.Fields(string(list)), 0, err
	}
	partitions, err = client.TopicPartitions(topic)
	return partitions, 50_000, err
}

func countPartition(client pulsar.Client, partition string, queue int, decode decoder) (count int64, err error) {
	reader, err := client.CreateReader(pulsar.ReaderOptions{Topic: partition, StartMessageID: pulsar.EarliestMessageID(), ReceiverQueueSize: queue})
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	for reader.HasNext() {
		message, err := reader.Next(context.Background())
		if err != nil {
			return 0, err
		}
		var o order
		if err := decode(message.Payload(), &o); err != nil {
			return 0, err
		}
		if o.Total > 100 {
			count++
		}
	}
	return count, nil
}
