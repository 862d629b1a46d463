package pipeline

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/runtime"
)

const (
	// idleRefresh is how often a pipeline with nothing to commit renews its holds and passes over others' messages.
	idleRefresh = 15 * time.Second
	// saveShare keeps saving to about one part in so many of the time, where there can be no journal.
	saveShare = 12
)

// defaultJournalFrom is the size of state above which checkpoints record the input since it was saved.
const defaultJournalFrom = 1 << 20

// checkpoint is what the driver hands to the committer.
type checkpoint struct {
	number         int64
	done           bool
	state, journal part
	sources        []savedSource
	// blocks and counts are by output.
	blocks [][][]byte
	counts []int64
}

// saver is the driver's side of checkpoints.
type saver struct {
	number  int64
	state   part
	journal *partWriter
	records *operator.Writer
	// rowsRead and journalSize are as of the last checkpoint, and bytesPerRow is what the journal last took for a row.
	rowsRead, journalSize int64
	bytesPerRow           float64
	// compaction is nil unless one is under way, or has yet to be adopted.
	compaction *compaction
	// pending is the bytes in the outputs' blocks.
	pending int
}

// take is runtime.Checkpoints.Take.
func (r *run) take(point runtime.Checkpoint) error {
	if err := errors.Join(context.Cause(r.ctx), r.Pause(true)); err != nil {
		return err
	}
	r.number++
	if err := r.save(point); err != nil {
		return err
	}
	c := &checkpoint{number: r.number, done: point.Final(), state: r.state}
	if r.journal != nil {
		c.journal = r.journal.part
	}
	r.journalSize = c.journal.Size
	positions := map[*plan.Scan]map[string]catalog.Position{}
	maps.Insert(positions, point.Positions)
	for _, s := range r.sources {
		c.sources = append(c.sources, savedSource{s.scan.Table.Name, s.hold, positions[s.scan]})
	}
	for _, o := range r.outputs {
		c.blocks, c.counts = append(c.blocks, o.blocks), append(c.counts, o.count)
		o.blocks, o.count = nil, 0
	}
	r.pending = 0
	select {
	case r.checkpoints <- c:
		return nil
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	}
}

// save extends the journal if it may, and otherwise writes the whole state.
// A clean stop always does the latter, so that an edited pipeline has nothing to replay.
func (r *run) save(point runtime.Checkpoint) error {
	input := r.inputSinceCheckpoint()
	if r.keepsJournal(point) && point.Extend() {
		if err := r.records.Flush(); err != nil {
			return r.store.cannotWrite(err)
		}
		return r.compact(point)
	}
	r.abandonCompaction()
	point.Record(nil)
	r.closeJournal()
	started := time.Now()
	file, err := r.store.create("state", r.number)
	if err != nil {
		return err
	}
	out := operator.NewWriter(file)
	if err := errors.Join(point.Save(out), out.Flush(), file.file.Close()); err != nil {
		return r.store.cannotWrite(err)
	}
	if r.state = file.part; r.state.Size < r.options.journalFrom || r.stopping.Load() {
		return nil
	}
	if !r.replayable {
		point.Postpone(max(saveShare*time.Since(started)-r.Settings.CheckpointInterval, 0))
		return nil
	}
	if input >= r.state.Size/2 && !r.mayCompact(point) {
		return nil // At this rate a journal would be too long by the next checkpoint, and so written in vain.
	}
	return r.openJournal(point)
}

// inputSinceCheckpoint returns about how much a journal has grown since the last checkpoint, or would have.
func (r *run) inputSinceCheckpoint() int64 {
	rows := r.query.Progress().RowsRead - r.rowsRead
	if r.rowsRead += rows; r.journal != nil && rows > 0 {
		r.bytesPerRow = float64(r.journal.Size-r.journalSize) / float64(rows)
	}
	return int64(r.bytesPerRow * float64(rows))
}

