package json

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// OpColumn names the kind of change in the rows of an updating result.
const OpColumn = "__op__"

// Column is a column of the batches that a Writer is given.
type Column struct {
	Name string
	// Spread marks a compact JSON object whose members belong in the row itself,
	// and OnlyIfSet a column to leave out where it is NULL.
	Spread, OnlyIfSet bool
	// Members are the names that are written as null where a spread column is NULL.
	Members []string
}

// Writer writes rows as JSON objects. A key that an object already has gets _2, then _3. One goroutine uses it at a time.
type Writer struct {
	columns []Column
	// labels has, for each column, its label or, if it is spread, its null members.
	labels [][]byte
	withOp bool
	// rekeys is whether spread members, which only the rows tell, may repeat other keys.
	rekeys bool
	// tile is nil unless every row has the same members, and some.
	tile *tile
}

// NewWriter returns a writer for these columns. With withOp each object starts with OpColumn.
func NewWriter(columns []Column, withOp bool) *Writer {
	w := &Writer{columns: columns, withOp: withOp}
	keys, spread, always := format.Names{OpColumn: withOp}, false, 0
	for _, c := range columns {
		if spread = spread || c.Spread; !c.OnlyIfSet {
			always++
		}
	}
	w.rekeys = spread && (withOp || always > 1)
	for _, c := range columns {
		var label []byte
		switch {
		case c.Spread:
			for _, member := range c.Members {
				label = append(append(label, newLabel(member)...), "null,"...)
			}
		case w.rekeys:
			label = newLabel(c.Name)
		default:
			label = newLabel(keys.Claim(c.Name))
		}
		w.labels = append(w.labels, label)
	}
	if labels := w.labels; !spread && always == len(columns) && always > 0 {
		if withOp {
			labels = slices.Insert(slices.Clone(labels), 0, newLabel(OpColumn))
		}
		w.tile = newTile(labels, '{', "}\n")
	}
	return w
}

// AppendRows appends a line for each row.
func (w *Writer) AppendRows(dst []byte, rows *vec.Batch) []byte {
	if hasVectors && w.tile != nil {
		return w.tile.appendRows(dst, rows, w.withOp, w.AppendRow)
	}
	var keys rekeyer
	for i := range rows.Len {
		start := len(dst)
		if dst = w.AppendRow(dst, rows, i); w.rekeys {
			dst = keys.rewrite(dst, start)
		}
		dst = append(dst, '\n')
	}
	return dst
}

// AppendRow appends the object for row i. Unlike AppendRows, it leaves the keys of spread members as they are.
func (w *Writer) AppendRow(dst []byte, rows *vec.Batch, i int) []byte {
	if dst = append(dst, '{'); w.withOp {
		dst = append(append(append(dst, `"`+OpColumn+`":"`...), rows.Op(i).String()...), '"', ',')
	}
	for c, v := range rows.Cols[:len(w.columns)] {
		switch column := &w.columns[c]; {
		case column.Spread:
			if object := v.Strs[i]; v.IsNull(i) {
				dst = append(dst, w.labels[c]...)
			} else if len(object) > len("{}") {
				dst = append(append(dst, object[1:len(object)-1]...), ',')
			}
		case !column.OnlyIfSet || !v.IsNull(i):
			dst = append(AppendValue(appendShort(dst, w.labels[c]), v, i), ',')
		}
	}
	return endObject(dst)
}

