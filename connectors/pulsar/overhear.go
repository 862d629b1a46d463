package pulsar

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
)

// overheardFor is how long what was overheard waits for a scan to take it.
const overheardFor = time.Minute

// overheard is the subscriptions through which a non-persistent topic was sampled, and the sample's entries,
// by partition. The scan takes them over, because the broker will not send those messages again.
type overheard struct {
	mu     sync.Mutex
	feeds  map[string]*brokerFeed
	blocks map[string]*block
}

// overhear waits for a non-persistent topic's next messages, and returns their payloads.
func (c *cluster) overhear(ctx context.Context, env catalog.Env, t topic) (*overheard, [][]byte, error) {
	h := &overheard{feeds: map[string]*brokerFeed{}, blocks: map[string]*block{}}
	for _, p := range t.parts() {
		cursor := &cursor{reading: c.newReading(env, 1), partition: p}
		if err := cursor.findEnd(ctx); err != nil {
			h.close()
			return nil, nil, err
		} else if cursor.broker != nil {
			h.feeds[p.name] = cursor.broker
		}
	}
	announceWait(env, t.String())
	for len(h.feeds) > 0 {
		for name, feed := range h.feeds {
			b, _, err := feed.receive(ctx, sampleBytes, askInterval)
			if b != nil {
				h.blocks[name] = b
				sample := newSampler(c.keys, samplePlan{})
				for _, e := range b.entries {
					sample.add(&e)
				}
				time.AfterFunc(overheardFor, h.close)
				return h, sample.payloads, nil
			}
			if err != nil {
				h.close()
				return nil, nil, explain("read "+name, cmp.Or(ctx.Err(), err))
			}
		}
	}
	return nil, nil, nil
}

// handTo gives a split the subscription to its partition and what has come through it, if there is one.
func (h *overheard) handTo(s *split) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.cursor.broker, s.block = h.feeds[s.Name()], h.blocks[s.Name()]; s.block != nil {
		s.pending = s.block.entries
	}
	delete(h.feeds, s.Name())
	delete(h.blocks, s.Name())
}

func (h *overheard) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, feed := range h.feeds {
		feed.close()
		h.blocks[name].release()
	}
	h.feeds, h.blocks = nil, nil
}

// neverWider is the inference of a table whose rows cannot be read again with wider types.
type neverWider struct{ catalog.Inference }

func (neverWider) Widen([][]byte) *catalog.Table { return nil }
