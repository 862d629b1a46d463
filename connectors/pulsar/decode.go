package pulsar

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/vec"
)

// needs says how deep into an entry a scan must look.
type needs uint8

const (
	needEntries  needs = iota // only what a batch's messages share, so nothing is decompressed
	needHeaders               // each message's key, properties and the like
	needPayloads              // each message's bytes
	needValues                // what the schema makes of them
)

func needsOf(p *format.Projection, compacted bool) needs {
	wants := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return p.Internal(name) >= 0 })
	}
	switch {
	case len(p.Selected) > 0 || wants(catalog.ColError):
		return needValues
	case wants(catalog.ColRaw, catalog.ColSize, catalog.ColTombstone):
		return needPayloads
	case compacted || wants(catalog.ColKey, catalog.ColProperties, catalog.ColEventTime, catalog.ColSequenceID):
		return needHeaders
	}
	return needEntries
}

// payload is a chunk's entries. It implements catalog.Payload.
type payload struct {
	scan      *scan
	partition *partition
	block     *block
	entries   []entry.Entry
	skip      int   // messages to leave out of the first entry
	runs      []run // empty unless values are needed
	unpacker  *entry.Unpacker
	released  chan struct{} // if not nil, Release closes it
}

// run gives the format of a payload's entries from a position on.
type run struct {
	at     int
	format *payloadFormat
}

var unpackers = sync.Pool{New: func() any { return new(entry.Unpacker) }}

// Decode implements catalog.Payload.
func (p *payload) Decode(out *catalog.Decoded) error {
	d, ok := p.scan.decoders.Get().(*decoder)
	if !ok {
		d = newDecoder(p.scan)
	}
	p.unpacker = unpackers.Get().(*entry.Unpacker)
	p.unpacker.Keys = p.scan.cluster.keys
	d.decode(p, out)
	p.scan.decoders.Put(d)
	return nil
}

// Release implements catalog.Payload.
func (p *payload) Release() {
	if p.unpacker != nil {
		p.unpacker.Reset()
		unpackers.Put(p.unpacker)
	}
	if p.block.release(); p.released != nil {
		close(p.released)
	}
}

// decoder turns payloads into rows. One worker has it at a time.
type decoder struct {
	scan     *scan
	rows     *format.Rows
	metadata []metadataColumn
	compiled map[*payloadFormat]compiled
	current  compiled
	messages entry.Messages

	// To name a bad row: the first row of each entry, and each row's index in its batch.
	firstRows []int
	indexes   []int32
}

// compiled is a format with its decoder for the scan's columns.
type compiled struct {
	payloadFormat
	decoder format.Decoder
}

// noValues is the decoder of a scan that wants none.
type noValues struct{}

func (noValues) Decode([][]byte, []*vec.Vector, func(int, error)) {}

// errUnopened stands in for the messages of a batch that the scan has no need to open.
var errUnopened = errors.New("the batch was not opened")

func newDecoder(n *scan) *decoder {
	return &decoder{
		scan: n, rows: n.projection.NewRows(), metadata: metadataColumns(n.projection),
		compiled: map[*payloadFormat]compiled{}, current: compiled{decoder: noValues{}},
	}
}

func (d *decoder) decode(p *payload, out *catalog.Decoded) {
	d.rows.Begin(out)
	d.rows.Use(d.current.decoder)
	d.firstRows, d.indexes = d.firstRows[:0], d.indexes[:0]
	runs, skip := p.runs, p.skip
	for i := range p.entries {
		if len(runs) > 0 && runs[0].at == i {
			d.use(runs[0].format)
			runs = runs[1:]
		}
		d.firstRows = append(d.firstRows, len(d.indexes))
		d.decodeEntry(p, &p.entries[i], skip, out.Rows.Cols)
		skip = 0
	}
	d.rows.Finish(func(row int) string {
		id := p.entries[sort.SearchInts(d.firstRows, row+1)-1].ID
		return catalog.MessageID{Ledger: id.Ledger, Entry: id.Entry, Index: int64(d.indexes[row])}.String()
	})
}

func (d *decoder) use(f *payloadFormat) {
	c, known := d.compiled[f]
	if !known {
		if c.payloadFormat = *f; c.err == nil {
			c.decoder, c.err = f.codec.NewDecoder(d.scan.projection.Selected)
		}
		d.compiled[f] = c
	}
	d.current = c
	d.rows.Use(c.decoder)
}

func (d *decoder) decodeEntry(p *payload, e *entry.Entry, skip int, cols []*vec.Vector) {
	m, needs := &d.messages, d.scan.needs
	if e.Err == nil && (needs == needEntries || needs == needHeaders && !e.Batched) {
		m.Reset(e, nil, errUnopened)
	} else {
		body, err := p.unpacker.Unpack(e)
		m.Reset(e, body, err)
	}
	plain := d.current.err == nil && !d.current.separateKey
	for m.Next() {
		if m.Index < skip {
			continue
		}
		d.indexes = append(d.indexes, int32(m.Index))
		if plain && m.Err == nil && len(m.Payload) > 0 && !m.NullValue {
			d.rows.Append(m.Payload)
		} else {
			d.appendUnusual(m)
		}
		for _, column := range d.metadata {
			column.fill(cols[column.out], p.partition, e, m)
		}
	}
}

// unread is the payload of a message whose bytes the scan does not need.
var unread = []byte{0}

func (d *decoder) appendUnusual(m *entry.Messages) {
	raw := m.Payload
	if m.NullValue {
		raw = nil
	}
	switch f := &d.current; {
	case m.Err == errUnopened: //nolint:errorlint // It is never wrapped, and this runs for each row.
		d.rows.Append(unread)
	case m.Err != nil:
		d.rows.AppendBad(raw, m.Err)
	case f.err != nil && len(raw) > 0:
		d.rows.AppendBad(raw, f.err)
	case f.err == nil && f.separateKey:
		if len(raw) == 0 {
			raw = nil
		}
		d.rows.AppendAs(raw, appendSized(appendSized(nil, keyBytes(&m.Header)), raw))
	case f.err == nil && f.emptyIsValue && raw != nil:
		d.rows.AppendAs(raw, raw)
	default:
		d.rows.Append(raw)
	}
}

// keyBytes returns a message's key as the producer gave it, or nil if it has none.
func keyBytes(h *entry.Header) []byte {
	if h.KeyIsBase64 && h.Key != nil {
		if key, err := base64.StdEncoding.AppendDecode([]byte{}, h.Key); err == nil {
			return key
		}
	}
	return h.Key
}

// appendSized adds one side of a key-value pair in its inline form, where the length of a null is -1.
func appendSized(pair, side []byte) []byte {
	if side == nil {
		return binary.BigEndian.AppendUint32(pair, math.MaxUint32)
	}
	return append(binary.BigEndian.AppendUint32(pair, uint32(len(side))), side...)
}
