package ast

// Children returns the expressions directly inside x, in the order written. A subquery is not one.
func Children(x Expr) []Expr {
	var c nodes[Expr]
	switch x := x.(type) {
	case *Field:
		c.add(x.X)
	case *Subscript:
		c.add(x.X, x.Index)
	case *Unary:
		c.add(x.X)
	case *Binary:
		c.add(x.Left, x.Right)
	case *Is:
		c.add(x.X)
	case *Between:
		c.add(x.X, x.Low, x.High)
	case *InList:
		c.add(x.X)
		c.add(x.List...)
	case *InQuery:
		c.add(x.X)
	case *Quantified:
		c.add(x.X)
	case *Like:
		c.add(x.X, x.Pattern, x.Escape)
	case *Case:
		c.add(x.Operand)
		for _, branch := range x.Whens {
			c.add(branch.When, branch.Then)
		}
		c.add(x.Else)
	case *Cast:
		c.add(x.X)
	case *Extract:
		c.add(x.X)
	case *AtTimeZone:
		c.add(x.X, x.Zone)
	case *Array:
		c.add(x.Items...)
	case *Row:
		c.add(x.Items...)
	case *Lambda:
		c.add(x.Body)
	case *Call:
		c.add(x.Args...)
		c.add(sortKeys(x.OrderBy)...)
		c.add(x.Filter)
		c.add(x.Over.Exprs()...)
	}
	return c
}

// Exprs returns the window's keys and frame offsets. A nil window has none.
func (w *Window) Exprs() []Expr {
	if w == nil {
		return nil
	}
	var c nodes[Expr]
	c.add(w.PartitionBy...)
	c.add(sortKeys(w.OrderBy)...)
	if w.Frame != nil {
		c.add(w.Frame.Start.Offset, w.Frame.End.Offset)
	}
	return c
}

// Inspect calls visit on n and, while visit returns true, on every statement, query body, table and expression
// inside it, subqueries included, parents first.
func Inspect(n Node, visit func(Node) bool) {
	if n == nil || !visit(n) {
		return
	}
	for _, part := range parts(n) {
		Inspect(part, visit)
	}
}

func parts(n Node) []Node {
	var c nodes[Node]
	exprs := func(list ...Expr) {
		for _, x := range list {
			c.add(x)
		}
	}
	named := func(list []NamedExpr) {
		for _, item := range list {
			c.add(item.X)
		}
	}
	switch n := n.(type) {
	case *InQuery:
		c.add(n.X, n.Query)
	case *Quantified:
		c.add(n.X, n.Query)
	case *Exists:
		c.add(n.Query)
	case *Subquery:
		c.add(n.Query)
	case Expr:
		exprs(Children(n)...)
	case *Query:
		for _, cte := range n.With {
			c.add(cte.Query)
		}
		c.add(n.Body)
		exprs(sortKeys(n.OrderBy)...)
		c.add(n.Offset, n.Limit)
	case *Select:
		for _, item := range n.Items {
			c.add(item.X)
		}
		c.add(n.From, n.Where)
		if n.GroupBy != nil {
			for _, element := range n.GroupBy.Elements {
				for _, set := range element.Sets {
					exprs(set...)
				}
			}
		}
		c.add(n.Having)
		for _, window := range n.Windows {
			exprs(window.Window.Exprs()...)
		}
		c.add(n.Qualify)
	case *SetOp:
		c.add(n.Left, n.Right)
	case *Values:
		for _, row := range n.Rows {
			exprs(row...)
		}
	case *Derived:
		c.add(n.Query)
	case *Unnest:
		exprs(n.Args...)
	case *TableCall:
		for _, arg := range n.Args {
			if arg.Table != nil {
				c.add(arg.Table)
			} else {
				c.add(arg.X)
			}
			exprs(arg.PartitionBy...)
		}
	case *AsOf:
		c.add(n.Table, n.Time)
	case *Aliased:
		c.add(n.Table)
	case *Sample:
		c.add(n.Table, n.Percent)
	case *Join:
		c.add(n.Left, n.Right, n.On)
	case *MatchRecognize:
		c.add(n.Table)
		exprs(n.PartitionBy...)
		exprs(sortKeys(n.OrderBy)...)
		named(n.Measures)
		c.add(n.Within)
		named(n.Define)
	case *Describe:
		c.add(n.Table)
	case *SetTimeZone:
		c.add(n.Zone)
	case *Explain:
		c.add(n.Statement)
	case *CreateView:
		c.add(n.Query)
	case *CreateTable:
		for _, column := range n.Columns {
			c.add(column.Computed)
		}
		if n.Watermark != nil {
			c.add(n.Watermark.X)
		}
		if n.Query != nil {
			c.add(n.Query)
		}
	case *CreateFunction:
		c.add(n.Body)
	case *Insert:
		c.add(n.Target, n.Query)
	case *Update:
		named(n.Assignments)
		c.add(n.Where)
	case *Delete:
		c.add(n.Where)
	case *Prepare:
		c.add(n.Statement)
	case *Execute:
		exprs(n.Using...)
	}
	return c
}

// nodes is a list that leaves out absent nodes.
type nodes[T Node] []T

func (c *nodes[T]) add(items ...T) {
	for _, item := range items {
		if Node(item) != nil {
			*c = append(*c, item)
		}
	}
}

func sortKeys(items []SortItem) []Expr {
	keys := make([]Expr, len(items))
	for i, item := range items {
		keys[i] = item.X
	}
	return keys
}
