package json

import (
	"bytes"
	"encoding/binary"
)

const (
	maxLiteral = 32
	// Padding is the spare capacity after a payload that lets a decoder read it where it lies, with wide loads.
	Padding = 128
)

// action is what an edge does once its literal has matched.
type action uint8

const (
	deadEnd    action = iota // fail, as nothing has been learned here
	takeScalar               // pass a string, number or word, and store its span
	takeName                 // pass the rest of a string
	markStart                // store the start of a span, at the literal's last byte
	markEnd                  // store the end of a span
	accept                   // succeed, if this is the end of the payload
	branch                   // go on with the edges that the next name hashes to
)

// edge is a way out of a state. A state is its first edge.
type edge struct {
	literal [maxLiteral]byte
	mask    uint32 // one bit for each byte of the literal
	length  uint32
	offset  uint32 // of the slot in a row of spans
	action  action
	marks   uint8
	group   group
	next    *edge  // the state that it leads to
	other   *edge  // the next way out of the same state
	table   *table // of a branch
}

// table has the first edge for each hash and, so that a lane need not wait for the edge, its group.
type table struct {
	groups [1 << hashBits]group
	edges  [1 << hashBits]*edge
}

// group is the kind of value that an edge was learned from. Lanes of one group are handled together.
// An edge that has had values of several groups is in the last of them.
type group uint8

const (
	otherValues group = iota
	truthValues
	integers
	fractions
	shortStrings
	longStrings
	groupCount
)

func groupOf(value []byte) group {
	switch {
	case value[0] == '"' && len(value) > blockSize:
		return longStrings
	case value[0] == '"':
		return shortStrings
	case value[0] == 't' || value[0] == 'f':
		return truthValues
	case !(token{text: value}).isNumber():
		return otherValues
	case bytes.IndexByte(value, '.') >= 0:
		return fractions
	}
	return integers
}

// lane is where the automaton is in one payload. Only the assembly uses it, and only during a run.
type lane struct {
	payload, spans, edge, link uintptr //nolint:unused // by the assembly
	at, end, marks             uint32  //nolint:unused // likewise
}

// Where members come in any order a state has many edges, which are then found by a hash of the name.
const (
	maxUnhashed = 4
	hashBits    = 8
	hashFactor  = 0x2545f4914f6cdd1d
)

// hashName hashes the first and the last eight bytes of the text before a colon.
func hashName(name []byte) uint64 {
	var first, last [8]byte
	copy(first[:], name)
	copy(last[:], name[max(len(name)-8, 0):])
	return (2*binary.LittleEndian.Uint64(first[:]) + binary.LittleEndian.Uint64(last[:])) * hashFactor >> (64 - hashBits)
}

// arrange returns a state with these edges. They are tried in order.
func arrange(edges []edge) edge {
	chain := func(e edge, rest *edge) *edge {
		e.other = rest
		return &e
	}
	var unhashed *edge
	var named []edge
	for i := len(edges) - 1; i >= 0; i-- {
		if e := edges[i]; len(edges) > maxUnhashed && bytes.IndexByte(e.literal[:], ':') >= 0 {
			named = append(named, e)
		} else {
			unhashed = chain(e, unhashed)
		}
	}
	if named == nil {
		return *unhashed
	}
	if unhashed == nil {
		unhashed = &edge{}
	}
	t := &table{}
	for i := range t.edges {
		t.edges[i] = unhashed
	}
	for _, e := range named {
		name, _, _ := bytes.Cut(e.literal[:], []byte{':'})
		hash := hashName(name)
		t.edges[hash], t.groups[hash] = chain(e, t.edges[hash]), e.group
	}
	return edge{action: branch, table: t}
}
