package order

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// mergeWidth is how many runs of one generation are merged into a run of the next.
	mergeWidth = 32
	// runBlock is about how many bytes of a run are read at a time.
	runBlock = 32 << 10
	// prefetchedRows is how many records are asked for at once.
	prefetchedRows = 256
)

// sorter is a stable sort of rows, which writes sorted runs to disk when told to spill, and merges them.
type sorter struct {
	env     *operator.Env
	keys    []vec.SortKey
	columns []*types.Type
	arena   rowstore.Arena
	entries []entry
	// runs are in the order of their rows' arrival.
	runs     []run
	key, row []byte
}

// run is a file of blocks of sorted records.
type run struct {
	*state.File
	generation int
}

func (s *sorter) add(rows *vec.Batch) {
	base := len(s.entries)
	s.entries = state.Grown(s.entries, base+rows.Len)
	for i := range rows.Len {
		s.key, s.row = vec.AppendSortKey(s.key[:0], s.keys, rows.Cols, i), vec.EncodeRow(s.row[:0], rows.Cols, i)
		s.entries[base+i].ref = s.arena.Add(s.key, s.row)
	}
}

func (s *sorter) isEmpty() bool { return len(s.entries)+len(s.runs) == 0 }

// drain emits every row in order, and leaves the sorter empty.
func (s *sorter) drain(emit operator.Emit) (err error) {
	defer func() {
		if closed := s.Close(); err == nil {
			err = closed
		}
	}()
	if len(s.runs) == 0 {
		return s.drainMemory(emit)
	}
	if err := s.Spill(); err != nil {
		return err
	}
	out := rowstore.NewOutput(s.columns, len(s.columns), emit)
	if err := s.merge(s.runs, func(_, row []byte) error {
		if out.Hold(vec.Insert, row); out.Full() {
			return out.Flush()
		}
		return nil
	}); err != nil {
		return err
	}
	return out.Flush()
}

// drainMemory decodes each batch on another goroutine while the one before it is being emitted.
func (s *sorter) drainMemory(emit operator.Emit) error {
	sortEntries(&s.arena, s.entries, s.env.Workers)
	const depth = 8
	free, full := make(chan *vec.Batch, depth), make(chan *vec.Batch, depth)
	for range min(depth, len(s.entries)/vec.BatchRows+1) {
		free <- vec.NewBatch(s.columns)
	}
	go s.decode(free, full)
	defer func() {
		close(free)
		for range full { //nolint:revive // it waits for the decoder to stop
		}
	}()
	for rows := range full {
		if err := cmp.Or(s.env.Context.Err(), emit(rows)); err != nil {
			return err
		}
		free <- rows
	}
	return nil
}

func (s *sorter) decode(free <-chan *vec.Batch, full chan<- *vec.Batch) {
	defer close(full)
	encoded := make([][]byte, prefetchedRows)
	for entries := range slices.Chunk(s.entries, vec.BatchRows) {
		rows, wanted := <-free
		if !wanted {
			return
		}
		rows.Reset()
		for block := range slices.Chunk(entries, len(encoded)) {
			prefetchRecords(&s.arena, block)
			for i, e := range block {
				_, encoded[i] = s.arena.Record(e.ref)
			}
			vec.DecodeRows(rows.Cols, encoded[:len(block)])
		}
		rows.Len = len(entries)
		full <- rows
	}
}

// prefetchRecords takes the records of entries to be about the size of the first.
func prefetchRecords(arena *rowstore.Arena, entries []entry) {
	key, row := arena.Record(entries[0].ref)
	for _, e := range entries[1:] {
		arena.Prefetch(e.ref, len(key)+len(row))
	}
}

// Memory counts each entry twice, as sorting does.
func (s *sorter) Memory() int64 {
	return s.arena.Memory() + int64(cap(s.entries)+len(s.entries))*int64(unsafe.Sizeof(entry{}))
}

