package pulsar

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/bookie"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

// maxSpanEntries bounds a span of tiny entries, each of which takes more memory parsed than stored.
const maxSpanEntries = 4096

// errBrokerOnly stops a direct read at an entry that only the broker can serve: it is offloaded,
// or belongs to a transaction whose outcome is recorded elsewhere, or is not stored as usual.
var errBrokerOnly = errors.New("the entry must be read through the broker")

// directFeed reads a partition's history from the bookies, several spans at a time, and returns them in order.
type directFeed struct {
	client    *bookie.Client
	spanBytes int
	maxAhead  int

	// What is still to be asked for: the entries of ledgers from next up to limit.
	ledgers     ledgers
	current     *bookie.Ledger // describes ledgers[0], once parsed
	next, limit entry.ID

	ahead  []*span
	spans  int // started so far
	taken  int // blocks returned so far
	ctx    context.Context
	cancel context.CancelFunc
	reads  sync.WaitGroup
}

// span is a read of consecutive entries of one ledger.
type span struct {
	request bookie.Request
	done    chan struct{}
	// Once done, block has the first entries asked for, and err says why there can be no more.
	block *block
	err   error
}

// read returns the next entries. It returns io.EOF after the last, or whatever keeps it from going on.
func (f *directFeed) read(ctx context.Context) (*block, error) {
	f.readAhead()
	if len(f.ahead) == 0 {
		return nil, io.EOF
	}
	s := f.ahead[0]
	select {
	case <-s.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	b := s.block
	if s.block = nil; b == nil {
		return nil, s.err
	}
	f.taken++
	switch rest := s.request; {
	case s.err != nil: // The next call returns it.
	case len(b.entries) < rest.Count:
		rest.First, rest.Count = rest.First+int64(len(b.entries)), rest.Count-len(b.entries)
		f.ahead[0] = f.start(rest)
	default:
		f.ahead = f.ahead[1:]
	}
	return b, nil
}

// readAhead starts spans, more of them as the reader shows that it wants more.
func (f *directFeed) readAhead() {
	for len(f.ahead) < min(1+f.taken/2, f.maxAhead) && len(f.ledgers) > 0 {
		l := f.ledgers[0]
		first, limit := l.clip(f.next, f.limit)
		if first >= limit {
			f.ledgers, f.current = f.ledgers[1:], nil
			continue
		}
		if err := f.describe(l); err != nil {
			failed := &span{done: make(chan struct{}), err: err}
			close(failed.done)
			f.ahead, f.ledgers = append(f.ahead, failed), nil
			return
		}
		// Aim below the limit on a reply's size, so that one request usually covers the span.
		const framing = 48
		count := int64(f.spanBytes) * 7 / 8 / (l.bytes/l.entries + framing)
		count = min(max(count, 1), maxSpanEntries, limit-first)
		f.spans++
		f.ahead = append(f.ahead, f.start(bookie.Request{Ledger: f.current, First: first, Count: int(count), MaxBytes: f.spanBytes, Replica: f.spans}))
		f.next = entry.ID{Ledger: l.id, Entry: first + count}
	}
}

func (f *directFeed) describe(l ledger) (err error) {
	if l.offloaded {
		return errBrokerOnly
	}
	if f.current == nil {
		f.current, err = bookie.ParseLedger(l.id, l.metadata)
	}
	return err
}

func (f *directFeed) start(request bookie.Request) *span {
	s := &span{request: request, done: make(chan struct{})}
	f.reads.Go(func() {
		defer close(s.done)
		b := newBlock()
		request.Allocate = b.allocate
		var payloads [][]byte
		payloads, s.err = f.client.Read(f.ctx, request)
		parse := (*entry.Entry).Parse
		if request.Ledger.HasDigests() {
			parse = (*entry.Entry).ParseIntact
		}
		for i, data := range payloads {
			e := b.add()
			if parse(e, entry.ID{Ledger: request.Ledger.ID, Entry: request.First + int64(i)}, data); e.Transactional || e.Err != nil {
				b.entries, s.err = b.entries[:i], errBrokerOnly
				break
			}
		}
		if len(b.entries) == 0 {
			b.release()
			return
		}
		s.block = b
	})
	return s
}

func (f *directFeed) close() {
	f.cancel()
	f.reads.Wait()
	for _, s := range f.ahead {
		s.block.release()
	}
}
