package state

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/vec"
)

// The store has two kinds of entry. Under recordSpace and a hash are the records of all keys with that hash, each
// after its length; Pebble's default merger appends to them. Under timerSpace, a time and a hash is nothing.
const (
	recordSpace = 'r'
	timerSpace  = 't'
	commitBytes = 256 << 10
	signBit     = 1 << 63

	bloomBitsPerKey = 10
)

// coldStore holds the records of spilled keys. It is scratch space: checkpoints copy it, and nothing is synced.
type coldStore struct {
	db    *pebble.DB
	dir   string
	batch *pebble.Batch
	keys  int
	// filter is a Bloom filter of the hashes ever stored, which spares most new keys a read.
	filter []uint64
	// nextTimer is a time that no stored timer is before, and nextHash is where to go on among those at that time.
	nextTimer int64
	nextHash  uint64
	name      []byte
	value     []byte
	records   [][]byte
}

// quiet keeps Pebble's notes off the user's terminal. Failures also reach the caller as errors.
type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any)  {}
func (quiet) Errorf(string, ...any) {}

// unsynced is a file system that never waits for the disk, since nothing in it outlives the process.
type unsynced struct{ vfs.FS }

type unsyncedFile struct{ vfs.File }

func (fs unsynced) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	return unsyncedFile{file}, err
}

func (fs unsynced) OpenDir(name string) (vfs.File, error) {
	file, err := fs.FS.OpenDir(name)
	return unsyncedFile{file}, err
}

func (unsyncedFile) Sync() error                { return nil }
func (unsyncedFile) SyncData() error            { return nil }
func (unsyncedFile) SyncTo(int64) (bool, error) { return true, nil }

func openCold(env *operator.Env) (*coldStore, error) {
	parent, err := env.TempDir()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "state-")
	if err != nil {
		return nil, spillError(err)
	}
	share := min(max(env.MemoryLimit/64, 2<<20), 32<<20)
	// Records are small and read one at a time, so compression would cost more than it saves.
	options := &pebble.Options{
		DisableWAL: true, Logger: quiet{pebble.DefaultLogger}, CacheSize: 4 * share, MemTableSize: uint64(share),
		FormatMajorVersion: pebble.FormatNewest, L0CompactionThreshold: 8, L0StopWritesThreshold: 32,
	}
	options.FS = unsynced{vfs.Default}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(bloomBitsPerKey)
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, spillError(err)
	}
	filter := make([]uint64, 1<<(bits.Len64(uint64(share/4))-1))
	return &coldStore{db: db, dir: dir, batch: db.NewBatch(), filter: filter, nextTimer: operator.EndOfTime}, nil
}

func (c *coldStore) filterBits(hash uint64) (word *uint64, mask uint64) {
	return &c.filter[hash>>32&uint64(len(c.filter)-1)], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (c *coldStore) mayHold(hash uint64) bool {
	word, mask := c.filterBits(hash)
	return *word&mask == mask
}

func (c *coldStore) recordName(hash uint64) []byte {
	c.name = binary.BigEndian.AppendUint64(append(c.name[:0], recordSpace), hash)
	return c.name
}

func (c *coldStore) timerName(time int64, hash uint64) []byte {
	c.name = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(c.name[:0], timerSpace), uint64(time)^signBit), hash)
	return c.name
}

// put stores a record. It can be read after the next commit.
func (c *coldStore) put(hash uint64, record []byte) error {
	word, mask := c.filterBits(hash)
	*word |= mask
	c.keys++
	c.value = append(binary.AppendUvarint(c.value[:0], uint64(len(record))), record...)
	return c.commitIfFull(c.batch.Merge(c.recordName(hash), c.value, nil))
}

// putTimer stores the timer of a record that has been put.
func (c *coldStore) putTimer(time int64, hash uint64) error {
	c.nextTimer, c.nextHash = min(c.nextTimer, time), 0
	return c.commitIfFull(c.batch.Set(c.timerName(time, hash), nil, nil))
}

