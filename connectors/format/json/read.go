package json

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// reader turns the tokens at one path into values of one type. A guessed type takes only what was written as that
// type, so that anything else can widen it; a declared type takes whatever has a plain meaning.
type reader struct {
	path string
	t    *types.Type
	fit  format.Fit
	// parts read a row's fields, a map's values, or an array's elements.
	parts            []*reader
	row              *field
	entries          [][2]token
	found            []token
	scratch, decoded []byte
}

func (c *codec) newReader(path string, t *types.Type) *reader {
	r := &reader{path: path, t: t, fit: c.fit}
	switch t.Kind {
	case types.KindRow:
		r.row, r.found = newField("", t, c.folds), make([]token, len(t.Fields))
		for _, part := range t.Fields {
			r.parts = append(r.parts, c.newReader(path+"."+part.Name, part.Type))
		}
	case types.KindArray, types.KindMap:
		r.parts = []*reader{c.newReader(path+"[]", t.Element())}
	default:
	}
	return r
}

// read appends one value to v, whatever the result.
func (r *reader) read(v *vec.Vector, t token) error {
	if t.isNull() {
		v.AppendNull()
		return nil
	}
	ok := false
	switch kind, first := r.t.Kind, t.text[0]; {
	case kind == types.KindArray && first == '[':
		return r.readArray(v, t)
	case kind == types.KindMap && first == '{':
		return r.readMap(v, t)
	case kind == types.KindRow && first == '{':
		return r.readRow(v, t)
	case t.marks&nonASCII != 0 && !format.IsUTF8(t.text):
		v.AppendNull()
		return format.NotText(r.path)
	case kind == types.KindJSON, kind == types.KindVarchar && first != '"' && r.fit == format.Round:
		ok = true
		if t.marks&spaced == 0 {
			v.AppendRef(vec.String(t.text))
		} else {
			r.scratch = appendCompact(r.scratch[:0], t.text)
			v.AppendBytes(r.scratch)
		}
	case first == '"':
		ok = r.readString(v, t)
	case t.isNumber():
		ok = r.readNumber(v, vec.String(t.text))
	case kind == types.KindBoolean && (first == 't' || first == 'f'):
		ok = true
		v.AppendBool(first == 't')
	}
	if ok {
		return nil
	}
	v.AppendNull()
	return format.Misfit(r.path, vec.String(t.text), r.t)
}

func (r *reader) readString(v *vec.Vector, t token) bool {
	s := t.unquote(&r.scratch)
	switch {
	case r.t.Kind == types.KindVarchar && t.marks&escaped == 0:
		v.AppendRef(s)
		return true
	case r.t.Kind == types.KindVarchar:
		v.AppendString(s)
		return true
	case r.t.IsTimestamp():
		if written, ok := scalar.ParseTimestamp(s); ok {
			return (written.HasTime || r.fit == format.Round) && format.AppendTimestamp(v, written, r.fit)
		}
		return r.readNumber(v, s)
	case r.fit == format.Exact:
		return false
	case r.t.Kind == types.KindVarbinary:
		var err error
		if r.decoded, err = base64.StdEncoding.AppendDecode(r.decoded[:0], vec.Bytes(s)); err == nil {
			v.AppendBytes(r.decoded)
		}
		return err == nil
	case r.t.IsNumber():
		return r.readNumber(v, s)
	}
	return scalar.ParseInto(v, s, types.UTC)
}

func (r *reader) readNumber(v *vec.Vector, s string) bool {
	switch {
	case r.t.IsNumber():
		return format.AppendNumber(v, s, r.fit)
	case r.fit == format.Exact:
		return false
	case r.t.IsTimestamp():
		return appendEpoch(v, s)
	case r.t.Kind == types.KindBoolean:
		return scalar.ParseInto(v, s, types.UTC)
	}
	n, ok := scalar.ParseInt(s)
	switch r.t.Kind {
	case types.KindDate:
		ok = ok && n > -maxDays && n < maxDays
	case types.KindTime:
		tick := epochTick(r.t.Precision)
		ok = ok && n >= 0 && n < scalar.Day*1000/tick
		n = scalar.RoundTime(n*tick, r.t.Precision)
	default:
		ok = false
	}
	if ok {
		v.AppendInt(n)
	}
	return ok
}

const maxDays = (scalar.MaxYear - 2000) * 365

