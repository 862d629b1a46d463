package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

const (
	// The wide suite runs each case on -rows divided by each of these.
	smallShare, largeShare = 100, 10
	// A case stands out if it takes farOff times the CPU of its yardstick, or steep times its own CPU or memory on a tenth of the rows.
	farOff, steep = 3, 20
	// patiencePerRow ends a run whose time grows with the square of its input.
	patiencePerRow = 100 * time.Microsecond
	// ranked is how many of the furthest cases are listed, even if none stands out.
	ranked = 10
)

// wideCase is a script over inputs that are named with a dollar sign.
type wideCase struct {
	title, sql string
	// duckDB is the text for DuckDB, if it differs. With noPeer, the yardstick is pulsq's own listing of the inputs.
	duckDB string
	flags  []string
	// door, if set, is the way in. The yardstick is then the same query as a script whose output is discarded.
	door door
	// reason says why the case is far off.
	reason string
}

const (
	noPeer = "-"
	// readFile, before an input, runs the statements in it. It is DuckDB's command.
	readFile = ".read "
)

func (c wideCase) because(reason string) wideCase {
	c.reason = reason
	return c
}

// finding is what a case cost on the large inputs.
type finding struct {
	wideCase
	cost
	yardstick                        string
	multiple, timeGrowth, peakGrowth float64
}

func (f finding) standsOut() bool {
	return f.multiple > farOff || max(f.timeGrowth, f.peakGrowth) > steep
}

func (f finding) String() string {
	return fmt.Sprintf("%5.2fx the CPU of %-8s  CPU grows %4.1fx, memory %3.1fx", f.multiple, f.yardstick, f.timeGrowth, f.peakGrowth)
}

// wide looks for what is slow or grows too fast, so it runs many cases once each, and compares CPU time.
type wide struct {
	*bench
	small, large *inputs
	duck         func(sql string) contender
	// startUp is what a run with no input takes. Growth is of the rest.
	startUp cost
	// listings has the CPU time of listing each large input.
	listings map[string]time.Duration
}

func runWide(b *bench) (err error) {
	outside := &services{bench: b}
	defer outside.stop()
	w := &wide{
		bench: b, listings: map[string]time.Duration{},
		small: &inputs{outside, max(b.rows/smallShare, 1)}, large: &inputs{outside, max(b.rows/largeShare, 1)},
	}
	if w.duck, err = b.duckDB(); err != nil {
		return err
	}
	if w.startUp, err = w.leastOf(3, b.query("SELECT 1")); err != nil {
		return err
	}
	fmt.Printf("each case on %d rows; growth is from %d\n", w.large.rows, w.small.rows)
	var findings []finding
	for _, c := range wideCases {
		if !b.wants(c.title) {
			continue
		}
		if f, err := w.examine(c); err == nil {
			report(c.title, f.cost, f.String())
			findings = append(findings, f)
		} else if b.ctx.Err() != nil {
			return err
		} else {
			b.disagreed = true
			report(c.title, cost{}, "FAILED: "+err.Error())
		}
	}
	rank(findings)
	return w.reportKeyLag()
}

func rank(findings []finding) {
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(b.multiple, a.multiple) })
	fmt.Printf("the furthest off, and all that are over %dx or grow over %dx\n", farOff, steep)
	for i, f := range findings {
		if f.standsOut() {
			fmt.Printf("  %-42s %s  %s\n", f.title, f, cmp.Or(f.reason, "NO STATED REASON"))
		} else if i < ranked {
			fmt.Printf("  %-42s %s\n", f.title, f)
		}
	}
}

