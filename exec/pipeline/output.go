package pipeline

import (
	"bytes"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/runtime"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxPending is how many bytes of output bring a checkpoint forward.
const maxPending = 16 << 20

// output is the last operator of a write, or the keeper of dead letters.
type output struct {
	operator.Base
	name, owner string
	sink        catalog.Sink
	// write is nil for dead letters.
	write *exec.Write
	// direct publishes at once, from the driver. Otherwise the writer is the committer's.
	direct bool
	writer catalog.Writer

	run     *run
	records *exec.Records
	// blocks holds the records since the last checkpoint, and count says how many there have been.
	blocks [][]byte
	count  int64
}

// Push implements operator.Operator.
func (o *output) Push(_ int, rows *vec.Batch) error {
	err := o.records.Add(rows, func(row int, cause error) error {
		names := make([]string, len(o.write.Request.Columns))
		for i, c := range o.write.Request.Columns {
			names[i] = c.Name
		}
		return o.run.Reject(runtime.Rejected{Why: operator.Failed, Cause: cause, Table: o.name, Rows: rows, Row: row, Names: names})
	})
	if err != nil {
		return err
	}
	return o.take(o.records)
}

// take empties records into the output.
func (o *output) take(records *exec.Records) error {
	block, count := records.Bytes, records.Count
	if records.Bytes, records.Count = block[:0], 0; count == 0 {
		return nil
	}
	if o.count += int64(count); o.direct {
		return o.writer.Write(o.run.ctx, block)
	}
	o.keep(copyBlock(block))
	return nil
}

// spareBlocks has the memory of large blocks that were published. Fresh memory costs more than filling it does.
var spareBlocks sync.Pool

const largeBlock = 32 << 10

func copyBlock(block []byte) []byte {
	if len(block) < largeBlock {
		return bytes.Clone(block)
	}
	if spare, ok := spareBlocks.Get().(*[]byte); ok && cap(*spare) >= len(block) && cap(*spare) < 2*len(block) {
		return append((*spare)[:0], block...)
	}
	return append(make([]byte, 0, len(block)+len(block)/8), block...)
}

func recycle(blocks [][]byte) {
	for _, block := range blocks {
		if len(block) >= largeBlock {
			spareBlocks.Put(&block)
		}
	}
}

func (o *output) keep(block []byte) {
	o.blocks = append(o.blocks, block)
	if o.run.pending += len(block); o.run.pending >= maxPending {
		o.run.query.Hurry()
	}
}

// NewPartial implements operator.Splitter.
func (o *output) NewPartial(int) operator.Partial { return &encoded{o, o.write.NewRecords()} }

// encoded makes records on a worker. A row that fails leaves its chunk to the driver.
type encoded struct {
	output  *output
	records *exec.Records
}

func (e *encoded) Prepare(rows *vec.Batch) error {
	e.records.Bytes, e.records.Count = e.records.Bytes[:0], 0
	return e.records.Add(rows, func(_ int, cause error) error { return cause })
}

func (e *encoded) Merge() error { return e.output.take(e.records) }

func deadLetterColumns() []catalog.Column {
	return []catalog.Column{
		{Name: "time", Type: types.TimestampTZ(3)}, {Name: "kind", Type: types.Varchar}, {Name: "source", Type: types.Varchar},
		{Name: "id", Type: types.Varchar}, {Name: "reason", Type: types.Varchar}, {Name: "raw", Type: types.Varbinary}, {Name: "fields", Type: types.JSON},
	}
}

// letterOf fills the empty letter with a row of deadLetterColumns, and returns its kind and reason.
func letterOf(letter *vec.Batch, rejected runtime.Rejected) (kind, reason string) {
	id, raw, fields := rejected.Split, []byte(nil), []byte(nil)
	switch rejected.Why {
	case operator.Undecodable:
		kind, reason, id, raw = "undecodable", rejected.Message.Reason, rejected.Message.ID, rejected.Message.Raw
	case operator.Late:
		kind, reason = "late", "the row is behind the watermark"
	case operator.NoEventTime:
		kind, reason = "no_event_time", "the row's event time is NULL"
	case operator.NoKey:
		kind, reason = "no_key", "the row has no key"
	case operator.Failed:
		kind, reason = "failed", rejected.Cause.Error()
	}
	if raw == nil {
		columns := make([]json.Column, len(rejected.Rows.Cols))
		for i := range columns {
			if columns[i].Name = "_col" + strconv.Itoa(i); i < len(rejected.Names) && rejected.Names[i] != "" {
				columns[i].Name = rejected.Names[i]
			}
		}
		fields = json.NewWriter(columns, false).AppendRow(nil, rejected.Rows, rejected.Row)
	}
	letter.Cols[0].AppendInt(time.Now().UnixMilli() * 1000)
	for i, text := range []string{kind, rejected.Table, id, strings.ToValidUTF8(reason, "\uFFFD"), string(raw), string(fields)} {
		if text == "" {
			letter.Cols[1+i].AppendNull()
		} else {
			letter.Cols[1+i].AppendString(text)
		}
	}
	letter.EndRow(vec.Insert)
	return kind, reason
}
