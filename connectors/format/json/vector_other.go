//go:build !amd64 || purego

package json

// hasVectors is whether this processor can run the functions below. Portable code does their work instead.
var hasVectors = false

func follow(*edge, [][]byte, []lane, []span, int) int   { panic("no vector instructions") }
func findLineEnds([]byte, *[maxLineEnds]int) (int, int) { panic("no vector instructions") }
func join([]byte, []part, int, int) (int, int)          { panic("no vector instructions") }
