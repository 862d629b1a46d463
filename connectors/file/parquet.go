package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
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
	for _, constraint := range s.constraints {
		c.conditions = append(c.conditions, parquet.NewCondition(s.columns[constraint.Column].Name, constraint))
	}
	return c, nil
}

// chunkRows returns the most rows for a chunk. Only chunks of different row groups are decoded at the same time, so many
// workers need chunks that are whole groups. Two are kept busy by small chunks, which stay in the cache: one decodes
// while the other uses the rows.
func chunkRows(s *settings.Settings, rowBytes int64) int64 {
	const smallRows, wholeGroup = 8192, 16
	rows := min(s.ChunkSize/rowBytes, smallRows)
	if cmp.Or(int(s.Workers), runtime.GOMAXPROCS(0)) > 2 {
		rows = min(wholeGroup*s.ChunkSize/rowBytes, wholeGroup*smallRows)
	}
	return max(rows, 1)
}

// parquetCursor cuts row groups into chunks. Its offsets count rows.
type parquetCursor struct {
	scan       *scan
	in         *input
	file       *parquet.File
	conditions []*parquet.Condition
	rowBytes   float64
	// groupRows has the size of each row group. Of those, opened have been opened or passed over, and have openedRows.
	groupRows  []int64
	opened     int
	openedRows int64
	// group is being cut, from the row cut on. If ahead is set it comes next.
	group, ahead  *rowGroup
	cut, resumeAt int64
}

func (c *parquetCursor) next(readMode) (piece, error) {
	for {
		if c.group == nil || c.cut == c.group.end {
			if err := c.nextGroup(); err != nil {
				return piece{}, err
			}
		}
		count := min(c.group.end-c.cut, chunkRows(c.scan.env.Settings, c.group.reader.RowBytes()))
		if c.cut < c.resumeAt {
			count = min(count, c.resumeAt-c.cut)
		}
		chunk := &parquetChunk{parquetCursor: c, group: c.group, first: c.cut, count: int(count), last: c.cut+count == c.group.end}
		c.group.lock.Lock()
		c.group.unread = append(c.group.unread, chunk)
		c.group.lock.Unlock()
		if c.cut += count; c.cut > c.resumeAt {
			c.in.retain()
			return piece{chunk, int64(c.rowBytes * float64(count)), c.cut}, nil
		}
	}
}

// nextGroup goes on to the next row group. Unless that is large, it has the one after it prepared in the meantime.
func (c *parquetCursor) nextGroup() (err error) {
	const large = 16 << 20
	if c.group, c.ahead = c.ahead, nil; c.group == nil {
		if c.group, err = c.openGroup(); err != nil {
			return err
		}
	}
	if c.cut = c.group.start; c.group.end-c.group.start < large/c.group.reader.RowBytes() {
		if c.ahead, err = c.openGroup(); errors.Is(err, io.EOF) {
			return nil
		}
	}
	return err
}

// openGroup returns the next row group that may have wanted rows, or io.EOF.
func (c *parquetCursor) openGroup() (*rowGroup, error) {
	for c.opened < len(c.groupRows) {
		index, start := c.opened, c.openedRows
		c.opened, c.openedRows = index+1, start+max(c.groupRows[index], 0)
		if c.openedRows <= max(c.resumeAt, start) || c.file.Excludes(index, c.conditions) {
			continue
		}
		// Which rows a reader leaves out depends on the size of chunks. Watermarks, and a checkpoint's count of rows, must not.
		conditions := c.conditions
		if c.scan.env.Follow || c.scan.set.inPipeline {
			conditions = nil
		}
		reader, err := c.file.NewReader(index, c.scan.projection.Selected, conditions)
		if err != nil {
			return nil, readError(c.in.name, err)
		}
		g := &rowGroup{start: start, end: c.openedRows, reader: reader}
		g.prepare(c.in)
		return g, nil
	}
	return nil, io.EOF
}

// rowGroup is read in order, because each of its columns is one stream of pages.
type rowGroup struct {
	start, end int64
	// lock guards unread. The rest, and the rows of the group's chunks, belong to whoever holds reading.
	lock, reading sync.Mutex
	unread        []*parquetChunk
	reader        *parquet.Reader
	err           error
}

// prepare decompresses the first pages, which often hold the whole group, in the background.
func (g *rowGroup) prepare(in *input) {
	g.reading.Lock()
	in.retain()
	go func() {
		defer g.reading.Unlock()
		defer in.close()
		if err := g.reader.Prepare(); err != nil {
			g.err = readError(in.name, err)
		}
	}()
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
		out.Rows.Slice(c.early.Rows, 0, c.early.Rows.Len)
		out.Rejects = append(out.Rejects, c.early.Rejects...)
	}
	return g.err
}

func (c *parquetChunk) read(out *catalog.Decoded) {
	err := c.group.reader.Read(c.count, out.Rows, func(row, stored int, reason error) {
		id := fmt.Sprintf("%s, row %d", c.in.name, c.first+int64(stored)+1)
		out.Rejects = append(out.Rejects, catalog.Reject{Row: row, ID: id, Reason: reason.Error()})
	})
	if out.Rejects = format.InRowOrder(out.Rejects); err != nil {
		c.group.err = readError(c.in.name, err)
	} else if c.last {
		c.group.reader.Close()
	}
}

// Release implements catalog.Payload.
func (c *parquetChunk) Release() { c.in.close() }
