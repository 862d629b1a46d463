package rowstore

import "github.com/pulsq/pulsq/exec/state"

// Directory finds the bytes of a row from its key in one step. It is valid until its Store changes.
type Directory struct {
	arena *Arena
	refs  []Ref
}

// Rows appends the encoded row of each key, or nil where that is negative or has none.
func (d *Directory) Rows(dst [][]byte, keys []int32) [][]byte {
	if state.PrefetchEach(d.refs, keys); len(d.refs) >= 8*WarmRows {
		for _, key := range keys {
			if key >= 0 && d.refs[key] != 0 {
				d.arena.Prefetch(d.refs[key], 0)
			}
		}
	}
	for _, key := range keys {
		var row []byte
		if key >= 0 && d.refs[key] != 0 {
			_, row = d.arena.Record(d.refs[key])
		}
		dst = append(dst, row)
	}
	return dst
}

// Directory returns a Directory of the nth list of every key, or nil if one of those has two rows.
func (k *Keyed) Directory(n int) *Directory {
	d := &Directory{arena: &k.Rows.arena, refs: make([]Ref, k.IDs())}
	for id := range d.refs {
		switch list := k.Rows.list(k.List(int32(id), n)); {
		case list.size > 1:
			return nil
		case list.size == 1:
			d.refs[id] = k.Rows.Row(list.first).ref
		}
	}
	return d
}
