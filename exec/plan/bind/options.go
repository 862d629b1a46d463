// Package bind turns the tree of a query into a plan: it resolves names, checks types, and hands the result to optimize.
package bind

import (
	"context"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/settings"
)

// Resolver finds what a query names. It may be asked for one thing several times, and must give the same *catalog.Table
// each time. Its errors are given the place of the name.
type Resolver interface {
	// Relation finds a table or a view; stdin is a name like any other.
	Relation(ctx context.Context, name ast.Name) (*Relation, error)
	// File opens a path or glob.
	File(ctx context.Context, path string) (*catalog.Table, error)
	// Topics opens the topics that match a regular expression.
	Topics(ctx context.Context, pattern string) (*catalog.Table, error)
	// Function returns a function that the user defined, by its lower-case name, or nil.
	Function(name string) *Function
	// Param returns the value of a parameter.
	Param(param *ast.Param) (*expr.Constant, error)
}

// Relation is a table or a view: exactly one of Table and View is set.
type Relation struct {
	Table *catalog.Table
	// Declared, if not nil, is the statement that defined Table. Its computed columns, watermark and primary key apply.
	Declared *ast.CreateTable
	View     *ast.CreateView
	// Resolver, if not nil, resolves the names inside View as they were meant when it was made.
	Resolver Resolver
}

// Function is a function that the user defined: exactly one field is set.
type Function struct {
	// SQL has a Body, which is inlined.
	SQL      *ast.CreateFunction
	External *function.Definition
}

// Options are what a statement is planned with.
type Options struct {
	Resolver Resolver
	Settings *settings.Settings
	// Env folds constants.
	Env *expr.Env
	// Follow plans a followed query rather than a snapshot, if any of its tables grows.
	Follow bool
	// SnapshotFiles leaves files out of following.
	SnapshotFiles bool
	// PartsInUTC leaves a row, array or map that is taken whole with its instants in UTC, whatever the session's zone.
	PartsInUTC bool
	// KeepFields says that the output is JSON lines, where * keeps the fields that inference did not see.
	KeepFields bool
	// FirstPlanning gives the plan that early checkpoints and savepoints have. In it latest() and recent() take rows as they
	// come, with no plan.Place, and a scan with a declared watermark also serves the uses of its table that have none.
	FirstPlanning bool
}
