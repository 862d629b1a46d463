package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Payload is an operator's own state for each key of a Keyed, indexed by id.
type Payload interface {
	// Encode appends a key's state to dst. The form is stored in checkpoints.
	Encode(dst []byte, id int32) []byte
	// Decode gives what Encode wrote to an id that has no state, and may be above all earlier ids. src is borrowed.
	Decode(id int32, src []byte) error
	// Free drops the state of a key that is being deleted or has expired.
	Free(id int32)
	// Clear drops the state of every key and gives back its memory.
	Clear()
	// Memory returns the bytes held.
	Memory() int64
}

// Warmer is a Payload whose state is scattered over memory.
type Warmer interface {
	// Warm brings the state of a few hundred keys into the processor's cache, before they are encoded.
	Warm(ids []int32)
}

// Keyed is a Table whose keys have state and a timer. Spill moves them to disk, from where each comes back, under a new
// id, when it is looked up or its timer is due. The methods that come from Table see only the keys in memory.
type Keyed struct {
	*Table
	env     *operator.Env
	payload Payload
	timers  timers
	cold    *coldStore

	// ttl and the times are in microseconds. written holds, by id, when a key was last inserted.
	ttl        int64
	written    []int64
	nextExpiry int64

	rebound

	key     *vec.Batch
	loaded  *Keys
	missing []uint64
	record  []byte
}

// rebound notices that spilling is futile because the state is a few large keys, all in use.
type rebound struct {
	// spilled is the bytes of the last spill, and returned those that came back in the first lookups after it.
	spilled, returned, lookups int
	// heldBefore is the memory held at the last spill.
	heldBefore int64
}

const (
	reboundLookups  = 4
	minReboundBytes = 256 << 10
)

// isFutile reports whether the last spill came straight back, and state has not doubled since.
func (r *rebound) isFutile(held int64) bool {
	return r.spilled > minReboundBytes && r.returned > r.spilled/2 && held < 2*r.heldBefore
}

// NewKeyed returns an empty Keyed. If expires is set, the keys of a followed query are subject to state_ttl.
func NewKeyed(env *operator.Env, columns []*types.Type, payload Payload, expires bool) *Keyed {
	k := &Keyed{
		Table: NewTable(columns), env: env, payload: payload, nextExpiry: operator.EndOfTime,
		cold: newColdStore(env), key: vec.NewBatch(columns), loaded: NewKeys(columns),
	}
	if expires && env.Follow {
		k.ttl = env.Settings.StateTTL.Microseconds()
	}
	return k
}

// Spilled reports whether any key is on disk. While none is, the embedded Table's Find may be used.
func (k *Keyed) Spilled() bool { return k.cold.keys > 0 }

// Insert is Table.Insert for keys in memory or on disk. It restarts their time to live.
func (k *Keyed) Insert(keys *Keys, ids []int32) ([]int32, error) {
	ids, err := k.fault(keys, ids)
	if err != nil {
		return ids, err
	}
	ids = k.Table.Insert(keys, ids)
	k.Touch(ids)
	return ids, nil
}

// Find is Table.Find for keys in memory or on disk.
func (k *Keyed) Find(keys *Keys, ids []int32) ([]int32, error) {
	ids, err := k.fault(keys, ids)
	return k.Table.Find(keys, ids), err
}

// Touch restarts the time to live of keys. Call it for those added with InsertRow.
func (k *Keyed) Touch(ids []int32) {
	if k.ttl == 0 {
		return
	}
	now := k.env.Clock.Now().UnixMicro()
	k.written, k.nextExpiry = Grown(k.written, k.IDs()), min(k.nextExpiry, now+k.ttl)
	for _, id := range ids {
		k.written[id] = now
	}
}

// coldHash places a key on disk. Keys come back in this order, which must not be that of the table's slots, or they
// would all crowd into one run.
func coldHash(hash uint64) uint64 { return fold(hash) }

// fault brings back those of the keys that are on disk, using ids as scratch space.
func (k *Keyed) fault(keys *Keys, ids []int32) ([]int32, error) {
	if !k.Spilled() {
		return ids, nil
	}
	k.lookups++
	ids, k.missing = k.Table.Find(keys, ids), k.missing[:0]
	for row, id := range ids {
		if id < 0 {
			k.missing = append(k.missing, coldHash(keys.Hashes[row]))
		}
	}
	return ids, k.bringBack(k.missing)
}

func (k *Keyed) bringBack(hashes []uint64) error {
	return k.cold.take(hashes, func(record []byte) error {
		if k.lookups <= reboundLookups && k.lookups > 0 {
			k.returned += len(record)
		}
		return k.load(record)
	})
}

