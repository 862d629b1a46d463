// Package entry parses Pulsar's stored form of a message or a batch of messages.
// The bytes are the same whether they come from a broker or from a bookie.
package entry

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

const (
	magicChecksum       = 0x0e01
	magicBrokerMetadata = 0x0e02

	// NoSchemaVersion is the SchemaVersion of a message that names none.
	NoSchemaVersion = -1

	// maxBatchSize bounds the rows that one entry can claim to hold.
	maxBatchSize = 1 << 22
)

// Field numbers of MessageMetadata.
const (
	fieldProducerName     = 1
	fieldSequenceID       = 2
	fieldPublishTime      = 3
	fieldProperties       = 4
	fieldKey              = 6
	fieldCompression      = 8
	fieldUncompressedSize = 9
	fieldBatchSize        = 11
	fieldEventTime        = 12
	fieldEncryptionKeys   = 13
	fieldEncryptionParam  = 15
	fieldSchemaVersion    = 16
	fieldKeyBase64        = 17
	fieldMarkerType       = 20
	fieldTransactionLow   = 22
	fieldTransactionHigh  = 23
	fieldHighestSequence  = 24
	fieldNullValue        = 25
	fieldUUID             = 26
	fieldChunks           = 27
	fieldJoinedSize       = 28
	fieldChunkID          = 29
	fieldNullKey          = 30
)

var (
	errTruncated = errors.New("the entry is truncated")
	errChecksum  = errors.New("the entry does not match its checksum")
	errMetadata  = errors.New("the entry's metadata is malformed")
)

// Entry is one stored entry. Its slices point into the bytes that were parsed.
type Entry struct {
	ID ID
	// Err says why the entry cannot be read. Payload then holds what there is of it.
	Err     error
	Payload []byte // as stored: perhaps compressed, encrypted, or one chunk of many
	Stored  int    // the size of the whole entry

	Producer      []byte
	PublishTime   int64 // milliseconds, by the producer's clock
	SchemaVersion int64
	// Count is the number of messages: the size of a batch, otherwise 1.
	Count int
	// Chunks is above 1 if the entry is part ChunkID of a message that was too large for one.
	Chunks, ChunkID int32

	Batched       bool
	Marker        bool // written by the broker for its own use; holds no message
	Transactional bool
	Encrypted     bool

	compression      codec
	uncompressedSize int
	header           Header // of the only message, if not Batched
}

// Parse reads an entry's metadata and checks its checksum. Failure is recorded in Err.
func (e *Entry) Parse(id ID, data []byte) { e.parse(id, data, true) }

// ParseIntact is Parse for bytes that have just passed a bookie's digest. That covers them from when the broker checked
// the checksum, so there is no need to go over them again.
func (e *Entry) ParseIntact(id ID, data []byte) { e.parse(id, data, false) }

func (e *Entry) parse(id ID, data []byte, check bool) {
	*e = Entry{ID: id, Payload: data, Stored: len(data), Count: 1, SchemaVersion: NoSchemaVersion}
	data = skipBrokerMetadata(data)
	damaged := false
	if len(data) >= 6 && binary.BigEndian.Uint16(data) == magicChecksum {
		damaged = check && binary.BigEndian.Uint32(data[2:]) != crc32.Checksum(data[6:], crc32.MakeTable(crc32.Castagnoli))
		data = data[6:]
	}
	metadata, payload, ok := cutSized(data)
	switch {
	case damaged:
		e.Err = errChecksum
	case !ok:
		e.Err = errTruncated
	case !e.parseMetadata(metadata):
		*e = Entry{ID: id, Payload: e.Payload, Stored: e.Stored, Count: 1, SchemaVersion: NoSchemaVersion, Err: errMetadata}
	default:
		e.Payload = payload
	}
}

func (e *Entry) parseMetadata(metadata []byte) bool {
	h := &e.header
	h.metadata, h.propertiesField = metadata, fieldProperties
	nullKey := false
	f := wire.Read(metadata)
	for f.Next() {
		switch f.Number {
		case fieldProducerName:
			e.Producer = f.Bytes
		case fieldSequenceID:
			h.SequenceID = int64(f.Value)
		case fieldPublishTime:
			e.PublishTime = int64(f.Value)
		case fieldKey:
			h.Key = f.Bytes
		case fieldCompression:
			e.compression = codec(f.Value)
		case fieldUncompressedSize:
			e.uncompressedSize = int(min(f.Value, MaxSize+1))
		case fieldBatchSize:
			e.Batched, e.Count = true, int(min(f.Value, maxBatchSize+1))
		case fieldEventTime:
			h.EventTime = int64(f.Value)
		case fieldEncryptionKeys:
			e.Encrypted = true
		case fieldSchemaVersion:
			if len(f.Bytes) == 8 {
				e.SchemaVersion = max(int64(binary.BigEndian.Uint64(f.Bytes)), NoSchemaVersion)
			}
		case fieldKeyBase64:
			h.KeyIsBase64 = f.Value != 0
		case fieldMarkerType:
			e.Marker = true
		case fieldTransactionLow, fieldTransactionHigh:
			e.Transactional = true
		case fieldNullValue:
			h.NullValue = f.Value != 0
		case fieldChunks:
			e.Chunks = int32(f.Value)
		case fieldChunkID:
			e.ChunkID = int32(f.Value)
		case fieldNullKey:
			nullKey = f.Value != 0
		}
	}
	if nullKey {
		h.Key = nil
	}
	return f.Err() == nil && e.Count <= maxBatchSize
}

// SequenceID returns the producer's number for the entry's first message.
func (e *Entry) SequenceID() int64 { return e.header.SequenceID }

// FromJavaClient reports whether the entry has the marks of a Java producer with a schema. The Go client names
// no schema version outside a batch, and gives a batch no highest sequence id.
func (e *Entry) FromJavaClient() bool {
	_, hasHighest := wire.Message(e.header.metadata).Lookup(fieldHighestSequence)
	return e.SchemaVersion != NoSchemaVersion && (hasHighest || !e.Batched)
}

// Size returns about how many bytes the entry's messages take once they are decompressed.
func (e *Entry) Size() int { return max(e.uncompressedSize, len(e.Payload)) }

// skipBrokerMetadata drops the prefix that a bookie returns and a broker usually strips.
func skipBrokerMetadata(data []byte) []byte {
	if len(data) < 2 || binary.BigEndian.Uint16(data) != magicBrokerMetadata {
		return data
	}
	_, rest, _ := cutSized(data[2:])
	return rest
}

// cutSized splits off a field that is prefixed with its 32-bit length.
func cutSized(data []byte) (field, rest []byte, ok bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	size := uint64(binary.BigEndian.Uint32(data))
	if size > uint64(len(data)-4) {
		return nil, nil, false
	}
	return data[4 : 4+size], data[4+size:], true
}
