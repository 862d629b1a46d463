package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
)

// readMode says what a cursor does when it comes to the end of what there is.
type readMode uint8

const (
	// toEnd ends with a regular file. A silent pipe pauses.
	toEnd readMode = iota
	// polling pauses at the end of a file that could grow.
	polling
	// blocking waits for a pipe.
	blocking
)

// cursor reads one file.
type cursor interface {
	// next returns the next piece, or errPaused or io.EOF.
	next(mode readMode) (piece, error)
}

// piece is a payload, the bytes that it took, and the offset after it, in a unit that the format chooses.
type piece struct {
	payload       catalog.Payload
	bytes, offset int64
}

// reading is a file of a scan. It is open from its first chunk to its last.
type reading struct {
	entry
	in     *input
	cursor cursor
	mark   mark
	done   bool
	// unlisted is when a followed file was found to have lost its name.
	unlisted time.Time
}

// scan is a catalog.Scan and its one split.
type scan struct {
	catalog.FixedSplits
	*source
	ctx         context.Context
	env         catalog.Env
	fields      []catalog.Field
	constraints []catalog.Constraint
	projection  *format.Projection
	chunkSize   int
	follows     bool
	decoders    map[string]*decoders

	files  []*reading
	opened opened
	// current is the file that is being read.
	current int
	// resumed holds the marks of the files that have not been opened yet.
	resumed position
	// marks only grows, and the last for a name counts. It is set to nil when a name may have lost its mark.
	marks            []namedMark
	started, drained bool
}

func newScan(ctx context.Context, from *source, request *catalog.ScanRequest, projection *format.Projection) (*scan, error) {
	s := &scan{source: from, ctx: ctx, env: request.Env, fields: request.Fields, projection: projection, decoders: map[string]*decoders{}}
	s.chunkSize, s.List = s.chooseChunkSize(), []catalog.Split{s}
	s.constraints = request.Constraints
	s.follows = s.env.Follow && s.env.Settings.Until != "caught_up"
	entries, err := s.set.connector.list(s.set.options.path)
	if err != nil {
		return nil, err
	}
	if s.resumed, err = decodePosition(request.Resume[s.Name()]); err != nil {
		return nil, err
	}
	for _, e := range entries {
		s.files = append(s.files, &reading{entry: e, done: e.name < s.resumed.From})
		s.Known.HistoryBytes += e.size()
	}
	return s, nil
}

// chooseChunkSize shrinks the chunks of a wide scan, in which even a short record takes a value for every column.
func (s *scan) chooseChunkSize() int {
	const valuesPerChunk, usualRecord = 1 << 18, 256
	values := 1
	for _, field := range s.fields {
		if values += countValues(field.Type); s.columns[field.Column].Name == catalog.ColRecord {
			values += len(s.columns)
		}
	}
	return max(min(int(s.env.Settings.ChunkSize), valuesPerChunk/values*cmp.Or(s.set.recordBytes, usualRecord)), 1)
}

func countValues(t *types.Type) int {
	count := 1
	for _, field := range t.Fields {
		count += countValues(field.Type)
	}
	return count
}

// decodersFor returns the scan's decoders for the codec that key stands for.
func (s *scan) decodersFor(key string, codec format.Codec) *decoders {
	if s.decoders[key] == nil {
		s.decoders[key] = &decoders{codec: codec, projection: s.projection}
	}
	return s.decoders[key]
}

// Name implements catalog.Split.
func (s *scan) Name() string { return s.set.name() }

// Close implements catalog.Scan.
func (s *scan) Close() error {
	for _, r := range s.files {
		r.close()
	}
	return nil
}

func (r *reading) close() {
	if r.in != nil {
		r.in.close()
	}
	r.in, r.cursor = nil, nil
}

// Next implements catalog.Split.
func (s *scan) Next(ctx context.Context) (catalog.Chunk, error) {
	if !s.started {
		s.started = true
		if s.files[0].tape == nil {
			return catalog.Chunk{End: s.resumed.encode()}, nil
		}
	}
	for {
		for ; s.current < len(s.files); s.current++ {
			if chunk, err := s.read(ctx, s.files[s.current]); chunk.Payload != nil || err != nil {
				s.drained = false
				return chunk, err
			}
		}
		pipe := s.files[0].tape != nil
		if s.current = 0; pipe && s.files[0].done || !pipe && !s.follows {
			return s.end()
		}
		if !s.drained {
			s.drained = true
			return catalog.Chunk{State: catalog.Drained}, nil
		}
		if !pipe {
			if err := sleep(ctx, max(pollInterval, time.Duration(len(s.files))*pollPerFile)); err != nil {
				return catalog.Chunk{}, err
			}
			s.lookAgain()
		}
	}
}

