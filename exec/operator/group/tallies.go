package group

import (
	"slices"

	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// tallies holds stride numbers of rows for each key of a sieve, and implements state.Payload. Unless rows can be
// retracted, all that matters is whether there have been any, which takes a byte.
type tallies struct {
	retracts bool
	stride   int
	counts   []int64
	marks    []uint8
}

func (t *tallies) grow(keys int) {
	if t.retracts {
		t.counts = state.Grown(t.counts, t.stride*keys)
	} else {
		t.marks = state.Grown(t.marks, t.stride*keys)
	}
}

func (t *tallies) get(id int32, slot int) int64 {
	if t.retracts {
		return t.counts[int(id)*t.stride+slot]
	}
	return int64(t.marks[int(id)*t.stride+slot])
}

func (t *tallies) set(id int32, slot int, count int64) {
	if t.retracts {
		t.counts[int(id)*t.stride+slot] = count
	} else {
		t.marks[int(id)*t.stride+slot] = uint8(min(count, 1))
	}
}

// isZero needs retracts.
func (t *tallies) isZero(id int32) bool {
	return slices.Max(t.counts[int(id)*t.stride:][:t.stride]) == 0
}

// note counts the chosen rows, whose keys are in ids. It returns, reusing chosen, those that take a tally from or to zero.
func (t *tallies) note(chosen, ids []int32, slot int, rows *vec.Batch) []int32 {
	n := 0
	if marks, stride := t.marks, t.stride; !t.retracts {
		for _, row := range chosen {
			mark := &marks[int(ids[row])*stride+slot]
			chosen[n] = row
			n, *mark = n+1-int(*mark), 1
		}
		return chosen[:n]
	}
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
		dst = appendInts(dst, t.get(id, slot))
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
func (t *tallies) Clear() { t.counts, t.marks = nil, nil }

// Memory implements state.Payload.
func (t *tallies) Memory() int64 { return int64(8*cap(t.counts) + cap(t.marks)) }