// remove deletes the records under a hash, with their timers.
func (c *coldStore) remove(hash uint64, records [][]byte) error {
	c.keys -= len(records)
	err := c.batch.Delete(c.recordName(hash), nil)
	for _, record := range records {
		if timer, _, _ := splitRecord(record); timer != operator.EndOfTime {
			err = errors.Join(err, c.batch.Delete(c.timerName(timer, hash), nil))
		}
	}
	return c.commitIfFull(err)
}

// commitIfFull follows a write, whose error it takes.
func (c *coldStore) commitIfFull(err error) error {
	if err == nil && c.batch.Len() > commitBytes {
		return c.commit()
	}
	return spillError(err)
}

func (c *coldStore) commit() error {
	if c.batch.Empty() {
		return nil
	}
	err := c.batch.Commit(pebble.NoSync)
	c.batch.Reset()
	return spillError(err)
}

func (c *coldStore) split(value []byte) [][]byte {
	c.records = c.records[:0]
	for len(value) > 0 {
		n, size := binary.Uvarint(value)
		c.records, value = append(c.records, value[size:][:n]), value[size+int(n):]
	}
	return c.records
}

// read calls use with an iterator over one kind of entry, and commits what use changed.
func (c *coldStore) read(space byte, use func(*pebble.Iterator) error) error {
	entries, err := c.db.NewIter(&pebble.IterOptions{LowerBound: []byte{space}, UpperBound: []byte{space + 1}})
	if err != nil {
		return spillError(err)
	}
	return errors.Join(use(entries), spillError(entries.Close()), c.commit())
}

// take removes the records under each of the sorted hashes, and lends them to load.
func (c *coldStore) take(hashes []uint64, load func(record []byte) error) error {
	if len(hashes) == 0 {
		return nil
	}
	return c.read(recordSpace, func(entries *pebble.Iterator) error {
		for _, hash := range hashes {
			if !entries.SeekPrefixGE(c.recordName(hash)) {
				if err := entries.Error(); err != nil {
					return spillError(err)
				}
				continue
			}
			records := c.split(entries.Value())
			for _, record := range records {
				if err := load(record); err != nil {
					return err
				}
			}
			if err := c.remove(hash, records); err != nil {
				return err
			}
		}
		return nil
	})
}

// due appends the hashes of a batch of the earliest timers up to a time. The caller must take them.
func (c *coldStore) due(upTo int64, hashes []uint64) ([]uint64, error) {
	err := c.read(timerSpace, func(entries *pebble.Iterator) error {
		for more := entries.SeekGE(c.timerName(c.nextTimer, c.nextHash)); more; more = entries.Next() {
			name := entries.Key()
			c.nextTimer, c.nextHash = int64(binary.BigEndian.Uint64(name[1:])^signBit), binary.BigEndian.Uint64(name[9:])
			if c.nextTimer > upTo || len(hashes) == vec.BatchRows {
				return nil
			}
			hashes = append(hashes, c.nextHash)
		}
		c.nextTimer = operator.EndOfTime
		return nil
	})
	return hashes, err
}

// each lends visit the records under every hash.
func (c *coldStore) each(visit func(hash uint64, records [][]byte) error) error {
	return c.read(recordSpace, func(entries *pebble.Iterator) error {
		for more := entries.First(); more; more = entries.Next() {
			if err := visit(binary.BigEndian.Uint64(entries.Key()[1:]), c.split(entries.Value())); err != nil {
				return err
			}
		}
		return nil
	})
}

// expire removes the records written up to a time, and returns when the oldest of the rest was written.
func (c *coldStore) expire(upTo int64) (oldest int64, err error) {
	oldest = operator.EndOfTime
	err = c.each(func(hash uint64, records [][]byte) error {
		newest := operator.NoWatermark
		for _, record := range records {
			_, written, _ := splitRecord(record)
			newest = max(newest, written)
		}
		if newest <= upTo {
			return c.remove(hash, records)
		}
		oldest = min(oldest, newest)
		return nil
	})
	return oldest, err
}

func (c *coldStore) close() error {
	return errors.Join(c.batch.Close(), c.db.Close(), os.RemoveAll(c.dir))
}
