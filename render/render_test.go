package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

var nameAndNumber = []exec.Column{{Name: "name", Type: types.Varchar}, {Name: "n", Type: types.BigInt}}

type pair struct {
	name string
	n    int64
}

func add(batch *vec.Batch, op vec.Op, p pair) {
	batch.Cols[0].AppendString(p.name)
	batch.Cols[1].AppendInt(p.n)
	batch.EndRow(op)
}

func wantLines(t *testing.T, got []string, want string) {
	t.Helper()
	if text := strings.Join(got, "\n"); text != strings.Trim(want, "\n") {
		t.Errorf("got\n%s\nwant%s", text, want)
	}
}

func TestEscape(t *testing.T) {
	const text, want = "a\tb\r\n\x1b[1m\x7f\u009b\u202e\xff é日", `a\tb\r\n\x1b[1m\u007f\u009b\u202e\xff é日`
	if got := Escape(text); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWiderNumberStartsAWiderTable(t *testing.T) {
	result := exec.Result{Columns: nameAndNumber}
	stream, lines := NewStream(result, Display{Width: 26}, Automatic), []string(nil)
	for i, row := range []pair{{"a rather long name", 1}, {"an even longer name than that", 2}, {"b", 12345}} {
		batch := NewBatch(result)
		add(batch, vec.Insert, row)
		lines = append(lines, strings.Clone(strings.Join(stream.Lines(batch, i == 2), "\n")))
	}
	wantLines(t, append(lines, stream.Finish()...), `
┌────────────────────┬───┐
│ name               │ n │
├────────────────────┼───┤
│ a rather long name │ 1 │
│ an even longer na… │ 2 │
└────────────────────┴───┘
┌────────────────┬───────┐
│ name           │     n │
├────────────────┼───────┤
│ b              │ 12345 │
└────────────────┴───────┘`)
}

func TestAnyRowsFitAndKeepTheirNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		result := exec.Result{Columns: slices.Clone(nameAndNumber)}
		text := rapid.StringOf(rapid.SampledFrom([]rune("ab \n\x1b日é👍")))
		result.Columns[0].Name = text.Draw(t, "heading")
		batch, display := NewBatch(result), Display{Width: rapid.IntRange(36, 120).Draw(t, "width")}
		stream := NewStream(result, display, Automatic)
		for range rapid.IntRange(1, 8).Draw(t, "rows") {
			row := pair{text.Draw(t, "name"), rapid.Int64().Draw(t, "n")}
			batch.Reset()
			add(batch, vec.Insert, row)
			lines := stream.Lines(batch, false)
			if !strings.Contains(lines[len(lines)-1], fmt.Sprint(" ", row.n)) {
				t.Fatalf("%d is not whole in %q", row.n, lines)
			}
			for _, line := range lines {
				if Width(line) > display.Width || strings.ContainsFunc(line, unicode.IsControl) {
					t.Fatalf("%q is unfit for %d columns", line, display.Width)
				}
			}
			if last := lines[len(lines)-1]; !stream.Vertical() && Width(last) != Width(stream.Foot()[0]) {
				t.Fatalf("%q does not line up with %q", last, stream.Foot())
			}
		}
	})
}

func TestLiveEqualsTheSortedFold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		result := exec.Result{Columns: nameAndNumber, Updating: true, Order: []vec.SortKey{{Column: 1, Descending: true}, {Column: 0}}}
		if rapid.Bool().Draw(t, "by name only") {
			result.Order = result.Order[1:]
		}
		live, model := NewLive(result), []pair{}
		for range rapid.IntRange(1, 20).Draw(t, "batches") {
			changes := NewBatch(result)
			for range rapid.IntRange(0, 6).Draw(t, "changes") {
				row := pair{rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name"), rapid.Int64Range(0, 3).Draw(t, "n")}
				switch at := rapid.IntRange(-1, len(model)-1).Draw(t, "old"); {
				case at < 0:
					add(changes, vec.Insert, row)
					model = append(model, row)
				case rapid.Bool().Draw(t, "delete"):
					add(changes, vec.Delete, model[at])
					model = slices.Delete(model, at, at+1)
				default:
					add(changes, vec.UpdateBefore, model[at])
					add(changes, vec.UpdateAfter, row)
					model[at] = row
				}
			}
			live.Apply(changes, time.Time{})
			rows, left := live.Batch(0, live.Len()), slices.Clone(model)
			for i := range rows.Len {
				at := slices.Index(left, pair{rows.Cols[0].Strs[i], rows.Cols[1].Ints[i]})
				if at < 0 || i > 0 && vec.CompareBy(result.Order, rows.Cols, i-1, rows.Cols, i) > 0 {
					t.Fatalf("row %d of %v %v is out of place for %v", i, rows.Cols[0].Strs, rows.Cols[1].Ints, model)
				}
				left = slices.Delete(left, at, at+1)
			}
			if len(left) > 0 {
				t.Fatalf("%v are missing", left)
			}
		}
	})
}

