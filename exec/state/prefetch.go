package state

import "unsafe"

// A read from memory takes as long as hundreds of instructions, but the processor can wait for dozens at once. So large
// state is visited in two passes: a tight loop that asks for what a batch needs, and then the work.

// cachedBytes is about the size past which state that is read at random gains from prefetching.
const cachedBytes = 512 << 10

// PrefetchEach starts to read s[i] for each i, if s is large. An i may be out of range.
func PrefetchEach[T any](s []T, indices []int32) {
	if size := unsafe.Sizeof(s[0]); uintptr(len(s))*size > cachedBytes {
		prefetchElements(unsafe.Pointer(unsafe.SliceData(s)), size, indices)
	}
}
