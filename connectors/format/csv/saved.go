package csv

import (
	"cmp"
	stdjson "encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// savedSchema and its parts are a schema as a checkpoint stores it. Fields may be added, but not changed.
type savedSchema struct {
	Layout  savedLayout   `json:"layout"`
	Columns []savedColumn `json:"columns"`
}

// savedLayout is the options that decide which columns a file has.
type savedLayout struct {
	Separator byte    `json:"separator,omitzero"`
	Quoting   Quoting `json:"quoting,omitzero"`
	Header    *bool   `json:"header,omitzero"`
	SkipLines *int    `json:"skipLines,omitzero"`
}

func (o Options) layout() savedLayout {
	return savedLayout{cmp.Or(o.Separator, o.Usual), o.Quoting, o.Header, o.SkipLines}
}

type savedColumn struct {
	Name     string      `json:"name"`
	Guess    *savedGuess `json:"guess"`
	Narrower *savedGuess `json:"narrower,omitzero"`
	Narrowed bool        `json:"narrowed,omitzero"`
	Assumed  *types.Type `json:"assumed,omitzero"`
}

type savedGuess struct {
	Count          int               `json:"count,omitzero"`
	NotBoolean     bool              `json:"notBoolean,omitzero"`
	FailedMarks    [2]bool           `json:"failedMarks,omitzero"`
	DisputedNumber string            `json:"disputedNumber,omitzero"`
	Numbers        [2]format.Numbers `json:"numbers,omitzero"`
	FailedOrders   [2]bool           `json:"failedOrders,omitzero"`
	DisputedDate   string            `json:"disputedDate,omitzero"`
	Times          format.Times      `json:"times,omitzero"`
	HasTime        bool              `json:"hasTime,omitzero"`
}

// Save returns what Restore needs to give the columns the same types again.
func (s *Schema) Save() []byte {
	saved := make([]savedColumn, len(s.columns))
	for i, c := range s.columns {
		saved[i] = savedColumn{c.Name, c.guess.save(), c.narrower.save(), c.narrowed, c.assumed}
	}
	encoded, _ := stdjson.Marshal(savedSchema{s.options.layout(), saved}) // Nothing in it can fail to encode.
	return encoded
}

// Restore returns a schema with the columns that Save described, and after them any others that this one has.
// Columns that were found with other options are not those of this table, and are ignored.
func (s *Schema) Restore(encoded []byte) (*Schema, error) {
	var saved savedSchema
	if err := stdjson.Unmarshal(encoded, &saved); err != nil {
		return nil, usererr.Failedf("the saved types are damaged: %w", err)
	}
	if !reflect.DeepEqual(saved.Layout, s.options.layout()) {
		return s, nil
	}
	restored, known := s.unsettled(), map[string]bool{}
	columns := make([]column, len(saved.Columns))
	for i, c := range saved.Columns {
		columns[i] = column{Column: catalog.Column{Name: c.Name}, narrower: c.Narrower.restore(), narrowed: c.Narrowed, assumed: c.Assumed}
		if known[strings.ToLower(c.Name)] = true; c.Guess != nil {
			columns[i].guess = *c.Guess.restore()
		}
	}
	restored.columns = append(columns, slices.DeleteFunc(restored.columns, func(c column) bool { return known[strings.ToLower(c.Name)] })...)
	return restored.settle(), nil
}

func (g *guess) save() *savedGuess {
	if g == nil {
		return nil
	}
	return &savedGuess{g.count, g.notBoolean, g.marks.failed, g.marks.disputed, g.numbers, g.orders.failed, g.orders.disputed, g.times, g.hasTime}
}

func (g *savedGuess) restore() *guess {
	if g == nil {
		return nil
	}
	return &guess{g.Count, g.NotBoolean, rivals{g.FailedMarks, g.DisputedNumber}, g.Numbers, rivals{g.FailedOrders, g.DisputedDate}, g.Times, g.HasTime}
}
