package exec

import (
	"maps"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
)

// tableCacheLife is how long a table's description serves for checking text as it is typed.
const tableCacheLife = 30 * time.Second

type tableCache struct {
	lock    sync.Mutex
	entries map[string]cachedTable
}

type cachedTable struct {
	table   *catalog.Table
	expires time.Time
}

func (c *tableCache) get(key string, useCache bool, find func() (*catalog.Table, error)) (*catalog.Table, error) {
	if !useCache {
		return find()
	}
	c.lock.Lock()
	maps.DeleteFunc(c.entries, func(_ string, entry cachedTable) bool { return time.Now().After(entry.expires) })
	entry, ok := c.entries[key]
	c.lock.Unlock()
	if ok {
		return entry.table, nil
	}
	table, err := find()
	if err != nil {
		return nil, err
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.entries == nil {
		c.entries = map[string]cachedTable{}
	}
	c.entries[key] = cachedTable{table, time.Now().Add(tableCacheLife)}
	return table, nil
}
