package exec

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Source is one statement in a text. A zero Span means all of the text.
type Source struct {
	Text, File string
	Span       usererr.Span
}

// SQL returns the statement's own text.
func (s Source) SQL() string { return s.Text[s.Span.Start:s.Span.End] }

// Options say how one statement is to run.
type Options struct {
	// Follow makes a query go on into live messages, as EMIT CHANGES does.
	Follow bool
	// KeepFields is for JSON lines: * then keeps the fields that inference did not see.
	KeepFields bool
	// Progressive shows an updating result while its history is still being read.
	Progressive bool
	// Untyped says that the output does not tell the types of its columns, so that inferred ones may widen as it goes.
	Untyped bool
	// Revisable says that the output takes another Begin when inferred columns change. A listing then goes on under
	// the new columns. An updating result, if it is Progressive, is replaced: all of its rows come again.
	Revisable bool
	// Cached is for checking text as it is typed: it reuses tables found lately, and reads no data beyond a sample.
	Cached bool
	// Notify, if set, is given the notices that arise in Prepare. Otherwise they wait for the output of Run.
	Notify func(catalog.Notice)
	// Set overrides settings.
	Set map[string]string

	// flow is set for a statement of a pipeline.
	flow *Flow
}

// Statement is a checked statement, ready to run once.
type Statement struct {
	Result Result
	// Notes are things that the user should know before it runs.
	Notes []string
	// State lists what a followed query keeps, and Exceptions what can make its answer differ from run to run.
	State      []State
	Exceptions []string
	// Defines marks a statement that only changes the session. Later statements may not be valid until it has run.
	Defines bool
	// Writes marks a statement that writes to a table.
	Writes bool
	// Write says what it writes, and where. It is nil if there is nothing to write.
	Write *Write
	// Secret marks text that may hold a credential.
	Secret bool
	// Tables are those that it reads.
	Tables []*catalog.Table

	session *Session
	// id numbers the statements that have run.
	id      int64
	source  Source
	options Options
	scope   scope
	texts   texts
	notices notices
	// arguments are the values of ? in EXECUTE.
	arguments []*expr.Constant
	// including lists the files whose INCLUDE led here.
	including []string
	run       func(ctx context.Context, out Output) (Summary, error)
	running   atomic.Pointer[attempt]
}

// Prepare parses and checks a statement, and changes nothing. Its errors are *usererr.Error or those of ctx.
func (s *Session) Prepare(ctx context.Context, source Source, options Options) (_ *Statement, err error) {
	if source.Span.IsZero() {
		source.Span.End = len(source.Text)
	}
	st := &Statement{session: s, source: source, options: options, scope: s.snapshot(), texts: texts{main: source}}
	st.notices.tell = options.Notify
	defer st.explainFailure(&err)
	for name, value := range options.Set {
		if err := st.scope.settings.Set(name, value); err != nil {
			return nil, err
		}
	}
	tree, err := syntax.Parse(source.Text, source.Span)
	if err != nil {
		return nil, err
	}
	if err := st.prepare(ctx, tree); err != nil {
		return nil, err
	}
	return st, nil
}

func (st *Statement) prepare(ctx context.Context, tree ast.Statement) error {
	switch t := tree.(type) {
	case *ast.Query:
		return st.prepareQuery(ctx, t)
	case *ast.Explain:
		return st.prepareExplain(ctx, t)
	case *ast.Show:
		return st.prepareShow(t)
	case *ast.Describe:
		return st.prepareDescribe(ctx, t)
	case *ast.ShowCreate:
		return st.prepareShowCreate(ctx, t)
	case *ast.Use:
		return st.prepareUse(ctx, t)
	case *ast.Set:
		return st.prepareSet(t.Name, t.Value.Text, t.Value.Span())
	case *ast.Reset:
		return st.prepareReset(t)
	case *ast.SetTimeZone:
		return st.prepareSetTimeZone(ctx, t)
	case *ast.CreateView:
		return st.prepareCreateView(ctx, t)
	case *ast.CreateTable:
		return st.prepareCreateTable(ctx, t)
	case *ast.CreateFunction:
		return st.prepareCreateFunction(ctx, t)
	case *ast.Insert:
		return st.prepareInsert(ctx, t)
	case *ast.Update:
		return st.prepareChange(ctx, t, t.Table, t.Assignments, t.Where)
	case *ast.Delete:
		return st.prepareChange(ctx, t, t.Table, nil, t.Where)
	case *ast.Drop:
		return st.prepareDrop(t.Kind, t.Name, t.IfExists)
	case *ast.Include:
		return st.prepareInclude(t)
	case *ast.Prepare:
		return st.define(preparedObject, ast.Name{t.Name}, t, true, false)
	case *ast.Deallocate:
		return st.prepareDrop(preparedObject, ast.Name{t.Name}, false)
	case *ast.Execute:
		return st.prepareExecute(ctx, t)
	case *ast.DescribePrepared:
		return st.prepareDescribePrepared(ctx, t)
	}
	return usererr.Invalidf(tree.Span(), "this kind of statement is not supported")
}

// Run runs the statement. If ctx ends first it returns ctx's error, and the summary of what was done until then.
func (st *Statement) Run(ctx context.Context, out Output) (summary Summary, err error) {
	entry := st.session.history.begin(st)
	defer func() { st.session.history.end(entry, summary, err) }()
	defer st.explainFailure(&err)
	out = st.notices.deliverTo(out)
	defer st.notices.stop()
	summary, err = st.run(ctx, out)
	summary.Incomplete = summary.Incomplete || st.notices.dataLost()
	return summary, err
}

// Progress may be called from any goroutine.
func (st *Statement) Progress() Progress {
	if current := st.running.Load(); current != nil {
		return current.progress()
	}
	return Progress{}
}

// explainFailure, deferred, turns a panic or any error but cancellation into a user's error with its text.
func (st *Statement) explainFailure(err *error) {
	if recovered := recover(); recovered != nil {
		*err = usererr.Internal(recovered)
	}
	if *err != nil && !errors.Is(*err, context.Canceled) {
		*err = st.texts.locate(usererr.From(*err))
	}
}

func (st *Statement) env(follow bool) catalog.Env {
	env := catalog.Env{Settings: &st.scope.settings, Clock: st.session.config.Clock, Follow: follow, Notify: st.notices.notify}
	if flow := st.options.flow; flow != nil {
		env.SavedTypes, env.FirstTyping, env.Notify = flow.options.SavedTypes, flow.options.FirstTyping, flow.options.Notify
	}
	return env
}
