// Package optimize rewrites a bound query into the plan that is run.
//
// The first passes work on trees whose columns have IDs (see package rel). Then the trees are linked into one graph,
// IDs become positions, and the stream properties are derived.
package optimize

import (
	"slices"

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
	query := &rel.Shared{Columns: p.Root.Columns(), Root: o.inline(p.Root)}
	o.collect(query)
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

func (o *optimizer) collect(tree *rel.Shared) {
	plan.Walk(tree.Root, func(n plan.Node) {
		if use, ok := n.(*rel.Use); ok && !slices.Contains(o.trees, use.Shared) {
			o.collect(use.Shared)
		}
	})
	o.trees = append(o.trees, tree)
}

// inline writes out each shared tree that is used once, or that gains more from its users' filters than from sharing.
func (o *optimizer) inline(root plan.Node) plan.Node {
	uses := map[*rel.Shared]int{}
	rel.Contains(root, func(n plan.Node) bool {
		if use, ok := n.(*rel.Use); ok {
			uses[use.Shared]++
		}
		return false
	})
	done := map[*rel.Shared]bool{}
	var rewrite func(n plan.Node, always bool) plan.Node
	rewrite = func(n plan.Node, always bool) plan.Node {
		switch n := n.(type) {
		case *plan.Recursive:
			n.In = []plan.Node{rewrite(n.In[0], always), rewrite(n.In[1], true)}
			return n
		case *rel.Use:
			tree := n.Shared
			if !done[tree] {
				done[tree], tree.Root = true, rewrite(tree.Root, false)
			}
			if always {
				return rewrite(o.Inline(n), true)
			}
			if uses[tree] == 1 || !tree.Pinned && isCheap(tree.Root) {
				return o.Inline(n)
			}
			return n
		}
		return rel.MapInputs(n, func(input plan.Node) plan.Node { return rewrite(input, always) })
	}
	return rewrite(root, false)
}

// isCheap reports whether a tree is small, keeps no state, and gives the same rows each time.
func isCheap(root plan.Node) bool {
	const mostNodes = 40
	nodes := 0
	return !rel.Contains(root, func(n plan.Node) bool {
		switch n.(type) {
		case *plan.Scan, *plan.Values, *plan.Filter, *plan.Project, *plan.Union, *plan.Window:
			nodes++
			return nodes > mostNodes || slices.ContainsFunc(rel.Exprs(n), expr.IsRandom)
		}
		return true
	})
}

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
