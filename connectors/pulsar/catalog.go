// Package pulsar makes the topics of a Pulsar cluster into tables.
//
// A scan has a split for each partition. The split's cursor takes blocks of entries from the bookies or
// the broker; the split cuts them into chunks, which the engine's workers decompress and decode.
package pulsar

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/pulsq/pulsq/catalog"
)

// DefaultNamespace is the schema of names that give none.
const DefaultNamespace = "public/default"

// Catalog is a cluster: its namespaces are schemas, and their topics are tables.
// It is both a catalog.Catalog and a catalog.Connector.
type Catalog struct {
	config Config

	mu      sync.Mutex
	cluster *cluster
}

// New checks the URLs in config and returns its cluster's catalog. It neither connects nor reads any file.
func New(config Config) (*Catalog, error) {
	if _, _, err := config.services(); err != nil {
		return nil, err
	}
	return &Catalog{config: config}, nil
}

// connect sets up the clients on first use, and tries again after a failure.
func (c *Catalog) connect() (_ *cluster, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cluster == nil {
		c.cluster, err = newCluster(c.config)
	}
	return c.cluster, err
}

// Close closes the connections that outlast a scan.
func (c *Catalog) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cluster != nil {
		c.cluster.close()
		c.cluster = nil
	}
	return nil
}

// DefaultSchema implements catalog.Catalog.
func (*Catalog) DefaultSchema() string { return DefaultNamespace }

// Schemas implements catalog.Catalog.
func (c *Catalog) Schemas(ctx context.Context) ([]string, error) {
	cluster, err := c.connect()
	if err != nil {
		return nil, err
	}
	namespaces, err := cluster.namespaces(ctx)
	return namespaces, explain("list namespaces", err)
}

// Tables implements catalog.Catalog.
func (c *Catalog) Tables(ctx context.Context, schema catalog.Name) ([]string, error) {
	cluster, err := c.connect()
	if err != nil {
		return nil, err
	}
	topics, err := cluster.listResolved(ctx, schema.Text)
	names := make([]string, len(topics))
	for i, t := range topics {
		names[i] = t.tableName()
	}
	return names, explain("list the topics of "+schema.Text, err)
}

// Table implements catalog.Catalog. If the statement follows an empty topic that has no schema,
// it waits for the first message.
func (c *Catalog) Table(ctx context.Context, env catalog.Env, schema, table catalog.Name) (*catalog.Table, error) {
	return c.Open(ctx, env, catalog.Spec{Schema: schema.Text, Options: map[string]string{optionTopic: table.Text}})
}

// The options of a table.
const (
	optionConnector  = "connector"
	optionTopic      = "topic"
	optionTopics     = "topics"
	optionDescriptor = "descriptor"
	optionMessage    = "message"
	optionByteOrder  = "byte_order"
	// optionFormat and optionPartitions matter only for writing.
	optionFormat     = "format"
	optionPartitions = "partitions"
)

func checkOptions(options map[string]string) error {
	known := []string{optionConnector, optionTopic, optionTopics, optionDescriptor, optionMessage, optionByteOrder, optionFormat, optionPartitions}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(known, key) {
			return invalidf("a topic has no option %q", key).Suggest(key, known)
		}
	}
	return nil
}

// Open implements catalog.Connector.
func (c *Catalog) Open(ctx context.Context, env catalog.Env, spec catalog.Spec) (*catalog.Table, error) {
	if err := checkOptions(spec.Options); err != nil {
		return nil, err
	}
	name, single := spec.Options[optionTopic]
	pattern, several := spec.Options[optionTopics]
	if single == several {
		return nil, invalidf("give either topic = 'name' or topics = 'regular expression'")
	}
	cluster, err := c.connect()
	if err != nil {
		return nil, err
	}
	s := &source{cluster: cluster}
	if s.byteOrder, err = parseByteOrder(spec.Options[optionByteOrder]); err != nil {
		return nil, err
	}
	described, err := descriptorFormat(spec.Options[optionDescriptor], spec.Options[optionMessage])
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(spec.Schema, DefaultNamespace)
	if single {
		err = s.findTopic(ctx, namespace, name)
	} else {
		err = s.findTopics(ctx, namespace, pattern)
	}
	if err != nil {
		return nil, err
	}
	if described != nil {
		return s.describedTable(described, spec.Columns), nil
	}
	return s.table(ctx, env, spec.Columns)
}
