// Package wire reads and writes the protobuf fields of Pulsar's and BookKeeper's protocols.
// Reading allocates nothing, which generated code cannot offer for per-message metadata.
package wire

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrMalformed reports bytes that are not a protobuf message.
var ErrMalformed = errors.New("malformed protobuf")

// Fields iterates over the fields of an encoded message.
type Fields struct {
	Number int    // of the current field
	Value  uint64 // its value, if it is a varint; otherwise 0
	Bytes  []byte // its value, if it is length-delimited; otherwise nil

	data      []byte
	offset    int
	malformed bool
}

// Read returns an iterator positioned before the first field of data.
func Read(data []byte) Fields { return Fields{data: data} }

// Next moves to the next field, and reports whether there is one.
func (f *Fields) Next() bool {
	if f.offset >= len(f.data) {
		return false
	}
	tag := uint64(f.data[f.offset])
	if tag < 0x80 {
		f.offset++
	} else {
		tag = f.varint()
	}
	f.Number, f.Value, f.Bytes = int(tag>>3), 0, nil
	switch kind := protowire.Type(tag & 7); kind {
	case protowire.VarintType:
		f.Value = f.varint()
	case protowire.BytesType:
		f.Bytes = f.take(f.varint())
	case protowire.Fixed32Type:
		f.take(4)
	case protowire.Fixed64Type:
		f.take(8)
	default:
		f.fail()
	}
	return !f.malformed
}

// Err returns ErrMalformed if Next stopped before the end of the message.
func (f *Fields) Err() error {
	if f.malformed {
		return ErrMalformed
	}
	return nil
}

func (f *Fields) varint() uint64 {
	var value uint64
	for i, shift := f.offset, 0; i < len(f.data) && shift < 64; i, shift = i+1, shift+7 {
		value |= uint64(f.data[i]&0x7f) << shift
		if f.data[i] < 0x80 {
			f.offset = i + 1
			return value
		}
	}
	f.malformed = true
	return 0
}

func (f *Fields) take(n uint64) []byte {
	if n > uint64(len(f.data)-f.offset) {
		f.fail()
		return nil
	}
	f.offset += int(n)
	return f.data[f.offset-int(n) : f.offset]
}

func (f *Fields) fail() { f.malformed, f.offset = true, len(f.data) }

// Message is an encoded message. Its getters give the zero value for a field that is absent;
// its builders append a field and return the longer message.
type Message []byte

// Lookup returns the first field with the given number.
func (m Message) Lookup(number int) (Fields, bool) {
	for f := Read(m); f.Next(); {
		if f.Number == number {
			return f, true
		}
	}
	return Fields{}, false
}

// Int returns a varint field.
func (m Message) Int(number int) int64 {
	f, _ := m.Lookup(number)
	return int64(f.Value)
}

// Field returns a length-delimited field: bytes, a string or a nested message.
func (m Message) Field(number int) Message {
	f, _ := m.Lookup(number)
	return f.Bytes
}

// Text returns a string field.
func (m Message) Text(number int) string { return string(m.Field(number)) }

// WithInt appends a varint field.
func (m Message) WithInt(number int, value int64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, protowire.Number(number), protowire.VarintType), uint64(value))
}

// WithBool appends a boolean field.
func (m Message) WithBool(number int, value bool) Message {
	return m.WithInt(number, int64(protowire.EncodeBool(value)))
}

// WithField appends bytes or a nested message.
func (m Message) WithField(number int, value []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, protowire.Number(number), protowire.BytesType), value)
}

// WithText appends a string field.
func (m Message) WithText(number int, value string) Message {
	return m.WithField(number, []byte(value))
}
