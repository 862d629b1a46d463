package runtime

import (
	"testing"

	"pgregory.net/rapid"
)

func TestAPoolHoldsItsTotalEvenIfNoneGivesWay(t *testing.T) {
	const limit, queries = 1 << 20, 8
	rapid.Check(t, func(t *rapid.T) {
		pool, budgets := NewMemoryPool(limit, queries), make([]*budget, queries)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, queries-1), 1, 50).Draw(t, "turns") {
			if budgets[i] != nil && rapid.Bool().Draw(t, "ends") {
				budgets[i].close()
				budgets[i] = nil
			}
			if budgets[i] == nil {
				budgets[i] = &budget{pool: pool, wake: func() {}}
			}
			b := budgets[i]
			alone := pool.used.Load() == b.used
			if pool.grow(b, max(b.allowance()-b.used, 0)); pool.used.Load() > limit || alone && b.limit() != limit {
				t.Fatalf("with a limit of %d, one holds %d and all %d", b.limit(), b.used, pool.used.Load())
			}
		}
	})
}
