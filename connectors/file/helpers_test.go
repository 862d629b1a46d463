package file

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/vec"
)

// query opens and scans a table as the engine would.
type query struct {
	t           *testing.T
	ctx         context.Context
	connector   *Connector
	env         catalog.Env
	spec        catalog.Spec
	table       *catalog.Table
	fields      []catalog.Field
	constraints []catalog.Constraint
	split       catalog.Split
	position    catalog.Position
	notices     []string
	rejected    [][]byte
}

func newQuery(t *testing.T, path string, options ...string) *query {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	q := &query{t: t, ctx: ctx, connector: New(nil), spec: catalog.Spec{Options: map[string]string{"path": path}}}
	for i := 0; i < len(options); i += 2 {
		q.spec.Options[options[i]] = options[i+1]
	}
	q.env = catalog.Env{Settings: new(settings.Default()), Clock: clock.System{}}
	q.env.Notify = func(n catalog.Notice) { q.notices = append(q.notices, n.Message) }
	return q
}

// start scans the visible columns, unless fields are set.
func (q *query) start() (err error) {
	if q.table == nil {
		if q.table, err = q.connector.Open(q.ctx, q.env, q.spec); err != nil {
			return err
		}
	}
	if q.fields == nil {
		for i, c := range q.table.Columns {
			if c.Visibility == catalog.Visible {
				q.fields = append(q.fields, catalog.Field{Column: i, Type: c.Type})
			}
		}
	}
	request := &catalog.ScanRequest{Env: q.env, Fields: q.fields, Constraints: q.constraints}
	if q.position != nil {
		request.Resume = map[string]catalog.Position{q.split.Name(): q.position}
	}
	scan, err := q.table.Source.Scan(q.ctx, request)
	if err != nil {
		return err
	}
	q.t.Cleanup(func() { _ = scan.Close() })
	splits, err := scan.Splits(q.ctx)
	q.split = splits[0]
	return err
}

// step takes one chunk. It gives each row as its values in JSON, then the place and reason if it is bad.
func (q *query) step() (rows []string, state catalog.State, err error) {
	chunk, err := q.split.Next(q.ctx)
	if chunk.LazyEnd != nil {
		q.position = chunk.LazyEnd()
	} else if chunk.End != nil {
		q.position = chunk.End
	}
	if chunk.Payload != nil {
		rows, err = q.decode(chunk)
	}
	return rows, chunk.State, err
}

func (q *query) decode(chunk catalog.Chunk) (rows []string, err error) {
	defer chunk.Payload.Release()
	decoded := catalog.Decoded{Rows: &vec.Batch{}}
	for _, field := range q.fields {
		decoded.Rows.Cols = append(decoded.Rows.Cols, vec.New(field.Type))
	}
	if err := chunk.Payload.Decode(&decoded); err != nil {
		return nil, err
	}
	for i := range decoded.Rows.Len {
		var values []string
		for _, v := range decoded.Rows.Cols {
			values = append(values, string(json.AppendValue(nil, v, i)))
		}
		rows = append(rows, strings.Join(values, " "))
	}
	for _, reject := range decoded.Rejects {
		rows[reject.Row] += " ! " + reject.ID + ": " + reject.Reason
		q.rejected = append(q.rejected, slices.Clone(reject.Raw))
	}
	return rows, nil
}

// all returns the rows to the end of the table, and last the error if there is one.
func (q *query) all() (rows []string) {
	err := q.start()
	for err == nil {
		var more []string
		more, _, err = q.step()
		rows = append(rows, more...)
	}
	if !errors.Is(err, io.EOF) {
		rows = append(rows, "error: "+err.Error())
	}
	return rows
}

// await expects these rows, and then that the split is drained.
func (q *query) await(want ...string) {
	q.t.Helper()
	var got []string
	for state := catalog.Behind; state != catalog.Drained || len(got) < len(want); {
		rows, after, err := q.step()
		if got, state = append(got, rows...), after; err != nil {
			q.t.Fatalf("after %q: %v", got, err)
		}
	}
	expect(q.t, got, want...)
}

func (q *query) columns() string {
	var parts []string
	for _, c := range q.table.Columns {
		if c.Visibility == catalog.Visible {
			parts = append(parts, c.Name+" "+c.Type.String())
		}
	}
	return strings.Join(parts, ", ")
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%.2000s\nwant\n\t%.2000s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// inFolder moves to a new folder with these names and contents.
func inFolder(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		appendTo(t, files[i], files[i+1])
	}
}

func appendTo(t *testing.T, name, content string) {
	f, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(t, err)
	_, err = f.WriteString(content)
	must(t, errors.Join(err, f.Close()))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectAnywhere checks a table's rows at several chunk sizes, and when it is resumed after each chunk.
func expectAnywhere(t *testing.T, open func() *query, want ...string) {
	t.Helper()
	for _, size := range []int64{1, 7, 1 << 20} {
		for stop := 0; stop <= len(want)+1; stop++ {
			q := open()
			q.env.Settings.ChunkSize = size
			var got []string
			for i, err := 0, q.start(); i < stop && err == nil; i++ {
				var rows []string
				rows, _, err = q.step()
				got = append(got, rows...)
			}
			if expect(t, append(got, q.all()...), want...); t.Failed() {
				t.Fatalf("with chunks of %d, resumed after %d", size, stop)
			}
		}
	}
}