// AppendValue appends row i of v: exact numbers, times in ISO 8601, bytes in base64, and rows and maps as objects.
// NaN and the infinities, which JSON has no numbers for, are strings.
func AppendValue(dst []byte, v *vec.Vector, i int) []byte {
	if v.IsNull(i) {
		return append(dst, "null"...)
	}
	switch t := v.Type; t.Kind {
	case types.KindVarchar:
		return AppendString(dst, v.Strs[i])
	case types.KindTinyInt, types.KindSmallInt, types.KindInteger, types.KindBigInt:
		return scalar.AppendInt(dst, v.Ints[i])
	case types.KindTimestamp:
		return append(scalar.AppendWall(append(dst, '"'), v.Ints[i], v.Extra(i).Nanos, t.Precision, 'T'), '"')
	case types.KindDecimal:
		return scalar.AppendDecimal(dst, scalar.DecimalAt(v, i), t.Scale)
	case types.KindUnknown, types.KindBoolean, types.KindJSON:
		return scalar.AppendText(dst, v, i)
	case types.KindReal, types.KindDouble:
		if f := v.Floats[i]; !math.IsNaN(f) && !math.IsInf(f, 0) {
			return scalar.AppendFloat(dst, f, scalar.FloatBits(t))
		}
	case types.KindArray, types.KindMap:
		return appendList(dst, v, i)
	case types.KindRow:
		return appendRow(dst, v, i)
	default:
	}
	return append(scalar.AppendISO(append(dst, '"'), v, i), '"')
}

func appendList(dst []byte, v *vec.Vector, i int) []byte {
	from, to := v.List(i)
	if v.Type.Kind == types.KindMap {
		dst = append(dst, '{')
		for e := from; e < to; e++ {
			dst = append(AppendValue(append(appendKey(dst, v.Children[0], e), ':'), v.Children[1], e), ',')
		}
		return endObject(dst)
	}
	dst = append(dst, '[')
	for e := from; e < to; e++ {
		if e > from {
			dst = append(dst, ',')
		}
		dst = AppendValue(dst, v.Children[0], e)
	}
	return append(dst, ']')
}

// appendKey appends a map's key as a string, whatever its type.
func appendKey(dst []byte, keys *vec.Vector, i int) []byte {
	start := len(dst)
	if dst = AppendValue(dst, keys, i); dst[start] == '"' {
		return dst
	}
	return AppendString(dst[:start], string(dst[start:]))
}

// appendRow appends an object, or an array if the fields have no names.
func appendRow(dst []byte, v *vec.Vector, i int) []byte {
	named, brackets := false, "[]"
	for _, field := range v.Type.Fields {
		if field.Name != "" {
			named, brackets = true, "{}"
		}
	}
	dst = append(dst, brackets[0])
	for f, field := range v.Type.Fields {
		if named {
			dst = append(AppendString(dst, field.Name), ':')
		}
		dst = append(AppendValue(dst, v.Children[f], i), ',')
	}
	dst[len(dst)-1] = brackets[1]
	return dst
}

// AppendString appends s, which must be UTF-8, as a JSON string.
func AppendString(dst []byte, s string) []byte {
	start := len(dst)
	quoted := slices.Grow(dst, len(s)+2)[:start+len(s)+2]
	if !copyPlain(quoted[start+1:], vec.Bytes(s)) {
		return appendEscaped(dst, s)
	}
	quoted[start], quoted[len(quoted)-1] = '"', '"'
	return quoted
}

// copyPlain copies text a word at a time, and reports whether it needs no escapes. The last word overlaps the others.
func copyPlain(dst, text []byte) bool {
	order := binary.LittleEndian
	switch n := len(text); {
	case n >= 8:
		last := order.Uint64(text[n-8:])
		special := specialBytes(last)
		for i := 0; i < n-8; i += 8 {
			word := order.Uint64(text[i:])
			order.PutUint64(dst[i:], word)
			special |= specialBytes(word)
		}
		order.PutUint64(dst[n-8:], last)
		return special == 0
	case n >= 4:
		first, last := order.Uint32(text), order.Uint32(text[n-4:])
		order.PutUint32(dst, first)
		order.PutUint32(dst[n-4:], last)
		return specialBytes(uint64(first)<<32|uint64(last)) == 0
	default:
		end, _ := plainRun(text, 0)
		return copy(dst, text) == end
	}
}

func appendEscaped(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for text := vec.Bytes(s); ; {
		end, _ := plainRun(text, 0)
		if dst = append(dst, text[:end]...); end == len(text) {
			return append(dst, '"')
		}
		switch c := text[end]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, '\\', 'n')
		case '\r':
			dst = append(dst, '\\', 'r')
		case '\t':
			dst = append(dst, '\\', 't')
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[end+1:]
	}
}
