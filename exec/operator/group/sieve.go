package group

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// sieve does DISTINCT for the calls that have the same arguments. Its keys are the group's followed by the arguments,
// so the values of even a single group can move to disk one by one.
type sieve struct {
	env *operator.Env
	// columns and types are those of a key that is spelled out. The first keys of them are the group's.
	columns []int
	types   []*types.Type
	keys    int
	// numbered says that the group's id, or its band, stands in for its columns, which it can until groups expire or leave memory.
	// Workers read it.
	numbered atomic.Bool

	seen        *state.Keyed
	tallies     *tallies
	lanes       []lane
	ids, firsts []int32
	spilled     *spilledValues
}

// lane is one call's view of a sieve.
type lane struct {
	filter plan.Optional
	// slot is the place of its tally, or none if every new key passes.
	slot int
	// passes lists the rows of the last batch that were the first of their key to come, or the last to go.
	passes []int32
}

// addSieves takes DISTINCT out of the calls. Those that keep their rows anyway are left to do it themselves.
func addSieves(env *operator.Env, calls []call, keys []int, input []*types.Type) []*sieve {
	var sieves []*sieve
	for i := range calls {
		c := &calls[i]
		if !c.options.Distinct || c.function.SeesOrder() {
			continue
		}
		columns := slices.Concat(keys, c.columns)
		at := slices.IndexFunc(sieves, func(s *sieve) bool { return slices.Equal(s.columns, columns) })
		if at < 0 {
			s := &sieve{env: env, columns: columns, types: operator.TypesAt(input, columns), keys: len(keys), tallies: &tallies{retracts: c.options.Retracts}}
			s.open(len(keys) > 0 && (!env.Follow || env.Settings.StateTTL == 0))
			at, sieves = len(sieves), append(sieves, s)
		}
		s, slot := sieves[at], none
		if c.options.Retracts || c.filter.Set {
			slot = s.tallies.stride
			s.tallies.stride++
		}
		c.sieve, c.lane, c.options.Distinct = s, len(s.lanes), false
		s.lanes = append(s.lanes, lane{filter: c.filter, slot: slot})
	}
	return sieves
}

// open gives the sieve a new, empty table.
func (s *sieve) open(numbered bool) {
	key := s.types
	if s.numbered.Store(numbered); numbered {
		key = s.numberedTypes()
	}
	s.tallies = &tallies{retracts: s.tallies.retracts, stride: s.tallies.stride, banded: numbered && !s.tallies.retracts}
	s.seen = state.NewKeyed(s.env, key, s.tallies, true)
}

func (s *sieve) numberedTypes() []*types.Type {
	return append([]*types.Type{types.Integer}, s.types[s.keys:]...)
}

// sift sets the passes of every lane. It needs the group of each row if the keys are numbered.
func (s *sieve) sift(keys *state.Keys, groups []int32, rows *vec.Batch) (err error) {
	if s.ids, err = s.seen.Insert(keys, s.ids); err != nil {
		return err
	}
	s.tallies.grow(s.seen.IDs())
	firsts := s.seen.Added()
	if s.tallies.banded {
		s.firsts = s.tallies.join(s.firsts, s.ids, groups)
		firsts = s.firsts
	}
	for l := range s.lanes {
		lane := &s.lanes[l]
		switch {
		case lane.slot == none:
			lane.passes = append(lane.passes[:0], firsts...)
		case lane.filter.Set:
			lane.passes = s.tallies.note(trueRows(lane.passes, rows.Cols[lane.filter.Column], 0, rows.Len), s.ids, groups, lane.slot, rows)
		default:
			lane.passes = s.tallies.note(state.Sequence(lane.passes, 0, rows.Len), s.ids, groups, lane.slot, rows)
		}
		if s.spilled != nil {
			lane.passes = lane.passes[:0]
		}
	}
	for row := range rows.Ops {
		if id := s.ids[row]; s.tallies.retracts && s.seen.Has(id) && s.tallies.isZero(id) {
			s.seen.Delete(id)
		}
	}
	return nil
}

// copyNumbered spells out the keys of a numbered table and adds them. It calls drain whenever they take over limit bytes.
func (s *sieve) copyNumbered(from *state.Table, tallies *tallies, groups *state.Table, limit int64, drain func() error) error {
	block, keys := vec.NewBatch(s.types), state.NewKeys(s.types)
	var ids, owners []int32
	shift := tallies.shift()
	for next := int32(0); int(next) < from.IDs(); {
		for ids, owners = ids[:0], owners[:0]; int(next) < from.IDs() && len(ids) < vec.BatchRows; next++ {
			for left := tallies.membersOf(next); left != 0 && from.Has(next); left &= left - 1 {
				ids, owners = append(ids, next), append(owners, int32(from.Int(next, 0))<<shift|int32(bits.TrailingZeros16(uint16(left))))
			}
		}
		block.Reset()
		groups.AppendKeys(block.Cols, owners)
		for c, col := range block.Cols[s.keys:] {
			from.AppendColumn(col, 1+c, ids)
		}
		keys.Load(block.Cols, len(ids))
		s.ids = s.seen.Table.Insert(keys, s.ids)
		s.tallies.grow(s.seen.IDs())
		for i, id := range s.ids {
			for slot := range tallies.stride {
				s.tallies.set(id, slot, tallies.get(ids[i], slot, int(owners[i])&(1<<shift-1)))
			}
		}
		if s.seen.Memory() > limit {
			if err := drain(); err != nil {
				return err
			}
		}
	}
	return nil
}

// save writes the keys, always spelled out.
func (s *sieve) save(w *operator.Writer, groups *state.Table) error {
	if !s.numbered.Load() {
		return s.seen.Save(w)
	}
	part := &sieve{env: s.env, types: s.types, keys: s.keys, tallies: s.tallies}
	part.open(false)
	if err := part.copyNumbered(s.seen.Table, s.tallies, groups, 0, func() error {
		part.seen.SavePart(w)
		part.seen.Reset()
		return nil
	}); err != nil {
		return err
	}
	return part.seen.Save(w)
}

// sieveKeys packs the keys of a batch for a sieve, as far as a worker can.
type sieveKeys struct {
	of                *sieve
	spelled, numbered *state.Keys
	cols              []*vec.Vector
	// wasNumbered is what the sieve was when the batch was loaded.
	wasNumbered bool
}

func (s *sieve) newKeys() sieveKeys {
	return sieveKeys{of: s, spelled: state.NewKeys(s.types), numbered: state.NewKeys(s.numberedTypes())}
}

func (k *sieveKeys) load(rows *vec.Batch) {
	k.cols = rows.Pick(k.cols, k.of.columns)
	if k.wasNumbered = k.of.numbered.Load(); k.wasNumbered {
		k.numbered.LoadUnnumbered(k.cols[k.of.keys:], rows.Len)
	} else {
		k.spelled.Load(k.cols, rows.Len)
	}
}

func (k *sieveKeys) spelledOut(rows *vec.Batch) *state.Keys {
	if k.wasNumbered {
		k.load(rows)
	}
	return k.spelled
}

func (k *sieveKeys) numberedBy(groups []int32) *state.Keys {
	k.numbered.Number(groups, k.of.tallies.shift())
	return k.numbered
}
