// Package json reads JSON payloads into columns, infers their columns from a sample, and writes rows as JSON.
package json

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// codec reads payloads as the given columns.
type codec struct {
	columns []catalog.Column
	fit     format.Fit
	// bare is whether the whole payload is the value of format.ValueColumn.
	bare  bool
	folds func(name string) bool
}

// Typed returns the codec for declared columns. Names match in any case; numbers, times and booleans may be quoted;
// a time may be a count since 1970; bytes are base64; and fields that are not declared are ignored.
func Typed(columns []catalog.Column) format.Codec {
	bare := len(columns) == 1 && columns[0].Name == format.ValueColumn
	return &codec{columns, format.Round, bare, func(string) bool { return true }}
}

// Columns implements format.Codec.
func (c *codec) Columns() []catalog.Column { return slices.Clip(c.columns) }

// NewDecoder implements format.Codec.
func (c *codec) NewDecoder(selected []format.Selection) (format.Decoder, error) {
	d := &decoder{codec: c, width: 1, record: -1, unlisted: -1}
	var listed []types.Field
	for _, column := range c.columns {
		if column.Visibility == catalog.Visible {
			listed = append(listed, types.Field{Name: column.Name, Type: column.Type})
		}
	}
	selected = slices.DeleteFunc(slices.Clone(selected), func(s format.Selection) bool {
		switch s.Name {
		case catalog.ColRecord:
			d.record = s.Out
		case catalog.ColUnlisted:
			d.unlisted = s.Out
		default:
			return false
		}
		return true
	})
	// The selection may come from another version of the schema. It is what the payload is read as.
	for _, s := range selected {
		if i := slices.IndexFunc(listed, func(f types.Field) bool { return f.Name == s.Name }); i >= 0 {
			listed[i].Type = s.Type
		} else {
			listed = append(listed, types.Field{Name: s.Name, Type: s.Type})
		}
	}
	d.columns = newField("", types.Row(listed...), c.folds)
	if d.root = d.columns; c.bare {
		d.root = d.columns.members[0]
	}
	for _, s := range selected {
		d.fills = append(d.fills, d.newFill(d.columns.byName[s.Name], s.Name, s))
	}
	if d.record >= 0 {
		for _, column := range d.columns.members {
			d.giveSlot(column)
		}
		d.placed = placeColumns(d.columns.members)
	}
	if d.record >= 0 || d.unlisted >= 0 {
		d.giveSlot(d.columns.other)
	}
	d.automaton = newAutomaton(d.root)
	return d, nil
}

// decoder works in two passes over a run of payloads: it finds where their values lie, then reads a column at a time.
type decoder struct {
	*codec
	// columns has the table's columns as members. The payload is root, which is the same unless it is bare.
	columns, root    *field
	fills            []*fill
	record, unlisted int
	placed           []placed
	automaton        *automaton
	locator          locator

	payloads [][]byte
	// spans has a row of width spans for each payload.
	spans []span
	width int
	fail  func(int, error)
	// allPadded is whether vector instructions may read past the end of each payload. If not, padded has a copy of one.
	allPadded bool
	padded    [1][]byte
	scratch   []byte
	nulls     nulls
}

// fill is the way from a field's spans to the batch: a reader, or for a row the fills of its members.
type fill struct {
	*field
	path    string
	t       *types.Type
	out     int
	reader  *reader
	usual   usualLoop
	wide    usualLoop
	members []*fill
	// manyNulls is whether the last run of payloads had many, so that the next is likely to.
	manyNulls bool
}

func (d *decoder) giveSlot(f *field) {
	if f.slot == 0 {
		f.slot = d.width
		d.width++
	}
}

func (d *decoder) newFill(f *field, path string, s format.Selection) *fill {
	d.giveSlot(f)
	out := &fill{field: f, path: path, t: s.Type, out: s.Out}
	if !f.isRow() {
		out.reader, out.usual, out.wide = d.newReader(path, s.Type), usualLoopFor(s.Type, d.fit), wideLoopFor(s.Type, d.fit)
		return out
	}
	wanted := s.Fields
	if wanted == nil {
		for _, part := range s.Type.Fields {
			wanted = append(wanted, format.Selection{Name: part.Name, Type: part.Type, Out: -1})
		}
		if d.fit == format.Exact {
			d.giveSlot(f.other)
		}
	}
	for _, part := range wanted {
		out.members = append(out.members, d.newFill(f.byName[part.Name], path+"."+part.Name, part))
	}
	return out
}

// Decode implements format.Decoder.
func (d *decoder) Decode(payloads [][]byte, cols []*vec.Vector, fail func(int, error)) {
	if len(payloads) == 0 {
		return
	}
	d.payloads, d.fail = payloads, fail
	d.spans = slices.Grow(d.spans[:0], len(payloads)*d.width)[:len(payloads)*d.width]
	clear(d.spans)
	d.locateAll()
	if d.record >= 0 {
		d.fillRecords(cols[d.record])
	}
	if d.unlisted >= 0 {
		for i, payload := range payloads {
			if cols[d.unlisted].AppendNull(); d.row(i)[d.columns.other.slot].end != 0 {
				fail(i, newMember("the row", d.columns.firstUnlisted(token{text: bytes.TrimSpace(payload)})))
			}
		}
	}
	for _, f := range d.fills {
		d.fill(f, nil, cols)
	}
}

func (d *decoder) row(i int) []span { return d.spans[i*d.width:][:d.width] }

// More marks of a whole payload, for slot 0 of its row of spans.
const (
	malformed  = 1 << 2 // gives no values
	unfollowed = 1 << 3 // was not accepted by follow
)

var (
	errTooLarge  = fmt.Errorf("JSON is larger than %d bytes", maxPayload)
	errNotObject = errors.New("JSON is not an object")
)

// locateAll fills the spans of every payload.
func (d *decoder) locateAll() {
	if d.allPadded = false; !hasVectors {
		for i := range d.payloads {
			d.locate(i)
		}
		return
	}
	known := d.automaton.size
	refused, unpadded := d.automaton.run(d.payloads, d.spans, d.width)
	d.allPadded = unpadded == 0
	for i := 0; refused > 0; i++ {
		if d.spans[i*d.width].start != unfollowed {
			continue
		}
		refused--
		if !d.runAgain(i, d.automaton.size > known) {
			clear(d.row(i))
			d.locate(i)
		}
	}
}

// runAgain gives the automaton a payload that it refused, if it now has a better chance, and reports whether it accepted.
func (d *decoder) runAgain(i int, hasLearned bool) bool {
	again := d.payloads[i : i+1]
	if payload := again[0]; cap(payload)-len(payload) < Padding {
		d.padded[0] = append(slices.Grow(d.padded[0][:0], len(payload)+Padding), payload...)
		again = d.padded[:]
	} else if !hasLearned {
		return false
	}
	clear(d.row(i))
	refused, _ := d.automaton.run(again, d.row(i), d.width)
	return refused == 0
}

// locate fills the empty spans of a payload without the automaton, which then learns from it.
func (d *decoder) locate(i int) {
	payload, spans := d.payloads[i], d.row(i)
	err := errTooLarge
	if len(payload) <= maxPayload {
		err = d.locator.locate(payload, d.root, spans)
	}
	if err == nil && !d.bare && payload[d.locator.space(0)] != '{' {
		err = errNotObject
	}
	if err != nil {
		clear(spans)
		spans[0].start = malformed
		d.fail(i, err)
	} else if hasVectors {
		d.automaton.learn(payload)
	}
}
