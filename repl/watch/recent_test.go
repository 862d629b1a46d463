package watch

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
	"github.com/pulsq/pulsq/render"
)

func TestRecentRowsAreTheNewestAndTheUnprinted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		result := exec.Result{Columns: []exec.Column{{Type: types.BigInt}}}
		recent, batch, printed := newRecentRows(result), render.NewBatch(result), int64(0)
		for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 700, 5000}), 1, 20).Draw(t, "sizes") {
			batch.Reset()
			for n := recent.total(); batch.Len < size; n++ {
				batch.Cols[0].AppendInt(n)
				batch.EndRow(vec.Op(n % 4))
			}
			if rapid.Bool().Draw(t, "printed") {
				printed = recent.total()
			}
			recent.add(batch, printed)
			if recent.first > min(printed, max(recent.total()-keptRows, 0)) {
				t.Fatalf("%d of %d rows are forgotten, and %d were printed", recent.first, recent.total(), printed)
			}
		}
		from := rapid.IntRange(0, recent.kept).Draw(t, "from")
		to := rapid.IntRange(from, recent.kept).Draw(t, "to")
		rows := recent.rows(from, to)
		for i := range max(rows.Len, to-from) {
			if want := recent.first + int64(from+i); rows.Cols[0].Ints[i] != want || rows.Op(i) != vec.Op(want%4) {
				t.Fatalf("row %d is %s %d", want, rows.Op(i), rows.Cols[0].Ints[i])
			}
		}
	})
}
