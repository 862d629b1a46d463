package aggregate

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// preference is which of two values min, max and their kin keep. Both keep any number rather than NaN.
type preference struct {
	// key is the argument that is compared.
	key int
	// direction is 1 to prefer the least, -1 the greatest, and 0 the first.
	direction int
}

func preferenceOf(f *Function) preference {
	var p preference
	if strings.HasSuffix(f.Name, "_by") {
		p.key = 1
	}
	switch f.Name {
	case "min", "min_by":
		p.direction = 1
	case "max", "max_by":
		p.direction = -1
	}
	return p
}

// compare is negative if row i of a is preferred to row j of b.
func (p preference) compare(a *vec.Vector, i int, b *vec.Vector, j int) int {
	if p.direction < 0 && a.Layout == vec.Floats {
		return cmp.Compare(b.Floats[j], a.Floats[i])
	}
	return p.direction * vec.Compare(a, i, b, j)
}

type extreme[T int64 | float64] struct {
	seen  int64
	value T
}

func (s *extreme[T]) offer(x T, greatest bool) {
	if s.seen == 0 || greatest && x > s.value || !greatest && x < s.value || math.IsNaN(float64(s.value)) {
		*s = extreme[T]{1, x}
	}
}

func offerFloats(states []extreme[float64], groups []int32, values []float64, greatest bool) {
	for i, g := range groups {
		if g >= 0 {
			states[g].offer(values[i], greatest)
		}
	}
}

// offerInts is offer without its branches.
func offerInts(states []extreme[int64], groups []int32, values []int64, greatest bool) {
	var flip int64
	if greatest {
		flip = -1
	}
	for i, x := range values[:len(groups)] {
		if g := groups[i]; g >= 0 {
			s := &states[g]
			better := min(s.value^flip, x^flip) ^ flip
			if s.seen == 0 {
				better = x
			}
			*s = extreme[int64]{1, better}
		}
	}
}

func newNumberExtreme[T int64 | float64](f *Function, values func(*vec.Vector) *[]T, offerAll func([]extreme[T], []int32, []T, bool)) Accumulator {
	greatest := f.Name == "max"
	return &fold[extreme[T]]{
		nulls: nullFilter{to: 1},
		update: func(states []extreme[T], groups []int32, args []*vec.Vector, first int, _ int64) {
			offerAll(states, groups, (*values(args[0]))[first:], greatest)
		},
		merge: func(into, from *extreme[T]) {
			if from.seen != 0 {
				into.offer(from.value, greatest)
			}
		},
		result: func(out *vec.Vector, s *extreme[T]) error {
			if column := values(out); s.seen != 0 {
				*column = append(*column, s.value)
			} else {
				out.AppendNull()
			}
			return nil
		},
	}
}

// best keeps each group's preferred row, encoded. It cannot retract.
type best struct {
	preference
	rows  [][]byte
	held  int64
	nulls nullFilter
	// leader holds, for each group in contested, one more than its preferred row of the current call.
	leader    []int32
	contested []int32
	incumbent *vec.Batch
	merging   *vec.Batch
	targets   []int32
}

func newBest(f *Function) Accumulator {
	p := preferenceOf(f)
	return &best{preference: p, nulls: nullFilter{from: p.key, to: p.key + 1}, incumbent: vec.NewBatch(f.Args), merging: vec.NewBatch(f.Args)}
}

func (a *best) Grow(n int) { a.rows, a.leader = state.Grown(a.rows, n), state.Grown(a.leader, n) }

// Add first finds each group's preferred new row, so that it reads and writes a stored row at most once.
func (a *best) Add(groups []int32, args []*vec.Vector, first int) error {
	key := args[a.key]
	if a.key == 0 && a.direction != 0 && key.Layout == vec.Strs {
		a.addStrings(a.nulls.apply(groups, args, first), key, first)
		return nil
	}
	a.contested = a.contested[:0]
	for i, g := range a.nulls.apply(groups, args, first) {
		switch {
		case g < 0:
		case a.leader[g] == 0:
			a.leader[g], a.contested = int32(first+i+1), append(a.contested, g)
		case a.direction != 0 && a.compare(key, first+i, key, int(a.leader[g]-1)) < 0:
			a.leader[g] = int32(first + i + 1)
		}
	}
	a.incumbent.Reset()
	stored := a.incumbent.Cols[a.key]
	for _, g := range a.contested {
		row, old := int(a.leader[g]-1), a.rows[g]
		a.leader[g] = 0
		if len(old) > 0 {
			if a.direction == 0 {
				continue
			}
			if _, err := vec.DecodeRow(a.incumbent.Cols, old); err != nil {
				return err
			}
			if a.compare(key, row, stored, stored.Len()-1) >= 0 {
				continue
			}
		}
		a.rows[g] = vec.EncodeRow(old[:0], args[:a.key+1], row)
		a.held += int64(cap(a.rows[g]) - cap(old))
	}
	return nil
}

// addStrings compares with the stored rows as they are, since one that is a single string needs no decoding.
func (a *best) addStrings(groups []int32, values *vec.Vector, first int) {
	for i, value := range values.Strs[first:][:len(groups)] {
		g := groups[i]
		if g < 0 {
			continue
		}
		old := a.rows[g]
		if len(old) > 0 {
			header := 2 // the presence byte, and the length, which ends with a byte below 0x80
			for old[header-1] >= 0x80 {
				header++
			}
			if a.direction*strings.Compare(value, vec.String(old[header:])) >= 0 {
				continue
			}
		}
		a.rows[g] = vec.Encode(old[:0], values, first+i)
		a.held += int64(cap(a.rows[g]) - cap(old))
	}
}

func (a *best) Retract([]int32, []*vec.Vector, int) error {
	panic("aggregate: Retract needs Options.Retracts")
}

func (a *best) Merge(groups []int32, src Accumulator, from []int32) error {
	rows := same(a, src).rows
	a.merging.Reset()
	a.targets = a.targets[:0]
	for i, g := range groups {
		if row := rows[from[i]]; g >= 0 && len(row) > 0 {
			a.targets = append(a.targets, g)
			if _, err := vec.DecodeRow(a.merging.Cols, row); err != nil {
				return err
			}
		}
	}
	return a.Add(a.targets, a.merging.Cols, 0)
}

func (a *best) Reset(groups []int32) {
	for _, g := range groups {
		a.rows[g] = a.rows[g][:0]
	}
}

func (a *best) Result(out *vec.Vector, groups []int32) error {
	value := a.incumbent.Cols[:1]
	value[0].Reset()
	for _, g := range groups {
		if len(a.rows[g]) == 0 {
			value[0].AppendNull()
		} else if _, err := vec.DecodeRow(value, a.rows[g]); err != nil {
			return err
		}
	}
	out.AppendRange(value[0], 0, len(groups))
	return nil
}

func (a *best) Encode(dst []byte, group int32) []byte { return encodeBytes(dst, a.rows[group]) }

func (a *best) Decode(group int32, src []byte) ([]byte, error) {
	d, old := decoder{rest: src}, a.rows[group]
	a.rows[group] = slices.Clone(d.bytes())
	a.held += int64(cap(a.rows[group]) - cap(old))
	return d.rest, d.err
}

func (a *best) Memory() int64 { return sliceBytes(a.rows) + sliceBytes(a.leader) + a.held }
