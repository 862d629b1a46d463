package exec

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/runtime"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/vec"
)

func (st *Statement) prepareQuery(ctx context.Context, query *ast.Query) error {
	p, err := st.planQuery(ctx, query, st.options.KeepFields)
	if err != nil {
		return err
	}
	p.describe(st)
	p.revisable = st.options.Revisable
	st.run = func(ctx context.Context, out Output) (Summary, error) {
		last, err := p.run(ctx, out, false)
		return last.summary(), err
	}
	return nil
}

// run runs the plan, and a wider one whenever the data proves an inferred type too narrow.
func (p *planner) run(ctx context.Context, out Output, analyze bool) (*attempt, error) {
	st := p.statement
	for a := (&attempt{ctx: ctx, planner: p, out: out, rejects: rejects{statement: st}}); ; a = a.successor() {
		a.result = p.result()
		if a.begun && p.revisable {
			if err := out.Begin(a.result); err != nil {
				return a, err
			}
		}
		// Showing a result early would rule out starting again.
		guessed := slices.ContainsFunc(p.tables(), func(t *catalog.Table) bool { return t.Inference != nil })
		if guessed {
			a.printed = a.newPrinted()
		}
		a.query = runtime.New(runtime.Config{
			Targets: []runtime.Target{{Root: p.plan.Root, Sink: a}}, Events: a, Progressive: st.options.Progressive && !guessed, Analyze: analyze,
			Env: st.env(p.follow), Expr: st.exprEnv(&st.scope.settings, p.start, p.follow), Checkpoints: a.checkpoints(), Memory: st.session.memory,
		})
		st.running.Store(a)
		err := a.query.Run(ctx)
		if errors.Is(err, errWidened) {
			continue
		}
		if err == nil {
			err = a.begin()
		}
		a.rejects.total(a.progress())
		return a, err
	}
}

// attempt is one run of a plan: the last operator, and the listener to the runtime's events.
type attempt struct {
	operator.Base
	ctx     context.Context
	planner *planner
	query   *runtime.Query
	result  Result
	out     Output
	begun   bool
	rowsOut atomic.Int64
	rejects rejects
	// resume, if set, is where an earlier attempt stopped, and earlier what had been done by then. next is the same for the next attempt.
	resume, next []byte
	earlier      Progress
	// retyped says that the output began with an earlier attempt's types.
	retyped bool
	encoded []byte
	// printed is set while the result can be taken back. stale is an earlier attempt's, which has yet to be.
	printed, stale *printed
}

func (a *attempt) progress() Progress {
	progress := a.query.Progress()
	progress.RowsOut = a.rowsOut.Load()
	progress.Elapsed += a.earlier.Elapsed
	progress.RowsRead += a.earlier.RowsRead
	progress.BytesRead += a.earlier.BytesRead
	progress.Undecodable += a.earlier.Undecodable
	return progress
}

func (a *attempt) summary() Summary {
	progress := a.progress()
	return Summary{Progress: progress, Incomplete: progress.Undecodable+progress.Late > 0}
}

// begin readies the output for this attempt's rows.
func (a *attempt) begin() error {
	if stale := a.stale; stale != nil {
		a.stale = nil
		return stale.retract()
	}
	if a.begun {
		return nil
	}
	a.begun = true
	return a.out.Begin(a.result)
}

// beforeRows accounts for rows that are about to leave.
func (a *attempt) beforeRows(rows *vec.Batch) error {
	a.rowsOut.Add(int64(rows.Len))
	if a.printed != nil && !a.printed.fold(rows) {
		a.printed = nil
	}
	return a.begin()
}

// Push implements operator.Operator.
func (a *attempt) Push(_ int, rows *vec.Batch) error {
	if err := a.beforeRows(rows); err != nil {
		return err
	}
	if out, ok := a.out.(EncodedOutput); ok && a.retyped {
		a.encoded = out.NewEncoder(a.result)(a.encoded[:0], rows)
		_, err := out.Write(a.encoded)
		return err
	}
	return a.out.Rows(rows)
}

// NewPartial implements operator.Splitter.
func (a *attempt) NewPartial(int) operator.Partial {
	out, ok := a.out.(EncodedOutput)
	if !ok {
		return nil
	}
	return &encodedRows{attempt: a, out: out, encode: out.NewEncoder(a.result)}
}

// encodedRows turns a chunk's rows into bytes on a worker.
type encodedRows struct {
	attempt *attempt
	out     EncodedOutput
	encode  func(dst []byte, rows *vec.Batch) []byte
	bytes   []byte
	rows    *vec.Batch
}

func (e *encodedRows) Prepare(rows *vec.Batch) error {
	e.bytes, e.rows = e.encode(e.bytes[:0], rows), rows
	return nil
}

func (e *encodedRows) Merge() error {
	if err := e.attempt.beforeRows(e.rows); err != nil {
		return err
	}
	_, err := e.out.Write(e.bytes)
	return err
}

// Reject implements runtime.Events.
func (a *attempt) Reject(rejected runtime.Rejected) error {
	a.rejects.record(rejected)
	return nil
}

// Pause implements runtime.Events.
func (a *attempt) Pause(flushed bool) error {
	if !a.begun || !flushed && a.result.Updating && a.planner.statement.options.Progressive {
		return nil
	}
	return a.out.Pause()
}

// CaughtUp implements runtime.Events.
func (a *attempt) CaughtUp() error {
	if err := a.begin(); err != nil {
		return err
	}
	return a.out.CaughtUp()
}
