// Package parquet reads the columns of Parquet files, and only those that are asked for.
package parquet

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/pulsq/pulsq/catalog"
)

// Magic starts every Parquet file.
const Magic = "PAR1"

// File is an open Parquet file.
type File struct {
	file   *parquet.File
	schema schema
	root   *node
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
	file, err := parquet.OpenFile(r, size, parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
	if err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	schema := newSchema(file.Metadata().Schema)
	root, err := schema.rowNode(file.Root())
	return &File{file, schema, root}, err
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
