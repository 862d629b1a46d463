package expr

import "github.com/pulsq/pulsq/internal/vec"

// List is expressions among which an equal one is found quickly, however many there are. The zero value is empty.
type List struct {
	Exprs  []Expr
	places map[uint64][]int
}

// ListOf returns a List of the expressions.
func ListOf(exprs []Expr) (l List) {
	for _, e := range exprs {
		l.Add(e)
	}
	return l
}

// Add appends e, and returns its position.
func (l *List) Add(e Expr) int {
	if l.places == nil {
		l.places = map[uint64][]int{}
	}
	key, at := Hash(e), len(l.Exprs)
	l.places[key], l.Exprs = append(l.places[key], at), append(l.Exprs, e)
	return at
}

// Index returns the position of the first expression that is Equal to e, or -1.
func (l *List) Index(e Expr) int {
	for _, at := range l.places[Hash(e)] {
		if Equal(l.Exprs[at], e) {
			return at
		}
	}
	return -1
}

// Hash returns a number that is the same for lists whose expressions are Equal.
func Hash(exprs ...Expr) (h uint64) {
	for _, e := range exprs {
		h = hashTop(h, e, hashedLevels)
	}
	return h
}

// hashedLevels bounds the cost of looking up every part of a deep expression.
const hashedLevels = 6

// hashTop folds the top levels of e into h. Expressions that are Equal hash alike.
func hashTop(h uint64, e Expr, levels int) uint64 {
	switch e := e.(type) {
	case *Column:
		return vec.HashString(h+uint64(e.Index), "column")
	case *Constant:
		return vec.Hash(h, e.Value, 0)
	case *Field:
		h = vec.HashString(h+uint64(e.Index), "field")
	case *Call:
		h = vec.HashString(h, e.Name)
	}
	if levels > 1 {
		for _, child := range Children(e) {
			h = hashTop(h, child, levels-1)
		}
	}
	return h
}
