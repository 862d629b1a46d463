package runtime

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/exec/operator"
)

// Progress is a running or finished query's state, for status lines and footers.
type Progress struct {
	Elapsed time.Duration
	// RowsRead and BytesRead count input; RowsOut counts what was given to the output.
	RowsRead, BytesRead, RowsOut int64
	// HistoryBytes estimates BytesRead at the end of history; zero is unknown.
	HistoryBytes int64
	// Live is whether a followed query has caught up.
	Live bool
	// Idle is whether the query has dealt with all the input it has, and waits for more.
	Idle bool
	// Undecodable and Late make the exit status 3. Unusable rows lack a key or an event time.
	Undecodable, Late, Unusable int64
	// Watermark is the time that all inputs have reached, and HeldBy the split that is furthest behind.
	// NextClose is the watermark at which the next window closes. Each is zero when there is none.
	Watermark, NextClose time.Time
	HeldBy               string
	// Reconnecting lists the splits whose source is out of reach.
	Reconnecting []string
	// Path says what served the rows, such as "bookies, then broker".
	Path string
	// StateBytes is the memory that operators hold.
	StateBytes int64
}

// progress is how the driver shows its state to other goroutines.
type progress struct {
	started                                          time.Time
	rowsRead, bytesRead, undecodable, late, unusable atomic.Int64
	idle                                             atomic.Bool

	lock        sync.Mutex
	published   Progress
	publishedAt time.Time
}

// publishInterval is how stale the slower-moving parts of Progress may be while input flows.
const publishInterval = 50 * time.Millisecond

// Progress may be called from any goroutine. It leaves RowsOut to the caller, who has the sinks.
func (q *Query) Progress() Progress {
	p := &q.progress
	p.lock.Lock()
	out := p.published
	p.lock.Unlock()
	if out.Elapsed == 0 {
		out.Elapsed = time.Since(p.started)
	}
	out.Idle = p.idle.Load()
	out.RowsRead, out.BytesRead = p.rowsRead.Load(), p.bytesRead.Load()
	out.Undecodable, out.Late, out.Unusable = p.undecodable.Load(), p.late.Load(), p.unusable.Load()
	return out
}

func (p *progress) finish() {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.published.Elapsed = time.Since(p.started)
}

func (q *Query) publishProgressIfDue() {
	if time.Since(q.progress.publishedAt) >= publishInterval {
		q.publishProgress()
	}
}

func (q *Query) publishProgress() {
	now := Progress{Live: q.caughtUp, StateBytes: q.graph.memory.used}
	var paths []string
	for _, s := range q.scans {
		if s.source != nil {
			s.status = s.source.Status()
		}
		now.HistoryBytes += s.status.HistoryBytes
		if s.status.Path != "" && !slices.Contains(paths, s.status.Path) {
			paths = append(paths, s.status.Path)
		}
	}
	now.Path = strings.Join(paths, "; ")
	if q.lineup.counts[disconnected] > 0 {
		now.Reconnecting = q.reconnecting()
	}
	if q.known {
		now.Watermark = time.UnixMicro(q.reached).UTC()
	}
	if q.heldBy != nil {
		now.HeldBy = q.heldBy.source.Name()
	}
	if next := earliest(q.graph, operator.Windowed.NextClose); next != operator.EndOfTime && q.config.Env.Follow {
		now.NextClose = time.UnixMicro(next).UTC()
	}
	q.progress.lock.Lock()
	q.progress.published, q.progress.publishedAt = now, time.Now()
	q.progress.lock.Unlock()
}

func (q *Query) reconnecting() (names []string) {
	for _, s := range q.reading {
		for _, p := range s.splits {
			if p.conditions[disconnected] {
				names = append(names, p.source.Name())
			}
		}
	}
	return names
}
