package exec_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/exectest"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

var followSeeds = flag.Int("follow-seeds", 200, "how many random followed queries each test runs")

// streamCase is a random query, with random streams and settings. One seed gives one case.
type streamCase struct {
	streamQueries
	t          testing.TB
	sql        string
	topics     *exectest.Topics
	partitions map[string]int
	// plain has the default settings, and varied has settings that must not change any answer.
	plain, varied *exec.Session
	log           []string
}

func eachStreamCase(t *testing.T, seeds int, test func(*streamCase)) {
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			c := newStreamCase(t, uint64(seed))
			defer func() {
				if t.Failed() {
					t.Logf("%s\n%s", c.sql, strings.Join(c.log, "\n"))
				}
			}()
			test(c)
		})
	}
}

func newStreamCase(t testing.TB, seed uint64) *streamCase {
	c := &streamCase{t: t, topics: exectest.NewTopics(), partitions: map[string]int{}}
	c.Rand = rand.New(rand.NewPCG(seed, 6))
	c.sql = c.relation(c.IntN(3))
	columns := []catalog.Column{
		{Name: "id", Type: types.BigInt}, {Name: "k", Type: types.BigInt}, {Name: "v", Type: types.BigInt},
		{Name: "s", Type: types.Varchar}, {Name: "ts", Type: types.Timestamp(3)},
	}
	for _, name := range []string{"a", "b"} {
		c.partitions[name] = 1 + c.IntN(3)
		c.topics.Create(name, c.partitions[name], columns)
	}
	c.plain, c.varied = c.newSession(), c.newSession()
	for _, setting := range []string{
		"chunk_size={1B|200B|1MB}", "workers={1|2|5}", "changes={consolidated|consolidated|all}", "memory_limit={1GB|1GB|1GB|1GB|1GB|1GB|1GB|1kB}",
	} {
		c.set(c.expand(setting))
	}
	return c
}

func (c *streamCase) set(setting string) {
	name, value, _ := strings.Cut(setting, "=")
	if err := c.varied.Set(name, value); err != nil {
		c.t.Fatal(err)
	}
	c.log = append(c.log, "SET "+setting)
}

func (c *streamCase) newSession() *exec.Session {
	session := exec.NewSession(exec.Config{Catalogs: map[string]catalog.Catalog{"test": c.topics}, Catalog: "test", Clock: c.topics.Clock})
	for _, name := range []string{"a", "b"} {
		declare := fmt.Sprintf("CREATE TABLE w%s (WATERMARK FOR ts AS ts - INTERVAL '4' SECOND) WITH (topic = '%[1]s')", name)
		if _, _, err := exectest.Run(c.t.Context(), session, declare, exec.Options{}); err != nil {
			c.t.Fatal(err)
		}
	}
	return session
}

// publish adds a few seconds' messages: out of order by less than the declared delay, with equal times, NULLs, a hot key and tombstones.
func (c *streamCase) publish() { c.publishRacing(nil) }

// publishRacing is publish, but if pause is set the partitions get their messages one after another, with pauses between.
func (c *streamCase) publishRacing(pause func()) {
	var sends [3][]func()
	first := c.IntN(len(sends))
	seconds, count := 1+c.IntN(5), c.IntN(24)
	start := c.topics.Clock.Now()
	c.topics.Clock.Advance(time.Duration(seconds) * time.Second)
	for n := range count {
		second := start.Add(time.Duration(n*seconds/count) * time.Second)
		name, id := c.oneOf("a", "b"), c.IntN(6)
		message := exectest.Message{Key: strconv.Itoa(id), Time: second.Add(time.Duration(n+1) * time.Millisecond)}
		if c.IntN(8) > 0 {
			message.Payload = fmt.Sprintf(`{"id":%d,"k":%s,"v":%s,"s":%s,"ts":%q}`, id,
				c.oneOf("1", "1", "1", "2", "3", "4", "null"), c.oneOf("0", "1", "2", "3", "4", "5", "null"), c.oneOf(`"x"`, `"y"`, `"z"`, "null"),
				second.Add(-time.Duration(c.IntN(4))*time.Second).Format(time.DateTime))
		}
		partition := id % c.partitions[name]
		turn := (first + partition) % len(sends)
		sends[turn] = append(sends[turn], func() {
			c.topics.Append(name, partition, message)
			c.log = append(c.log, fmt.Sprintf("%s-%d key=%d at=%v %s", name, partition, id, message.Time.Sub(exectest.Epoch), message.Payload))
		})
	}
	for _, turn := range sends {
		for _, send := range turn {
			send()
		}
		if pause != nil {
			pause()
		}
	}
}

