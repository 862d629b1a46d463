// Package runtime runs plans.
//
// A goroutine for each split reads chunks. A pool of workers decodes them and runs the filters and projections that
// directly follow the scan. The goroutine that called Run, the driver, takes the chunks in order, keeps the
// watermarks, and runs every other operator.
package runtime

import (
	"cmp"
	"context"
	"errors"
	goruntime "runtime"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/row"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Config says what to run and where its rows go.
type Config struct {
	Targets []Target
	Env     catalog.Env
	Expr    *expr.Env
	Events  Events
	// Progressive flushes updating results while history is being read, and not only once it has been.
	Progressive bool
	// Analyze measures each operator's time.
	Analyze bool
	// Tolerant rejects the rows for which a filter, a projection, a computed column or the value of a group fails, rather than fail the query.
	Tolerant bool
	// Memory, if not nil, takes the place of the memory_limit setting.
	Memory *MemoryPool
	// Checkpoints is nil for a query that need not survive a restart.
	Checkpoints *Checkpoints
}

// Target is a plan and the operator that takes its rows.
type Target struct {
	Root plan.Node
	Sink operator.Operator
}

// Events is told what happens to a query, on the driver's goroutine. An error ends the query.
type Events interface {
	// BadMessages shows a chunk's rejects before any of its rows are used.
	BadMessages(table *catalog.Table, rejects []catalog.Reject) error
	// Reject reports each message or row that is counted in Progress.
	Reject(rejected Rejected) error
	// Pause says that no more is ready. If flushed, the result so far is consistent.
	Pause(flushed bool) error
	// CaughtUp marks the end of a followed query's history.
	CaughtUp() error
}

// Query is one run of a plan.
type Query struct {
	config Config
	graph  *graph
	temp   tempDir
	scans  []*scan
	sinks  []*node
	relays []*relay
	// limited is whether a LIMIT may end the query partway through a chunk.
	limited bool

	work       chan job
	wake       chan struct{}
	goroutines sync.WaitGroup
	// fail ends the query with an error, from any goroutine.
	fail context.CancelCauseFunc

	driver
	progress progress
}

// New prepares a query, which can be run once.
func New(config Config) *Query {
	q := &Query{config: config, wake: make(chan struct{}, 1)}
	q.progress.started = time.Now()
	return q
}

// Run runs the query until its targets have ended, it fails, or ctx is done. Nothing it starts outlives the call.
func (q *Query) Run(ctx context.Context) error { return q.restored(ctx, q.run) }

// restored builds the operators, gives them any saved state, calls use, and closes them.
func (q *Query) restored(ctx context.Context, use func(context.Context) error) (err error) {
	ctx, q.fail = context.WithCancelCause(ctx)
	defer func() {
		if recovered := recover(); recovered != nil {
			err = usererr.Internal(recovered)
		}
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		q.fail(nil)
		err = cmp.Or(err, q.close())
	}()
	if err := q.build(ctx); err != nil {
		return err
	}
	if err := q.restore(); err != nil {
		return err
	}
	return use(ctx)
}

func (q *Query) run(ctx context.Context) (err error) {
	for _, s := range q.scans {
		if s.node.ended {
			continue
		}
		if err := s.open(ctx); err != nil {
			return err
		}
	}
	if len(q.scans) > 0 {
		q.startWorkers(ctx)
	}
	if err = q.drive(ctx); errors.Is(err, errStopped) {
		err = nil
	}
	// The rows that came before a failure are still written.
	if err = cmp.Or(err, q.deliver()); err != nil {
		return err
	}
	return q.checkpoint(q.config.Env.Clock.Now())
}

func (q *Query) build(ctx context.Context) error {
	settings, pool := q.config.Env.Settings, q.config.Memory
	if pool == nil && settings.MemoryLimit == 0 {
		pool = defaultPool()
	} else if pool == nil {
		pool = NewMemoryPool(settings.MemoryLimit, 1)
	}
	env := &operator.Env{
		Context: ctx, Settings: settings, Clock: q.config.Env.Clock, Expr: q.config.Expr, Follow: q.config.Env.Follow,
		Workers: int(settings.Workers), MemoryLimit: pool.limit, TempDir: q.temp.get, Reject: q.rejectRow,
	}
	if env.Workers == 0 {
		env.Workers = goruntime.GOMAXPROCS(0)
	}
	q.graph = &graph{env: env, byPlan: map[plan.Node]*node{}, isLeaf: isLeaf, memory: &budget{pool: pool, env: env, wake: q.signal}, timed: q.config.Analyze}
	if q.config.Tolerant {
		q.graph.build = q.newTolerant
	}
	for _, target := range q.config.Targets {
		last, err := q.graph.add(target.Root)
		if err != nil {
			return err
		}
		if target.Root.Stream().Updating {
			last = q.graph.attach(nil, last)
			last.op = row.NewChanges(env, target.Root, last.emit)
		}
		sink := q.graph.attach(nil, last)
		sink.op = target.Sink
		if split, ok := target.Sink.(splitSink); ok && env.Workers > 1 {
			r := &relay{splitSink: split, query: q}
			sink.op, q.relays = r, append(q.relays, r)
		}
		q.sinks = append(q.sinks, sink)
	}
	for _, n := range q.graph.nodes {
		switch p := n.plan.(type) {
		case *plan.Scan:
			q.scans = append(q.scans, newScan(q, n, p))
		case *plan.Limit:
			q.limited = true
		}
	}
	return nil
}

func isLeaf(p plan.Node) bool {
	switch p.(type) {
	case *plan.Scan, *plan.Values:
		return true
	}
	return false
}

// spawn runs a goroutine whose failure or panic ends the query.
func (q *Query) spawn(ctx context.Context, run func() error) {
	q.goroutines.Go(func() {
		if err := usererr.Recovering(run); err != nil && ctx.Err() == nil {
			q.fail(err)
		}
	})
}

// job is a piece of work for a worker.
type job interface{ run() }

func (q *Query) startWorkers(ctx context.Context) {
	q.work = make(chan job, 4*q.graph.env.Workers)
	for range q.graph.env.Workers {
		q.goroutines.Go(func() {
			for {
				select {
				case next := <-q.work:
					next.run()
				case <-ctx.Done():
					return
				}
			}
		})
	}
}

// signal wakes the driver.
func (q *Query) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *Query) close() (err error) {
	q.goroutines.Wait()
	if q.graph == nil {
		return nil
	}
	q.publishProgress()
	q.progress.finish()
	for _, s := range q.scans {
		err = cmp.Or(err, s.close())
	}
	return cmp.Or(err, q.graph.close(), q.temp.remove())
}

// Stats is what one operator did.
type Stats struct {
	Rows       int64
	Time       time.Duration
	PeakMemory int64
	Spills     int
	// Path says what served a scan.
	Path string
}

// Stats returns the figures of a node, once Run has returned. Nodes that run inside a recursive query have none.
func (q *Query) Stats(p plan.Node) (Stats, bool) {
	n, ok := q.graph.byPlan[p]
	if !ok {
		return Stats{}, false
	}
	stats := Stats{Rows: n.rows.Load(), Time: time.Duration(n.nanos.Load()), PeakMemory: n.peak, Spills: n.spills}
	for _, s := range q.scans {
		if s.node == n {
			stats.Path = s.status.Path
		}
	}
	return stats, true
}
