package exec

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/runtime"
	"github.com/pulsq/pulsq/internal/settings"
)

// errWidened stops an attempt whose tables have been revised.
var errWidened = errors.New("inferred types were widened")

// BadMessages implements runtime.Events. If the messages are bad only for the guessed types, it plans again: to go on
// from this chunk, which a plain listing can, or to start over if no row has left or the rows can be taken back.
func (a *attempt) BadMessages(table *catalog.Table, bad []catalog.Reject) error {
	p := a.planner
	_, encoded := a.out.(EncodedOutput)
	untyped := p.revisable || encoded && p.statement.options.Untyped
	canGoOn := untyped && isListing(p.plan)
	redrawn := p.revisable && p.statement.options.Progressive && a.result.Updating
	nothingToUndo := a.rowsOut.Load() == 0 || redrawn
	canStartOver := (nothingToUndo || a.printed != nil) && a.resume == nil && p.hasFixedStart()
	if table.Inference == nil || a.begun && !canGoOn && !canStartOver {
		return nil
	}
	payloads := make([][]byte, len(bad))
	for i, reject := range bad {
		payloads[i] = slices.Clone(reject.Raw)
	}
	widened := table.Inference.Widen(payloads)
	if widened == nil {
		return nil
	}
	before, opened := p.plan, maps.Clone(p.opened)
	p.replace(table, widened)
	wider := maps.Clone(p.opened)
	err := p.bindNarrowing(a.ctx)
	narrowedBack := !maps.Equal(wider, p.opened) && maps.EqualFunc(opened, p.opened, sameColumns)
	if err == nil && !narrowedBack {
		sameNames := slices.EqualFunc(a.result.Columns, p.result().Columns, func(x, y Column) bool { return x.Name == y.Name })
		sameTypes := slices.EqualFunc(a.result.Columns, p.result().Columns, func(x, y Column) bool { return x.Type.Equal(y.Type) })
		switch {
		case !a.begun:
			return errWidened
		case canGoOn && (sameNames || p.revisable) && isListing(p.plan):
			return a.stopHere()
		case canStartOver && (p.revisable || sameNames && (sameTypes || untyped) && p.result().Updating == a.result.Updating):
			if nothingToUndo || a.query.CanReadAgain(a.ctx) {
				return errWidened
			}
			a.printed = nil
		}
	}
	// The wider plan cannot take over, so the messages are bad after all.
	maps.Copy(p.opened, opened)
	p.plan = before
	return nil
}

// hasFixedStart reports whether reading again begins at the same message. A start that is relative to the end of a
// topic, or to a subscription, has moved on.
func (p *planner) hasFixedStart() bool {
	kind := p.statement.scope.settings.Start.Kind
	return kind == settings.StartEarliest || kind == settings.StartAtTime
}

func sameColumns(a, b *catalog.Table) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y catalog.Column) bool { return x.Name == y.Name && x.Type.Equal(y.Type) })
}

// isListing reports whether a plan's rows each come from one row of one table, in order.
func isListing(p *plan.Plan) bool {
	listing := true
	plan.Walk(p.Root, func(n plan.Node) {
		switch n.(type) {
		case *plan.Scan, *plan.Filter, *plan.Project, *plan.Unnest, *plan.Limit:
		default:
			listing = false
		}
	})
	return listing
}

// stopHere ends the attempt before the chunk with the bad messages, for the next to go on from there.
func (a *attempt) stopHere() error {
	here, err := a.query.Now()
	if err != nil {
		return err
	}
	var saved bytes.Buffer
	w := operator.NewWriter(&saved)
	if err := errors.Join(here.Save(w), w.Flush()); err != nil {
		return err
	}
	a.next = saved.Bytes()
	return errWidened
}

func (a *attempt) checkpoints() *runtime.Checkpoints {
	if a.resume == nil {
		return nil
	}
	return &runtime.Checkpoints{Restore: operator.NewReader(bytes.NewReader(a.resume))}
}

// successor returns the attempt that takes over after errWidened.
func (a *attempt) successor() *attempt {
	next := &attempt{ctx: a.ctx, planner: a.planner, out: a.out, begun: a.begun, retyped: a.begun, rejects: a.rejects, resume: a.next}
	next.stale = cmp.Or(a.stale, a.printed)
	if a.next != nil {
		next.earlier = a.progress()
		next.rowsOut.Store(next.earlier.RowsOut)
		return next
	}
	next.earlier.Elapsed, next.rejects.named = a.progress().Elapsed, 0
	a.planner.statement.session.history.forgetRejects(a.planner.statement)
	return next
}
