package csv

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Sample is some of the records of a file.
type Sample struct {
	Head    *Head
	Records [][]byte
}

// Schema is the columns of a set of files, which are matched by name in any case.
type Schema struct {
	options Options
	// separator is that of the first file.
	separator byte
	pinned    bool
	columns   []column
	samples   []Sample

	// widened is the columns' guesses, with the values that decoders have since refused. typed is the same without
	// the values that only text could hold.
	lock           sync.Mutex
	widened, typed []guess
	// refusals takes their place if Options.ByRecord is set. It has a refusal by record, and derived schemas share it.
	refusals *sync.Map
}

// refusal is a value that its column's type does not hold.
type refusal struct {
	column int
	text   string
}

type column struct {
	catalog.Column
	guess guess
	// narrower, if a refused value made the column text, is its guess without such values.
	narrower *guess
	// narrowed is whether a query needs the column not to be text, so that it never widens to that.
	narrowed bool
	// assumed is the type until a value is seen.
	assumed *types.Type
	mark    DecimalMark
	order   DateOrder
	// ambiguity is why the column cannot be read without an option.
	ambiguity error
}

// Infer returns the schema of the sampled files. If columns are pinned it finds only how their values are spelt.
func Infer(samples []Sample, pinned []catalog.Column, options Options) *Schema {
	s := &Schema{options: options, pinned: len(pinned) > 0, samples: samples, refusals: new(sync.Map)}
	for _, c := range pinned {
		s.columns = append(s.columns, column{Column: c})
	}
	known := map[string]bool{}
	for _, sample := range samples {
		s.separator = cmp.Or(s.separator, sample.Head.separator)
		for _, name := range sample.Head.names {
			if folded := strings.ToLower(name); !s.pinned && !known[folded] {
				s.columns, known[folded] = append(s.columns, column{Column: catalog.Column{Name: name}}), true
			}
		}
	}
	s.eachSampled(func(c int, text string) { s.columns[c].guess.add(text) })
	return s.settle()
}

// eachSampled gives use each field of the sound records in the samples, with its column.
func (s *Schema) eachSampled(use func(c int, text string)) {
	var fields []field
	for _, sample := range s.samples {
		positions := s.positions(sample.Head)
		for _, record := range sample.Records {
			var err error
			if fields, err = sample.Head.fields(fields[:0], vec.String(record)); err != nil {
				continue
			}
			for c, at := range positions {
				if at >= 0 && at < len(fields) {
					use(c, fields[at].text)
				}
			}
		}
	}
}

// positions returns where each column is in a file's records, or -1. Pinned columns none of which is named
// in the header go by their order.
func (s *Schema) positions(h *Head) []int {
	byName := make(map[string]int, len(h.names))
	for at, name := range h.names {
		byName[strings.ToLower(name)] = at + 1
	}
	positions := make([]int, len(s.columns))
	for c := range s.columns {
		positions[c] = byName[strings.ToLower(s.columns[c].Name)] - 1
	}
	if s.pinned && slices.Max(positions) < 0 {
		for c := range min(len(positions), len(h.names)) {
			positions[c] = c
		}
	}
	return positions
}

// consensus returns the spelling that every column which shows one agrees on, or zero.
func (s *Schema) consensus(of func(*guess) rivals) (agreed uint8) {
	for c := range s.columns {
		winner := of(&s.columns[c].guess).winner()
		if winner != 0 && agreed != 0 && winner != agreed {
			return 0
		}
		agreed = max(agreed, winner)
	}
	return agreed
}

const optionHint = "say which with CREATE TABLE t WITH (path = '…', %s)"

// settle chooses each column's spelling and type.
func (s *Schema) settle() *Schema {
	fileMark := DecimalMark(s.consensus(func(g *guess) rivals { return g.marks }))
	fileOrder := DateOrder(s.consensus(func(g *guess) rivals { return g.orders }))
	for i := range s.columns {
		c := &s.columns[i]
		marks, orders := c.guess.marks, c.guess.orders
		c.mark = cmp.Or(s.options.DecimalMark, DecimalMark(marks.winner()), fileMark)
		c.order = cmp.Or(s.options.DateOrder, DateOrder(orders.winner()), fileOrder)
		// Where the comma is the decimal mark, it is not the separator.
		if s.separator == ',' || s.separator != ';' && strings.Contains(marks.disputed, ".") {
			c.mark = cmp.Or(c.mark, Point)
		}
		if c.assumed != nil && c.guess.count == 0 {
			c.Type = c.assumed
		} else if !s.pinned {
			c.Type = c.guess.sqlType(cmp.Or(c.mark, Point))
		}
		switch c.ambiguity = nil; {
		case c.Type.IsNumber() && c.mark == 0 && marks.disputed != "":
			c.ambiguity = usererr.Failedf("column %s has numbers such as %s, whose mark could start a fraction or group thousands", c.Name, marks.disputed).
				WithHint(optionHint, "decimal_mark = '.' or ','")
		case (c.Type.IsTimestamp() || c.Type.Kind == types.KindDate) && c.order == 0 && orders.disputed != "":
			c.ambiguity = usererr.Failedf("column %s has dates such as %s, which could have the day or the month first", c.Name, orders.disputed).
				WithHint(optionHint, "date_order = 'dmy' or 'mdy'")
		}
		s.widened, s.typed = append(s.widened, c.guess), append(s.typed, c.guess)
	}
	return s
}

