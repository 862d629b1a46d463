package parquet

import (
	"bytes"
	"errors"
	"io"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go"
	layout "github.com/parquet-go/parquet-go/format"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// levels has those of some entries of a column. A column that needs none of a kind has none.
type levels struct{ definitions, repetitions []byte }

func (l *levels) repetition(i int) byte {
	if i < len(l.repetitions) {
		return l.repetitions[i]
	}
	return 0
}

// window is how many entries have their levels unpacked at a time: few enough to stay in the cache.
const window = 4096

// leaf reads the stored values of one column in a row group.
type leaf struct {
	node   *node
	column int
	stored parquet.Type
	*buffers

	// Of the page's entries, left are in the window and have the levels unread, and packed come after those.
	left, packed int
	unread       levels
	unreadPlaces []int32
	// coded is whether the page has places in the dictionary, and not values.
	coded               bool
	dictionary, scratch *vec.Vector
	// badEntries says why rows of the dictionary could not be read.
	badEntries map[int]error
}

// buffers is the memory that a leaf leaves to one of a later row group.
type buffers struct {
	pages                            pages
	values                           values
	repetitions, definitions, places runs
	// unpacked has the levels of the window, and taken those of the latest read.
	unpacked, taken     levels
	found, rows, picked []int32
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func (l *leaf) open(file io.ReaderAt, size int64, chunk *layout.ColumnMetaData) {
	l.buffers = spareBuffers.Get().(*buffers)
	l.pages.reset(file, size, chunk, l.node.within.repeats > 0, l.node.defined > 0)
}

func (l *leaf) close() {
	spareBuffers.Put(l.buffers)
	l.buffers = nil
}

// read appends the values of the next rows.
func (l *leaf) read(v *vec.Vector, rows int, fail func(row int, reason error)) error {
	l.taken = levels{l.taken.definitions[:0], l.taken.repetitions[:0]}
	repeated := l.node.within.repeats > 0
	// A row that repeats may go on in the next window.
	for begun := 0; begun < rows || repeated && l.left == 0; {
		size := rows - begun
		if repeated {
			size = window
		}
		if err := l.nextWindow(size); errors.Is(err, io.EOF) && begun == rows {
			return nil
		} else if err != nil {
			return err
		}
		entries := min(rows-begun, l.left)
		started := entries
		if repeated {
			entries, started = wholeRows(l.unread.repetitions[:l.left], rows-begun)
		}
		run := l.take(entries)
		if bad, err := l.readRun(v, entries, run.definitions); err != nil {
			return err
		} else if bad != nil {
			l.report(run, entries, begun, bad, fail)
		}
		begun += started
	}
	return nil
}

// wholeRows returns how many entries come before the row after the wanted ones, and how many rows start among them.
func wholeRows(repetitions []byte, wanted int) (entries, started int) {
	if started = bytes.Count(repetitions, []byte{0}); started <= wanted {
		return len(repetitions), started
	}
	for started = 0; ; entries++ {
		if started += (nesting{}).startsItem(0, repetitions[entries]); started > wanted {
			return entries, wanted
		}
	}
}

func (l *leaf) take(entries int) (run levels) {
	if l.left -= entries; l.node.defined > 0 {
		run.definitions, l.unread.definitions = l.unread.definitions[:entries], l.unread.definitions[entries:]
	}
	if l.node.within.repeats > 0 {
		run.repetitions, l.unread.repetitions = l.unread.repetitions[:entries], l.unread.repetitions[entries:]
	}
	l.taken = levels{append(l.taken.definitions, run.definitions...), append(l.taken.repetitions, run.repetitions...)}
	return run
}

// report names the rows of a run's bad values. Begun counts the rows that started before the run.
func (l *leaf) report(run levels, entries, begun int, bad map[int]error, fail func(row int, reason error)) {
	for i, value := 0, 0; i < entries; i++ {
		if run.repetition(i) == 0 {
			begun++
		}
		if run.definitions != nil && int(run.definitions[i]) != l.node.defined {
			continue
		}
		if reason := bad[value]; reason != nil {
			fail(max(begun-1, 0), reason)
		}
		value++
	}
}

// findEntries goes on to the next page that has entries, unless this one has more.
func (l *leaf) findEntries() error {
	for l.packed == 0 {
		if err := l.nextPage(); err != nil {
			return err
		}
	}
	return nil
}

// nextWindow unpacks at most size entries, unless the window has some left.
func (l *leaf) nextWindow(size int) error {
	if l.left > 0 {
		return nil
	}
	err := l.findEntries()
	if err != nil {
		return err
	}
	l.left = min(l.packed, size)
	l.packed -= l.left
	stored := l.left
	if l.node.defined > 0 {
		err = l.definitions.readLevels(resize(&l.unpacked.definitions, l.left))
		stored = bytes.Count(l.unpacked.definitions, []byte{byte(l.node.defined)})
	}
	if l.node.within.repeats > 0 && err == nil {
		err = l.repetitions.readLevels(resize(&l.unpacked.repetitions, l.left))
	}
	if l.coded && err == nil {
		err = l.places.readPlaces(resize(&l.found, stored))
	}
	l.unread, l.unreadPlaces = l.unpacked, l.found
	return err
}

func resize[T any](buffer *[]T, count int) []T {
	*buffer = (*buffer)[:0]
	return extend(buffer, count)
}

var truthValues = &vec.Vector{Type: types.Boolean, Layout: vec.Bools, Bools: []bool{false, true}}

func (l *leaf) nextPage() error {
	p, err := l.pages.next()
	if err != nil {
		return err
	}
	if p.isDictionary {
		return l.readDictionary(p)
	}
	l.packed, l.coded = p.entries, p.encoding == layout.PlainDictionary || p.encoding == layout.RLEDictionary //nolint:staticcheck // files still have both
	l.definitions.reset(p.definitions, bits.Len(uint(l.node.defined)))
	l.repetitions.reset(p.repetitions, bits.Len8(l.node.within.repeats))
	switch {
	case p.encoding == layout.RLE && l.stored.Kind() == parquet.Boolean:
		// These are runs of places in a dictionary that goes without saying.
		l.coded, l.dictionary = true, truthValues
		l.places.reset(p.values[min(4, len(p.values)):], 1)
	case !l.coded:
		return l.values.decode(p, l.stored)
	case l.dictionary == nil:
		return errors.New("its dictionary is missing")
	case len(p.values) == 0:
		l.places.reset(nil, 0)
	default:
		l.places.reset(p.values[1:], int(p.values[0]))
	}
	return nil
}

func (l *leaf) readDictionary(p page) error {
	if err := l.values.decode(p, l.stored); err != nil {
		return err
	}
	from, to, err := l.values.take(p.entries)
	l.dictionary = vec.New(l.node.t)
	l.badEntries = l.node.appendStored(l.dictionary, l.values.data, from, to)
	return err
}

// readRun appends the values of some entries. It returns the reasons for any that it could not read,
// by their place among those that are stored.
func (l *leaf) readRun(v *vec.Vector, entries int, definitions []byte) (bad map[int]error, err error) {
	stored, hasNulls := entries, false
	if l.node.defined > 0 {
		// An entry for an empty list, or a NULL one, is not a value at all.
		stored = bytes.Count(definitions, []byte{byte(l.node.defined)})
		hasNulls = stored < entries && hasLevel(definitions, int(l.node.within.filled), l.node.defined)
	}
	if l.coded {
		places := l.unreadPlaces[:stored]
		l.unreadPlaces = l.unreadPlaces[stored:]
		if bad = l.badAmong(places); hasNulls {
			places = l.spread(definitions, places)
		}
		v.RefRows(l.dictionary, places)
		return bad, nil
	}
	from, to, err := l.values.take(stored)
	if err != nil || !hasNulls {
		return l.node.appendStored(v, l.values.data, from, to), err
	}
	if l.scratch == nil {
		l.scratch = vec.New(l.node.t)
	}
	l.scratch.Reset()
	bad = l.node.appendStored(l.scratch, l.values.data, from, to)
	v.AppendRows(l.scratch, l.spread(definitions, nil))
	return bad, nil
}

// hasLevel reports whether any of the definition levels is from from up to to.
func hasLevel(definitions []byte, from, to int) bool {
	for level := from; level < to; level++ {
		if bytes.IndexByte(definitions, byte(level)) >= 0 {
			return true
		}
	}
	return false
}

func (l *leaf) badAmong(places []int32) (bad map[int]error) {
	if l.badEntries == nil {
		return nil
	}
	bad = map[int]error{}
	for i, place := range places {
		if reason := l.badEntries[int(place)]; reason != nil {
			bad[i] = reason
		}
	}
	return bad
}

// spread returns, for each value, -1 if it is NULL, and otherwise the next of places, or of 0, 1, 2 and so on.
func (l *leaf) spread(definitions []byte, places []int32) []int32 {
	rows, next := l.rows[:0], int32(0)
	for _, level := range definitions {
		switch {
		case level < l.node.within.filled:
			continue
		case int(level) != l.node.defined:
			rows = append(rows, -1)
			continue
		case places != nil:
			rows = append(rows, places[next])
		default:
			rows = append(rows, next)
		}
		next++
	}
	l.rows = rows
	return rows
}
