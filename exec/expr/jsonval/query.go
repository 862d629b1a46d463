package jsonval

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Query is a path in the SQL/JSON language, which leads to any number of values.
type Query struct {
	// lax passes over what is missing, and takes an array for its elements and any other value for an array of one.
	lax  bool
	path queryPath

	// What one run has: the document, and how many more values it may visit.
	root   string
	budget int
}

// queryPath starts at "$", the document; at "@", the value that a filter is testing; or at a JSON value.
type queryPath struct {
	start string
	steps []queryStep
}

type stepKind uint8

const (
	memberStep      stepKind = iota // .name
	allMembersStep                  // .*
	descendantsStep                 // ..name
	elementsStep                    // [1, 3 to last] and [*]
	filterStep                      // ? (condition)
	sizeStep                        // .size()
	typeStep                        // .type()
)

type queryStep struct {
	kind      stepKind
	name      string
	ranges    [][2]position // nil is all
	condition *condition
}

// position is an index, which may count from the last element.
type position struct {
	offset   int64
	fromLast bool
}

func (p position) in(size int64) int64 {
	if p.fromLast {
		return size - 1 + p.offset
	}
	return p.offset
}

// condition is an operator over either parts or paths.
type condition struct {
	op    string
	parts []*condition
	paths []queryPath
}

// maxVisits limits the work on one document, since each step of a path can multiply the values.
const maxVisits = 2_000_000

// ErrNoMatch says that a strict path asks for what the document lacks.
var ErrNoMatch = errors.New("the path does not fit the document")

// Append appends the values that the path leads to in a document. A Query belongs to one goroutine.
func (q *Query) Append(values []string, document string) ([]string, error) {
	q.root, q.budget = document, maxVisits
	values, ok := q.follow(values, q.path, "")
	switch {
	case q.budget < 0:
		return nil, usererr.Failedf("a JSON path visits more than the limit of %d values", maxVisits)
	case !ok:
		return nil, ErrNoMatch
	}
	return values, nil
}

func (q *Query) follow(out []string, path queryPath, current string) ([]string, bool) {
	switch path.start {
	case "$":
		return q.walk(out, path.steps, q.root)
	case "@":
		return q.walk(out, path.steps, current)
	}
	return q.walk(out, path.steps, path.start)
}

// walk appends where steps lead from a value, and reports whether they fit it.
func (q *Query) walk(out []string, steps []queryStep, value string) (_ []string, ok bool) {
	if q.budget--; q.budget < 0 {
		return out, false
	}
	if len(steps) == 0 {
		return append(out, value), true
	}
	switch kind, isArray := steps[0].kind, value[0] == '['; {
	case kind == descendantsStep:
		return q.descend(out, steps, value)
	case kind == elementsStep:
		return q.pickElements(out, steps, value)
	case kind == typeStep:
		return q.walk(out, steps[1:], cmp.Or(typeNames[value[0]], `"number"`))
	case kind == sizeStep && isArray:
		return q.walk(out, steps[1:], strconv.FormatInt(Size(value), 10))
	case kind == sizeStep && q.lax:
		return q.walk(out, steps[1:], "1")
	case kind == sizeStep:
		return out, false
	case !isArray || !q.lax:
		return q.apply(out, steps, value)
	}
	for _, element := range Items(value) {
		if out, ok = q.apply(out, steps, element); !ok {
			return out, false
		}
	}
	return out, true
}

// typeNames has the result of .type(), by the first byte of a value.
var typeNames = [...]string{'{': `"object"`, '[': `"array"`, '"': `"string"`, 't': `"boolean"`, 'f': `"boolean"`, 'n': `"null"`}

// apply is walk for a first step that picks members or filters.
func (q *Query) apply(out []string, steps []queryStep, value string) (_ []string, ok bool) {
	step := &steps[0]
	switch {
	case step.kind == filterStep && q.test(step.condition, value) == yes:
		return q.walk(out, steps[1:], value)
	case step.kind == filterStep:
		return out, true
	case value[0] != '{':
		return out, q.lax
	}
	for key, member := range Items(value) {
		if step.kind == allMembersStep {
			if out, ok = q.walk(out, steps[1:], member); !ok {
				return out, false
			}
		} else if Unquote(key) == step.name {
			return q.walk(out, steps[1:], member)
		}
	}
	return out, q.lax || step.kind == allMembersStep
}

