package order

import (
	"cmp"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// sorter is a stable sort of rows, which writes sorted runs to disk when told to spill, and merges them.
type sorter struct {
	env     *operator.Env
	keys    []vec.SortKey
	columns []*types.Type
	format  *recordFormat
	pile    pile
	// runs are in the order of their rows' arrival.
	runs    []run
	encoded records
}

func newSorter(env *operator.Env, columns []*types.Type, keys []vec.SortKey) sorter {
	return sorter{env: env, keys: keys, columns: columns, format: newRecordFormat(columns, keys)}
}

// add takes the rows from first on.
func (s *sorter) add(rows *vec.Batch, first int) {
	for first < rows.Len {
		first = s.format.encode(&s.encoded, rows, first)
		s.pile.add(&s.encoded)
	}
}

func (s *sorter) isEmpty() bool { return s.pile.count+len(s.runs) == 0 }

// drain emits every row in order, and leaves the sorter empty.
func (s *sorter) drain(emit operator.Emit) error {
	err := s.each(emit)
	return cmp.Or(err, s.Close())
}

// each emits every row in order.
func (s *sorter) each(emit operator.Emit) error {
	if len(s.runs) > 0 {
		return s.eachMerged(emit)
	}
	return s.pile.inOrder(s.env.Workers, s.decode, func(b *bucket) error {
		for _, rows := range b.batches[:batchesFor(len(b.entries))] {
			if err := emit(rows); err != nil {
				return err
			}
		}
		return s.env.Context.Err()
	})
}

func batchesFor(rows int) int { return (rows + vec.BatchRows - 1) / vec.BatchRows }

// decode turns a bucket into batches of equal size.
func (s *sorter) decode(b *bucket) {
	b.decoder.recordFormat = s.format
	size, batches := len(b.entries), batchesFor(len(b.entries))
	for n := range batches {
		if n == len(b.batches) {
			b.batches = append(b.batches, vec.NewBatch(s.columns))
		}
		for _, e := range b.entries[n*size/batches : (n+1)*size/batches] {
			b.decoder.add(b.record(e))
		}
		b.decoder.decode(b.batches[n])
	}
}

func (s *sorter) eachMerged(emit operator.Emit) error {
	if err := s.Spill(); err != nil {
		return err
	}
	decoder, rows, size := recordDecoder{recordFormat: s.format}, vec.NewBatch(s.columns), 0
	send := func() error {
		if decoder.decode(rows); rows.Len == 0 {
			return nil
		}
		size = 0
		return emit(rows)
	}
	if err := s.merge(s.runs, func(key, rest []byte) error {
		decoder.add(key, rest)
		if size += len(key) + len(rest); size < batchBytes && len(decoder.keys) < vec.BatchRows {
			return nil
		}
		return send()
	}); err != nil {
		return err
	}
	return send()
}

func (s *sorter) Memory() int64 { return s.pile.memory() }

// Save writes each row after a one and its sort key, and then a zero.
func (s *sorter) Save(w *operator.Writer) error {
	defer w.Int(0)
	var encoded []byte
	return s.each(func(rows *vec.Batch) error {
		for i := range rows.Len {
			w.Int(1)
			encoded = vec.AppendSortKey(encoded[:0], s.keys, rows.Cols, i)
			w.Bytes(encoded)
			encoded = vec.EncodeRow(encoded[:0], rows.Cols, i)
			w.Bytes(encoded)
		}
		return nil
	})
}

func (s *sorter) Restore(r *operator.Reader) error {
	for row := vec.NewBatch(s.columns); r.Int() != 0; row.Reset() {
		r.Bytes()
		if _, err := vec.DecodeRow(row.Cols, r.Bytes()); err != nil {
			return cmp.Or(r.Err(), err)
		}
		row.Len = 1
		if s.add(row, 0); s.Memory() > max(s.env.MemoryLimit/2, runBlock) {
			if err := s.Spill(); err != nil {
				return err
			}
		}
	}
	return r.Err()
}

func (s *sorter) Close() error {
	runs := s.runs
	s.pile, s.runs = pile{}, nil
	return closeRuns(runs)
}
