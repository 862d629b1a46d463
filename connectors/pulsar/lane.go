package pulsar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	client "github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"

	"github.com/pulsq/pulsq/connectors/format/registry"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/admin"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/usererr"
)

const (
	batchBytes  = 256 << 10
	sendTimeout = time.Minute
	// batchesInFlight is how many batches a partition may have unconfirmed.
	batchesInFlight = 4
)

// lane publishes to one partition, under a fixed producer name and with consecutive sequence ids.
// Its producer never sends again by itself, since a broker without deduplication would store the message twice:
// after any failure the lane reads the partition to see what arrived.
type lane struct {
	writer    *writer
	partition partition
	place
	// queue has the records from the place's Sequence on. If unsure, some may have arrived.
	queue  []record
	unsure bool

	producer *producer
}

// producer is one connection of a lane.
type producer struct {
	client.Producer
	schema writtenSchema
	// alive ends with the first failure.
	alive context.Context
	fail  context.CancelCauseFunc
}

var errDisconnected = errors.New("the connection to the broker was lost")

// rawSchema announces a schema for payloads that are already encoded.
type rawSchema struct {
	client.Schema
	info *client.SchemaInfo
}

func (s rawSchema) GetSchemaInfo() *client.SchemaInfo { return s.info }

// connect makes sure that there is a working producer. The broker allows one of a name, so it also shuts out earlier ones.
func (l *lane) connect(schema writtenSchema) error {
	if p := l.producer; p != nil && p.alive.Err() == nil && p.schema.Type == schema.Type && p.schema.Definition == schema.Definition {
		return nil
	}
	l.disconnect()
	p := &producer{schema: schema}
	p.alive, p.fail = context.WithCancelCause(context.Background())
	var created atomic.Bool
	options := client.ProducerOptions{
		Topic: l.partition.name, Name: l.writer.name, MaxReconnectToBroker: new(uint(0)), SendTimeout: sendTimeout,
		MaxPendingMessages: batchesInFlight * l.writer.batchMessages(), BatchingMaxMessages: uint(l.writer.batchMessages()), BatchingMaxSize: batchBytes,
		// Each send ends with a flush, so the client's timer would only keep an idle pipeline busy.
		BatchingMaxPublishDelay: time.Hour,
		// The client asks for a policy when it has lost its connection, and tells of that in no other way.
		BackOffPolicyFunc: func() backoff.Policy {
			if created.Load() {
				p.fail(errDisconnected)
			}
			return backoff.NewDefaultBackoff()
		},
	}
	if schema.Type != registry.Bytes {
		options.Schema = rawSchema{info: &client.SchemaInfo{Type: client.SchemaType(schema.Type), Schema: schema.Definition, Properties: schema.Properties}}
	}
	var err error
	if p.Producer, err = l.writer.client.CreateProducer(options); err != nil {
		return l.classify(err)
	}
	created.Store(true)
	l.producer = p
	return nil
}

// classify makes a user's error of a failure that trying again cannot cure. The client gives only their text.
func (l *lane) classify(err error) error {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(err.Error(), word) })
	}
	switch {
	case has("IncompatibleSchema"):
		return invalidf("the broker refuses the schema for %s: %w", l.writer.topic, err).WithHint("see the namespace's schema compatibility policy")
	case has("AuthorizationError", "AuthenticationError", "TopicTerminated", "TopicNotFound", "NotAllowed", "ProducerFenced", "ProducerBlockedQuota"),
		errors.Is(err, client.ErrMessageTooLarge), errors.Is(err, client.ErrFailAddToBatch):
		return usererr.Failedf("cannot write to %s: %w", l.partition.name, err)
	}
	return err
}

func (l *lane) disconnect() {
	if l.producer != nil {
		l.producer.fail(errDisconnected)
		l.producer.Close()
		l.producer = nil
	}
}

// patiently repeats an attempt while the broker may yet come back.
func (l *lane) patiently(ctx context.Context, attempt func(context.Context) error) error {
	for o := (outage{}); ; {
		err := attempt(ctx)
		if _, final := errors.AsType[*usererr.Error](err); err == nil || final || admin.Denied(err) {
			return err
		}
		if err := o.pause(ctx, err, snapshotPatience); err != nil {
			return err
		}
	}
}

