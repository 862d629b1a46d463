package function

import (
	"errors"

	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// MaxValueBytes limits what functions such as repeat, lpad and replace may build.
	MaxValueBytes = 32 << 20
	// maxDivisibleBytes limits the results for rows that can be taken fewer at a time, and maxHeldBytes those for any others.
	maxDivisibleBytes = 32 << 20
	maxHeldBytes      = 128 << 20
)

// ErrTooManyRows asks for the same rows again, fewer at a time.
var ErrTooManyRows = errors.New("the results for so many rows are too large")

// Allowance bounds the large results that some calls hold at once. It belongs to one goroutine.
type Allowance struct {
	used      int64
	batch     int
	divisible bool
}

// Begin starts on a batch. If that has several rows, passing the bound gives ErrTooManyRows.
func (a *Allowance) Begin(rows int) { a.used, a.batch, a.divisible = 0, a.batch+1, rows > 1 }

// Leave uses up all but so many bytes of what a batch of several rows may hold.
func (a *Allowance) Leave(bytes int64) { a.used = maxDivisibleBytes - bytes }

// Share is one call's part of an Allowance.
type Share struct {
	*Allowance
	held  int64
	since int
}

// NewShare returns an empty Share. The Env may be nil.
func (e *Env) NewShare() Share {
	if e == nil || e.Allowance == nil {
		return Share{Allowance: &Allowance{}}
	}
	return Share{Allowance: e.Allowance}
}

// Release gives back what the call's last results took. It comes before each run.
func (s *Share) Release() {
	if s.since == s.batch {
		s.used -= s.held
	}
	s.held, s.since = 0, s.batch
}

// Raise makes the share at least so many bytes.
func (s *Share) Raise(bytes int64) error {
	if bytes > s.held {
		s.used, s.held = s.used+bytes-s.held, bytes
	}
	switch {
	case s.used <= maxDivisibleBytes:
	case s.divisible:
		return ErrTooManyRows
	case s.used > maxHeldBytes:
		return usererr.Failedf("the results of functions would together be larger than the limit of %d MiB", maxHeldBytes>>20)
	}
	return nil
}

// Hold counts bytes that the call is about to build against what all calls may hold.
func (c *Call) Hold(bytes int64) error { return c.share.Raise(c.share.held + bytes) }

// HoldAtLeast is Hold for bytes that take the place of those held so far.
func (c *Call) HoldAtLeast(bytes int64) error { return c.share.Raise(bytes) }

// Reserve is Hold for one value that may be far larger than the arguments.
func (c *Call) Reserve(count, bytesEach int64) error {
	if bytesEach > 0 && count > MaxValueBytes/bytesEach {
		return TooLarge()
	}
	return c.Hold(count * bytesEach)
}

// TooLarge returns the error for a value past MaxValueBytes.
func TooLarge() error {
	return usererr.Dataf("the result would be larger than the limit of %d MiB for one value", MaxValueBytes>>20)
}

// UncheckedBytes is how much a call may build before that counts, which keeps the accounting out of the usual case.
const UncheckedBytes = 1 << 20

// ElementBytes is what a value or an element counts for, besides its text.
const ElementBytes = 16

// Weight estimates the bytes in a copy of rows from up to to of v. Text that several of them share counts for each.
func Weight(v *vec.Vector, from, to int) int64 {
	total := int64(to-from) * ElementBytes
	switch v.Layout {
	case vec.Strs:
		for _, s := range v.Strs[from:to] {
			total += int64(len(s))
		}
	case vec.Lists:
		from, to = int(v.Offsets[from]), int(v.Offsets[to])
	default:
	}
	for _, child := range v.Children {
		total += Weight(child, from, to)
	}
	return total
}

// CountElements returns the number of elements, at any depth, in rows from up to to of v.
func CountElements(v *vec.Vector, from, to int) (total int) {
	if v.Layout == vec.Lists {
		from, to = int(v.Offsets[from]), int(v.Offsets[to])
		total = to - from
	}
	for _, child := range v.Children {
		total += CountElements(child, from, to)
	}
	return total
}
