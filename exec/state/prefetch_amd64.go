//go:build !purego

package state

import "unsafe"

// prefetchSlots has the processor start to read three slots from hash>>shift for each hash, and does not wait.
//
//go:noescape
func prefetchSlots(slots, hashes []uint64, shift uint)

// Prefetch has the processor start to read the first few hundred bytes of b, and does not wait.
//
//go:noescape
func Prefetch(b []byte)

// prefetchKeys does the same for the key of each id that is not negative.
//
//go:noescape
func prefetchKeys(pages [][]uint64, ids []int32, width int)

// prefetchElements does the same for the first and last bytes of elements of an array.
//
//go:noescape
func prefetchElements(array unsafe.Pointer, size uintptr, indices []int32)
