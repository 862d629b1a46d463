package lookup

import (
	"sync"
	"time"
)

const (
	maxCacheBytes = 64 << 20
	entryOverhead = 128
)

// cache keeps answers, misses included, until they expire. When it is full it drops some at random.
type cache struct {
	lock    sync.Mutex
	entries map[string]entry
	bytes   int
}

type entry struct {
	rows    [][]byte
	expires time.Time
	bytes   int
}

func (c *cache) get(key string, now time.Time) ([][]byte, bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	e, ok := c.entries[key]
	return e.rows, ok && now.Before(e.expires)
}

func (c *cache) put(keys []string, answers [][][]byte, expires time.Time) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.entries == nil {
		c.entries = map[string]entry{}
	}
	for i, key := range keys {
		e := entry{answers[i], expires, len(key) + entryOverhead}
		for _, row := range e.rows {
			e.bytes += len(row)
		}
		c.bytes += e.bytes - c.entries[key].bytes
		c.entries[key] = e
	}
	for victim, old := range c.entries {
		if c.bytes <= maxCacheBytes {
			break
		}
		c.bytes -= old.bytes
		delete(c.entries, victim)
	}
}
