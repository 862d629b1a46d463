package rowstore

import "runtime"

// Rows are warmed by reading them in loops that do not branch on what they read, so that the processor waits for many
// at once. A loop that then works on them finds them in its cache.

// WarmRows is about how many keys fit in the processor's cache with their rows.
const WarmRows = 256

// Warm warms rows, of which some may be zero.
func (s *Store) Warm(ids []ID) {
	var refs [WarmRows]Ref
	var sum byte
	for ; len(ids) > 0; ids = ids[min(WarmRows, len(ids)):] {
		n := 0
		for _, id := range ids[:min(WarmRows, len(ids))] {
			if refs[n] = Ref(id); id != 0 {
				n++
			}
		}
		for i, id := range refs[:n] {
			refs[i] = s.Row(ID(id)).ref
		}
		for _, ref := range refs[:n] {
			sum += s.arena.at(ref)[0]
		}
	}
	runtime.KeepAlive(sum)
}

func (k *Keyed) isLarge() bool { return k.IDs() >= 8*WarmRows }

// WarmList warms the rows that a search of the nth list of each key is sure to look at. A key may be negative.
// Several goroutines may call it at once.
func (k *Keyed) WarmList(keys []int32, nth int) {
	if !k.isLarge() || len(k.Rows.lists) == 0 {
		return
	}
	var rows [3 * WarmRows]ID
	lists := k.Rows.lists
	for ; len(keys) > 0; keys = keys[min(WarmRows, len(keys)):] {
		n := 0
		for _, key := range keys[:min(WarmRows, len(keys))] {
			in := &lists[min(uint(k.List(key, nth)), uint(len(lists)-1))]
			// Most lists have one row or none.
			rows[n], rows[n+1], rows[n+2] = in.first, in.last, in.root
			if n++; in.size > 1 {
				n += 2
			}
		}
		k.Rows.Warm(rows[:n])
	}
}

// Warm is for each turn of a loop over keys. Now and then it applies WarmList to those to come.
func (k *Keyed) Warm(keys []int32, turn, n int) {
	if turn%WarmRows == 0 {
		k.WarmList(keys[turn:min(turn+WarmRows, len(keys))], n)
	}
}

// WarmWhole is Warm for every list of keys that may be deleted.
func (k *Keyed) WarmWhole(keys []int32, turn int) {
	if turn%WarmRows == 0 && k.isLarge() {
		keys = keys[turn:min(turn+WarmRows, len(keys))]
		k.PrefetchForDelete(keys)
		(*payload)(k).Warm(keys)
	}
}

// Warm implements state.Warmer.
func (p *payload) Warm(keys []int32) {
	for n := range int(p.lists) {
		(*Keyed)(p).WarmList(keys, n)
	}
}
