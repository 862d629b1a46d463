package order

import (
	"encoding/binary"

	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

const countSize = 4

// counts is a state.Payload of one number for each key.
type counts struct{ byID []int32 }

func (c *counts) get(id int32) int32 {
	if int(id) < len(c.byID) {
		return c.byID[id]
	}
	return 0
}

func (c *counts) set(id, n int32) {
	c.byID = state.Grown(c.byID, int(id)+1)
	c.byID[id] = n
}

func (c *counts) Encode(dst []byte, id int32) []byte {
	return binary.LittleEndian.AppendUint32(dst, uint32(c.get(id)))
}

func (c *counts) Decode(id int32, src []byte) error {
	if len(src) < countSize {
		return vec.ErrCorrupt
	}
	c.set(id, int32(binary.LittleEndian.Uint32(src)))
	return nil
}

func (c *counts) Free(id int32) { c.set(id, 0) }
func (c *counts) Clear()        { c.byID = nil }
func (c *counts) Memory() int64 { return int64(countSize * cap(c.byID)) }

// bounds has, for each partition, the merit below which no row is among the top.
type bounds []uint64

func (b bounds) set(id int32, prefix int64)        { b[id] = meritOf(prefix) }
func (b bounds) admit(id int32, prefix int64) bool { return meritOf(prefix) >= b[id] }

// topState is the state.Payload of a partition of a topN: how many rows have been emitted, and a bound, which only
// saves work and is not stored.
type topState struct {
	counts
	bounds bounds
}

func (s *topState) Free(id int32) {
	if s.counts.Free(id); int(id) < len(s.bounds) {
		s.bounds[id] = 0
	}
}

func (s *topState) Clear()        { *s = topState{} }
func (s *topState) Memory() int64 { return s.counts.Memory() + int64(8*cap(s.bounds)) }

// overState is the state.Payload of a partition of a liveOver: how many of its rows are changed, and its running aggregates.
type overState struct {
	counts
	running []*frameAggregate
}

func (s *overState) Encode(dst []byte, id int32) []byte {
	dst = s.counts.Encode(dst, id)
	for _, a := range s.running {
		a.running.Grow(int(id) + 1)
		dst = a.running.Encode(dst, id)
	}
	return dst
}

func (s *overState) Decode(id int32, src []byte) error {
	err := s.counts.Decode(id, src)
	src = src[min(countSize, len(src)):]
	for i := 0; i < len(s.running) && err == nil; i++ {
		s.running[i].running.Grow(int(id) + 1)
		src, err = s.running[i].running.Decode(id, src)
	}
	return err
}

func (s *overState) Free(id int32) {
	s.counts.Free(id)
	for _, a := range s.running {
		a.running.Grow(int(id) + 1)
		a.running.Reset([]int32{id})
	}
}

func (s *overState) Clear() {
	s.counts.Clear()
	for _, a := range s.running {
		a.running = a.fresh()
	}
}

func (s *overState) Memory() int64 {
	total := s.counts.Memory()
	for _, a := range s.running {
		total += a.running.Memory()
	}
	return total
}
