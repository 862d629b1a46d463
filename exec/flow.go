package exec

import (
	"context"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/usererr"
)

// FlowOptions say how a pipeline's file is planned.
type FlowOptions struct {
	// SavedTypes and FirstTyping are as in catalog.Env.
	SavedTypes  map[string][]byte
	FirstTyping bool
	// FirstPlanning is as in bind.Options.
	FirstPlanning bool
	// Notify gets what connectors have to say, from any goroutine.
	Notify func(catalog.Notice)
}

// Flow is the writes of a pipeline's file, planned to follow their tables together. They share each *catalog.Table.
type Flow struct {
	Writes   []*Write
	Settings settings.Settings
	// Texts has the file, then those that it includes.
	Texts []string

	options FlowOptions
	opened  map[string]*catalog.Table
}

// PlanFlow plans a file of definitions and settings followed by writes. It changes neither the session nor any table.
func (s *Session) PlanFlow(ctx context.Context, file Source, options FlowOptions) (*Flow, error) {
	own := NewSession(s.config)
	own.scope, own.guest = s.snapshot(), s.guest
	if options.SavedTypes == nil {
		options.SavedTypes = map[string][]byte{}
	}
	if options.Notify == nil {
		options.Notify = func(catalog.Notice) {}
	}
	flow := &Flow{Texts: []string{file.Text}, options: options, opened: map[string]*catalog.Table{}}
	for _, piece := range syntax.Split(file.Text) {
		file.Span = piece.Span
		before := own.Settings()
		st, err := own.Prepare(ctx, file, Options{flow: flow})
		if err != nil {
			return nil, err
		}
		if !st.Defines && st.Write == nil {
			return nil, st.texts.locate(usererr.Invalidf(piece.Span, "a pipeline holds only definitions, settings, INSERT and CREATE TABLE … AS").
				WithHint("put INSERT INTO before a query"))
		}
		if _, err := st.Run(ctx, discard{}); err != nil {
			return nil, err
		}
		if len(flow.Writes) > 0 && own.Settings() != before {
			return nil, st.texts.locate(usererr.Invalidf(piece.Span, "a pipeline's settings come before its first write, since they apply to all"))
		}
	}
	if len(flow.Writes) == 0 {
		return nil, usererr.Invalidf(usererr.Span{}, "%s writes nothing", file.File).WithHint("a pipeline needs an INSERT INTO or a CREATE TABLE … AS")
	}
	flow.Settings = flow.Writes[0].planner.statement.scope.settings
	return flow, flow.replanOutdated(ctx)
}

// replanOutdated plans again the writes whose tables a later write has revised.
func (f *Flow) replanOutdated(ctx context.Context) error {
	for _, w := range f.Writes {
		if slices.ContainsFunc(w.planner.tables(), func(t *catalog.Table) bool { return t.Inference != nil }) && len(f.Writes) > 1 {
			if err := w.planner.replan(ctx); err != nil {
				return w.planner.statement.texts.locate(usererr.From(err))
			}
		}
	}
	return nil
}

// Tables returns the tables that the writes read.
func (f *Flow) Tables() (tables []*catalog.Table) {
	for _, w := range f.Writes {
		for _, table := range w.planner.tables() {
			if !slices.Contains(tables, table) {
				tables = append(tables, table)
			}
		}
	}
	return tables
}

// Envs returns what connectors and expressions need to run the flow with its Settings.
func (f *Flow) Envs() (catalog.Env, *expr.Env) {
	p := f.Writes[0].planner
	env := p.statement.env(true)
	env.Settings = &f.Settings
	return env, p.statement.exprEnv(env.Settings, p.start, true)
}

// Sink checks a table that the pipeline writes for its own ends. The connector is "file" or "pulsar".
func (f *Flow) Sink(ctx context.Context, connector string, options map[string]string, request catalog.SinkRequest) (catalog.Sink, error) {
	r := f.Writes[0].planner.resolver
	t, err := r.openTarget(ctx, connector, catalog.Spec{Options: options}, true)
	if err != nil {
		return nil, err
	}
	return t.writable.Sink(ctx, r.statement.env(false), t.spec, request)
}