// Delete removes a key with its timer, and frees its payload.
func (k *Keyed) Delete(id int32) {
	k.payload.Free(id)
	k.timers.set(id, operator.EndOfTime)
	k.Table.Delete(id)
}

// SetTimer replaces a key's timer. operator.EndOfTime is no timer.
func (k *Keyed) SetTimer(id int32, time int64) { k.timers.set(id, time) }

// WakeBy makes a key's timer no later than a time.
func (k *Keyed) WakeBy(id int32, time int64) {
	if time < k.Timer(id) {
		k.SetTimer(id, time)
	}
}

// Timer returns a key's timer, or operator.EndOfTime.
func (k *Keyed) Timer(id int32) int64 { return k.timers.get(id) }

// NextTimer returns a time that no timer is before, or operator.EndOfTime if there is none.
func (k *Keyed) NextTimer() int64 {
	if k.Spilled() {
		return min(k.timers.next(), k.cold.nextTimer)
	}
	return k.timers.next()
}

// Due clears timers up to and including a time, and returns their keys in order of time, reusing ids.
// Keys come back from disk a batch at a time, so call it until it returns none.
func (k *Keyed) Due(upTo int64, ids []int32) ([]int32, error) {
	for k.Spilled() && k.cold.nextTimer <= upTo && k.cold.nextTimer != operator.EndOfTime {
		if k.timers.next() <= k.cold.nextTimer {
			upTo = k.cold.nextTimer
			break
		}
		var err error
		if k.missing, err = k.cold.due(upTo, k.missing[:0]); err == nil {
			err = k.bringBack(k.missing)
		}
		if err != nil {
			return ids[:0], err
		}
	}
	return k.timers.take(upTo, ids[:0]), nil
}

// NextExpiry returns the clock time at which Expire next has work, or operator.EndOfTime.
func (k *Keyed) NextExpiry() int64 { return k.nextExpiry }

// Expire deletes the keys that have outlived state_ttl. A key may last an eighth longer, so that sweeps are rare.
func (k *Keyed) Expire(now int64) error {
	if now < k.nextExpiry {
		return nil
	}
	return k.Sweep(now)
}

// Sweep is Expire, even if the last one was recent.
func (k *Keyed) Sweep(now int64) error {
	if k.ttl == 0 {
		return nil
	}
	oldest := operator.EndOfTime
	for id, written := range k.written {
		switch {
		case !k.Has(int32(id)):
		case written+k.ttl <= now:
			k.Delete(int32(id))
		default:
			oldest = min(oldest, written)
		}
	}
	if err := k.cold.sweep(func(record []byte) bool {
		_, written, _ := splitRecord(record)
		lives := written+k.ttl > now
		if lives {
			oldest = min(oldest, written)
		}
		return lives
	}); err != nil {
		return err
	}
	if k.nextExpiry = oldest; oldest != operator.EndOfTime {
		k.nextExpiry = max(oldest+k.ttl, now+k.ttl/8)
	}
	return nil
}

// encode lends use the record of each of a few hundred keys: its timer, when it was written, its columns and its payload.
func (k *Keyed) encode(ids []int32, use func(i int, record []byte)) {
	if k.IDs() > cachedSlots {
		prefetchKeys(k.pages, ids, k.width)
	}
	if warmer, ok := k.payload.(Warmer); ok {
		warmer.Warm(ids)
	}
	k.key.Reset()
	k.AppendKeys(k.key.Cols, ids)
	for i, id := range ids {
		record := append(k.record[:0], noTimer...)
		if timer := k.Timer(id); timer != operator.EndOfTime {
			record = binary.AppendVarint(record[:0], timer)
		}
		var written int64
		if int(id) < len(k.written) {
			written = k.written[id]
		}
		k.record = k.payload.Encode(vec.EncodeRow(binary.AppendVarint(record, written), k.key.Cols, i), id)
		use(i, k.record)
	}
}

// noTimer starts most records, and is slow to spell and to read.
var noTimer = binary.AppendVarint(nil, operator.EndOfTime)

func splitRecord(record []byte) (timer, written int64, rest []byte) {
	timer, n := operator.EndOfTime, len(noTimer)
	if !bytes.HasPrefix(record, noTimer) {
		timer, n = binary.Varint(record)
	}
	record = record[max(n, 0):]
	written, n = binary.Varint(record)
	return timer, written, record[max(n, 0):]
}

