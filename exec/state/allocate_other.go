//go:build !linux

package state

// Allocate returns a zeroed slice.
func Allocate[T any](n, capacity int) []T { return make([]T, n, capacity) }

// discard leaves a slice to the collector.
func discard[T any]([]T) {}
