package state

// prefetchSlots has the processor start to read three slots from hash>>shift for each hash, and does not wait.
//
//go:noescape
func prefetchSlots(slots, hashes []uint64, shift uint)
