package group

import (
	"slices"

	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// bandBits is how many of the low bits of a group's id are left out of a numbered key, if rows cannot be retracted.
// The groups of such a band share one key for a value, and each has a bit in its marks, so a value that a few groups
// have in common is stored once.
const bandBits = 4

// marks has a bit for each group of a band. A key that is spelled out is for the first.
type marks uint16

// tallies holds stride numbers of rows for each key of a sieve, and implements state.Payload. Unless rows can be
// retracted, all that matters is whether there have been any, which takes a bit.
type tallies struct {
	retracts bool
	stride   int
	counts   []int64
	marks    []marks
	// banded says that a key is for a band. Then members says which of its groups have had a row, in any lane or none.
	banded  bool
	members []marks
}

func (t *tallies) grow(keys int) {
	if t.retracts {
		t.counts = state.Grown(t.counts, t.stride*keys)
	} else {
		t.marks = state.Grown(t.marks, t.stride*keys)
	}
	if t.banded {
		t.members = state.Grown(t.members, keys)
	}
}

// shift returns how far the id of a group is shifted in a numbered key.
func (t *tallies) shift() int { return bandBits * oneIf(t.banded) }

// membersOf returns the groups of a key's band that have it. One that no row counts in may be left from a group that has gone.
func (t *tallies) membersOf(id int32) marks {
	if t.banded {
		return t.members[id]
	}
	return marks(oneIf(!t.isZero(id)))
}

func (t *tallies) get(id int32, slot, member int) int64 {
	if t.retracts {
		return t.counts[int(id)*t.stride+slot]
	}
	return int64(t.marks[int(id)*t.stride+slot] >> member & 1)
}

// set is for a key that is spelled out.
func (t *tallies) set(id int32, slot int, count int64) {
	if t.retracts {
		t.counts[int(id)*t.stride+slot] = count
	} else {
		t.marks[int(id)*t.stride+slot] = marks(min(count, 1))
	}
}

// isZero needs retracts.
func (t *tallies) isZero(id int32) bool {
	return slices.Max(t.counts[int(id)*t.stride:][:t.stride]) == 0
}

func markOf(group int32) marks { return 1 << (group & (1<<bandBits - 1)) }

// join notes the group of each row among the members of its key. It lists the rows that were the first, reusing firsts.
func (t *tallies) join(firsts, ids, groups []int32) []int32 {
	members, n := t.members, 0
	firsts, groups = state.Sized(firsts, len(ids)), groups[:len(ids)]
	state.PrefetchEach(members, ids)
	for row, id := range ids {
		firsts[n] = int32(row)
		n += members[id].add(markOf(groups[row]))
	}
	return firsts[:n]
}

// add returns 1 if the mark is new.
func (m *marks) add(mark marks) int {
	had := *m
	*m = had | mark
	return oneIf(had&mark == 0)
}

// note counts the chosen rows, whose keys are in ids. It returns, reusing chosen, those that take a tally from or to zero.
// It needs their groups if keys are banded.
func (t *tallies) note(chosen, ids, groups []int32, slot int, rows *vec.Batch) []int32 {
	if all, stride, n := t.marks, t.stride, 0; !t.retracts {
		for _, row := range chosen {
			mark := marks(1)
			if groups != nil {
				mark = markOf(groups[row])
			}
			chosen[n] = row
			n += all[int(ids[row])*stride+slot].add(mark)
		}
		return chosen[:n]
	}
	n := 0
	for _, row := range chosen {
		chosen[n] = row
		if count := &t.counts[int(ids[row])*t.stride+slot]; !rows.Op(int(row)).Retracts() {
			*count++
			n += oneIf(*count == 1)
		} else if *count > 0 {
			*count--
			n += oneIf(*count == 0)
		}
	}
	return chosen[:n]
}

// Encode implements state.Payload.
func (t *tallies) Encode(dst []byte, id int32) []byte {
	for slot := range t.stride {
		dst = appendInts(dst, t.get(id, slot, 0))
	}
	return dst
}

// Decode implements state.Payload.
func (t *tallies) Decode(id int32, src []byte) (err error) {
	t.grow(int(id) + 1)
	for slot := 0; slot < t.stride && err == nil; slot++ {
		var count int64
		src, err = readInts(src, &count)
		t.set(id, slot, count)
	}
	return err
}

// Free implements state.Payload.
func (t *tallies) Free(id int32) {
	for slot := range t.stride {
		t.set(id, slot, 0)
	}
}

// Clear implements state.Payload.
func (t *tallies) Clear() { t.counts, t.marks, t.members = nil, nil, nil }

// Memory implements state.Payload.
func (t *tallies) Memory() int64 { return int64(8*cap(t.counts) + 2*(cap(t.marks)+cap(t.members))) }
