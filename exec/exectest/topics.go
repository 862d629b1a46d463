// Package exectest lets tests feed rows to a session, move its clock, and read what comes out, without sleeping.
package exectest

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/internal/clock"
)

// Epoch is where the clock of Topics starts.
var Epoch = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// Message is a JSON message. An empty Payload is a tombstone, an empty Key is none, and a zero Time is the clock's.
type Message struct {
	Key, Payload string
	Time         time.Time
}

// Topics is a catalog of topics in memory, with one schema, "default".
type Topics struct {
	Clock *clock.Manual

	lock    sync.Mutex
	topics  map[string]*topic
	readers []*reader
}

type topic struct {
	// columns are inferred if nil.
	columns    []catalog.Column
	partitions [][]Message
}

// NewTopics returns an empty catalog.
func NewTopics() *Topics { return &Topics{Clock: clock.NewManual(Epoch), topics: map[string]*topic{}} }

// Create adds or replaces a topic. With no columns they are inferred from its first two messages in each partition.
func (c *Topics) Create(name string, partitions int, columns []catalog.Column) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.topics[name] = &topic{columns: columns, partitions: make([][]Message, partitions)}
}

// Append adds messages to a partition, and reports whether it exists. Followers see them at their next Settle.
func (c *Topics) Append(name string, partition int, messages ...Message) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	t := c.topics[name]
	if t == nil || partition >= len(t.partitions) {
		return false
	}
	for _, m := range messages {
		if m.Time.IsZero() {
			m.Time = c.Clock.Now()
		}
		t.partitions[partition] = append(t.partitions[partition], m)
	}
	return true
}

// DefaultSchema implements catalog.Catalog.
func (*Topics) DefaultSchema() string { return "default" }

// Schemas implements catalog.Catalog.
func (c *Topics) Schemas(context.Context) ([]string, error) { return []string{c.DefaultSchema()}, nil }

// Tables implements catalog.Catalog.
func (c *Topics) Tables(_ context.Context, schema catalog.Name) ([]string, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	_, err := schema.Resolve("schema", []string{c.DefaultSchema()})
	return slices.Sorted(maps.Keys(c.topics)), err
}

// Table implements catalog.Catalog.
func (c *Topics) Table(ctx context.Context, _ catalog.Env, schema, table catalog.Name) (*catalog.Table, error) {
	name, _, err := table.ResolveTable(ctx, c, schema)
	if err != nil {
		return nil, err
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	t := c.topics[name]
	if t.columns != nil {
		return c.table(name, t, json.Typed(t.columns)), nil
	}
	var sample [][]byte
	for _, messages := range t.partitions {
		for _, m := range messages[:min(2, len(messages))] {
			sample = append(sample, []byte(m.Payload))
		}
	}
	var inferred func(*json.Schema) *catalog.Table
	inferred = func(schema *json.Schema) *catalog.Table {
		table := c.table(name, t, schema)
		table.Inference = schema.Inference(inferred)
		return table
	}
	return inferred(json.Infer(sample)), nil
}

func (c *Topics) table(name string, t *topic, codec format.Codec) *catalog.Table {
	columns := slices.Concat(codec.Columns(), catalog.TopicColumns())
	return &catalog.Table{Name: name, Columns: columns, Growth: catalog.Live, Source: &source{c, name, t, codec, columns}}
}
