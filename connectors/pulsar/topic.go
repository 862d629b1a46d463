package pulsar

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/admin"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/broker"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/usererr"
)

const (
	persistent      = "persistent"
	nonPersistent   = "non-persistent"
	partitionSuffix = "-partition-"
)

// topic is a topic's name in parts, and how many partitions it had when it was found: 0 if it is not partitioned.
type topic struct {
	domain, namespace, local string
	partitions               int
}

// partition is what a consumer subscribes to: a partition, or a whole topic that has none.
type partition struct {
	topic           topic
	name, topicName string // in full
	index           int    // -1 if the topic is not partitioned
}

func (t topic) String() string { return t.domain + "://" + t.namespace + "/" + t.local }

func (t topic) persistent() bool { return t.domain == persistent }

// tableName is how SHOW TABLES lists the topic.
func (t topic) tableName() string {
	if t.persistent() {
		return t.local
	}
	return t.String()
}

func (t topic) parts() []partition {
	if t.partitions == 0 {
		_, index := cutPartition(t.local)
		return []partition{{t, t.String(), t.String(), index}}
	}
	parts := make([]partition, t.partitions)
	for i := range parts {
		parts[i] = partition{t, t.String() + partitionSuffix + strconv.Itoa(i), t.String(), i}
	}
	return parts
}

// cutPartition splits "orders-partition-2" into "orders" and 2. The index of any other name is -1.
func cutPartition(name string) (string, int) {
	if at := strings.LastIndex(name, partitionSuffix); at >= 0 {
		if index, err := strconv.ParseUint(name[at+len(partitionSuffix):], 10, 31); err == nil {
			return name[:at], int(index)
		}
	}
	return name, -1
}

// parseTopic reads "orders", "tenant/namespace/orders" or "persistent://tenant/namespace/orders".
func parseTopic(namespace, name string) (topic, error) {
	t := topic{domain: persistent, namespace: namespace, local: name}
	domain, rest, full := strings.Cut(name, "://")
	if full {
		t.domain, name = domain, rest
	}
	if parts := strings.SplitN(name, "/", 3); len(parts) == 3 {
		t.namespace, t.local = parts[0]+"/"+parts[1], parts[2]
	} else if full || name == "" {
		return t, invalidf("%q is not a topic's name", t.local).WithHint("write it in full as persistent://tenant/namespace/topic")
	}
	switch t.domain {
	case persistent, nonPersistent:
		return t, checkNamespace(t.namespace)
	case "topic", "segment":
		return t, invalidf("scalable topics (%s://) are not supported", t.domain)
	}
	return t, invalidf("%s:// is not a kind of topic", t.domain).Suggest(t.domain, []string{persistent, nonPersistent})
}

func checkNamespace(namespace string) error {
	if parts := strings.Split(namespace, "/"); len(parts) != 2 || slices.Contains(parts, "") {
		return invalidf("schema %q does not exist", namespace).WithHint(`a schema is a tenant and a namespace, in quotes: pulsar."public/default"`)
	}
	return nil
}

// find returns the topic that a name means. It lists the namespace only if no topic is spelt exactly so,
// because a user may have rights to nothing but that topic.
func (c *cluster) find(ctx context.Context, namespace, name string) (topic, error) {
	t, err := parseTopic(namespace, name)
	if err != nil {
		return t, err
	}
	var lookupErr error
	if t.partitions, lookupErr = c.countPartitions(ctx, t); lookupErr == nil {
		return t, nil
	} else if _, refused := errors.AsType[*broker.Error](lookupErr); !refused || broker.Is(lookupErr, broker.AuthenticationError) {
		return t, explain("reach the cluster", lookupErr)
	}

	topics, err := c.listResolved(ctx, t.namespace)
	switch {
	case usererr.Is(err, usererr.Invalid):
		return t, err
	case err != nil && !broker.Is(lookupErr, broker.TopicNotFound):
		return t, explain("read "+t.String(), lookupErr)
	}
	names := make([]string, len(topics))
	for i, listed := range topics {
		names[i] = listed.local
	}
	match, err := catalog.Name{Text: t.local}.Resolve("topic", names)
	if err != nil {
		return t, err
	}
	t = topics[match]
	// The listing lacks the partitions that no producer has used yet.
	if t.partitions > 0 {
		t.partitions, err = retry(ctx, func() (int, error) { return c.brokers.Partitions(ctx, t.String()) })
	}
	return t, explain("read "+t.String(), err)
}

