package pulsar

import (
	"bytes"
	"context"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/settings"
)

const (
	// A sample takes up to this much from each end of a partition, and from this many partitions of a topic.
	sampleMessages   = 200
	sampleBytes      = 128 << 10
	samplePartitions = 4
	// fullSamples is how many topics get that much. More share as much as those get, down to an entry from each end.
	fullSamples = 16

	firstMessagePoll = 200 * time.Millisecond
)

// sample returns payloads from both ends of topics, to guess their columns from. Wanted, if not nil, chooses the entries.
func (c *cluster) sample(ctx context.Context, topics []topic, wanted func(*entry.Entry) bool) ([][]byte, error) {
	plan := samplePlan{wanted: wanted, thinning: len(topics) / fullSamples}
	samples, err := inParallel(ctx, topics, func(ctx context.Context, t topic) (payloads [][]byte, _ error) {
		sampled := 0
		for parts := range slices.Chunk(t.parts(), samplePartitions) {
			lists, err := inParallel(ctx, parts, func(ctx context.Context, p partition) ([][]byte, error) {
				return c.samplePartition(ctx, p, plan)
			})
			if err != nil {
				return nil, err
			}
			for _, list := range lists {
				payloads, sampled = append(payloads, list...), sampled+min(len(list), 1)
			}
			if sampled >= samplePartitions {
				break
			}
		}
		return payloads, nil
	})
	return slices.Concat(samples...), err
}

// glance opens a cursor that reads a little through the broker, and tells the user nothing.
func (c *cluster) glance(ctx context.Context, p partition) (*cursor, error) {
	quiet := settings.Default()
	quiet.ReadPath, quiet.ChunkSize = "broker", sampleBytes
	cursor := &cursor{reading: c.newReading(catalog.Env{Settings: &quiet}, 1), partition: p, next: entry.Earliest}
	cursor.shared, cursor.windowBytes = true, sampleBytes
	defer cursor.close()
	return cursor, cursor.findEnd(ctx)
}

func (c *cluster) samplePartition(ctx context.Context, p partition, plan samplePlan) ([][]byte, error) {
	cursor, err := c.glance(ctx, p)
	if err != nil || cursor.atEnd() {
		return nil, err
	}
	limit := cursor.end.Next()
	head := newSampler(c.keys, plan)
	if err := cursor.peek(ctx, entry.Earliest, limit, head.add); err != nil || head.last == cursor.end || head.entries == 0 {
		return head.payloads, err
	}
	// Guess that the last entries hold as much as the first did.
	from := cursor.ledgers.back(limit, head.entries)
	if from.Before(head.last.Next()) {
		from = head.last.Next()
	}
	tail := newSampler(c.keys, plan)
	err = cursor.peek(ctx, from, limit, tail.add)
	return append(head.payloads, tail.payloads...), err
}

// samplePlan says what a sampler takes. The zero value takes a full sample of any entries.
type samplePlan struct {
	wanted func(*entry.Entry) bool
	// thinning, if above 1, divides the size of the sample.
	thinning int
}

// sampler collects the payloads of consecutive entries.
type sampler struct {
	unpacker entry.Unpacker
	joiner   entry.Joiner
	samplePlan

	payloads [][]byte
	bytes    int
	entries  int64
	last     entry.ID
}

func newSampler(keys *entry.Keys, plan samplePlan) *sampler {
	return &sampler{unpacker: entry.Unpacker{Keys: keys}, joiner: entry.Joiner{Keys: keys}, samplePlan: plan}
}

// add takes an entry, and reports whether the sample has room for more.
func (s *sampler) add(e *entry.Entry) bool {
	s.entries, s.last = s.entries+1, e.ID
	share := max(s.thinning, 1)
	messages := max(sampleMessages/share, 1)
	if (s.wanted == nil || s.wanted(e)) && (e.Chunks <= 1 || s.joiner.Add(e) == entry.Joined) {
		var m entry.Messages
		body, err := s.unpacker.Unpack(e)
		for m.Reset(e, body, err); m.Next() && len(s.payloads) < 4*messages; {
			if m.Err == nil && len(m.Payload) > 0 {
				s.payloads, s.bytes = append(s.payloads, bytes.Clone(m.Payload)), s.bytes+len(m.Payload)
			}
		}
		s.unpacker.Reset()
	}
	return (s.entries < int64(messages) || len(s.payloads) == 0 && s.entries < sampleMessages) && len(s.payloads) < messages && s.bytes < sampleBytes/share
}

// mostlyObjects reports whether a sample is of JSON objects. A few broken ones do not make it a topic of bytes.
func mostlyObjects(sample [][]byte) bool {
	objects := 0
	for _, payload := range sample {
		if text := bytes.TrimSpace(bytes.TrimPrefix(payload, []byte("\ufeff"))); len(text) > 0 && text[0] == '{' {
			objects++
		}
	}
	return 2*objects >= len(sample)
}

// allText reports whether a sample is UTF-8 with no control characters but spacing and the escape that colours a log.
func allText(sample [][]byte) bool {
	binary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) && r != '\x1b' }
	return !slices.ContainsFunc(sample, func(payload []byte) bool { return !utf8.Valid(payload) || bytes.ContainsFunc(payload, binary) })
}

// awaitMessage returns once any of the topics holds a message.
func (c *cluster) awaitMessage(ctx context.Context, env catalog.Env, name string, topics []topic) error {
	announceWait(env, name)
	for pause := firstMessagePoll; ; pause = min(pause+pause/8, slowestRetry) {
		for _, t := range topics {
			cursors, err := inParallel(ctx, t.parts(), c.glance)
			if err != nil || slices.ContainsFunc(cursors, func(c *cursor) bool { return !c.atEnd() }) {
				return err
			}
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func announceWait(env catalog.Env, name string) {
	if env.Notify != nil {
		env.Notify(catalog.Notice{Message: name + " has no schema and no messages; waiting for one to find its columns"})
	}
}
