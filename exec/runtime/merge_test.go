package runtime_test

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"testing"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/exectest"
	"github.com/pulsq/pulsq/internal/types"
)

// dealt is a table whose row n is published at millisecond n. Runs of rows are dealt to its splits in turn.
type dealt struct{ rows, splits, run, chunk int }

func (d dealt) session() *exec.Session {
	return exec.NewSession(exec.Config{Connectors: map[string]catalog.Connector{"dealt": d}})
}

func (d dealt) Open(context.Context, catalog.Env, catalog.Spec) (*catalog.Table, error) {
	return &catalog.Table{Name: "dealt", Source: d, Growth: catalog.Live, Columns: []catalog.Column{
		{Name: "n", Type: types.BigInt}, {Name: "odd", Type: types.Varchar}, {Name: "ts", Type: types.Timestamp(3)},
		{Name: catalog.ColPublishTime, Type: types.Instant(3), Visibility: catalog.Internal},
	}}, nil
}

func (d dealt) Scan(_ context.Context, request *catalog.ScanRequest) (catalog.Scan, error) {
	scan := &catalog.FixedSplits{}
	for i := range d.splits {
		scan.List = append(scan.List, &hand{dealt: d, fields: request.Fields, number: i})
	}
	return scan, nil
}

// hand is a split, and a copy of it the payload of the chunk that starts at its row from.
type hand struct {
	dealt
	fields       []catalog.Field
	number, from int
}

func (h *hand) row(i int) int { return (i/h.run*h.splits+h.number)*h.run + i%h.run }
func (h *hand) Name() string  { return strconv.Itoa(h.number) }
func (*hand) Release()        {}

func (h *hand) Next(context.Context) (catalog.Chunk, error) {
	if h.row(h.from) >= h.rows {
		return catalog.Chunk{}, io.EOF
	}
	payload := *h
	h.from += h.chunk
	return catalog.Chunk{Payload: &payload, Bytes: 500 * int64(h.chunk)}, nil
}

func (h *hand) Decode(out *catalog.Decoded) error {
	for i := h.from; i < h.from+h.chunk && h.row(i) < h.rows; i++ {
		n := int64(h.row(i))
		for c, field := range h.fields {
			switch column := out.Rows.Cols[c]; {
			case field.Column == 0:
				column.AppendInt(n)
			case field.Column > 1:
				column.AppendInt(n * int64(time.Millisecond/time.Microsecond))
			case n%2 == 1:
				var digits [20]byte
				column.AppendBytes(strconv.AppendInt(digits[:0], n, 10))
			default:
				column.AppendNull()
			}
		}
		out.Rows.Len++
	}
	return nil
}

const dealtTable = "CREATE TABLE t (WATERMARK FOR ts AS ts) WITH (connector = 'dealt')"

func (d dealt) query(t *testing.T, statements ...string) []exectest.Change {
	session, changes := d.session(), []exectest.Change(nil)
	for _, sql := range append([]string{dealtTable}, statements...) {
		out, summary, err := exectest.Run(t.Context(), session, sql, exec.Options{})
		if err != nil || summary.Incomplete {
			t.Fatalf("%s: %v, %+v", sql, err, summary)
		}
		changes, _ = out.Take()
	}
	return changes
}

func TestManySplitsMergeInOrder(t *testing.T) {
	const rows = 20_000
	for _, d := range []dealt{{rows, 3, 1, 700}, {rows, 64, 1, 50}, {rows, 64, 300, 300}, {rows, 70, 7, 11}, {rows, 3000, 1, 2}} {
		t.Run(fmt.Sprintf("%+v", d), func(t *testing.T) {
			listed := d.query(t, "SELECT n, odd FROM t")
			for n := range rows {
				if want := []string{fmt.Sprint(n, " | NULL"), fmt.Sprint(n, " | ", n)}[n%2]; len(listed) != rows || listed[n].Row != want {
					t.Fatalf("of %d rows, none at its place is %s", len(listed), want)
				}
			}
			for _, changes := range []string{"consolidated", "all"} {
				windows := d.query(t, "SET changes = '"+changes+"'",
					"SELECT min(n), count(*) FROM tumble(t, ts, INTERVAL '1' SECOND) GROUP BY window_start, window_end EMIT CHANGES")
				for i := range rows / 1000 {
					if want := fmt.Sprint(1000*i, " | 1000"); len(windows) != rows/1000 || windows[i].Row != want {
						t.Fatalf("with changes %s the windows are %v", changes, windows)
					}
				}
			}
		})
	}
}
