package json

import (
	"runtime"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// Payloads of one source repeat the same text between their values. The automaton holds that text, learned from
// payloads that the locator has accepted, and follow checks a payload against it with one vector comparison for each
// value. Every state stands for one place in JSON's grammar, so whatever reaches the end is well formed.
// Anything else goes to the locator, which has the last word.

const (
	maxEdges        = 1 << 14
	maxAlternatives = 64
	maxLearnedDepth = 32
	// tableCost is how many edges take the memory of a branch's table.
	tableCost = 32
)

// site is a place for a value, with the states around and inside it.
type site struct {
	field *field
	group group
	// named comes after a name that is not part of a literal.
	named, inObject, inArray, after *edge
	members                         map[*field]*site
	member, element                 *site
}

type automaton struct {
	scanner
	start, end *edge
	root       *site
	// ways has the edges of each state, in the order that they were learned, and size counts them all.
	ways map[*edge][]edge
	size int
	// idle counts the payloads in a row that taught nothing; learning slows as it grows.
	idle    int
	scratch []byte
	lanes   []lane
}

func newAutomaton(root *field) *automaton {
	return &automaton{start: &edge{}, root: &site{field: root}, ways: map[*edge][]edge{}}
}

// run fills width spans for each payload. It counts those that it did not accept, and marks them as unfollowed.
// Among them are the unpadded, which have less than Padding bytes of capacity after them.
func (a *automaton) run(payloads [][]byte, spans []span, width int) (refused, unpadded int) {
	a.lanes = slices.Grow(a.lanes[:0], len(payloads))
	lanes := a.lanes[:enter(a.lanes, payloads, spans, width)]
	unpadded = len(payloads) - len(lanes)
	refused = unpadded + follow(lanes[:march(a.start, lanes)])
	runtime.KeepAlive(payloads)
	runtime.KeepAlive(spans)
	return refused, unpadded
}

// learn adds the edges that a well-formed payload needs, within the limits.
func (a *automaton) learn(payload []byte) {
	if a.idle++; a.size >= maxEdges || a.idle > 16 && a.idle%64 != 0 {
		return
	}
	a.scanner = scanner{text: payload}
	before := a.size
	at, end := a.learnValue(place{a.start, 0}, a.space(0), a.root, 0)
	a.space(end)
	if a.link(at, len(payload), edge{action: accept}, &a.end); a.size > before {
		a.idle = 0
	}
}

// place is a state, and where in the payload it stands. The state is nil if there was no room for it.
type place struct {
	state *edge
	from  int
}

// storing returns an edge that stores in a field's slot.
func storing(do action, f *field) edge {
	return edge{action: do, offset: uint32(f.slot) * uint32(unsafe.Sizeof(span{}))}
}

// link adds e for the text between at and to, with the marks gathered since the last edge.
// It makes the target state if need be.
func (a *automaton) link(at place, to int, e edge, target **edge) {
	if *target == nil {
		*target = &edge{}
	}
	state, literal := at.state, a.text[at.from:to]
	e.marks, e.next = uint8(a.marks&(spaced|reordered)), *target
	if a.marks = 0; !utf8.Valid(literal) {
		return
	}
	for ; state != nil && len(literal) > maxLiteral; literal = literal[maxLiteral:] {
		state = a.add(state, literal[:maxLiteral], edge{action: markEnd, next: &edge{}})
	}
	if state != nil {
		a.add(state, literal, e)
	}
}

// add gives state the edge unless it has it, and returns the state that it leads to, or nil if there is no room.
func (a *automaton) add(state *edge, literal []byte, e edge) *edge {
	e.length = uint32(copy(e.literal[:], literal))
	e.mask = uint32(uint64(1)<<e.length - 1)
	ways := a.ways[state]
	for i := range ways {
		if ways[i].literal == e.literal && ways[i].action == e.action {
			if ways[i].group < e.group {
				ways[i].group = e.group
				*state = arrange(ways)
			}
			return ways[i].next
		}
	}
	if len(ways) == maxAlternatives || a.size >= maxEdges {
		return nil
	}
	if a.size++; len(ways) == maxUnhashed {
		a.size += tableCost
	}
	a.ways[state] = append(ways, e)
	*state = arrange(a.ways[state])
	return e.next
}

// learnValue links at over the value at i. It returns the place from which to go on, and the end of the value.
// Where no span is wanted an opening bracket, and the closing one of the payload, are left to the next literal.
func (a *automaton) learnValue(at place, i int, s *site, depth int) (_ place, end int) {
	c, wanted := a.at(i), s.field.slot != 0
	if c != '{' && c != '[' || depth == maxLearnedDepth {
		e, noticed := storing(takeScalar, s.field), a.marks
		end = a.value(i, 0)
		s.group = max(s.group, groupOf(a.text[i:end]))
		e.group, a.marks = s.group, noticed
		a.link(at, i, e, &s.after)
		return place{s.after, end}, end
	}
	if inside := &s.inArray; wanted {
		if c == '{' {
			inside = &s.inObject
		}
		a.link(at, i+1, storing(markStart, s.field), inside)
		at = place{*inside, i + 1}
	}
	expected := 0
	i, more := a.open(i, c+2)
	for ; more; i, more = a.next(end, c+2) {
		var item *site
		if c == '[' {
			item = orNewSite(&s.element)
		} else {
			nameEnd, value := a.key(i)
			if item = a.memberSite(s, token{a.text[i:nameEnd], escaped}); depth == 0 && s.field.isRow() {
				if item.field.index != expected {
					a.marks |= reordered
				}
				expected = min(item.field.index+1, len(s.field.members))
			}
			if !s.field.isRow() {
				noticed := a.marks
				a.link(at, i+1, edge{action: takeName}, &item.named)
				at, a.marks = place{item.named, nameEnd}, noticed
			}
			i = value
		}
		at, end = a.learnValue(at, i, item, depth+1)
	}
	if depth == 0 && expected != len(s.field.members) {
		a.marks |= reordered
	}
	if depth == 0 && !wanted {
		return at, i
	}
	a.link(at, i, storing(markEnd, s.field), &s.after)
	return place{s.after, i}, i
}

// memberSite returns the site of an object's member. The members of anything but a row share one.
func (a *automaton) memberSite(object *site, name token) *site {
	if !object.field.isRow() {
		return orNewSite(&object.member)
	}
	if object.members == nil {
		object.members = map[*field]*site{}
	}
	member := object.field.member(name.unquote(&a.scratch))
	if object.members[member] == nil {
		object.members[member] = &site{field: member}
	}
	return object.members[member]
}

func orNewSite(s **site) *site {
	if *s == nil {
		*s = &site{field: &field{}}
	}
	return *s
}
