package server

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/pulsq/pulsq/exec"
)

// page is one answer to a client. It is kept, so that a repeated request is answered the same.
type page struct {
	number int
	last   bool
	header http.Header
	// body is JSON, in parts.
	body [][]byte
	// rows is the buffer that most of body is in. A later page reuses it, unless a request is still writing this one.
	rows    []byte
	writers atomic.Int32
}

type results struct {
	ID          string      `json:"id"`
	InfoURI     string      `json:"infoUri"`
	NextURI     string      `json:"nextUri,omitempty"`
	Columns     []column    `json:"columns,omitempty"`
	Stats       stats       `json:"stats"`
	Error       *queryError `json:"error,omitempty"`
	Warnings    []warning   `json:"warnings"`
	UpdateType  string      `json:"updateType,omitempty"`
	UpdateCount *int64      `json:"updateCount,omitempty"`
}

type stats struct {
	State              string `json:"state"`
	Queued             bool   `json:"queued"`
	Scheduled          bool   `json:"scheduled"`
	Nodes              int    `json:"nodes"`
	ElapsedTimeMillis  int64  `json:"elapsedTimeMillis"`
	WallTimeMillis     int64  `json:"wallTimeMillis"`
	ProcessedRows      int64  `json:"processedRows"`
	ProcessedBytes     int64  `json:"processedBytes"`
	PhysicalInputBytes int64  `json:"physicalInputBytes"`
	PeakMemoryBytes    int64  `json:"peakMemoryBytes"`
}

type warning struct {
	Code    warningCode `json:"warningCode"`
	Message string      `json:"message"`
}

type warningCode struct {
	Code int    `json:"code"`
	Name string `json:"name"`
}

// firstPage holds nothing: some clients ignore rows and errors in the answer to a POST.
func (q *query) firstPage(r *request) *page {
	p := &page{}
	p.fill(q.results(r, "QUEUED", 1), nil)
	return p
}

// page returns the page that was last sent or makes the next one. It returns nil for any other.
// The caller must write the page, once.
func (q *query) page(r *request, number int) *page {
	q.paging.Lock()
	defer q.paging.Unlock()
	switch {
	case number == q.sent.number && number > 0:
		q.sent.writers.Add(1)
		return q.sent
	case number != q.sent.number+1 || q.sent.last:
		return nil
	}
	limit, cancel := context.WithTimeout(r.Context(), pageWait)
	defer cancel()
	var spare []byte
	if q.sent.writers.Load() == 0 {
		spare = q.sent.rows[:0]
	}
	q.sent = &page{number: number, header: http.Header{}}
	q.sent.writers.Add(1)
	q.update(func() {
		q.await(limit.Done(), func() bool { return q.ended != nil || q.due || len(q.rows) >= pageBytes })
		q.takePage(r, q.sent, spare)
	})
	return q.sent
}

func (q *query) takePage(r *request, p *page, spare []byte) {
	rows := q.rows
	q.rows, q.due = nil, false
	// The end comes without rows. A client that sees an error drops the rows beside it, and the page that is kept stays small.
	const smallPage = 16 << 10
	p.last = q.ended != nil && (len(rows) == 0 || q.failure == nil && len(rows) <= smallPage)
	if q.ended == nil && len(rows) >= pageBytes {
		p.rows, q.rows = rows, slices.Grow(spare, len(rows))
	}
	answer := q.results(r, "RUNNING", p.number+1)
	answer.Columns, answer.Warnings = q.columns, append(answer.Warnings, q.warnings...)
	if p.last {
		rows = slices.Clone(rows)
		answer.NextURI, answer.Stats.State, answer.Error = "", "FINISHED", q.failure
		if answer.UpdateType = q.ended.summary.Tag; q.failure != nil {
			answer.Stats.State = "FAILED"
		} else if q.ended.writes {
			answer.UpdateCount = &q.ended.summary.Written
		}
		for name, values := range q.ended.changes {
			p.header[q.prefix+name] = values
		}
	}
	p.fill(answer, rows)
}

func (q *query) results(r *request, state string, next int) results {
	var progress exec.Progress
	if st := q.statement.Load(); st != nil {
		progress = st.Progress()
	}
	elapsed := progress.Elapsed.Milliseconds()
	return results{
		ID: q.id, InfoURI: r.url("/v1/info"), NextURI: r.url("/v1/statement/executing/" + q.id + "/" + strconv.Itoa(next)), Warnings: []warning{},
		Stats: stats{state, state == "QUEUED", state != "QUEUED", 1, elapsed, elapsed, progress.RowsRead, progress.BytesRead, progress.BytesRead, progress.StateBytes},
	}
}

// fill puts rows, which are already JSON, into the answer without copying them.
func (p *page) fill(answer results, rows []byte) {
	body, _ := json.Marshal(answer) // it holds nothing that JSON cannot
	if p.body = [][]byte{body}; len(rows) > 0 {
		p.body = [][]byte{body[:len(body)-1], []byte(`,"data":[`), rows[:len(rows)-1], []byte("]}")}
	}
}

func (p *page) write(w http.ResponseWriter) {
	defer p.writers.Add(-1)
	length := 0
	for _, part := range p.body {
		length += len(part)
	}
	maps.Copy(w.Header(), p.header)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(length))
	for _, part := range p.body {
		_, _ = w.Write(part) // a client that has gone asks again or is abandoned
	}
}
