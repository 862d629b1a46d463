package file

import (
	"bytes"
	"context"
	"iter"

	"github.com/dustin/go-humanize/english"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/csv"
	"github.com/pulsq/pulsq/internal/types"
)

// describeCSV reads the head of every file, since each may have its own columns.
func (set *fileSet) describeCSV(ctx context.Context, usual byte) (*catalog.Table, error) {
	l := csvLayout{set: set, options: set.options.csv, heads: map[string]*csv.Head{}}
	l.options.Usual, l.options.MaxRecord, l.options.ByRecord = usual, maxRecord, set.inPipeline && set.entries[0].tape == nil
	var samples []csv.Sample
	size := max(sampleBytes/len(set.entries), minFileSample) / 2
	for _, e := range set.entries {
		in, err := set.open(ctx, e)
		if err != nil {
			return nil, err
		}
		f := &csvFramer{options: l.options}
		records, end, err := set.sampleStart(in, f, size)
		if f.head != nil {
			for _, piece := range sampleRest(in, end, size) {
				// A piece may start inside a quoted field. Records that come out wrong for that are not used.
				more, _ := f.head.Cut(piece, true)
				for record := range more {
					records = append(records, record)
				}
			}
			if l.options.SkipLines == nil && (in.seekable() || f.ended) {
				records = f.head.FindTotals(records)
			}
			l.heads[e.name], samples = f.head, append(samples, csv.Sample{Head: f.head, Records: records})
		}
		if in.close(); err != nil {
			return nil, err
		}
	}
	if len(samples) == 0 && len(set.pinned) == 0 && set.savedTypes == nil {
		if err := set.foundNoRows(); err != nil {
			return nil, err
		}
	}
	l.schema = csv.Infer(samples, set.pinned, l.options)
	if set.savedTypes != nil && len(set.pinned) == 0 {
		var err error
		if l.schema, err = l.schema.Restore(set.savedTypes); err != nil {
			return nil, err
		}
	}
	return l.table(), nil
}

// csvLayout is also the table's catalog.Inference.
type csvLayout struct {
	set     *fileSet
	options csv.Options
	schema  *csv.Schema
	// heads holds, by file name, what the sample showed, which a scan may not see as much of at once.
	heads map[string]*csv.Head
}

func (l csvLayout) table() *catalog.Table {
	table := l.set.table(withPayloadColumns(l.schema.Columns()), l)
	if len(l.set.pinned) == 0 {
		table.Inference, table.SaveTypes = rereading{l, l.set}, l.schema.Save
	}
	return table
}

// Widen implements catalog.Inference. A query takes all wider types at once, where a pipeline may turn some down.
func (l csvLayout) Widen(records [][]byte) *catalog.Table {
	if l.options.ByRecord {
		l.schema = l.schema.WidenFor(records)
	} else {
		l.schema = l.schema.Widen()
	}
	if l.schema == nil {
		return nil
	}
	return l.table()
}

// Assume implements catalog.Inference, for untyped columns. The headers list all that there are.
func (l csvLayout) Assume(path []string, t *types.Type) *catalog.Table {
	if l.schema = l.schema.Assume(path[0], t); l.schema == nil || len(path) > 1 {
		return nil
	}
	return l.table()
}

// Narrowed implements catalog.Inference.
func (l csvLayout) Narrowed() iter.Seq[*catalog.Table] {
	return func(yield func(*catalog.Table) bool) {
		narrowed := l
		for narrowed.schema = range l.schema.Narrowed() {
			if !yield(narrowed.table()) {
				return
			}
		}
	}
}

// Untyped implements catalog.Inference.
func (l csvLayout) Untyped() (paths [][]string) {
	for _, name := range l.schema.Untyped() {
		paths = append(paths, []string{name})
	}
	return paths
}

func (l csvLayout) open(s *scan, in *input, offset int64) (cursor, error) {
	f := &csvFramer{options: l.options, expected: l.heads[in.name]}
	var found *decoders
	return s.newStreamCursor(in, offset, f, func() *decoders {
		if found == nil {
			l.tellOf(s, in.name, f.head)
			found = s.decodersFor(f.head.Key(), l.schema.Codec(f.head))
		}
		return found
	}), nil
}

// tellOf names the lines of a file that are not read as they might have been meant.
func (l csvLayout) tellOf(s *scan, name string, head *csv.Head) {
	if head.Titles > 0 {
		s.notify("%s: skipped %s above the header; set skip_lines to choose", name, english.Plural(head.Titles, "line", ""))
	}
	if head.Units != "" {
		s.notify("%s: skipped the line of units %.60q; set skip_lines to keep it", name, head.Units)
	}
	if head.Totals != "" {
		s.notify("%s: skipped the line of totals %.60q; set skip_lines to keep it", name, head.Totals)
	}
	if head.Headless && len(l.set.pinned) == 0 {
		s.notify("%s: the first line is read as a row, not a header; set header = true to change that", name)
	}
}

type csvFramer struct {
	options        csv.Options
	expected, head *csv.Head
	// ended is whether it has seen the end of the file.
	ended bool
}

func (f *csvFramer) cut(data []byte, final bool) (records, int, error) {
	skipped := 0
	if f.ended = final; f.head == nil {
		var err error
		if f.head, err = f.readHead(data, final); f.head == nil {
			return nil, 0, err
		}
		skipped = len(f.head.Text)
	}
	found, used := f.head.Cut(data[skipped:], final)
	return found, skipped + used, nil
}

func (f *csvFramer) readHead(data []byte, final bool) (*csv.Head, error) {
	switch {
	case f.expected == nil:
	case bytes.HasPrefix(data, []byte(f.expected.Text)):
		return f.expected, nil
	case !final && bytes.HasPrefix([]byte(f.expected.Text), data):
		return nil, nil
	}
	return csv.ReadHead(data, final, f.options)
}
