package parquet

import (
	"bytes"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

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

// leaf reads the stored values of one column in a row group, a run of a page at a time.
type leaf struct {
	node   *node
	column int
	pages  parquet.Pages
	page   parquet.Page
	// left counts the page's unread entries, which have the levels unread. Those of the latest read are taken.
	left          int
	unread, taken levels
	// data holds the page's values that are not NULL, or their places in the dictionary. Those before at are read.
	data encoding.Values
	at   int

	dictionary, scratch *vec.Vector
	// badEntries says why rows of the dictionary could not be read.
	badEntries map[int]error
	rows       []int32
}

// read appends the values of the next rows.
func (l *leaf) read(v *vec.Vector, rows int, fail func(row int, reason error)) error {
	l.taken = levels{l.taken.definitions[:0], l.taken.repetitions[:0]}
	repeated := l.node.within.repeats > 0
	// A row that repeats may go on in the next page.
	for begun := 0; begun < rows || repeated && l.left == 0; {
		if l.left == 0 {
			if err := l.nextPage(); errors.Is(err, io.EOF) && begun == rows {
				return nil
			} else if err != nil {
				return err
			}
		}
		entries := min(rows-begun, l.left)
		started := entries
		if repeated {
			entries, started = wholeRows(l.unread.repetitions[:l.left], rows-begun)
		}
		run := l.take(entries)
		if bad := l.readRun(v, entries, run.definitions); bad != nil {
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

func (l *leaf) nextPage() error {
	parquet.Release(l.page)
	page, err := l.pages.ReadPage()
	if l.page = nil; err != nil {
		return err
	}
	l.page, l.left, l.data, l.at = page, int(page.NumValues()), page.Data(), 0
	l.unread = levels{page.DefinitionLevels(), page.RepetitionLevels()}
	if entries := page.Dictionary(); entries != nil && l.dictionary == nil {
		l.dictionary = vec.New(l.node.t)
		l.badEntries = l.node.appendStored(l.dictionary, entries.Page().Data(), 0, entries.Len())
	}
	return nil
}

// readRun appends the values of some entries. It returns the reasons for any that it could not read,
// by their place among those that are stored.
func (l *leaf) readRun(v *vec.Vector, entries int, definitions []byte) (bad map[int]error) {
	stored, hasNulls := entries, false
	if l.node.defined > 0 {
		// An entry for an empty list, or a NULL one, is not a value at all.
		stored = bytes.Count(definitions, []byte{byte(l.node.defined)})
		for level := l.node.within.filled; int(level) < l.node.defined && stored < entries; level++ {
			hasNulls = hasNulls || bytes.IndexByte(definitions, level) >= 0
		}
	}
	from, to := l.at, l.at+stored
	l.at = to
	if l.page.Dictionary() != nil {
		places := l.data.Int32()[from:to]
		if bad = l.badAmong(places); hasNulls {
			places = l.spread(definitions, places)
		}
		v.RefRows(l.dictionary, places)
		return bad
	}
	if !hasNulls {
		return l.node.appendStored(v, l.data, from, to)
	}
	if l.scratch == nil {
		l.scratch = vec.New(l.node.t)
	}
	l.scratch.Reset()
	bad = l.node.appendStored(l.scratch, l.data, from, to)
	v.AppendRows(l.scratch, l.spread(definitions, nil))
	return bad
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

func (l *leaf) close() {
	parquet.Release(l.page)
	l.page = nil
	_ = l.pages.Close() // they were only read
}
