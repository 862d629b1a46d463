//go:build !purego

package search

const hasPairs = true

// pairs sets bit i, for i below 64, if s[i] is first and s[i+gap] is last. There must be 16 such places to test.
//
//go:noescape
func pairs(s string, first, last byte, gap int) uint64
