package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/evolve"
	"github.com/pulsq/pulsq/internal/vec"
)

// Reader reads the rows of a row group in order. Those of one File may be used at the same time.
type Reader struct {
	decoder format.Decoder
	outputs []*output
	leaves  []*leaf
	// rowBytes is about how much memory a row takes once it is read.
	rowBytes int64
	sieves   []*sieve
	// The decoder is at work on the next rows, of which it gives those that are chosen, or all if that is nil.
	rows         int
	chosen, room []int32
	failure      error
}

type output struct {
	node *node
	out  int
	// all holds the values of rows while some of them are chosen.
	all *vec.Vector
}

// NewReader returns a reader of the selected values, which are found by name and converted as format.Codec says.
// It may leave out rows that do not meet the conditions.
func (f *File) NewReader(group int, selected []format.Selection, conditions []*Condition) (r *Reader, err error) {
	defer guard(&err)
	root, err := f.schema.rowNode(f.file.Root())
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
		if stored.Columns[l.column].CryptoMetadata.Value != nil {
			return nil, errors.New("encrypted Parquet is not supported")
		}
		column := &stored.Columns[l.column].MetaData
		l.open(f.file, f.file.Size(), column)
		r.rowBytes += (column.TotalUncompressedSize + valueBytes*column.NumValues) / max(stored.NumRows, 1)
	}
	for _, c := range conditions {
		if column := c.find(root); column != nil && column.leaves[0].buffers != nil {
			r.sieves = append(r.sieves, &sieve{leaf: column.leaves[0], condition: c})
		}
	}
	return r, err
}

// RowBytes returns about how much memory a row takes once it is read.
func (r *Reader) RowBytes() int64 { return max(r.rowBytes, 1) }

func (r *Reader) addOutputs(row *node, selected []format.Selection) {
	for _, s := range selected {
		part := row.part(s.Name)
		if s.Out < 0 {
			r.addOutputs(part, s.Fields)
			continue
		}
		r.outputs, r.leaves = append(r.outputs, &output{node: part, out: s.Out}), append(r.leaves, part.leaves...)
	}
}

// noPayloads stands for rows in calls to a decoder.
var noPayloads [window][]byte

// Prepare reads the first page of each column, which Read would otherwise do.
func (r *Reader) Prepare() (err error) {
	defer guard(&err)
	for _, o := range r.outputs {
		for _, l := range o.node.leaves {
			if err := l.findEntries(); err != nil {
				return explain(o.node.name, err)
			}
		}
	}
	return nil
}

// Read takes the next count rows, and appends those that it does not leave out to the empty batch. A value that cannot be
// read is NULL, and is reported to fail with its row in the batch and its row among the count.
func (r *Reader) Read(count int, out *vec.Batch, fail func(row, stored int, reason error)) (err error) {
	defer guard(&err)
	for first := 0; first < count && r.failure == nil; first += r.rows {
		if r.rows, r.chosen, err = r.choose(min(count-first, window)); err != nil {
			return err
		}
		kept := everyRow()[:r.rows]
		if r.chosen != nil {
			kept = r.chosen
		} else if first == 0 {
			reserve(out.Cols, count)
		}
		r.decoder.Decode(noPayloads[:len(kept)], out.Cols, func(i int, reason error) { fail(out.Len+i, first+int(kept[i]), reason) })
		out.Len += len(kept)
	}
	return r.failure
}

// reserve makes room in empty columns, which would otherwise be copied several times as they grow by windows.
func reserve(cols []*vec.Vector, rows int) {
	for _, v := range cols {
		switch v.Layout {
		case vec.Rows:
			reserve(v.Children, rows)
		case vec.Lists:
		default:
			v.Resize(rows)
			v.Reset()
		}
	}
}

// Close gives the reader's memory to later ones.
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
		var err error
		if d.chosen == nil {
			err = o.node.read(v, d.rows, failColumn)
		} else {
			err = o.readChosen(v, d.rows, d.chosen, failColumn)
		}
		if err != nil || v.Len() != first+len(rows) {
			// Any conversion that follows still needs whole columns.
			d.failure = cmp.Or(d.failure, explain(o.node.name, cmp.Or(err, errLevels)))
			v.Truncate(first)
			for range rows {
				v.AppendNull()
			}
		}
	}
}

func explain(column string, err error) error {
	if errors.Is(err, io.EOF) {
		err = errors.New("it has fewer rows than its row group")
	}
	if _, isWhole := errors.AsType[unsupported](err); isWhole {
		return fmt.Errorf("column %s: %w", column, err)
	}
	return fmt.Errorf("the Parquet data is damaged in column %s: %w", column, err)
}
