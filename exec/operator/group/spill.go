package group

import (
	"errors"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// minSpillBudget keeps a tiny memory limit from splitting files that are already small.
const minSpillBudget = 1 << 20

// spillBudget returns how much may be read back from disk at once.
func (a *Aggregate) spillBudget() int64 { return max(a.env.MemoryLimit/2, minSpillBudget) }

// spilledGroups is the groups that a snapshot has moved to disk. A key may be there several times, with the state of
// successive parts of the input. Each has an ordinal, its place in the order first seen, which the result keeps.
type spilledGroups struct {
	files *state.Partitions
	// next is the ordinal of the group in memory whose id is zero. Those below emitted have been passed on already.
	next, emitted int64
}

// groupSet is groups in memory. Their ids, and the ordinals if there are any, rise in the order first seen.
type groupSet struct {
	table   *state.Table
	totals  *accumulators
	ordinal func(id int32) int64
}

func withOrdinal(columns []*types.Type) *vec.Batch {
	return vec.NewBatch(append([]*types.Type{types.BigInt}, columns...))
}

// start resets block to the ordinals and keys of some groups.
func (s groupSet) start(block *vec.Batch, ids []int32) {
	block.Reset()
	for _, id := range ids {
		block.Cols[0].AppendInt(s.ordinal(id))
	}
	s.table.AppendKeys(block.Cols[1:], ids)
	block.Len = len(ids)
}

// write appends the groups to files, in blocks of keys that are each followed by their state.
func (s groupSet) write(files *state.Partitions) error {
	var ids [state.Fanout][]int32
	var encoded []byte
	block := withOrdinal(s.table.Types())
	writeBlock := func(f int) {
		s.start(block, ids[f])
		encoded = encoded[:0]
		for _, id := range ids[f] {
			encoded = s.totals.encode(encoded, id)
		}
		files.Files[f].Batch(block)
		files.Files[f].Bytes(encoded)
		ids[f] = ids[f][:0]
	}
	for id := range int32(s.table.IDs()) {
		f := files.Of(s.table.Hash(id))
		if ids[f] = append(ids[f], id); len(ids[f]) == vec.BatchRows/4 {
			writeBlock(f)
		}
	}
	var err error
	for f, file := range files.Files {
		if len(ids[f]) > 0 {
			writeBlock(f)
		}
		if err == nil {
			err = file.Flush()
		}
	}
	return err
}

func (a *Aggregate) spillGroups() (err error) {
	spilled := &a.spilled
	if a.groups.Len() == 0 {
		return nil
	}
	if spilled.files == nil {
		if spilled.files, err = state.NewPartitions(a.env, 0); err != nil {
			return err
		}
		if a.mode == atOnce {
			spilled.emitted = int64(a.groups.IDs())
		}
	}
	err = groupSet{a.groups.Table, a.totals, func(id int32) int64 { return spilled.next + int64(id) }}.write(spilled.files)
	spilled.next += int64(a.groups.IDs())
	a.groups.Clear()
	return err
}

func (a *Aggregate) emitSpilled() error {
	if err := a.spillGroups(); err != nil {
		return err
	}
	for _, s := range a.sieves {
		s.seen.Clear()
	}
	return a.finishFiles(a.spilled.files, newStateMerger(a.groups.Types(), a.totals), func(rows *vec.Batch) error {
		return a.out.emit(&vec.Batch{Cols: rows.Cols[1:], Len: rows.Len})
	})
}

// finishFiles emits the results of the groups in files, in order, with their ordinals first.
func (a *Aggregate) finishFiles(files *state.Partitions, m *stateMerger, emit operator.Emit) (err error) {
	results, err := state.NewPartitions(a.env, files.Level)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, results.Close()) }()
	for f, file := range files.Files {
		err := a.finishFile(file, files.Level, m, func(rows *vec.Batch) error {
			results.Files[f].Batch(rows)
			return a.env.Context.Err()
		})
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return mergeByOrdinal(results.Files[:], a.out.Types(), emit)
}

// finishFile merges the states of each key in a file, splitting it further if they do not fit in memory.
func (a *Aggregate) finishFile(file *state.File, level int, m *stateMerger, emit operator.Emit) (err error) {
	r, err := file.Reader()
	if err != nil {
		return err
	}
	var deeper *state.Partitions
	defer func() { err = errors.Join(err, deeper.Close()) }()
	budget := a.spillBudget()
	m.empty(budget)
	for r.More() {
		if err := errors.Join(m.read(r), a.env.Context.Err()); err != nil {
			return err
		}
		if m.memory() < budget || m.table.Len() < state.Fanout || level == state.MaxLevel {
			continue
		}
		if deeper == nil {
			if deeper, err = state.NewPartitions(a.env, level+1); err != nil {
				return err
			}
		}
		if err := m.write(deeper); err != nil {
			return err
		}
		m.empty(budget)
	}
	switch {
	case r.Err() != nil:
		return r.Err()
	case deeper == nil:
		return m.emitResults(withOrdinal(a.out.Types()), a.spilled.emitted, emit)
	}
	if err := m.write(deeper); err != nil {
		return err
	}
	return a.finishFiles(deeper, m, emit)
}

// stateMerger reads spilled groups back.
type stateMerger struct {
	groupSet
	ordinals    []int64
	block       *vec.Batch
	keys        *state.Keys
	decoded     *accumulators
	ids, places []int32
}

func newStateMerger(keys []*types.Type, like *accumulators) *stateMerger {
	m := &stateMerger{block: withOrdinal(keys), keys: state.NewKeys(keys), decoded: like.fresh()}
	m.groupSet = groupSet{state.NewTable(keys), like.fresh(), func(id int32) int64 { return m.ordinals[id] }}
	return m
}

func (m *stateMerger) memory() int64 { return m.table.Memory() + m.totals.memory() }

// empty forgets the groups. It keeps their memory for the next file, unless that is over a budget.
func (m *stateMerger) empty(budget int64) {
	if m.memory() >= budget {
		m.table, m.totals = state.NewTable(m.table.Types()), m.totals.fresh()
	}
	m.ids, m.ordinals = state.Sequence(m.ids, 0, m.table.IDs()), m.ordinals[:0]
	m.totals.reset(m.ids)
	m.table.Reset()
}

func (m *stateMerger) read(r *operator.Reader) (err error) {
	m.block.Reset()
	r.Batch(m.block)
	encoded := r.Bytes()
	if r.Err() != nil {
		return r.Err()
	}
	m.keys.Load(m.block.Cols[1:], m.block.Len)
	m.ids = m.table.Insert(m.keys, m.ids)
	for _, row := range m.table.Added() {
		m.ordinals = append(m.ordinals, m.block.Cols[0].Ints[row])
	}
	m.decoded.reset(m.places)
	m.places = state.Sequence(m.places, 0, m.block.Len)
	for _, place := range m.places {
		if encoded, err = m.decoded.decode(place, encoded); err != nil {
			return err
		}
	}
	m.totals.grow(m.table.IDs())
	return m.totals.merge(m.ids, m.decoded, m.places)
}

// emitResults emits the groups from an ordinal on.
func (m *stateMerger) emitResults(block *vec.Batch, from int64, emit operator.Emit) error {
	first, _ := slices.BinarySearch(m.ordinals, from)
	for ids := range slices.Chunk(state.Sequence(nil, first, len(m.ordinals)), vec.BatchRows/4) {
		m.start(block, ids)
		if err := m.totals.results(block.Cols, ids); err != nil {
			return err
		}
		if err := emit(block); err != nil {
			return err
		}
	}
	return nil
}
