package exec

import (
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// texts lays the texts that a statement draws on end to end, so that a bare span can point into a view that was
// defined in another text.
type texts struct {
	main   Source
	others []placedText
	// parsed is keyed by place, since a key with a long file in it would be slow to hash.
	parsed map[usererr.Span]ast.Statement
}

type placedText struct {
	Source
	offset int
}

// parse returns the tree of a statement, with spans that locate understands.
func (t *texts) parse(source Source) (ast.Statement, error) {
	if tree := t.treeOf(source); tree != nil {
		return tree, nil
	}
	tree, err := syntax.ParseAt(t.place(source), source.Text, source.Span)
	if err != nil {
		return nil, err
	}
	t.remember(source, tree)
	return tree, nil
}

// treeOf returns the tree of a statement if it has been parsed, and otherwise nil.
func (t *texts) treeOf(source Source) ast.Statement {
	if offset, placed := t.find(source); placed {
		return t.parsed[shifted(source.Span, offset)]
	}
	return nil
}

func (t *texts) remember(source Source, tree ast.Statement) {
	if t.parsed == nil {
		t.parsed = map[usererr.Span]ast.Statement{}
	}
	t.parsed[shifted(source.Span, t.place(source))] = tree
}

// find returns the offset that a source's text has, or else the next that is free.
func (t *texts) find(source Source) (offset int, placed bool) {
	if source.Text == t.main.Text {
		return 0, true
	}
	end := len(t.main.Text)
	for _, other := range t.others {
		if other.Text == source.Text {
			return other.offset, true
		}
		end = other.offset + len(other.Text)
	}
	return end + 1, false
}

func (t *texts) place(source Source) int {
	offset, placed := t.find(source)
	if !placed {
		t.others = append(t.others, placedText{source, offset})
	}
	return offset
}

func shifted(span usererr.Span, by int) usererr.Span {
	return usererr.Span{Start: span.Start + by, End: span.End + by}
}

// locate fills in the text that an error's span points into, unless it has one.
func (t *texts) locate(err *usererr.Error) *usererr.Error {
	if err.Text != "" {
		if err.File == "" && err.Text == t.main.Text {
			err.File = t.main.File // The parser knows only the text.
		}
		return err
	}
	in := placedText{Source: t.main}
	for _, other := range t.others {
		if err.Span.Start >= other.offset {
			in = other
		}
	}
	err.Text, err.File = in.Text, in.File
	err.Span = usererr.Span{Start: err.Span.Start - in.offset, End: min(err.Span.End-in.offset, len(in.Text))}
	return err
}
