package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/internal/usererr"
)

// linkTrees joins the trees into one graph, in which each use of a shared tree is a projection of its root.
func linkTrees(root plan.Node) plan.Node {
	linked := map[*rel.Shared]plan.Node{}
	var link func(plan.Node) plan.Node
	link = func(n plan.Node) plan.Node {
		use, ok := n.(*rel.Use)
		if !ok {
			return n
		}
		if linked[use.Shared] == nil {
			linked[use.Shared] = rewriteGraph(use.Shared.Root, link)
		}
		return rel.Project(linked[use.Shared], rel.ReadAll(use.Shared.Columns), use.Out)
	}
	return rewriteGraph(root, link)
}

// mergeScans reads a table once for all its uses, where it can be read only once or is being followed.
func (o *optimizer) mergeScans(root plan.Node, firstPlanning bool) (plan.Node, error) {
	var groups [][]*plan.Scan
	var err error
	plan.Walk(root, func(n plan.Node) {
		if recursive, ok := n.(*plan.Recursive); ok && rel.Contains(recursive.In[1], readsOnce) {
			err = usererr.Invalidf(usererr.Span{}, "the repeated part of a recursive query cannot read stdin or a pipe").
				WithHint("save the input to a file first")
		}
		scan, ok := n.(*plan.Scan)
		if !ok {
			return
		}
		at := slices.IndexFunc(groups, func(group []*plan.Scan) bool {
			return !slices.ContainsFunc(group, func(other *plan.Scan) bool { return !canMerge(scan, other, firstPlanning) })
		})
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], scan)
	})
	replacements := map[plan.Node]plan.Node{}
	for _, group := range groups {
		if len(group) > 1 {
			o.merge(group, replacements)
		}
	}
	return rewriteGraph(root, func(n plan.Node) plan.Node {
		if replacement := replacements[n]; replacement != nil {
			return replacement
		}
		return n
	}), err
}

func readsOnce(n plan.Node) bool {
	scan, ok := n.(*plan.Scan)
	return ok && scan.Table.ReadOnce
}

func canMerge(a, b *plan.Scan, firstPlanning bool) bool {
	if a.Table != b.Table || a.Table.ReadOnce {
		return a.Table == b.Table
	}
	if a.Declared != b.Declared && !firstPlanning {
		return false // The watermark would make rows late for a use that has declared none.
	}
	sameTime := !a.EventTime.Set || !b.EventTime.Set ||
		a.Declared == b.Declared && a.Delay == b.Delay && expr.Equal(inTable(a, a.EventTime.Column), inTable(b, b.EventTime.Column))
	return a.Live && sameTime && a.Latest == b.Latest && a.FromStart == b.FromStart && !skipsInput(a) && !skipsInput(b)
}

// skipsInput reports whether a scan has a constraint that its source is likely to use.
func skipsInput(n *plan.Scan) bool {
	return slices.ContainsFunc(n.Constraints, func(c catalog.Constraint) bool {
		return n.Table.Columns[c.Column].Visibility == catalog.Internal
	})
}

// inTable returns a column of a scan as an expression over the positions of its table's columns.
func inTable(n *plan.Scan, id int) expr.Expr {
	at := rel.Position(n.Out, id)
	if at >= len(n.Fields) {
		return expr.Substitute(n.Computed[at-len(n.Fields)], func(c *expr.Column) expr.Expr { return inTable(n, c.Index) })
	}
	field := n.Fields[at]
	column := n.Table.Columns[field.Column]
	return descend(&expr.Column{Index: field.Column, T: column.Type, Name: column.Name}, field.Path)
}

// merge makes one scan that serves a group, and a projection of it to replace each member.
func (o *optimizer) merge(group []*plan.Scan, replacements map[plan.Node]plan.Node) {
	first := group[0]
	merged := &plan.Scan{Table: first.Table, Latest: first.Latest}
	merged.Live = first.Live
	paths := map[int][][]int{}
	for _, scan := range group {
		for _, field := range scan.Fields {
			paths[field.Column] = append(paths[field.Column], field.Path)
		}
	}
	parts := map[int][]nestedField{}
	for i, column := range first.Table.Columns {
		for _, path := range outermost(paths[i]) {
			x := descend(&expr.Column{T: column.Type, Name: column.Name}, path)
			part := o.NewColumn(x.String(), x.Type())
			parts[i] = append(parts[i], nestedField{path, part})
			merged.Fields, merged.Out = append(merged.Fields, catalog.Field{Column: i, Path: path, Type: part.Type}), append(merged.Out, part)
		}
	}
	for _, scan := range group {
		own := func(id int) expr.Expr { return readParts(inTable(scan, id), parts) }
		if scan.PublishTime.Set {
			merged.PublishTime = plan.Some(expr.Columns(own(scan.PublishTime.Column))[0])
		}
		if scan.EventTime.Set && !merged.EventTime.Set {
			merged.Declared, merged.Delay = scan.Declared, scan.Delay
			o.setEventTime(merged, own(scan.EventTime.Column))
		}
		for _, x := range scan.Computed {
			if plan.IsPlace(x) {
				merged.Computed, merged.Out = append(merged.Computed, x), append(merged.Out, o.NewColumn("place", x.Type()))
			}
		}
		merged.Interleaved = merged.Interleaved || scan.Interleaved
		merged.Ordered, merged.FromStart = merged.Ordered || scan.Ordered, merged.FromStart || scan.FromStart
		replacements[scan] = rel.Project(merged, rel.Map(rel.IDs(scan.Out), func(id int) expr.Expr {
			if at := rel.IndexOf(merged.Computed, own(id)); at >= 0 {
				return rel.Read(merged.Out[len(merged.Fields)+at])
			}
			return own(id)
		}), scan.Out)
	}
}
