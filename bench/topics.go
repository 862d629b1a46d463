package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/pulsq/pulsq/internal/testcluster"
)

// orderTopic is a topic of generated orders in public/default. Those that are not JSON are compressed with LZ4.
type orderTopic struct {
	title            string
	encoding         encoding
	rows, partitions int
	batched          bool
}

func (t orderTopic) name() string {
	return fmt.Sprintf("bench_%s_%d_in_%d", t.encoding, t.rows, t.partitions)
}

// count is the query that every contender answers.
func (t orderTopic) count() string {
	return "SELECT count(*) AS n FROM " + t.name() + " WHERE " + t.encoding.overHundred()
}

// topicBench runs comparisons on one cluster. Each loads the topics that it needs.
type topicBench struct {
	*bench
	cluster *testcluster.Cluster
}

// query returns pulsq running sql on the cluster, by a read path.
func (b topicBench) query(path, sql string, flags ...string) contender {
	c := b.bench.query(sql, append(flags, "--url", b.cluster.URL, "--admin-url", b.cluster.AdminURL, "--set", "read_path="+path)...)
	c.name += ", read_path=" + path
	return c
}

func runTopics(base *bench) error {
	// With the broker in a process of its own, its CPU time can be told from the bookie's.
	b, stop, err := base.onCluster(testcluster.Options{Bookies: 1})
	if err != nil {
		return err
	}
	defer stop()
	json := orderTopic{"batched JSON", jsonEncoding, b.rows, 4, true}
	avro := orderTopic{"batched Avro with LZ4", avroEncoding, b.rows, 4, true}
	protobuf := orderTopic{"batched protobuf with LZ4", protobufEncoding, b.rows, 4, true}
	unbatched := orderTopic{"unbatched JSON, a tenth of the rows", jsonEncoding, max(b.rows/10, 1), 1, false}
	for _, step := range []func() error{
		func() error { return b.againstReader(json) },
		func() error { return b.againstReader(avro) },
		func() error { return b.againstReader(unbatched) },
		func() error { return b.compareEncodings(protobuf, avro) },
		func() error { return b.measureTail(json) },
		func() error { return b.measureFirstRow(json) },
		func() error { return b.againstEngine("Pulsar SQL", b.startPulsarSQL, json, avro) },
		func() error { return b.againstEngine("Flink", b.startFlinkOnPulsar, json, avro) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// ready reports whether the comparison with this title is to be run, and if so loads its topics.
func (b topicBench) ready(title string, topics ...orderTopic) (bool, error) {
	if !b.wants(title) {
		return false, nil
	}
	for _, t := range topics {
		if err := b.load(t); err != nil {
			return false, fmt.Errorf("loading %s: %w", t.name(), err)
		}
	}
	return true, nil
}

func (b topicBench) againstReader(t orderTopic) error {
	title := "filter and count, against the Reader loop: " + t.title
	if ok, err := b.ready(title, t); !ok {
		return err
	}
	loop, err := b.build("github.com/pulsq/pulsq/bench/readerloop")
	if err != nil {
		return err
	}
	peer := contender{name: "Reader loop", args: []string{loop, b.cluster.URL, t.name()}, slow: true}
	if t.encoding == avroEncoding {
		peer.args = append(peer.args, orderSchema)
	}
	direct, brokered := b.query("auto", t.count()), b.query("broker", t.count())
	// Those that run once must both find the broker warm. Otherwise the first pays for compiling its dispatcher.
	if brokered.slow = !t.batched; brokered.slow {
		if _, err := b.measure(brokered, nil); err != nil {
			return err
		}
	}
	costs, err := b.compare(title, direct, brokered, peer)
	if err != nil {
		return err
	}
	fmt.Printf("  through the broker, against the Reader loop: %s\n", ratios(costs[2], costs[1]))
	if b.cluster.Broker() == nil || !t.batched {
		return nil
	}
	spared, err := b.brokerCPU(direct)
	if err != nil {
		return err
	}
	served, err := b.brokerCPU(brokered)
	if err == nil {
		fmt.Printf("  the broker's CPU: %v for a direct read, %v to serve it\n", spared, served)
	}
	return err
}

// brokerCPU returns the least that any run costs the broker, whose compiler and collector add to some.
func (b topicBench) brokerCPU(c contender) (time.Duration, error) {
	spent := make([]time.Duration, b.runs)
	for i := range spent {
		before := processCPU(b.cluster.Broker().PID())
		if _, err := b.measure(c, nil); err != nil {
			return 0, err
		}
		spent[i] = processCPU(b.cluster.Broker().PID()) - before
	}
	return slices.Min(spent), nil
}

func (b topicBench) compareEncodings(protobuf, avro orderTopic) error {
	const title = "protobuf against Avro: "
	for _, q := range []struct {
		title string
		sql   func(orderTopic) string
	}{
		{"filter and count", orderTopic.count},
		{"every column", func(t orderTopic) string {
			return "SELECT max(id) a, max(ts) b, max(customer) c, max(product) d, max(quantity) e, max(total) f, max(status) g, " +
				"max(country) h, count_if(gift) i, max(url) j, max(note) k FROM " + t.name()
		}},
	} {
		if ok, err := b.ready(title+q.title, avro, protobuf); err != nil {
			return err
		} else if !ok {
			continue
		}
		first, second := b.query("auto", q.sql(avro)), b.query("auto", q.sql(protobuf))
		first.name, second.name = "pulsq on Avro", "pulsq on protobuf"
		if _, err := b.compare(title+q.title, first, second); err != nil {
			return err
		}
	}
	return nil
}

func (b topicBench) measureTail(t orderTopic) error {
	title := "the last 100 messages: " + t.title
	if ok, err := b.ready(title, t); !ok {
		return err
	}
	_, err := b.compare(title, b.query("auto", "SELECT * FROM "+t.name(), "--set", "start=-100"))
	return err
}

func (b topicBench) measureFirstRow(t orderTopic) error {
	title := "the first row of SELECT *: " + t.title
	if ok, err := b.ready(title, t); !ok {
		return err
	}
	fmt.Println(title)
	for _, path := range []string{"auto", "broker"} {
		c := b.query(path, "SELECT * FROM "+t.name())
		times := make([]time.Duration, b.runs)
		for i := range times {
			var err error
			if times[i], err = b.untilFirstLine(c); err != nil {
				return err
			}
		}
		slices.Sort(times)
		fmt.Printf("  %-42s %8.3f s\n", c.name, times[len(times)/2].Seconds())
	}
	return nil
}

func (b *bench) untilFirstLine(c contender) (time.Duration, error) {
	command := exec.CommandContext(b.ctx, c.args[0], c.args[1:]...)
	out, err := command.StdoutPipe()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	if err := command.Start(); err != nil {
		return 0, err
	}
	_, unread := bufio.NewReader(out).ReadString('\n')
	took := time.Since(start)
	_ = out.Close()
	if err := command.Wait(); err != nil {
		return 0, err
	}
	return took, unread
}
