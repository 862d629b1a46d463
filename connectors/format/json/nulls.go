package json

import (
	"slices"

	"github.com/pulsq/pulsq/internal/vec"
)

// nulls keeps the values that are null or missing from stopping a usualLoop: the loop reads a neighbour in place of each,
// and the rows are marked afterwards.
type nulls struct {
	rows     []int32
	payloads [][]byte
	spans    []span
}

// manyNulls reports whether stand-ins would pay, for values like those of v from first on.
func manyNulls(v *vec.Vector, first int) bool {
	const breakEven = 32
	count := 0
	for _, null := range v.Nulls[min(first, len(v.Nulls)):] {
		count += oneIf(null)
	}
	return count*breakEven > v.Len()-first
}

// standIn returns a copy of from in which each null has given way to a value near it. It fails if all are null.
func (n *nulls) standIn(from values) (_ values, ok bool) {
	count, found := len(from.payloads), 0
	rows, spans := slices.Grow(n.rows[:0], count)[:count], room(&n.spans, count)
	// Which rows are null cannot be predicted, so nothing branches on it.
	for i, payload := range from.payloads {
		s := from.spans[i*from.width]
		spans[i], rows[found] = s, int32(i)
		found += oneIf(s.end == 0) | oneIf(int(s.start) < len(payload) && payload[s.start] == 'n')
	}
	if n.rows = rows[:found]; found == count {
		return from, false
	}
	n.payloads = append(n.payloads[:0], from.payloads...)
	firstValue := int32(0)
	for int(firstValue) < found && rows[firstValue] == firstValue {
		firstValue++
	}
	for _, row := range n.rows {
		near := max(row-1, firstValue)
		n.payloads[row], spans[row] = n.payloads[near], spans[near]
	}
	return values{n.payloads, spans, 1}, true
}

// mark makes NULL the rows of v, counted from first, that had a stand-in.
func (n *nulls) mark(v *vec.Vector, first int) {
	if len(n.rows) > 0 {
		v.SetNull(first + int(n.rows[len(n.rows)-1]))
	}
	for _, row := range n.rows {
		v.Nulls[first+int(row)] = true
	}
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
