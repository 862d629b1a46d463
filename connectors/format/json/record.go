package json

import (
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/vec"
)

// fillRecords appends catalog.ColRecord. A payload that is already in that form is not copied.
func (d *decoder) fillRecords(v *vec.Vector) {
	for i, payload := range d.payloads {
		switch noticed := marks(d.spans[i*d.width].start); {
		case noticed&malformed != 0:
			v.AppendNull()
		case noticed&nonASCII != 0 && !format.IsUTF8(payload):
			v.AppendBytes(d.readableRecord(payload, d.row(i), noticed))
			d.fail(i, format.NotText("the row"))
		case noticed&(spaced|reordered) == 0 && !d.bare:
			v.AppendRef(vec.String(payload))
		case d.allPadded && d.canReorder(payload, d.row(i), noticed):
			room := v.Room(len(payload) + len(d.placed)*(blockSize+len("null")) + Padding)
			v.AppendFromRoom(reorder(room, payload, d.row(i), d.placed))
		default:
			d.scratch = d.appendRecord(d.scratch[:0], payload, d.row(i), noticed)
			v.AppendBytes(d.scratch)
		}
	}
}

// placed is a column in a record, with all that comes before its value.
type placed struct {
	label             [blockSize]byte
	labelLength, slot int
}

// placeColumns returns nil if a label is too long.
func placeColumns(columns []*field) (members []placed) {
	before := byte('{')
	for _, column := range columns {
		if len(column.label) >= blockSize {
			return nil
		}
		p := placed{label: [blockSize]byte{before}, labelLength: 1 + len(column.label), slot: column.slot}
		copy(p.label[1:], column.label)
		members, before = append(members, p), ','
	}
	return members
}

// canReorder reports whether the record is the columns' values as they are written, and nothing more.
func (d *decoder) canReorder(payload []byte, spans []span, noticed marks) bool {
	for i := 0; noticed&spaced != 0 && i < len(d.placed); i++ {
		if s := spans[d.placed[i].slot]; s.end != 0 && payload[s.start]|0x20 == '{' {
			return false
		}
	}
	return d.placed != nil && spans[d.columns.other.slot].end == 0
}

// readableRecord returns the record of a payload that is not all UTF-8, with null for the values that are not.
func (d *decoder) readableRecord(payload []byte, spans []span, noticed marks) []byte {
	record := []byte{'{'}
	for name, value := range (token{text: d.appendRecord(nil, payload, spans, noticed)}).items() {
		if !format.IsUTF8(value.text) {
			value.text = []byte("null")
		}
		if format.IsUTF8(name.text) {
			record = append(append(append(append(record, name.text...), ':'), value.text...), ',')
		}
	}
	return endObject(record)
}

func (d *decoder) appendRecord(dst, payload []byte, spans []span, noticed marks) []byte {
	dst = append(dst, '{')
	for _, column := range d.columns.members {
		value := spans[column.slot]
		start, length := int(value.start), int(value.end&maxPayload-value.start)
		dst = appendShort(dst, column.label)
		if length > 0 && length <= blockSize && start+blockSize <= len(payload) && payload[start]|0x20 != '{' {
			dst = appendShort(dst, payload[start:start+length])
		} else {
			dst = appendAsWritten(dst, value.in(payload).text, noticed)
		}
		dst = append(dst, ',')
	}
	if spans[d.columns.other.slot].end != 0 {
		s := scanner{text: payload}
		for name, value := range (token{text: payload[s.space(0):]}).items() {
			if d.columns.member(name.unquote(&d.locator.scratch)) == d.columns.other {
				dst = append(appendAsWritten(append(append(dst, name.text...), ':'), value.text, value.marks), ',')
			}
		}
	}
	return endObject(dst)
}

func appendAsWritten(dst, value []byte, noticed marks) []byte {
	switch {
	case len(value) == 0:
		return append(dst, "null"...)
	case noticed&spaced != 0 && value[0]|0x20 == '{':
		return appendCompact(dst, value)
	}
	return append(dst, value...)
}

// endObject closes an object each of whose members is followed by a comma.
func endObject(dst []byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, '}')
}
