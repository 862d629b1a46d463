//go:build !amd64 || purego

package search

const hasPairs = false

func pairs(string, byte, byte, int) uint64 { panic("unreachable without vector instructions") }

var hasFirstPlaces = false

func firstPlaces([]uint64, []string, byte) { panic("unreachable without vector instructions") }
