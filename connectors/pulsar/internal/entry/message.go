package entry

import (
	"errors"
	"iter"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

// Field numbers of SingleMessageMetadata.
const (
	memberProperties   = 1
	memberKey          = 2
	memberPayloadSize  = 3
	memberCompactedOut = 4
	memberEventTime    = 5
	memberKeyBase64    = 6
	memberSequenceID   = 8
	memberNullValue    = 9
	memberNullKey      = 10
)

var errBatch = errors.New("the batch is malformed")

// Header is the metadata that each message of a batch has for itself.
type Header struct {
	Key         []byte // nil if there is none
	EventTime   int64  // milliseconds; 0 if unset
	SequenceID  int64
	KeyIsBase64 bool
	NullValue   bool

	propertiesField uint8
	metadata        []byte
}

// Properties yields the message's properties in the order in which they were written.
func (h *Header) Properties() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for f := wire.Read(h.metadata); f.Next(); {
			if pair := wire.Message(f.Bytes); f.Number == int(h.propertiesField) && !yield(pair.Field(1), pair.Field(2)) {
				return
			}
		}
	}
}

// Messages iterates over the messages of an entry, leaving out those that compaction removed.
type Messages struct {
	Header
	Index   int // within the batch; 0 if there is none
	Payload []byte
	// Err says why the message cannot be read. Payload then holds the unread bytes of the entry.
	Err error

	entry *Entry
	rest  []byte
	// touched keeps the compiler from leaving out the reads of warm.
	touched byte
}

// Reset starts on an entry whose payload, as Unpacker.Unpack returned it, is body.
func (m *Messages) Reset(e *Entry, body []byte, err error) {
	m.entry, m.rest, m.Index, m.Err = e, body, -1, err
	if e.Batched && e.compression == codecNone && len(body) <= maxWarmed {
		m.touched = warm(body)
	}
}

// maxWarmed is about what a core's cache holds.
const maxWarmed = 512 << 10

// warm brings data into the cache. Each member of a batch is found from the one before, so a walk through cold
// memory would wait for them one at a time, where these reads overlap.
func warm(data []byte) (sum byte) {
	const cacheLine = 64
	for i := 0; i < len(data); i += cacheLine {
		sum += data[i]
	}
	return sum
}

// Next moves to the next message, and reports whether there is one. An entry that cannot
// be read still gives as many messages as it claims to hold, each with Err set.
func (m *Messages) Next() bool {
	for m.Index++; m.Index < m.entry.Count; m.Index++ {
		if !m.entry.Batched {
			m.Header, m.Payload = m.entry.header, m.rest
			return true
		}
		m.Header = Header{SequenceID: m.entry.header.SequenceID + int64(m.Index), propertiesField: memberProperties}
		if m.Err != nil || m.parseMember() {
			if m.Err != nil {
				m.Payload, m.rest = m.rest, nil
			}
			return true
		}
	}
	return false
}

// parseMember reads the next member of the batch, and reports whether compaction kept it.
func (m *Messages) parseMember() (kept bool) {
	metadata, rest, ok := cutSized(m.rest)
	var size uint64
	nullKey, compactedOut := false, false
	f := wire.Read(metadata)
	for f.Next() {
		switch f.Number {
		case memberPayloadSize:
			size = f.Value
		case memberSequenceID:
			m.SequenceID = int64(f.Value)
		case memberKey:
			m.Key = f.Bytes
		case memberEventTime:
			m.EventTime = int64(f.Value)
		case memberKeyBase64:
			m.KeyIsBase64 = f.Value != 0
		case memberNullValue:
			m.NullValue = f.Value != 0
		case memberNullKey:
			nullKey = f.Value != 0
		case memberCompactedOut:
			compactedOut = f.Value != 0
		}
	}
	if !ok || f.Err() != nil || size > uint64(len(rest)) {
		m.Err = errBatch
		return true
	}
	if nullKey {
		m.Key = nil
	}
	m.metadata, m.Payload, m.rest = metadata, rest[:size], rest[size:]
	return !compactedOut
}
