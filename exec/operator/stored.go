package operator

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/pulsq/pulsq/internal/vec"
)

// Writer writes state for a checkpoint or a spill file. The first error sticks, and Flush returns it.
type Writer struct {
	out     *bufio.Writer
	scratch []byte
}

// NewWriter returns a Writer on w.
func NewWriter(w io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(w, 64<<10)} }

// Int writes a number.
func (w *Writer) Int(n int64) { _, _ = w.out.Write(binary.AppendVarint(w.out.AvailableBuffer(), n)) }

// Bytes writes a byte string.
func (w *Writer) Bytes(b []byte) {
	w.Int(int64(len(b)))
	w.Raw(b)
}

// Raw writes bytes without their length, for a file that is not read by a Reader.
func (w *Writer) Raw(b []byte) { _, _ = w.out.Write(b) }

// Batch writes rows with their change kinds.
func (w *Writer) Batch(rows *vec.Batch) {
	w.Int(int64(rows.Len))
	for from := 0; from < rows.Len; from += vec.BatchRows {
		w.scratch = w.scratch[:0]
		for i := from; i < min(from+vec.BatchRows, rows.Len); i++ {
			w.scratch = vec.EncodeRow(append(w.scratch, byte(rows.Op(i))), rows.Cols, i)
		}
		w.Bytes(w.scratch)
	}
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }

// Reader reads what a Writer wrote, in the same order. After the first error it yields zeros, and Err returns it.
type Reader struct {
	in  *bufio.Reader
	err error
}

// NewReader returns a Reader on r.
func NewReader(r io.Reader) *Reader { return &Reader{in: bufio.NewReaderSize(r, 64<<10)} }

// Int reads a number.
func (r *Reader) Int() int64 {
	if r.err != nil {
		return 0
	}
	var n int64
	n, r.err = binary.ReadVarint(r.in)
	return n
}

// Bytes reads a byte string into new memory.
func (r *Reader) Bytes() []byte {
	n := r.Int()
	if n < 0 || n > 1<<32 {
		r.err = vec.ErrCorrupt
	}
	if r.err != nil {
		return nil
	}
	b := make([]byte, n)
	_, r.err = io.ReadFull(r.in, b)
	return b
}

// Batch appends stored rows to into. Their strings are in new memory, which into.Memory does not count.
func (r *Reader) Batch(into *vec.Batch) {
	for end := into.Len + int(r.Int()); into.Len < end && r.err == nil; {
		for block := r.Bytes(); len(block) > 0 && r.err == nil; {
			op := vec.Op(block[0])
			block, r.err = vec.DecodeRow(into.Cols, block[1:])
			into.EndRow(op)
		}
	}
}

// More reports whether anything is left to read.
func (r *Reader) More() bool {
	if r.err != nil {
		return false
	}
	_, err := r.in.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return err == nil
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }
