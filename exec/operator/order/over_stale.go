package order

import (
	"bytes"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
)

func (o *liveOver) arePeers(a, b rowstore.ID) bool {
	return bytes.HasPrefix(o.store.Key(a), o.store.Key(b)[:o.store.Row(b).Flags>>overPeerShift])
}

// firstStale returns the first row of a partition whose results may have changed, and whether all that has happened
// is that the rows from there on were added.
func (o *liveOver) firstStale(id int32) (first rowstore.ID, appended bool) {
	if o.reach.ahead == unlimited || o.reach.ahead > 0 && o.reach.accumulates {
		return o.store.First(id), false
	}
	var flags uint32
	changed, ahead := o.changes.get(id), o.reach.ahead
	for row := o.store.Last(id); row != 0; first, row = row, o.store.Previous(row) {
		own := o.store.Row(row).Flags
		if changed > 0 {
			if own&isChanged != 0 {
				changed--
			}
		} else if ahead--; ahead < 0 && (o.reach.groups < 0 || !o.node.Updating || !o.arePeers(row, first)) {
			break
		}
		flags |= own
	}
	if appended = flags&(hasResults|rewinds) == 0; o.reach.accumulates && !appended {
		first = o.store.First(id)
	}
	return first, appended
}

// firstCounted returns the first row that the rows after last can see by counting rows or groups.
func (o *liveOver) firstCounted(last rowstore.ID) rowstore.ID {
	var groups int64
	for first, rows := last, int64(1); ; rows++ {
		row := o.store.Previous(first)
		if row != 0 && o.reach.groups >= 0 && !o.arePeers(row, first) {
			groups++
		}
		if row == 0 || !o.reach.sees(rows, groups) {
			return first
		}
		first = row
	}
}

// firstSeen returns the first row that the rows after last can see.
func (o *liveOver) firstSeen(id int32, last rowstore.ID) rowstore.ID {
	first := o.firstCounted(last)
	if since := o.reach.since(o.store.Row(last).Order); o.reach.micros >= 0 && since <= o.store.Row(first).Order {
		return o.store.Seek(id, since, nil)
	}
	return first
}

func (o *liveOver) holdRow(row rowstore.ID) {
	o.held, o.sources = append(o.held, row), append(o.sources, o.store.Bytes(row))
}

// holdLeavers holds the rows that were in a sliding frame of last and are not in that of the partition's newest row.
// It stops at tail, from which every row is held anyway.
func (o *liveOver) holdLeavers(id int32, last, tail rowstore.ID) {
	before, now := o.store.Row(last).Order, o.store.Row(o.store.Last(id)).Order
	row := o.store.First(id)
	for _, length := range o.slides {
		if since := operator.Later(before, -length); since > o.store.Row(tail).Order {
			return
		} else if since > o.store.Row(row).Order {
			row = o.store.Seek(id, since, nil)
		}
		for ; row != tail && o.store.Row(row).Order <= operator.Later(now, -length); row = o.store.Next(row) {
			o.holdRow(row)
		}
	}
}

// hold adds to runs the part of a partition that must be computed.
func (o *liveOver) hold(id int32) {
	if o.changes.get(id) == 0 {
		return
	}
	first, appended := o.firstStale(id)
	from, s := first, segment{from: int32(len(o.held)), sparse: appended && len(o.slides) > 0}
	if last := o.store.Previous(first); last != 0 && s.sparse {
		from = o.firstCounted(last)
		o.holdLeavers(id, last, from)
	} else if last != 0 {
		from = o.firstSeen(id, last)
	}
	for row := from; row != 0; row = o.store.Next(row) {
		if row == first {
			s.first, s.previous = int32(len(o.held)), int32(len(o.held))-1
		}
		o.holdRow(row)
	}
	if s.to = int32(len(o.held)); o.reach.ahead == 0 {
		s.group = id
	}
	o.runs = append(o.runs, s)
	o.changes.set(id, 0)
}
