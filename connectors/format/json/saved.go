package json

import (
	stdjson "encoding/json"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// savedSchema and savedShape are a Schema as a checkpoint stores it. Fields may be added, but not changed.
type savedSchema struct {
	Bare bool        `json:"bare,omitzero"`
	Root *savedShape `json:"root"`
}

type savedShape struct {
	Name        string         `json:"name,omitzero"`
	Kinds       kinds          `json:"kinds,omitzero"`
	Assumed     *types.Type    `json:"assumed,omitzero"`
	Numbers     format.Numbers `json:"numbers,omitzero"`
	Times       format.Times   `json:"times,omitzero"`
	PlainText   bool           `json:"text,omitzero"`
	Element     *savedShape    `json:"element,omitzero"`
	Members     []*savedShape  `json:"members,omitzero"`
	Values      *savedShape    `json:"values,omitzero"`
	ObjectCount int            `json:"objects,omitzero"`
	MemberCount int            `json:"seen,omitzero"`
	Counts      [kindCount]int `json:"counts,omitzero"`
	Narrowed    kinds          `json:"narrowed,omitzero"`
}

// Save returns what Restore needs to make the schema again.
func (s *Schema) Save() []byte {
	encoded, _ := stdjson.Marshal(savedSchema{s.bare, s.root.save()}) // Nothing in it can fail to encode.
	return encoded
}

// Restore returns the schema that Save described.
func Restore(encoded []byte) (*Schema, error) {
	saved := savedSchema{Root: &savedShape{}}
	if err := stdjson.Unmarshal(encoded, &saved); err != nil {
		return nil, usererr.Failedf("the saved types are damaged: %w", err)
	}
	return newSchema(saved.Root.restore(), saved.Bare, nil), nil
}

func (s *shape) save() *savedShape {
	if s == nil {
		return nil
	}
	saved := &savedShape{
		s.name, s.kinds, s.assumed, s.numbers, s.times, s.plainText, s.element.save(), nil, s.values.save(), s.objectCount, s.memberCount,
		s.counts, s.narrowed,
	}
	for _, member := range s.members {
		saved.Members = append(saved.Members, member.save())
	}
	return saved
}

func (s *savedShape) restore() *shape {
	if s == nil {
		return nil
	}
	restored := &shape{
		name: s.Name, kinds: s.Kinds, assumed: s.Assumed, numbers: s.Numbers, times: s.Times, plainText: s.PlainText,
		element: s.Element.restore(), values: s.Values.restore(), objectCount: s.ObjectCount, memberCount: s.MemberCount,
		counts: s.Counts, narrowed: s.Narrowed,
	}
	// Earlier checkpoints have no counts. Numbers are the kind that a query most often narrows a field to.
	if s.Counts == [kindCount]int{} && s.Kinds&numbers != 0 {
		restored.count(numbers)
	}
	for _, member := range s.Members {
		*restored.addMember(member.Name) = *member.restore()
	}
	return restored
}
