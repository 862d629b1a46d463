// Command bench runs pulsq and its peers on the same generated data, in turn and as whole processes. It checks that
// their answers agree, and prints wall time, CPU time, peak memory and ratios.
//
//	go run ./bench [-rows N] [-runs N] [-only REGEXP] [-skip REGEXP] [suite…]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"
)

// suite is a named set of comparisons.
type suite struct {
	name, about string
	run         func(*bench) error
}

var suites = []suite{
	{"files", "JSON lines against DuckDB and jq, other row shapes, start-up and memory", runFiles},
	{"analytics", "grouping, joins, windows and functions on JSON lines, against DuckDB", runAnalytics},
	{"wide", "every format, function family, join, window, output form, connector and interface, on awkward inputs at two sizes", runWide},
	{"topics", "reading Pulsar topics, against pulsar-client-go's Reader, Pulsar SQL and Flink", runTopics},
	{"widetopics", "every schema type and compression, large and unbatched messages, 64 partitions and 10,000 topics, at two sizes", runWideTopics},
	{"live", "following topics: latency beside a bare Reader, idle CPU, and the memory of a windowed join", runLive},
	{"pipeline", "topic to topic against a Reader and Producer loop, the cost of checkpoints with and without state, and restoring state", runPipeline},
	{"server", "pulsq serve through the JDBC driver, against Trino", runServer},
	{"nexmark", "the Nexmark queries as streams, against Flink", runNexmark},
}

// bench is what the suites share.
type bench struct {
	ctx context.Context
	// rows is how many rows of input a comparison should have.
	rows, runs int
	// only and skip choose comparisons by title; either may be nil.
	only, skip *regexp.Regexp
	// duration is how long memory is watched under steady input.
	duration time.Duration
	// pulsq is the binary under test. Generated data is kept in dir.
	pulsq, dir string
	// disagreed is whether any answers have differed.
	disagreed bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	b := &bench{ctx: ctx}
	flag.IntVar(&b.rows, "rows", 5_000_000, "rows of input")
	flag.IntVar(&b.runs, "runs", 3, "timed runs of each program, of which the median is shown")
	flag.Func("only", "run only the comparisons whose titles match this `regexp`", compileInto(&b.only))
	flag.Func("skip", "leave out the comparisons whose titles match this `regexp`", compileInto(&b.skip))
	flag.DurationVar(&b.duration, "duration", time.Minute, "how long the live suite watches a join's memory")
	flag.StringVar(&b.pulsq, "pulsq", "", "the binary to measure (default: build this module)")
	flag.StringVar(&b.dir, "dir", "", "a folder to keep generated data in between runs (default: a temporary one)")
	flag.Usage = usage
	flag.Parse()
	chosen, err := chooseSuites(flag.Args())
	if err != nil {
		return err
	}
	if b.rows < 1 || b.runs < 1 {
		return errors.New("-rows and -runs must be at least 1")
	}
	if b.duration < 10*time.Second {
		return errors.New("-duration must be at least 10s")
	}
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "pulsq-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if err := b.prepare(); err != nil {
		return err
	}
	fmt.Printf("%d rows; median of %d runs; %d cores, %s/%s\n", b.rows, b.runs, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	for _, s := range chosen {
		fmt.Printf("\n%-44s %10s %10s %9s  %s\n", "== "+s.name, "wall", "CPU", "peak", "pulsq is faster by")
		if err := s.run(b); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	if b.disagreed {
		return errors.New("some answers differ")
	}
	return nil
}

func compileInto(pattern **regexp.Regexp) func(string) error {
	return func(text string) (err error) {
		*pattern, err = regexp.Compile(text)
		return err
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: go run ./bench [flags] [suite…]\n\nSuites (default: all):")
	for _, s := range suites {
		fmt.Fprintf(os.Stderr, "  %-10s %s\n", s.name, s.about)
	}
	fmt.Fprintln(os.Stderr, "\nFlags:")
	flag.PrintDefaults()
}

func chooseSuites(names []string) (chosen []suite, err error) {
	if len(names) == 0 {
		return suites, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no suite %q; see -help", name)
		}
		chosen = append(chosen, suites[i])
	}
	return chosen, nil
}

func (b *bench) prepare() (err error) {
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o755); err != nil || b.pulsq != "" {
		return err
	}
	b.pulsq, err = b.build("github.com/pulsq/pulsq")
	return err
}

// build compiles a Go program, and returns its path.
func (b *bench) build(pkg string) (string, error) {
	path := filepath.Join(b.dir, filepath.Base(pkg))
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	command := exec.CommandContext(b.ctx, "go", "build", "-o", path, pkg)
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return path, nil
}
