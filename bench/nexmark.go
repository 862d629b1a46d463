package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pulsq/pulsq/bench/nexmark"
)

// checkedEvents is the size of the input on which answers are compared. That run also warms Flink for the timed one.
const checkedEvents = 200_000

func runNexmark(b *bench) error {
	queries := slices.DeleteFunc(nexmark.Queries(), func(q nexmark.Query) bool { return !b.wants(q.Title) })
	if len(queries) == 0 {
		return nil
	}
	events := max(b.rows*3/5, 100)
	small, err := b.nexmarkData(min(events, checkedEvents))
	if err != nil {
		return err
	}
	large, err := b.nexmarkData(events)
	if err != nil {
		return err
	}
	peer, err := b.startFlink(flinkLibraries(flinkVersion))
	if err != nil {
		return err
	}
	defer peer.stop()
	fmt.Printf("%d events; answers compared on %d. Flink %s runs each query once, in one JVM, which keeps the memory of earlier ones.\n",
		events, min(events, checkedEvents), flinkVersion)
	// The small input alone leaves a new JVM partly cold.
	if _, err := peer.run(queries[0].FlinkScript(large), nil); err != nil {
		return err
	}
	var pairs [][]cost
	for _, q := range queries {
		verdict, err := b.checkNexmark(peer, q, small)
		if err != nil {
			return fmt.Errorf("%s: %w", q.Title, err)
		}
		pair, err := b.timeNexmark(peer, q, large)
		if err != nil {
			return fmt.Errorf("%s: %w", q.Title, err)
		}
		rate := func(c cost) string { return fmt.Sprintf("%.0fk events/s", float64(events)/1000/c.wall.Seconds()) }
		fmt.Println(q.Title)
		report("pulsq", pair[0], rate(pair[0])+"; "+verdict)
		report("Flink", pair[1], rate(pair[1])+"; "+ratios(pair[1], pair[0]))
		pairs = append(pairs, pair)
	}
	reportMean(pairs)
	return nil
}

// nexmarkData returns the folder of the events, which it writes unless an earlier run has.
func (b *bench) nexmarkData(events int) (string, error) {
	dir := filepath.Join(b.dir, fmt.Sprint("nexmark-", events))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := nexmark.Generate(dir+".part", events); err != nil {
		return "", err
	}
	return dir, os.Rename(dir+".part", dir)
}

func (b *bench) streamed(q nexmark.Query, dir string) contender {
	return b.query(q.Script(dir), "--follow", "--set", "until=caught_up")
}

// checkNexmark says how the two engines' changes, folded, compare.
func (b *bench) checkNexmark(peer *flink, q nexmark.Query, dir string) (string, error) {
	var ownChanges, peerChanges bytes.Buffer
	if _, err := b.measure(b.streamed(q, dir), &ownChanges); err != nil {
		return "", err
	}
	if _, err := peer.run(q.FlinkScript(dir), &peerChanges); err != nil || q.ByClock {
		return "depends on the clock, so not compared", err
	}
	own, err := fold(ownChanges.Bytes())
	if err != nil {
		return "", err
	}
	theirs, err := fold(peerChanges.Bytes())
	if err != nil || own.agrees(theirs) {
		return fmt.Sprintf("the same %d rows", own.rows), err
	}
	b.disagreed = true
	return fmt.Sprintf("DIFFERENT ANSWER: %s, against %s", own, theirs), nil
}

// fold digests what is left of a changelog once its retractions are applied.
func fold(changes []byte) (*answer, error) {
	var added, retracted answer
	for line := range bytes.Lines(changes) {
		into := &added
		if before, after, ok := bytes.Cut(line, []byte(`"__op__":"`)); ok {
			if line = slices.Concat(before, []byte(`"__op__":null`), after[len(`+I"`):]); after[0] == '-' {
				into = &retracted
			}
		}
		if _, err := into.Write(line); err != nil {
			return &added, err
		}
	}
	added.rows, added.sum = added.rows-retracted.rows, added.sum-retracted.sum
	return &added, nil
}

// timeNexmark returns pulsq's cost, which includes starting and printing, and Flink's, which includes neither.
func (b *bench) timeNexmark(peer *flink, q nexmark.Query, dir string) ([]cost, error) {
	peer.settle()
	runs := make([]cost, b.runs)
	for i := range runs {
		var err error
		if runs[i], err = b.measure(b.streamed(q, dir), nil); err != nil {
			return nil, err
		}
	}
	theirs, err := peer.run(q.FlinkScript(dir), nil)
	return []cost{median(runs), theirs}, err
}