// goQuiet lets so much time pass that every window closes.
func (c *streamCase) goQuiet() {
	c.topics.Clock.Advance(100 * time.Second)
	c.log = append(c.log, "quiet")
}

// folded counts the rows of a result.
type folded map[string]int

// fold applies changes, which must be in the form that the result promises.
func (c *streamCase) fold(rows folded, result exec.Result, changes []exectest.Change) {
	c.t.Helper()
	for i, change := range changes {
		c.log = append(c.log, "  "+change.Op.String()+" "+change.Row)
		switch {
		case change.Op != vec.Insert && !result.Updating:
			c.t.Fatalf("an append-only result has %v", change)
		case change.Op == vec.UpdateBefore && (i+1 == len(changes) || changes[i+1].Op != vec.UpdateAfter):
			c.t.Fatalf("%v is not followed by its +U", change)
		case !change.Op.Retracts():
			c.checkKey(rows, result.Key, change.Row)
			rows[change.Row]++
		case rows[change.Row] == 0:
			c.t.Fatalf("%v retracts a row that is not there", change)
		default:
			if rows[change.Row]--; rows[change.Row] == 0 {
				delete(rows, change.Row)
			}
		}
	}
}

func (c *streamCase) checkKey(rows folded, key []int, added string) {
	values := strings.Split(added, " | ")
	for row := range rows {
		others := strings.Split(row, " | ")
		if key != nil && !slices.ContainsFunc(key, func(column int) bool { return values[column] != others[column] }) {
			c.t.Fatalf("%q and %q share the key %v", row, added, key)
		}
	}
}

func (c *streamCase) snapshot(session *exec.Session) folded {
	c.t.Helper()
	out, _, err := exectest.Run(c.t.Context(), session, c.sql, exec.Options{})
	if err != nil {
		c.t.Fatal(err)
	}
	rows := folded{}
	changes, _ := out.Take()
	for _, change := range changes {
		rows[change.Row]++
	}
	return rows
}

func (c *streamCase) expectSnapshot(what string, got folded) {
	c.t.Helper()
	want := c.snapshot(c.plain)
	for row := range maps.Keys(got) {
		want[row] += 0
	}
	for _, row := range slices.Sorted(maps.Keys(want)) {
		if got[row] != want[row] {
			c.t.Errorf("%s has %q %d times, and the snapshot %d", what, row, got[row], want[row])
		}
	}
	if c.t.Failed() {
		c.t.FailNow()
	}
}

func TestFollowedEqualsSnapshot(t *testing.T) {
	eachStreamCase(t, *followSeeds, func(c *streamCase) {
		c.publish()
		follower, err := c.topics.Follow(c.t.Context(), c.varied, c.sql)
		if err != nil {
			c.t.Fatal(err)
		}
		defer follower.Stop()
		rows := folded{}
		settle := func(complete bool) {
			if err := follower.Settle(); err != nil {
				c.t.Fatal(err)
			}
			changes, _ := follower.Take()
			if c.fold(rows, follower.Result(), changes); complete {
				c.expectSnapshot("the followed query", rows)
			}
		}
		for step := range 5 {
			if settle(!c.timed); c.IntN(3) == 0 || step == 4 {
				c.goQuiet()
				settle(true)
			}
			if c.final {
				c.publish() // A partition that lagged when it was quiet would have late rows.
			} else {
				c.publishRacing(func() { settle(!c.timed) })
			}
		}
		c.expectSnapshot("a snapshot with other settings", c.snapshot(c.varied))
	})
}

func TestEveryReplayHasTheSameChanges(t *testing.T) {
	eachStreamCase(t, *followSeeds/2, func(c *streamCase) {
		for range 3 {
			c.publish()
		}
		var first []exectest.Change
		for replay, size := range []string{"1MB", "1B", "300B"} {
			for _, setting := range []string{"changes=all", "until=caught_up", "memory_limit=1GB", "chunk_size=" + size} {
				c.set(setting)
			}
			out, _, err := exectest.Run(c.t.Context(), c.varied, c.sql, exec.Options{Follow: true})
			if err != nil {
				c.t.Fatal(err)
			}
			changes, _ := out.Take()
			rows := folded{}
			c.fold(rows, out.Result(), changes)
			if c.expectSnapshot("the replay", rows); replay == 0 {
				first = changes
			} else if !slices.Equal(first, changes) {
				c.t.Fatalf("chunks of %s change the sequence", size)
			}
		}
	})
}
