//go:build !amd64 || purego

package state

import "unsafe"

// Prefetch does nothing on this processor.
func Prefetch([]byte) {}

func prefetchSlots(_, _ []uint64, _ uint)               {}
func prefetchKeys([][]uint64, []int32, int)             {}
func prefetchElements(unsafe.Pointer, uintptr, []int32) {}