func (q *Query) descend(out []string, steps []queryStep, value string) (_ []string, ok bool) {
	if value[0] == '{' {
		if member, found := (step{name: steps[0].name}).find(value); found {
			if out, ok = q.walk(out, steps[1:], member); !ok {
				return out, false
			}
		}
	}
	for _, item := range Items(value) {
		if out, ok = q.walk(out, steps, item); !ok {
			return out, false
		}
	}
	return out, true
}

func (q *Query) pickElements(out []string, steps []queryStep, value string) (_ []string, ok bool) {
	elements := make([]string, 0, 16)
	switch {
	case value[0] == '[':
		for _, element := range Items(value) {
			elements = append(elements, element)
		}
	case q.lax:
		elements = append(elements, value)
	default:
		return out, false
	}
	q.budget -= len(elements)
	ranges, size := steps[0].ranges, int64(len(elements))
	if ranges == nil && size > 0 {
		ranges = [][2]position{{{}, {fromLast: true}}}
	}
	for _, bounds := range ranges {
		first, last := bounds[0].in(size), bounds[1].in(size)
		if !q.lax && (first < 0 || last >= size || first > last) {
			return out, false
		}
		for at := max(first, 0); at <= min(last, size-1); at++ {
			if out, ok = q.walk(out, steps[1:], elements[at]); !ok {
				return out, false
			}
		}
	}
	return out, true
}

// truth is ordered so that && is min and || is max.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (q *Query) test(c *condition, current string) truth {
	switch c.op {
	case "&&":
		return min(q.test(c.parts[0], current), q.test(c.parts[1], current))
	case "||":
		return max(q.test(c.parts[0], current), q.test(c.parts[1], current))
	case "!":
		return -q.test(c.parts[0], current)
	case "is unknown":
		return truthOf(q.test(c.parts[0], current) == unknown)
	case "exists":
		if values, ok := q.follow(nil, c.paths[0], current); ok {
			return truthOf(len(values) > 0)
		}
		return unknown
	}
	left, leftFits := q.operand(c.paths[0], current)
	right, rightFits := q.operand(c.paths[1], current)
	if q.budget -= len(left) * len(right); !leftFits || !rightFits || q.budget < 0 {
		return unknown
	}
	result := no
	for _, a := range left {
		for _, b := range right {
			outcome := compare(c.op, a, b)
			if outcome == unknown || outcome == yes && q.lax {
				return outcome
			}
			result = max(result, outcome)
		}
	}
	return result
}

// operand returns the values on one side of a comparison.
func (q *Query) operand(path queryPath, current string) ([]string, bool) {
	if q.lax {
		path.steps = append(slices.Clip(path.steps), queryStep{kind: elementsStep})
	}
	return q.follow(nil, path, current)
}

func compare(op, a, b string) truth {
	isText := a[0] == '"' && b[0] == '"'
	var order int
	switch {
	case op == "starts with" && isText:
		return truthOf(strings.HasPrefix(Unquote(a), Unquote(b)))
	case op == "starts with":
		return unknown
	case a == "null" || b == "null":
		return truthOf(op == "==" && a == b || op == "!=" && a != b)
	case isText:
		order = strings.Compare(Unquote(a), Unquote(b))
	case isNumber(a) && isNumber(b):
		order = compareNumbers(a, b)
	case (a == "true" || a == "false") && (b == "true" || b == "false"):
		order = strings.Compare(a, b)
	default:
		return unknown
	}
	if order == 0 {
		return truthOf(op == "==" || op == "<=" || op == ">=")
	}
	return truthOf(op == "!=" || op[0] == '<' && order < 0 || op[0] == '>' && order > 0)
}

func compareNumbers(a, b string) int {
	m, aIsWhole := scalar.ParseInt(a)
	n, bIsWhole := scalar.ParseInt(b)
	if aIsWhole && bIsWhole {
		return cmp.Compare(m, n)
	}
	x, _ := scalar.ParseFloat(a, 64)
	y, _ := scalar.ParseFloat(b, 64)
	return cmp.Compare(x, y)
}
