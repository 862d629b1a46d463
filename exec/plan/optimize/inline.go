package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// inliner writes out each shared tree that is used once, or that gains more from its users' filters than from sharing.
// It first marks those uses, so that a long chain of them is copied once and not at every level.
type inliner struct {
	*optimizer
	uses           map[*rel.Shared]int
	marked, listed map[*rel.Shared]bool
	err            error
}

// inline fills in o.trees with the query and the trees that stay shared.
func (o *optimizer) inline(query *rel.Shared) error {
	i := &inliner{optimizer: o, uses: map[*rel.Shared]int{}, marked: map[*rel.Shared]bool{}, listed: map[*rel.Shared]bool{}}
	rel.Contains(query.Root, func(n plan.Node) bool {
		if use, ok := n.(*rel.Use); ok {
			i.uses[use.Shared]++
		}
		return false
	})
	i.mark(query)
	i.list(query)
	return i.err
}

func (i *inliner) mark(tree *rel.Shared) {
	if i.marked[tree] {
		return
	}
	i.marked[tree] = true
	plan.Walk(tree.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *rel.Use:
			i.mark(n.Shared)
			n.Inlined = i.uses[n.Shared] == 1 || !n.Shared.Pinned && cheapness(n.Shared.Root, mostCheapNodes) >= 0
		case *plan.Recursive:
			n.In = []plan.Node{n.In[0], i.expand(n.In[1], true)}
		}
	})
}

// expand replaces the marked uses under n, or all of them.
func (i *inliner) expand(n plan.Node, all bool) plan.Node {
	use, ok := n.(*rel.Use)
	switch {
	case !ok:
		return rel.MapInputs(n, func(input plan.Node) plan.Node { return i.expand(input, all) })
	case all && i.err == nil:
		i.err = i.CheckSize()
		return i.expand(i.Inline(use), true)
	case use.Inlined && !all:
		return i.Inline(use)
	}
	return n
}

func (i *inliner) list(tree *rel.Shared) {
	i.listed[tree], tree.Root = true, i.expand(tree.Root, false)
	plan.Walk(tree.Root, func(n plan.Node) {
		if use, ok := n.(*rel.Use); ok && !i.listed[use.Shared] {
			i.list(use.Shared)
		}
	})
	i.trees = append(i.trees, tree)
}

const mostCheapNodes = 40

// cheapness takes a tree's nodes from a budget. What is left is negative unless the tree fits, keeps no state, and gives
// the same rows each time.
func cheapness(n plan.Node, budget int) int {
	switch n := n.(type) {
	case *rel.Use:
		if n.Inlined && budget >= 0 {
			return cheapness(n.Shared.Root, budget)
		}
	case *plan.Scan, *plan.Values, *plan.Filter, *plan.Project, *plan.Union, *plan.Window:
		if budget < 1 || slices.ContainsFunc(rel.Exprs(n), expr.IsRandom) {
			return -1
		}
		budget--
		for _, input := range n.Inputs() {
			budget = cheapness(input, budget)
		}
		return budget
	}
	return -1
}
