package pipeline

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/file"
	"github.com/pulsq/pulsq/exec"
)

var keepCheckpoint = flag.String("keep-checkpoint", "", "a folder for TestCrashLeavesAJournal to leave its checkpoint in, for a new format")

// folder is the current directory, with the pipeline p.sql in it.
type folder struct{ *testing.T }

func newFolder(t *testing.T, sql string) folder {
	t.Chdir(t.TempDir())
	f := folder{t}
	f.write("p.sql", sql)
	return f
}

func (f folder) must(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f folder) write(name, text string) { f.must(os.WriteFile(name, []byte(text), 0o600)) }

func (f folder) read(name string) string {
	data, _ := os.ReadFile(name)
	return string(data)
}

func (f folder) append(name string, lines ...string) {
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	f.must(err)
	_, err = out.WriteString(strings.Join(lines, "\n") + "\n")
	f.must(err)
	f.must(out.Close())
}

func (f folder) expect(name string, lines ...string) {
	f.Helper()
	if got := strings.Fields(f.read(name)); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(lines))) {
		f.Fatalf("%s has %s, want %s", name, got, lines)
	}
}

func (f folder) supervisor(until, reset string) *Supervisor {
	session := exec.NewSession(exec.Config{Connectors: map[string]catalog.Connector{"file": file.New(nil)}})
	f.must(session.Set("until", until))
	f.must(session.Set("checkpoint_interval", "5ms"))
	return NewSupervisor(session, "p.sql", Options{Reset: reset, Log: slog.New(slog.NewTextHandler(f.Output(), nil)), journalFrom: 1})
}

// catchUp runs the pipeline through what its files have.
func (f folder) catchUp(reset string) error {
	ctx, cancel := context.WithTimeout(f.Context(), 10*time.Second)
	defer cancel()
	return cmp.Or(f.supervisor("caught_up", reset).Run(ctx, nil), ctx.Err())
}

func (f folder) refuses(why string) {
	f.Helper()
	if err := f.catchUp(""); err == nil || !strings.Contains(err.Error(), why) {
		f.Fatalf("got %v, want an error that says %q", err, why)
	}
}

// follow starts the pipeline, and returns functions that wait for a status and that stop it.
func (f folder) follow() (await func(func(Status) bool), stop func()) {
	supervisor := f.supervisor("stopped", "")
	ctx, cancel := context.WithCancel(f.Context())
	ended := make(chan error, 1)
	go func() { ended <- supervisor.Run(ctx, nil) }()
	await = func(reached func(Status) bool) {
		f.Helper()
		for deadline := time.Now().Add(10 * time.Second); !slices.ContainsFunc(supervisor.Statuses(), reached); <-time.After(time.Millisecond) {
			if time.Now().After(deadline) {
				f.Fatalf("the status is still %+v", supervisor.Statuses())
			}
		}
	}
	return await, func() { cancel(); <-ended }
}

const joinAndWindow = `SET idle_timeout = '1h';
CREATE TABLE orders (id BIGINT, who VARCHAR, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH (path = 'orders.jsonl');
INSERT INTO 'paid.csv' SELECT o.id, o.who, p.cents FROM orders o JOIN 'payments.jsonl' p ON p.id = o.id;
INSERT INTO 'minutes.csv' SELECT minute(window_start) AS m, count(*) AS n, count(DISTINCT who) AS people, max(id) AS newest
FROM tumble(orders, ts, INTERVAL '1' MINUTE) GROUP BY window_start, window_end;
`

func order(id, minute int) string {
	return fmt.Sprintf(`{"id":%d,"who":"customer-%d","ts":"2026-01-01T00:%02d:00"}`, id, id%3, minute)
}

func payment(id int) string { return fmt.Sprintf(`{"id":%d,"cents":%d}`, id, 100*id) }

// TestCrashLeavesAJournal stops a pipeline between storing a checkpoint and publishing it, by spoiling its sink.
func TestCrashLeavesAJournal(t *testing.T) {
	f := newFolder(t, joinAndWindow)
	for id := range 200 {
		f.append("orders.jsonl", order(id, 0))
	}
	f.append("payments.jsonl", payment(1))
	await, stop := f.follow()
	await(func(s Status) bool { return s.RowsWritten == 1 && s.RowsRead == 201 && s.CaughtUp })
	f.append("orders.jsonl", order(200, 1), order(201, 1))
	await(func(s Status) bool { return s.RowsWritten == 2 })
	good := f.read("paid.csv")
	f.must(os.Remove("paid.csv"))
	f.must(os.Mkdir("paid.csv", 0o700))
	f.append("payments.jsonl", payment(200))
	await(func(s Status) bool { return strings.Contains(s.LastError, "cannot write paid.csv") })
	stop()
	f.must(os.Remove("paid.csv"))
	f.write("paid.csv", good+"a stranger's line\n")
	await, stop = f.follow()
	await(func(s Status) bool { return strings.Contains(s.LastError, "changed by something else") })
	stop()
	if m, err := (store{filepath.Join(".pulsq", "p")}).read(); err != nil || m.Journal.Size == 0 || m.Pending.Size == 0 {
		t.Fatalf("the checkpoint is %+v, %v; want one with a journal and output", m, err)
	}
	f.write("paid.csv", good+"200,cus") // as if the crash had come in the middle of a line
	if *keepCheckpoint != "" {
		f.must(os.CopyFS(*keepCheckpoint, os.DirFS(".")))
	}
	f.finishJoinAndWindow()
}

