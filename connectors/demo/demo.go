// Package demo is the built-in catalog: a shop whose tables behave like topics, with an hour of history and then live rows.
package demo

import (
	"context"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/registry"
)

// The names under which the tables are found.
const (
	CatalogName = "demo"
	SchemaName  = "shop"
)

// Catalog is a catalog.Catalog. The shop opened History before the first scan of any of its tables.
type Catalog struct {
	topics []*Topic
	opened sync.Once
	origin time.Time
}

// New returns the demo catalog.
func New() *Catalog { return &Catalog{topics: Topics()} }

// DefaultSchema implements catalog.Catalog.
func (*Catalog) DefaultSchema() string { return SchemaName }

// Schemas implements catalog.Catalog.
func (*Catalog) Schemas(context.Context) ([]string, error) { return []string{SchemaName}, nil }

// Tables implements catalog.Catalog.
func (c *Catalog) Tables(_ context.Context, schema catalog.Name) ([]string, error) {
	if _, err := schema.Resolve("schema", []string{SchemaName}); err != nil {
		return nil, err
	}
	names := make([]string, len(c.topics))
	for i, topic := range c.topics {
		names[i] = topic.Name
	}
	return names, nil
}

// Table implements catalog.Catalog.
func (c *Catalog) Table(ctx context.Context, _ catalog.Env, schema, table catalog.Name) (*catalog.Table, error) {
	_, i, err := table.ResolveTable(ctx, c, schema)
	if err != nil {
		return nil, err
	}
	topic := c.topics[i]
	codec, err := registry.New(topic.Schema)
	if err != nil {
		return nil, err
	}
	columns := append(codec.Columns(), catalog.TopicColumns()...)
	return &catalog.Table{
		Name: CatalogName + "." + SchemaName + "." + topic.Name, Columns: columns, Growth: catalog.Live,
		Source: &source{shop: c, topic: topic, codec: codec, columns: columns}, Rows: topic.rows, Bytes: topic.bytes,
		Details: func(context.Context) ([]catalog.Detail, error) {
			return []catalog.Detail{{Name: "schema", Value: topic.Schema.Type.String()}}, nil
		},
	}, nil
}

func (c *Catalog) originAt(now time.Time) time.Time {
	c.opened.Do(func() { c.origin = now.Add(-History) })
	return c.origin
}
