package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/pulsq/pulsq/internal/testcluster"
)

// stateBytesPerRow scales the restored state with -rows: the default gives 1 GB.
const stateBytesPerRow = 200

func runPipeline(b *bench) error {
	dir, err := os.MkdirTemp(b.dir, "pipelines-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if title := "topic to topic, a fifth of the rows"; b.wants(title) {
		if err := b.compareCopies(title, dir); err != nil {
			return err
		}
	}
	if err := b.compareStateful(dir); err != nil {
		return err
	}
	if title := "following with state"; b.wants(title) {
		if err := b.measureLag(title, dir); err != nil {
			return err
		}
	}
	if title := "restoring state"; b.wants(title) {
		return b.measureRestore(title, dir)
	}
	return nil
}

// pipeline saves a pipeline, and returns pulsq running it to the end of history.
func (b *bench) pipeline(dir, name, sql string, flags ...string) (contender, error) {
	path := filepath.Join(dir, name+".sql")
	args := append([]string{b.pulsq, "pipeline", "run", path, "--set", "until=caught_up"}, flags...)
	return contender{name: "pulsq", args: args}, os.WriteFile(path, []byte(sql), 0o600)
}

// compareCopies times a filter and projection into a new topic: as a pipeline, as a plain INSERT, and by hand.
func (b *bench) compareCopies(title, dir string) error {
	loop, err := b.build("github.com/pulsq/pulsq/bench/copyloop")
	if err != nil {
		return err
	}
	topics, stop, err := b.onCluster(testcluster.Options{})
	if err != nil {
		return err
	}
	defer stop()
	cluster, source := topics.cluster, orderTopic{title, jsonEncoding, max(b.rows/5, 1), 4, true}
	if err := topics.load(source); err != nil {
		return err
	}
	flags := []string{"--url", cluster.URL, "--admin-url", cluster.AdminURL}
	query := "SELECT id, customer, total, country FROM " + source.name() + " WHERE total > 100"
	summary := func(table string) (string, error) {
		var out bytes.Buffer
		_, err := b.measure(b.query("SELECT count(*), sum(id), max(total) FROM "+table, flags...), &out)
		return out.String(), err
	}
	want, err := summary("(" + query + ")")
	if err != nil {
		return err
	}
	names := []string{"pulsq pipeline, exactly once", "pulsq INSERT, with no checkpoints", "Reader and Producer loop"}
	runs := make([][]cost, len(names))
	for range b.runs {
		for i, name := range names {
			sink := fmt.Sprintf("bench_sink_%d", time.Now().UnixNano())
			if err := cluster.Admin(http.MethodPut, adminPath(sink)+"/partitions", source.partitions, nil); err != nil {
				return err
			}
			write := "CREATE TABLE copied WITH (format = 'json', topic = '" + sink + "'); INSERT INTO copied " + query
			piped, err := b.pipeline(dir, sink, write, flags...)
			if err != nil {
				return err
			}
			took, err := b.measure([]contender{piped, b.query(write, flags...), {name: name, args: []string{loop, cluster.URL, source.name(), sink}}}[i], nil)
			if err != nil {
				return err
			}
			got, err := summary("(SELECT id, CAST(total AS DOUBLE) AS total FROM " + sink + ")")
			if err == nil && i == 0 {
				_, err = b.measure(contender{name: "drop", args: append([]string{b.pulsq, "pipeline", "drop", piped.args[3]}, flags...)}, nil)
			}
			if topics.drop(sink); err != nil {
				return err
			}
			if runs[i] = append(runs[i], took); got != want {
				b.disagreed = true
				fmt.Printf("DIFFERENT ANSWER from %s: %s, against %s", name, got, want)
			}
		}
	}
	fmt.Println(title)
	report(names[0], median(runs[0]), "")
	for i := 1; i < len(names); i++ {
		report(names[i], median(runs[i]), ratios(median(runs[i]), median(runs[0])))
	}
	return nil
}

// measureRestore builds the state of a join, then times a start that has only one new row, which must find its match.
func (b *bench) measureRestore(title, dir string) error {
	left, right, out := filepath.Join(dir, "left.jsonl"), filepath.Join(dir, "right.jsonl"), filepath.Join(dir, "out.jsonl")
	if err := errors.Join(writePaddedRows(left, 0, b.rows), os.WriteFile(right, []byte("{\"id\":-1}\n"), 0o600)); err != nil {
		return err
	}
	join := fmt.Sprintf("INSERT INTO '%s' SELECT l.id, l.pad FROM '%s' l JOIN '%s' r ON l.id = r.id", out, left, right)
	c, err := b.pipeline(dir, "restore", join, "--set", "memory_limit=4GB")
	if err != nil {
		return err
	}
	built, err := b.measure(c, nil)
	if err != nil {
		return err
	}
	if err := os.WriteFile(right, fmt.Appendf(nil, "{\"id\":-1}\n{\"id\":%d}\n", b.rows/2), 0o600); err != nil {
		return err
	}
	restored, err := b.measure(c, nil)
	if err != nil {
		return err
	}
	var printed bytes.Buffer
	if _, err := b.measure(contender{name: "status", args: []string{b.pulsq, "pipeline", "status", c.args[3], "-o", "jsonl"}}, &printed); err != nil {
		return err
	}
	var status struct {
		Bytes   int64 `json:"checkpoint_bytes"`
		Read    int64 `json:"rows_read"`
		Written int64 `json:"rows_written"`
	}
	if err := json.Unmarshal(printed.Bytes(), &status); err != nil {
		return err
	}
	b.disagreed = b.disagreed || status.Read != 1 || status.Written != 1
	fmt.Printf("%s: %d MB in the checkpoint\n", title, status.Bytes/1e6)
	report("pulsq, building it", built, "")
	report("pulsq, restoring it and saving it again", restored, "")
	return nil
}

// writePaddedRows appends the rows with ids from from up to to.
func writePaddedRows(path string, from, to int) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(f, 1<<20)
	for id := from; id < to; id++ {
		fmt.Fprintf(out, "{\"id\":%d,\"pad\":\"x%0*d\"}\n", id, stateBytesPerRow-16, id)
	}
	return errors.Join(out.Flush(), f.Close())
}
