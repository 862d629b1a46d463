package join

import (
	"math/bits"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// maxSearches is about how many searches of a row cost as much as storing it under its key.
	maxSearches = 32
	// filterBitsPerKey keeps the rows that a search takes by mistake to a few in a hundred.
	filterBitsPerKey = 32
)

// backlog holds, as they came, the latest rows of a side that the watermark will free. Most are freed before the other
// side asks for their key, and so never pay for being stored under it. Rows leave in their order of arrival within a key.
// A nil backlog is empty.
type backlog struct {
	columns []*types.Type
	// store takes the rows that leave before they are freed.
	store    func(rows *vec.Batch) error
	segments []*segment
	spare    *segment
	bytes    int64

	filter  []uint64
	chosen  []int32
	leaving *vec.Batch
}

// segment is about a batch of a backlog's rows.
type segment struct {
	rows *vec.Batch
	// waiting lists the rows that have not left, and hashes has the hash of the key of each.
	waiting []int32
	hashes  []uint64
	// The watermark frees the first row at soonest and the last at latest.
	soonest, latest int64
	searches        int
	bytes           int64
}

func newBacklog(columns []*types.Type, store func(rows *vec.Batch) error) *backlog {
	return &backlog{columns: columns, store: store, leaving: vec.NewBatch(columns)}
}

func (b *backlog) holdsRows() bool { return b != nil && len(b.segments) > 0 }

func (b *backlog) memory() int64 {
	if b == nil {
		return 0
	}
	return b.bytes
}

// add copies the chosen rows. hashes is by row, and the watermark frees them between soonest and latest.
func (b *backlog) add(rows *vec.Batch, chosen []int32, hashes []uint64, soonest, latest int64) {
	if len(chosen) == 0 {
		return
	}
	s := b.open()
	for i, row := range chosen {
		s.waiting, s.hashes = append(s.waiting, int32(s.rows.Len+i)), append(s.hashes, hashes[row])
	}
	if len(chosen) == rows.Len {
		s.rows.AppendRange(rows, 0, rows.Len)
	} else {
		s.rows.AppendRows(rows, chosen)
	}
	s.soonest, s.latest = min(s.soonest, soonest), max(s.latest, latest)
	bytes := s.rows.Memory() + int64(4*cap(s.waiting)+8*cap(s.hashes))
	b.bytes, s.bytes = b.bytes+bytes-s.bytes, bytes
}

// open returns the segment that takes new rows.
func (b *backlog) open() *segment {
	if n := len(b.segments); n > 0 && b.segments[n-1].rows.Len < vec.BatchRows/2 {
		return b.segments[n-1]
	}
	s := b.spare
	if b.spare = nil; s == nil {
		s = &segment{rows: vec.NewBatch(b.columns)}
	}
	s.rows.Reset()
	*s = segment{rows: s.rows, waiting: s.waiting[:0], hashes: s.hashes[:0], soonest: operator.EndOfTime, latest: operator.NoWatermark}
	b.segments = append(b.segments, s)
	return s
}

// storeKeys stores at least the rows whose keys have these hashes.
func (b *backlog) storeKeys(hashes []uint64) error {
	shift := uint(64-bits.Len(uint(max(len(hashes)*filterBitsPerKey, 1024)))) & 63
	b.filter = state.Sized(b.filter, 1<<(64-shift)/64)
	filter := b.filter
	clear(filter)
	for _, hash := range hashes {
		filter[hash>>shift/64] |= 1 << (hash >> shift % 64)
	}
	for _, s := range b.segments {
		// The oldest segment has had the most searches, so no row overtakes another here.
		if s.searches++; s.searches > maxSearches {
			if err := b.storeWaiting(s); err != nil {
				return err
			}
			continue
		}
		kept := 0
		b.chosen = b.chosen[:0]
		for i, hash := range s.hashes {
			if filter[hash>>shift/64]>>(hash>>shift%64)&1 != 0 {
				b.chosen = append(b.chosen, s.waiting[i])
				continue
			}
			s.hashes[kept], s.waiting[kept] = hash, s.waiting[i]
			kept++
		}
		s.hashes, s.waiting = s.hashes[:kept], s.waiting[:kept]
		if err := b.storeRows(s, b.chosen); err != nil {
			return err
		}
	}
	b.free(operator.NoWatermark)
	return nil
}

// storeAll empties the backlog into the store.
func (b *backlog) storeAll() error {
	if !b.holdsRows() {
		return nil
	}
	for _, s := range b.segments {
		if err := b.storeWaiting(s); err != nil {
			return err
		}
	}
	b.free(operator.NoWatermark)
	return nil
}

func (b *backlog) storeWaiting(s *segment) error {
	waiting := s.waiting
	s.waiting, s.hashes = s.waiting[:0], s.hashes[:0]
	return b.storeRows(s, waiting)
}

func (b *backlog) storeRows(s *segment, rows []int32) error {
	switch len(rows) {
	case 0:
		return nil
	case s.rows.Len:
		return b.store(s.rows)
	}
	b.leaving.Gather(s.rows, rows)
	return b.store(b.leaving)
}

// free drops the segments that are empty or that a watermark has passed.
func (b *backlog) free(watermark int64) {
	if !b.holdsRows() {
		return
	}
	b.segments = slices.DeleteFunc(b.segments, func(s *segment) bool {
		done := len(s.waiting) == 0 || s.latest <= watermark
		if done {
			b.bytes, b.spare = b.bytes-s.bytes, s
		}
		return done
	})
}

// nextFree returns the watermark that frees the oldest rows.
func (b *backlog) nextFree() int64 {
	if !b.holdsRows() {
		return operator.EndOfTime
	}
	return b.segments[0].soonest
}
