package optimize

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// cluster is a set of inner joins, taken apart so that they can be put together in a better order.
type cluster struct {
	*optimizer
	leaves []plan.Node
	leafOf map[int]int
	// classes are sets of expressions that must be equal, and links are the other terms that need several leaves.
	classes []*class
	links   []link
	// group gives for each leaf the first leaf that it has been joined to, under which parts holds their join, and rows its size.
	group []int
	parts map[int]plan.Node
	rows  []float64
}

type class struct {
	members []member
	// values estimates how many different values the members have.
	values float64
}

type member struct {
	x    expr.Expr
	leaf int
}

type link struct {
	term   expr.Expr
	leaves []int
}

func (o *optimizer) orderJoins(n *plan.Join, above []expr.Expr) plan.Node {
	c := &cluster{optimizer: o, leafOf: map[int]int{}, parts: map[int]plan.Node{}}
	columns := n.Columns()
	terms := addTerms(c.flatten(n), above...)
	if slices.ContainsFunc(terms, isNever) {
		return rel.Empty(columns)
	}
	local, top := c.distribute(terms)
	live := false
	for i, leaf := range c.leaves {
		c.leaves[i] = o.push(leaf, local[i])
		c.group, c.parts[i], live = append(c.group, i), c.leaves[i], live || c.isLive(c.leaves[i])
		c.rows = append(c.rows, c.size(c.leaves[i]).rows)
	}
	for _, class := range c.classes {
		class.values = slices.Min(rel.Map(class.members, func(m member) float64 { return o.size(c.leaves[m.leaf]).table }))
	}
	for len(c.parts) > 1 {
		c.join(c.choose(live))
	}
	return rel.Filter(c.parts[0], top...)
}

// flatten collects the leaves under n, and returns the terms found on the way, lowest first.
func (c *cluster) flatten(n plan.Node) []expr.Expr {
	if !isInnerStep(n) || c.pushed[n] || !hasInnerJoin(n) {
		for _, column := range n.Columns() {
			c.leafOf[column.ID] = len(c.leaves)
		}
		c.leaves = append(c.leaves, n)
		return nil
	}
	var terms []expr.Expr
	for _, input := range n.Inputs() {
		terms = append(terms, c.flatten(input)...)
	}
	if !rel.Is[*plan.Project](n) {
		terms = addTerms(terms, c.terms(expr.And(rel.Exprs(n)...))...)
	}
	return terms
}

func hasInnerJoin(n plan.Node) bool {
	return isInnerStep(n) && (rel.Is[*plan.Join](n) || hasInnerJoin(n.Inputs()[0]))
}

func (c *cluster) leavesOf(x expr.Expr) []int {
	return rel.SetOf(rel.Map(expr.Columns(x), func(id int) int { return c.leafOf[id] })...).Sorted()
}

// distribute sorts terms into classes, links, those for each leaf, and those for the top of the cluster.
func (c *cluster) distribute(terms []expr.Expr) (local [][]expr.Expr, top []expr.Expr) {
	// A leaf with so many terms is given none of the others'.
	const mostRestated = 64
	local = make([][]expr.Expr, len(c.leaves))
	for _, term := range terms {
		switch leaves := c.leavesOf(term); {
		case len(leaves) == 0 || expr.IsRandom(term):
			top = append(top, term)
		case len(leaves) == 1 && isRisky(term):
			local[leaves[0]], top = append(local[leaves[0]], lenient(term)), append(top, term)
		case len(leaves) == 1:
			local[leaves[0]] = append(local[leaves[0]], term)
		case !c.equate(term):
			c.links = append(c.links, link{term, leaves})
			for _, leaf := range leaves {
				if own := implied(term, rel.Produced(c.leaves[leaf])); own != nil {
					local[leaf] = append(local[leaf], own)
				}
			}
		}
	}
	for _, class := range c.classes {
		for i, from := range class.members {
			for j, to := range class.members {
				if from.leaf != to.leaf && len(local[to.leaf]) < mostRestated {
					local[to.leaf] = addTerms(local[to.leaf], restate(local[from.leaf], from.x, to.x)...)
				} else if from.leaf == to.leaf && i < j {
					local[to.leaf] = addTerms(local[to.leaf], rel.Op(expr.OpEq, from.x, to.x))
				}
			}
		}
	}
	return local, top
}

