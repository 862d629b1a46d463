package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/creack/pty"
	"golang.org/x/sync/errgroup"
)

const (
	// rowsPerTopic makes the many topics hold as many rows as each other case has.
	rowsPerTopic  = 50
	manyNamespace = "public/many"
	// promptPatience is how long the prompt may take to show what is awaited.
	promptPatience = time.Minute
)

// manyTopics is a namespace of small topics, which grows from the small size to the large. One in ten has no schema.
type manyTopics struct {
	*wideTopics
	// overHundred has each topic's count of orders whose total is over 100.
	overHundred []int
}

func manyName(i int) string { return fmt.Sprintf("shop%06d", i) }

func (m *manyTopics) measure() error {
	topics := max(m.size()/rowsPerTopic, 2)
	query := func(sql string) contender { return m.query("auto", sql, "--schema", manyNamespace) }
	// Where a schema says double and inference says decimal, topics() gives text.
	count := func(from string) string {
		return "SELECT count(*) AS n FROM " + from + " WHERE CAST(total AS double) > 100"
	}
	for _, c := range []struct {
		title    string
		readsAll bool
		run      func() (cost, error)
	}{
		{"listing", false, func() (cost, error) { return m.listing(query("SHOW TABLES"), topics) }},
		{"completion at the prompt", false, func() (cost, error) { return m.leastWithCluster(m.complete) }},
		{"a query of one", false, func() (cost, error) { return m.counting(query(count(manyName(1))), m.overHundred[1]) }},
		{"one, in another case", false, func() (cost, error) {
			return m.counting(query(count(strings.ToUpper(manyName(1)))), m.overHundred[1])
		}},
		{"a query of all", true, func() (cost, error) { return m.counting(query(count("topics('.*')")), m.total()) }},
	} {
		title := "many topics: " + c.title
		if !m.wants(title) {
			continue
		}
		if err := m.growTo(topics); err != nil {
			return fmt.Errorf("loading many topics: %w", err)
		}
		took, err := c.run()
		listed := wideCase{title: title}
		yardstick, against := plainScan, m.plain["auto"]
		if c.readsAll && m.share == largeShare && err == nil {
			yardstick, listed.reason = readerLoop, "each topic also costs its schema and a request for its ledgers, which a Reader does without"
			against, err = m.readAll()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
		m.record(listed, took, yardstick, against)
	}
	return nil
}

func (m *manyTopics) total() (sum int) {
	for _, count := range m.overHundred {
		sum += count
	}
	return sum
}

func (m *manyTopics) growTo(topics int) error {
	have := len(m.overHundred)
	if have >= topics {
		return nil
	}
	if have == 0 {
		if err := m.cluster.Admin(http.MethodPut, "namespaces/"+manyNamespace, nil, nil); err != nil {
			return err
		}
	}
	client, err := m.client()
	if err != nil {
		return err
	}
	defer client.Close()
	m.overHundred = append(m.overHundred, make([]int, topics-have)...)
	var loaders errgroup.Group
	loaders.SetLimit(32)
	for i := have; i < topics; i++ {
		loaders.Go(func() error { return m.loadOne(client, i) })
	}
	return loaders.Wait()
}

func (m *manyTopics) loadOne(client pulsar.Client, i int) error {
	e := jsonEncoding
	if i%10 == 9 {
		e = bareEncoding
	}
	options := batchesOf500(manyNamespace + "/" + manyName(i))
	options.BatchingMaxMessages, options.BatchingMaxSize, options.MaxPendingMessages = rowsPerTopic/2, 16<<10, rowsPerTopic
	p, err := m.publisherOn(client, e, options)
	if err != nil {
		return err
	}
	defer p.producer.Close()
	m.overHundred[i], err = p.sendOrders(rand.New(rand.NewPCG(1, uint64(i))), rowsPerTopic, "")
	return err
}

// readAll returns the cost of the Reader loop on every topic.
func (m *manyTopics) readAll() (cost, error) {
	var list []byte
	for i := range m.overHundred {
		list = fmt.Appendf(list, "%s/%s\n", manyNamespace, manyName(i))
	}
	path := filepath.Join(m.dir, "many-topics.txt")
	if err := os.WriteFile(path, list, 0o600); err != nil {
		return cost{}, err
	}
	took, err := m.counting(m.readerLoop("@"+path), m.total())
	if err == nil {
		report("many topics: the Reader loop on all", took, "")
	}
	return took, err
}

// complete opens the prompt, and has it offer every topic. The wall time is from the Tab key to the menu.
func (m *manyTopics) complete() (cost, error) {
	command := exec.CommandContext(m.ctx, m.pulsq, "--url", m.cluster.URL, "--admin-url", m.cluster.AdminURL, "--schema", manyNamespace,
		"--history-file", filepath.Join(m.dir, "history"))
	command.Env = append(os.Environ(), "TERM=xterm-256color")
	forgetOwnPeak()
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Cols: 80, Rows: 24})
	if err != nil {
		return cost{}, err
	}
	defer terminal.Close()
	defer time.AfterFunc(promptPatience, func() { _ = command.Process.Kill() }).Stop()
	err = typeUntil(terminal, "", ">")
	began := time.Now()
	if err == nil {
		err = typeUntil(terminal, "SELECT * FROM \t", manyName(1))
	}
	wall := time.Since(began)
	_ = command.Process.Kill() // It has ended already if this fails.
	_ = command.Wait()
	took := costOf(command.ProcessState, began)
	took.wall = wall
	return took, err
}

// typeUntil sends keys to a terminal, and reads it until a text has appeared.
func typeUntil(terminal io.ReadWriter, keys, text string) error {
	_, err := io.WriteString(terminal, keys)
	var shown []byte
	for buffer := make([]byte, 4096); err == nil; {
		var n int
		n, err = terminal.Read(buffer)
		if shown = append(shown, buffer[:n]...); bytes.Contains(shown, []byte(text)) {
			return nil
		}
	}
	return errors.Join(fmt.Errorf("the prompt did not show %q, but %.500q", text, shown), err)
}
