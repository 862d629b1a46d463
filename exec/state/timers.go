package state

import "github.com/pulsq/pulsq/exec/operator"

type timer struct {
	time int64
	id   int32
}

// timers gives each id at most one time. A changed timer leaves its old entry behind, to be skipped.
type timers struct {
	byID []int64
	// Entries that come in order of time, as most do, wait in queue from head on. The rest are in heap.
	queue, heap []timer
	head        int
}

func (t *timers) get(id int32) int64 {
	if int(id) < len(t.byID) {
		return t.byID[id]
	}
	return operator.EndOfTime
}

func (t *timers) set(id int32, time int64) {
	if t.get(id) == time {
		return
	}
	for len(t.byID) <= int(id) {
		t.byID = Append(t.byID, operator.EndOfTime)
	}
	t.byID[id] = time
	if len(t.heap)+len(t.queue)-t.head > 4*len(t.byID) {
		t.rebuild()
	} else if time != operator.EndOfTime {
		t.push(timer{time, id})
	}
}

func (t *timers) rebuild() {
	t.heap, t.queue, t.head = t.heap[:0], t.queue[:0], 0
	for id, time := range t.byID {
		if time != operator.EndOfTime {
			t.push(timer{time, int32(id)})
		}
	}
}

func (t *timers) queueIsFirst() bool {
	return t.head < len(t.queue) && (len(t.heap) == 0 || t.queue[t.head].time <= t.heap[0].time)
}

// first returns the earliest entry that is current, having dropped those before it. With none, its time is EndOfTime.
func (t *timers) first() timer {
	for ; ; t.pop() {
		var top timer
		switch {
		case t.queueIsFirst():
			top = t.queue[t.head]
		case len(t.heap) > 0:
			top = t.heap[0]
		default:
			return timer{time: operator.EndOfTime}
		}
		if t.byID[top.id] == top.time {
			return top
		}
	}
}

// next returns the earliest time.
func (t *timers) next() int64 { return t.first().time }

// take clears the timers up to a time, and appends their ids in order of time.
func (t *timers) take(upTo int64, ids []int32) []int32 {
	for top := t.first(); top.time <= upTo && top.time != operator.EndOfTime; top = t.first() {
		ids, t.byID[top.id] = Append(ids, top.id), operator.EndOfTime
		t.pop()
	}
	return ids
}

func (t *timers) push(entry timer) {
	if t.head > len(t.queue)/2 {
		t.queue, t.head = t.queue[:copy(t.queue, t.queue[t.head:])], 0
	}
	if t.head == len(t.queue) || t.queue[len(t.queue)-1].time <= entry.time {
		t.queue = Append(t.queue, entry)
		return
	}
	t.heap = Append(t.heap, entry)
	at := len(t.heap) - 1
	for ; at > 0 && t.heap[(at-1)/2].time > entry.time; at = (at - 1) / 2 {
		t.heap[at] = t.heap[(at-1)/2]
	}
	t.heap[at] = entry
}

// pop drops the first entry.
func (t *timers) pop() {
	if t.queueIsFirst() {
		t.head++
		return
	}
	last := len(t.heap) - 1
	heap, entry, at := t.heap, t.heap[last], 0
	for child := 1; child < last; at, child = child, 2*child+1 {
		if heap[child+1].time < heap[child].time {
			child++
		}
		if heap[child].time >= entry.time {
			break
		}
		heap[at] = heap[child]
	}
	heap[at], t.heap = entry, heap[:last]
}

func (t *timers) memory() int64 { return int64(8*cap(t.byID) + 16*(cap(t.heap)+cap(t.queue))) }