// equate adds a term to the classes if it is an equality between two leaves.
func (c *cluster) equate(term expr.Expr) bool {
	call := expr.AsCall(term, expr.OpEq)
	if call == nil || !expr.IsDeterministic(call) || expr.CanFail(call) || !call.Args[0].Type().Equal(call.Args[1].Type()) {
		return false
	}
	left, right := c.leavesOf(call.Args[0]), c.leavesOf(call.Args[1])
	if len(left) != 1 || len(right) != 1 {
		return false
	}
	first, second := c.classOf(member{call.Args[0], left[0]}), c.classOf(member{call.Args[1], right[0]})
	if first != second {
		first.members = append(first.members, second.members...)
		c.classes = slices.DeleteFunc(c.classes, func(other *class) bool { return other == second })
	}
	return true
}

func (c *cluster) classOf(m member) *class {
	for _, class := range c.classes {
		if slices.ContainsFunc(class.members, func(other member) bool { return other.leaf == m.leaf && expr.Equal(other.x, m.x) }) {
			return class
		}
	}
	c.classes = append(c.classes, &class{members: []member{m}})
	return c.classes[len(c.classes)-1]
}

func (c *cluster) groupsOf(leaves []int) []int {
	groups := rel.Map(leaves, func(leaf int) int { return c.group[leaf] })
	slices.Sort(groups)
	return slices.Compact(groups)
}

// eachConnection visits the pairs of groups that a term connects, with how many values it has if it is an equality, or else 1.
func (c *cluster) eachConnection(visit func(pair [2]int, values float64)) {
	// Hundreds of tables joined on one value are too many to weigh every pair at every step.
	const mostPartners = 16
	for _, class := range c.classes {
		groups := c.groupsOf(rel.Map(class.members, func(m member) int { return m.leaf }))
		for i, a := range groups {
			for _, b := range groups[i+1 : min(i+1+mostPartners, len(groups))] {
				visit([2]int{a, b}, max(class.values, 1))
			}
		}
	}
	for _, l := range c.links {
		groups := c.groupsOf(l.leaves)
		if len(groups) != 2 {
			continue
		}
		values, a, b := 1.0, c.parts[groups[0]], c.parts[groups[1]]
		if rel.IsEquality(l.term) {
			if _, ok := keyPair(l.term, [2]rel.Set{rel.Produced(a), rel.Produced(b)}); ok {
				values = max(min(c.size(a).table, c.size(b).table), 1)
			}
		}
		visit([2]int(groups), values)
	}
}

// choose returns the two groups to join next, and the rows expected. It takes the connected pair with the smallest
// result. Streams have no size, so they are joined in the order written, as far as that needs no cross product.
func (c *cluster) choose(live bool) (best [2]int, rows float64) {
	connected := false
	c.eachConnection(func(pair [2]int, values float64) {
		result := c.rows[pair[0]] * c.rows[pair[1]] / values
		first, second := cmp.Compare(result, rows), slices.Compare(pair[:], best[:])
		if live {
			first, second = second, first
		}
		if !connected || cmp.Or(first, second) < 0 {
			connected, best, rows = true, pair, result
		}
	})
	if connected {
		return best, rows
	}
	groups := slices.Sorted(maps.Keys(c.parts))
	if !live {
		slices.SortStableFunc(groups, func(a, b int) int { return cmp.Compare(c.rows[a], c.rows[b]) })
	}
	return [2]int{min(groups[0], groups[1]), max(groups[0], groups[1])}, c.rows[groups[0]] * c.rows[groups[1]]
}

func (c *cluster) join(pair [2]int, rows float64) {
	var terms []expr.Expr
	for _, class := range c.classes {
		first := slices.IndexFunc(class.members, func(m member) bool { return c.group[m.leaf] == pair[0] })
		second := slices.IndexFunc(class.members, func(m member) bool { return c.group[m.leaf] == pair[1] })
		if first >= 0 && second >= 0 {
			terms = append(terms, rel.Op(expr.OpEq, class.members[first].x, class.members[second].x))
		}
	}
	for leaf, group := range c.group {
		if group == pair[1] {
			c.group[leaf] = pair[0]
		}
	}
	c.links = slices.DeleteFunc(c.links, func(l link) bool {
		ready := !slices.ContainsFunc(l.leaves, func(leaf int) bool { return c.group[leaf] != pair[0] })
		if ready {
			terms = append(terms, l.term)
		}
		return ready
	})
	probe, build := c.parts[pair[0]], c.parts[pair[1]]
	if !c.isLive(probe) && (c.isLive(build) || c.size(probe).rows < c.size(build).rows) {
		probe, build = build, probe
	}
	joined := rel.Join(plan.Inner, probe, build, terms...)
	c.sizes[joined] = size{rows: max(rows, 1), table: max(c.size(probe).table, c.size(build).table)}
	c.parts[pair[0]], c.rows[pair[0]] = joined, max(rows, 1)
	delete(c.parts, pair[1])
}