func (k *Keyed) load(record []byte) error {
	timer, written, rest := splitRecord(record)
	k.key.Reset()
	rest, err := vec.DecodeRow(k.key.Cols, rest)
	if err != nil {
		return err
	}
	k.loaded.Load(k.key.Cols, 1)
	id, _ := k.InsertRow(k.loaded, 0)
	k.SetTimer(id, timer)
	if k.Touch([]int32{id}); k.ttl > 0 && written != 0 {
		k.written[id], k.nextExpiry = written, min(k.nextExpiry, written+k.ttl)
	}
	return k.payload.Decode(id, rest)
}

// Memory returns the bytes held, the payload's included.
func (k *Keyed) Memory() int64 {
	return k.Table.Memory() + k.timers.memory() + int64(8*cap(k.written)) + k.payload.Memory()
}

// Spill moves every key to disk, which ends all ids. The busy keys soon come back, so what stays there is the cold ones.
// It does nothing while most of the state is busy, since moving that to and fro would stall the query.
func (k *Keyed) Spill() error {
	if k.isFutile(k.Memory()) {
		return nil
	}
	k.rebound = rebound{heldBefore: k.Memory()}
	if k.Len() > 0 {
		if err := k.writeCold(); err != nil {
			return err
		}
	}
	k.Clear()
	return nil
}

func (k *Keyed) writeCold() error {
	keys := k.inColdOrder()
	return k.cold.add(len(keys), func(put func(hash uint64, record []byte)) error {
		var ids []int32
		for some := range slices.Chunk(keys, lookupRows) {
			ids = ids[:0]
			for _, key := range some {
				ids = append(ids, key.id)
			}
			k.encode(ids, func(i int, record []byte) {
				k.spilled += len(record)
				put(some[i].hash, record)
			})
		}
		return nil
	})
}

// Clear forgets the keys that are in memory, and gives that memory back.
func (k *Keyed) Clear() {
	*k.Table, k.timers, k.written, k.record = *NewTable(k.types), timers{}, nil, nil
	k.payload.Clear()
}

type coldKey struct {
	hash uint64
	id   int32
}

// inColdOrder lists the keys in the order of their places on disk. Hashes are spread evenly, so a pass by their top
// bits leaves only a few to be put in order among themselves.
func (k *Keyed) inColdOrder() []coldKey {
	shift := 64 - bits.Len(uint(k.Len()/4))
	keys, next := make([]coldKey, k.Len()), make([]int32, 1<<(64-shift)+1)
	for id := range int32(k.IDs()) {
		if k.Has(id) {
			next[coldHash(k.Hash(id))>>shift+1]++
		}
	}
	for i := range next[1:] {
		next[i+1] += next[i]
	}
	for id := range int32(k.IDs()) {
		if k.Has(id) {
			hash := coldHash(k.Hash(id))
			keys[next[hash>>shift]] = coldKey{hash, id}
			next[hash>>shift]++
		}
	}
	from := int32(0)
	for _, to := range next {
		slices.SortFunc(keys[from:to], func(a, b coldKey) int { return cmp.Compare(a.hash, b.hash) })
		from = to
	}
	return keys
}

// Save writes every key, in memory or on disk.
func (k *Keyed) Save(w *operator.Writer) error {
	k.SavePart(w)
	defer w.Bytes(nil)
	return k.cold.sweep(func(record []byte) bool {
		w.Bytes(record)
		return true
	})
}

// SavePart writes the keys that are in memory, such that Restore reads them with those of a Save that follows.
func (k *Keyed) SavePart(w *operator.Writer) {
	var ids []int32
	for from := 0; from < k.IDs(); from += lookupRows {
		ids = slices.DeleteFunc(Sequence(ids, from, min(from+lookupRows, k.IDs())), func(id int32) bool { return !k.Has(id) })
		k.encode(ids, func(_ int, record []byte) { w.Bytes(record) })
	}
}

// Restore reads what Save wrote, spilling what does not fit in memory.
func (k *Keyed) Restore(r *operator.Reader) error {
	for record := r.Bytes(); len(record) > 0 && r.Err() == nil; record = r.Bytes() {
		if err := k.load(record); err != nil {
			return err
		}
		if k.Len()%vec.BatchRows == 0 {
			if err := k.Fit(); err != nil {
				return err
			}
		}
	}
	return r.Err()
}

// Fit spills if this state alone is over the query's limit. It is for loops that bring many keys back.
func (k *Keyed) Fit() error {
	if limit := k.env.MemoryLimit; limit > 0 && k.Memory() > Share(limit) {
		return k.Spill()
	}
	return nil
}

// Close releases the files.
func (k *Keyed) Close() error { return k.cold.close() }
