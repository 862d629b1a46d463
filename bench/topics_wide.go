package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/pulsq/pulsq/internal/testcluster"
)

const (
	// A case is run again, up to -runs times, until it has taken this long.
	enoughTime = 2 * time.Second

	plainScan, readerLoop = "the scan", "a Reader"
)

// wideTopics looks for the kinds of topic that are slow to read. Much of that work is the servers', so its CPU times
// are those of the client and the cluster together.
type wideTopics struct {
	topicBench
	loop string
	// share divides -rows, and is that of the size being measured.
	share int
	// plain is the cost of the plain scan at that size, by each read path.
	plain map[string]cost
	// small has what each case cost at the first size.
	small    map[string]cost
	findings []finding
}

func runWideTopics(b *bench) (err error) {
	w := &wideTopics{small: map[string]cost{}}
	if w.loop, err = b.build("github.com/pulsq/pulsq/bench/readerloop"); err != nil {
		return err
	}
	// The cluster is always its own, because no other should be left with so many topics.
	cluster, err := testcluster.Start(b.ctx, testcluster.Options{FullSpeed: true, Settings: map[string]string{"transactionCoordinatorEnabled": "false"}})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	w.topicBench = topicBench{b, cluster}
	fmt.Printf("each case on %d rows or %d topics; growth is from a tenth of that; CPU includes the cluster's\n", b.rows/largeShare, b.rows/largeShare/rowsPerTopic)
	plain := map[int]map[string]cost{smallShare: {}, largeShare: {}}
	// The many topics come last, as they slow the broker down.
	many := &manyTopics{wideTopics: w}
	for _, measure := range []func() error{w.measureShapes, many.measure} {
		for _, w.share = range []int{smallShare, largeShare} {
			if w.plain = plain[w.share]; err == nil {
				err = measure()
			}
		}
	}
	rank(w.findings)
	return err
}

func (w *wideTopics) size() int { return max(w.rows/w.share, 1) }

// leastWithCluster returns the cheapest of a few runs.
func (w *wideTopics) leastWithCluster(run func() (cost, error)) (least cost, _ error) {
	pid := w.cluster.Broker().PID()
	for round, began := 0, time.Now(); round == 0 || round < w.runs && time.Since(began) < enoughTime; round++ {
		clusterCPU := startJVMClock(pid)
		took, err := run()
		if err != nil {
			return least, err
		}
		if took.cpu += clusterCPU(); round == 0 || took.cpu < least.cpu {
			least = took
		}
	}
	return least, nil
}

// counting returns the cost of a program whose only output must be a count.
func (w *wideTopics) counting(c contender, want int) (cost, error) {
	return w.checking(c, func(out string) bool { return strings.HasSuffix(out, fmt.Sprintf(`"n":%d}`+"\n", want)) })
}

// listing returns the cost of a program that must print so many lines.
func (w *wideTopics) listing(c contender, want int) (cost, error) {
	return w.checking(c, func(out string) bool { return strings.Count(out, "\n") == want })
}

func (w *wideTopics) checking(c contender, right func(output string) bool) (cost, error) {
	return w.leastWithCluster(func() (cost, error) {
		var out strings.Builder
		took, err := w.measure(c, &out)
		if err == nil && !right(out.String()) {
			err = fmt.Errorf("%s gave a wrong answer: %.200s", c.name, &out)
		}
		return took, err
	})
}

// record keeps a case's cost at the small size, and reports it at the large.
func (w *wideTopics) record(c wideCase, took cost, yardstick string, against cost) {
	if w.share == smallShare {
		w.small[c.title] = took
		return
	}
	tenth := w.small[c.title]
	f := finding{
		wideCase: c, cost: took, yardstick: yardstick, multiple: took.cpu.Seconds() / against.cpu.Seconds(),
		timeGrowth: took.cpu.Seconds() / tenth.cpu.Seconds(), peakGrowth: float64(took.peak) / float64(max(tenth.peak, 1)),
	}
	report(c.title, took, f.String())
	w.findings = append(w.findings, f)
}

// readerLoop returns the Reader loop on a topic of JSON.
func (w *wideTopics) readerLoop(topic string) contender {
	return contender{name: "the Reader loop", args: []string{w.loop, w.cluster.URL, topic}}
}
