// Package catalog is what the engine knows of the outside: names, tables, and the interfaces that connectors implement.
package catalog

import (
	"context"
	"errors"
	"iter"

	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Env is what a statement lends to the connectors it uses.
type Env struct {
	Settings *settings.Settings
	Clock    clock.Clock
	// Follow is whether the statement goes on into live messages.
	Follow bool
	// Notify tells the user something, from any goroutine. Repeats are dropped.
	Notify func(Notice)
	// SavedTypes is nil outside a pipeline. It has what Table.SaveTypes gave, by table name, for use in place of a sample.
	// A pipeline's scan fails with ErrNewSchema rather than read a message whose schema is newer than the table's.
	SavedTypes map[string][]byte
	// FirstTyping is set for a pipeline whose stored state has the types of pulsq's first release, where text with
	// no schema was varbinary, and the instants inside a row, array or map stayed in UTC.
	FirstTyping bool
}

// ErrNewSchema says that a table must be opened again, since its columns may have changed.
var ErrNewSchema = errors.New("a newer version of the schema is in use")

// Notice is a message for the user that is not a row and not a failure.
type Notice struct {
	Message string
	// DataLost marks input that could not be read, which makes the exit status 3.
	DataLost bool
}

// Catalog lists and finds tables. Its methods may be called from several goroutines.
type Catalog interface {
	DefaultSchema() string
	Schemas(ctx context.Context) ([]string, error)
	Tables(ctx context.Context, schema Name) ([]string, error)
	// Table fails with a usererr.Invalid error, and a suggestion, if there is no such table. It creates nothing.
	Table(ctx context.Context, env Env, schema, table Name) (*Table, error)
}

// Connector opens tables that are given by options: those of CREATE TABLE … WITH, a quoted path
// (path, which is "-" for stdin) or topics('regex') (topics).
type Connector interface {
	Open(ctx context.Context, env Env, spec Spec) (*Table, error)
}

// Spec describes a table to a Connector.
type Spec struct {
	// Options have lower-case keys. A connector refuses those it does not know, and never shows their values
	// where they may be secret.
	Options map[string]string
	// Columns pins the payload's columns. If empty they are discovered.
	Columns []Column
	// Schema is the session's current schema, for names that leave it out.
	Schema string
}

// Table is an immutable description of a table, and the ways to reach its rows.
type Table struct {
	// Name identifies the table to users. Two tables with the same name hold the same rows.
	Name    string
	Columns []Column
	Source  Source
	// Inference is set when the columns were guessed from a sample.
	Inference Inference
	// SaveTypes, which may be nil, returns the inferred types in a form for Env.SavedTypes.
	SaveTypes func() []byte
	// Caveat, if set, is why the sample gave few columns or none. It is shown when a query names another.
	Caveat string
	// Growth says whether the table can be followed.
	Growth Growth
	// ReadOnce marks a table, such as stdin, that one statement can scan only once.
	ReadOnce bool
	// Rows and Bytes estimate the size; zero is unknown.
	Rows, Bytes int64
	// Details returns facts for a person, such as the schema version and retention. It may be nil.
	Details func(ctx context.Context) ([]Detail, error)
}

// Growth says whether rows are added to a table while it is read.
type Growth uint8

// The kinds of growth.
const (
	Fixed      Growth = iota
	Appendable        // a file: followed only on request
	Live              // a topic: followed by default at the prompt
)

// Detail is one fact about a table.
type Detail struct{ Name, Value string }

// Column is a column of a table.
type Column struct {
	Name       string
	Type       *types.Type
	Visibility Visibility
	Comment    string
}

// Visibility says where a column shows.
type Visibility uint8

// The degrees of visibility.
const (
	Visible  Visibility = iota
	Internal            // in DESCRIBE, but not in *
	Hidden              // for the engine alone
)

// Column returns the position of the column with exactly this name, or -1.
func (t *Table) Column(name string) int {
	for i, c := range t.Columns {
		if c.Name == name {
			return i
		}
	}
	return -1
}

// Inference revises guessed columns. Each method returns a new table and leaves the old one as it is.
type Inference interface {
	// Widen returns a table whose columns also fit these payloads (values of __raw__). It returns nil if
	// that changes nothing, or if the rows already read cannot be read again.
	Widen(payloads [][]byte) *Table
	// Assume returns a table with a field, not yet seen in any row, at path.
	Assume(path []string, t *types.Type) *Table
	// Untyped lists the fields that were only ever NULL. They are VARCHAR unless Assume is given their path.
	Untyped() [][]string
	// Narrowed yields, for each field that is JSON or text because its values are of several kinds, a table in which
	// it has the type of the commonest. Values of the other kinds are then bad.
	Narrowed() iter.Seq[*Table]
}

// Lookup is implemented by a Source that can find rows by key.
type Lookup interface {
	// Lookup appends to out the fields of the rows whose keyColumns equal a row of keys, and returns for each of
	// those rows the row of keys that it matches. A failure is an error, never a missing match.
	Lookup(ctx context.Context, keyColumns []int, keys *vec.Batch, fields []Field, out *vec.Batch) ([]int32, error)
}