// Columns returns the columns.
func (s *Schema) Columns() []catalog.Column {
	columns := make([]catalog.Column, len(s.columns))
	for i := range s.columns {
		columns[i] = s.columns[i].Column
	}
	return columns
}

func (s *Schema) refused(record []byte, c int, text string) {
	if s.options.ByRecord && !s.pinned {
		s.refusals.Store(string(record), refusal{c, strings.Clone(text)})
	} else {
		s.admit(c, text)
	}
}

func (s *Schema) admit(c int, text string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.widened[c].add(text)
	with := s.typed[c]
	if with.add(text); !with.isText() {
		s.typed[c] = with
	}
}

// Widen returns a schema that also holds the values that this one's decoders have refused, or nil if there is none.
func (s *Schema) Widen() *Schema {
	s.lock.Lock()
	defer s.lock.Unlock()
	wider := s.unsettled()
	for c := range wider.columns {
		switch column, typed := &wider.columns[c], s.typed[c]; {
		case column.narrowed:
			column.guess = typed
		case s.widened[c].isText() && !typed.isText():
			column.guess, column.narrower = s.widened[c], &typed
		default:
			column.guess = s.widened[c]
		}
	}
	same := func(a, b column) bool {
		return a.Type.Equal(b.Type) && a.mark == b.mark && a.order == b.order && (a.ambiguity == nil) == (b.ambiguity == nil)
	}
	if slices.EqualFunc(s.columns, wider.settle().columns, same) {
		return nil
	}
	return wider
}

// WidenFor is Widen for the values refused in these records alone, so that one which was turned down hinders no other.
// It returns nil too if a value is ambiguous.
func (s *Schema) WidenFor(records [][]byte) *Schema {
	trial := s.unsettled().settle()
	for _, record := range records {
		if found, ok := s.refusals.LoadAndDelete(string(record)); ok {
			r := found.(refusal)
			trial.admit(r.column, r.text)
		}
	}
	if wider := trial.Widen(); wider != nil && wider.ambiguous() <= s.ambiguous() {
		return wider
	}
	return nil
}

// Narrowed yields, for each column that is text only because of stray values, a schema in which it is not.
func (s *Schema) Narrowed() iter.Seq[*Schema] {
	return func(yield func(*Schema) bool) {
		sampled := make([]byKind, len(s.columns))
		s.eachSampled(func(c int, text string) { sampled[c].add(text) })
		for c, column := range s.columns {
			narrower := cmp.Or(column.narrower, sampled[c].commonest())
			if !column.guess.isText() || narrower.isText() || narrower.count == 0 {
				continue
			}
			narrowed := s.unsettled()
			narrowed.columns[c].guess, narrowed.columns[c].narrower, narrowed.columns[c].narrowed = *narrower, nil, true
			if !yield(narrowed.settle()) {
				return
			}
		}
	}
}

func (s *Schema) unsettled() *Schema {
	return &Schema{options: s.options, separator: s.separator, pinned: s.pinned, columns: slices.Clone(s.columns), samples: s.samples, refusals: s.refusals}
}

// ambiguous counts the columns that cannot be read without an option.
func (s *Schema) ambiguous() (count int) {
	for _, c := range s.columns {
		if c.ambiguity != nil {
			count++
		}
	}
	return count
}

// Untyped returns the names of the columns that have only been empty.
func (s *Schema) Untyped() (names []string) {
	for _, c := range s.columns {
		if c.guess.count == 0 && c.assumed == nil {
			names = append(names, c.Name)
		}
	}
	return names
}

// Assume returns a schema in which an untyped column has type t until a value is seen, or nil if that cannot be.
func (s *Schema) Assume(name string, t *types.Type) *Schema {
	if t.IsNested() || !slices.Contains(s.Untyped(), name) {
		return nil
	}
	revised := s.unsettled()
	revised.columns[slices.IndexFunc(s.columns, func(c column) bool { return c.Name == name })].assumed = t
	return revised.settle()
}

// Codec returns the codec for the records of a file with this head.
func (s *Schema) Codec(h *Head) format.Codec { return codec{s, h} }
