package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// compareStateful times queries that keep state, from file to file, with checkpoints and without.
func (b *bench) compareStateful(dir string) error {
	for _, c := range []struct{ title, sql string }{
		{"checkpoints of millions of keys", "SELECT DISTINCT customer FROM o"},
		{"checkpoints of an interval join", "SELECT a.id, b.id AS later FROM o AS a JOIN o AS b ON a.customer = b.customer AND b.ts > a.ts AND b.ts < a.ts + INTERVAL '1' DAY"},
	} {
		if !b.wants(c.title) {
			continue
		}
		orders, err := b.orders()
		if err != nil {
			return err
		}
		var runs [2][]cost
		var answers [2]answer
		for run := range 2 * b.runs {
			out, which := filepath.Join(dir, "stateful.jsonl"), run%2
			write := fmt.Sprintf("CREATE TABLE o (WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) WITH (path = '%s'); INSERT INTO '%s' %s EMIT CHANGES", orders, out, c.sql)
			piped, err := b.pipeline(dir, "stateful", write)
			if err != nil {
				return err
			}
			took, err := b.measure([]contender{piped, b.query(write, untilCaughtUp...)}[which], nil)
			if runs[which] = append(runs[which], took); err == nil && run < len(answers) {
				err = copyFile(&answers[which], out)
			}
			if err := errors.Join(err, os.Remove(out), os.RemoveAll(filepath.Join(dir, ".pulsq"))); err != nil {
				return err
			}
		}
		with, without := median(runs[0]), median(runs[1])
		note := ratios(without, with)
		if !answers[0].agrees(&answers[1]) {
			b.disagreed, note = true, fmt.Sprintf("DIFFERENT ANSWER: %s, against %s", &answers[1], &answers[0])
		}
		fmt.Println(c.title)
		report("pulsq pipeline, exactly once", with, "")
		report("pulsq INSERT, with no checkpoints", without, note)
	}
	return nil
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(to, file)
	}
	return err
}

// measureLag lets a pipeline catch up on a fifth of the rows, all of which it keeps. It then adds as many again, in steps,
// so that the state is rewritten on the way, and times each step from its last row to that row's output.
func (b *bench) measureLag(title, dir string) error {
	const steps = 100
	history := max(b.rows/5, steps)
	in, out := filepath.Join(dir, "growing.jsonl"), filepath.Join(dir, "marks.csv")
	if err := errors.Join(writePaddedRows(in, 0, history), os.WriteFile(out, nil, 0o600)); err != nil {
		return err
	}
	step := history / steps
	c, err := b.pipeline(dir, "lag", fmt.Sprintf("INSERT INTO '%s' SELECT id + 1000000000 AS id FROM (SELECT DISTINCT id, pad FROM '%s')", out, in))
	if err != nil {
		return err
	}
	limited, stop := b.within(5 * time.Minute)
	defer stop()
	command := exec.CommandContext(limited.ctx, b.pulsq, "pipeline", "run", c.args[3], "--set", "checkpoint_interval=20ms")
	if err := command.Start(); err != nil {
		return err
	}
	defer func() { stop(); _ = command.Wait() }()
	var lags []time.Duration
	for rows := history; len(lags) <= steps; rows += step {
		start := time.Now()
		for size := int64(0); size < int64(len("id\n")+rows*len("1000000000\n")); time.Sleep(time.Millisecond) {
			written, err := os.Stat(out)
			if err := errors.Join(err, limited.ctx.Err()); err != nil {
				return err
			}
			size = written.Size()
		}
		lags = append(lags, time.Since(start))
		if err := writePaddedRows(in, rows, rows+step); err != nil {
			return err
		}
	}
	lags = slices.Sorted(slices.Values(lags[1:]))
	_, peak := processMemory(command.Process.Pid)
	fmt.Printf("%s of %d to %d MB: output lags by a median of %d ms and at most %d ms; %d MB at the peak\n", title,
		history*stateBytesPerRow/1e6, 2*history*stateBytesPerRow/1e6, lags[steps/2].Milliseconds(), lags[steps-1].Milliseconds(), peak/1e6)
	return nil
}
