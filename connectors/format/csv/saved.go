package csv

import (
	stdjson "encoding/json"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// savedColumn and savedGuess are a column as a checkpoint stores it. Fields may be added, but not changed.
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
	encoded, _ := stdjson.Marshal(saved) // Nothing in it can fail to encode.
	return encoded
}

// Restore returns a schema with the columns that Save described, and after them any others that this one has.
func (s *Schema) Restore(encoded []byte) (*Schema, error) {
	var saved []savedColumn
	if err := stdjson.Unmarshal(encoded, &saved); err != nil {
		return nil, usererr.Failedf("the saved types are damaged: %w", err)
	}
	restored, known := s.unsettled(), map[string]bool{}
	columns := make([]column, len(saved))
	for i, c := range saved {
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