func TestCaretsUnderALongLine(t *testing.T) {
	text := "SELECT 1,\n" + strings.Repeat("'日本', ", 10) + "wrong, " + strings.Repeat("2, ", 20)
	at := strings.Index(text, "wrong")
	err := usererr.Invalidf(usererr.Span{Start: at, End: at + 5}, "no such column").WithHint("mend it")
	err.Text = text
	wantLines(t, Display{Width: 40}.Error(err), `
error: no such column
  2 | …'日本', '日本', wrong, 2, 2, 2, …
    |                  ^^^^^
hint: mend it`)
}

func TestStatusExplainsSilence(t *testing.T) {
	mark := time.Date(2020, 1, 2, 3, 4, 50, 0, time.UTC)
	for want, samples := range map[string][]exec.Progress{
		"history 20% of 100 MB, 8s left · 30,000 read · 5 matched · 20k rows/s": {
			{Elapsed: time.Second, RowsRead: 10_000, BytesRead: 10e6},
			{Elapsed: 2 * time.Second, RowsRead: 30_000, RowsOut: 5, BytesRead: 20e6, HistoryBytes: 100e6},
		},
		"● live · 9 read · 0 matched · 1 undecodable · 2 late · no message for 7s · " +
			"watermark 2020-01-02 03:04:50, held by orders-1 · next window closes in 10s": {
			{Elapsed: time.Second},
			{Elapsed: 2 * time.Second, RowsRead: 9},
			{Elapsed: 9 * time.Second, RowsRead: 9, Live: true, Undecodable: 1, Late: 2, Watermark: mark, HeldBy: "orders-1", NextClose: mark.Add(10 * time.Second)},
		},
		"reconnecting to orders-0 and 1 more · 0 read · 0 matched": {{Live: true, Reconnecting: []string{"orders-0", "orders-1"}}},
	} {
		var meter Meter
		for _, sample := range samples {
			meter.Add(sample)
		}
		wantLines(t, Display{}.Flow(meter.Facts(Display{}, exec.Result{Columns: nameAndNumber, Follows: true}, time.UTC)), "\n"+want)
	}
}

func TestLineChart(t *testing.T) {
	columns := []exec.Column{{Name: "day", Type: types.Date}, {Name: "n", Type: types.BigInt}}
	rows := NewBatch(exec.Result{Columns: columns})
	for _, point := range [][2]int64{{2, 9}, {0, 1}, {1, 1}} {
		rows.Cols[0].AppendInt(point[0])
		rows.Cols[1].AppendInt(point[1])
		rows.Len++
	}
	chart, err := NewChart(columns, nil, AnyShape)
	if err != nil {
		t.Fatal(err)
	}
	// The line runs along the bottom for half the time, and ends in the top right corner.
	lines := chart.Draw(rows, 3, false, Display{Width: 28}, 8)
	if len(lines) != 6 || lines[0] != "n  9" || !strings.HasPrefix(lines[1], "9 ┤   ") || Width(lines[1]) != 27 ||
		!strings.HasPrefix(lines[3], "1 ┤"+strings.Repeat("⣀", 12)) || lines[5] != "   1970-01-01    1970-01-03" {
		t.Errorf("got\n%s", strings.Join(lines, "\n"))
	}
}
