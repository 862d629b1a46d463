// Package broker speaks as much of Pulsar's binary protocol as reading takes. It hands out whole
// entries, where the client library hands out messages, which is many times slower.
package broker

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

const maxRedirects = 20

// Auth supplies credentials. It is asked again whenever the broker wants fresh ones.
type Auth interface {
	Name() string
	GetData() ([]byte, error)
}

// Client reaches a cluster's brokers. It is safe for concurrent use.
type Client struct {
	// Hosts returns the host:port of brokers or proxies that can be asked about a topic.
	Hosts    func(ctx context.Context, topic string) ([]string, error)
	TLS      *tls.Config // nil for plain TCP
	Auth     Auth        // may be nil
	Listener string

	mu   sync.Mutex
	hubs map[route]*hub
	// service is the hub that was last asked about a topic.
	service atomic.Pointer[hub]
}

// Close closes the connections that are shared.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range c.hubs {
		h.fail(errClosed)
	}
}

// ask makes a request of whichever host answers, and makes it again if the connection had gone stale.
func (c *Client) ask(ctx context.Context, topic string, kind int, request wire.Message) (reply wire.Message, from route, err error) {
	if h := c.service.Load(); h != nil && h.ctx.Err() == nil {
		if reply, err = h.call(ctx, kind, request); err == nil || h.ctx.Err() == nil {
			return reply, h.route, err
		}
	}
	hosts, err := c.Hosts(ctx, topic)
	for _, host := range hosts {
		var h *hub
		if h, err = c.hubAt(ctx, route{address: host}); err == nil {
			c.service.Store(h)
			reply, err = h.call(ctx, kind, request)
			return reply, h.route, err
		}
	}
	return nil, from, err
}

// Partitions returns the number of a topic's partitions, or 0 if it is not partitioned. Ask only about a topic
// that exists: older brokers and Pulsar's proxy ignore the plea not to create it.
func (c *Client) Partitions(ctx context.Context, topic string) (int, error) {
	reply, _, err := c.ask(ctx, topic, cmdPartitions, wire.Message{}.WithText(1, topic).WithBool(6, false))
	if err != nil {
		return 0, err
	} else if reply.Int(3) != 0 {
		return 0, &Error{Code(reply.Int(4)), reply.Text(5)}
	}
	return int(reply.Int(1)), nil
}

// Topics returns the full names of the topics in "tenant/namespace", each partition by itself.
func (c *Client) Topics(ctx context.Context, namespace string) (topics []string, err error) {
	const modeAll = 2
	reply, _, err := c.ask(ctx, "persistent://"+namespace+"/any", cmdTopics, wire.Message{}.WithText(2, namespace).WithInt(3, modeAll))
	for f := wire.Read(reply); err == nil && f.Next(); {
		if f.Number == 2 {
			topics = append(topics, string(f.Bytes))
		}
	}
	// The broker gives this the code of a passing failure of its metadata store.
	if e, ok := errors.AsType[*Error](err); ok && (strings.Contains(e.Message, "Namespace not found") || strings.Contains(e.Message, "Namespace does not exist")) {
		return nil, &Error{TopicNotFound, "there is no such namespace"}
	}
	return topics, err
}

// Schema is one version of a topic's registered schema.
type Schema struct {
	Version    int64
	Type       int // as numbered in Pulsar's protocol
	Definition []byte
	Properties map[string]string
}

// Schema returns a version of a topic's schema, or the latest if version is negative. It returns nil if there is none.
func (c *Client) Schema(ctx context.Context, topic string, version int64) (*Schema, error) {
	request := wire.Message{}.WithText(2, topic)
	if version >= 0 {
		request = request.WithField(3, binary.BigEndian.AppendUint64(nil, uint64(version)))
	}
	reply, _, err := c.ask(ctx, topic, cmdSchema, request)
	if code, refused := reply.Lookup(2); err == nil && refused {
		err = &Error{Code(code.Value), reply.Text(3)}
	}
	switch {
	case Is(err, TopicNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return parseSchema(reply), nil
}

func parseSchema(reply wire.Message) *Schema {
	body := reply.Field(4)
	schema := &Schema{Type: int(body.Int(4)), Definition: []byte(body.Text(3)), Properties: map[string]string{}}
	if version := reply.Field(5); len(version) == 8 {
		schema.Version = int64(binary.BigEndian.Uint64(version))
	}
	for f := wire.Read(body); f.Next(); {
		if pair := wire.Message(f.Bytes); f.Number == 5 {
			schema.Properties[pair.Text(1)] = pair.Text(2)
		}
	}
	return schema
}

// locate returns the route to the broker that serves a topic.
func (c *Client) locate(ctx context.Context, topic string) (route, error) {
	const responseConnect, responseFailed = 1, 2
	request := wire.Message{}.WithText(1, topic)
	if c.Listener != "" {
		request = request.WithText(7, c.Listener)
	}
	reply, asked, err := c.ask(ctx, topic, cmdLookup, request)
	service := asked.address
	for range maxRedirects {
		if err != nil {
			return route{}, err
		} else if reply.Int(3) == responseFailed {
			return route{}, &Error{Code(reply.Int(6)), reply.Text(7)}
		}
		var next route
		if next, err = c.routeIn(reply, service); err != nil || reply.Int(3) == responseConnect {
			return next, err
		}
		var h *hub
		if h, err = c.hubAt(ctx, next); err == nil {
			reply, err = h.call(ctx, cmdLookup, slices.Clip(request).WithBool(3, reply.Int(5) != 0))
		}
	}
	return route{}, fmt.Errorf("the lookup of %s was redirected %d times", topic, maxRedirects)
}

// routeIn returns the route to the broker that a lookup's reply names. Service is the address that was asked first.
func (c *Client) routeIn(reply wire.Message, service string) (route, error) {
	location := reply.Text(1)
	if c.TLS != nil {
		location = reply.Text(2)
	}
	broker, err := url.Parse(location)
	switch proxied := reply.Int(8) != 0; {
	case err != nil || broker.Host == "":
		return route{}, &Error{NotAllowed, "it advertises no address for this kind of connection (TLS or plain)"}
	case proxied && broker.Host != service:
		return route{service, broker.Host}, nil
	}
	return route{address: broker.Host}, nil
}
