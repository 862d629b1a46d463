package csv

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// fields appends the fields of a record, and fails unless there is one for each column.
func (h *Head) fields(fields []field, record string) ([]field, error) {
	fields, err := h.split(fields, record)
	if err != nil {
		return fields[:0], err
	}
	for len(fields) > len(h.names) && fields[len(fields)-1].isBlank() {
		fields = fields[:len(fields)-1]
	}
	if len(fields) > len(h.names) || len(fields) < len(h.names) && !h.trims {
		err = fmt.Errorf("the row has %s, but there are %d columns", english.Plural(len(fields), "field", ""), len(h.names))
	}
	return fields, err
}

type codec struct {
	*Schema
	head *Head
}

// wanted is a column that a decoder fills from a position in the records.
type wanted struct {
	*column
	index, position, out int
}

// NewDecoder implements format.Codec.
func (c codec) NewDecoder(selected []format.Selection) (format.Decoder, error) {
	positions, byName := c.positions(c.head), map[string]int{}
	for i := range c.columns {
		byName[c.columns[i].Name] = i
	}
	var columns []wanted
	for _, s := range selected {
		index := byName[s.Name]
		w := wanted{&c.columns[index], index, positions[index], s.Out}
		switch {
		case w.ambiguity != nil:
			return nil, w.ambiguity
		case s.Type.IsNested():
			return nil, usererr.Failedf("column %s is %s, which CSV cannot hold", s.Name, s.Type).WithHint("declare it as JSON, and cast that")
		case c.pinned && w.position < 0:
			return nil, usererr.Failedf("the file has no column %s", s.Name).Suggest(s.Name, slices.Clone(c.head.names))
		}
		columns = append(columns, w)
	}
	var fields []field
	return format.DecodeFunc(func(record []byte, cols []*vec.Vector) (err error) {
		fields, err = c.head.fields(fields[:0], vec.String(record))
		for _, w := range columns {
			if v := cols[w.out]; w.position < 0 || w.position >= len(fields) {
				v.AppendNull()
			} else if failure := c.read(v, w, fields[w.position], record, err == nil); failure != nil {
				v.AppendNull()
				err = cmp.Or(err, failure)
			}
		}
		return err
	}), nil
}

// read appends a field's value, or appends nothing and fails. Only a value from a sound record can widen its column.
func (c codec) read(v *vec.Vector, w wanted, f field, record []byte, sound bool) error {
	text := c.head.value(f)
	if w.Type.Kind == types.KindVarchar {
		if c.head.pads && !f.quoted {
			text = strings.TrimSpace(text)
		}
		switch {
		case text == "" && (!f.quoted || c.head.quotesAll):
			v.AppendNull()
		case !format.IsUTF8(vec.Bytes(text)):
			return fmt.Errorf("%w; for another character set, give one such as encoding = 'windows-1252'", format.NotText(w.Name))
		default:
			v.AppendRef(text)
		}
		return nil
	}
	fit := format.Fit(!c.pinned)
	if text = strings.TrimSpace(text); w.appendValue(v, text, fit) {
		return nil
	}
	if isMissing(text) {
		v.AppendNull()
		return nil
	}
	if sound {
		c.refused(record, w.index, text)
	}
	return format.Misfit(w.Name, `"`+text+`"`, w.Type)
}

func (c *column) appendValue(v *vec.Vector, text string, fit format.Fit) bool {
	switch kind := c.Type.Kind; {
	case text == "":
		return false
	case c.Type.IsNumber():
		return c.appendNumber(v, text, fit)
	case c.Type.IsTimestamp() || kind == types.KindDate:
		t, ok := parseTimestamp(text, c.order)
		if _, iso := scalar.ParseDate(text[:min(len(text), len("2024-01-31"))]); ok && c.order == 0 && !iso {
			other, otherOK := parseTimestamp(text, MonthFirst)
			ok = !otherOK || other == t
		}
		if kind != types.KindDate {
			return ok && format.AppendTimestamp(v, t, fit)
		}
		if ok = ok && (!t.HasTime && !t.HasZone || fit == format.Round); ok {
			v.AppendInt(scalar.FloorDiv(t.Wall, scalar.Day))
		}
		return ok
	case kind == types.KindBoolean && fit == format.Exact && len(text) == 1:
		return false
	case kind == types.KindJSON:
		compact, err := json.Compact(vec.Bytes(text))
		if err == nil {
			v.AppendRef(vec.String(compact))
		}
		return err == nil
	case kind == types.KindVarbinary:
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err == nil {
			v.AppendRef(vec.String(decoded))
		}
		return err == nil
	}
	return scalar.ParseInto(v, text, types.UTC)
}

func (c *column) appendNumber(v *vec.Vector, text string, fit format.Fit) bool {
	if fit == format.Exact && (text[0] < '1' || c.Type.Precision > types.MaxShortDecimal || c.Type.IsFloat()) && isCode(text) {
		return false
	}
	if c.mark == Point && format.AppendNumber(v, text, fit) {
		return true
	}
	plain, ok := plainNumber(text, c.mark)
	if c.mark == 0 && ok {
		// The sample had no marks, so this value must show which is which.
		other, otherOK := plainNumber(text, Comma)
		_, _, isNumber := scalar.DecimalShape(other)
		ok = !otherOK || !isNumber || other == plain
	}
	return ok && format.AppendNumber(v, plain, fit)
}
