// Package parquet reads the columns of Parquet files, and only those that are asked for.
package parquet

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/evolve"
	"github.com/pulsq/pulsq/internal/vec"
)

// Magic starts every Parquet file.
const Magic = "PAR1"

// File is an open Parquet file.
type File struct {
	file *parquet.File
	root *node
}

// guard turns a panic of the library, which trusts its input, into an error.
func guard(err *error) {
	if recovered := recover(); recovered != nil {
		*err = fmt.Errorf("the Parquet data is damaged: %v", recovered)
	}
}

// Open reads a file's footer.
func Open(r io.ReaderAt, size int64) (_ *File, err error) {
	defer guard(&err)
	if err := checkFooter(r, size); err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: its footer is damaged: %w", err)
	}
	file, err := parquet.OpenFile(r, size, parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	root, err := rowNode(file.Root())
	return &File{file, root}, err
}

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.file.NumRows() }

// Columns returns the file's columns.
func (f *File) Columns() []catalog.Column {
	columns := make([]catalog.Column, len(f.root.parts))
	for i, field := range f.root.t.Fields {
		columns[i] = catalog.Column{Name: field.Name, Type: field.Type}
	}
	return columns
}

// GroupRows returns the number of rows in each row group.
func (f *File) GroupRows() (rows []int64) {
	for _, group := range f.file.RowGroups() {
		rows = append(rows, group.NumRows())
	}
	return rows
}

// Reader reads the rows of a row group in order. Those of one File may be used at the same time.
type Reader struct {
	decoder format.Decoder
	outputs []output
	leaves  []*leaf
	// rowBytes is about how much memory a row takes once it is read.
	rowBytes int64
	damage   error
}

type output struct {
	node *node
	out  int
}

// NewReader returns a reader of the selected values, which are found by name and converted as format.Codec says.
func (f *File) NewReader(group int, selected []format.Selection) (r *Reader, err error) {
	defer guard(&err)
	root, err := rowNode(f.file.Root())
	if err != nil {
		return nil, err
	}
	r = &Reader{}
	r.decoder, err = evolve.NewDecoder(f.Columns(), nil, selected, func(exact []format.Selection) format.Decoder {
		r.addOutputs(root, exact)
		return columnDecoder{r}
	})
	const valueBytes = 16
	stored := &f.file.Metadata().RowGroups[group]
	for _, l := range r.leaves {
		if err := f.checkPages(group, l.column); err != nil {
			return nil, err
		}
		l.pages = f.file.RowGroups()[group].ColumnChunks()[l.column].Pages()
		column := &stored.Columns[l.column].MetaData
		r.rowBytes += (column.TotalUncompressedSize + valueBytes*column.NumValues) / max(stored.NumRows, 1)
	}
	return r, err
}

// RowBytes returns about how much memory a row takes once it is read.
func (r *Reader) RowBytes() int64 { return max(r.rowBytes, 1) }

func (r *Reader) addOutputs(row *node, selected []format.Selection) {
	for _, s := range selected {
		part := row.parts[slices.IndexFunc(row.parts, func(n *node) bool { return n.name == s.Name })]
		if s.Out < 0 {
			r.addOutputs(part, s.Fields)
			continue
		}
		r.outputs, r.leaves = append(r.outputs, output{part, s.Out}), append(r.leaves, part.leaves...)
	}
}

// MaxRead is the most rows that one call of Read can take.
const MaxRead = 1 << 17

// noPayloads stands for rows in calls to a decoder.
var noPayloads = sync.OnceValue(func() [][]byte { return make([][]byte, MaxRead) })

// Read appends the next count rows to the empty cols. A value that cannot be read is NULL, and is reported to fail.
func (r *Reader) Read(count int, cols []*vec.Vector, fail func(row int, reason error)) (err error) {
	defer guard(&err)
	if r.decoder.Decode(noPayloads()[:count], cols, fail); r.damage != nil {
		return fmt.Errorf("the Parquet data is damaged: %w", r.damage)
	}
	return nil
}

// Close releases the reader's pages.
func (r *Reader) Close() {
	for _, l := range r.leaves {
		l.close()
	}
}

// columnDecoder lets a Reader convert as other codecs do. Its payloads only count the rows.
type columnDecoder struct{ *Reader }

func (d columnDecoder) Decode(rows [][]byte, cols []*vec.Vector, fail func(int, error)) {
	for _, o := range d.outputs {
		failColumn := func(row int, reason error) { fail(row, fmt.Errorf("%s: %w", o.node.name, reason)) }
		v := cols[o.out]
		first := v.Len()
		if err := o.node.read(v, len(rows), failColumn); err != nil || v.Len() != first+len(rows) {
			// Any conversion that follows still needs whole columns.
			d.damage = cmp.Or(d.damage, err, errLevels)
			v.Truncate(first)
			for range rows {
				v.AppendNull()
			}
		}
	}
}
