package exec_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/pulsq/pulsq/exec/exectest"
)

// publishNewKeys adds ten seconds of rows to both topics. Their k is never seen again, while their id is.
func (c *streamCase) publishNewKeys(step int) {
	start := c.topics.Clock.Now()
	c.topics.Clock.Advance(10 * time.Second)
	for n := range 200 {
		at := start.Add(time.Duration(n) * 50 * time.Millisecond)
		payload := fmt.Sprintf(`{"id":%d,"k":%d,"v":%d,"s":"x","ts":%q}`, n%5, step*100+n/2, n%7, at.Format("2006-01-02 15:04:05.000"))
		for _, name := range []string{"a", "b"} {
			c.topics.Append(name, n%c.partitions[name], exectest.Message{Key: fmt.Sprint(n % 5), Payload: payload, Time: at})
		}
	}
}

func TestBoundedStateStaysFlat(t *testing.T) {
	const window = "tumble(w%s, ts, INTERVAL '5' SECOND)"
	a, b := fmt.Sprintf(window, "a"), fmt.Sprintf(window, "b")
	for name, sql := range map[string]string{
		"interval join": "SELECT l.v FROM wa l FULL JOIN wb r ON l.k = r.k AND r.ts BETWEEN l.ts AND l.ts + INTERVAL '3' SECOND",
		"window join":   "SELECT l.v FROM " + a + " l JOIN " + b + " r ON l.k = r.k AND l.window_start = r.window_start AND l.window_end = r.window_end",
		"temporal join": "SELECT l.v, r.v FROM wa l JOIN latest(wb, id) FOR SYSTEM_TIME AS OF l.ts AS r ON l.id = r.id",
		"window top":    "SELECT v FROM " + a + " QUALIFY row_number() OVER (PARTITION BY window_start, window_end, k ORDER BY v) = 1",
		"lag and sum":   "SELECT lag(v) OVER w, sum(v) OVER w FROM wa WINDOW w AS (PARTITION BY id ORDER BY ts)",
		"time frame":    "SELECT sum(v) OVER (PARTITION BY k ORDER BY ts RANGE INTERVAL '3' SECOND PRECEDING) FROM wa",
		"views":         "SELECT l.v FROM latest(recent(a, INTERVAL '15' SECOND), k) l LEFT JOIN recent(b, 300) r ON l.k = r.k",
		"pattern": "SELECT n FROM wa MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES count(*) AS n " +
			"PATTERN (x+) WITHIN INTERVAL '3' SECOND DEFINE x AS v > 0)",
	} {
		t.Run(name, func(t *testing.T) {
			c := newStreamCase(t, 0)
			follower, err := c.topics.Follow(t.Context(), c.plain, sql)
			if err != nil {
				t.Fatal(err)
			}
			defer follower.Stop()
			var early int64
			for step := range 40 {
				c.publishNewKeys(step)
				if err := follower.Settle(); err != nil {
					t.Fatal(err)
				}
				if step == 8 {
					early = follower.Progress().StateBytes
				}
			}
			if late := follower.Progress().StateBytes; early == 0 || late > early*3/2 {
				t.Errorf("state grew from %d to %d bytes", early, late)
			}
		})
	}
}

// One partition's first match has 2,400 rows, so its search is paused at each step. The other's is made again.
func TestALongMatchGoesOnWhereItStopped(t *testing.T) {
	c := newStreamCase(t, 0)
	c.sql = `SELECT * FROM (SELECT k, ts, id = 0 AS rare FROM wa) MATCH_RECOGNIZE (PARTITION BY rare ORDER BY ts
		MEASURES count(*) AS n, min(k) AS low, max(x.k) AS high PATTERN (x+ y)
		DEFINE x AS k < 1500 AND NEXT(k) >= k, y AS k >= PREV(k) AND k < 1500)`
	follower, err := c.topics.Follow(t.Context(), c.plain, c.sql)
	if err != nil {
		t.Fatal(err)
	}
	defer follower.Stop()
	for step := range 20 {
		c.publishNewKeys(step)
		if err := follower.Settle(); err != nil {
			t.Fatal(err)
		}
	}
	changes, _ := follower.Take()
	rows := folded{}
	c.fold(rows, follower.Result(), changes)
	if want := (folded{"false | 2400 | 0 | 1499": 1, "true | 600 | 0 | 1495": 1}); !maps.Equal(rows, want) {
		t.Errorf("got %v, want %v", rows, want)
	}
}
