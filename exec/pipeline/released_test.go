package pipeline

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/file"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/exectest"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

var releaseName = flag.String("release", "", "a name under which TestReleasedCheckpointsResume keeps this version's checkpoints")

// The kept checkpoints have read the auction up to halfTime. They hold its checksums, so it must never change.
const halfTime, fullTime = 45, 80

// auction is a folder with a pipeline and the files that it reads, and a topic.
type auction struct {
	folder
	topics *exectest.Topics
}

func newAuction(t *testing.T, pipeline string, bids int) auction {
	a := auction{newFolder(t, folder{t}.read(pipeline)), exectest.NewTopics()}
	a.write("tables.sql", a.read(filepath.Join(filepath.Dir(pipeline), "tables.sql")))
	a.topics.Create("keyed_bids", 3, []catalog.Column{{Name: "id", Type: types.BigInt}, {Name: "who", Type: types.Varchar}, {Name: "item", Type: types.BigInt}})
	for id := range bids {
		at := time.Date(2026, 1, 1, 0, 0, 7*id+id*id%5*3, id*int(time.Millisecond), time.UTC)
		ts := at.Format("2006-01-02T15:04:05.000")
		bid := fmt.Sprintf(`{"id":%d,"who":"bidder-%d","item":%d,"price":%d.25,"weight":%d.5,"ts":%q}`, id, id*id/7%4, id*id*id/5%9, id*37%53, id*11%17, ts)
		if a.append("bids.jsonl", bid); id%3 == 0 {
			a.append("items.jsonl", fmt.Sprintf(`{"item":%d,"name":"version-%d","floor":%d,"ts":%q}`, id*5/3%8, id, id*29%fullTime, ts))
		}
		if id%7 == 6 {
			bid = ""
		}
		a.topics.Append("keyed_bids", id%3, exectest.Message{Key: fmt.Sprint(id * id % 37), Payload: bid, Time: at})
	}
	return a
}

// TestReleasedCheckpointsResume goes on from what each release saved of every kind of operator.
func TestReleasedCheckpointsResume(t *testing.T) {
	kept, err := filepath.Abs("../../testdata/checkpoints/operators")
	folder{t}.must(err)
	pipelines, err := Files(kept)
	folder{t}.must(err)
	state := store{filepath.Join(".pulsq", "p")}
	for _, path := range pipelines {
		t.Run(NameOf(path), func(t *testing.T) {
			whole, half, f := results{}, results{}, folder{t}
			allRows := newAuction(t, path, fullTime).runInto(whole)
			firstRows := newAuction(t, path, halfTime).runInto(half)
			if *releaseName != "" {
				f.must(errors.Join(os.Remove(state.path(statusFile)), os.Remove(state.path(lockFile))))
				f.must(os.CopyFS(filepath.Join(kept, *releaseName, NameOf(path)), os.DirFS(state.dir)))
			}
			checkpoints, _ := filepath.Glob(filepath.Join(kept, "*", NameOf(path)))
			if len(checkpoints) == 0 {
				t.Fatal("no release has a checkpoint of it")
			}
			for _, checkpoint := range checkpoints {
				a, resumed := newAuction(t, path, fullTime), half.clone()
				f.must(os.CopyFS(state.dir, os.DirFS(checkpoint)))
				if read := a.runInto(resumed); read > allRows-firstRows {
					t.Errorf("from %s it read %d rows, of which only %d are new", checkpoint, read, allRows-firstRows)
				}
				for name, want := range whole {
					if maps.Equal(half[name], want) {
						t.Errorf("the second half does not change %s", name)
					}
					if got := resumed[name]; !maps.Equal(got, want) {
						t.Errorf("from %s, %s has\n%s\nand should have\n%s", checkpoint, name, onlyIn(got, want), onlyIn(want, got))
					}
				}
			}
		})
	}
}

// runInto runs the pipeline through what its tables have, with into for its sinks, and returns how many rows it read.
func (a auction) runInto(into results) int64 {
	session := exec.NewSession(exec.Config{
		Catalogs: map[string]catalog.Catalog{pulsarConnector: a.topics}, Catalog: pulsarConnector,
		Connectors: map[string]catalog.Connector{fileConnector: file.New(nil), pulsarConnector: recorder{results: into}},
	})
	a.must(session.Set("until", "caught_up"))
	ctx, cancel := context.WithTimeout(a.Context(), 20*time.Second)
	defer cancel()
	supervisor := NewSupervisor(session, "p.sql", Options{Log: slog.New(slog.DiscardHandler)})
	if err := supervisor.Run(ctx, nil); err != nil {
		a.Fatal(describe(err))
	}
	status := supervisor.Statuses()[0]
	if status.Failures > 0 || status.DeadLetters > 0 {
		a.Fatal(status.LastError, a.read(filepath.Join(".pulsq", "p", deadLetterFile)))
	}
	return status.RowsRead
}

// results has the current rows of each sink, by key. A row with no key is under its text and the number of its copy.
type results map[string]map[string]string

func (r results) clone() results {
	clone := results{}
	for name, rows := range r {
		clone[name] = maps.Clone(rows)
	}
	return clone
}

func onlyIn(rows, other map[string]string) string {
	var only []string
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		if rows[key] != other[key] {
			only = append(only, rows[key])
		}
	}
	return strings.Join(only, "\n")
}

// recorder is a connector whose sinks are results, since no file can take a result that updates.
type recorder struct {
	catalog.Connector
	results results
}

func (r recorder) Sink(_ context.Context, _ catalog.Env, spec catalog.Spec, request catalog.SinkRequest) (catalog.Sink, error) {
	name := spec.Options["topic"]
	if r.results[name] == nil {
		r.results[name] = map[string]string{}
	}
	return &recording{name: name, request: request, rows: r.results[name]}, nil
}

type recording struct {
	catalog.Writer
	name    string
	request catalog.SinkRequest
	rows    map[string]string
}

func (r *recording) Describe() catalog.SinkDescription                    { return catalog.SinkDescription{Name: r.name} }
func (r *recording) Open(context.Context, string) (catalog.Writer, error) { return r, nil }
func (r *recording) Forget(context.Context, catalog.Mark) error           { return nil }
func (r *recording) Close() error                                         { return nil }

// NewEncoder makes lines of a key, a tab and a row, which a deletion lacks.
func (r *recording) NewEncoder() catalog.Encoder {
	var columns []json.Column
	for _, column := range r.request.Columns {
		columns = append(columns, json.Column{Name: column.Name})
	}
	writer := json.NewWriter(columns, false)
	return func(dst []byte, rows *vec.Batch, row int) ([]byte, error) {
		if dst = fmt.Appendf(dst, "%x\t", vec.EncodeRow(nil, rows.Pick(nil, r.request.Key), row)); rows.Op(row) != vec.Delete {
			dst = writer.AppendRow(dst, &vec.Batch{Cols: rows.Cols, Len: rows.Len}, row)
		}
		return append(dst, '\n'), nil
	}
}

func (r *recording) Commit(_ context.Context, _ catalog.Mark, blocks [][]byte) (catalog.Mark, error) {
	for line := range strings.Lines(string(slices.Concat(blocks...))) {
		key, row, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		for copies := 0; !r.request.Keyed && (key == "" || r.rows[key] != ""); copies++ {
			key = fmt.Sprint(row, copies)
		}
		if r.rows[key] = row; row == "" {
			delete(r.rows, key)
		}
	}
	return catalog.Mark("end"), nil
}