// examine checks the answer on the small inputs, and measures on both.
func (w *wide) examine(c wideCase) (f finding, err error) {
	var ours, theirs answer
	script := func(sql string) contender {
		if path, isFile := strings.CutPrefix(sql, readFile); isFile {
			return contender{name: "pulsq", args: []string{w.pulsq, "-f", strings.Trim(path, "'")}}
		}
		return w.query(sql, c.flags...)
	}
	attempt := func(sql string, in *inputs, run func(b *bench, sql string) (cost, error)) (took cost) {
		if err == nil {
			sql, err = in.expand(sql)
		}
		if err == nil {
			limited, stop := w.within(time.Duration(in.rows)*patiencePerRow + 30*time.Second)
			defer stop()
			took, err = run(limited, sql)
		}
		return took
	}
	as := func(program func(string) contender, stdout io.Writer) func(*bench, string) (cost, error) {
		return func(b *bench, sql string) (cost, error) { return b.measure(program(sql), stdout) }
	}
	subject, entered := as(script, nil), 0
	if c.door != nil {
		subject = func(b *bench, sql string) (took cost, err error) {
			took, entered, err = c.door(b, sql, c.flags)
			return took, err
		}
	}
	f = finding{wideCase: c, cost: attempt(c.sql, w.large, subject)}
	tenth := attempt(c.sql, w.small, subject)
	var yardstick time.Duration
	switch peerSQL := cmp.Or(c.duckDB, c.sql); {
	case c.door != nil:
		f.yardstick, yardstick = "a script", attempt(c.sql, w.large, as(script, nil)).cpu
		if attempt(c.sql, w.small, as(script, &ours)); err == nil && entered != ours.rows {
			err = fmt.Errorf("%d rows, against a script's %d", entered, ours.rows)
		}
	case c.duckDB != noPeer:
		f.yardstick, yardstick = "DuckDB", attempt(peerSQL, w.large, as(w.peer, nil)).cpu
		attempt(c.sql, w.small, as(script, &ours))
		if attempt(peerSQL, w.small, as(w.peer, &theirs)); err == nil && !ours.agrees(&theirs) {
			err = fmt.Errorf("DIFFERENT ANSWER: %s, against %s", &theirs, &ours)
		}
	case err == nil:
		f.yardstick = "the scan"
		yardstick, err = w.listing(c.sql)
	}
	// A small run can be as quick as starting up, to within the noise.
	work := func(took cost) float64 { return max(took.cpu-w.startUp.cpu, w.startUp.cpu/2).Seconds() }
	f.multiple, f.timeGrowth, f.peakGrowth = f.cpu.Seconds()/yardstick.Seconds(), work(f.cost)/work(tenth), float64(f.peak)/float64(max(tenth.peak, 1))
	return f, err
}

// within returns a bench whose programs are killed after a time.
func (b *bench) within(patience time.Duration) (_ *bench, stop func()) {
	limited := *b
	limited.ctx, stop = context.WithTimeout(b.ctx, patience)
	return &limited, stop
}

// peer returns DuckDB running a query or a file.
func (w *wide) peer(sql string) contender {
	c := w.duck(sql)
	if strings.HasPrefix(sql, readFile) {
		c.args = []string{c.args[0], "-no-init", "-c", ".mode jsonlines", "-c", sql}
	}
	return c
}

// listing returns the CPU time of the plain scan: every column of each input that sql names, decoded and written as JSON lines.
func (w *wide) listing(sql string) (total time.Duration, _ error) {
	for _, name := range filesIn(sql) {
		if w.listings[name] == 0 {
			scan, err := w.large.expand("SELECT *, id + 1 AS next FROM $" + name)
			if err != nil {
				return 0, err
			}
			took, err := w.leastOf(3, w.query(scan))
			if err != nil {
				return 0, err
			}
			w.listings[name] = took.cpu
		}
		total += w.listings[name]
	}
	return total, nil
}

func (b *bench) leastOf(runs int, c contender) (least cost, _ error) {
	for run := range runs {
		took, err := b.measure(c, nil)
		if err != nil {
			return least, err
		}
		if run == 0 || took.cpu < least.cpu {
			least = took
		}
	}
	return least, nil
}
