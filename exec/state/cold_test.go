package state

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

func coldRecord(timer int64, padding int) []byte {
	return append(binary.AppendVarint(binary.AppendVarint(nil, timer), 0), make([]byte, padding)...)
}

func TestRecordsThatShareAHashComeBackTogether(t *testing.T) {
	env, _ := testEnv(t)
	r, c := rand.New(rand.NewPCG(4, 5)), newColdStore(env)
	// Each record has its hash's number as its timer.
	hashOf := func(n int64) uint64 { return uint64(n) * (1<<64/999 - 1) }
	stored := map[int64]int{}
	take := func(numbers ...int64) {
		var hashes []uint64
		for _, n := range numbers {
			hashes = append(hashes, hashOf(n))
		}
		must(t, c.take(hashes, func(record []byte) error {
			n, _, _ := splitRecord(record)
			if stored[n]--; !slices.Contains(numbers, n) {
				t.Fatalf("a record of %d came back unasked", n)
			}
			return nil
		}))
		for _, n := range numbers {
			if stored[n] != 0 {
				t.Fatalf("%d records of %d did not come back", stored[n], n)
			}
		}
	}
	for range 60 {
		numbers := make([]int64, 1+r.IntN(300))
		for i := range numbers {
			numbers[i] = r.Int64N(1000)
			stored[numbers[i]]++
		}
		slices.Sort(numbers)
		must(t, c.add(len(numbers), func(put func(uint64, []byte)) error {
			for _, n := range numbers {
				put(hashOf(n), coldRecord(n, 1<<r.IntN(1+r.IntN(18))))
			}
			return nil
		}))
		for range 5 {
			take(r.Int64N(1000), r.Int64N(1000), r.Int64N(20), r.Int64N(20))
		}
	}
	if len(c.runs) > 10 {
		t.Errorf("60 spills left %d runs", len(c.runs))
	}
	for n := range int64(1000) {
		take(n)
	}
	dir, _ := env.TempDir()
	if left := openFilesIn(dir); c.keys != 0 || left > 0 {
		t.Errorf("%d keys and %d files are left", c.keys, left)
	}
}

func TestMoreTimersThanFitInMemoryComeInOrder(t *testing.T) {
	const n = 200_000
	env, _ := testEnv(t)
	c, times := newColdStore(env), rand.New(rand.NewPCG(6, 7)).Perm(n)
	t.Cleanup(func() { must(t, c.close()) })
	must(t, c.add(n, func(put func(uint64, []byte)) error {
		for i, time := range times {
			put(uint64(i)<<46, coldRecord(int64(time), 0))
		}
		return nil
	}))
	if len(c.timers) < 2 {
		t.Fatal("the timers fit in one list")
	}
	for next := 0; next < n; {
		hashes, err := c.due(n, nil)
		if must(t, err); len(hashes) == 0 {
			t.Fatalf("timer %d is missing", next)
		}
		for _, hash := range hashes {
			if time := times[hash>>46]; time != next {
				t.Fatalf("timer %d came in place of %d", time, next)
			}
			next++
		}
	}
}
