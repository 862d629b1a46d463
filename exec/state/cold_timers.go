package state

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// coldTimer is the timer of a record of a run.
type coldTimer struct {
	time    int64
	hash    uint64
	ordinal int
}

const (
	coldTimerSize = 24
	// timersPerRead is small, because a large run has many lists.
	timersPerRead = 128
)

// timerList is some of a run's timers, in order of time.
type timerList struct {
	run  *coldRun
	head coldTimer
	// The rest are those that are unread, and then those in the file from offset up to end.
	buffer, unread []byte
	offset, end    int64
}

// listTimers moves the waiting timers to a list.
func (w *coldWriter) listTimers() {
	waiting := w.waiting
	if w.waiting = w.waiting[:0]; len(waiting) > 0 && w.timers == nil && w.err == nil {
		w.timers, w.err = NewFile(w.env)
	}
	if len(waiting) == 0 || w.err != nil {
		return
	}
	slices.SortFunc(waiting, compareTimers)
	list := &timerList{run: w.coldRun, head: waiting[0]}
	if n := len(w.lists); n > 0 {
		list.offset = w.lists[n-1].end
	}
	list.end, w.lists = list.offset+int64(len(waiting)-1)*coldTimerSize, append(w.lists, list)
	for _, t := range waiting[1:] {
		w.scratch = w.scratch[:0]
		for _, n := range [...]uint64{uint64(t.time), t.hash, uint64(t.ordinal)} {
			w.scratch = binary.LittleEndian.AppendUint64(w.scratch, n)
		}
		w.timers.Raw(w.scratch)
	}
}

// compareTimers orders those of one time by hash, so that their records are read together.
func compareTimers(a, b coldTimer) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	return cmp.Compare(a.hash, b.hash)
}

// next replaces head, and reports whether there was another timer.
func (l *timerList) next() (bool, error) {
	if len(l.unread) == 0 {
		l.buffer = Sized(l.buffer, int(min(l.end-l.offset, timersPerRead*coldTimerSize)))
		if err := l.run.timers.readAt(l.buffer, l.offset); err != nil || len(l.buffer) == 0 {
			return false, err
		}
		l.unread, l.offset = l.buffer, l.offset+int64(len(l.buffer))
	}
	word := binary.LittleEndian.Uint64
	l.head, l.unread = coldTimer{int64(word(l.unread)), word(l.unread[8:]), int(word(l.unread[16:]))}, l.unread[coldTimerSize:]
	return true, nil
}

// timerHeap has the list with the earliest head first.
type timerHeap []*timerList

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return compareTimers(h[i].head, h[j].head) < 0 }
func (h timerHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *timerHeap) Push(list any)     { *h = append(*h, list.(*timerList)) }

func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
