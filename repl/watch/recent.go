package watch

import (
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/vec"
	"github.com/pulsq/pulsq/render"
)

const (
	// About the most that is kept to scroll back through.
	keptRows, keptBytes = 10_000, 32 << 20
	// A page takes no more once it has either of these.
	pageRows, pageBytes = keptRows / 10, keptBytes / 4
)

// recentRows holds the newest rows of a result, in pages, so that forgetting some moves no others.
type recentRows struct {
	pages []*vec.Batch
	// first is how many rows came before those in the pages, and kept how many they have.
	first int64
	kept  int
	bytes int64
	lent  *vec.Batch
}

func newRecentRows(result exec.Result) recentRows {
	return recentRows{pages: []*vec.Batch{render.NewBatch(result)}, lent: render.NewBatch(result)}
}

func (r *recentRows) total() int64 { return r.first + int64(r.kept) }

// add copies rows in. It may forget old rows, but none from number keepFrom on.
func (r *recentRows) add(rows *vec.Batch, keepFrom int64) {
	page := r.pages[len(r.pages)-1]
	if page.Len >= pageRows || page.Memory() >= pageBytes {
		if page = r.forget(keepFrom); page == nil || page.Memory() >= pageBytes {
			page = vec.NewBatch(rows.Types())
		}
		r.pages = append(r.pages, page)
	}
	page.AppendRange(rows, 0, rows.Len)
	r.kept, r.bytes = r.kept+rows.Len, 0
	for _, page := range r.pages {
		r.bytes += page.Memory()
	}
}

// forget drops the pages that are too many, and returns one of them for reuse, or nil.
func (r *recentRows) forget(keepFrom int64) (spare *vec.Batch) {
	for len(r.pages) > 1 {
		oldest := r.pages[0]
		if r.kept-oldest.Len < keptRows && r.bytes <= keptBytes || r.first+int64(oldest.Len) > keepFrom {
			break
		}
		r.first, r.kept, r.bytes = r.first+int64(oldest.Len), r.kept-oldest.Len, r.bytes-oldest.Memory()
		oldest.Reset()
		spare, r.pages[0], r.pages = oldest, nil, r.pages[1:]
	}
	return spare
}

// rows returns the kept rows from from up to to, until the next call of any method.
func (r *recentRows) rows(from, to int) *vec.Batch {
	r.lent.Reset()
	for _, page := range r.pages {
		if start, end := max(from, 0), min(to, page.Len); start < end {
			for c, column := range r.lent.Cols {
				column.RefRange(page.Cols[c], start, end)
			}
			for i := start; i < end; i++ {
				r.lent.EndRow(page.Op(i))
			}
		}
		from, to = from-page.Len, to-page.Len
	}
	return r.lent
}
