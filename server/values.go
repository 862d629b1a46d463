package server

import (
	"strconv"

	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// valueEncoder writes values in the protocol's JSON forms.
type valueEncoder struct {
	knowsPrecision bool
	scratch        []byte
}

// appendFields ends an array that has been begun.
func (e *valueEncoder) appendFields(dst []byte, columns []*vec.Vector, i int) []byte {
	for _, v := range columns {
		dst = append(e.appendValue(dst, v, i), ',')
	}
	return closed(dst, ']')
}

func closed(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func (e *valueEncoder) appendValue(dst []byte, v *vec.Vector, i int) []byte {
	if v.IsNull(i) {
		return append(dst, "null"...)
	}
	switch t := v.Type; t.Kind {
	case types.KindVarchar, types.KindJSON:
		return json.AppendString(dst, v.Strs[i])
	case types.KindTinyInt, types.KindSmallInt, types.KindInteger, types.KindBigInt:
		return scalar.AppendInt(dst, v.Ints[i])
	case types.KindBoolean:
		return strconv.AppendBool(dst, v.Bools[i])
	case types.KindReal, types.KindDouble, types.KindVarbinary:
		return json.AppendValue(dst, v, i)
	case types.KindRow:
		return e.appendFields(append(dst, '['), v.Children, i)
	case types.KindArray:
		dst = append(dst, '[')
		for from, to := v.List(i); from < to; from++ {
			dst = append(e.appendValue(dst, v.Children[0], from), ',')
		}
		return closed(dst, ']')
	case types.KindMap:
		dst = append(dst, '{')
		for from, to := v.List(i); from < to; from++ {
			dst = append(e.appendValue(append(e.appendKey(dst, v.Children[0], from), ':'), v.Children[1], from), ',')
		}
		return closed(dst, '}')
	default:
		if hasPrecision(t) && !e.knowsPrecision && t.Precision != 3 {
			return appendInMillis(dst, v, i)
		}
		return appendQuoted(dst, v, i)
	}
}

func appendQuoted(dst []byte, v *vec.Vector, i int) []byte {
	return append(scalar.AppendText(append(dst, '"'), v, i), '"')
}

func appendInMillis(dst []byte, v *vec.Vector, i int) []byte {
	inMillis := *v
	inMillis.Type = &types.Type{Kind: v.Type.Kind, Precision: 3}
	return appendQuoted(dst, &inMillis, i)
}

// appendKey writes a map's key, which must be a JSON string whatever its type.
func (e *valueEncoder) appendKey(dst []byte, v *vec.Vector, i int) []byte {
	start := len(dst)
	if dst = e.appendValue(dst, v, i); dst[start] == '"' {
		return dst
	}
	e.scratch = append(e.scratch[:0], dst[start:]...)
	return json.AppendString(dst[:start], vec.String(e.scratch))
}
