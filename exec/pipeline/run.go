package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/runtime"
	"github.com/pulsq/pulsq/internal/secret"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// stopPatience is how long a stop waits for the sinks. What they lack by then is published at the next start.
	stopPatience = 25 * time.Second
	// letterLogInterval is the least time between two log lines about dead letters.
	letterLogInterval = 10 * time.Second
	// maxRefusedTypes bounds the memory of the wider types that were tried in vain.
	maxRefusedTypes = 1000
)

// errWidened ends a run so that the next can use wider types.
var errWidened = errors.New("the inferred types have widened")

// run is one life of a pipeline, from a checkpoint to a stop or a failure.
type run struct {
	*runner
	*program
	saver
	ctx  context.Context
	fail context.CancelCauseFunc

	// manifest, holds and the writers that are not direct are the committer's once the query has begun.
	manifest    *manifest
	holds       []catalog.Hold
	checkpoints chan *checkpoint
	savedTypes  map[string][]byte

	query    *runtime.Query
	stopping atomic.Bool

	letter       *vec.Batch
	encodeLetter catalog.Encoder
	letterLogged time.Time
	refusedTypes map[string]bool
}

// newRun returns a run that fails when ctx ends, unless it has become able to stop in good order.
func (p *runner) newRun(ctx context.Context) (r *run, detach func() bool) {
	r = &run{runner: p, checkpoints: make(chan *checkpoint), refusedTypes: map[string]bool{}}
	r.ctx, r.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	return r, context.AfterFunc(ctx, func() { r.fail(context.Canceled) })
}

func (r *run) close() {
	r.fail(nil)
	r.abandonCompaction()
	r.closeJournal()
	for _, hold := range r.holds {
		if hold != nil {
			_ = hold.Close() // The broker sees the connection end either way.
		}
	}
	if r.program == nil {
		return
	}
	for _, o := range r.outputs {
		if o.writer != nil {
			_ = o.writer.Close() // All that counts was flushed or committed.
		}
	}
}

// runOnce runs the pipeline until ctx ends, it ends by itself, or it fails.
func (p *runner) runOnce(ctx context.Context) error {
	r, detach := p.newRun(ctx)
	defer r.close()
	defer detach()
	if err := r.prepare(); err != nil {
		return err
	}
	if r.manifest.Done {
		p.log.Info("all input had already been read")
		return nil
	}
	config, closers, err := r.config()
	defer func() {
		for _, closer := range closers {
			_ = closer.Close() // They were only read.
		}
	}()
	if err != nil {
		return err
	}
	r.query = runtime.New(config)
	if !detach() {
		return ctx.Err()
	}
	defer context.AfterFunc(ctx, func() {
		r.stop()
		time.AfterFunc(stopPatience, func() { r.fail(context.Canceled) })
	})()
	r.began()
	defer p.ended()

	committed := make(chan error, 1)
	go func() {
		err := r.commitAll()
		if err != nil {
			r.fail(err)
		}
		committed <- err
	}()
	err = r.query.Run(r.ctx)
	close(r.checkpoints)
	return cmp.Or(<-committed, err)
}

func (r *run) stop() {
	r.stopping.Store(true)
	r.query.Stop()
}

