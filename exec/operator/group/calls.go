// Package group holds the operators that group rows: GROUP BY and DISTINCT, and the time windows with their aggregates.
package group

import (
	"encoding/binary"
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// none is no group, row or key.
const none = -1

// call is one aggregate of a node.
type call struct {
	function *aggregate.Function
	options  aggregate.Options
	// columns are the input columns of the arguments, then of the ORDER BY terms.
	columns []int
	filter  plan.Optional
	// sieve, if set, does the work of DISTINCT and FILTER, and lane is the call's place in it.
	sieve *sieve
	lane  int
}

func newCalls(planned []plan.Call, input []*types.Type, retracts bool) []call {
	calls := make([]call, len(planned))
	for i, p := range planned {
		columns, options := p.Inputs(input)
		options.Retracts = retracts
		calls[i] = call{function: p.Func, options: options, columns: columns, filter: p.Filter}
	}
	return calls
}

// accumulators is the state of all of a node's calls, for groups numbered from zero.
type accumulators struct {
	calls []call
	each  []aggregate.Accumulator
	// rows counts each group's rows. It is kept only if they can be retracted.
	rows     []int64
	retracts bool

	args                   []*vec.Vector
	kept, selected, passes []int32
	// passed has, for each call that leaves rows out, the arguments of the others.
	passed []*vec.Batch
}

func newAccumulators(calls []call, retracts bool) *accumulators {
	a := &accumulators{calls: calls, retracts: retracts, passed: make([]*vec.Batch, len(calls))}
	for _, c := range calls {
		a.each = append(a.each, c.newAccumulator())
	}
	return a
}

// fresh returns accumulators of the same kind with no groups.
func (a *accumulators) fresh() *accumulators { return newAccumulators(a.calls, a.retracts) }

func (a *accumulators) grow(groups int) {
	for _, each := range a.each {
		each.Grow(groups)
	}
	if a.retracts {
		a.rows = state.Grown(a.rows, groups)
	}
}

// isEmpty reports whether every row of a group has been retracted.
func (a *accumulators) isEmpty(group int32) bool { return a.retracts && a.rows[group] == 0 }

// apply adds or retracts row first+i in groups[i], unless that is none.
func (a *accumulators) apply(groups []int32, rows *vec.Batch, first int) error {
	if a.retracts {
		groups = a.count(groups, rows, first)
	}
	for c := range a.calls {
		if err := a.applyCall(c, groups, rows, first); err != nil {
			return err
		}
	}
	return nil
}

// count updates the numbers of rows. It leaves out retractions from empty groups, whose rows must have expired.
func (a *accumulators) count(groups []int32, rows *vec.Batch, first int) []int32 {
	a.kept = append(a.kept[:0], groups...)
	for i, g := range groups {
		switch {
		case g == none:
		case !rows.Op(first + i).Retracts():
			a.rows[g]++
		case a.rows[g] > 0:
			a.rows[g]--
		default:
			a.kept[i] = none
		}
	}
	return a.kept
}

func (a *accumulators) applyCall(c int, groups []int32, rows *vec.Batch, first int) error {
	call, target := &a.calls[c], a.each[c]
	a.args = rows.Pick(a.args, call.columns)
	if call.sieve != nil || call.filter.Set {
		groups, rows = a.admitted(c, groups, rows, first)
		a.args, first = append(a.args[:0], rows.Cols...), 0
	}
	if !a.retracts || len(rows.Ops) <= first {
		return target.Add(groups, a.args, first)
	}
	if call.function.SeesOrder() {
		return a.applyInOrder(target, groups, rows, first)
	}
	// A retraction follows its row, so all additions may go first.
	if err := target.Add(a.ofKind(groups, rows, first, false), a.args, first); err != nil {
		return err
	}
	return target.Retract(a.ofKind(groups, rows, first, true), a.args, first)
}

func (a *accumulators) applyInOrder(target aggregate.Accumulator, groups []int32, rows *vec.Batch, first int) error {
	for len(groups) > 0 {
		retracts, n := rows.Op(first).Retracts(), 1
		for n < len(groups) && rows.Op(first+n).Retracts() == retracts {
			n++
		}
		change := target.Add
		if retracts {
			change = target.Retract
		}
		if err := change(groups[:n], a.args, first); err != nil {
			return err
		}
		groups, first = groups[n:], first+n
	}
	return nil
}

// admitted returns the groups and the arguments of the rows that a call's FILTER or sieve lets through.
func (a *accumulators) admitted(c int, groups []int32, rows *vec.Batch, first int) ([]int32, *vec.Batch) {
	call, end := &a.calls[c], first+len(groups)
	if call.sieve != nil {
		passes := call.sieve.lanes[call.lane].passes
		from, _ := slices.BinarySearch(passes, int32(first))
		to, _ := slices.BinarySearch(passes, int32(end))
		a.passes = append(a.passes[:0], passes[from:to]...)
	} else {
		a.passes = trueRows(a.passes, rows.Cols[call.filter.Column], first, end)
	}
	args := &vec.Batch{Cols: a.args, Ops: rows.Ops}
	if a.passed[c] == nil {
		a.passed[c] = vec.NewBatch(args.Types())
	}
	a.passed[c].Gather(args, a.passes)
	passes := a.passes
	for i, row := range passes {
		passes[i] = groups[int(row)-first]
	}
	return passes, a.passed[c]
}

// trueRows lists the rows from from up to to in which a condition holds, reusing rows.
func trueRows(rows []int32, condition *vec.Vector, from, to int) []int32 {
	rows = state.Sized(rows, to-from)
	n := 0
	for i, holds := range condition.Bools[from:to] {
		rows[n] = int32(from + i)
		n += oneIf(holds)
	}
	if condition.MayHaveNulls() {
		return slices.DeleteFunc(rows[:n], func(row int32) bool { return condition.IsNull(int(row)) })
	}
	return rows[:n]
}

// oneIf compiles to no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// ofKind returns groups, with none for the additions or else for the retractions.
func (a *accumulators) ofKind(groups []int32, rows *vec.Batch, first int, retractions bool) []int32 {
	a.selected = state.Sized(a.selected, len(groups))
	for i, g := range groups {
		if rows.Op(first+i).Retracts() != retractions {
			g = none
		}
		a.selected[i] = g
	}
	return a.selected
}

// merge adds src's group from[i] to groups[i].
func (a *accumulators) merge(groups []int32, src *accumulators, from []int32) error {
	for c, each := range a.each {
		if err := each.Merge(groups, src.each[c], from); err != nil {
			return err
		}
	}
	if a.retracts {
		for i, g := range groups {
			a.rows[g] += src.rows[from[i]]
		}
	}
	return nil
}

func (a *accumulators) reset(groups []int32) {
	for _, each := range a.each {
		each.Reset(groups)
	}
	if a.retracts {
		for _, g := range groups {
			a.rows[g] = 0
		}
	}
}

// results appends each group's values to the last columns of out.
func (a *accumulators) results(out []*vec.Vector, groups []int32) error {
	out = out[len(out)-len(a.each):]
	for c, each := range a.each {
		if err := each.Result(out[c], groups); err != nil {
			return a.resultsAfter(err, out, groups)
		}
	}
	return nil
}

func (a *accumulators) encode(dst []byte, group int32) []byte {
	if a.retracts {
		dst = binary.AppendVarint(dst, a.rows[group])
	}
	for _, each := range a.each {
		dst = each.Encode(dst, group)
	}
	return dst
}

// decode reads what encode wrote into an empty group, and returns the rest of src.
func (a *accumulators) decode(group int32, src []byte) (rest []byte, err error) {
	a.grow(int(group) + 1)
	if a.retracts {
		src, err = readInts(src, &a.rows[group])
	}
	for _, each := range a.each {
		if err == nil {
			src, err = each.Decode(group, src)
		}
	}
	return src, err
}

func (a *accumulators) memory() int64 {
	total := int64(8 * cap(a.rows))
	for _, each := range a.each {
		total += each.Memory()
	}
	return total
}

func appendInts(dst []byte, values ...int64) []byte {
	for _, value := range values {
		dst = binary.AppendVarint(dst, value)
	}
	return dst
}

func readInts(src []byte, values ...*int64) ([]byte, error) {
	for _, value := range values {
		var size int
		if *value, size = binary.Varint(src); size <= 0 {
			return nil, vec.ErrCorrupt
		}
		src = src[size:]
	}
	return src, nil
}
