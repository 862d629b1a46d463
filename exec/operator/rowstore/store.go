// Package rowstore keeps the rows of stateful operators: encoded, in ordered lists, a few lists to a key.
package rowstore

import (
	"bytes"
	"unsafe"

	"github.com/pulsq/pulsq/exec/state"
)

// ID names a row of a Store until it is removed. The zero ID is no row.
type ID int32

// Row is what a Store keeps beside a row's bytes.
type Row struct {
	// Order ranks the row in its list, ahead of its sort key. It must not be changed.
	Order int64
	ref   Ref
	// Count and Flags belong to the operator. They start at zero.
	Count               int32
	Flags               uint32
	list                int32
	parent, left, right ID
}

// List returns the list that the row is in.
func (r *Row) List() int32 { return r.list }

type list struct {
	root, first, last ID
	size              int32
}

const (
	pageBits = 8
	pageRows = 1 << pageBits
	// slabPages is the most pages that are allocated at once.
	slabPages = 512
)

// Store holds numbered lists of rows. Each list is ordered by Order, then by sort key, then by arrival, and is a
// treap, so a long one costs a logarithm. Methods that change nothing may run at the same time.
// The zero Store is empty.
type Store struct {
	arena Arena
	pages []*[pageRows]Row
	lists []list
	// issued is the highest ID so far, and free heads a chain of removed rows, linked through right.
	issued, free ID
}

// Row returns the bookkeeping of a row.
func (s *Store) Row(id ID) *Row { return &s.pages[id>>pageBits][id&(pageRows-1)] }

// Has reports whether an ID that was issued still names a row.
func (s *Store) Has(id ID) bool { return s.Row(id).ref != 0 }

// Key returns a row's sort key, which is valid until the row is removed or replaced.
func (s *Store) Key(id ID) []byte { return s.arena.Key(s.Row(id).ref) }

// Bytes returns an encoded row, which is valid until it is removed or replaced.
func (s *Store) Bytes(id ID) []byte {
	_, row := s.arena.Record(s.Row(id).ref)
	return row
}

func (s *Store) list(l int32) list {
	if uint(l) >= uint(len(s.lists)) {
		return list{}
	}
	return s.lists[l]
}

// Len returns the number of rows in a list.
func (s *Store) Len(l int32) int { return int(s.list(l).size) }

// First returns the first row of a list.
func (s *Store) First(l int32) ID { return s.list(l).first }

// Last returns the last row of a list.
func (s *Store) Last(l int32) ID { return s.list(l).last }

// Memory returns the bytes held.
func (s *Store) Memory() int64 {
	return s.arena.Memory() + int64(len(s.pages))*pageRows*int64(unsafe.Sizeof(Row{})) +
		int64(cap(s.lists))*int64(unsafe.Sizeof(list{}))
}

// Next returns the row after id in its list.
func (s *Store) Next(id ID) ID {
	row := s.Row(id)
	if next := row.right; next != 0 {
		for left := s.Row(next).left; left != 0; left = s.Row(next).left {
			next = left
		}
		return next
	}
	for row.parent != 0 {
		above := s.Row(row.parent)
		if above.left == id {
			return row.parent
		}
		id, row = row.parent, above
	}
	return 0
}

// Previous returns the row before id in its list.
func (s *Store) Previous(id ID) ID {
	row := s.Row(id)
	if previous := row.left; previous != 0 {
		for right := s.Row(previous).right; right != 0; right = s.Row(previous).right {
			previous = right
		}
		return previous
	}
	for row.parent != 0 {
		above := s.Row(row.parent)
		if above.right == id {
			return row.parent
		}
		id, row = row.parent, above
	}
	return 0
}

// Compare orders a stored row against a place in its list.
func (s *Store) Compare(id ID, order int64, key []byte) int {
	switch row := s.Row(id); {
	case row.Order < order:
		return -1
	case row.Order > order:
		return 1
	case len(key) == 0:
		return 0
	default:
		return bytes.Compare(s.arena.Key(row.ref), key)
	}
}

// Seek returns the first row of a list that is not before order and key.
func (s *Store) Seek(l int32, order int64, key []byte) ID {
	var found ID
	for id := s.list(l).root; id != 0; {
		if s.Compare(id, order, key) < 0 {
			id = s.Row(id).right
		} else {
			found, id = id, s.Row(id).left
		}
	}
	return found
}

// Floor returns the last row of a list whose Order is at most order.
func (s *Store) Floor(l int32, order int64) ID {
	var found ID
	for id := s.list(l).root; id != 0; {
		if row := s.Row(id); row.Order <= order {
			found, id = id, row.right
		} else {
			id = row.left
		}
	}
	return found
}

