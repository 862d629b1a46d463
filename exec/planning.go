package exec

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/bind"
	"github.com/pulsq/pulsq/exec/syntax/ast"
)

// planner plans one query, and plans it again when inference learns more.
type planner struct {
	*resolver
	query      *ast.Query
	keepFields bool
	// revisable is Options.Revisable, where the rows go to the statement's output.
	revisable bool
	start     time.Time
	plan      *plan.Plan
	// fit, if set, adapts each new plan to where its rows go, or refuses it.
	fit func(context.Context, *plan.Plan) error
}

func (st *Statement) bindOptions(r *resolver) bind.Options {
	values := &st.scope.settings
	return bind.Options{
		Resolver: r, Settings: values, Follow: r.follow, SnapshotFiles: !r.followFiles,
		Env: st.exprEnv(values, st.session.config.Clock.Now(), r.follow), PartsInUTC: st.env(r.follow).FirstTyping,
		FirstPlanning: st.options.flow != nil && st.options.flow.options.FirstPlanning,
	}
}

func (st *Statement) newPlanner(query *ast.Query) *planner {
	return &planner{resolver: st.newResolver(), query: query, start: st.session.config.Clock.Now()}
}

func (st *Statement) planSnapshot(ctx context.Context, query *ast.Query) (*planner, error) {
	p := st.newPlanner(query)
	return p, p.replan(ctx)
}

// planQuery plans a query as followed if that was asked for, or if it is the default and can be done.
func (st *Statement) planQuery(ctx context.Context, query *ast.Query, keepFields bool) (*planner, error) {
	p := st.newPlanner(query)
	asked := query.EmitChanges || st.options.Follow || st.scope.settings.Follow == "true"
	p.keepFields, p.followFiles = keepFields, asked
	p.follow = asked || st.session.config.Interactive && st.scope.settings.Follow == "auto"
	err := p.replan(ctx)
	refusal, refused := errors.AsType[*plan.NotFollowable](err)
	switch {
	case refused && st.session.config.Interactive && !query.EmitChanges:
		st.Notes = append(st.Notes, "this is a snapshot: "+refusal.Error())
	case err != nil || !p.follow || p.plan.Root.Stream().Live || readsLive(p.plan):
		return p, err
	}
	p.follow = false
	return p, p.replan(ctx)
}

func readsLive(p *plan.Plan) bool {
	return slices.ContainsFunc(scansOf(p), func(scan *plan.Scan) bool { return scan.Live })
}

func scansOf(p *plan.Plan) (scans []*plan.Scan) {
	plan.Walk(p.Root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			scans = append(scans, scan)
		}
	})
	return scans
}

// replan makes the plan from the tables as they are now known, looking further for names that their samples lacked.
func (p *planner) replan(ctx context.Context) error {
	for {
		err := p.bindNarrowing(ctx)
		if p.typeUntyped(ctx, err) {
			continue
		}
		unknown, ok := errors.AsType[*plan.UnknownField](err)
		if !ok || p.statement.options.Cached {
			return err
		}
		if err := p.findField(ctx, unknown); err != nil {
			return err
		}
	}
}

func (p *planner) bind(ctx context.Context) error {
	options := p.statement.bindOptions(p.resolver)
	options.KeepFields, options.Env.Start = p.keepFields, p.start
	err := p.withFittingParams(func() (err error) {
		p.plan, err = bind.Query(ctx, p.query, options)
		return err
	})
	if err != nil || p.fit == nil {
		return err
	}
	return p.fit(ctx, p.plan)
}

// isAboutTables reports whether an error is one that planning again with other tables, or as a snapshot, may cure.
func isAboutTables(err error) bool {
	_, unknown := errors.AsType[*plan.UnknownField](err)
	_, refused := errors.AsType[*plan.NotFollowable](err)
	return unknown || refused
}

func (p *planner) result() Result {
	stream := p.plan.Root.Stream()
	result := Result{Follows: p.follow, Updating: stream.Updating, Order: p.plan.Order}
	if stream.Updating && stream.Unique {
		result.Key = append([]int{}, stream.Key...)
	}
	for _, output := range p.plan.Outputs {
		result.Columns = append(result.Columns, Column(output))
	}
	return result
}

// describe fills in what a statement tells of its query.
func (p *planner) describe(st *Statement) {
	st.Result, st.Exceptions = p.result(), p.plan.Exceptions
	for _, state := range p.plan.State {
		st.State = append(st.State, State{What: state.What, Bounded: state.Bounded, Hint: state.Advice})
	}
	st.Tables = p.tables()
}

func (p *planner) tables() (tables []*catalog.Table) {
	for _, scan := range scansOf(p.plan) {
		if !slices.Contains(tables, scan.Table) {
			tables = append(tables, scan.Table)
		}
	}
	return tables
}

// selectAll returns SELECT * FROM table.
func selectAll(table ast.Table) *ast.Query {
	at := ast.Pos{At: table.Span()}
	return &ast.Query{Pos: at, Body: &ast.Select{Pos: at, Items: []ast.SelectItem{{Pos: at, Star: true}}, From: table}}
}

func columnRef(name ast.Ident) ast.Expr { return &ast.Column{Pos: name.Pos, Name: ast.Name{name}} }
