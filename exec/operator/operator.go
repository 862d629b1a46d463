// Package operator is the contract between the runtime and the steps of a query, which are in the packages below it.
//
// One set of operators serves snapshots and followed queries: a snapshot is a stream that gets no watermark and
// no Flush, and ends. The runtime calls all of a query's operators from one goroutine, inputs before consumers, so
// rows, watermarks, flushes and checkpoints form one ordered stream and operators need no locks. Only a Partial,
// and the stateless operators between it and its scan, run on the workers.
package operator

import (
	"errors"
	"math"

	"github.com/pulsq/pulsq/internal/vec"
)

// Times are microseconds since 1970, as in timestamp columns.
const (
	// NoWatermark is the watermark of an input that has promised nothing yet.
	NoWatermark int64 = math.MinInt64
	// EndOfTime is the watermark of an input that has ended.
	EndOfTime int64 = math.MaxInt64
)

// Later adds a duration to a time, stopping at the first and last times, which stay as they are.
func Later(time, by int64) int64 {
	switch sum := time + by; {
	case time == NoWatermark || time == EndOfTime:
		return time
	case by > 0 && sum < time:
		return EndOfTime
	case by < 0 && sum > time:
		return NoWatermark
	default:
		return sum
	}
}

// ErrDone, returned from Push, says that the operator's output is complete and it wants no more input.
// An operator passes on any error that its Emit returns, this one included.
var ErrDone = errors.New("no more input is wanted")

// Emit hands rows to the next operator. They are borrowed for the call and must not be changed.
type Emit func(rows *vec.Batch) error

// Operator turns the changes of its inputs into changes of its output.
type Operator interface {
	// Push takes borrowed rows of an input. Inputs may interleave in any way. In a snapshot the last input is read
	// to its end first wherever possible, so the right side of a join is the one to build on.
	Push(input int, rows *vec.Batch) error
	// Advance says that an input's watermark has risen: rows with an earlier event time are no longer expected.
	// The operator emits what that completes and returns its own watermark. Such rows may still come. Where the
	// plan says that time is final they go to Env.Reject if they would change a closed result; elsewhere the
	// operator corrects its output.
	Advance(input int, watermark int64) (int64, error)
	// Flush asks an operator of a followed query to emit the changes it has been consolidating, and to apply what
	// the clock has done, now being its time. It comes when the input pauses, and at intervals while it does not.
	Flush(now int64) error
	// End says that an input has ended, which takes the place of an Advance to EndOfTime. After the last one the
	// operator must have emitted everything.
	End(input int) error
}

// Base is the behaviour of an operator that holds nothing back, for embedding.
type Base struct{}

// Advance implements Operator.
func (Base) Advance(_ int, watermark int64) (int64, error) { return watermark, nil }

// Flush implements Operator.
func (Base) Flush(int64) error { return nil }

// End implements Operator.
func (Base) End(int) error { return nil }

// Timed is implemented by an operator that the clock alone can change.
type Timed interface {
	// Due returns the clock time at which it next needs a Flush, or EndOfTime.
	Due() int64
}

// Windowed is implemented by an operator that waits for the watermark.
type Windowed interface {
	// NextClose returns the watermark at which it will next emit, or EndOfTime.
	NextClose() int64
}

// Stateful is implemented by an operator that keeps rows.
type Stateful interface {
	// Memory returns the bytes held. It is called after every Push, so it must be cheap.
	Memory() int64
	// Spill moves as much state as it can to Env.TempDir. It is called between other calls, when the query is over its limit.
	Spill() error
	// Save writes all state, directly after a Flush. Restore reads it into a new operator made from the same plan.
	Save(w *Writer) error
	Restore(r *Reader) error
	// Close releases files. It is always called, once.
	Close() error
}

// Splitter is implemented by an operator that can do part of Push on the workers.
type Splitter interface {
	// NewPartial returns a Partial for an input, or nil if there is nothing to gain. The runtime makes a few and reuses them.
	NewPartial(input int) Partial
}

// Partial is Push in two halves. Plain calls of Push may come between Merges.
type Partial interface {
	// Prepare runs on a worker, at the same time as the operator and its other Partials.
	Prepare(rows *vec.Batch) error
	// Merge runs on the operator's goroutine, in input order, once after each Prepare. The rows are still valid.
	Merge() error
}