func (f folder) finishJoinAndWindow() {
	f.append("orders.jsonl", order(202, 1), order(203, 2), order(204, 0))
	f.append("payments.jsonl", payment(7), payment(201))
	f.must(f.catchUp(""))
	f.expect("paid.csv", "id,who,cents", "1,customer-1,100", "200,customer-2,20000", "7,customer-1,700", "201,customer-0,20100")
	f.expect("minutes.csv", "m,n,people,newest", "0,200,3,199", "1,3,3,202")
	if letters := f.read(filepath.Join(".pulsq", "p", deadLetterFile)); !strings.Contains(letters, `"kind":"late"`) || !strings.Contains(letters, `"id":204`) {
		f.Fatalf("the dead letters are %s", letters)
	}
}

func TestEveryFormatStillOpens(t *testing.T) {
	for version := 1; version <= FormatVersion; version++ {
		kept, err := filepath.Abs(fmt.Sprintf("../../testdata/checkpoints/v%d", version))
		t.Run(filepath.Base(kept), func(t *testing.T) {
			t.Chdir(t.TempDir())
			f := folder{t}
			f.must(cmp.Or(err, os.CopyFS(".", os.DirFS(kept))))
			f.finishJoinAndWindow()
		})
	}
}

func TestDamageIsNeverASilentStart(t *testing.T) {
	flip := func(f folder, path string) {
		data := []byte(f.read(path))
		data[len(data)/2] ^= 1
		f.write(path, string(data))
	}
	remove := func(f folder, path string) { f.must(os.Remove(path)) }
	truncate := func(f folder, path string) { f.must(os.Truncate(path, 3)) }
	for _, damage := range []func(folder, string){flip, remove, truncate} {
		for _, pattern := range []string{manifestFile, partPrefix + "state-*"} {
			f := newFolder(t, "INSERT INTO 'out.csv' SELECT DISTINCT n FROM 'in.jsonl'")
			f.append("in.jsonl", `{"n":1}`)
			f.must(f.catchUp(""))
			paths, _ := filepath.Glob(filepath.Join(".pulsq", "p", pattern))
			damage(f, paths[0])
			supervisor := f.supervisor("stopped", "")
			if review, err := Plan(t.Context(), supervisor.session, "p.sql", supervisor.options); err != nil || review.Conflicts == nil {
				t.Fatalf("the plan is %+v, %v", review, err)
			}
			if status, err := ReadStatus(t.Context(), supervisor.session, "p.sql", supervisor.options); err != nil || status.State != Failed {
				t.Fatalf("the status is %+v, %v", status, err)
			}
			f.refuses("is damaged")
			f.must(f.catchUp("earliest"))
			f.expect("out.csv", "n", "1", "1")
		}
	}
}

func TestNothingIsPublishedWithoutACheckpoint(t *testing.T) {
	f := newFolder(t, "INSERT INTO 'out.csv' SELECT n FROM 'in.jsonl'")
	f.append("in.jsonl", `{"n":1}`)
	await, stop := f.follow()
	defer stop()
	await(func(s Status) bool { return s.RowsWritten == 1 })
	blocker := filepath.Join(".pulsq", "p", manifestFile+".new")
	await(func(Status) bool { return os.Mkdir(blocker, 0o700) == nil })
	f.append("in.jsonl", `{"n":2}`)
	await(func(s Status) bool { return strings.Contains(s.LastError, "cannot write a checkpoint") })
	f.expect("out.csv", "n", "1")
	f.must(os.Remove(blocker))
	await(func(s Status) bool { return s.RowsWritten == 2 })
	f.expect("out.csv", "n", "1", "2")
}