func (s *sorter) Spill() error {
	if len(s.entries) == 0 {
		return nil
	}
	sortEntries(&s.arena, s.entries, s.env.Workers)
	err := s.addRun(0, func(write func(key, row []byte) error) error {
		for block := range slices.Chunk(s.entries, prefetchedRows) {
			prefetchRecords(&s.arena, block)
			for _, e := range block {
				if err := write(s.arena.Record(e.ref)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	s.arena, s.entries = rowstore.Arena{}, nil
	for err == nil && len(s.runs) >= mergeWidth {
		first := len(s.runs) - mergeWidth
		oldest := s.runs[first]
		if oldest.generation != s.runs[len(s.runs)-1].generation {
			break
		}
		merged := append([]run(nil), s.runs[first:]...)
		s.runs = s.runs[:first]
		err = s.addRun(oldest.generation+1, func(write func(key, row []byte) error) error { return s.merge(merged, write) })
		err = errors.Join(err, closeRuns(merged))
	}
	return err
}

// addRun makes a run of the records that fill writes.
func (s *sorter) addRun(generation int, fill func(write func(key, row []byte) error) error) error {
	file, err := state.NewFile(s.env)
	if err != nil {
		return err
	}
	s.runs = append(s.runs, run{file, generation})
	var block []byte
	if err := fill(func(key, row []byte) error {
		if len(block) >= runBlock {
			file.Bytes(block)
			block = block[:0]
		}
		block = append(binary.AppendUvarint(block, uint64(len(key))), key...)
		block = append(binary.AppendUvarint(block, uint64(len(row))), row...)
		return nil
	}); err != nil {
		return err
	}
	file.Bytes(block)
	_, err = file.Reader()
	return err
}

// merge lends use the records of runs, in order.
func (s *sorter) merge(runs []run, use func(key, row []byte) error) error {
	var open cursors
	for place, r := range runs {
		reader, err := r.Reader()
		if err != nil {
			return err
		}
		if c := (&cursor{reader: reader, place: place}); c.next() {
			open = append(open, c)
		} else if err := reader.Err(); err != nil {
			return err
		}
	}
	for heap.Init(&open); len(open) > 0; {
		c := open[0]
		if err := use(c.key, c.row); err != nil {
			return err
		}
		if len(c.block) == 0 && s.env.Context.Err() != nil {
			return s.env.Context.Err()
		}
		if c.next() {
			heap.Fix(&open, 0)
		} else if heap.Pop(&open); c.reader.Err() != nil {
			return c.reader.Err()
		}
	}
	return nil
}

func (s *sorter) Save(w *operator.Writer) error {
	defer w.Int(0)
	if err := s.Spill(); err != nil {
		return err
	}
	return s.merge(s.runs, func(key, row []byte) error {
		w.Int(1)
		w.Bytes(key)
		w.Bytes(row)
		return nil
	})
}

func (s *sorter) Restore(r *operator.Reader) error {
	for r.Int() != 0 {
		if s.entries = append(s.entries, entry{ref: s.arena.Add(r.Bytes(), r.Bytes())}); s.Memory() > max(s.env.MemoryLimit/2, runBlock) {
			if err := s.Spill(); err != nil {
				return err
			}
		}
	}
	return r.Err()
}

func (s *sorter) Close() error {
	runs := s.runs
	s.arena, s.entries, s.runs = rowstore.Arena{}, nil, nil
	return closeRuns(runs)
}

func closeRuns(runs []run) (err error) {
	for _, r := range runs {
		err = errors.Join(err, r.Close())
	}
	return err
}

// cursor is the next record of a run.
type cursor struct {
	reader          *operator.Reader
	place           int
	block, key, row []byte
}

func (c *cursor) next() bool {
	if len(c.block) == 0 && c.reader.More() {
		c.block = c.reader.Bytes()
	}
	if len(c.block) == 0 || c.reader.Err() != nil {
		return false
	}
	c.key, c.row = c.field(), c.field()
	return true
}

func (c *cursor) field() (field []byte) {
	n, size := binary.Uvarint(c.block)
	field, c.block = c.block[size:][:n], c.block[size+int(n):]
	return field
}

// cursors is a heap, in which the earlier run wins a tie.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursors) Less(i, j int) bool {
	order := bytes.Compare(h[i].key, h[j].key)
	return order < 0 || order == 0 && h[i].place < h[j].place
}

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
