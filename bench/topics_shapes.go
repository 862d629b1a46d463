package main

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
)

const (
	orderBytes = 250
	// unbatchedShare divides the rows of a topic whose every message is an entry.
	unbatchedShare = 10
)

// topicShape is how a topic of orders differs from the plain one: JSON in batches of 500, on four partitions.
type topicShape struct {
	encoding    encoding
	compression pulsar.CompressionType
	partitions  int
	// unbatched topics are measured against the Reader loop.
	unbatched bool
	// messageBytes, if set, pads the orders, and leaves as many as make the same bytes in all.
	messageBytes int
	chunked      bool
}

// shapeCase filters and counts a topic or, if it lists, prints every id in order of publishing.
type shapeCase struct {
	title, reason string
	topicShape
	throughBroker, lists bool
}

const setUpEach = "each partition costs the broker a subscription, a list of ledgers and a first entry, however little it holds"

var shapeCases = []shapeCase{
	{title: "JSON with no schema", topicShape: topicShape{encoding: bareEncoding}},
	{title: "AVRO", topicShape: topicShape{encoding: avroEncoding}},
	{title: "PROTOBUF_NATIVE", topicShape: topicShape{encoding: protobufEncoding}},
	{title: "PROTOBUF", topicShape: topicShape{encoding: olderProtobufEncoding}},
	{title: "KEY_VALUE", topicShape: topicShape{encoding: keyValueEncoding}},
	{title: "STRING", topicShape: topicShape{encoding: stringEncoding}},
	{title: "INT64", topicShape: topicShape{encoding: int64Encoding}},
	{title: "DOUBLE", topicShape: topicShape{encoding: doubleEncoding}},
	{title: "LZ4", topicShape: topicShape{compression: pulsar.LZ4}},
	{title: "zlib", topicShape: topicShape{compression: pulsar.ZLib}},
	{title: "Zstandard", topicShape: topicShape{compression: pulsar.ZSTD}},
	{title: "Snappy", topicShape: topicShape{compression: pulsar.SNAPPY}},
	{title: "1 MB messages", topicShape: topicShape{messageBytes: 1e6}},
	{title: "1 MB messages, through the broker", topicShape: topicShape{messageBytes: 1e6}, throughBroker: true},
	{title: "12 MB messages in chunks", topicShape: topicShape{messageBytes: 12e6, chunked: true}},
	{title: "64 partitions", reason: setUpEach, topicShape: topicShape{partitions: 64}},
	{title: "64 partitions, through the broker", reason: setUpEach, topicShape: topicShape{partitions: 64}, throughBroker: true},
	{title: "64 partitions, merged in order", reason: setUpEach, topicShape: topicShape{partitions: 64}, lists: true},
	{title: "unbatched", topicShape: topicShape{unbatched: true}},
	{title: "unbatched, through the broker", reason: "nearly all of it is the broker's own work for each entry", topicShape: topicShape{unbatched: true}, throughBroker: true},
}

// shapedTopic is a topic that has been loaded.
type shapedTopic struct {
	name              string
	rows, overHundred int
}

func (w *wideTopics) measureShapes() error {
	loaded := map[topicShape]shapedTopic{}
	measure := func(c shapeCase, path string) (_ shapedTopic, _ cost, err error) {
		t, known := loaded[c.topicShape]
		if !known {
			if t, err = w.loadShape(c.topicShape, fmt.Sprintf("shape_%d_%d", w.share, len(loaded))); err != nil {
				return t, cost{}, err
			}
			loaded[c.topicShape] = t
		}
		var took cost
		if c.lists {
			took, err = w.listing(w.query(path, "SELECT id FROM "+t.name), t.rows)
		} else {
			took, err = w.counting(w.query(path, "SELECT count(*) AS n FROM "+t.name+" WHERE "+c.encoding.overHundred()), t.overHundred)
		}
		return t, took, err
	}
	var records []func()
	var plainListing cost
	for _, c := range shapeCases {
		if !w.wants(c.title) {
			continue
		}
		path := "auto"
		if c.throughBroker {
			path = "broker"
		}
		t, took, err := measure(c, path)
		var loop cost
		if err == nil && c.unbatched && w.share == largeShare {
			loop, err = w.counting(w.readerLoop(t.name), t.overHundred)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c.title, err)
		}
		records = append(records, func() {
			switch listed := (wideCase{title: c.title, reason: c.reason}); {
			case c.unbatched:
				w.record(listed, took, readerLoop, loop)
			case c.lists:
				w.record(listed, took, plainScan, plainListing)
			default:
				w.record(listed, took, plainScan, w.plain[path])
			}
		})
	}
	// The plain scan comes last, so that no case has a warmer cluster.
	for _, path := range []string{"auto", "broker"} {
		var err error
		if _, w.plain[path], err = measure(shapeCase{}, path); err != nil {
			return fmt.Errorf("the plain scan: %w", err)
		} else if w.share == largeShare {
			report("the plain scan, read_path="+path, w.plain[path], "")
		}
	}
	_, plainListing, err := measure(shapeCase{lists: true}, "auto")
	if err != nil {
		return fmt.Errorf("the plain listing: %w", err)
	}
	for _, record := range records {
		record()
	}
	return nil
}

func (w *wideTopics) loadShape(s topicShape, name string) (t shapedTopic, err error) {
	t = shapedTopic{name: name, rows: w.size()}
	options := batchesOf500(name)
	options.CompressionType, options.DisableBatching, options.EnableChunking = s.compression, s.unbatched || s.messageBytes > 0, s.chunked
	if s.unbatched {
		t.rows = max(t.rows/unbatchedShare, 1)
	} else if s.messageBytes > 0 {
		t.rows = max(t.rows*orderBytes/s.messageBytes, 1)
	}
	if err := w.cluster.Admin(http.MethodPut, adminPath(name)+"/partitions", cmp.Or(s.partitions, 4), nil); err != nil {
		return t, err
	}
	const filler = " please ring twice"
	t.overHundred, err = w.publishOrders(s.encoding, options, t.rows, strings.Repeat(filler, s.messageBytes/len(filler)))
	return t, err
}
