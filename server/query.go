package server

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/secret"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// pageBytes is the size at which rows make a page. A query that has this much unread waits for its client.
	pageBytes = 1 << 20
	// pageWait is how long a request waits for rows before it gets an empty page.
	pageWait    = time.Second
	maxWarnings = 100
)

// query is a running statement, and its exec.Output. It holds the rows that its client has yet to fetch.
type query struct {
	id, principal, prefix string
	knowsPrecision        bool
	cancel                context.CancelFunc
	statement             atomic.Pointer[exec.Statement]
	// abandon and retired belong to the Server.
	abandon *time.Timer
	retired bool

	// encode and its buffer belong to the statement's goroutine.
	encode  func([]byte, *vec.Batch) []byte
	encoded []byte

	// paging lets one request at a time make a page. sent is the last one made.
	paging sync.Mutex
	sent   *page

	lock sync.Mutex
	// changed is closed, and replaced, when the fields below change in a way that may be waited for.
	changed chan struct{}
	columns []column
	// rows are encoded, each with a comma after it. due says that they should not wait for more.
	rows     []byte
	due      bool
	warnings []warning
	ended    *outcome
	failure  *queryError
}

func newQuery(r *request, cancel context.CancelFunc) *query {
	id := time.Now().UTC().Format("20060102_150405_") + strings.ToLower(rand.Text())
	return &query{id: id, principal: r.principal, prefix: r.prefix, knowsPrecision: r.knowsPrecision(), cancel: cancel, changed: make(chan struct{}), sent: &page{}}
}

func (q *query) update(change func()) {
	q.lock.Lock()
	defer q.lock.Unlock()
	change()
	q.signal()
}

func (q *query) signal() {
	close(q.changed)
	q.changed = make(chan struct{})
}

// await waits until ready holds or limit closes. The caller holds the lock, which is let go meanwhile.
func (q *query) await(limit <-chan struct{}, ready func() bool) {
	for expired := false; !expired && !ready(); {
		changed := q.changed
		q.lock.Unlock()
		select {
		case <-changed:
		case <-limit:
			expired = true
		}
		q.lock.Lock()
	}
}

// Begin implements exec.Output.
func (q *query) Begin(result exec.Result) error {
	q.update(func() {
		if result.Updating {
			q.columns = append(q.columns, newColumn("__op__", types.Varchar, true))
		}
		for _, c := range result.Columns {
			q.columns = append(q.columns, newColumn(c.Name, c.Type, q.knowsPrecision))
		}
		q.encode = q.NewEncoder(result)
	})
	return nil
}

// NewEncoder implements exec.EncodedOutput.
func (q *query) NewEncoder(result exec.Result) func([]byte, *vec.Batch) []byte {
	return json.NewArrayWriter(len(result.Columns), result.Updating, (&valueEncoder{knowsPrecision: q.knowsPrecision}).appendValue).AppendRows
}

// Rows implements exec.Output.
func (q *query) Rows(rows *vec.Batch) error {
	q.encoded = q.encode(q.encoded[:0], rows)
	_, err := q.Write(q.encoded)
	return err
}

// Write implements exec.EncodedOutput.
func (q *query) Write(encoded []byte) (int, error) {
	q.lock.Lock()
	defer q.lock.Unlock()
	if q.await(nil, func() bool { return len(q.rows) < pageBytes || q.ended != nil }); q.ended != nil {
		return 0, context.Canceled
	}
	if q.rows = append(q.rows, encoded...); len(q.rows) >= pageBytes {
		q.signal()
	}
	return len(encoded), nil
}

// Pause implements exec.Output.
func (q *query) Pause() error {
	if st := q.statement.Load(); st.Result.Follows {
		q.update(func() { q.due = len(q.rows) > 0 })
	}
	return nil
}

// CaughtUp implements exec.Output. A client shows nothing until it has the columns, so they go at once.
func (q *query) CaughtUp() error {
	q.update(func() { q.due = true })
	return nil
}

// Notice implements exec.Output.
func (q *query) Notice(notice catalog.Notice) { q.warn(secret.Mask(notice.Message)) }

func (q *query) warn(message string) {
	q.update(func() {
		if len(q.warnings) < maxWarnings {
			q.warnings = append(q.warnings, warning{warningCode{1, "PULSQ_NOTICE"}, message})
		}
	})
}

// finish records the statement's end. Clients expect a row even from a statement that has none.
func (q *query) finish(text string, o outcome) {
	q.encoded = nil
	q.update(func() {
		if q.ended != nil {
			return
		}
		switch q.ended = &o; {
		case o.err != nil:
			q.failure = errorOf(o, text)
		case o.writes:
			q.columns, q.rows = []column{newColumn("rows", types.BigInt, true)}, []byte("["+strconv.FormatInt(o.summary.Written, 10)+"],")
		case q.columns == nil:
			q.columns, q.rows = []column{newColumn("result", types.Boolean, true)}, []byte("[true],")
		}
	})
}

// stop ends the query from outside, and drops its unread rows.
func (q *query) stop(code errorCode, message string) {
	q.update(func() { q.ended, q.failure, q.rows = &outcome{}, code.with(message, nil), nil })
	q.cancel()
}
