package exec

import (
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/runtime"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Result describes a statement's rows. A statement that returns none has no columns.
type Result struct {
	Columns []Column
	// Follows is whether the query goes on into live messages.
	Follows bool
	// Updating is whether rows may be retracted. An old row with a replacement then comes as vec.UpdateBefore,
	// directly before its vec.UpdateAfter and in the same batch.
	Updating bool
	// Key lists columns that identify a row of an updating result, or is nil if none are known.
	Key []int
	// Order is how to sort an updating result for display. It may be empty.
	Order []vec.SortKey
	// Text marks a single column of lines, such as a plan, that reads best without a frame.
	Text bool
}

// Column is a column of a result.
type Column struct {
	Name string
	Type *types.Type
	// Spread marks a JSON object whose members belong in the row itself, and OnlyIfSet a column to leave out where
	// it is NULL. They occur only with Options.KeepFields.
	Spread, OnlyIfSet bool
	// Members names the known members of a spread column.
	Members []string
}

// Output receives a statement's result. Calls never overlap. An error stops the statement and is returned by Run.
type Output interface {
	// Begin comes once, before any other call but Notice, unless the statement fails first or has no columns.
	// Inference may have changed the columns since Prepare. With Options.Revisable it comes again if they change later.
	Begin(result Result) error
	// Rows takes borrowed rows.
	Rows(rows *vec.Batch) error
	// Pause says that the result so far is consistent and that no more is ready: flush or redraw.
	Pause() error
	// CaughtUp marks the end of a followed query's history.
	CaughtUp() error
	Notice(notice catalog.Notice)
}

// EncodedOutput is implemented by an Output whose rows can be turned into bytes on the workers.
// Such an output gets any mix of Rows and Write.
type EncodedOutput interface {
	// NewEncoder returns a function, for one goroutine, that appends rows to dst. It may be called before Begin.
	NewEncoder(result Result) func(dst []byte, rows *vec.Batch) []byte
	// Write takes whole encoded rows.
	Write(encoded []byte) (int, error)
}

// Progress is a running or finished statement's state.
type Progress = runtime.Progress

// Summary is how a statement ended.
type Summary struct {
	Progress
	// Tag confirms a statement that returns no rows, such as "CREATE VIEW".
	Tag string
	// Written counts the rows that a statement with Writes set has written.
	Written int64
	// Incomplete is whether some input was undecodable, late or lost: exit status 3.
	Incomplete bool
}

// Confirmation returns the tag, with the number of rows if the statement is one that writes them.
func (s Summary) Confirmation() string {
	if s.Written == 0 && !countsRows(s.Tag) {
		return s.Tag
	}
	return s.Tag + ": " + humanize.Comma(s.Written) + " " + english.PluralWord(int(s.Written), "row", "")
}

// State describes something that a followed query keeps.
type State struct {
	What    string
	Bounded bool
	// Hint says what bounds the state, or how to bound it.
	Hint string
}

// countsRows reports whether a statement with this tag gives its count of rows even when that is 0.
func countsRows(tag string) bool { return tag == "INSERT" || tag == "UPDATE" || tag == "DELETE" }
