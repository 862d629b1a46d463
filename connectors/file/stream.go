package file

import (
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/pulsq/pulsq/internal/usererr"
)

// maxRecord is the most bytes that a line, or a record of several lines, may have.
const maxRecord = 64 << 20

func tooLong(name string, line int64) error {
	return usererr.Failedf("the record at %s:%d is larger than %d MiB", name, line, maxRecord>>20).
		WithHint("look for a quote or bracket there that is never closed")
}

// records yields parts of a buffer, none of them empty.
type records = iter.Seq[[]byte]

// framer finds the records of one file, which it is shown in order.
type framer interface {
	// cut returns the whole records at the start of data, and how many bytes they use up. If final, nothing follows
	// data and all of it is used. Records may be walked later, on another goroutine.
	cut(data []byte, final bool) (_ records, used int, err error)
}

// stream reads an input from start to end, and cuts it at the ends of records.
type stream struct {
	in     *input
	framer framer
	// grows is whether the end of a regular file is only a pause.
	grows bool

	// rest has been read, but not cut. It starts at offset, after lines line breaks.
	rest          []byte
	offset, lines int64
	// resumeAt is where the records that are wanted begin. The framer sees those before, to learn its state.
	resumeAt int64
	end      error
}

// next returns about size bytes of records, or errPaused or io.EOF. With wait, a pipe does not pause.
func (s *stream) next(size int, wait bool) (*textChunk, error) {
	for s.end == nil {
		room, unwanted := max(size, min(2*len(s.rest), maxRecord)), s.resumeAt-s.offset
		b := newBuffer(room)
		n, err := s.in.fill(append(b.data, s.rest...)[len(s.rest):room], wait)
		b.data = b.data[:len(s.rest)+n]
		if errors.Is(err, io.EOF) && s.grows && s.in.seekable() {
			if err = nil; n == 0 {
				err = errPaused
			}
		}
		if errors.Is(err, errPaused) {
			b.Release()
			return nil, err
		}
		if s.end = err; err != nil && !errors.Is(err, io.EOF) {
			s.end = readError(s.in.name, err)
		}
		chunk := s.cut(b, errors.Is(err, io.EOF))
		if int64(len(chunk.data)) > max(unwanted, 0) {
			if unwanted > 0 {
				chunk.records = from(chunk.records, chunk.data[unwanted:])
			}
			return chunk, nil
		}
		b.Release()
	}
	return nil, s.end
}

// from yields the records that start in tail, which is the end of their buffer.
func from(all records, tail []byte) records {
	return func(yield func([]byte) bool) {
		for record := range all {
			if cap(record) <= cap(tail) && !yield(record) {
				return
			}
		}
	}
}

// cut makes a chunk of the whole records in b, and keeps the rest. A failure ends the stream after the chunk.
func (s *stream) cut(b *buffer, final bool) *textChunk {
	records, used, err := s.framer.cut(b.data, final)
	if records == nil {
		records = slices.Values([][]byte(nil))
	}
	s.rest, b.data = append(s.rest[:0], b.data[used:]...), b.data[:used]
	chunk := &textChunk{buffer: b, name: s.in.name, firstLine: s.lines + 1, records: records}
	s.offset, s.lines = s.offset+int64(used), s.lines+countLines(b.data)
	if err != nil {
		s.end = readError(s.in.name, err)
	} else if len(s.rest) >= maxRecord {
		s.end = tooLong(s.in.name, s.lines+1)
	}
	return chunk
}

// streamCursor is the cursor of a stream whose records go to a codec.
type streamCursor struct {
	stream
	chunkSize int
	// decoders is called after the framer has seen the start of the file.
	decoders func() *decoders
}

func (s *scan) newStreamCursor(in *input, offset int64, f framer, d func() *decoders) *streamCursor {
	return &streamCursor{stream{in: in, framer: f, resumeAt: offset}, s.chunkSize, d}
}

func (c *streamCursor) next(mode readMode) (piece, error) {
	c.grows = mode != toEnd
	chunk, err := c.stream.next(c.chunkSize, mode == blocking)
	if err != nil {
		return piece{}, err
	}
	chunk.decoders = c.decoders()
	return piece{chunk, int64(len(chunk.data)), c.offset}, nil
}
