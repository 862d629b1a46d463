// Package file reads files and standard input as tables: JSON, CSV, TSV, Avro containers and Parquet.
package file

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
)

// Connector opens the tables that are given by a path.
type Connector struct {
	stdin io.Reader

	lock sync.Mutex
	// tapes holds, by path, the inputs that can be read only once.
	tapes map[string]*tape
}

// New returns a connector for which the path "-" is stdin, which may be nil.
func New(stdin io.Reader) *Connector { return &Connector{stdin: stdin, tapes: map[string]*tape{}} }

// Close removes what was kept of pipes.
func (c *Connector) Close() error {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, t := range c.tapes {
		t.close()
	}
	clear(c.tapes)
	return nil
}

// errNoRows says that there is nothing yet to infer columns from.
var errNoRows = errors.New("no rows")

// Open implements catalog.Connector. To follow an empty file whose columns are not given, it waits for the first row.
func (c *Connector) Open(ctx context.Context, env catalog.Env, spec catalog.Spec) (*catalog.Table, error) {
	options, err := parseOptions(spec.Options)
	if err != nil {
		return nil, err
	}
	for {
		set := &fileSet{connector: c, options: options, pinned: spec.Columns, savedTypes: env.SavedTypes[options.path]}
		set.waits, set.inPipeline = env.Follow && env.Settings.Until != "caught_up", env.SavedTypes != nil
		table, err := set.describe(ctx)
		if !errors.Is(err, errNoRows) {
			return table, err
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// fileSet is the files that a path names, as they were when the table was opened.
type fileSet struct {
	connector *Connector
	options   options
	pinned    []catalog.Column
	// savedTypes, if set, gives the types that a sample would.
	savedTypes []byte
	inPipeline bool
	// waits is whether to wait for rows to infer from.
	waits   bool
	entries []entry
	caveat  string
	// recordBytes is the mean size of the records last sampled, or zero.
	recordBytes int
}

// layout is a file format together with the columns that it is read as.
type layout interface {
	// open returns a cursor on in that starts at an offset which an earlier cursor reported.
	open(s *scan, in *input, offset int64) (cursor, error)
}

func (set *fileSet) describe(ctx context.Context) (*catalog.Table, error) {
	var err error
	if set.entries, err = set.connector.list(set.options.path); err != nil {
		return nil, err
	}
	name := set.options.format
	if name == "" {
		if name, err = set.detectFormat(ctx); err != nil {
			return nil, err
		}
	}
	switch name {
	case formatAvro:
		return set.describeAvro(ctx)
	case formatParquet:
		return set.describeParquet(ctx)
	case formatCSV:
		return set.describeCSV(ctx, ',')
	case formatTSV:
		return set.describeCSV(ctx, '\t')
	default:
		return set.describeJSON(ctx)
	}
}

func (set *fileSet) name() string {
	if set.options.path == stdinPath {
		return stdinName
	}
	return set.options.path
}

// foundNoRows returns errNoRows if some may yet come, and otherwise records why the table has no columns.
func (set *fileSet) foundNoRows() error {
	if set.waits && set.entries[0].tape == nil {
		return errNoRows
	}
	set.caveat = set.name() + " is empty"
	return nil
}

func withPayloadColumns(columns []catalog.Column) []catalog.Column {
	columns = slices.Clone(columns)
	for _, internal := range catalog.PayloadColumns() {
		// Rows that pulsq wrote can have such a field of their own.
		if !slices.ContainsFunc(columns, func(c catalog.Column) bool { return c.Name == internal.Name }) {
			columns = append(columns, internal)
		}
	}
	return columns
}

// table returns the table that reads the files with a layout.
func (set *fileSet) table(columns []catalog.Column, l layout) *catalog.Table {
	table := &catalog.Table{Name: set.name(), Columns: columns, Source: &source{set, columns, l}, Growth: catalog.Appendable, Caveat: set.caveat}
	for _, e := range set.entries {
		table.Bytes += e.size()
		table.ReadOnce = table.ReadOnce || e.tape != nil
	}
	return table
}

// canReread reports whether a running scan could be started again.
func (set *fileSet) canReread() bool {
	return !slices.ContainsFunc(set.entries, func(e entry) bool { return e.tape != nil && !e.tape.canRewind() })
}

// rereading is an Inference that widens only while the input can be read again.
type rereading struct {
	catalog.Inference
	set *fileSet
}

func (r rereading) Widen(payloads [][]byte) *catalog.Table {
	if !r.set.canReread() {
		return nil
	}
	return r.Inference.Widen(payloads)
}

// source is the catalog.Source of a set of files.
type source struct {
	set     *fileSet
	columns []catalog.Column
	layout  layout
}

// Scan implements catalog.Source.
func (s *source) Scan(ctx context.Context, request *catalog.ScanRequest) (catalog.Scan, error) {
	return newScan(ctx, s, request, format.NewProjection(s.columns, request.Fields))
}
