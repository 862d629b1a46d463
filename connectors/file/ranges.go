package file

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/json"
)

// rangeCursor divides a file of lines by looking only at where its chunks end. Each is read by the worker that
// decodes it, so that reading is parallel too and the bytes are in that processor's cache.
type rangeCursor struct {
	in        *input
	offset    int64
	chunkSize int64
	decoders  *decoders
	probe     [4096]byte

	// Lines are counted only when a row is bad: there are lines line breaks before the offset counted.
	lock           sync.Mutex
	counted, lines int64
}

func (c *rangeCursor) next(readMode) (piece, error) {
	if c.offset >= c.in.size {
		return piece{}, io.EOF
	}
	end := min(c.offset+c.chunkSize, c.in.size)
	for start := end; end < c.in.size; {
		if end-start >= maxRecord {
			return piece{}, tooLong(c.in.name, c.lineAt(start))
		}
		probe := c.probe[:min(int64(len(c.probe)), c.in.size-end)]
		if err := c.read(probe, end); err != nil {
			return piece{}, err
		}
		if i := bytes.IndexByte(probe, '\n'); i >= 0 {
			end += int64(i) + 1
			break
		}
		end += int64(len(probe))
	}
	chunk := &rangeChunk{cursor: c, start: c.offset, end: end}
	c.offset = end
	c.in.retain()
	return piece{chunk, end - chunk.start, end}, nil
}

var errShrank = errors.New("it was cut short while being read")

func (c *rangeCursor) read(p []byte, offset int64) error {
	_, err := c.in.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = errShrank
	}
	if err != nil {
		return readError(c.in.name, err)
	}
	return nil
}

// lineAt returns the number of the line that offset is in.
func (c *rangeCursor) lineAt(offset int64) int64 {
	c.lock.Lock()
	defer c.lock.Unlock()
	const step = 256 << 10
	b := newBuffer(step)
	defer b.Release()
	for c.counted != offset {
		next := c.counted + max(min(offset-c.counted, step), -step)
		between := b.data[:max(next-c.counted, c.counted-next)]
		if c.read(between, min(next, c.counted)) != nil {
			break
		}
		if next > c.counted {
			c.lines += countLines(between)
		} else {
			c.lines -= countLines(between)
		}
		c.counted = next
	}
	return c.lines + 1
}

// rangeChunk is a payload that has not been read yet.
type rangeChunk struct {
	cursor     *rangeCursor
	start, end int64
	buffer     *buffer
}

// Decode implements catalog.Payload.
func (c *rangeChunk) Decode(out *catalog.Decoded) error {
	c.buffer = newBuffer(int(c.end - c.start))
	data := c.buffer.data[:c.end-c.start]
	if err := c.cursor.read(data, c.start); err != nil {
		return err
	}
	appendLines := func(rows *format.Rows) { rows.AppendCut(data, json.CutLines) }
	return c.cursor.decoders.decode(out, c.cursor.in.name, data, appendLines, func() int64 { return c.cursor.lineAt(c.start) })
}

// Release implements catalog.Payload.
func (c *rangeChunk) Release() {
	c.buffer.Release()
	c.cursor.in.close()
}
