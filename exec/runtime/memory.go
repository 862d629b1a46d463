package runtime

import (
	"math"
	"os"
	goruntime "runtime"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/state"
)

// defaultMemoryLimit is a third of the container's or machine's memory: the collector and growing slices need the rest.
// It also has the collector work harder before the process nears the whole.
var defaultMemoryLimit = sync.OnceValue(func() int64 {
	available := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if limit, err := provider(); err == nil && limit > 0 {
			available = min(available, limit)
		}
	}
	if debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(int64(available / 4 * 3))
	}
	return int64(available / 3)
})

// tightness has the collector leave less garbage, and state grow in smaller steps, while any query is near its limit.
// State holds few pointers, so collecting often costs little.
var tightness struct {
	sync.Mutex
	queries, usualPercent int
}

// DelayFirstCollection lets the heap reach 16 MiB, and not the usual 4, before it is first collected.
// Below that, collecting is a fifth of a short query's time. Call it once, at the start of the process.
func DelayFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(400)
	goruntime.AddCleanup(new([64]byte), func(usual int) {
		tightness.Lock()
		defer tightness.Unlock()
		if tightness.usualPercent = usual; tightness.queries == 0 {
			debug.SetGCPercent(usual)
		}
	}, usual)
}

// With less state than minTightState, garbage is a small part of the process.
const tightPercent, minTightState = 20, 16 << 20

func (b *budget) setTight(tight bool) {
	if b.tight == tight {
		return
	}
	tightness.Lock()
	defer tightness.Unlock()
	if b.tight = tight; !tight {
		if tightness.queries--; tightness.queries == 0 {
			debug.SetGCPercent(tightness.usualPercent)
			state.SetFrugal(false)
		}
	} else if tightness.queries++; tightness.queries == 1 {
		tightness.usualPercent = debug.SetGCPercent(tightPercent)
		state.SetFrugal(true)
	}
}

// budget keeps a query's state within what its pool allows.
type budget struct {
	pool *MemoryPool
	env  *operator.Env
	// wake has the query call relieve. It may be called from any goroutine.
	wake func()
	used int64
	// holding is whether it is one of the pool's holders.
	holding bool
	holders []*node
	// floor is what the last round of spilling could not free. Spilling again is pointless until state has grown past it.
	floor int64
	tight bool
	// tidied is what was used when free memory was last given back to the system.
	tidied int64
}

// account notes what a node holds now. Over the limit, it spills the node at once if it holds much, because a join may
// go on feeding it for long before the driver can relieve the others.
func (b *budget) account(n *node) error {
	stateful, ok := n.op.(operator.Stateful)
	if !ok {
		return nil
	}
	memory := stateful.Memory()
	if n.peak == 0 && memory > 0 {
		b.holders = append(b.holders, n)
	}
	b.pool.grow(b, memory-n.memory)
	n.memory, n.peak = memory, max(n.peak, memory)
	if b.holding && b.pool.used.Load() > max(b.pool.limit/3, minTightState) {
		b.setTight(true)
		b.tidy()
	}
	if !b.over() || n.ended || memory < b.used/2 {
		return nil
	}
	return b.spill(n, stateful)
}

// tidy gives free memory back whenever state has changed much in size. The holes that growing slices leave are too small
// for the next ones, and the runtime alone returns them slowly.
func (b *budget) tidy() {
	if max(b.used-b.tidied, b.tidied-b.used) > max(b.pool.limit/8, minTightState/2) {
		b.tidied = b.used
		debug.FreeOSMemory()
	}
}

func (b *budget) over() bool { return b.used > b.allowance() && b.used > b.floor+b.floor/4 }

func (b *budget) allowance() int64 { return b.pool.allowance(b.used) }

// limit is the query's memory limit for now: its allowance with the room that state.Share leaves.
func (b *budget) limit() int64 { return b.allowance() + b.allowance()/3 }

func (b *budget) close() {
	b.setTight(false)
	b.pool.leave(b)
}

func (b *budget) spill(n *node, stateful operator.Stateful) error {
	// What is read back is not accounted for, so it must not count on more than its own part.
	b.env.MemoryLimit = min(b.limit(), b.pool.equalPart())
	if err := stateful.Spill(); err != nil {
		return err
	}
	memory := stateful.Memory()
	b.pool.grow(b, memory-n.memory)
	n.memory, b.floor = memory, b.used
	n.spills++
	return nil
}

// relieve spills operators until the query is within its limit. No operator may be running.
func (b *budget) relieve() error {
	if !b.over() {
		return nil
	}
	for _, n := range b.holders {
		if stateful, ok := n.op.(operator.Stateful); ok && !n.ended && b.used > b.allowance() && n.memory >= b.used/int64(2*len(b.holders)) {
			if err := b.spill(n, stateful); err != nil {
				return err
			}
		}
	}
	b.floor = b.used
	return nil
}

// tempDir is a folder that is made when it is first needed.
type tempDir struct {
	lock sync.Mutex
	path string
}

func (t *tempDir) get() (_ string, err error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.path == "" {
		t.path, err = os.MkdirTemp("", "pulsq-")
	}
	return t.path, err
}

func (t *tempDir) remove() error { return os.RemoveAll(t.path) }
