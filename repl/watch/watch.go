// Package watch shows a running statement on a terminal, and obeys the keys that stop, pause and scroll it.
//
// One goroutine owns the screen and the keys. The statement runs on another and hands its rows over one batch at a
// time, so a screen that is paused or behind holds the query back and nothing piles up.
package watch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
	"github.com/pulsq/pulsq/render"
	"github.com/pulsq/pulsq/repl/tty"
)

const (
	// firstDraw is how long a statement may take to finish before anything of it is drawn.
	firstDraw = 150 * time.Millisecond
	// frameInterval is the least time between redraws, and statusInterval the most.
	frameInterval  = 50 * time.Millisecond
	statusInterval = 200 * time.Millisecond
	// statusLines is the most lines that the status takes.
	statusLines = 3
)

// Options say how to show a statement.
type Options struct {
	Orientation render.Orientation
	// Format, if set and not tabular, is printed in place of a table.
	Format render.Format
	// File, if not nil, gets the rows in Format, and the screen only the status.
	File io.Writer
	// Chart, if not nil, is drawn in place of a table.
	Chart *render.Shape
	// Paced shows live rows no faster than they can be read.
	Paced bool
	// Skippable offers the key that skips to live messages.
	Skippable bool
	// Zone is the zone of the times in the status; nil is UTC.
	Zone *time.Location
}

// Stop is what the user did to end a statement.
type Stop uint8

// The ways to end a statement.
const (
	NotStopped  Stop = iota
	Quit             // q: go on with the next statement
	Interrupted      // Ctrl-C: drop the statements that follow too
	SkipToLive       // l: run it again from the latest message
)

// Outcome is how a statement ended.
type Outcome struct {
	Summary exec.Summary
	// Rows is the size of the result.
	Rows int64
	Stop Stop
	// Err is nil if the user stopped the statement.
	Err error
}

// view shows one result.
type view interface {
	// take borrows rows.
	take(rows *vec.Batch)
	// settle says that the rows so far are consistent.
	settle()
	// caughtUp marks the end of history.
	caughtUp()
	// behind reports whether the view must be drawn before it takes more.
	behind() bool
	// draw returns lines to print for good, at most height lines to show below them, and facts for the status.
	draw(display render.Display, height int) (printed, frame, facts []string)
	// scroll moves by rows and columns, and reports whether that takes the whole screen and holds the query.
	scroll(rows, columns int) bool
	// resume undoes that.
	resume()
	// finish returns the last lines and the size of the result.
	finish(display render.Display, stopped bool) ([]string, int64)
}

// Watcher shows statements on a terminal.
type Watcher struct {
	terminal   *tty.Terminal
	interrupts <-chan struct{}
	typed      typeAhead

	lock sync.Mutex
	// lines wait to be printed.
	lines []string
}

// New returns a Watcher. A value from interrupts counts as Ctrl-C.
func New(terminal *tty.Terminal, interrupts <-chan struct{}) *Watcher {
	return &Watcher{terminal: terminal, interrupts: interrupts}
}

// run is one statement being watched.
type run struct {
	*Watcher
	options   Options
	statement *exec.Statement
	result    exec.Result
	// view is nil until the result has begun, and if its rows go elsewhere.
	view             view
	meter            render.Meter
	paused, browsing bool
	stop             Stop
	cancel           context.CancelFunc
	// earlierRows counts the rows that were listed before the columns last changed.
	earlierRows int64
	// calls carries functions that the statement's goroutine waits for.
	calls chan func()
	// due is when to draw next.
	due time.Time
	// rest is the least time between redraws, which grows if they are slow so that the query gets its share.
	rest time.Duration
}

