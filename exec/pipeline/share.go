package pipeline

import (
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
)

// shareScans changes the plans so that writes which read a table in the same way read it once.
// It returns the projections that it put in place of their scans.
func shareScans(writes []*exec.Write) map[plan.Node]bool {
	var shared []*plan.Scan
	standIns := map[plan.Node]bool{}
	if len(writes) == 1 {
		return standIns
	}
	for _, w := range writes {
		replaced, free := map[plan.Node]plan.Node{}, slices.Clone(shared)
		plan.Walk(w.Plan.Root, func(n plan.Node) {
			for i, input := range n.Inputs() {
				if standIn := replaced[input]; standIn != nil {
					n.Common().In[i] = standIn
				}
			}
			scan, ok := n.(*plan.Scan)
			if !ok {
				return
			}
			var into *plan.Scan
			if at := slices.IndexFunc(free, func(other *plan.Scan) bool { return canShare(other, scan) }); at >= 0 {
				into = free[at]
				free = slices.Delete(free, at, at+1)
				widen(into, scan, standIns)
			} else {
				into = new(*scan)
				shared = append(shared, into)
			}
			replaced[n] = standInFor(scan, into)
			standIns[replaced[n]] = true
		})
		if standIn := replaced[w.Plan.Root]; standIn != nil {
			w.Plan.Root = standIn
		}
	}
	return standIns
}

func sameField(a, b catalog.Field) bool { return a.Column == b.Column && slices.Equal(a.Path, b.Path) }

func overlap(a, b catalog.Field) bool {
	common := min(len(a.Path), len(b.Path))
	return a.Column == b.Column && len(a.Path) != len(b.Path) && slices.Equal(a.Path[:common], b.Path[:common])
}

// timeOf identifies a scan's event time, or is empty.
func timeOf(scan *plan.Scan) string {
	switch at := scan.EventTime.Column; {
	case !scan.EventTime.Set:
		return ""
	case at >= len(scan.Fields):
		return scan.Computed[at-len(scan.Fields)].String()
	}
	return scan.Out[scan.EventTime.Column].Name
}

func canShare(a, b *plan.Scan) bool {
	for _, field := range a.Fields {
		if slices.ContainsFunc(b.Fields, func(other catalog.Field) bool { return overlap(field, other) }) {
			return false
		}
	}
	indifferent := func(s *plan.Scan) bool { return !s.EventTime.Set && !s.Ordered }
	return a.Table == b.Table && a.Live == b.Live && a.Latest == b.Latest && a.FromStart == b.FromStart &&
		a.Declared == b.Declared && a.Delay == b.Delay && (timeOf(a) == timeOf(b) || indifferent(a) || indifferent(b)) &&
		slices.EqualFunc(withoutPlaces(a.Computed), withoutPlaces(b.Computed), sameText)
}

func sameText(x, y expr.Expr) bool { return x.String() == y.String() }

func withoutPlaces(computed []expr.Expr) []expr.Expr {
	return slices.DeleteFunc(slices.Clone(computed), plan.IsPlace)
}

// positionIn returns where a column of scan is among those of into, or -1.
func positionIn(into, scan *plan.Scan, column int) int {
	if column < len(scan.Fields) {
		return slices.IndexFunc(into.Fields, func(field catalog.Field) bool { return sameField(field, scan.Fields[column]) })
	}
	at := slices.IndexFunc(into.Computed, func(x expr.Expr) bool { return sameText(x, scan.Computed[column-len(scan.Fields)]) })
	if at < 0 {
		return at
	}
	return len(into.Fields) + at
}

// widen makes into give all that scan does. New fields move its computed columns, which their readers follow.
func widen(into, scan *plan.Scan, standIns map[plan.Node]bool) {
	before := len(into.Fields)
	into.Fields, into.Out = slices.Clone(into.Fields), slices.Clone(into.Out)
	for i, field := range scan.Fields {
		if positionIn(into, scan, i) < 0 {
			into.Out = slices.Insert(into.Out, len(into.Fields), scan.Out[i])
			into.Fields = append(into.Fields, field)
		}
	}
	for i, x := range scan.Computed {
		if column := len(scan.Fields) + i; positionIn(into, scan, column) < 0 {
			into.Computed, into.Out = append(slices.Clip(into.Computed), x), append(into.Out, scan.Out[column])
		}
	}
	follow := func(column *int) {
		if *column >= before {
			*column += len(into.Fields) - before
		}
	}
	for standIn := range standIns {
		if project, ok := standIn.(*plan.Project); ok && project.In[0] == into {
			for _, x := range project.Exprs {
				expr.Walk(x, func(x expr.Expr) bool {
					if column, ok := x.(*expr.Column); ok {
						follow(&column.Index)
					}
					return true
				})
			}
		}
	}
	if into.EventTime.Set {
		follow(&into.EventTime.Column)
	} else if scan.EventTime.Set {
		into.EventTime = plan.Some(positionIn(into, scan, scan.EventTime.Column))
	}
	if scan.PublishTime.Set {
		into.PublishTime = plan.Some(positionIn(into, scan, scan.PublishTime.Column))
	}
	into.Ordered, into.Interleaved = into.Ordered || scan.Ordered, into.Interleaved || scan.Interleaved
	into.Constraints, into.Limit = nil, 0
}

func standInFor(scan, into *plan.Scan) *plan.Project {
	project := &plan.Project{Base: plan.Base{In: []plan.Node{into}, Properties: scan.Properties}, Out: scan.Out}
	for i, column := range scan.Out {
		project.Exprs = append(project.Exprs, &expr.Column{Index: positionIn(into, scan, i), T: column.Type, Name: column.Name})
	}
	return project
}
