package file

import (
	"bufio"
	"context"
	stdcsv "encoding/csv"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/csv"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/internal/home"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// sink appends rows to one file of JSON lines, CSV or TSV.
type sink struct {
	path, format string
	separator    byte
	headed       bool
	exists       bool
	// names are the file's columns, and sources gives the request's column for each, or -1.
	names   []string
	sources []int
}

func cannotWrite(path, format string, args ...any) *usererr.Error {
	return usererr.Invalidf(usererr.Span{}, "cannot write %s: "+format, append([]any{path}, args...)...)
}

// newSink looks at the file, and finds the names in its header if it has one.
func newSink(spec catalog.Spec) (*sink, error) {
	o, err := parseOptions(spec.Options)
	if err != nil {
		return nil, err
	}
	s := &sink{path: home.Expand(o.path), format: o.format, separator: o.csv.Separator, headed: o.csv.Header == nil || *o.csv.Header}
	if s.format == "" {
		s.format = formatNames[strings.ToLower(strings.TrimPrefix(filepath.Ext(o.path), "."))]
	}
	switch {
	case o.path == stdinPath || strings.ContainsAny(o.path, "*?"):
		return nil, cannotWrite(o.path, "name one file")
	case s.format != formatJSON && s.format != formatCSV && s.format != formatTSV:
		return nil, cannotWrite(o.path, "only JSON lines, CSV and TSV can be written, uncompressed").WithHint("end the name with .jsonl, .csv or .tsv")
	case o.encoding != nil || o.csv.SkipLines != nil || o.csv.DecimalMark == csv.Comma || o.csv.Quoting != csv.Doubled:
		return nil, cannotWrite(o.path, "the options encoding, skip_lines, quoting and decimal_mark are for reading")
	case s.separator != 0:
	case s.format == formatTSV:
		s.separator = '\t'
	default:
		s.separator = ','
	}
	info, err := os.Stat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s, nil
	case err != nil:
		return nil, cannotWrite(o.path, "%w", err)
	case !info.Mode().IsRegular():
		return nil, cannotWrite(o.path, "it is not a regular file")
	}
	s.exists = true
	return s, s.readHead()
}

func (s *sink) readHead() error {
	f, err := os.Open(s.path)
	if err != nil {
		return cannotWrite(s.path, "%w", err)
	}
	defer f.Close()
	in := bufio.NewReader(f)
	if first, _, err := in.ReadRune(); err == nil && first != '\uFEFF' {
		_ = in.UnreadRune() // A rune has just been read.
	}
	if s.format == formatJSON {
		head, _ := in.Peek(2) // An empty file has no head.
		if len(head) > 0 && head[0] != '{' && head[0] > ' ' || string(head) == "{\n" || string(head) == "{\r" {
			return cannotWrite(s.path, "it does not hold one JSON object to a line")
		}
		return nil
	}
	if !s.headed {
		return nil
	}
	header := stdcsv.NewReader(in)
	header.Comma = rune(s.separator)
	if s.names, err = header.Read(); err != nil && !errors.Is(err, io.EOF) {
		return cannotWrite(s.path, "its header cannot be read: %w", err)
	}
	return nil
}

// Shape implements catalog.Shaped.
func (c *Connector) Shape(ctx context.Context, env catalog.Env, spec catalog.Spec) (shape catalog.Shape, err error) {
	s, err := newSink(spec)
	if err != nil {
		return shape, err
	}
	for _, name := range s.names {
		shape.Columns = append(shape.Columns, catalog.Column{Name: name, Type: types.Varchar})
	}
	if shape.Loose = s.format == formatJSON; !shape.Loose || !s.exists {
		return shape, nil
	}
	table, err := c.Open(ctx, env, spec)
	if err == nil {
		shape.Columns = slices.DeleteFunc(slices.Clone(table.Columns), func(c catalog.Column) bool { return c.Visibility != catalog.Visible })
	}
	return shape, err
}

// Sink implements catalog.Writable. A file that does not exist is always created.
func (*Connector) Sink(_ context.Context, _ catalog.Env, spec catalog.Spec, request catalog.SinkRequest) (catalog.Sink, error) {
	s, err := newSink(spec)
	if err != nil {
		return nil, err
	}
	if request.Keyed {
		return nil, cannotWrite(s.path, "a file can only be appended to, and these rows replace one another by key").
			WithHint("write to a topic, or make the result append-only with a window and a WATERMARK")
	}
	var given []string
	for _, c := range request.Columns {
		given = append(given, c.Name)
	}
	if s.names == nil && s.format != formatJSON {
		for _, c := range spec.Columns {
			s.names = append(s.names, c.Name)
		}
	}
	if s.names == nil {
		s.names = given
	}
	for _, name := range given {
		if !slices.Contains(s.names, name) {
			return nil, cannotWrite(s.path, "it has no column %s; its columns are %s", name, strings.Join(s.names, ", "))
		}
	}
	for _, name := range s.names {
		s.sources = append(s.sources, slices.Index(given, name))
	}
	return s, nil
}

// Describe implements catalog.Sink.
func (s *sink) Describe() catalog.SinkDescription {
	description := catalog.SinkDescription{Name: s.path, Exists: s.exists, Format: s.format}
	if !s.exists {
		description.Changes = []string{"creates the file"}
	}
	return description
}

// NewEncoder implements catalog.Sink. A record is a line.
func (s *sink) NewEncoder() catalog.Encoder {
	if s.format == formatJSON {
		writer := s.newJSONWriter()
		return func(dst []byte, rows *vec.Batch, row int) ([]byte, error) {
			return append(writer.AppendRow(dst, rows, row), '\n'), nil
		}
	}
	writer := csv.NewWriter(s.names, s.separator, false)
	return func(dst []byte, rows *vec.Batch, row int) ([]byte, error) {
		return writer.AppendRow(dst, rows, row, s.sources), nil
	}
}

// NewBulkEncoder implements catalog.Bulk.
func (s *sink) NewBulkEncoder() func([]byte, *vec.Batch) []byte {
	if s.format != formatJSON {
		return nil
	}
	return s.newJSONWriter().AppendRows
}

func (s *sink) newJSONWriter() *json.Writer {
	columns := make([]json.Column, len(s.names))
	for i, name := range s.names {
		columns[i].Name = name
	}
	return json.NewWriter(columns, false)
}

// Open implements catalog.Sink.
func (s *sink) Open(_ context.Context, owner string) (catalog.Writer, error) {
	f, err := openToAppend(s.path)
	if err != nil {
		return nil, err
	}
	w := &writer{file: f}
	if s.format != formatJSON && s.headed {
		w.header = csv.NewWriter(s.names, s.separator, false).AppendHeader(nil)
	}
	if owner == "" {
		if err := w.startLine(); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return w, nil
}