// Run runs a statement and shows it until it ends or is stopped.
func (w *Watcher) Run(ctx context.Context, statement *exec.Statement, options Options) Outcome {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &run{
		Watcher: w, options: options, statement: statement, result: statement.Result,
		cancel: cancel, calls: make(chan func()), due: time.Now().Add(firstDraw),
	}
	var outcome Outcome
	output := r.output(inner)
	done := background(func() (err error) {
		outcome.Summary, err = statement.Run(inner, output)
		if closed := output.Close(); err == nil {
			err = closed
		}
		return err
	})
	err := r.loop(inner, done)
	if r.stop != NotStopped && errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = nil
	}
	outcome.Err, outcome.Stop, outcome.Rows = err, r.stop, outcome.Summary.RowsOut
	r.terminal.Fullscreen(false)
	var last []string
	if r.view != nil {
		last, outcome.Rows = r.view.finish(r.terminal.Display(), r.stop != NotStopped || ctx.Err() != nil)
		if outcome.Rows += r.earlierRows; err != nil && outcome.Rows == 0 {
			last = nil
		}
	}
	r.terminal.Print(append(last, r.takeLines()...)...)
	w.returnKeys(r.stop, r.result.Follows)
	return outcome
}

// background runs work on its own goroutine. A panic becomes its error.
func background(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- usererr.Recovering(work) }()
	return done
}

func (r *run) loop(ctx context.Context, done <-chan error) error {
	timer := time.NewTimer(firstDraw)
	defer timer.Stop()
	cancelled := ctx.Done()
	for {
		r.readKeys(r.typingGap(), r.obey)
		calls, ended := r.calls, done
		switch {
		case ctx.Err() != nil:
		case r.paused:
			calls, ended = nil, nil
		case r.view != nil && r.view.behind():
			calls, ended, r.due = nil, nil, time.Now()
		}
		timer.Reset(time.Until(r.due))
		select {
		case err := <-ended:
			return err
		case call := <-calls:
			call()
		case <-timer.C:
			r.draw()
		case input := <-r.input():
			r.terminal.Keyboard.Feed(input)
		case <-r.interrupts:
			r.terminal.Interrupt()
		case <-r.terminal.Resized():
			r.due = time.Now()
		case <-cancelled:
			cancelled = nil
		}
	}
}

// soon brings the next redraw forward.
func (r *run) soon() {
	if at := time.Now().Add(r.rest); at.Before(r.due) && r.meter.Started() {
		r.due = at
	}
}

func (r *run) draw() {
	display, started := r.terminal.Display(), time.Now()
	r.meter.Add(r.statement.Progress())
	var printed, frame, facts []string
	if r.view != nil {
		printed, frame, facts = r.view.draw(display, max(r.terminal.Height()-statusLines, 1))
	}
	if !r.browsing {
		printed = append(printed, r.takeLines()...)
	}
	status := r.status(display, facts)
	r.terminal.Update(printed, tty.Frame{Lines: append(frame, status...)})
	r.rest = max(frameInterval, 2*time.Since(started))
	r.due = time.Now().Add(max(statusInterval, r.rest))
}

func (r *run) status(display render.Display, viewFacts []string) []string {
	facts := r.meter.Facts(display, r.result, cmp.Or(r.options.Zone, time.UTC))
	switch {
	case r.stop != NotStopped:
		facts[0] = display.Paint(render.Warning, "stopping")
	case r.paused:
		facts = []string{display.Paint(render.Warning, "paused")}
	}
	facts = append(facts, viewFacts...)
	if r.terminal.Keyboard == nil {
		lines := display.Flow(facts)
		return lines[:min(len(lines), statusLines)]
	}
	keys := display.Paint(render.Faint, r.keyHelp())
	if lines := display.Flow(append(facts, keys)); len(lines) <= statusLines {
		return lines
	}
	return append(display.Flow(facts)[:statusLines-1], keys)
}

// print queues lines, from any goroutine.
func (w *Watcher) print(lines ...string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.lines = append(w.lines, lines...)
}

func (w *Watcher) takeLines() []string {
	w.lock.Lock()
	defer w.lock.Unlock()
	lines := w.lines
	w.lines = nil
	return lines
}