// Find returns the first row of a list that has this order and key, and whose columns begin with those encoded.
func (s *Store) Find(l int32, order int64, key, encoded []byte) ID {
	for id := s.Seek(l, order, key); id != 0 && s.Compare(id, order, key) == 0; id = s.Next(id) {
		if bytes.HasPrefix(s.Bytes(id), encoded) {
			return id
		}
	}
	return 0
}

// Insert adds a copy of an encoded row to a list, after the rows that tie with it.
func (s *Store) Insert(l int32, order int64, key, encoded []byte) ID {
	id := s.newID()
	*s.Row(id) = Row{Order: order, ref: s.arena.Add(key, encoded)}
	s.attach(id, l, key)
	return id
}

// Move puts a row in another list.
func (s *Store) Move(id ID, l int32) {
	s.detach(id)
	s.attach(id, l, s.Key(id))
}

func (s *Store) attach(id ID, l int32, key []byte) {
	s.lists = state.Grown(s.lists, int(l)+1)
	row, in := s.Row(id), &s.lists[l]
	row.list, row.parent, row.left, row.right = l, 0, 0, 0
	order := row.Order
	in.size++
	switch {
	case in.root == 0:
		in.root, in.first, in.last = id, id, id
	case s.Compare(in.last, order, key) <= 0:
		row.parent, s.Row(in.last).right, in.last = in.last, id, id
	case s.Compare(in.first, order, key) > 0:
		row.parent, s.Row(in.first).left, in.first = in.first, id, id
	default:
		link := &in.root
		for *link != 0 {
			row.parent = *link
			if s.Compare(row.parent, order, key) <= 0 {
				link = &s.Row(row.parent).right
			} else {
				link = &s.Row(row.parent).left
			}
		}
		*link = id
	}
	for row.parent != 0 && priority(id) > priority(row.parent) {
		s.rotateUp(id)
	}
}

func (s *Store) newID() ID {
	if id := s.free; id != 0 {
		s.free = s.Row(id).right
		return id
	}
	s.issued++
	if int(s.issued>>pageBits) == len(s.pages) {
		size := min(max(len(s.pages), 1), slabPages)
		slab := state.Allocate[[pageRows]Row](size, size)
		for i := range slab {
			s.pages = append(s.pages, &slab[i])
		}
	}
	return s.issued
}

func priority(id ID) uint32 {
	h := uint32(id) * 0x9e3779b1
	h = (h ^ h>>15) * 0x85ebca6b
	return h ^ h>>13
}

// rotateUp swaps a row with its parent.
func (s *Store) rotateUp(id ID) {
	row := s.Row(id)
	aboveID, above := row.parent, s.Row(row.parent)
	var moved ID
	if above.left == id {
		moved, above.left, row.right = row.right, row.right, aboveID
	} else {
		moved, above.right, row.left = row.left, row.left, aboveID
	}
	if moved != 0 {
		s.Row(moved).parent = aboveID
	}
	*s.linkTo(aboveID) = id
	row.parent, above.parent = above.parent, id
}

// linkTo returns the link that points down to a row.
func (s *Store) linkTo(id ID) *ID {
	row := s.Row(id)
	if row.parent == 0 {
		return &s.lists[row.list].root
	}
	above := s.Row(row.parent)
	if above.left == id {
		return &above.left
	}
	return &above.right
}

// Replace changes a row's bytes and keeps its place. The key must order it as the old one did.
func (s *Store) Replace(id ID, key, encoded []byte) {
	row := s.Row(id)
	old := row.ref
	row.ref = s.arena.Add(key, encoded)
	s.arena.Free(old)
}

// Remove takes a row out of its list. Its Flags read as zero until its ID is reused.
func (s *Store) Remove(id ID) {
	s.detach(id)
	row := s.Row(id)
	s.arena.Free(row.ref)
	*row = Row{right: s.free}
	s.free = id
}

func (s *Store) detach(id ID) {
	row := s.Row(id)
	in := &s.lists[row.list]
	if in.first == id {
		in.first = s.Next(id)
	}
	if in.last == id {
		in.last = s.Previous(id)
	}
	for row.left != 0 && row.right != 0 {
		if priority(row.left) > priority(row.right) {
			s.rotateUp(row.left)
		} else {
			s.rotateUp(row.right)
		}
	}
	child := row.left | row.right
	*s.linkTo(id) = child
	if child != 0 {
		s.Row(child).parent = row.parent
	}
	in.size--
}

// Clear removes every row of a list.
func (s *Store) Clear(l int32) {
	for id := s.First(l); id != 0; id = s.First(l) {
		s.Remove(id)
	}
}
