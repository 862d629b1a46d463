//go:build !purego

package search

import "golang.org/x/sys/cpu"

const hasPairs = true

// pairs sets bit i, for i below 64, if s[i] is first and s[i+gap] is last. There must be 16 such places to test.
//
//go:noescape
func pairs(s string, first, last byte, gap int) uint64

var hasFirstPlaces = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

// firstPlaces sets bit i of places[t], for i below 64, if texts[t][i] is wanted.
//
//go:noescape
func firstPlaces(places []uint64, texts []string, wanted byte)
