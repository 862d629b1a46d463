package state

// prefetchSlots has the processor start to read three slots from hash>>shift for each hash, and does not wait.
//
//go:noescape
func prefetchSlots(slots, hashes []uint64, shift uint)

// Prefetch has the processor start to read the first few hundred bytes of b, and does not wait.
//
//go:noescape
func Prefetch(b []byte)
