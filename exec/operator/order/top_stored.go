package order

import (
	"encoding/binary"
	"slices"

	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/internal/vec"
)

// shortPayload is a shortTop as a state.Payload. It has the form of a topN's two lists and its count of emitted rows.
type shortPayload shortTop

func (p *shortPayload) Encode(dst []byte, id int32) []byte {
	t, seen := (*shortTop)(p), 0
	appendRow := func(order int64, ref rowstore.Ref) {
		stored := rowstore.Stored{Order: order}
		if stored.Key, stored.Row = t.arena.Record(ref &^ unseen); len(stored.Key) == 0 {
			stored.Key = t.keyOfEncoded(stored.Row)
		}
		if ref&unseen == 0 {
			seen++
			stored.Count = t.shownAs(seen)
		}
		dst = stored.Append(dst)
	}
	rungs, displaced := t.rungsOf(id), t.displacedOf(nil, id, false)
	dst = binary.AppendVarint(dst, int64(len(rungs)))
	for _, r := range rungs {
		appendRow(prefixOf(r.merit), r.ref)
	}
	dst = binary.AppendVarint(dst, int64(len(displaced)))
	for n, ref := range displaced {
		appendRow(int64(n), ref) // only their order matters now
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(seen))
}

func (p *shortPayload) Decode(id int32, src []byte) error {
	t, overflows := (*shortTop)(p), false
	t.grow(int(id) + 1)
	src, err := rowstore.ReadList(src, func(stored rowstore.Stored) {
		ref := t.arena.Add(stored.Key, stored.Row)
		if stored.Count == 0 {
			ref |= unseen
		}
		if at := len(t.rungsOf(id)); at < t.height {
			t.insert(id, at, rung{meritOf(stored.Order), ref})
		} else {
			overflows = true
		}
	})
	if err != nil || overflows {
		return vec.ErrCorrupt
	}
	var displaced []rowstore.Ref
	_, err = rowstore.ReadList(src, func(stored rowstore.Stored) { displaced = append(displaced, t.arena.Add(stored.Key, stored.Row)) })
	for _, ref := range slices.Backward(displaced) {
		t.displace(id, ref)
	}
	return err
}

func (p *shortPayload) Free(id int32) {
	t := (*shortTop)(p)
	for _, r := range t.rungsOf(id) {
		t.arena.Free(r.ref &^ unseen)
	}
	for _, ref := range t.displacedOf(nil, id, true) {
		t.arena.Free(ref)
	}
	t.empty(id)
}

func (p *shortPayload) Clear() {
	p.ladders, p.arena, p.displaced, p.firstDisplaced = ladders{height: p.height}, rowstore.Arena{}, nil, nil
}

func (p *shortPayload) Memory() int64 {
	return p.arena.Memory() + p.memory() + int64(16*cap(p.displaced)+4*cap(p.firstDisplaced))
}
