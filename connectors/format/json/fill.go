package json

import (
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/vec"
)

// fill appends a field of every payload to its column, which is v if the field is part of a row that is wanted whole.
// The commonest types have a loop for their usual spelling; anything else goes to the field's reader.
func (d *decoder) fill(f *fill, v *vec.Vector, cols []*vec.Vector) {
	if f.out >= 0 {
		v = cols[f.out]
	}
	if f.reader == nil {
		d.fillRows(f, v, cols)
		return
	}
	from, first := values{d.payloads, d.spans[f.slot:], d.width}, v.Len()
	if f.usual == nil || !f.manyNulls {
		d.fillScalars(f, v, from)
	} else if whole, ok := d.nulls.standIn(from); ok {
		d.fillScalars(f, v, whole)
		d.nulls.mark(v, first)
	} else {
		for range d.payloads {
			v.AppendNull()
		}
	}
	f.manyNulls = manyNulls(v, first)
}

func (d *decoder) fillScalars(f *fill, v *vec.Vector, from values) {
	count := len(from.payloads)
	if f.wide == nil || !d.allPadded {
		d.fillUsual(f, v, from, 0, count)
		return
	}
	// The more often the wide loop stops, the longer it waits for another try.
	for i, pause := 0, 8; i < count; i, pause = i+pause, 2*pause {
		i += f.wide(v, from.slice(i, count))
		d.fillUsual(f, v, from, i, min(i+pause, count))
	}
}

func (d *decoder) fillUsual(f *fill, v *vec.Vector, from values, start, end int) {
	for i := start; i < end; i++ {
		if f.usual != nil {
			i += f.usual(v, from.slice(i, end))
		}
		if i < end {
			d.read(f, v, i)
		}
	}
}

func (d *decoder) read(f *fill, v *vec.Vector, i int) {
	spans := d.spans[i*d.width:]
	t := spans[f.slot].in(d.payloads[i])
	if len(t.text) > 0 && t.text[0]|0x20 == '{' {
		t.marks = marks(spans[0].start)
	}
	if err := f.reader.read(v, t); err != nil {
		d.fail(i, err)
	}
}

func (d *decoder) fillRows(f *fill, v *vec.Vector, cols []*vec.Vector) {
	for i, payload := range d.payloads {
		spans := d.row(i)
		own := spans[f.slot]
		if t := own.in(payload); !t.isNull() && t.text[0] != '{' {
			d.fail(i, format.Misfit(f.path, vec.String(t.text), f.t))
		}
		// Members that lie before the row belong to an earlier one of the same name.
		for _, member := range f.members {
			if spans[member.slot].start < own.start || own.end == 0 {
				spans[member.slot] = span{}
			}
		}
		if f.other.slot != 0 && spans[f.other.slot].start > own.start && own.end != 0 {
			d.fail(i, newMember(f.path, f.firstUnlisted(own.in(payload))))
		}
	}
	if v == nil {
		for _, member := range f.members {
			d.fill(member, nil, cols)
		}
		return
	}
	first := v.Len()
	for m, member := range f.members {
		d.fill(member, v.Children[m], cols)
	}
	for i, payload := range d.payloads {
		if own := d.spans[i*d.width+f.slot]; own.end == 0 || payload[own.start] != '{' {
			v.SetNull(first + i)
		}
	}
}