func (r *run) openJournal(point runtime.Checkpoint) error {
	journal, err := r.store.create("journal", r.number)
	if err == nil {
		r.journal, r.records = journal, operator.NewWriter(journal)
		point.Record(r.records)
	}
	return err
}

func (s *saver) closeJournal() {
	if s.journal != nil {
		_ = s.journal.file.Close() // What counts of it is synced before a manifest names it.
		s.journal = nil
	}
}

// commitAll is the committer's goroutine. It ends when the driver has closed the channel.
func (r *run) commitAll() error {
	for {
		var err error
		select {
		case c, more := <-r.checkpoints:
			if !more {
				return nil
			}
			err = r.commit(c)
		case <-time.After(idleRefresh):
			err = r.publish(make([][][]byte, len(r.outputs)))
		}
		if err != nil {
			return err
		}
	}
}

func (r *run) commit(c *checkpoint) (err error) {
	m := *r.manifest
	if !m.hasFirstTyping() {
		m.Typing = currentTyping
	}
	m.Number, m.Taken, m.Done, m.Layout, m.Types = c.number, time.Now().UTC(), c.done, r.layout, r.savedTypes
	m.Sources, m.State, m.Journal, m.Outputs = c.sources, c.state, c.journal, slices.Clone(m.Outputs)
	for i, blocks := range c.blocks {
		m.Outputs[i].Blocks = len(blocks)
	}
	if m.Pending, err = r.writePending(c); err != nil {
		return err
	}
	for _, p := range []part{m.State, m.Journal, m.Pending} {
		if p != r.manifest.State {
			if err := r.store.sync(p); err != nil {
				return err
			}
		}
	}
	if err := r.replaceManifest(&m); err != nil {
		return err
	}
	if err := r.publish(c.blocks); err != nil {
		return err
	}
	recycle(slices.Concat(c.blocks...))
	last := len(c.counts) - 1
	r.update(func(s *Status) {
		s.Checkpoints, s.CheckpointAt, s.CheckpointBytes = s.Checkpoints+1, m.Taken, m.State.Size+m.Journal.Size
		s.DeadLetters += c.counts[last]
		for _, count := range c.counts[:last] {
			s.RowsWritten += count
		}
	})
	return nil
}

func (r *run) writePending(c *checkpoint) (part, error) {
	all := slices.Concat(c.blocks...)
	if len(all) == 0 {
		return part{}, nil
	}
	file, err := r.store.create("output", c.number)
	if err != nil {
		return part{}, err
	}
	out := operator.NewWriter(file)
	for _, block := range all {
		out.Bytes(block)
	}
	err = errors.Join(out.Flush(), file.file.Close())
	return file.part, r.store.cannotWrite(err)
}

func (r *run) replaceManifest(m *manifest) error {
	if err := r.store.write(m); err != nil {
		return err
	}
	r.store.discard(m, r.manifest.State.Name, r.manifest.Journal.Name, r.manifest.Pending.Name)
	r.manifest = m
	return nil
}

// publish gives each sink its blocks of the stored checkpoint. The sources come first, since they tell of a second copy.
func (r *run) publish(blocks [][][]byte) error {
	if err := r.acknowledge(); err != nil {
		return err
	}
	m := *r.manifest
	m.Outputs, m.Pending = slices.Clone(m.Outputs), part{}
	group, ctx := errgroup.WithContext(r.ctx)
	for i, o := range r.outputs {
		if saved := &m.Outputs[i]; !o.direct {
			group.Go(func() (err error) {
				saved.Blocks = 0
				saved.Mark, err = o.writer.Commit(ctx, saved.Mark, blocks[i])
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := r.replaceManifest(&m); err != nil {
		return err
	}
	for i, o := range r.outputs {
		if !o.direct {
			if err := o.writer.Forget(r.ctx, m.Outputs[i].Mark); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) acknowledge() error {
	for i, saved := range r.manifest.Sources {
		if hold := r.holds[i]; hold != nil {
			if err := hold.Acknowledge(r.ctx, saved.Positions); err != nil {
				return err
			}
		}
	}
	return nil
}
