package state

import "sync/atomic"

// frugal is set while some query of the process is near its memory limit.
var frugal atomic.Bool

// SetFrugal has slices grow in small steps, at the cost of more copying, so that state cannot leap past a limit.
func SetFrugal(on bool) { frugal.Store(on) }

// Share returns how much of a memory limit state may fill. The rest is for its next growth, its garbage and spilling it.
func Share(limit int64) int64 { return limit - limit/4 }

// Sized returns s with length n, for use as scratch space: what it holds is arbitrary.
func Sized[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}

// Grown returns s with at least n elements, the new ones zero. It doubles, where append would copy large slices often.
// If it moves the elements it may wipe s, so no pointer into that may be used afterwards.
func Grown[T any](s []T, n int) []T {
	had := len(s)
	switch {
	case n <= had:
		return s
	case n > cap(s):
		step := cap(s)
		if frugal.Load() {
			step /= 4
		}
		bigger := Allocate[T](n, max(n, cap(s)+step))
		copy(bigger, s)
		discard(s)
		return bigger
	}
	s = s[:n]
	clear(s[had:])
	return s
}

// Append is append for a list that may get an element for every key. It grows as Grown does.
func Append[T any](s []T, element T) []T {
	if len(s) == cap(s) {
		s = withRoom(s)
	}
	return append(s, element)
}

func withRoom[T any](s []T) []T { return Grown(s, len(s)+1)[:len(s)] }

// Sequence returns the numbers from from up to to, reusing s.
func Sequence(s []int32, from, to int) []int32 {
	s = Sized(s, to-from)
	for i := range s {
		s[i] = int32(from + i)
	}
	return s
}
