package bind

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
)

// Each grouping set has a column for every key and aggregate, and maxSetColumns limits those of them all.
const maxGroupingSets, maxSetColumns = 2048, 500_000

// grouping is the aggregation of one SELECT.
type grouping struct {
	// source sees the columns of FROM, and allows no aggregate.
	source site
	callSet[*boundCall]
	masks []*groupingMask
	keys  expr.List
	// sets are the grouping sets, as ascending positions in keys.
	sets [][]int
}

// groupingMask is a call of GROUPING.
type groupingMask struct {
	at     *ast.Call
	args   []expr.Expr
	result plan.Column
}

func (g *grouping) used() bool { return g.calls != nil || g.masks != nil }

func (c site) groupingCall(x *ast.Call) (expr.Expr, error) {
	const maxArgs = 63
	switch {
	case c.groups == nil:
		return nil, c.errorf(x, "GROUPING cannot be used in %s", c.clause)
	case len(x.Args) == 0 || len(x.Args) > maxArgs:
		return nil, c.errorf(x, "GROUPING takes from 1 to %d arguments", maxArgs)
	}
	args, err := c.groups.source.named("GROUPING").bindAll(x.Args)
	if err != nil {
		return nil, err
	}
	for _, mask := range c.groups.masks {
		if slices.EqualFunc(mask.args, args, expr.Equal) {
			return rel.Read(mask.result), nil
		}
	}
	t := types.Integer
	if len(args) > 31 {
		t = types.BigInt
	}
	mask := &groupingMask{at: x, args: args, result: c.NewColumn("grouping", t)}
	c.groups.masks = append(c.groups.masks, mask)
	return rel.Read(mask.result), nil
}

// maskValues returns the value of each GROUPING call in a grouping set.
func (g *grouping) maskValues(set []int) []expr.Expr {
	return rel.Map(g.masks, func(mask *groupingMask) expr.Expr {
		var bits int64
		for _, arg := range mask.args {
			bits <<= 1
			if !slices.Contains(set, g.keys.Index(arg)) {
				bits |= 1
			}
		}
		return expr.Int(mask.result.Type, bits)
	})
}

// group aggregates n, and rewrites the block's expressions to read the result.
func (c site) group(n plan.Node, by *ast.GroupBy, k *block) (plan.Node, error) {
	g, source := k.groups, rel.Produced(n)
	k.outputs = only(k.outputs, shown)
	if err := c.groupingSets(by, k); err != nil {
		return nil, err
	}
	if columns := len(g.keys.Exprs) + len(g.calls) + len(g.masks); len(g.sets) > 1 && len(g.sets)*columns > maxSetColumns {
		return nil, c.errorf(by, "%d grouping sets of %d keys and aggregates have more than the limit of %d columns", len(g.sets), columns, maxSetColumns)
	}
	for _, mask := range g.masks {
		if i := slices.IndexFunc(mask.args, func(arg expr.Expr) bool { return g.keys.Index(arg) < 0 }); i >= 0 {
			return nil, c.errorf(mask.at.Args[i], "an argument of GROUPING must be in GROUP BY")
		}
	}
	operands := slices.Clone(g.keys.Exprs)
	for _, call := range g.calls {
		operands = append(operands, call.exprs()...)
	}
	n, columns, err := c.compute(n, operands...)
	if err != nil {
		return nil, err
	}
	n, keys := c.aggregate(rel.Pick(n, unique(columns)), g, columns)
	return n, c.readGroups(k, source, keys)
}

// aggregate groups n, in which columns hold the keys and then the calls' operands. It returns the keys' new columns.
func (b *binder) aggregate(n plan.Node, g *grouping, columns []plan.Column) (plan.Node, []plan.Column) {
	results := rel.Map(g.calls, func(call *boundCall) plan.Column { return call.result })
	masks := rel.Map(g.masks, func(mask *groupingMask) plan.Column { return mask.result })
	if len(g.sets) == 1 {
		return rel.Append(g.aggregateSet(n, g.sets[0], columns, results), g.maskValues(g.sets[0]), masks), columns[:len(g.keys.Exprs)]
	}
	keys, have, rows := b.Fresh(columns[:len(g.keys.Exprs)]), n.Columns(), b.Share(n, true)
	union := &plan.Union{Out: slices.Concat(keys, results, masks)}
	for _, set := range g.sets {
		fresh, own := b.Fresh(have), b.Fresh(results)
		operands := rel.Map(columns, func(c plan.Column) plan.Column { return fresh[rel.Position(have, c.ID)] })
		exprs := rel.Map(keys, func(c plan.Column) expr.Expr { return expr.Null(c.Type) })
		for _, i := range set {
			exprs[i] = rel.Read(operands[i])
		}
		exprs = slices.Concat(exprs, rel.ReadAll(own), g.maskValues(set))
		union.In = append(union.In, rel.Project(g.aggregateSet(rows(fresh), set, operands, own), exprs, b.Fresh(union.Out)))
	}
	return union, keys
}

