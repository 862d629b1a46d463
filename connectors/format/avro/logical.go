package avro

import (
	"encoding/binary"
	"errors"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// readSized reads a bytes, fixed or string as its column's type.
func (d *decoder) readSized(o *op, v *vec.Vector, b []byte, at int) int {
	var content []byte
	switch {
	case o.node.Type != "fixed":
		if content, at = sized(b, at); at == broken {
			return broken
		}
	case o.size > len(b)-at:
		return broken
	default:
		content, at = b[at:at+o.size], at+o.size
	}
	var err error
	switch v.Type.Kind {
	case types.KindDecimal:
		err = format.AppendDecimal(v, content)
	case types.KindUUID:
		err = appendUUID(v, content, o.node.Type == "string")
	case types.KindVarchar:
		err = appendDecimalText(v, content, o.node)
	case types.KindBigInt: // a part of a duration
		v.AppendInt(int64(binary.LittleEndian.Uint32(content)))
	default:
		v.AppendRef(vec.String(content))
	}
	if err != nil {
		d.unreadable(o, v, err)
	}
	return at
}

// appendDecimalText appends the digits of a decimal that no DECIMAL holds.
func appendDecimalText(v *vec.Vector, content []byte, n *node) error {
	scale := int64(n.Scale)
	if n.LogicalType == "big-decimal" {
		unscaled, at := sized(content, 0)
		if scale, at = varint(content, at); at != len(content) {
			return errors.New("the value is not a big-decimal")
		}
		content = unscaled
	}
	return format.AppendDecimalText(v, content, scale)
}

func appendUUID(v *vec.Vector, content []byte, isText bool) error {
	id, ok := int128.FromBytes(content)
	if isText {
		id, ok = scalar.ParseUUID(vec.String(content))
	}
	if !ok {
		return errors.New("the text is not a UUID")
	}
	v.AppendWide(id)
	return nil
}
