package runtime

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/vec"
)

// scan is a leaf of the graph that reads a table.
type scan struct {
	query *Query
	node  *node
	plan  *plan.Scan
	names []string
	// labels identify the columns in a journal.
	labels []string
	source catalog.Scan
	status catalog.ScanStatus
	ctx    context.Context
	stop   context.CancelFunc
	// chain is the filters and projections that directly follow, which each task has its own copy of.
	chain  []*node
	places []placeColumn
	staged staged
	// rowByRow is whether rows, and not whole chunks, are merged. Workers read it.
	rowByRow atomic.Bool
	splits   []*split
	// started counts the splits that have a reader, and endedSplits those that have given their last chunk.
	started, endedSplits int
	// order is the scan's place among those that are read together.
	order int
	// active has the splits that hold time back. Their keys may be older than their newest event times.
	active splitHeap
	// newest is the latest event time of any split.
	newest int64
	// resumed holds the saved state of splits, by name.
	resumed map[string]splitState
	// restoredWatermark is where the watermark stood at the checkpoint, and so the least that it can be now.
	restoredWatermark int64

	lock sync.Mutex
	idle []*task
	// found holds the splits that appeared since the driver last looked, and complete says that there will be no more.
	found    []catalog.Split
	complete bool
}

func newScan(q *Query, n *node, p *plan.Scan) *scan {
	s := &scan{query: q, node: n, plan: p, labels: labelsOf(p), staged: staged{rows: vec.NewBatch(plan.Types(p))}}
	s.restoredWatermark, s.newest = operator.NoWatermark, operator.NoWatermark
	for _, column := range p.Out {
		s.names = append(s.names, column.Name)
	}
	s.places = placeColumns(p)
	for ; s.places == nil && len(n.outputs) == 1 && runsOnWorkers(n.outputs[0].to.plan); n = n.outputs[0].to {
		s.chain = append(s.chain, n.outputs[0].to)
	}
	return s
}

func runsOnWorkers(p plan.Node) bool {
	switch p := p.(type) {
	case *plan.Filter:
		return true
	case *plan.Project:
		return !p.Remember
	}
	return false
}

// chainEnd returns the last node whose rows the workers make.
func (s *scan) chainEnd() *node {
	if len(s.chain) == 0 {
		return s.node
	}
	return s.chain[len(s.chain)-1]
}

// open fixes the end of the table's history.
func (s *scan) open(ctx context.Context) error {
	env := s.query.config.Env
	env.Follow = s.plan.Live
	if s.plan.FromStart {
		fromStart := *env.Settings
		fromStart.Start, env.Settings = settings.Start{}, &fromStart
	}
	request := &catalog.ScanRequest{Env: env, Fields: s.plan.Fields, Constraints: s.plan.Constraints, Limit: s.plan.Limit, Latest: s.plan.Latest}
	if len(s.resumed) > 0 {
		request.Resume = map[string]catalog.Position{}
		for name, state := range s.resumed {
			if state.position != nil {
				request.Resume[name] = state.position
			}
		}
	}
	s.ctx, s.stop = context.WithCancel(ctx)
	source, err := s.plan.Table.Source.Scan(s.ctx, request)
	if err == nil {
		s.source = source
	}
	return err
}

// start takes the splits that exist, and watches for more if the table is followed.
func (s *scan) start() error {
	if err := s.discover(); err != nil {
		return err
	}
	s.complete = s.complete || !s.plan.Live || s.query.untilCaughtUp()
	if !s.complete {
		s.query.spawn(s.ctx, func() (err error) {
			// This goroutine is the only one that sets complete from here on.
			for err == nil && !s.complete {
				err = s.discover()
			}
			return err
		})
	}
	return nil
}

func (s *scan) discover() error {
	splits, err := s.source.Splits(s.ctx)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	s.lock.Lock()
	s.found, s.complete = append(s.found, splits...), err != nil
	s.lock.Unlock()
	s.query.signal()
	return nil
}

func (s *scan) isComplete() bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.complete && len(s.found) == 0
}

// adopt takes over the splits that were found.
func (s *scan) adopt() {
	s.lock.Lock()
	found := s.found
	s.found = nil
	s.lock.Unlock()
	// Enough chunks are in flight to keep every worker busy, and at least one for each split.
	depth := (2*s.query.graph.env.Workers+1)/max(len(s.splits)+len(found), 1) + 1
	for _, source := range found {
		p := newSplit(s, source, depth)
		s.splits = append(s.splits, p)
		s.query.lineup.review(p)
	}
}

func (s *scan) startReaders() {
	for ; s.started < len(s.splits); s.started++ {
		s.query.spawn(s.ctx, s.splits[s.started].read)
	}
}

// timeColumn returns the column by which chunks are merged.
func (s *scan) timeColumn() plan.Optional {
	if s.plan.EventTime.Set {
		return s.plan.EventTime
	}
	return s.plan.PublishTime
}

// merged reports whether the order of the splits' chunks matters.
func (s *scan) merged() bool { return s.plan.Ordered || s.timeColumn().Set }

// watermarked reports whether the scan sends watermarks.
func (s *scan) watermarked() bool { return s.plan.Live && s.plan.EventTime.Set }

// watermarkAt returns the watermark of a split whose latest event time is newest.
func (s *scan) watermarkAt(newest int64) int64 {
	if newest == operator.NoWatermark {
		return newest
	}
	return newest - s.plan.Delay
}

// CanReadAgain reports whether a new run would find all the rows that this one has read. It is for the driver's goroutine.
func (q *Query) CanReadAgain(ctx context.Context) bool {
	for _, s := range q.scans {
		if source, ok := s.source.(catalog.Perishable); ok && !source.Intact(ctx) {
			return false
		}
	}
	return true
}

func (s *scan) takeTask() *task {
	s.lock.Lock()
	defer s.lock.Unlock()
	if n := len(s.idle); n > 0 {
		t := s.idle[n-1]
		s.idle = s.idle[:n-1]
		return t
	}
	return &task{scan: s}
}

func (s *scan) putTask(t *task) {
	t.release()
	s.lock.Lock()
	s.idle = append(s.idle, t)
	s.lock.Unlock()
}

// close needs every goroutine of the query to have stopped.
func (s *scan) close() error {
	if s.source == nil {
		return nil
	}
	s.stop()
	for _, p := range s.splits {
		p.releaseAll()
	}
	return s.source.Close()
}
