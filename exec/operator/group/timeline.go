package group

import "github.com/pulsq/pulsq/exec/state"

// cell is a key's rows in one range of time: a slice that windows share, or a session. Its place in a cellPool is
// also its group in the accumulators.
type cell struct {
	window
	// arrival is the number of its first row. Windows that end together are emitted in that order.
	arrival int64
	// The cells of a key form a list in order of time, and a treap, so that rows in any order find their place quickly.
	next, previous, left, right int32
	// shown says that a session has been emitted as it is now, and broken that it has lost rows.
	shown, broken bool
}

// timeline is a key's cells.
type timeline struct {
	first, last, root int32
	// nextEnd is the end of the next window of a calendar that the key has to emit, or operator.EndOfTime.
	nextEnd int64
}

// The sizes of a cell and a timeline.
const (
	cellBytes     = 48
	timelineBytes = 24
)

// cellPool holds the cells of all keys.
type cellPool struct {
	cells []cell
	// free cells may be used again. dropped ones keep their rows, for results that are waiting, until they are recycled.
	free, dropped []int32
}

// search returns the first cell that starts at or after t, or none.
func (p *cellPool) search(line *timeline, t int64) int32 {
	if line.last == none || p.cells[line.last].start < t {
		return none
	}
	if p.cells[line.first].start >= t {
		return line.first
	}
	found := line.last
	for at := line.root; at != none; {
		if c := &p.cells[at]; c.start >= t {
			found, at = at, c.left
		} else {
			at = c.right
		}
	}
	return found
}

// before returns the cell before another, where none stands for the end of the timeline.
func (p *cellPool) before(line *timeline, at int32) int32 {
	if at == none {
		return line.last
	}
	return p.cells[at].previous
}

// insert adds a cell before next, or at the end if that is none, and returns it.
func (p *cellPool) insert(line *timeline, next int32, w window, arrival int64) int32 {
	at := int32(len(p.cells))
	if last := len(p.free) - 1; last >= 0 {
		at, p.free = p.free[last], p.free[:last]
	} else {
		p.cells = state.Grown(p.cells, len(p.cells)+1)
	}
	p.cells[at] = cell{window: w, arrival: arrival}
	p.link(line, p.before(line, next), at)
	p.link(line, at, next)
	place := &line.root
	for *place != none && priority(*place) > priority(at) {
		place = p.towards(*place, w.start)
	}
	// The subtree that was here is split around the new cell.
	rest, left, right := *place, &p.cells[at].left, &p.cells[at].right
	for *place = at; rest != none; {
		if c := &p.cells[rest]; c.start < w.start {
			*left, left, rest = rest, &c.right, c.right
		} else {
			*right, right, rest = rest, &c.left, c.left
		}
	}
	*left, *right = none, none
	return at
}

// drop removes a cell.
func (p *cellPool) drop(line *timeline, at int32) {
	c, place := &p.cells[at], &line.root
	for *place != at {
		place = p.towards(*place, c.start)
	}
	left, right := c.left, c.right
	for left != none && right != none {
		if priority(left) > priority(right) {
			*place, place, left = left, &p.cells[left].right, p.cells[left].right
		} else {
			*place, place, right = right, &p.cells[right].left, p.cells[right].left
		}
	}
	*place = max(left, right)
	p.link(line, c.previous, c.next)
	p.dropped = state.Append(p.dropped, at)
}

// towards returns the branch of a cell that leads to a time.
func (p *cellPool) towards(at int32, t int64) *int32 {
	c := &p.cells[at]
	if t < c.start {
		return &c.left
	}
	return &c.right
}

func (p *cellPool) link(line *timeline, earlier, later int32) {
	if earlier == none {
		line.first = later
	} else {
		p.cells[earlier].next = later
	}
	if later == none {
		line.last = earlier
	} else {
		p.cells[later].previous = earlier
	}
}

// priority scrambles a cell's number, which keeps the treap shallow.
func priority(at int32) uint32 {
	x := uint32(at) * 0x9e3779b1
	return (x ^ x>>15) * 0x85ebca6b
}
