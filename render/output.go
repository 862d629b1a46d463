package render

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/csv"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Format is a form of output.
type Format string

// The forms of output.
const (
	FormatTable    Format = "table"
	FormatVertical Format = "vertical"
	FormatJSONL    Format = "jsonl"
	FormatCSV      Format = "csv"
	FormatTSV      Format = "tsv"
)

// Formats returns the names of the forms of output.
func Formats() []string {
	return []string{string(FormatTable), string(FormatVertical), string(FormatJSONL), string(FormatCSV), string(FormatTSV)}
}

// ParseFormat returns the format with a name, in any case.
func ParseFormat(name string) (Format, error) {
	if lower := strings.ToLower(name); slices.Contains(Formats(), lower) {
		return Format(lower), nil
	}
	return "", usererr.Invalidf(usererr.Span{}, "there is no output format %q", name).
		WithHint("use one of %s", strings.Join(Formats(), ", "))
}

// Tabular reports whether the format is meant for people.
func (f Format) Tabular() bool { return f == FormatTable || f == FormatVertical }

// Orientation returns how a tabular format lays out rows.
func (f Format) Orientation() Orientation {
	if f == FormatVertical {
		return Vertical
	}
	return Automatic
}

// Output writes one statement's rows. It only ever writes whole rows.
type Output interface {
	exec.Output
	// Close writes what is held back. It is called once, however the statement ended.
	Close() error
}

// NewOutput returns an Output that writes rows to w in a format and passes notices to notify.
func NewOutput(w io.Writer, format Format, display Display, notify func(catalog.Notice)) Output {
	out := sink{bufio.NewWriterSize(w, 64<<10), notify}
	if format.Tabular() {
		return &tableOutput{sink: out, display: display, orientation: format.Orientation()}
	}
	return &encodedOutput{sink: out, format: format}
}

// sink is what the outputs share.
type sink struct {
	buffer *bufio.Writer
	notify func(catalog.Notice)
}

// Write never lets the buffer part a row: what does not fit goes out whole, after what was waiting.
func (s sink) Write(rows []byte) (int, error) {
	if len(rows) > s.buffer.Available() {
		if err := s.buffer.Flush(); err != nil {
			return 0, err
		}
	}
	return s.buffer.Write(rows)
}

func (s sink) Notice(notice catalog.Notice) { s.notify(notice) }

// encodedOutput writes JSON lines, CSV or TSV. The workers do the encoding.
type encodedOutput struct {
	sink
	format  Format
	encode  func(dst []byte, rows *vec.Batch) []byte
	encoded []byte
}

var _ exec.EncodedOutput = (*encodedOutput)(nil)

func (o *encodedOutput) NewEncoder(result exec.Result) func(dst []byte, rows *vec.Batch) []byte {
	encode := o.newWriter(result)
	var trimmed vec.Batch
	return func(dst []byte, rows *vec.Batch) []byte {
		trimmed = *rows
		trimmed.Cols = trimDecimals(rows.Cols)
		return encode(dst, &trimmed)
	}
}

func (o *encodedOutput) newWriter(result exec.Result) func(dst []byte, rows *vec.Batch) []byte {
	if o.format != FormatJSONL {
		return o.separated(result).AppendRows
	}
	columns := make([]json.Column, len(result.Columns))
	for i, c := range result.Columns {
		columns[i] = json.Column{Name: c.Name, Spread: c.Spread, OnlyIfSet: c.OnlyIfSet, Members: c.Members}
	}
	return json.NewWriter(columns, result.Updating).AppendRows
}

func (o *encodedOutput) separated(result exec.Result) *csv.Writer {
	names := make([]string, len(result.Columns))
	for i, c := range result.Columns {
		names[i] = c.Name
	}
	if o.format == FormatTSV {
		return csv.NewWriter(names, '\t', result.Updating)
	}
	return csv.NewWriter(names, ',', result.Updating)
}

func (o *encodedOutput) Begin(result exec.Result) error {
	o.encode = o.NewEncoder(result)
	if o.format == FormatJSONL {
		return nil
	}
	_, err := o.Write(o.separated(result).AppendHeader(nil))
	return err
}

func (o *encodedOutput) Rows(rows *vec.Batch) error {
	o.encoded = o.encode(o.encoded[:0], rows)
	_, err := o.Write(o.encoded)
	return err
}

func (o *encodedOutput) Pause() error    { return o.buffer.Flush() }
func (o *encodedOutput) CaughtUp() error { return o.buffer.Flush() }
func (o *encodedOutput) Close() error    { return o.buffer.Flush() }

// sampleRows is how many rows a table waits for, unless the input pauses, before it sizes its columns.
const sampleRows = 1000

// tableOutput writes a table or vertical rows.
type tableOutput struct {
	sink
	display     Display
	orientation Orientation
	stream      *Stream
	held        *vec.Batch
	text        []byte
}

func (o *tableOutput) Begin(result exec.Result) error {
	err := o.Close() // ends the table that had the columns before, if any
	o.stream, o.held = NewStream(result, o.display, o.orientation), NewBatch(result)
	return err
}

func (o *tableOutput) Rows(rows *vec.Batch) error {
	if o.held.Len == 0 && rows.Len >= sampleRows {
		return o.print(rows, false)
	}
	if o.held.AppendRange(rows, 0, rows.Len); o.held.Len < sampleRows {
		return nil
	}
	return o.release(false)
}

func (o *tableOutput) release(last bool) error {
	defer o.held.Reset()
	return o.print(o.held, last)
}

func (o *tableOutput) print(rows *vec.Batch, last bool) error {
	if o.text = o.stream.appendText(o.text[:0], rows, last); last {
		o.text = appendLines(o.text, o.stream.Finish()...)
	}
	if _, err := o.Write(o.text); err != nil {
		return err
	}
	return o.buffer.Flush()
}

func (o *tableOutput) Pause() error    { return o.release(false) }
func (o *tableOutput) CaughtUp() error { return o.release(false) }

func (o *tableOutput) Close() error {
	if o.stream == nil {
		return nil
	}
	return o.release(true)
}

// NewBatch returns an empty batch with a result's columns.
func NewBatch(result exec.Result) *vec.Batch {
	batch := &vec.Batch{}
	for _, c := range result.Columns {
		batch.Cols = append(batch.Cols, vec.New(c.Type))
	}
	return batch
}
