package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	layout "github.com/parquet-go/parquet-go/format"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

const maxDepth = 100

// node puts the values of one type together from the leaves beneath it, by their definition and repetition levels.
type node struct {
	name   string
	t      *types.Type
	parts  []*node
	leaves []*leaf
	// defined is the definition level from which the value is not NULL.
	defined int
	// own is the nesting of a list, and within that of the nearest list around the value.
	own, within nesting
	put         putter
	// isText is whether the stored bytes are the text, as those of a long decimal are not.
	isText bool
}

// nesting says that a list has items from the definition level filled on, and goes on at the repetition level repeats.
// The zero value is the list of all rows.
type nesting struct{ filled, repeats byte }

// startsItem is 1 if an entry with these levels starts an item, and otherwise 0.
func (n nesting) startsItem(definition, repetition byte) int {
	return (int(n.filled) - 1 - int(definition)) & (int(repetition) - 1 - int(n.repeats)) >> 8 & 1
}

// enclose tells a value, and the fields of a row, which list it is in.
func (n *node) enclose(list nesting) {
	if n.within = list; n.t.Kind == types.KindRow {
		for _, part := range n.parts {
			part.enclose(list)
		}
	}
}

// schema has the elements of the leaves, which say more than the library's types do.
type schema []*layout.SchemaElement

func newSchema(elements []layout.SchemaElement) (s schema) {
	for i := range elements {
		if e := &elements[i]; e.Type.Valid {
			s = append(s, e)
		}
	}
	return s
}

// fieldNode returns the node of a field. One that repeats with no list around it is an array.
func (s schema) fieldNode(c *parquet.Column) (*node, error) {
	n, err := s.valueNode(c)
	if err == nil && c.Repeated() {
		n = listNode(c.Name(), c.MaxDefinitionLevel()-1, c, types.Array(n.t), n)
	}
	return n, err
}

func (s schema) valueNode(c *parquet.Column) (*node, error) {
	if c.Leaf() {
		n := &node{name: c.Name(), defined: c.MaxDefinitionLevel()}
		n.leaves = []*leaf{{node: n, column: c.Index(), stored: c.Type()}}
		n.t, n.put = scalarOf(c.Type(), s[c.Index()])
		_, isDecimal := logicalType(c.Type()).(*layout.DecimalType)
		n.isText = n.t.Kind == types.KindVarchar && !isDecimal
		return n, nil
	}
	if c.Depth() > maxDepth {
		return nil, fmt.Errorf("its columns are nested more than %d deep", maxDepth)
	}
	if inner := c.Columns(); len(inner) == 1 && inner[0].Repeated() {
		switch logicalType(c.Type()).(type) {
		case *layout.MapType:
			if entry, err := s.rowNode(inner[0]); err != nil || len(entry.parts) == 2 {
				return mapNode(c, entry, err)
			}
		case *layout.ListType:
			return s.arrayNode(c, inner[0])
		}
	}
	return s.rowNode(c)
}

func mapNode(c *parquet.Column, entry *node, err error) (*node, error) {
	if err != nil {
		return nil, err
	}
	return listNode(c.Name(), c.MaxDefinitionLevel(), c.Columns()[0], types.Map(entry.parts[0].t, entry.parts[1].t), entry.parts...), nil
}

// arrayNode follows the format's rules for the older layouts, in which the repeated field is itself the element.
func (s schema) arrayNode(c, repeated *parquet.Column) (element *node, err error) {
	if inner := repeated.Columns(); len(inner) == 1 && repeated.Name() != "array" && repeated.Name() != c.Name()+"_tuple" {
		element, err = s.fieldNode(inner[0])
	} else {
		element, err = s.valueNode(repeated)
	}
	if err != nil {
		return nil, err
	}
	return listNode(c.Name(), c.MaxDefinitionLevel(), repeated, types.Array(element.t), element), nil
}

