package file

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/avro"
)

func (set *fileSet) describeAvro(ctx context.Context) (*catalog.Table, error) {
	columns, err := set.declaredColumns(ctx, func(in *input) ([]catalog.Column, error) {
		container, err := avro.OpenContainer(in)
		if err != nil {
			return nil, err
		}
		return container.Codec.Columns(), nil
	})
	return set.table(withPayloadColumns(columns), avroLayout{}), err
}

type avroLayout struct{}

func (avroLayout) open(s *scan, in *input, offset int64) (cursor, error) {
	container, err := avro.OpenContainer(in)
	if err != nil {
		return nil, readError(in.name, err)
	}
	return &avroCursor{in: in, container: container, resumeAt: offset, decoders: &decoders{codec: container.Codec, projection: s.projection}}, nil
}

// avroCursor gives whole blocks. Its offsets count records.
type avroCursor struct {
	in                *input
	container         *avro.Container
	decoders          *decoders
	records, resumeAt int64
	end               error
}

// smallBlocks is how many bytes of blocks are gathered into a chunk, for writers that end a block after each record.
// A pipe is not kept waiting for them.
const smallBlocks = 16 << 10

func (c *avroCursor) next(readMode) (piece, error) {
	chunk, size := &avroChunk{cursor: c, before: c.records}, 0
	for c.end == nil && (size == 0 || size < smallBlocks && c.in.pipe == nil) {
		var block *avro.Block
		if block, c.end = c.container.Next(); c.end != nil {
			break
		}
		if c.records += int64(block.Records); c.records > c.resumeAt {
			chunk.blocks, size = append(chunk.blocks, block), size+block.Bytes
		} else {
			chunk.before = c.records
		}
	}
	switch {
	case size > 0:
		return piece{chunk, int64(size), c.records}, nil
	case errors.Is(c.end, io.EOF):
		return piece{}, io.EOF
	}
	return piece{}, readError(c.in.name, c.end)
}

type avroChunk struct {
	cursor *avroCursor
	blocks []*avro.Block
	before int64
}

// Decode implements catalog.Payload.
func (c *avroChunk) Decode(out *catalog.Decoded) error {
	rows, err := c.cursor.decoders.take()
	if err != nil {
		return err
	}
	rows.Begin(out)
	if err := c.cursor.container.Payloads(c.blocks, rows.Append); err != nil {
		return readError(c.cursor.in.name, fmt.Errorf("record %d: %w", c.before+int64(rows.Len())+1, err))
	}
	rows.Finish(func(row int) string { return fmt.Sprintf("%s, record %d", c.cursor.in.name, c.before+int64(row)+1) })
	c.cursor.decoders.put(rows)
	return nil
}

// Release implements catalog.Payload.
func (*avroChunk) Release() {}
