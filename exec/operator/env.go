package operator

import (
	"context"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/vec"
)

// Env is what a running query lends to its operators.
type Env struct {
	// Context ends with the query. A loop that may run long without emitting must check it.
	Context  context.Context
	Settings *settings.Settings
	Clock    clock.Clock
	Expr     *expr.Env
	// Follow is false in a snapshot, where no operator emits a retraction.
	Follow bool
	// Workers is how many goroutines an operator may keep busy.
	Workers int
	// MemoryLimit is the query's budget in bytes, for sizing what is read back after a spill.
	MemoryLimit int64
	// TempDir returns a private folder that is removed when the query ends.
	TempDir func() (string, error)
	// Reject records a row that the operator cannot use.
	Reject func(why Rejection, rows *vec.Batch, row int)
}

// Rejection is why an operator could not use a row.
type Rejection uint8

// The reasons for rejecting a row.
const (
	Late Rejection = iota
	NoEventTime
	NoKey
	Undecodable
	// Failed is a row for which an expression failed, or that a sink could not take.
	Failed
)
