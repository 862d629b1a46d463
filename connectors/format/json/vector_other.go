//go:build !amd64 || purego

package json

// hasVectors is whether this processor can run the functions below. Portable code does their work instead.
var hasVectors = false

func enter([]lane, [][]byte, []span, int) int                { panic("no vector instructions") }
func march(*edge, []lane) int                                { panic("no vector instructions") }
func follow([]lane) int                                      { panic("no vector instructions") }
func readNumbers([]int64, *values, *spelling) int            { panic("no vector instructions") }
func readTimes([]int64, *values, *spelling) int              { panic("no vector instructions") }
func findLineEnds([]byte, *[maxLineEnds]int, int) (int, int) { panic("no vector instructions") }
func spellNumbers(*part, []int64, *slotShape) int            { panic("no vector instructions") }
func join([]byte, []part, int, int, uint16) (int, int)       { panic("no vector instructions") }
func reorder([]byte, []byte, []span, []placed) int           { panic("no vector instructions") }
