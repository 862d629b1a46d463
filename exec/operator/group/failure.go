package group

import (
	"cmp"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Failure, as the function of a node's last call, keeps a value that cannot be computed from failing the query.
// That value is NULL instead, and Failure's is the reason. It is NULL for every other group.
var Failure = &aggregate.Function{Name: "failure", Result: types.Varchar}

// noState is Failure's accumulator. It adds nothing to a checkpoint.
type noState struct{}

func (noState) Grow(int)                                            {}
func (noState) Add([]int32, []*vec.Vector, int) error               { return nil }
func (noState) Retract([]int32, []*vec.Vector, int) error           { return nil }
func (noState) Merge([]int32, aggregate.Accumulator, []int32) error { return nil }
func (noState) Reset([]int32)                                       {}
func (noState) Encode(dst []byte, _ int32) []byte                   { return dst }
func (noState) Decode(_ int32, src []byte) ([]byte, error)          { return src, nil }
func (noState) Memory() int64                                       { return 0 }

func (noState) Result(out *vec.Vector, groups []int32) error {
	for range groups {
		out.AppendNull()
	}
	return nil
}

func (c *call) newAccumulator() aggregate.Accumulator {
	if c.function == Failure {
		return noState{}
	}
	return c.function.New(c.options)
}

// resultsAfter starts results again after one of them has failed, and goes a group at a time.
func (a *accumulators) resultsAfter(failed error, out []*vec.Vector, groups []int32) error {
	last := len(a.calls) - 1
	if a.calls[last].function != Failure || !usererr.Is(failed, usererr.Data) {
		return failed
	}
	reasons := out[last]
	for _, column := range out[:last] {
		column.Truncate(reasons.Len())
	}
	for g := range groups {
		var first error
		for c, each := range a.each[:last] {
			if err := each.Result(out[c], groups[g:g+1]); usererr.Is(err, usererr.Data) {
				out[c].Truncate(reasons.Len())
				out[c].AppendNull()
				first = cmp.Or(first, err)
			} else if err != nil {
				return err
			}
		}
		if first == nil {
			reasons.AppendNull()
		} else {
			reasons.AppendString(first.Error())
		}
	}
	return nil
}
