//go:build !amd64

package state

func prefetchSlots(_, _ []uint64, _ uint) {}

// Prefetch does nothing on this processor.
func Prefetch([]byte) {}
