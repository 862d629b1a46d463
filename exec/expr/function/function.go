// Package function is the contract of a scalar function: how it is declared, matched to arguments, and run on columns.
package function

import (
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Env is what a function may know of its session.
type Env struct {
	Zone types.Zone
	// Catalog and Schema are where unqualified names are looked for. Either may be empty.
	Catalog, Schema string
	// User is the server's client, and empty elsewhere.
	User string
	// Start is when the query began, and what now() gives in a snapshot.
	Start time.Time
	// Following makes now() read Clock, once for each batch.
	Following bool
	Clock     clock.Clock
	// Allowance, if set, is shared by all that is compiled with this Env. Otherwise each call has its own.
	Allowance *Allowance
	// Folded, if set, adds up the bytes of the large constants that have been computed ahead of the rows.
	Folded *atomic.Int64
}

// Now returns the value of now().
func (e *Env) Now() time.Time {
	if e.Following {
		return e.Clock.Now()
	}
	return e.Start
}

// Volatility says what, besides its arguments and the session's zone, decides a function's result.
type Volatility uint8

// The volatilities.
const (
	Pure Volatility = iota
	Clocked
	Random
)

// Definition is a named function.
type Definition struct {
	Name    string
	Aliases []string
	// Description is one sentence. Example is an expression that needs no table.
	Description, Example string
	Volatility           Volatility
	// Yields lets a user's function have the same name and take its place. A built-in that is added after a release
	// sets it, so that stored definitions still open, and then nothing in the planner may know it by name.
	Yields bool
	// Overloads are tried in order; of those that need equally few coercions, the first wins.
	Overloads []Overload
}

// Overload is one signature of a function, with its implementation.
type Overload struct {
	// Signature is a function so that the built-in ones are parsed only when they are used.
	Signature func() Signature
	// Result, if set, gives the result type in place of the signature, or refuses the arguments.
	Result func(s *Site) (*types.Type, error)
	Impl
}

// Impl makes the kernels of an overload.
type Impl struct {
	// Build returns a kernel that only one goroutine will use, so it may keep scratch space.
	Build func(s *Site) Kernel
	// Fails is set if some value can make the kernel return an error.
	Fails bool
	// TakesNulls is set if the kernel decides what a NULL argument gives. Otherwise it gives NULL.
	TakesNulls bool
	// Cheap is set if running on a row costs less than picking the row out.
	Cheap bool
	// Slow is set if a row costs many times what it does in most functions.
	Slow bool
}

// Site is what is known of a call before it runs.
type Site struct {
	// Args are the arguments' types after coercion; a lambda has the type of its body.
	Args []*types.Type
	// Constants holds a one-row vector for each constant argument, and nil for the others.
	Constants []*vec.Vector
	// Result, Lambdas and Env are set only for Build. Lambdas holds nil for the arguments that are values.
	Result  *types.Type
	Lambdas []Lambda
	Env     *Env
}

// Lambda evaluates a lambda once for each element of rows, which names the row of the call that it belongs to.
// Each of params has as many values as rows has. The result is borrowed until the next call, and the bytes
// of its strings with it.
type Lambda func(rows []int32, params ...*vec.Vector) (*vec.Vector, error)

// Kernel fills c.Out, which starts empty, with c.Len rows. They may share the bytes of the arguments' strings.
type Kernel func(c *Call) error

// Call is the input and output of one run of a kernel.
type Call struct {
	// Args each have Len rows, constants too. A lambda's place is nil.
	Args []*vec.Vector
	Len  int
	Out  *vec.Vector
	// Nulls marks the rows that a NULL argument makes NULL, and is empty if there are none. A kernel may
	// put anything in those rows, and must not fail on them.
	Nulls []bool
	// Lenient makes Fail give NULL for a value that cannot be processed.
	Lenient bool

	share Share
}
