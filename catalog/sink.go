package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/pulsq/pulsq/internal/vec"
)

// Writable is implemented by a Connector whose tables can be written.
type Writable interface {
	// Sink checks that the table can take such rows. It creates, registers and writes nothing.
	Sink(ctx context.Context, env Env, spec Spec, request SinkRequest) (Sink, error)
}

// Shaped is implemented by a Writable that can tell a table's columns without reading it.
type Shaped interface {
	Shape(ctx context.Context, env Env, spec Spec) (Shape, error)
}

// Shape is the payload columns that a table has so far, which may be none.
type Shape struct {
	Columns []Column
	// Loose says that rows with other columns are as welcome.
	Loose bool
}

// SinkRequest describes the rows that are to be written.
type SinkRequest struct {
	// Columns are those of the batches. ColKey, ColEventTime and ColProperties are Internal, and are no part of
	// the payload; a sink that has no place for them refuses them. In an UPDATE or DELETE on a table that has ColKey,
	// that column is Hidden, and gives the key under which the row is stored now.
	Columns []Column
	// Keyed makes each row replace the one with the same Key columns, and a row whose op is vec.Delete remove it.
	// With no Key columns the table has one row. A sink that can only append refuses it.
	Keyed bool
	Key   []int
	// Create allows a table that does not exist: Sink.Open makes it.
	Create bool
}

// Sink is a checked way to write one kind of row to one table.
type Sink interface {
	Describe() SinkDescription
	// NewEncoder returns an Encoder for one goroutine.
	NewEncoder() Encoder
	// Open creates the table and registers its schema where that is needed. Owner is empty for a single statement.
	// Otherwise it names a pipeline's output, the same on every run, and the writer is used through Commit.
	Open(ctx context.Context, owner string) (Writer, error)
}

// Bulk is implemented by a Sink that may refuse no row, and be quicker at encoding many at once.
type Bulk interface {
	// NewBulkEncoder returns nil, or a function for one goroutine that appends what an Encoder would for every row.
	NewBulkEncoder() func(dst []byte, rows *vec.Batch) []byte
}

// SinkDescription is what a person, or another engine, needs to know of a sink.
type SinkDescription struct {
	// Name is the table's full name, as in Table.Name. It holds no secret.
	Name   string
	Exists bool
	// Format is such as "avro", "json" or "csv", and Schema the definition that rows are written with. Either may be empty.
	Format, Schema string
	// Changes says, a phrase each, what Open would do, such as "adds the field note".
	Changes []string
}

// Encoder appends a row to dst as one record, in a form that only its sink understands. Records are concatenated and
// stored in checkpoints, so each shows its own end and can be written by a later run, whose columns may differ.
// An error is about that row alone.
type Encoder func(dst []byte, rows *vec.Batch, row int) ([]byte, error)

// Mark is a place in a sink, in a form that only the sink understands. It is stored in checkpoints.
type Mark []byte

// Writer writes records in order. Calls never overlap, and after an error only Close is called.
type Writer interface {
	// Write takes borrowed, whole records. It may return before they are stored.
	Write(ctx context.Context, records []byte) error
	// Flush returns once all that was written is stored for good.
	Flush(ctx context.Context) error
	// Commit makes the sink hold the records, which are in borrowed blocks of whole records, exactly once after a mark that it gave
	// before. It returns the mark after them. Following a crash it is called again with the same arguments and must add
	// only what the sink lacks, or fail if it cannot tell what that is. With no records it writes nothing and returns
	// a fresh mark; a nil mark, which starts an output anew, comes only with no records.
	Commit(ctx context.Context, after Mark, blocks [][]byte) (Mark, error)
	// Forget says that no Commit will ever again start before this mark. A nil mark says that the pipeline is dropped.
	Forget(ctx context.Context, before Mark) error
	Close() error
}

// Holder is implemented by a Source that may discard rows unless it is asked to keep them.
type Holder interface {
	// Held reports whether a hold of this name exists.
	Held(ctx context.Context, name string) (bool, error)
	// Hold keeps every row that has not been acknowledged under this name, from the oldest if the hold is new.
	// It outlasts the process. It fails with ErrHeld while another process has it open.
	Hold(ctx context.Context, name string) (Hold, error)
	// Unhold removes the hold, if there is one.
	Unhold(ctx context.Context, name string) error
	// Backlog says how much the hold keeps.
	Backlog(ctx context.Context, name string) (Backlog, error)
}

// Hold is an open, durable place in a source.
type Hold interface {
	// Acknowledge lets go of what is before the positions, which are by split name. It fails if the hold has been lost.
	Acknowledge(ctx context.Context, positions map[string]Position) error
	Close() error
}

// Backlog is what a hold keeps, and the limits at which the source stops keeping it. A zero limit is none.
type Backlog struct {
	Messages   int64         `json:"messages"`
	Bytes      int64         `json:"bytes"`
	Age        time.Duration `json:"age_ns"`
	QuotaBytes int64         `json:"quota_bytes"`
	TTL        time.Duration `json:"ttl_ns"`
}

// ErrGap is wrapped by the error for rows that a pipeline needs and its source may no longer have.
var ErrGap = errors.New("there is a gap")

// ErrHeld is wrapped by the error for a hold or an output that another process has open.
var ErrHeld = errors.New("another copy of the pipeline is running")
