package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"time"
)

// contender is a program that prints its answer as JSON lines, in any order.
type contender struct {
	name string
	args []string
	// stdin, if set, serves one run.
	stdin io.Reader
	// slow makes one run serve for both the check and the timing.
	slow bool
}

// query returns pulsq running sql, with any flags.
func (b *bench) query(sql string, flags ...string) contender {
	return contender{name: "pulsq", args: append([]string{b.pulsq, "-e", sql}, flags...)}
}

// cost is what one run of a process took. Peak is in bytes, and zero where the system does not say.
type cost struct {
	wall, cpu time.Duration
	peak      int64
}

// measure runs a contender once. With no stdout its output is discarded.
func (b *bench) measure(c contender, stdout io.Writer) (cost, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(b.ctx, c.args[0], c.args[1:]...)
	command.Stdin, command.Stdout, command.Stderr = c.stdin, stdout, &stderr
	forgetOwnPeak()
	start := time.Now()
	if err := command.Run(); err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%.2000s", c.name, err, &stderr)
	}
	return costOf(command.ProcessState, start), nil
}

// costOf returns the cost of a process that has just ended.
func costOf(state *os.ProcessState, start time.Time) cost {
	return cost{time.Since(start), state.UserTime() + state.SystemTime(), peakMemory(state)}
}

// wants reports whether the comparison with this title is to be run.
func (b *bench) wants(title string) bool {
	return (b.only == nil || b.only.MatchString(title)) && (b.skip == nil || !b.skip.MatchString(title))
}

// compare checks the peers' answers against that of the first contender, times them all in turn, prints the result,
// and returns the median costs. It returns nil if the title is not wanted.
func (b *bench) compare(title string, contenders ...contender) ([]cost, error) {
	if !b.wants(title) {
		return nil, nil
	}
	answers, runs := make([]answer, len(contenders)), make([][]cost, len(contenders))
	// The first round fills the page cache, and is the one that is checked.
	for round := range b.runs + 1 {
		for i, c := range contenders {
			var stdout io.Writer
			if round == 0 {
				stdout = &answers[i]
			} else if c.slow {
				continue
			}
			took, err := b.measure(c, stdout)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", title, err)
			}
			if round > 0 || c.slow {
				runs[i] = append(runs[i], took)
			}
		}
	}
	fmt.Println(title)
	costs := make([]cost, len(contenders))
	for i, c := range contenders {
		note := ""
		if costs[i] = median(runs[i]); i > 0 {
			note = ratios(costs[i], costs[0])
		}
		if !answers[i].agrees(&answers[0]) {
			b.disagreed, note = true, fmt.Sprintf("DIFFERENT ANSWER: %s, against %s", &answers[i], &answers[0])
		}
		report(c.name, costs[i], note)
	}
	return costs, nil
}

// median returns the run of middle wall time, with the highest peak of any.
func median(runs []cost) cost {
	slices.SortFunc(runs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	middle := runs[len(runs)/2]
	for _, run := range runs {
		middle.peak = max(middle.peak, run.peak)
	}
	return middle
}

func ratios(peer, own cost) string {
	return fmt.Sprintf("%.2fx wall, %.2fx CPU", peer.wall.Seconds()/own.wall.Seconds(), peer.cpu.Seconds()/own.cpu.Seconds())
}

// report prints one line of results.
func report(name string, c cost, note string) {
	fmt.Printf("  %-42s %8.3f s %8.3f s %6d MB  %s\n", name, c.wall.Seconds(), c.cpu.Seconds(), c.peak/1e6, note)
}

// reportMean prints the geometric mean and the least of the wall-time ratios of pairs of costs, pulsq's first.
func reportMean(pairs [][]cost) {
	pairs = slices.DeleteFunc(pairs, func(pair []cost) bool { return pair == nil })
	logs, least := 0.0, math.Inf(1)
	for _, pair := range pairs {
		ratio := pair[1].wall.Seconds() / pair[0].wall.Seconds()
		logs, least = logs+math.Log(ratio), min(least, ratio)
	}
	if len(pairs) > 0 {
		fmt.Printf("geometric mean %.2fx wall; least %.2fx\n", math.Exp(logs/float64(len(pairs))), least)
	}
}
