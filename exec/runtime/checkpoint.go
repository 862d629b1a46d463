package runtime

import (
	"cmp"
	"maps"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// Checkpoints makes a query durable.
type Checkpoints struct {
	// Restore, if not nil, holds what Checkpoint.Save wrote for the same plan.
	Restore *operator.Reader
	// Replay, if not nil, holds the journal that was recorded after that.
	Replay *operator.Reader
	// Take, if not nil, is called on the driver's goroutine, directly after a flush, so the sinks have had all the output that
	// the input so far calls for. It comes every checkpoint_interval in which something happened, after Stop,
	// and at the end, but only once the tables that are not followed have been read: a restored query skips them.
	Take func(Checkpoint) error
}

// Checkpoint is a query at a consistent point. It is valid during the call of Take.
type Checkpoint struct{ query *Query }

// Stop makes Run take a last checkpoint and return, leaving windows open. It may be called from any goroutine.
func (q *Query) Stop() {
	q.stopping.Store(true)
	q.signal()
}

// Hurry asks for a checkpoint as soon as one can be taken. It is for the driver's goroutine.
func (q *Query) Hurry() { q.unsaved, q.lastCheckpoint = true, time.Time{} }

// Postpone lengthens the wait for the next checkpoint.
func (c Checkpoint) Postpone(by time.Duration) {
	c.query.lastCheckpoint = c.query.lastCheckpoint.Add(by)
}

// Final reports whether all input has ended, so that there is nothing to resume.
func (c Checkpoint) Final() bool { return len(c.query.reading) == 0 }

// canCheckpoint reports whether checkpoints are wanted, and one would say where every split goes on.
func (q *Query) canCheckpoint() bool {
	return q.config.Checkpoints != nil && q.config.Checkpoints.Take != nil && q.following && !q.lineup.has(unstarted)
}

// checkpointDue returns when the next checkpoint is to be taken.
func (q *Query) checkpointDue() int64 {
	if !q.unsaved || !q.canCheckpoint() {
		return operator.EndOfTime
	}
	return q.lastCheckpoint.Add(q.config.Env.Settings.CheckpointInterval).UnixMicro()
}

func (q *Query) checkpoint(now time.Time) error {
	if !q.canCheckpoint() {
		return nil
	}
	if err := q.flush(now); err != nil {
		return err
	}
	q.unsaved, q.lastCheckpoint = false, now
	return q.config.Checkpoints.Take(Checkpoint{q})
}

// Now returns a checkpoint from inside Events.BadMessages, at the point before that chunk.
func (q *Query) Now() (Checkpoint, error) {
	return Checkpoint{q}, cmp.Or(q.sendStaged(), q.deliver())
}

// Positions yields each scan, and the position of each split before which no row is needed again.
func (c Checkpoint) Positions(yield func(*plan.Scan, map[string]catalog.Position) bool) {
	for _, s := range c.query.scans {
		positions := map[string]catalog.Position{}
		for name, state := range s.states() {
			if state.position != nil {
				positions[name] = state.position
			}
		}
		if !yield(s.plan, positions) {
			return
		}
	}
}

// states returns the state of every split, those restored and not yet seen again included.
func (s *scan) states() map[string]splitState {
	states := map[string]splitState{}
	maps.Copy(states, s.resumed)
	for _, p := range s.splits {
		states[p.source.Name()] = splitState{position: p.latestPosition(), skip: p.used + p.skip, newest: p.newest, reach: p.reach}
	}
	return states
}

// Save writes the positions, the watermarks and the operators' state. Only scans and operators with state take part,
// so filters and projections may differ in the plan that restores it.
func (c Checkpoint) Save(w *operator.Writer) error {
	c.savePositions(w)
	for _, n := range c.query.graph.nodes {
		if stateful, ok := n.op.(operator.Stateful); ok && n.plan != nil {
			if err := stateful.Save(w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Checkpoint) savePositions(w *operator.Writer) {
	w.Int(c.query.valuesFed)
	for _, s := range c.query.scans {
		states := s.states()
		w.Int(max(s.node.watermark, s.restoredWatermark))
		w.Int(int64(len(states)))
		for name, state := range states {
			w.Bytes([]byte(name))
			w.Bytes(state.position)
			w.Int(state.skip)
			if w.Int(state.newest); s.places != nil {
				w.Int(state.reach.merged)
				w.Int(state.reach.published)
			}
		}
	}
}

func (q *Query) restore() error {
	if q.config.Checkpoints == nil || q.config.Checkpoints.Restore == nil {
		return nil
	}
	r := q.config.Checkpoints.Restore
	q.restorePositions(r)
	for _, n := range q.graph.nodes {
		if stateful, ok := n.op.(operator.Stateful); ok && n.plan != nil && r.Err() == nil {
			if err := n.call(func() error { return stateful.Restore(r) }); err != nil {
				return err
			}
		}
	}
	if r.Err() != nil || q.config.Checkpoints.Take == nil {
		return r.Err()
	}
	if err := q.skipEnded(); err != nil || q.config.Checkpoints.Replay == nil {
		return err
	}
	return q.replay(q.config.Checkpoints.Replay)
}

// skipEnded ends, without a word to their operators, the nodes whose rows all came before the checkpoint.
func (q *Query) skipEnded() error {
	ended := func(n *node) bool { return n.plan != nil && !n.plan.Stream().Live }
	for _, n := range q.graph.nodes {
		if !ended(n) {
			continue
		}
		for _, e := range n.outputs {
			e.closed = ended(e.to)
		}
		if err := n.end(); err != nil {
			return err
		}
	}
	return nil
}

func (q *Query) restorePositions(r *operator.Reader) {
	q.valuesFed = r.Int()
	for _, s := range q.scans {
		s.restoredWatermark, s.resumed = r.Int(), map[string]splitState{}
		for splits := r.Int(); splits > 0 && r.Err() == nil; splits-- {
			name, state := vec.String(r.Bytes()), splitState{position: r.Bytes(), skip: r.Int(), newest: r.Int()}
			if s.places != nil {
				state.reach = reach{r.Int(), r.Int()}
			}
			if len(state.position) == 0 {
				state.position = nil
			}
			s.resumed[name] = state
		}
	}
}