func TestEdits(t *testing.T) {
	f := newFolder(t, "INSERT INTO 'out.csv' SELECT DISTINCT n FROM 'in.jsonl' WHERE n > 0")
	f.append("in.jsonl", `{"n":1,"m":5}`, `{"n":-1,"m":5}`)
	f.must(f.catchUp(""))
	f.write("p.sql", "INSERT INTO 'out.csv' SELECT DISTINCT n FROM 'in.jsonl' WHERE n > -5; INSERT INTO 'all.csv' SELECT m FROM 'in.jsonl'")
	f.append("in.jsonl", `{"n":1,"m":6}`, `{"n":-2,"m":7}`)
	f.must(f.catchUp("earliest"))
	f.expect("out.csv", "n", "1", "-2")
	f.expect("all.csv", "m", "6", "7")
	f.write("p.sql", "INSERT INTO 'out.csv' SELECT DISTINCT m AS n FROM 'in.jsonl'")
	f.refuses("its file or a schema has changed")
	f.expect("out.csv", "n", "1", "-2")
}

func TestInferredTypesAreKeptAndWidened(t *testing.T) {
	f := newFolder(t, "INSERT INTO 'all.jsonl' SELECT * FROM 'in.jsonl'; INSERT INTO 'seen.csv' SELECT DISTINCT n FROM 'in.jsonl'")
	f.append("in.jsonl", `{"n":1}`)
	f.must(f.catchUp(""))
	// A fresh sample would make n text, which the state cannot take.
	f.append("in.jsonl", `{"n":"x"}`, `{"n":2,"note":"new"}`, `{"n":1}`, `broken`)
	f.must(f.catchUp(""))
	f.expect("all.jsonl", `{"n":1}`, `{"n":2,"note":"new"}`, `{"n":1,"note":null}`)
	f.expect("seen.csv", "n", "1", "2")
	if letters := f.read(filepath.Join(".pulsq", "p", deadLetterFile)); strings.Count(letters, `"undecodable"`) != 2 {
		t.Fatalf("the dead letters are %s", letters)
	}
}

func TestRowsThatEndAreUsedOnce(t *testing.T) {
	f := newFolder(t, `CREATE TABLE src (n BIGINT, t VARCHAR, ts AS CAST(t AS TIMESTAMP), WATERMARK FOR ts AS ts) WITH (path = 'in.jsonl');
		INSERT INTO 'once.csv' SELECT count(*) AS n FROM (VALUES 1, 2);
		INSERT INTO 'out.csv' SELECT n, name FROM src LEFT JOIN (SELECT k, max(v) AS name FROM (VALUES (1, 'one')) t (k, v) GROUP BY k) ON n = k WHERE year(ts) > 0`)
	f.append("in.jsonl", `{"n":1,"t":"2026-01-01"}`)
	f.must(f.catchUp(""))
	f.append("in.jsonl", `{"n":1,"t":"2026-01-02"}`, `{"n":3,"t":"never"}`, `{"n":2,"t":"2026-01-02"}`)
	f.must(f.catchUp(""))
	f.expect("once.csv", "n", "2")
	f.expect("out.csv", "n,name", "1,one", "1,one", "2,")
}

func TestRefusals(t *testing.T) {
	for sql, why := range map[string]string{
		"SELECT 1":                  "holds only definitions",
		"CREATE VIEW v AS SELECT 1": "writes nothing",
		"INSERT INTO 'a.csv' SELECT n FROM 'in.jsonl' LIMIT 1":                         "LIMIT",
		"INSERT INTO 'in.jsonl' SELECT n FROM 'in.jsonl'":                              "come round again",
		"INSERT INTO 'a.csv' SELECT count(*) AS n FROM 'in.jsonl'":                     "can only be appended to",
		"INSERT INTO 'a.csv' SELECT 1 AS n; SET changes = 'all'":                       "before its first write",
		"INSERT INTO 'a.csv' SELECT 1 AS n; INSERT INTO 'a.csv' SELECT 2 AS n":         "cannot share",
		"INSERT INTO 'a.parquet' SELECT 1 AS n":                                        "only JSON lines, CSV and TSV",
		"CREATE TABLE t WITH (path = 'in.jsonl') AS SELECT 1 AS n":                     "not this pipeline's own",
		"CREATE TABLE t (n BIGINT) WITH (path = 'in.jsonl'); INSERT INTO t VALUES 1.5": "n is decimal(2,1), but the table has bigint",
	} {
		f := newFolder(t, sql)
		f.append("in.jsonl", `{"n":1}`)
		f.refuses(why)
	}
}

