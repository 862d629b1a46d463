package protobuf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxDepth bounds the nesting of a recursive value.
const maxDepth = 1000

type decoder struct {
	root    *plan
	outputs []int
	// problem is the first value of the current payload that could not be read.
	problem error
	keys    map[mapKey]int32
}

var errMalformed = fmt.Errorf("%w protobuf: the payload is cut short or does not match the schema", format.ErrMalformed)

func (d *decoder) Decode(payloads [][]byte, cols []*vec.Vector, fail func(int, error)) {
	base := 0
	if len(d.outputs) > 0 {
		base = cols[d.outputs[0]].Len()
	}
	for i, payload := range payloads {
		if !d.message(d.root, payload, cols) {
			format.NullRow(cols, d.outputs, base+i)
			d.problem = errMalformed
		}
		if d.problem != nil {
			fail(i, d.problem)
			d.problem = nil
		}
	}
}

// message appends the selected fields of a message to cols, and reports whether it is well formed.
func (d *decoder) message(p *plan, b []byte, cols []*vec.Vector) bool {
	if !p.scan(b) {
		return false
	}
	for _, s := range p.selected {
		v, present := s.last, s.seen == p.serial
		if !present {
			v = s.unset
		}
		ok := true
		switch {
		case s.repeated:
			ok = d.list(s, present, cols[s.out])
		case !present && s.nullIfNone:
			for _, out := range s.outputs {
				cols[out].AppendNull()
			}
		case s.out < 0:
			ok = d.message(s.inner, v.bytes, cols)
		default:
			ok = d.append(s, v, cols[s.out])
		}
		if !ok {
			return false
		}
	}
	return true
}

func (d *decoder) list(s *slot, present bool, list *vec.Vector) bool {
	if !present {
		s.all = s.all[:0]
	}
	for _, o := range s.all {
		switch {
		case s.field.shape == asEntry:
			if !d.message(s.inner, o.bytes, list.Children) || list.Children[0].IsNull(list.Children[0].Len()-1) {
				return false
			}
		case !o.packed:
			if !d.append(s, o.value, list.Children[0]) {
				return false
			}
		default:
			for b := o.bytes; len(b) > 0; {
				v, length := consume(b, 0, s.wire)
				if length < 0 {
					return false
				}
				d.append(s, v, list.Children[0])
				b = b[length:]
			}
		}
	}
	if list.Type.Kind == types.KindMap && len(s.all) > 1 {
		d.keepLastOfEachKey(list)
	}
	list.EndList()
	return true
}

// append appends one value, and reports whether it is well formed.
func (d *decoder) append(s *slot, v value, col *vec.Vector) bool {
	switch s.kind {
	case protoreflect.BoolKind:
		col.AppendBool(v.number != 0)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		col.AppendInt(int64(int32(v.number)))
	case protoreflect.Sint32Kind:
		col.AppendInt(protowire.DecodeZigZag(v.number & math.MaxUint32))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		col.AppendInt(int64(uint32(v.number)))
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		col.AppendInt(int64(v.number))
	case protoreflect.Sint64Kind:
		col.AppendInt(protowire.DecodeZigZag(v.number))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		col.AppendWide(int128.Int{Lo: v.number})
	case protoreflect.FloatKind:
		col.AppendFloat(float64(math.Float32frombits(uint32(v.number))))
	case protoreflect.DoubleKind:
		col.AppendFloat(math.Float64frombits(v.number))
	case protoreflect.EnumKind:
		if symbol, known := s.symbols[int32(v.number)]; known {
			col.AppendRef(symbol)
		} else {
			col.AppendRef(strconv.Itoa(int(int32(v.number))))
		}
	case protoreflect.StringKind, protoreflect.BytesKind:
		if s.kind == protoreflect.StringKind && !utf8.Valid(v.bytes) {
			d.unreadable(s, col, format.ErrNotUTF8)
		} else {
			col.AppendRef(vec.String(v.bytes))
		}
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return d.appendMessage(s, v.bytes, col)
	}
	return true
}

func (d *decoder) unreadable(s *slot, col *vec.Vector, reason error) {
	col.AppendNull()
	if d.problem == nil {
		d.problem = fmt.Errorf("%s: %w", s.path, reason)
	}
}

func (d *decoder) appendMessage(s *slot, b []byte, col *vec.Vector) bool {
	var err error
	switch s.field.shape {
	case asJSON:
		err = appendJSON(col, s.field.Message(), b)
	case asWrapped:
		return d.message(s.inner, b, []*vec.Vector{col})
	case asTimestamp, asDuration:
		if !s.inner.scan(b) {
			return false
		}
		var parts [2]int64
		for i, part := range s.inner.selected {
			if part.seen == s.inner.serial {
				parts[i] = int64(part.last.number)
			}
		}
		if seconds, nanos := parts[0], int64(int32(parts[1])); s.field.shape == asTimestamp {
			err = format.AppendUnix(col, seconds, nanos)
		} else if total, _ := int128.Product(seconds, 1e9).Add(int128.From(nanos)); total.Fits(col.Type.Precision) {
			col.AppendWide(total)
		} else {
			err = format.ErrOutOfRange
		}
	default:
		return d.message(s.inner, b, col.Children)
	}
	if err != nil {
		d.unreadable(s, col, err)
	}
	return true
}

// appendJSON appends a message that no SQL type describes, in protobuf's own JSON form.
func appendJSON(col *vec.Vector, descriptor protoreflect.MessageDescriptor, b []byte) (err error) {
	// The library panics on some malformed input, such as a map entry that repeats its key with another wire type.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("malformed %s", descriptor.FullName())
		}
	}()
	message := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{RecursionLimit: maxDepth, AllowPartial: true}).Unmarshal(b, message); err != nil {
		return err
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true, AllowPartial: true}.Marshal(message)
	if err != nil {
		return err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return err
	}
	col.AppendRef(vec.String(compact.Bytes()))
	return nil
}

// mapKey is a key of any type that a protobuf map allows.
type mapKey struct {
	number int64
	text   string
}

// keepLastOfEachKey removes, from the entries of the map being appended, those that a later one replaces.
func (d *decoder) keepLastOfEachKey(list *vec.Vector) {
	keys, first := list.Children[0], int(list.Offsets[list.Len()])
	key := func(i int) mapKey {
		switch keys.Layout {
		case vec.Strs:
			return mapKey{text: keys.Strs[i]}
		case vec.Wides:
			return mapKey{number: int64(keys.Wides[i].Lo)}
		case vec.Bools:
			return mapKey{number: int64(protowire.EncodeBool(keys.Bools[i]))}
		default:
			return mapKey{number: keys.Ints[i]}
		}
	}
	// Clearing a map takes as long as the most it has held.
	if d.keys == nil || len(d.keys) > 256 {
		d.keys = map[mapKey]int32{}
	}
	clear(d.keys)
	for i := first; i < keys.Len(); i++ {
		d.keys[key(i)] = int32(i)
	}
	if len(d.keys) == keys.Len()-first {
		return
	}
	var kept []int32
	for i := first; i < keys.Len(); i++ {
		if d.keys[key(i)] == int32(i) {
			kept = append(kept, int32(i))
		}
	}
	for _, child := range list.Children {
		entries := vec.New(child.Type)
		entries.RefRows(child, kept)
		child.Truncate(first)
		child.RefRange(entries, 0, len(kept))
	}
}
