package file

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"
)

const (
	// sampleBytes is about how much of a table inference reads.
	sampleBytes = 512 << 10
	// minFileSample is the least that it reads of a file that it opens.
	minFileSample = 8 << 10
	// maxSampledFiles is how many files, spread evenly, it opens where they have no headers.
	maxSampledFiles = 64
	// samplePipeFor is how long it goes on reading a pipe after the first record.
	samplePipeFor = 20 * time.Millisecond
	// probes is the number of places, after its start, at which a large file is sampled. The last is its end.
	probes = 8
)

func (set *fileSet) open(ctx context.Context, e entry) (*input, error) {
	return openInput(ctx, e, e.size(), set.options.encoding)
}

// spread returns at most limit entries, with the first and the last among them.
func (set *fileSet) spread(limit int) []entry {
	if len(set.entries) <= limit {
		return set.entries
	}
	chosen := make([]entry, limit)
	for i := range chosen {
		chosen[i] = set.entries[i*(len(set.entries)-1)/(limit-1)]
	}
	return chosen
}

// sampleStart returns the records in about the first size bytes of in, at least one if there are any, and where
// they end. It does not wait for a pipe to fill the sample.
func (set *fileSet) sampleStart(in *input, f framer, size int) (records [][]byte, end int64, err error) {
	s := stream{in: in, framer: f, grows: set.waits}
	var until time.Time
	for len(records) == 0 || s.offset < int64(size)/2 && (in.pipe == nil || time.Now().Before(until)) {
		chunk, err := s.next(size, len(records) == 0)
		if errors.Is(err, io.EOF) || errors.Is(err, errPaused) || err != nil && len(records) > 0 {
			break // the scan will come to any failure in its turn
		}
		if err != nil {
			return nil, 0, err
		}
		if len(records) == 0 {
			until = time.Now().Add(samplePipeFor)
		}
		for record := range chunk.records {
			records = append(records, record)
		}
	}
	if len(records) > 0 {
		set.recordBytes = int(s.offset) / len(records)
	}
	return records, s.offset, nil
}

// sampleRest returns pieces of whole lines, about size bytes in all, from across a file after offset.
func sampleRest(in *input, offset int64, size int) (pieces [][]byte) {
	if !in.seekable() {
		return nil
	}
	rest, count := in.size-offset, int64(probes)
	length := int64(size / probes)
	if rest <= 2*int64(size) {
		count, length = 1, rest
	}
	for i := int64(1); i <= count; i++ {
		end := offset + rest*i/count
		piece := make([]byte, length)
		if _, err := in.file.ReadAt(piece, end-length); err != nil {
			break
		}
		if end < in.size {
			piece = piece[:bytes.LastIndexByte(piece, '\n')+1]
		}
		if end-length > offset {
			_, piece, _ = bytes.Cut(piece, []byte{'\n'})
		}
		pieces = append(pieces, piece)
	}
	return pieces
}