func listNode(name string, defined int, repeated *parquet.Column, t *types.Type, parts ...*node) *node {
	n := &node{name: name, t: t, parts: parts, defined: defined, own: nesting{byte(repeated.MaxDefinitionLevel()), byte(repeated.MaxRepetitionLevel())}}
	for _, part := range parts {
		part.enclose(n.own)
		n.leaves = append(n.leaves, part.leaves...)
	}
	return n
}

func (s schema) rowNode(c *parquet.Column) (*node, error) {
	n := &node{name: c.Name(), t: types.Row(), defined: c.MaxDefinitionLevel()}
	names := format.Names{}
	for _, field := range c.Columns() {
		part, err := s.fieldNode(field)
		if err != nil {
			return nil, err
		}
		part.name = names.Claim(strings.ToValidUTF8(part.name, "\uFFFD"))
		n.parts, n.leaves = append(n.parts, part), append(n.leaves, part.leaves...)
		n.t.Fields = append(n.t.Fields, types.Field{Name: part.name, Type: part.t})
	}
	if n.parts == nil {
		return nil, fmt.Errorf("the group %q has no fields", c.Name())
	}
	return n, nil
}

// part returns the field of a row that has the name, or nil.
func (n *node) part(name string) *node {
	if i := slices.IndexFunc(n.parts, func(part *node) bool { return part.name == name }); i >= 0 {
		return n.parts[i]
	}
	return nil
}

// read appends the values of the next rows to v, a column at a time.
// A value that cannot be read is NULL, and its row is reported to fail.
func (n *node) read(v *vec.Vector, rows int, fail func(row int, reason error)) error {
	if n.put != nil {
		return n.leaves[0].read(v, rows, fail)
	}
	first := v.Len()
	for i, part := range n.parts {
		if err := part.read(v.Children[i], rows, fail); err != nil {
			return err
		}
	}
	items := v.Children[0].Len()
	if slices.ContainsFunc(v.Children, func(child *vec.Vector) bool { return child.Len() != items }) {
		return errLevels
	}
	if n.t.Kind == types.KindRow {
		n.setNulls(v, first)
		return nil
	}
	if n.endLists(v); int(v.Offsets[v.Len()]) != items {
		return errLevels
	}
	n.setNulls(v, first)
	if keys := v.Children[0]; n.t.Kind == types.KindMap && keys.MayHaveNulls() {
		for i := first; i < v.Len(); i++ {
			if from, to := v.List(i); slices.Contains(keys.Nulls[min(from, len(keys.Nulls)):min(to, len(keys.Nulls))], true) {
				v.SetNull(i) // no map has a NULL key
			}
		}
	}
	return nil
}

var errLevels = errors.New("its columns disagree on their nesting")

// endLists gives v an offset for each list that the levels of the first leaf show.
func (n *node) endLists(v *vec.Vector) {
	taken, offsets := &n.leaves[0].taken, v.Offsets
	last, items := len(offsets)-1, offsets[len(offsets)-1]
	offsets = slices.Grow(offsets, len(taken.definitions))[:len(offsets)+len(taken.definitions)]
	within, own := n.within, n.own
	for i, definition := range taken.definitions {
		repetition := taken.repetitions[i]
		last += within.startsItem(definition, repetition)
		items += int32(own.startsItem(definition, repetition))
		offsets[last] = items
	}
	v.Offsets = offsets[:last+1]
}

// setNulls marks the values of v, from first on, that the levels of the first leaf show to be NULL.
func (n *node) setNulls(v *vec.Vector, first int) {
	taken := &n.leaves[0].taken
	if !hasLevel(taken.definitions, int(n.within.filled), n.defined) {
		return
	}
	for i, definition := range taken.definitions {
		if n.within.startsItem(definition, taken.repetition(i)) == 0 {
			continue
		}
		if int(definition) < n.defined && first < v.Len() {
			v.SetNull(first)
		}
		first++
	}
}
