package search

import (
	"encoding/binary"

	"github.com/pulsq/pulsq/internal/vec"
)

// MarkEqual sets marks[i] where texts[i] is wanted, and leaves the other marks as they are. Up to 16 bytes it does
// not branch: in place of a text of another length it reads wanted itself.
func MarkEqual(marks []bool, texts []string, wanted string) {
	order, n, w := binary.LittleEndian, len(wanted), vec.Bytes(wanted)
	marks, either := marks[:len(texts)], [2]string{wanted}
	switch {
	case n >= 8 && n <= 16:
		first, last := order.Uint64(w), order.Uint64(w[n-8:])
		for i, s := range texts {
			either[1] = s
			b := vec.Bytes(either[one(len(s) == n)])
			marks[i] = one(marks[i])|one((order.Uint64(b)^first)|(order.Uint64(b[n-8:])^last)|uint64(len(s)^n) == 0) != 0
		}
	case n >= 4 && n < 8:
		first, last := order.Uint32(w), order.Uint32(w[n-4:])
		for i, s := range texts {
			either[1] = s
			b := vec.Bytes(either[one(len(s) == n)])
			marks[i] = one(marks[i])|one(uint64((order.Uint32(b)^first)|(order.Uint32(b[n-4:])^last))|uint64(len(s)^n) == 0) != 0
		}
	case n >= 1 && n < 4:
		for i, s := range texts {
			either[1] = s
			b := either[one(len(s) == n)]
			marks[i] = one(marks[i])|one(int((b[0]^w[0])|(b[n/2]^w[n/2])|(b[n-1]^w[n-1]))|(len(s)^n) == 0) != 0
		}
	default:
		for i, s := range texts {
			marks[i] = marks[i] || s == wanted
		}
	}
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}
