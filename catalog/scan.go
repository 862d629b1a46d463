package catalog

import (
	"context"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Source reads a table.
type Source interface {
	// Scan fixes where history ends and prepares to read. The scan stops when ctx is done or it is closed.
	Scan(ctx context.Context, request *ScanRequest) (Scan, error)
}

// ScanRequest says what to read. In a snapshot Env.Follow is false.
type ScanRequest struct {
	Env Env
	// Fields are the columns of the batches, in order. None is a part of another. There may be none.
	Fields []Field
	// Constraints all hold for the rows that the query wants. A source may use them to skip input;
	// the engine filters again.
	Constraints []Constraint
	// Limit, if positive, is about how many rows will be taken, so that a source need not read far ahead.
	Limit int64
	// Latest says that only the newest message of each key matters, so a compacted view will do.
	Latest bool
	// Resume gives, by split name, the position to go on from. It overrides the start setting.
	Resume map[string]Position
}

// Field is a column of a table, or a value nested in a column of row type.
type Field struct {
	// Column is a position in Table.Columns; Path leads from there through the positions of row fields.
	Column int
	Path   []int
	Type   *types.Type
}

// Constraint bounds a column of a table. Its vectors have the column's type and no NULLs.
type Constraint struct {
	Column int
	// Min and Max are inclusive and hold one row each; nil is unbounded.
	Min, Max *vec.Vector
	// In, if not nil, lists the only values wanted.
	In *vec.Vector
}

// Scan is one reading of a table.
type Scan interface {
	// Splits returns at once, when first called, the splits that exist, in partition order. Later calls wait for
	// new ones. It returns io.EOF when there can be no more.
	Splits(ctx context.Context) ([]Split, error)
	// Status may be called from any goroutine.
	Status() ScanStatus
	// Close is called once, after every Next has returned and every payload is released.
	Close() error
}

// Perishable is implemented by a Scan whose source may lose rows, as to retention or rotation.
type Perishable interface {
	// Intact reports whether the source still has every row that the scan has given. It may be called from any goroutine.
	Intact(ctx context.Context) bool
}

// ScanStatus describes a running scan.
type ScanStatus struct {
	// HistoryBytes estimates the sum of Chunk.Bytes over the history; zero is unknown.
	HistoryBytes int64
	// Path says what served the rows, such as "bookies, then broker". It may be empty.
	Path string
}

// Split is an ordered run of rows: a partition or a sequence of files. Each is read by its own goroutine.
type Split interface {
	// Name is unique in the scan, stable across runs, and fit to show.
	Name() string
	// Next waits for the next chunk. It returns io.EOF at the end of a snapshot or of a table that has ended.
	// It does as little as it can: the work belongs in Payload.Decode. It never holds back input to fill a chunk.
	Next(ctx context.Context) (Chunk, error)
}

// Position is a place in a split, in a form that only its source understands. It is stored in checkpoints.
type Position []byte

// Chunk is a piece of a split, of about the chunk_size setting, or news of the split's state.
type Chunk struct {
	// Payload is nil if the chunk only reports State.
	Payload Payload
	// Bytes is how much input it took.
	Bytes int64
	// End resumes after this chunk. Nil leaves the position as it was. A source that can resume sends its
	// starting position first, in a chunk with no payload.
	End Position
	// LazyEnd takes the place of an End that is costly to make. It may be called at any later time, on any goroutine.
	LazyEnd func() Position
	State   State
}

// State is a split's condition after a chunk.
type State uint8

// The states of a split.
const (
	// Behind means that more input is known to be waiting, or that the source cannot yet tell.
	Behind State = iota
	// Drained means that the split has delivered all that the source has. A followed split must report it
	// whenever it has caught up, at the end of history first, and before it waits for new input.
	Drained
	// Disconnected means that the source is out of reach and is being retried.
	Disconnected
)

// Payload is undecoded input. Payloads of one split are decoded at the same time on different goroutines.
type Payload interface {
	// Decode appends every row, bad ones included, to the empty out. It is called at most once.
	// Strings may point into the payload. An error ends the query; a bad message is a Reject instead.
	Decode(out *Decoded) error
	// Release returns the payload's memory once its rows are no longer used. It is always called, once.
	Release()
}

// Decoded is the rows of one chunk.
type Decoded struct {
	// Rows has a column for each requested field.
	Rows *vec.Batch
	// Rejects lists the bad rows in order, at most once each.
	Rejects []Reject
}

// Reject is a message that is malformed, or has a requested field that cannot be read. Its row stays in the batch,
// with NULL for what is unreadable.
type Reject struct {
	Row int
	// ID is a message id, or a file and line.
	ID     string
	Reason string
	// Raw is the payload, valid until Release.
	Raw []byte
}
