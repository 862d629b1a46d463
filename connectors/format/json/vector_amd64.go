//go:build !purego

package json

import "golang.org/x/sys/cpu"

// hasVectors is whether this processor can run the functions below.
var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// follow runs the automaton from start over the payloads, with a lane for each, and fills width spans for each.
// It returns how many it did not accept, and marks those as unfollowed. A payload with less than Padding bytes of
// capacity after it is one of them.
//
//go:noescape
func follow(start *edge, payloads [][]byte, lanes []lane, spans []span, width int) (refused int)

// findLineEnds stores where the line feeds are in the first scanned bytes of data. It goes by whole blocks, while
// ends has room for all that a block could hold.
//
//go:noescape
func findLineEnds(data []byte, ends *[maxLineEnds]int) (found, scanned int)

// join writes the lines for the rows from from up to to at the start of dst, and returns the row at which it stopped.
// It stops at a row that needs an escape, or that might not fit.
//
//go:noescape
func join(dst []byte, parts []part, from, to int) (written, stop int)