func (g *grouping) aggregateSet(n plan.Node, set []int, columns, results []plan.Column) plan.Node {
	group := rel.Distinct(n, rel.Map(set, func(i int) plan.Column { return columns[i] }))
	group.Out, columns = append(group.Out, results...), columns[len(g.keys.Exprs):]
	for _, call := range g.calls {
		var planned plan.Call
		planned, columns = call.planCall(columns)
		group.Calls = append(group.Calls, planned)
	}
	return group
}

// readGroups replaces each grouping expression by its key, and refuses any other use of the source's columns.
func (c site) readGroups(k *block, source rel.Set, keys []plan.Column) (err error) {
	var rewrite func(expr.Expr) expr.Expr
	done, rewritten := map[*subquery]bool{}, map[expr.Expr]expr.Expr{}
	replace := func(x expr.Expr) expr.Expr {
		if rel.IsConstant(x) {
			return x
		}
		if at := k.groups.keys.Index(x); at >= 0 {
			return rel.Read(keys[at])
		}
		column, ok := x.(*expr.Column)
		if !ok {
			return nil
		}
		if s := c.subqueries[column.Index]; s != nil && !done[s] {
			done[s] = true
			s.mapExprs(rewrite)
		}
		if source.Has(column.Index) && err == nil {
			err = c.ungrouped(column)
		}
		return column
	}
	rewrite = func(x expr.Expr) expr.Expr {
		if rewritten[x] == nil {
			rewritten[x] = expr.Rewrite(x, replace)
		}
		return rewritten[x]
	}
	k.mapExprs(rewrite)
	return err
}

func (c site) ungrouped(column *expr.Column) error {
	var at ast.Node = ast.Pos{}
	if written := c.written[column]; written != nil {
		at = written
	}
	name := c.Column(column.Index).Name
	if path, ok := at.(*ast.Column); ok {
		name = path.Name.String()
	}
	return c.errorf(at, "%s must be in GROUP BY or inside an aggregate", name).
		WithHint("add it to GROUP BY, or take one value with any_value(%s)", name)
}

// groupingSets fills in the keys and sets of the block's grouping.
func (c site) groupingSets(by *ast.GroupBy, k *block) error {
	g := k.groups
	g.sets = [][]int{nil}
	if by == nil {
		return nil
	}
	if err := c.checkListed(by, "GROUP BY", len(by.Elements), maxListed); err != nil {
		return err
	}
	if by.All {
		for _, f := range k.outputs {
			if !k.isComputedFromGroups(f.x) && len(expr.Columns(f.x)) > 0 {
				g.sets[0] = append(g.sets[0], g.key(f.x))
			}
		}
	}
	for _, element := range by.Elements {
		sets, err := c.elementSets(element, k)
		if err != nil {
			return err
		}
		if len(g.sets)*len(sets) > maxGroupingSets {
			return c.errorf(by, "GROUP BY has more than %d grouping sets", maxGroupingSets)
		}
		g.sets = product(g.sets, sets)
	}
	var kept [][]int
	for _, set := range g.sets {
		slices.Sort(set)
		set = slices.Compact(set)
		if !by.Distinct || !slices.ContainsFunc(kept, func(other []int) bool { return slices.Equal(set, other) }) {
			kept = append(kept, set)
		}
	}
	g.sets = kept
	return nil
}

// product returns each set of a followed by each of b. It may change the sets of a.
func product(a, b [][]int) [][]int {
	var out [][]int
	for _, first := range a {
		for _, second := range b {
			own := first
			if len(b) > 1 {
				own = slices.Clone(first)
			}
			out = append(out, append(own, second...))
		}
	}
	return out
}

func (g *grouping) key(x expr.Expr) int {
	x = g.source.unzoned(x)
	if at := g.keys.Index(x); at >= 0 {
		return at
	}
	return g.keys.Add(x)
}

func (c site) elementSets(element ast.Grouping, k *block) ([][]int, error) {
	listed := make([][]int, len(element.Sets))
	for i, set := range element.Sets {
		for _, item := range set {
			x, err := c.positional(item, k.outputs)
			if err != nil {
				return nil, err
			}
			if k.isComputedFromGroups(x) {
				return nil, c.errorf(item, "GROUP BY cannot use an aggregate or a window function")
			}
			listed[i] = append(listed[i], k.groups.key(x))
		}
	}
	sets := [][]int{nil}
	switch element.Kind {
	case ast.Rollup:
		for i := range min(len(listed), maxGroupingSets) { // One more than the limit is enough to be refused.
			sets = append(sets, slices.Concat(listed[:i+1]...))
		}
		slices.Reverse(sets)
	case ast.Cube:
		for _, set := range listed {
			if sets = product(sets, [][]int{set, nil}); len(sets) > maxGroupingSets {
				break
			}
		}
	default:
		return listed, nil
	}
	return sets, nil
}

// isComputedFromGroups reports whether x uses an aggregate, GROUPING or a window function.
func (k *block) isComputedFromGroups(x expr.Expr) bool {
	masks := rel.SetOf(rel.Map(k.groups.masks, func(mask *groupingMask) int { return mask.result.ID })...)
	return k.groups.results.Touches(x) || k.windows.results.Touches(x) || masks.Touches(x)
}
