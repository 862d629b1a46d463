package pipeline

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/runtime"
)

// compactFromJournals times journalFrom is the size of state whose saving would be a pause worth avoiding.
const compactFromJournals = 16

// compaction makes a newer state from the saved one and its journal, while the stream goes on.
type compaction struct {
	// upTo is how much of the journal the new state holds.
	upTo int64
	file *partWriter
	stop context.CancelFunc
	// err may be read once done is closed.
	done chan struct{}
	err  error
}

// keepsJournal reports whether the journal may grow on, since it is short or a compaction will soon shorten it.
func (r *run) keepsJournal(point runtime.Checkpoint) bool {
	switch {
	case r.journal == nil || r.stopping.Load():
		return false
	case r.compaction != nil:
		return r.journal.Size < r.compaction.upTo+r.state.Size
	}
	return !r.journalIsLong() || r.mayCompact(point)
}

func (r *run) mayCompact(point runtime.Checkpoint) bool {
	return r.state.Size >= compactFromJournals*r.options.journalFrom && point.CanCompact()
}

func (r *run) journalIsLong() bool { return r.journal.Size >= r.state.Size/2 }

// compact starts a compaction if one is due, or takes the result of one that has ended. The journal must be flushed.
func (r *run) compact(point runtime.Checkpoint) error {
	if r.compaction == nil {
		if !r.journalIsLong() || !r.mayCompact(point) {
			return nil
		}
		return r.startCompaction(point.Compaction())
	}
	select {
	case <-r.compaction.done:
		return r.adoptCompaction(point)
	default:
		return nil
	}
}

func (r *run) startCompaction(compact runtime.Compaction) error {
	file, err := r.store.create("state", r.number)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(r.ctx)
	c := &compaction{upTo: r.journal.Size, file: file, stop: stop, done: make(chan struct{})}
	r.compaction = c
	go func(state, journal part) {
		defer close(c.done)
		c.err = r.store.fold(ctx, compact, state, journal, file)
		c.err = errors.Join(c.err, r.store.cannotWrite(file.file.Close()))
	}(r.state, r.journal.part)
	return nil
}

// fold syncs what it writes, so that no commit has to wait for that.
func (s store) fold(ctx context.Context, compact runtime.Compaction, state, journal part, to *partWriter) error {
	var readers []*operator.Reader
	for _, p := range []part{state, journal} {
		file, err := s.open(p)
		if err != nil {
			return err
		}
		defer file.Close()
		readers = append(readers, operator.NewReader(cancellable{ctx, file}))
	}
	out := operator.NewWriter(to)
	if err := compact(ctx, readers[0], readers[1], out); err != nil {
		return err
	}
	return s.cannotWrite(errors.Join(out.Flush(), to.file.Sync()))
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

// adoptCompaction begins a new journal with what the old one has gained meanwhile.
func (r *run) adoptCompaction(point runtime.Checkpoint) error {
	c, old := r.compaction, r.journal.part
	if c.err != nil {
		return c.err
	}
	c.stop()
	r.state, r.compaction = c.file.part, nil
	r.closeJournal()
	if err := r.openJournal(point); err != nil {
		return err
	}
	file, err := os.Open(r.store.path(old.Name))
	if err == nil {
		defer file.Close()
		_, err = io.CopyN(r.journal, io.NewSectionReader(file, c.upTo, old.Size-c.upTo), old.Size-c.upTo)
	}
	return r.store.cannotWrite(err)
}

func (r *run) abandonCompaction() {
	if c := r.compaction; c != nil {
		c.stop()
		<-c.done
		_ = os.Remove(r.store.path(c.file.Name)) // One that stays is removed at the next start.
		r.compaction = nil
	}
}
