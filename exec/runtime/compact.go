package runtime

import (
	"context"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
)

// CanCompact reports whether a Compaction is better than a Save: the query has caught up, so that a pause would show,
// and a second copy of its state fits in its memory limit.
func (c Checkpoint) CanCompact() bool {
	memory := c.query.graph.memory
	return c.query.caughtUp && 2*memory.used <= memory.allowance() && !slices.ContainsFunc(memory.holders, func(n *node) bool { return n.spills > 0 })
}

// Compaction reads a saved state and its journal, and writes what Save would have written at the journal's end.
// It has operators of its own and reads no table, so it can run while the query goes on.
type Compaction func(ctx context.Context, state, journal *operator.Reader, w *operator.Writer) error

// Compaction returns the one for this query's checkpoints.
func (c Checkpoint) Compaction() Compaction {
	config := c.query.config
	config.Targets = slices.Clone(config.Targets)
	for i := range config.Targets {
		config.Targets[i].Sink = muted{}
	}
	return func(ctx context.Context, state, journal *operator.Reader, w *operator.Writer) error {
		config.Checkpoints = &Checkpoints{Restore: state, Replay: journal, Take: config.Checkpoints.Take}
		twin := New(config)
		twin.replaying = true
		return twin.restored(ctx, func(context.Context) error { return Checkpoint{twin}.Save(w) })
	}
}