func (r *run) config() (config runtime.Config, opened []io.Closer, err error) {
	config = runtime.Config{Events: r, Tolerant: true, Checkpoints: &runtime.Checkpoints{Take: r.take}}
	config.Env, config.Expr = r.Envs()
	// Ending the input would close windows for good, so a pipeline stops instead.
	values := *config.Env.Settings
	values.Until, config.Env.Settings = "stopped", &values
	if r.manifest.State.Name != "" {
		values.Start = settings.Start{} // It is for partitions that are new since then.
	} else if r.manifest.Start != "" {
		if err := values.Set("start", r.manifest.Start); err != nil {
			return config, nil, err
		}
	}
	for into, p := range map[**operator.Reader]part{&config.Checkpoints.Restore: r.manifest.State, &config.Checkpoints.Replay: r.manifest.Journal} {
		if p.Name != "" {
			file, err := r.store.open(p)
			if err != nil {
				return config, opened, err
			}
			*into, opened = operator.NewReader(file), append(opened, file)
		}
	}
	for _, o := range r.outputs {
		if o.run = r; o.write == nil {
			r.letter, r.encodeLetter = vec.NewBatch(catalog.Types(deadLetterColumns())), o.sink.NewEncoder()
			continue
		}
		o.records = o.write.NewRecords()
		config.Targets = append(config.Targets, runtime.Target{Root: o.write.Plan.Root, Sink: o})
	}
	r.number, r.savedTypes = r.manifest.Number, r.types()
	return config, opened, nil
}

// notify stops the pipeline, before it can checkpoint past them, when rows are found to be lost.
func (r *run) notify(notice catalog.Notice) {
	if notice.DataLost {
		r.fail(usererr.Failedf("%w: %s", catalog.ErrGap, notice.Message).WithHint(resetHint))
	} else {
		r.log.Warn(secret.Mask(notice.Message))
	}
}

// BadMessages implements runtime.Events. Where wider types would hold a message, and neither the state nor a sink
// stands in their way, the pipeline starts again from its checkpoint with those.
func (r *run) BadMessages(table *catalog.Table, bad []catalog.Reject) error {
	if table.Inference == nil || table.SaveTypes == nil {
		return nil
	}
	wider := table
	for _, reject := range bad {
		candidate := wider.Inference.Widen([][]byte{bytes.Clone(reject.Raw)})
		if candidate == nil || len(r.refusedTypes) == maxRefusedTypes {
			continue
		}
		signature := fmt.Sprint(table.Name, candidate.Columns)
		if r.refusedTypes[signature] {
			continue
		}
		switch fits, err := r.fits(table.Name, candidate.SaveTypes()); {
		case err != nil:
			return err
		case fits:
			wider = candidate
		default:
			r.refusedTypes[signature] = true
		}
	}
	if wider == table {
		return nil
	}
	r.widened = maps.Clone(r.savedTypes)
	r.widened[table.Name] = wider.SaveTypes()
	return fmt.Errorf("%s: %w", table.Name, errWidened)
}

func (r *run) fits(table string, types []byte) (bool, error) {
	options := r.planned
	options.SavedTypes, options.Notify = maps.Clone(r.savedTypes), nil
	options.SavedTypes[table] = types
	trial, err := compile(r.ctx, r.session, r.file, r.store.dir, options)
	if usererr.Is(err, usererr.Invalid) {
		return false, nil
	}
	return err == nil && slices.Equal(trial.layout.State, r.layout.State) && slices.Equal(trial.layout.Filters, r.layout.Filters), err
}

// Reject implements runtime.Events. Dead letters are an output like any other, so each is kept exactly once.
func (r *run) Reject(rejected runtime.Rejected) error {
	r.letter.Reset()
	kind, reason := letterOf(r.letter, rejected)
	record, err := r.encodeLetter(nil, r.letter, 0)
	if err != nil {
		return usererr.Failedf("cannot keep a dead letter: %w", err)
	}
	dead := r.outputs[len(r.outputs)-1]
	dead.count++
	dead.keep(record)
	if time.Since(r.letterLogged) >= letterLogInterval {
		r.letterLogged = time.Now()
		r.log.Warn("dead letter", "kind", kind, "reason", reason, "kept_in", dead.name)
	}
	return nil
}

// Pause implements runtime.Events.
func (r *run) Pause(bool) error {
	for _, o := range r.outputs {
		if o.direct {
			if err := o.writer.Flush(r.ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// CaughtUp implements runtime.Events.
func (r *run) CaughtUp() error {
	r.log.Info("caught up")
	if r.resetTo = ""; r.Settings.Until == "caught_up" {
		r.stop()
	}
	return nil
}
