package group

import (
	"errors"
	"slices"

	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// spilledValues is the keys that a snapshot's sieve has moved to files, each with a flag for every lane that has a count.
// From the first spill on the sieve cannot tell which keys are new, so it passes nothing until they are read back.
type spilledValues struct {
	*state.Partitions
	// bytes estimates the memory that the keys of each file need.
	bytes [state.Fanout]int64
	picks [state.Fanout][]int32
	part  *vec.Batch
}

func (s *sieve) newBlock() *vec.Batch {
	return vec.NewBatch(slices.Concat(s.types, slices.Repeat([]*types.Type{types.Boolean}, s.tallies.stride)))
}

func (s *sieve) newFiles(level int) (*spilledValues, error) {
	files, err := state.NewPartitions(s.env, level)
	if err != nil {
		return nil, err
	}
	return &spilledValues{Partitions: files, part: s.newBlock()}, nil
}

// write shares out a block. Each part is stored after two numbers: whether its keys have passed, and their size.
func (v *spilledValues) write(block *vec.Batch, hashes []uint64, passed, keyBytes int64) {
	for row, hash := range hashes {
		v.picks[v.Of(hash)] = append(v.picks[v.Of(hash)], int32(row))
	}
	for f, file := range v.Files {
		if v.part.Gather(block, v.picks[f]); v.part.Len > 0 {
			file.Int(passed)
			file.Int(keyBytes)
			file.Batch(v.part)
		}
		v.bytes[f], v.picks[f] = v.bytes[f]+keyBytes*int64(v.part.Len), v.picks[f][:0]
	}
}

// spill moves the keys to disk, after which they no longer depend on the ids of groups.
func (s *sieve) spill(groups *state.Table) error {
	var passed int64
	if s.spilled == nil {
		passed = 1
	}
	toDisk := func() error { return s.writeFiles(passed) }
	if s.env.Follow {
		toDisk = func() error { return s.seen.Spill() }
	}
	if s.numbered.Load() {
		table, tallies := s.seen.Table, s.tallies
		s.open(false)
		if err := s.copyNumbered(table, tallies, groups, max(s.env.MemoryLimit/8, minSpillBudget), toDisk); err != nil {
			return err
		}
	}
	return toDisk()
}

// writeFiles empties the sieve of a snapshot into its files.
func (s *sieve) writeFiles(passed int64) (err error) {
	if s.seen.Len() == 0 {
		return nil
	}
	if s.spilled == nil {
		if s.spilled, err = s.newFiles(0); err != nil {
			return err
		}
	}
	block, keyBytes := s.newBlock(), s.seen.Memory()/int64(s.seen.Len())
	var hashes []uint64
	for from := 0; from < s.seen.IDs(); from += state.Fanout * vec.BatchRows / 4 {
		s.ids = state.Sequence(s.ids, from, min(from+state.Fanout*vec.BatchRows/4, s.seen.IDs()))
		block.Reset()
		s.seen.AppendKeys(block.Cols, s.ids)
		block.Len, hashes = len(s.ids), hashes[:0]
		for _, id := range s.ids {
			hashes = append(hashes, s.seen.Hash(id))
			for slot := range s.tallies.stride {
				block.Cols[len(s.columns)+slot].AppendBool(s.tallies.get(id, slot, 0) > 0)
			}
		}
		s.spilled.write(block, hashes, passed, keyBytes)
	}
	s.seen.Clear()
	for _, file := range s.spilled.Files {
		if err := file.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// finishSieve gives the calls the values that their sieve held back.
func (a *Aggregate) finishSieve(s *sieve) error {
	if err := s.writeFiles(0); err != nil {
		return err
	}
	files := s.spilled
	s.spilled = nil
	return a.replayFiles(s, files)
}

// replayFiles reads each file back through the empty sieve, first splitting one that might not fit. It closes the files.
func (a *Aggregate) replayFiles(s *sieve, files *spilledValues) (err error) {
	defer func() { err = errors.Join(err, files.Close()) }()
	for f, file := range files.Files {
		var deeper *spilledValues
		if files.bytes[f] > a.spillBudget() && files.Level < state.MaxLevel {
			if deeper, err = s.newFiles(files.Level + 1); err != nil {
				return err
			}
		}
		err := errors.Join(a.replayFile(s, file, deeper), file.Close())
		if s.seen.Clear(); deeper != nil && err == nil {
			err = a.replayFiles(s, deeper)
		} else if deeper != nil {
			err = errors.Join(err, deeper.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replayFile sifts a file's keys, or moves them to deeper if that is set.
func (a *Aggregate) replayFile(s *sieve, file *state.File, deeper *spilledValues) error {
	r, err := file.Reader()
	if err != nil {
		return err
	}
	block, keys := s.newBlock(), state.NewKeys(s.types)
	// rows shows the block's columns in the places that they have in the input.
	rows := &vec.Batch{Cols: make([]*vec.Vector, len(plan.Types(a.node.In[0])))}
	for _, lane := range s.lanes {
		if lane.filter.Set {
			rows.Cols[lane.filter.Column] = block.Cols[len(s.columns)+lane.slot]
		}
	}
	for c, column := range s.columns {
		rows.Cols[column] = block.Cols[c]
	}
	for r.More() && err == nil {
		passed, keyBytes := r.Int(), r.Int()
		block.Reset()
		if r.Batch(block); r.Err() != nil {
			break
		}
		keys.Load(block.Cols[:len(s.columns)], block.Len)
		if rows.Len = block.Len; deeper != nil {
			deeper.write(block, keys.Hashes, passed, keyBytes)
		} else if err = s.sift(keys, nil, rows); err == nil && passed == 0 {
			err = a.applySifted(s, rows)
		}
		err = errors.Join(err, a.env.Context.Err())
	}
	return errors.Join(err, r.Err())
}

func (a *Aggregate) applySifted(s *sieve, rows *vec.Batch) error {
	a.direct.keys.Load(rows.Pick(a.direct.cols, a.node.Keys), rows.Len)
	if err := a.find(a.direct.keys); err != nil {
		return err
	}
	for i, call := range a.totals.calls {
		if call.sieve == s {
			if err := a.totals.applyCall(i, a.ids, rows, 0); err != nil {
				return err
			}
		}
	}
	if a.groups.Memory() > a.spillBudget() {
		return a.spillGroups()
	}
	return nil
}
