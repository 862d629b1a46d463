package file

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/json"
)

var buffers sync.Pool

// buffer is pooled memory.
type buffer struct{ data []byte }

// newBuffer returns an empty buffer with room for size bytes, and to spare for wide loads on the last record.
func newBuffer(size int) *buffer {
	b, ok := buffers.Get().(*buffer)
	if !ok {
		b = &buffer{}
	}
	if cap(b.data) < size+json.Padding {
		b.data = make([]byte, 0, size+size/16+json.Padding)
	}
	b.data = b.data[:0]
	return b
}

// maxPooledBuffer keeps the memory of a rare long record from being held on to.
const maxPooledBuffer = 8 << 20

// Release implements catalog.Payload.
func (b *buffer) Release() {
	if b != nil && cap(b.data) <= maxPooledBuffer {
		buffers.Put(b)
	}
}

// decoders lends workers the decoders of one codec. Unlike a sync.Pool it keeps them, with what they have learned.
type decoders struct {
	codec      format.Codec
	projection *format.Projection

	lock sync.Mutex
	free []*format.Rows
}

// decode fills out with a row for each record. The records are parts of data, whose first line is found by firstLine.
func (d *decoders) decode(out *catalog.Decoded, name string, data []byte, appendRecords func(*format.Rows), firstLine func() int64) error {
	rows, err := d.take()
	if err != nil {
		return err
	}
	rows.Begin(out)
	appendRecords(rows)
	var line int64
	counted, rejects := 0, 0
	rows.Finish(func(row int) string {
		if rejects == 0 {
			line = firstLine()
		}
		rejects += slices.IndexFunc(out.Rejects[rejects:], func(r catalog.Reject) bool { return r.Row == row }) + 1
		start := cap(data) - cap(out.Rejects[rejects-1].Raw)
		line, counted = line+countLines(data[counted:start]), start
		return fmt.Sprintf("%s:%d", name, line)
	})
	d.put(rows)
	return nil
}

func (d *decoders) put(rows *format.Rows) {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.free = append(d.free, rows)
}

func (d *decoders) take() (*format.Rows, error) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if last := len(d.free) - 1; last >= 0 {
		rows := d.free[last]
		d.free = d.free[:last]
		return rows, nil
	}
	decoder, err := d.codec.NewDecoder(d.projection.Selected)
	rows := d.projection.NewRows()
	rows.Use(decoder)
	return rows, err
}

func countLines(data []byte) int64 { return int64(bytes.Count(data, []byte{'\n'})) }

// textChunk is a payload of whole records that have been read already.
type textChunk struct {
	*buffer
	name      string
	firstLine int64
	records   iter.Seq[[]byte]
	decoders  *decoders
}

// Decode implements catalog.Payload.
func (c *textChunk) Decode(out *catalog.Decoded) error {
	appendRecords := func(rows *format.Rows) {
		for record := range c.records {
			rows.Append(record)
		}
	}
	return c.decoders.decode(out, c.name, c.data, appendRecords, func() int64 { return c.firstLine })
}
