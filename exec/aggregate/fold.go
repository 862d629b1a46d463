package aggregate

import (
	"encoding/binary"
	"unsafe"

	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// nullFilter leaves out the rows in which certain arguments are NULL.
type nullFilter struct {
	// from and to are the range of arguments that must have a value.
	from, to int
	masked   []int32
}

// apply returns groups, with -1 for each row that is left out.
func (n *nullFilter) apply(groups []int32, args []*vec.Vector, first int) []int32 {
	copied := false
	for _, arg := range args[n.from:n.to] {
		if len(arg.Nulls) <= first {
			continue
		}
		if !copied {
			n.masked = append(n.masked[:0], groups...)
			groups, copied = n.masked, true
		}
		for i, null := range arg.Nulls[first:min(len(arg.Nulls), first+len(groups))] {
			if null {
				groups[i] = -1
			}
		}
	}
	return groups
}

// fold is an accumulator whose state for a group is one value, with no pointers, that starts as zero.
type fold[S any] struct {
	states []S
	nulls  nullFilter
	// update applies rows, with a sign of 1 to add them and -1 to retract them. It skips negative groups.
	update func(states []S, groups []int32, args []*vec.Vector, first int, sign int64)
	merge  func(into, from *S)
	result func(out *vec.Vector, s *S) error
}

func (a *fold[S]) Grow(n int) { a.states = state.Grown(a.states, n) }

func (a *fold[S]) Add(groups []int32, args []*vec.Vector, first int) error {
	state.PrefetchEach(a.states, groups)
	a.update(a.states, a.nulls.apply(groups, args, first), args, first, 1)
	return nil
}

func (a *fold[S]) Retract(groups []int32, args []*vec.Vector, first int) error {
	a.update(a.states, a.nulls.apply(groups, args, first), args, first, -1)
	return nil
}

func (a *fold[S]) Merge(groups []int32, src Accumulator, from []int32) error {
	states := same(a, src).states
	state.PrefetchEach(a.states, groups)
	for i, g := range groups {
		if g >= 0 {
			a.merge(&a.states[g], &states[from[i]])
		}
	}
	return nil
}

// same returns src as the type of the accumulator that it is being merged into.
func same[A Accumulator](_ A, src Accumulator) A {
	typed, _ := src.(A)
	return typed
}

func (a *fold[S]) Reset(groups []int32) {
	var empty S
	for _, g := range groups {
		a.states[g] = empty
	}
}

func (a *fold[S]) Result(out *vec.Vector, groups []int32) error {
	state.PrefetchEach(a.states, groups)
	for _, g := range groups {
		if err := a.result(out, &a.states[g]); err != nil {
			return err
		}
	}
	return nil
}

func (a *fold[S]) Encode(dst []byte, group int32) []byte { return encodePlain(dst, &a.states[group]) }

func (a *fold[S]) Decode(group int32, src []byte) ([]byte, error) {
	d := decoder{rest: src}
	decodePlain(&d, &a.states[group])
	return d.rest, d.err
}

func (a *fold[S]) Memory() int64 { return sliceBytes(a.states) }

func sliceBytes[T any](s []T) int64 {
	var element T
	return int64(cap(s)) * int64(unsafe.Sizeof(element))
}

// wordsOf returns the memory of a value that is made of 64-bit numbers only.
func wordsOf[S any](s *S) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(s)), unsafe.Sizeof(*s)/8)
}

func encodePlain[S any](dst []byte, s *S) []byte {
	for _, word := range wordsOf(s) {
		dst = binary.AppendVarint(dst, word)
	}
	return dst
}

func decodePlain[S any](d *decoder, s *S) {
	words := wordsOf(s)
	for i := range words {
		words[i] = d.int()
	}
}

func encodePlains[S any](dst []byte, values []S) []byte {
	dst = binary.AppendVarint(dst, int64(len(values)))
	for i := range values {
		dst = encodePlain(dst, &values[i])
	}
	return dst
}

func decodePlains[S any](d *decoder) []S {
	values := make([]S, d.count())
	for i := range values {
		decodePlain(d, &values[i])
	}
	return values
}

func encodeBytes(dst, b []byte) []byte { return append(binary.AppendVarint(dst, int64(len(b))), b...) }

// decoder reads stored state. After the first error it yields zeros.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) int() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.rest, d.err = nil, vec.ErrCorrupt
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// count reads the number of things that follow, each of which takes at least a byte.
func (d *decoder) count() int {
	n := d.int()
	if n < 0 || n > int64(len(d.rest)) {
		d.rest, d.err = nil, vec.ErrCorrupt
		return 0
	}
	return int(n)
}

// bytes returns part of the source.
func (d *decoder) bytes() []byte {
	n := d.count()
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

// appendFloat appends x to a REAL or DOUBLE column.
func appendFloat(out *vec.Vector, x float64) {
	if out.Type.Kind == types.KindReal {
		x = float64(float32(x))
	}
	out.AppendFloat(x)
}