// countPartitions fails with broker.TopicNotFound if there is no such topic, and never creates it.
func (c *cluster) countPartitions(ctx context.Context, t topic) (int, error) {
	if c.admin != nil {
		if partitions, err := c.admin.Partitions(ctx, t.String()); err == nil && partitions > 0 {
			return partitions, nil
		}
	}
	return retry(ctx, func() (int, error) {
		err := c.trySubscribing(ctx, t.String())
		if _, refused := errors.AsType[*broker.Error](err); refused && c.trySubscribing(ctx, t.String()+partitionSuffix+"0") == nil {
			return c.brokers.Partitions(ctx, t.String())
		}
		return 0, err
	})
}

// subscribeAtEnd makes a subscription that is for asking, and not for reading.
func (c *cluster) subscribeAtEnd(ctx context.Context, name string) (*broker.Consumer, error) {
	return c.brokers.Subscribe(ctx, broker.Subscription{Topic: name, Start: entry.Latest, SharedRoom: 1})
}

func (c *cluster) trySubscribing(ctx context.Context, name string) error {
	consumer, err := c.subscribeAtEnd(ctx, name)
	if err == nil {
		consumer.Close()
	}
	return err
}

// listResolved is list for a namespace that may be written in another case, or misspelt.
func (c *cluster) listResolved(ctx context.Context, namespace string) ([]topic, error) {
	if err := checkNamespace(namespace); err != nil {
		return nil, err
	}
	topics, listErr := c.list(ctx, namespace)
	if len(topics) > 0 || c.admin == nil {
		return topics, listErr
	}
	namespaces, err := c.namespaces(ctx)
	if err != nil {
		return nil, listErr
	}
	match, err := catalog.Name{Text: namespace}.Resolve("schema", namespaces)
	if err != nil {
		return nil, err
	}
	return c.list(ctx, namespaces[match])
}

// list returns a namespace's topics by name, without those that Pulsar keeps for itself.
func (c *cluster) list(ctx context.Context, namespace string) ([]topic, error) {
	names, err := retry(ctx, func() ([]string, error) { return c.brokers.Topics(ctx, namespace) })
	if err != nil {
		return nil, err
	}
	found := map[string]topic{}
	for _, name := range names {
		name, index := cutPartition(name)
		if t, err := parseTopic(namespace, name); err == nil && !isSystemTopic(t.local) {
			t.partitions = max(found[name].partitions, index+1)
			found[name] = t
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b topic) int {
		return cmp.Or(strings.Compare(a.local, b.local), strings.Compare(b.domain, a.domain))
	}), nil
}

func isSystemTopic(local string) bool {
	return local == "__change_events" || strings.HasPrefix(local, "__transaction_") || strings.HasSuffix(local, "__transaction_pending_ack")
}

// namespaces returns every namespace that the user may list.
func (c *cluster) namespaces(ctx context.Context) ([]string, error) {
	if c.admin == nil {
		return nil, needsAdmin("listing namespaces")
	}
	tenants, err := c.admin.Tenants(ctx)
	if err != nil {
		return nil, err
	}
	lists, err := inParallel(ctx, tenants, func(ctx context.Context, tenant string) ([]string, error) {
		namespaces, err := c.admin.Namespaces(ctx, tenant)
		if admin.Denied(err) {
			return nil, nil
		}
		return namespaces, err
	})
	return slices.Sorted(slices.Values(slices.Concat(lists...))), err
}
