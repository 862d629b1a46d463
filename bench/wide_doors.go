package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/pulsq/pulsq/internal/testcluster/trino"
)

// door runs a query through one of pulsq's interfaces, and counts the rows of its result.
type door func(b *bench, sql string, flags []string) (took cost, rows int, err error)

type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

var firstPath = regexp.MustCompile(`FROM '(.*?)'`)

// throughPipes feeds the query's file to stdin through one pipe, and reads the result from another.
func throughPipes(b *bench, sql string, flags []string) (cost, int, error) {
	from := firstPath.FindStringSubmatch(sql)
	file, err := os.Open(from[1])
	if err != nil {
		return cost{}, 0, err
	}
	defer file.Close()
	c := b.query(firstPath.ReplaceAllString(sql, "FROM stdin"), flags...)
	c.stdin = struct{ io.Reader }{file} // a bare file would be handed over as it is
	var lines lineCounter
	took, err := b.measure(c, &lines)
	return took, int(lines), err
}

// asPipeline writes the result to a file, exactly once.
func asPipeline(b *bench, sql string, flags []string) (cost, int, error) {
	dir, err := os.MkdirTemp(b.dir, "pipeline-")
	if err != nil {
		return cost{}, 0, err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "out.jsonl")
	c, err := b.pipeline(dir, "wide", "INSERT INTO '"+out+"' "+sql, flags...)
	if err != nil {
		return cost{}, 0, err
	}
	took, err := b.measure(c, nil)
	if err != nil {
		return took, 0, err
	}
	written, err := os.ReadFile(out)
	return took, bytes.Count(written, []byte("\n")), err
}

// throughServer has the operator offer the query as a view, since a client cannot name a file.
func throughServer(b *bench, sql string, flags []string) (cost, int, error) {
	view := filepath.Join(b.dir, "view.sql")
	if err := os.WriteFile(view, []byte("CREATE VIEW offered AS "+sql), 0o600); err != nil {
		return cost{}, 0, err
	}
	forgetOwnPeak()
	start := time.Now()
	url, stop, err := b.serve(append([]string{"--init", view}, flags...)...)
	if err != nil {
		return cost{}, 0, err
	}
	result, err := (&trino.Client{URL: url}).Query(b.ctx, "SELECT * FROM offered")
	took := costOf(stop(), start)
	if err != nil {
		return took, 0, err
	}
	return took, len(result.Rows), nil
}
