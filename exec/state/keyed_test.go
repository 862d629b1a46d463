package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// counters counts how often each key was seen.
type counters struct {
	*Keyed
	counts []int64
}

type counterPayload struct{ *counters }

func (p counterPayload) Encode(dst []byte, id int32) []byte {
	return binary.AppendVarint(dst, p.counts[id])
}
func (p counterPayload) Free(id int32) { p.counts[id] = 0 }
func (p counterPayload) Clear()        { p.counts = nil }
func (p counterPayload) Memory() int64 { return int64(8 * cap(p.counts)) }

func (p counterPayload) Decode(id int32, src []byte) error {
	p.counts = Grown(p.counts, int(id)+1)
	p.counts[id], _ = binary.Varint(src)
	return nil
}

func newCounters(t *testing.T, env *operator.Env) *counters {
	c := &counters{}
	c.Keyed = NewKeyed(env, []*types.Type{types.BigInt}, counterPayload{c}, true)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

func (c *counters) see(t *testing.T, values ...int64) []int32 {
	keys := NewKeys(c.Types())
	keys.Load([]*vec.Vector{{Type: types.BigInt, Layout: vec.Ints, Ints: values}}, len(values))
	ids, err := c.Insert(keys, nil)
	must(t, err)
	c.counts = Grown(c.counts, c.IDs())
	for _, id := range ids {
		c.counts[id]++
	}
	return ids
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testEnv(t *testing.T) (*operator.Env, *clock.Manual) {
	defaults, manual, dir := settings.Default(), clock.NewManual(time.Unix(1000, 0)), t.TempDir()
	return &operator.Env{Context: t.Context(), Settings: &defaults, Clock: manual, Follow: true, TempDir: func() (string, error) { return dir, nil }}, manual
}

func TestKeysAndTimersSurviveSpillsAndRestarts(t *testing.T) {
	env, _ := testEnv(t)
	r, c := rand.New(rand.NewPCG(2, 3)), newCounters(t, env)
	counts, timers := map[int64]int64{}, map[int64]int64{}
	for now := int64(-30); now < 30; now++ {
		values := make([]int64, 3000)
		for i := range values {
			values[i] = r.Int64N(20_000)
			counts[values[i]]++
		}
		for i, id := range c.see(t, values...) {
			if c.counts[id] != counts[values[i]] {
				t.Fatalf("key %d was seen %d times, want %d", values[i], c.counts[id], counts[values[i]])
			}
			timers[values[i]] = now + r.Int64N(8)
			c.SetTimer(id, timers[values[i]])
		}
		switch r.IntN(6) {
		case 0, 1:
			must(t, c.Spill())
		case 2:
			var saved bytes.Buffer
			w := operator.NewWriter(&saved)
			must(t, c.Save(w))
			must(t, w.Flush())
			c = newCounters(t, env)
			must(t, c.Restore(operator.NewReader(&saved)))
		}
		if now%3 == 0 {
			deleteDue(t, c, now, counts, timers)
		}
	}
}

func deleteDue(t *testing.T, c *counters, now int64, counts, timers map[int64]int64) {
	for last := operator.NoWatermark; c.NextTimer() <= now; {
		ids, err := c.Due(now, nil)
		must(t, err)
		for _, id := range ids {
			key := c.Int(id, 0)
			due, ok := timers[key]
			if !ok || due > now || due < last {
				t.Fatalf("at %d, after a timer of %d, key %d fired; its timer is %d (set: %v)", now, last, key, due, ok)
			}
			last = due
			c.Delete(id)
			delete(timers, key)
			delete(counts, key)
		}
	}
	for key, due := range timers {
		if due <= now {
			t.Fatalf("at %d, the timer of key %d at %d has not fired", now, key, due)
		}
	}
}

func TestKeysExpireInMemoryAndOnDisk(t *testing.T) {
	env, manual := testEnv(t)
	env.Settings.StateTTL = time.Minute
	c := newCounters(t, env)
	c.see(t, 1, 2)
	must(t, c.Spill())
	c.see(t, 3, 4)
	manual.Advance(40 * time.Second)
	c.see(t, 2, 4)
	if got, want := c.NextExpiry(), manual.Now().Add(20*time.Second).UnixMicro(); got != want {
		t.Errorf("next expiry at %d, want %d", got, want)
	}
	manual.Advance(20 * time.Second)
	must(t, c.Expire(manual.Now().UnixMicro()))
	for i, id := range c.see(t, 1, 2, 3, 4) {
		if want := []int64{1, 3, 1, 3}[i]; c.counts[id] != want {
			t.Errorf("key %d has count %d, want %d", i+1, c.counts[id], want)
		}
	}
}

// openFilesIn counts the files that were made in a folder and are still open. It needs Linux.
func openFilesIn(dir string) (count int) {
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		if path, _ := os.Readlink(descriptor); filepath.Dir(path) == dir {
			count++
		}
	}
	return count
}

func TestDiskIsUsedOnlyWhenNeeded(t *testing.T) {
	env, _ := testEnv(t)
	dir, _ := env.TempDir()
	c := newCounters(t, env)
	expectFiles := func(want int) {
		t.Helper()
		if got := openFilesIn(dir); got != want {
			t.Errorf("%d files, want %d", got, want)
		}
		if named, _ := os.ReadDir(dir); len(named) > 0 {
			t.Errorf("a kill would leave %v", named)
		}
	}
	must(t, c.Spill())
	c.see(t, 1)
	expectFiles(0)
	must(t, c.Spill())
	expectFiles(1)
	must(t, c.Close())
	expectFiles(0)
}

func TestASpillThatFailsSaysWhatToDo(t *testing.T) {
	env, _ := testEnv(t)
	env.TempDir = func() (string, error) { return filepath.Join(t.TempDir(), "missing"), nil }
	c := newCounters(t, env)
	c.see(t, 1)
	var failure *usererr.Error
	if err := c.Spill(); !errors.As(err, &failure) || !errors.Is(err, os.ErrNotExist) || !strings.Contains(failure.Hint, "TMPDIR") {
		t.Errorf("got %v", err)
	}
}
