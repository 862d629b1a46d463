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
	count := len(d.payloads)
	if f.wide == nil || !d.allPadded {
		d.fillUsual(f, v, 0, count)
		return
	}
	// The more often the wide loop stops, the longer it waits for another try.
	for i, pause := 0, 8; i < count; i, pause = i+pause, 2*pause {
		i += f.wide(v, d.values(f, i, count))
		d.fillUsual(f, v, i, min(i+pause, count))
	}
}

func (d *decoder) values(f *fill, from, to int) values {
	return values{d.payloads[from:to], d.spans[from*d.width+f.slot:], d.width}
}

func (d *decoder) fillUsual(f *fill, v *vec.Vector, from, to int) {
	for i := from; i < to; i++ {
		if f.usual != nil {
			i += f.usual(v, d.values(f, i, to))
		}
		if i < to {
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
