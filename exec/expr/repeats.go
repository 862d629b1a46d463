package expr

// maxSearchedNodes bounds the trees in which repeats are looked for, as the search compares parts in pairs.
const maxSearchedNodes = 400

// shareRepeats makes a costly part that is written more than once be computed once. It takes only parts that
// every row reaches anyway, so it adds no work and no error.
func shareRepeats(e Expr) Expr {
	if Size(e) > maxSearchedNodes {
		return e
	}
	for pending := AlwaysEvaluated(e); len(pending) > 0; {
		part := pending[0]
		pending = append(pending[1:len(pending):len(pending)], AlwaysEvaluated(part)...)
		isPart := func(other Expr) bool { return Equal(other, part) }
		if !isCostly(part) || IsRandom(part) || countNodes(e, isPart) < 2 {
			continue
		}
		shared, _ := share(part, func(value Expr) (Expr, error) {
			return shareRepeats(Rewrite(e, func(other Expr) Expr {
				if isPart(other) {
					return value
				}
				return nil
			})), nil
		})
		return shared
	}
	return e
}

func countNodes(e Expr, test func(Expr) bool) (n int) {
	Walk(e, func(e Expr) bool {
		n += count(test(e))
		return true
	})
	return n
}

// AlwaysEvaluated returns the parts of e that run, uncaught, for every row that e does.
func AlwaysEvaluated(e Expr) (parts []Expr) {
	children := Children(e)
	if call, ok := e.(*Call); ok {
		switch call.Name {
		case OpTry:
			return nil
		case OpAnd, OpOr, OpCase, OpCoalesce, OpIn:
			children = children[:1]
		}
	}
	for _, child := range children {
		if _, isLambda := child.(*Lambda); !isLambda {
			parts = append(parts, child)
		}
	}
	return parts
}

// isCostly reports whether e calls something that is slow or can fail.
func isCostly(e Expr) bool {
	return Any(e, func(e Expr) bool {
		call, ok := e.(*Call)
		return ok && (call.overload != nil || call.IsStrict()) && !implOf(call).Cheap
	})
}
