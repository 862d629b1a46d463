package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/parquet"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/vec"
)

func openParquet(in *input) (*parquet.File, int64, error) {
	if !in.seekable() {
		return nil, 0, errors.New("a Parquet file is read from its end, so it cannot come through a pipe or be compressed again")
	}
	info, err := in.file.Stat()
	if err != nil {
		return nil, 0, err
	}
	file, err := parquet.Open(in.file, info.Size())
	return file, info.Size(), err
}

// describeParquet gives no payload columns, since rows are not stored as payloads.
func (set *fileSet) describeParquet(ctx context.Context) (*catalog.Table, error) {
	var rows int64
	columns, err := set.declaredColumns(ctx, func(in *input) ([]catalog.Column, error) {
		file, _, err := openParquet(in)
		if err != nil {
			return nil, err
		}
		rows += file.Rows()
		return file.Columns(), nil
	})
	table := set.table(columns, parquetLayout{})
	table.Rows = rows
	return table, err
}

type parquetLayout struct{}

func (parquetLayout) open(s *scan, in *input, offset int64) (cursor, error) {
	file, size, err := openParquet(in)
	if err != nil {
		return nil, readError(in.name, err)
	}
	c := &parquetCursor{
		scan: s, in: in, file: file, groupRows: file.GroupRows(), resumeAt: offset,
		rowBytes: float64(size) / float64(max(file.Rows(), 1)),
	}
	return c, nil
}

// parquetChunkBytes returns how much memory the rows of a chunk may take. Only chunks of different row groups are
// decoded at the same time, so many workers need chunks that are whole groups. Two are kept busy by small chunks,
// which stay in the cache: one decodes while the other uses the rows.
func parquetChunkBytes(s *settings.Settings) int64 {
	const wholeGroup = 16
	if cmp.Or(int(s.Workers), runtime.GOMAXPROCS(0)) <= 2 {
		return s.ChunkSize
	}
	return s.ChunkSize * wholeGroup
}

// parquetCursor cuts row groups into chunks. Its offsets count rows.
type parquetCursor struct {
	scan     *scan
	in       *input
	file     *parquet.File
	rowBytes float64
	// groupRows has the size of each row group, of which started have been begun or passed over.
	groupRows []int64
	started   int
	group     *rowGroup
	// The rows before cut are in chunks, and the current group ends at groupEnd.
	cut, groupEnd, resumeAt int64
}

func (c *parquetCursor) next(readMode) (piece, error) {
	for {
		for c.cut >= c.groupEnd {
			if err := c.nextGroup(); err != nil {
				return piece{}, err
			}
		}
		budget := parquetChunkBytes(c.scan.env.Settings)
		count := min(c.groupEnd-c.cut, parquet.MaxRead, max(budget/c.group.reader.RowBytes(), 1))
		if c.cut < c.resumeAt {
			count = min(count, c.resumeAt-c.cut)
		}
		chunk := &parquetChunk{parquetCursor: c, group: c.group, first: c.cut, count: int(count), last: c.cut+count == c.groupEnd}
		c.group.lock.Lock()
		c.group.unread = append(c.group.unread, chunk)
		c.group.lock.Unlock()
		if c.cut += count; c.cut > c.resumeAt {
			c.in.retain()
			return piece{chunk, int64(c.rowBytes * float64(count)), c.cut}, nil
		}
	}
}

// nextGroup begins the next row group, or passes over it if none of its rows is wanted.
func (c *parquetCursor) nextGroup() error {
	index := c.started
	if index == len(c.groupRows) {
		return io.EOF
	}
	c.started, c.groupEnd = index+1, c.cut+max(c.groupRows[index], 0)
	if c.groupEnd <= max(c.resumeAt, c.cut) || slices.ContainsFunc(c.scan.constraints, func(constraint catalog.Constraint) bool {
		return c.file.Excludes(index, c.scan.columns[constraint.Column].Name, constraint)
	}) {
		c.cut = c.groupEnd
		return nil
	}
	reader, err := c.file.NewReader(index, c.scan.projection.Selected)
	if err != nil {
		return readError(c.in.name, err)
	}
	c.group = &rowGroup{reader: reader}
	return nil
}

// rowGroup is read in order, because each of its columns is one stream of pages.
type rowGroup struct {
	// lock guards unread. The rest, and the rows of the group's chunks, belong to whoever holds reading.
	lock, reading sync.Mutex
	unread        []*parquetChunk
	reader        *parquet.Reader
	err           error
}

func (g *rowGroup) takeUnread() (chunk *parquetChunk) {
	g.lock.Lock()
	defer g.lock.Unlock()
	chunk, g.unread[0], g.unread = g.unread[0], nil, g.unread[1:]
	return chunk
}

type parquetChunk struct {
	*parquetCursor
	group *rowGroup
	first int64
	count int
	last  bool
	// early holds the rows if the worker of a later chunk came first, and had to read them.
	early *catalog.Decoded
}

// Decode implements catalog.Payload.
func (c *parquetChunk) Decode(out *catalog.Decoded) error {
	g := c.group
	g.reading.Lock()
	defer g.reading.Unlock()
	for c.early == nil && g.err == nil {
		next := g.takeUnread()
		if next == c {
			c.read(out)
			return g.err
		}
		next.early = &catalog.Decoded{Rows: vec.NewBatch(out.Rows.Types())}
		next.read(next.early)
	}
	if g.err == nil {
		out.Rows.Slice(c.early.Rows, 0, c.count)
		out.Rejects = append(out.Rejects, c.early.Rejects...)
	}
	return g.err
}

func (c *parquetChunk) read(out *catalog.Decoded) {
	err := c.group.reader.Read(c.count, out.Rows.Cols, func(row int, reason error) {
		id := fmt.Sprintf("%s, row %d", c.in.name, c.first+int64(row)+1)
		out.Rejects = append(out.Rejects, catalog.Reject{Row: row, ID: id, Reason: reason.Error()})
	})
	if out.Rows.Len, out.Rejects = c.count, format.InRowOrder(out.Rejects); err != nil {
		c.group.err = readError(c.in.name, err)
	} else if c.last {
		c.group.reader.Close()
	}
}

// Release implements catalog.Payload.
func (c *parquetChunk) Release() { c.in.close() }
