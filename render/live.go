package render

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// ChangeGlow is how long a changed cell stays marked.
	ChangeGlow = time.Second
	// tidyRows is the size up to which a result with no ORDER BY is kept in the order of its key.
	tidyRows = 50_000
)

// Live is the current state of a result, folded from its changes, in the order in which it is shown.
// No call's work grows with the number of rows held, so a large table holds up no key.
type Live struct {
	result exec.Result
	order  []vec.SortKey
	// byValue leads from an encoded row to the entries that hold it.
	byValue  map[string]*entry
	placed   *btree.BTreeG[place]
	arrivals uint64
	encoded  []byte
	scratch  *vec.Batch
}

type entry struct {
	// value is the encoded row, and before what it was until changed: "" for a new row.
	value, before string
	// rank is the row's sort key and then its number in order of arrival.
	rank string
	// changed is in nanoseconds since 1970, or zero.
	changed int64
	// twin is another entry with the same value.
	twin *entry
}

// place has the start of an entry's rank, which decides most comparisons without a visit to the entry.
type place struct {
	high, low uint64
	*entry
}

func (e *entry) place() place {
	var start [16]byte
	copy(start[:], e.rank)
	return place{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:]), e}
}

func (p place) precedes(other place) bool {
	if p.high != other.high {
		return p.high < other.high
	}
	return p.low < other.low || p.low == other.low && p.rank < other.rank
}

// NewLive returns an empty Live. Without an ORDER BY rows are in the order of their key, times first.
func NewLive(result exec.Result) *Live {
	l := &Live{result: result, order: slices.Clone(result.Order), byValue: map[string]*entry{}, scratch: NewBatch(result)}
	l.placed = btree.NewBTreeGOptions(place.precedes, btree.Options{NoLocks: true})
	for _, wantTimes := range []bool{true, false} {
		for _, c := range result.Key {
			if result.Columns[c].Type.IsTimestamp() == wantTimes {
				l.order = append(l.order, vec.SortKey{Column: c})
			}
		}
	}
	return l
}

// Len returns the number of rows.
func (l *Live) Len() int { return l.placed.Len() }

// GrowsAtEnd reports whether new rows are expected below the others, as they are in order of time or of arrival.
func (l *Live) GrowsAtEnd() bool {
	return len(l.order) == 0 || !l.order[0].Descending && l.result.Columns[l.order[0].Column].Type.IsTimestamp()
}

// Apply folds in changes that were made at a time, which may be zero.
func (l *Live) Apply(changes *vec.Batch, at time.Time) {
	var changed int64
	if !at.IsZero() {
		changed = at.UnixNano()
	}
	for i := 0; i < changes.Len; i++ {
		before := ""
		if op := changes.Op(i); op.Retracts() {
			old := l.take(changes, i)
			if old == nil {
				continue
			}
			replaced := op == vec.UpdateBefore && i+1 < changes.Len
			if replaced && vec.CompareBy(l.order, changes.Cols, i, changes.Cols, i+1) == 0 {
				i, old.before, old.changed = i+1, old.value, changed
				l.encoded = vec.EncodeRow(l.encoded[:0], changes.Cols, i)
				l.put(old, string(l.encoded))
				continue
			}
			if l.placed.Delete(old.place()); !replaced {
				continue
			}
			i, before = i+1, old.value
		}
		l.add(&entry{before: before, changed: changed}, changes, i)
	}
}

func (l *Live) add(e *entry, rows *vec.Batch, i int) {
	if len(l.result.Order) == 0 && l.Len() >= tidyRows {
		l.order = nil
	}
	if l.encoded = vec.AppendSortKey(l.encoded[:0], l.order, rows.Cols, i); len(l.order) == 0 {
		l.encoded = append(l.encoded, math.MaxUint8) // no sort key starts so high
	}
	l.arrivals++
	l.encoded = binary.BigEndian.AppendUint64(l.encoded, l.arrivals)
	rankBytes := len(l.encoded)
	l.encoded = vec.EncodeRow(l.encoded, rows.Cols, i)
	both := string(l.encoded)
	e.rank = both[:rankBytes]
	l.put(e, both[rankBytes:])
	l.placed.Load(e.place())
}

func (l *Live) put(e *entry, value string) {
	e.value, e.twin = value, l.byValue[value]
	l.byValue[value] = e
}

// take returns an entry that holds row i, and forgets that it does. The entry keeps its place.
func (l *Live) take(rows *vec.Batch, i int) *entry {
	l.encoded = vec.EncodeRow(l.encoded[:0], rows.Cols, i)
	e := l.byValue[vec.String(l.encoded)]
	if e == nil {
		return nil
	}
	if e.twin == nil {
		delete(l.byValue, e.value)
	} else {
		l.byValue[e.twin.value] = e.twin
	}
	return e
}

func (l *Live) entries(from, to int) []*entry {
	entries := make([]*entry, 0, to-from)
	if first, ok := l.placed.GetAt(from); ok && from < to {
		l.placed.Ascend(first, func(p place) bool {
			entries = append(entries, p.entry)
			return len(entries) < to-from
		})
	}
	return entries
}

// decodeOne returns a batch that is valid until the next call.
func (l *Live) decodeOne(value string) *vec.Batch {
	l.scratch.Reset()
	appendEncoded(l.scratch, value)
	return l.scratch
}

func appendEncoded(rows *vec.Batch, value string) {
	_, _ = vec.DecodeRow(rows.Cols, vec.Bytes(value)) // Apply encoded it, so it is sound
	rows.Len++
}

// Batch returns the rows from from up to to.
func (l *Live) Batch(from, to int) *vec.Batch {
	rows := NewBatch(l.result)
	for _, e := range l.entries(from, to) {
		appendEncoded(rows, e.value)
	}
	return rows
}

// Rows formats the rows from from up to to, marking the cells that changed within ChangeGlow of now.
func (l *Live) Rows(from, to int, now time.Time) []Row {
	rows := Rows(l.Batch(from, to), false)
	for i, e := range l.entries(from, to) {
		if now.Sub(time.Unix(0, e.changed)) >= ChangeGlow {
			continue
		}
		var before Row
		if e.before != "" {
			before = Rows(l.decodeOne(e.before), false)[0]
		}
		for c := range rows[i] {
			rows[i][c].Changed = before == nil || before[c] != rows[i][c]
		}
	}
	return rows
}
