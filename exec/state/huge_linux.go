package state

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// allocate returns a zeroed slice. It asks for a large one to be given huge pages, because state is read at random:
// with small pages, faults and address lookups cost as much as the work itself.
func allocate[T any](n, capacity int) []T {
	s := make([]T, n, capacity)
	if size := uintptr(capacity) * unsafe.Sizeof(s[0]); size >= hugePage {
		// Only a whole, aligned page can be huge, so the advice reaches into the neighbours on Go's heap.
		start := uintptr(unsafe.Pointer(unsafe.SliceData(s)))
		from, to := start&^(hugePage-1), (start+size+hugePage-1)&^(hugePage-1)
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE) // it is only advice
	}
	return s
}