// begin takes the subscription, registers the schema, and puts the place at the partition's end.
func (l *lane) begin(ctx context.Context) error {
	if l.Sequence == 0 {
		// A broker that deduplicates would drop ids that an earlier life of the producer's name has used.
		l.Sequence = time.Now().UnixNano()
	}
	return l.patiently(ctx, func(ctx context.Context) error {
		if hold := l.writer.hold; hold != nil {
			if _, err := hold.attach(ctx, l.partition.name); err != nil {
				return err
			}
		}
		if err := l.connect(l.writer.schema); err != nil {
			return err
		}
		return l.moveToEnd(ctx)
	})
}

// moveToEnd passes over what others have written. Nothing of the lane's may be under way.
func (l *lane) moveToEnd(ctx context.Context) error {
	api, now := l.writer.cluster.admin, time.Now()
	if api == nil {
		return nil
	}
	storage, err := api.Storage(ctx, l.partition.name, false)
	if err == nil {
		l.After, l.Since = storage.LastConfirmedEntry, now
	} else if admin.Denied(err) && l.writer.hold == nil {
		return nil // A statement needs the admin API only if it loses its connection.
	}
	return err
}

// publish returns when the partition has the whole queue.
func (l *lane) publish(ctx context.Context, schema writtenSchema) error {
	return l.patiently(ctx, func(ctx context.Context) error {
		if len(l.queue) == 0 {
			return nil
		}
		if err := l.connect(schema); err != nil {
			return err
		}
		if l.unsure {
			if err := l.reconcile(ctx); err != nil || len(l.queue) == 0 {
				return err
			}
		}
		err := l.send(ctx)
		if err != nil {
			l.unsure = true
			l.disconnect()
			return l.classify(err)
		}
		return nil
	})
}

// send sends the queue and waits for every receipt.
func (l *lane) send(ctx context.Context) error {
	p, batchMessages := l.producer, l.writer.batchMessages()
	unconfirmed := int64(min(len(l.queue), batchesInFlight*batchMessages))
	if err := l.writer.inFlight.Acquire(ctx, unconfirmed); err != nil {
		return err
	}
	defer l.writer.inFlight.Release(unconfirmed)
	started := time.Now()
	defer context.AfterFunc(ctx, func() { p.fail(context.Cause(ctx)) })()
	var confirmed atomic.Int64
	total, last := int64(len(l.queue)), make(chan entry.ID, 1)
	receipt := func(id client.MessageID, _ *client.ProducerMessage, err error) {
		if err != nil {
			p.fail(err)
		} else if confirmed.Add(1) == total {
			last <- entry.ID{Ledger: id.LedgerID(), Entry: id.EntryID()}
		}
	}
	type numbered struct {
		client.ProducerMessage
		sequence int64
	}
	var messages []numbered
	for i, r := range l.queue {
		if len(messages) == 0 {
			messages = make([]numbered, min(len(l.queue)-i, batchMessages))
		}
		m := &messages[0]
		messages = messages[1:]
		m.sequence = l.Sequence + int64(i)
		m.Key, m.Payload, m.SequenceID = r.key(), r.payload(), &m.sequence
		if millis := r.eventTime(); millis != 0 {
			m.EventTime = time.UnixMilli(millis)
		}
		if properties := r.properties(); len(properties) > 0 {
			if err := json.Unmarshal(properties, &m.Properties); err != nil {
				return fmt.Errorf("reading a message's properties: %w", err)
			}
		}
		if p.alive.Err() != nil {
			return context.Cause(p.alive)
		}
		p.SendAsync(p.alive, &m.ProducerMessage, receipt)
	}
	if err := p.FlushWithCtx(p.alive); err != nil {
		p.fail(err)
	}
	select {
	case id := <-last:
		l.place, l.queue = place{id, l.Sequence + total, started}, nil
		return nil
	case <-p.alive.Done():
		return context.Cause(p.alive)
	}
}