// epochTick returns the nanoseconds in the unit that a whole number counts: the second, or its nearest fraction
// in thousands that is as fine as the precision.
func epochTick(precision int) int64 { return scalar.Tick((precision + 2) / 3 * 3) }

// appendEpoch reads a time since 1970. A number with a fraction counts seconds.
func appendEpoch(v *vec.Vector, s string) bool {
	var t scalar.Timestamp
	tick := epochTick(v.Type.Precision)
	switch n, whole := scalar.ParseInt(s); {
	case whole && tick == 1:
		t.Wall, t.Nanos = scalar.FloorDiv(n, 1000), uint16(scalar.FloorMod(n, 1000))
	case whole:
		if limit := maxDays * scalar.Day / (tick / 1000); n > limit || n < -limit {
			return false
		}
		t.Wall = n * (tick / 1000)
	default:
		nanos, isNumber := scalar.ParseDecimal(s, types.MaxDecimal, types.MaxTimePrecision)
		n, ok := nanos.Int64()
		if !isNumber || !ok {
			return false
		}
		t.Wall, t.Nanos = scalar.FloorDiv(n, 1000), uint16(scalar.FloorMod(n, 1000))
	}
	if v.Type.Precision%3 != 0 || strings.ContainsAny(s, ".eE") {
		t.Digits = types.MaxTimePrecision
	}
	return format.AppendTimestamp(v, t, format.Round)
}

func (r *reader) readArray(v *vec.Vector, t token) (err error) {
	for _, element := range t.items() {
		err = cmp.Or(err, r.parts[0].read(v.Children[0], element))
	}
	v.EndList()
	return err
}

// distinctMembers returns an object's names and values, with the last value of a name that is repeated.
func (r *reader) distinctMembers(t token) [][2]token {
	const mostToSearch = 16
	var positions map[string]int
	r.entries = r.entries[:0]
	for name, value := range t.items() {
		var at int
		if positions == nil && name.marks&escaped == 0 && len(r.entries) < mostToSearch {
			at = slices.IndexFunc(r.entries, func(entry [2]token) bool { return bytes.Equal(entry[0].text, name.text) })
		} else {
			if positions == nil {
				positions = map[string]int{}
				for i, entry := range r.entries {
					positions[entry[0].unquote(nil)] = i + 1
				}
			}
			key := name.unquote(new([]byte))
			if at = positions[key] - 1; at < 0 {
				positions[key] = len(r.entries) + 1
			}
		}
		if at < 0 {
			r.entries = append(r.entries, [2]token{name, value})
		} else {
			r.entries[at][1] = value
		}
	}
	return r.entries
}

func (r *reader) readMap(v *vec.Vector, t token) (err error) {
	keys := v.Children[0]
	for _, entry := range r.distinctMembers(t) {
		name, value := entry[0], entry[1]
		key := name.unquote(&r.scratch)
		switch {
		case name.marks&nonASCII != 0 && !utf8.Valid(name.text):
			err = cmp.Or(err, format.NotText("a key of "+r.path))
		case !scalar.ParseInto(keys, key, types.UTC):
			err = cmp.Or(err, format.Misfit("a key of "+r.path, vec.String(name.text), keys.Type))
		default:
			err = cmp.Or(err, r.parts[0].read(v.Children[1], value))
		}
	}
	v.EndList()
	return err
}

func (r *reader) readRow(v *vec.Vector, t token) (err error) {
	clear(r.found)
	expected := r.row.members
	for name, value := range t.items() {
		var member *field
		if key := name.unquote(&r.scratch); len(expected) > 0 && key == expected[0].name {
			member = expected[0]
		} else if member = r.row.member(key); member == r.row.other {
			if r.fit == format.Exact && err == nil {
				err = newMember(r.path, key)
			}
			continue
		}
		r.found[member.index], expected = value, r.row.members[member.index+1:]
	}
	for i, part := range r.parts {
		err = cmp.Or(err, part.read(v.Children[i], r.found[i]))
	}
	return err
}

func newMember(path, name string) error {
	return fmt.Errorf("%s has a field, %.60q, that it did not have when the query started", path, name)
}

// firstUnlisted returns the first name in an object that is not among the field's members.
func (f *field) firstUnlisted(object token) string {
	var scratch []byte
	for name := range object.items() {
		if key := name.unquote(&scratch); f.member(key) == f.other {
			return key
		}
	}
	return ""
}
