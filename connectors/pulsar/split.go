package pulsar

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/admin"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

const (
	// maxChunkRows bounds a chunk of very small messages.
	maxChunkRows = 16 << 10
	// hugeChunk is the decompressed size past which a split has one chunk in flight, and not several.
	hugeChunk = 32 << 20
	// limitPause is how long a split that has given all the rows of a LIMIT waits for the query to end.
	limitPause = 250 * time.Millisecond
)

// split cuts a partition's entries into chunks, leaving out those that the query cannot want.
type split struct {
	scan    *scan
	cursor  *cursor
	formats *formats
	joiner  entry.Joiner
	cursors map[string]admin.Cursor // the partition's subscriptions, when the scan began

	// Where to begin: without the first skip messages of the entry partial, and not before a publish time.
	partial   entry.ID
	skip      int
	notBefore int64
	resumed   bool

	times timeRange
	ids   []entry.ID // still to be visited, if the query wants only certain entries

	// pending is what is left of block, and given the entry before it.
	block   *block
	pending []entry.Entry
	given   fingerprint

	// format is that of the schema version last met.
	format  *payloadFormat
	version int64

	// first is the first entry that was given.
	first atomic.Pointer[entry.ID]
	// huge is closed when the last huge chunk is released.
	huge chan struct{}

	started, paused bool
	rows            int64
}

// Name implements catalog.Split.
func (s *split) Name() string { return s.cursor.partition.name }

// Next implements catalog.Split.
func (s *split) Next(ctx context.Context) (catalog.Chunk, error) {
	if !s.started {
		s.started = true
		return catalog.Chunk{End: s.position()}, nil
	}
	if s.huge != nil {
		select {
		case <-s.huge:
			s.huge = nil
		case <-ctx.Done():
			return catalog.Chunk{}, ctx.Err()
		}
	}
	if len(s.pending) == 0 {
		state, err := s.fill(ctx)
		if err != nil {
			return catalog.Chunk{}, err
		}
		if len(s.pending) == 0 {
			return catalog.Chunk{State: state, End: s.position()}, nil
		}
	}
	if s.first.Load() == nil {
		s.first.Store(new(s.pending[0].ID))
	}
	chunk, err := s.cut(ctx)
	if len(s.pending) == 0 {
		chunk.State = s.cursor.state
	}
	return chunk, err
}

// fill reads the next block into pending, or returns with none if the state has changed.
func (s *split) fill(ctx context.Context) (state catalog.State, err error) {
	s.block.release()
	s.block = nil
	if limit := s.scan.request.Limit; limit > 0 && s.rows >= limit && !s.paused {
		s.paused = true
		if err := sleep(ctx, limitPause); err != nil {
			return state, err
		}
	}
	if s.scan.wanted.byID && !s.visitNextID() || s.times.passed() {
		s.cursor.close()
		return state, io.EOF
	}
	if s.block, state, err = s.cursor.read(ctx); s.block != nil && s.watchTimes(s.block.entries) {
		s.pending = s.block.entries
	}
	return state, err
}

// cut takes a chunk's worth of entries from pending.
func (s *split) cut(ctx context.Context) (chunk catalog.Chunk, err error) {
	p := &payload{scan: s.scan, partition: &s.cursor.partition, block: s.block}
	kept, taken, size, rows := 0, 0, 0, 0
	for ; taken < len(s.pending) && size < s.scan.blockBytes && rows < maxChunkRows; taken++ {
		e := &s.pending[taken]
		chunk.Bytes += int64(e.Stored)
		keep, err := s.admit(ctx, e)
		if err == nil && keep {
			err = s.noteFormat(ctx, p, kept, e)
		}
		if err != nil {
			return chunk, err
		}
		if !keep {
			continue
		}
		if s.skip > 0 && e.ID == s.partial {
			p.skip = s.skip
		}
		size, rows = size+e.Size(), rows+e.Count
		if kept != taken {
			s.pending[kept] = *e
		}
		kept++
	}
	s.given = fingerprintOf(&s.pending[taken-1])
	p.entries, s.pending, s.rows = s.pending[:kept], s.pending[taken:], s.rows+int64(rows-p.skip)
	if chunk.End = s.position(); kept > 0 {
		s.block.hold()
		if chunk.Payload = p; size > hugeChunk {
			s.huge = make(chan struct{})
			p.released = s.huge
		}
	}
	return chunk, nil
}

