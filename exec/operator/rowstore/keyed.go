package rowstore

import (
	"encoding/binary"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// AtOnce is the timer of a key that has work waiting, whatever the time.
const AtOnce = operator.NoWatermark

// Keyed gives each key the same number of lists in a Store, and moves them to disk and back with the key.
type Keyed struct {
	*state.Keyed
	Rows Store
	// Extra, if set before use, is more state for each key.
	Extra state.Payload

	lists    int32
	keys     *state.Keys
	picked   []*vec.Vector
	ids, due []int32
	marked   []int32
	isMarked []bool
}

// NewKeyed returns an empty Keyed. If expires is set, the keys of a followed query are subject to state_ttl.
func NewKeyed(env *operator.Env, key []*types.Type, lists int, expires bool) *Keyed {
	k := &Keyed{lists: int32(lists), keys: state.NewKeys(key)}
	k.Keyed = state.NewKeyed(env, key, (*payload)(k), expires)
	return k
}

// List returns the nth list of a key.
func (k *Keyed) List(id int32, n int) int32 { return id*k.lists + int32(n) }

// KeyOf returns the key that a row belongs to.
func (k *Keyed) KeyOf(row ID) int32 { return k.Rows.Row(row).list / k.lists }

// Add returns the id of each row's key, adding those that are new. The result is borrowed until the next Add or Look.
func (k *Keyed) Add(rows *vec.Batch, columns []int) (_ []int32, err error) {
	k.ids, err = k.Insert(k.load(rows, columns), k.ids)
	return k.ids, err
}

// Look is Add, but gives -1 for a key that is new.
func (k *Keyed) Look(rows *vec.Batch, columns []int) (_ []int32, err error) {
	k.ids, err = k.Find(k.load(rows, columns), k.ids)
	return k.ids, err
}

// Hashes returns the hash of each row's key. The result is borrowed until the next Hashes, Add or Look.
func (k *Keyed) Hashes(rows *vec.Batch, columns []int) []uint64 { return k.load(rows, columns).Hashes }

// LastHashes returns the hashes of the keys of the last Add or Look.
func (k *Keyed) LastHashes() []uint64 { return k.keys.Hashes }

func (k *Keyed) load(rows *vec.Batch, columns []int) *state.Keys {
	k.picked = rows.Pick(k.picked, columns)
	k.keys.Load(k.picked, rows.Len)
	return k.keys
}

// DropIfEmpty deletes a key that has no rows. The id may be negative, or that of a key already deleted.
func (k *Keyed) DropIfEmpty(id int32) {
	if id < 0 {
		return
	}
	for n := range int(k.lists) {
		if k.Rows.Len(k.List(id, n)) > 0 {
			return
		}
	}
	if k.Has(id) {
		k.Delete(id)
	}
}

// Wake clears the timers up to and including a time, and visits their keys in order of time.
// A visit may set a later timer. Keys may go back to disk between visits.
func (k *Keyed) Wake(upTo int64, visit func(ids []int32) error) (err error) {
	for k.NextTimer() <= upTo {
		spilled := k.Spilled()
		if k.due, err = k.Due(upTo, k.due); err != nil || len(k.due) == 0 {
			return err
		}
		if err := visit(k.due); err != nil {
			return err
		}
		if spilled && len(k.marked) == 0 {
			if err := k.Fit(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Mark notes that a key has changed, for Settle.
func (k *Keyed) Mark(id int32) {
	if int(id) >= len(k.isMarked) {
		k.isMarked = state.Grown(k.isMarked, k.IDs())
	}
	if !k.isMarked[id] {
		k.isMarked[id], k.marked = true, state.Append(k.marked, id)
	}
}

// TakeMarked returns the marked keys that have not been on disk since, and clears their marks.
// The result is borrowed until the next Mark.
func (k *Keyed) TakeMarked() []int32 {
	ids := k.marked[:0]
	for _, id := range k.marked {
		if k.isMarked[id] {
			k.isMarked[id], ids = false, append(ids, id)
		}
	}
	k.marked = k.marked[:0]
	return ids
}

// Settle visits the keys that were marked, and clears the marks. A key that has been on disk since it was marked has
// lost its timer, and may be visited twice.
func (k *Keyed) Settle(visit func(ids []int32) error) error {
	if err := visit(k.TakeMarked()); err != nil {
		return err
	}
	return k.Wake(AtOnce, visit)
}

// Spill moves keys to disk, which ends the ids of keys and rows.
func (k *Keyed) Spill() error {
	k.marksToTimers()
	return k.Keyed.Spill()
}

// Close drops the rows and releases the files.
func (k *Keyed) Close() error {
	k.Clear()
	return k.Keyed.Close()
}

// Save writes every key.
func (k *Keyed) Save(w *operator.Writer) error {
	k.marksToTimers()
	return k.Keyed.Save(w)
}

func (k *Keyed) marksToTimers() {
	for _, id := range k.TakeMarked() {
		k.SetTimer(id, AtOnce)
	}
}

// payload is a Keyed as its own state.Payload.
type payload Keyed

func (p *payload) Encode(dst []byte, id int32) []byte {
	for l := id * p.lists; l < (id+1)*p.lists; l++ {
		dst = binary.AppendVarint(dst, int64(p.Rows.Len(l)))
		for at := p.Rows.First(l); at != 0; at = p.Rows.Next(at) {
			row := p.Rows.Row(at)
			key, encoded := p.Rows.arena.Record(row.ref)
			dst = Stored{row.Order, row.Count, row.Flags, key, encoded}.Append(dst)
		}
	}
	if p.Extra != nil {
		dst = p.Extra.Encode(dst, id)
	}
	return dst
}

func (p *payload) Decode(id int32, src []byte) (err error) {
	for l := id * p.lists; l < (id+1)*p.lists; l++ {
		if src, err = ReadList(src, func(stored Stored) { p.Rows.insertStored(l, &stored) }); err != nil {
			return err
		}
	}
	if p.Extra != nil {
		return p.Extra.Decode(id, src)
	}
	return nil
}

func (p *payload) Free(id int32) {
	for l := id * p.lists; l < (id+1)*p.lists; l++ {
		p.Rows.Clear(l)
	}
	if int(id) < len(p.isMarked) {
		p.isMarked[id] = false
	}
	if p.Extra != nil {
		p.Extra.Free(id)
	}
}

func (p *payload) Clear() {
	p.Rows, p.marked, p.isMarked = Store{}, nil, nil
	if p.Extra != nil {
		p.Extra.Clear()
	}
}

func (p *payload) Memory() int64 {
	total := p.Rows.Memory() + int64(4*cap(p.marked)+cap(p.isMarked))
	if p.Extra != nil {
		total += p.Extra.Memory()
	}
	return total
}
