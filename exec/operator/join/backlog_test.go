package join

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Rows are a key and a time that counts up. The model is the times of each key that have been added and not yet stored.
func TestBacklogStoresAskedKeysOnceAndInOrder(t *testing.T) {
	const keys = 5000
	random := rand.New(rand.NewPCG(1, 2))
	columns := []*types.Type{types.BigInt, types.BigInt}
	hashOf := func(key int64) uint64 { return uint64(key) * 0x9e3779b97f4a7c15 }
	waiting, watermark, now, stored := map[int64][]int64{}, int64(0), int64(1), 0
	unfreed := func(key int64) []int64 {
		return slices.DeleteFunc(waiting[key], func(time int64) bool { return time <= watermark })
	}
	b := newBacklog(columns, func(rows *vec.Batch) error {
		for i, key := range rows.Cols[0].Ints {
			if time := rows.Cols[1].Ints[i]; time > watermark {
				if waiting[key] = unfreed(key); len(waiting[key]) == 0 || waiting[key][0] != time {
					t.Fatalf("key %d: stored time %d, with %v waiting", key, time, waiting[key])
				}
				waiting[key], stored = waiting[key][1:], stored+1
			}
		}
		return nil
	})
	for step := range 600 {
		rows, first := vec.NewBatch(columns), now
		var chosen []int32
		var hashes []uint64
		for i := range random.IntN(400) {
			key := random.Int64N(keys)
			rows.Cols[0].AppendInt(key)
			rows.Cols[1].AppendInt(now)
			rows.EndRow(vec.Insert)
			if hashes = append(hashes, hashOf(key)); step%2 == 0 || i%7 > 0 {
				chosen, waiting[key] = append(chosen, int32(i)), append(waiting[key], now)
			}
			now++
		}
		b.add(rows, chosen, hashes, first, now-1)
		asked := random.Int64N(keys)
		if err := b.storeKeys([]uint64{hashOf(asked)}); err != nil {
			t.Fatal(err)
		}
		if waiting[asked] = unfreed(asked); len(waiting[asked]) > 0 {
			t.Fatalf("key %d was asked for, and %v still wait", asked, waiting[asked])
		}
		// In the second half nothing is freed, so rows leave for having been searched too often.
		if step < 300 {
			watermark = max(now-3000, 0)
			b.free(watermark)
		}
		if step == 299 && int64(stored) > now/10 {
			t.Errorf("%d of %d rows were stored, though few were asked for", stored, now)
		}
	}
	if len(b.segments) > maxSearches {
		t.Errorf("%d segments are still searched", len(b.segments))
	}
	if err := b.storeAll(); err != nil || b.memory() != 0 {
		t.Fatalf("storeAll gave %v, and left %d bytes", err, b.memory())
	}
	for key := range waiting {
		if left := unfreed(key); len(left) > 0 {
			t.Fatalf("key %d lost %v", key, left)
		}
	}
}
