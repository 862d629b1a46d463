// Package optimize rewrites a bound query into the plan that is run.
//
// The first passes work on trees whose columns have IDs (see package rel). Then the trees are linked into one graph,
// IDs become positions, and the stream properties are derived.
package optimize

import (
	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/internal/settings"
)

type optimizer struct {
	*rel.Builder
	settings *settings.Settings
	env      *expr.Env
	whole    map[*catalog.Table]bool
	// trees are the shared trees, each after those that it uses, and then the query itself.
	trees []*rel.Shared
	// pushed holds the nodes whose filters have been placed, and sizes their estimates.
	pushed map[plan.Node]bool
	sizes  map[plan.Node]size
	// demands holds what the consumers of each Filter and Sort can see.
	demands map[plan.Node]demand
}

// Finish optimises p.Root, whose columns are the plan's Outputs, and fills in the rest of the plan. In a table that is
// wanted whole, a field that inference did not see must not go unnoticed. firstPlanning is as in bind.Options.
func Finish(p *plan.Plan, b *rel.Builder, settings *settings.Settings, env *expr.Env, whole map[*catalog.Table]bool, firstPlanning bool) error {
	o := &optimizer{
		Builder: b, settings: settings, env: new(*env), whole: whole,
		pushed: map[plan.Node]bool{}, sizes: map[plan.Node]size{}, demands: map[plan.Node]demand{},
	}
	o.env.Following = rel.IsLive(p.Root)
	query := &rel.Shared{Columns: p.Root.Columns(), Root: p.Root}
	if err := o.inline(query); err != nil {
		return err
	}
	for _, tree := range o.trees {
		tree.Root = o.push(tree.Root, nil)
	}
	for _, tree := range o.trees {
		tree.Root = o.specialize(tree.Root)
	}
	o.spreadDemands()
	o.chooseEventTimes()
	o.prune(false)
	o.readNestedFields()
	o.prune(true)

	root := linkTrees(rel.Pick(query.Root, query.Columns))
	if !firstPlanning {
		root = o.placeViews(root)
	}
	root, err := o.mergeScans(root, firstPlanning)
	if err != nil {
		return err
	}
	o.assignPositions(root)
	root = hoistRepeats(shareRepeats(mergeProjects(root)))
	if p.Root, err = o.deriveProperties(root); err != nil {
		return err
	}
	if !p.Root.Stream().Updating {
		p.Order = nil
	}
	p.State, p.Exceptions = o.states(p.Root), o.exceptions(p.Root)
	return nil
}

// isLive is rel.IsLive, which need not search the trees of a snapshot.
func (o *optimizer) isLive(n plan.Node) bool { return o.env.Following && rel.IsLive(n) }

// rewriteGraph replaces each node of a graph, inputs first and once each, by what f makes of it.
func rewriteGraph(root plan.Node, f func(plan.Node) plan.Node) plan.Node {
	replaced := map[plan.Node]plan.Node{}
	var rewrite func(plan.Node) plan.Node
	rewrite = func(n plan.Node) plan.Node {
		if replaced[n] == nil {
			replaced[n] = f(rel.MapInputs(n, rewrite))
		}
		return replaced[n]
	}
	return rewrite(root)
}