// admit reports whether an entry holds messages that the query may want. The last chunk of a message becomes the whole.
func (s *split) admit(ctx context.Context, e *entry.Entry) (bool, error) {
	// A damaged entry has no time to judge it by.
	if e.Err != nil {
		return true, nil
	}
	if s.notBefore != 0 && e.PublishTime < s.notBefore {
		return false, nil
	}
	s.notBefore = 0
	if w := &s.scan.wanted; e.PublishTime < w.from || e.PublishTime > w.to {
		return false, nil
	}
	if e.Chunks <= 1 {
		return true, nil
	}
	outcome := s.joiner.Add(e)
	if outcome == entry.Orphaned {
		return s.rejoin(ctx, e)
	}
	return outcome == entry.Joined, nil
}

// rejoin looks back for the earlier chunks of a message, as it must when a read begins in the middle of one.
// It reports whether there is a message: none if this chunk was sent twice, or if retention has removed the first.
func (s *split) rejoin(ctx context.Context, last *entry.Entry) (bool, error) {
	c, uuid := s.cursor, last.UUID()
	for from, distance := last.ID, 2*int64(last.Chunks); from != entry.Earliest; distance *= 8 {
		from = c.ledgers.back(from, distance)
		joiner := entry.Joiner{Keys: c.cluster.keys}
		begun, finished := false, false
		err := c.peek(ctx, from, last.ID, func(e *entry.Entry) bool {
			if e.Chunks > 1 && e.UUID() == uuid {
				begun, finished = begun || e.ChunkID == 0, joiner.Add(e) == entry.Joined || finished
			}
			return true
		})
		switch {
		case err != nil:
			return false, err
		case !begun:
			continue
		case joiner.Add(last) == entry.Joined:
			return true, nil
		}
		last.Err = entry.ErrMissingChunks
		return !finished, nil
	}
	return false, nil
}

// noteFormat makes sure that the payload knows the format of its entry at the given position.
func (s *split) noteFormat(ctx context.Context, p *payload, at int, e *entry.Entry) (err error) {
	if s.scan.needs < needValues {
		return nil
	}
	if s.format == nil || e.SchemaVersion != s.version {
		if s.format, err = s.fetchFormat(ctx, e.SchemaVersion); err != nil {
			return err
		}
		s.version = e.SchemaVersion
	}
	f := s.format
	if f.byOrder != nil {
		order, err := s.formats.orderOf(ctx, e)
		if err != nil {
			return err
		}
		f = f.byOrder[order]
	}
	if len(p.runs) == 0 || p.runs[len(p.runs)-1].format != f {
		p.runs = append(p.runs, run{at, f})
	}
	return nil
}

func (s *split) fetchFormat(ctx context.Context, version int64) (*payloadFormat, error) {
	if current := s.formats.current; s.scan.request.Env.SavedTypes != nil && current != nil && version > current.version {
		if latest, err := s.scan.source.latestSchema(ctx, s.formats.topic); err != nil || latest != nil && latest.version > current.version {
			return nil, cmp.Or(err, fmt.Errorf("%s: %w", s.formats.topic, catalog.ErrNewSchema))
		}
	}
	for o := (outage{}); ; {
		f, err := s.formats.get(ctx, version)
		if err == nil {
			return f, nil
		}
		if err := o.pause(ctx, err, s.cursor.patience()); err != nil {
			return nil, explain("read the schema of "+s.Name(), err)
		}
	}
}

func (s *split) close() {
	if s != nil {
		s.cursor.close()
		s.block.release()
		s.block, s.pending = nil, nil
	}
}
