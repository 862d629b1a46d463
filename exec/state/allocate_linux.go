package state

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// Allocate returns a zeroed slice. It asks for a large one to be given huge pages, because state is read at random:
// with small pages, faults and address lookups cost as much as the work itself.
func Allocate[T any](n, capacity int) []T {
	s := make([]T, n, capacity)
	if size := uintptr(capacity) * unsafe.Sizeof(s[0]); size >= hugePage {
		// Only a whole, aligned page can be huge, so the advice reaches into the neighbours on Go's heap.
		start := uintptr(unsafe.Pointer(unsafe.SliceData(s)))
		from, to := start&^(hugePage-1), (start+size+hugePage-1)&^(hugePage-1)
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE) // it is only advice
	}
	return s
}

// discard is for a slice that is now garbage. A large one goes back to the system at once: the collector would find it
// only when state has doubled again. A small one is cleared, so that a stray pointer does not go unnoticed in tests.
func discard[T any](s []T) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(s)))
	from, to := (start+hugePage-1)&^(hugePage-1), (start+uintptr(cap(s))*unsafe.Sizeof(s[0]))&^(hugePage-1)
	if from >= to {
		clear(s)
		return
	}
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_DONTNEED) // if it fails, the collector does the work
	runtime.KeepAlive(s)
}
