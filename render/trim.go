package render

import (
	"bytes"
	"slices"

	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxPaddedScale is the most decimals that are filled with zeros. More are only room, such as inference gives to
// numbers that were printed from floats.
const maxPaddedScale = 18

func isTrimmed(t *types.Type) bool { return t.Kind == types.KindDecimal && t.Scale > maxPaddedScale }

func appendTrimmed(dst []byte, v *vec.Vector, i int) []byte {
	if dst = bytes.TrimRight(scalar.AppendText(dst, v, i), "0"); dst[len(dst)-1] == '.' {
		dst = append(dst, '0')
	}
	return dst
}

func holdsTrimmed(v *vec.Vector) bool {
	return isTrimmed(v.Type) || slices.ContainsFunc(v.Children, holdsTrimmed)
}

// trimDecimals returns columns, only for printing, in which decimals past maxPaddedScale have no zeros at their end.
func trimDecimals(columns []*vec.Vector) []*vec.Vector {
	if !slices.ContainsFunc(columns, holdsTrimmed) {
		return columns
	}
	columns = slices.Clone(columns)
	for c, v := range columns {
		trimmed := *v
		if trimmed.Children = trimDecimals(v.Children); isTrimmed(v.Type) {
			trimmed = vec.Vector{Type: types.JSON, Layout: vec.Strs, Nulls: v.Nulls, Strs: make([]string, v.Len())}
			var text []byte
			for i := range trimmed.Strs {
				text = appendTrimmed(text[:0], v, i)
				trimmed.Strs[i] = trimmed.Keep(vec.String(text))
			}
		}
		columns[c] = &trimmed
	}
	return columns
}
