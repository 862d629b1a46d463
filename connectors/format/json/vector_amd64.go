//go:build !purego

package json

import "golang.org/x/sys/cpu"

// hasVectors is whether this processor can run the functions below.
var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// enter fills a lane for each payload that has Padding, and marks the others as unfollowed.
// The lanes point at the payloads and spans, which must therefore not be on a stack.
func enter(lanes []lane, payloads [][]byte, spans []span, width int) (entered int)

// march takes lanes from start for as far as they are alike. It puts first those that it left unfinished.
//
//go:noescape
func march(start *edge, lanes []lane) (left int)

// follow takes the lanes that march left to their ends, and marks as unfollowed those that it refuses.
//
//go:noescape
func follow(lanes []lane) (refused int)

// readNumbers reads values, four at a time, for as long as they have the spelling. Their payloads must have Padding.
//
//go:noescape
func readNumbers(out []int64, from *values, s *spelling) (count int)

// readTimes is readNumbers for the spelling of a time.
//
//go:noescape
func readTimes(out []int64, from *values, s *spelling) (count int)

// findLineEnds stores where the line feeds are in the first scanned bytes of data. It goes by whole blocks until it
// has found as many as are wanted, so ends must have room for a block more.
//
//go:noescape
func findLineEnds(data []byte, ends *[maxLineEnds]int, wanted int) (found, scanned int)

// spellNumbers fills a slot of p's text, with its start and end, for four numbers at a time. There must be room.
// It stops at one that is negative, or not below 2^49.
//
//go:noescape
func spellNumbers(p *part, numbers []int64, s *slotShape) (count int)

// reorder writes an object of at least one member, with the values that spans finds in payload.
// Both dst and the payload must have Padding to spare.
//
//go:noescape
func reorder(dst, payload []byte, spans []span, members []placed) (written int)

// join writes the lines for the rows from from up to to at the start of dst, and returns the row at which it stopped.
// It stops at a row that needs an escape, or that might not fit. Each row ends with the two bytes of ending.
//
//go:noescape
func join(dst []byte, parts []part, from, to int, ending uint16) (written, stop int)