// end ends the split. A followed one first says that it has caught up.
func (s *scan) end() (catalog.Chunk, error) {
	if s.env.Follow && !s.drained {
		s.drained = true
		return catalog.Chunk{State: catalog.Drained}, nil
	}
	return catalog.Chunk{}, io.EOF
}

// read returns the next chunk of a file, which has no payload if the file has paused or ended.
func (s *scan) read(ctx context.Context, r *reading) (catalog.Chunk, error) {
	if r.done {
		return catalog.Chunk{}, nil
	}
	if _, isText := r.cursor.(*streamCursor); isText && s.follows && r.tape == nil && r.isTruncated() {
		s.notify("%s has been truncated, and is read from its start", r.name)
		s.opened.lose()
		r.close()
		s.marks = nil
	}
	if r.in == nil {
		if err := s.open(r); err != nil {
			return catalog.Chunk{}, err
		}
	}
	mode := toEnd
	if r.tape != nil {
		if r.in.pipe.ctx = ctx; s.drained {
			mode = blocking
		}
	} else if s.follows && (r.unlisted.IsZero() || time.Since(r.unlisted) < rotationGrace) {
		mode = polling
	}
	next, err := r.cursor.next(mode)
	switch {
	case errors.Is(err, io.EOF):
		r.close()
		r.done = true
		return catalog.Chunk{}, nil
	case errors.Is(err, errPaused):
		return catalog.Chunk{}, nil
	case ctx.Err() != nil && err != nil:
		return catalog.Chunk{}, ctx.Err()
	case err != nil:
		return catalog.Chunk{}, err
	}
	chunk := catalog.Chunk{Payload: next.payload, Bytes: next.bytes}
	if r.mark.Offset = next.offset; r.tape == nil {
		if r.mark.Length < signatureLength {
			r.mark.signature = sign(r.in, signatureLength)
		}
		chunk.LazyEnd = s.position(r)
	}
	return chunk, nil
}

func (s *scan) open(r *reading) (err error) {
	size := r.size()
	if s.follows {
		size = unbounded
	}
	if r.in, err = openInput(s.ctx, r.entry, size, s.set.options.encoding); err != nil {
		return err
	}
	if r.tape != nil {
		r.in.pipe.toDisk = s.mayWiden()
	} else {
		s.opened.add(r.info)
	}
	r.mark = s.takeMark(r)
	r.cursor, err = s.layout.open(s, r.in, r.mark.Offset)
	return err
}

// mayWiden reports whether the scan could show the columns to be wrong, and so have to be made again.
func (s *scan) mayWiden() bool {
	return len(s.set.pinned) == 0 && slices.ContainsFunc(s.fields, func(f catalog.Field) bool {
		name := s.columns[f.Column].Name
		return name != catalog.ColRecord && name != catalog.ColError
	})
}

// takeMark returns where to resume a file, which may have been renamed.
func (s *scan) takeMark(r *reading) mark {
	marks := s.resumed.Files
	saved, known := marks[r.name]
	if known && saved.matches(r.in) {
		delete(marks, r.name)
		return saved
	}
	for _, name := range slices.Sorted(maps.Keys(marks)) {
		if other := marks[name]; other.Length == signatureLength && !s.holds(name, other) && other.matches(r.in) {
			delete(marks, name)
			s.marks = nil
			return other
		}
	}
	if known {
		s.notify("%s has been replaced, and is read from its start", r.name)
	}
	return mark{}
}

// holds reports whether the file of this name is still the one that was marked.
func (s *scan) holds(name string, m mark) bool {
	in, err := openInput(s.ctx, entry{name: name}, 0, nil)
	if err != nil {
		return false
	}
	defer in.close()
	return m.matches(in)
}

func (s *scan) notify(message string, args ...any) {
	s.env.Notify(catalog.Notice{Message: fmt.Sprintf(message, args...)})
}