func TestGroupsThatOverflowAreDeadLetters(t *testing.T) {
	const huge = 1 << 62
	row := func(who string, n int64, minute int) string {
		return fmt.Sprintf(`{"who":%q,"n":%d,"ts":"2026-01-01T00:%02d:00"}`, who, n, minute)
	}
	for name, groups := range map[string]string{
		"tumble":  "tumble(t, ts, INTERVAL '1' MINUTE) GROUP BY window_start, window_end, who",
		"hop":     "hop(t, ts, INTERVAL '1' MINUTE, INTERVAL '2' MINUTE) WHERE minute(window_end) = 1 GROUP BY window_start, window_end, who",
		"session": "session(t, ts, INTERVAL '1' MINUTE) GROUP BY window_start, window_end, who",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, `CREATE TABLE t (who VARCHAR, n BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH (path = 't.jsonl');
INSERT INTO 'sums.csv' SELECT who, array_agg(n)[1] AS first, sum(n) AS total, count(*) AS n FROM `+groups)
			f.append("t.jsonl", row("a", 1, 0), row("b", huge, 0), row("c", 5, 0), row("a", 2, 0))
			f.must(f.catchUp(""))
			f.append("t.jsonl", row("b", huge, 0), row("a", 0, 9))
			f.must(f.catchUp(""))
			f.must(f.catchUp(""))
			f.expect("sums.csv", "who,first,total,n", "a,1,3,2", "c,5,5,1")
			letters := f.read(filepath.Join(".pulsq", "p", deadLetterFile))
			if windows := 1 + strings.Count(name, "hop"); strings.Count(letters, "\n") != windows ||
				strings.Count(letters, "9223372036854775808 does not fit") != windows || strings.Count(letters, `"who":"b"`) != windows {
				t.Errorf("the dead letters are %s", letters)
			}
		})
	}
}

// TestCompactedStateAndItsJournalResume crashes a pipeline whose last state was made beside the stream.
func TestCompactedStateAndItsJournalResume(t *testing.T) {
	f := newFolder(t, joinAndWindow)
	folder, orders, paid := store{filepath.Join(".pulsq", "p")}, 0, []string{"id,who,cents"}
	pay := func(id int) {
		f.append("payments.jsonl", payment(id))
		paid = append(paid, fmt.Sprintf("%d,customer-%d,%d", id, id%3, 100*id))
	}
	f.append("orders.jsonl", order(0, 0))
	pay(0)
	await, stop := f.follow()
	// A state that was saved in line has the number of its journal.
	for compacted := map[string]bool{}; len(compacted) < 3; {
		for range 5 {
			orders++
			f.append("orders.jsonl", order(orders, 0))
		}
		pay(orders)
		await(func(s Status) bool { return s.RowsWritten == int64(len(paid)-1) })
		m, err := folder.read()
		if f.must(err); strings.Replace(m.State.Name, "state", "journal", 1) != m.Journal.Name {
			compacted[m.State.Name] = true
		} else if orders > 5000 {
			t.Fatal("no state was compacted")
		}
	}
	blocker := folder.path(manifestFile + ".new")
	await(func(Status) bool { return os.Mkdir(blocker, 0o700) == nil })
	stop()
	f.must(os.Remove(blocker))
	for id := range orders {
		if id%5 != 0 {
			pay(id)
		}
	}
	f.append("orders.jsonl", order(orders+1, 1))
	f.must(f.catchUp(""))
	f.expect("paid.csv", paid...)
	f.expect("minutes.csv", "m,n,people,newest", fmt.Sprintf("0,%d,3,%d", orders+1, orders))
	if parts := folder.parts(); len(parts) != 1 {
		t.Errorf("a clean stop left %s", parts)
	}
}

func TestFilesCanBeRotatedUnderARunningPipeline(t *testing.T) {
	f := newFolder(t, "INSERT INTO 'out.csv' SELECT n FROM 'in.jsonl'")
	f.append("in.jsonl", `{"n":1}`)
	await, stop := f.follow()
	defer stop()
	written := int64(1)
	await(func(s Status) bool { return s.RowsWritten == written })
	for _, c := range []struct {
		change func()
		want   []string
	}{
		{func() { f.must(os.Remove("out.csv")) }, []string{"n", "2"}},
		{func() { f.must(os.Rename("out.csv", "out.csv.1")) }, []string{"n", "3"}},
		{func() { f.append("out.csv", "4") }, []string{"n", "3", "4", "4"}}, // Another's row is not taken for the pipeline's.
		{func() { f.must(os.Truncate("out.csv", 0)) }, []string{"n", "5"}},
	} {
		c.change()
		written++
		f.append("in.jsonl", fmt.Sprintf(`{"n":%d}`, written))
		await(func(s Status) bool { return s.RowsWritten == written })
		f.expect("out.csv", c.want...)
	}
}

func TestARemovedStateFolderNeedsAPerson(t *testing.T) {
	f := newFolder(t, "INSERT INTO 'out.csv' SELECT n FROM 'in.jsonl'")
	f.append("in.jsonl", `{"n":1}`)
	await, stop := f.follow()
	defer stop()
	await(func(s Status) bool { return s.RowsWritten == 1 })
	f.must(os.Rename(".pulsq", "moved"))
	f.append("in.jsonl", `{"n":2}`)
	await(func(s Status) bool { return strings.Contains(s.LastError, "its folder was removed") })
	f.expect("out.csv", "n", "1")
}
