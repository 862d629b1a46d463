package cmd

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pulsq/pulsq/internal/testcluster"
)

// site is a folder of pipelines and a namespace for them.
type site struct {
	*testing.T
	cluster        *testcluster.Cluster
	dir, namespace string
}

func newSite(t *testing.T, cluster *testcluster.Cluster) *site {
	return &site{t, cluster, t.TempDir(), cluster.Namespace(t)}
}

func (s *site) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(name, text string) {
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *site) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(data)
}

func (s *site) admin(method, path string, body, result any) {
	s.Helper()
	s.must(s.cluster.Admin(method, strings.Replace(path, "~", s.namespace, 1), body, result))
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := command(s.T, append(args, "--url", s.cluster.URL, "--admin-url", s.cluster.AdminURL, "--schema", s.namespace)...)
	cmd.Dir = s.dir
	return cmd
}

// exits runs pulsq, requires an exit status, and returns what it printed and what it said.
func (s *site) exits(status int, args ...string) (stdout, stderr string) {
	s.Helper()
	var out, said strings.Builder
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &said
	s.must(cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		s.Fatalf("%q exited with %d, want %d:\n%s%s", args, cmd.ProcessState.ExitCode(), status, &out, &said)
	}
	return out.String(), said.String()
}

func (s *site) refuses(status int, why string, args ...string) {
	s.Helper()
	if _, said := s.exits(status, args...); !strings.Contains(said, why) {
		s.Fatalf("%q did not say %q:\n%s", args, why, said)
	}
}

// rows returns a query's rows as sorted CSV lines with spaces between them.
func (s *site) rows(sql string) string {
	s.Helper()
	out, _ := s.exits(0, "-o", "csv", "-e", sql)
	lines := strings.Split(strings.TrimSpace(out), "\n")[1:]
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

func (s *site) expect(sql, want string) {
	s.Helper()
	if got := s.rows(sql); got != want {
		s.Fatalf("%s gives %s, want %s", sql, got, want)
	}
}

func (s *site) await(sql, want string) {
	s.Helper()
	testcluster.Eventually(s, sql+" gives "+want, func() bool { return s.rows(sql) == want })
}

// start runs pipelines until the test ends. They log to the file named log.
func (s *site) start(args ...string) *exec.Cmd {
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.must(err)
	defer log.Close()
	cmd := s.command(append([]string{"pipeline", "run"}, args...)...)
	cmd.Stderr = log
	s.must(cmd.Start())
	return cmd
}

func (s *site) awaitLog(text string, times int) {
	s.Helper()
	defer func() {
		if s.Failed() {
			s.Log(s.read("log"))
		}
	}()
	testcluster.Eventually(s, "the log says "+text, func() bool { return strings.Count(s.read("log"), text) >= times })
}

func (s *site) stop(cmd *exec.Cmd) {
	s.Helper()
	s.must(cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); err != nil {
		s.Fatalf("%v\n%s", err, s.read("log"))
	}
}

func TestWritesToTopics(t *testing.T) {
	s := newSite(t, testcluster.Shared(t))
	s.exits(0, "-e", `
		CREATE TABLE rows AS SELECT 1 AS id, 'é😀' AS name, DECIMAL '12.50' AS total, CAST(ROW(2, ARRAY['a', NULL]) AS ROW(n BIGINT, tags ARRAY(VARCHAR))) AS detail,
			TIMESTAMP '2026-01-02 03:04:05.678' AS at, 'k' AS __key__, TIMESTAMP '2026-01-01 00:00:00' AS __event_time__, MAP(ARRAY['p'], ARRAY['q']) AS __properties__;
		CREATE TABLE objects WITH (format = 'json') AS SELECT id, name FROM rows;
		INSERT INTO rows SELECT id + 1 AS id, name, total, detail, at, true AS added FROM rows;
		CREATE TABLE stock (PRIMARY KEY (item)) WITH (partitions = 3) AS SELECT * FROM (VALUES ('é😀', 1), ('pear', 2), ('fig', 3)) t (item, n);
		UPDATE stock SET n = n + 10 WHERE item = 'pear';
		DELETE FROM stock WHERE n = 3`)
	s.expect("SELECT item, n FROM latest(stock)", "pear,12 é😀,1")
	s.refuses(2, "id is varchar, but the schema has integer", "-e", "INSERT INTO rows (id) VALUES 'x'")
	s.refuses(2, "does not exist", "-e", "INSERT INTO missing (id) VALUES 1")
	s.refuses(2, "already exists", "-e", "CREATE TABLE rows AS SELECT 1 AS id")
	if _, said := s.exits(1, "-e", `CREATE TABLE "a/b" AS SELECT 1 AS id`); !strings.HasPrefix(said, "error: cannot create") {
		t.Errorf("a table that could not be made: %s", said)
	}
	s.refuses(2, "primary key", "-e", "DELETE FROM rows")
	s.refuses(2, "no columns of it are known to be a key", "-e", "CREATE TABLE n AS SELECT count(*) AS n FROM rows GROUP BY id EMIT CHANGES")
	s.refuses(2, "read-only", "--read-only", "-e", "INSERT INTO rows (id) VALUES 1")
	s.expect("SELECT count(*) FROM rows", "2")

	got, err := testcluster.RunJava(t.Context(), filepath.Join("testdata", "SinkReader.java"), s.cluster.URL, s.namespace)
	s.must(err)
	// The total is the unscaled 1250, as bytes.
	want := `rows k 1767225600000 {p=q} id=1 name=é😀 total=1250 detail=(n=2 tags=[a, null]) at=1767323045678
rows null 0 {} id=2 name=é😀 total=1250 detail=(n=2 tags=[a, null]) at=1767323045678 added=true
objects null 0 {} id=1 name=é😀
stock {pear=item=pear n=12, é😀=item=é😀 n=1}
every key is in the partition that Java would choose: true
`
	if got != want {
		t.Errorf("Java read:\n%s\nwant:\n%s", got, want)
	}
}

func TestAnUpdatingSumLacksItsRowWhileItOverflows(t *testing.T) {
	s := newSite(t, testcluster.Shared(t))
	s.write("sums.sql", "CREATE TABLE sums AS SELECT who, sum(n) AS total FROM 'in.jsonl' GROUP BY who")
	const huge = `{"who":"b","n":4611686018427387904}` + "\n"
	rows := ""
	for _, step := range []struct{ more, want string }{
		{`{"who":"a","n":1}` + "\n" + huge, "a,1 b,4611686018427387904"},
		{`{"who":"a","n":1}` + "\n" + huge, "a,2"},
		{`{"who":"b","n":-1}` + "\n", "a,2 b,9223372036854775807"},
	} {
		rows += step.more
		s.write("in.jsonl", rows)
		s.exits(0, "pipeline", "run", "sums.sql", "--set", "until=caught_up")
		s.expect("SELECT who, total FROM latest(sums)", step.want)
	}
	s.expect("SELECT kind FROM '.pulsq/sums/dead-letters.jsonl'", "failed")
}

func TestPipelineLife(t *testing.T) {
	s := newSite(t, testcluster.Shared(t))
	s.exits(0, "-e", "CREATE TABLE orders WITH (partitions = 2) AS SELECT * FROM (VALUES (1, 'a'), (2, 'b'), (0, 'a')) t (id, who)")
	const totals = `INCLUDE 'views.sql'; SET checkpoint_interval = '50ms'; SET dead_letter_topic = 'dead';
		CREATE TABLE totals AS SELECT who, sum(share) AS total FROM shares GROUP BY who`
	s.write("views.sql", "CREATE VIEW shares AS SELECT who, :whole / id AS share FROM orders")
	s.write("totals.sql", totals)
	s.write("copy.sql", "SET delivery = 'at_least_once'; CREATE TABLE copy AS SELECT * FROM orders")
	run := s.start(".", "--param", "whole=100", "--metrics", "127.0.0.1:0")
	s.awaitLog("caught up", 2)
	s.await("SELECT who, total FROM latest(totals)", "a,100 b,50")
	s.await("SELECT kind, reason LIKE '%ivision by zero%' FROM dead", "failed,true")

	s.refuses(1, "another copy", "pipeline", "run", "copy.sql")
	s.refuses(1, "another copy", "pipeline", "run", "copy.sql", "--state", "elsewhere")
	s.refuses(1, "another copy", "pipeline", "drop", "copy.sql")
	var serving struct{ Address string }
	s.must(json.NewDecoder(strings.NewReader(s.read("log"))).Decode(&serving))
	for path, want := range map[string]string{"/healthz": "totals: running", "/metrics": `pulsq_pipeline_dead_letters_total{pipeline="totals"} 1`} {
		response, err := http.Get("http://" + serving.Address + path)
		s.must(err)
		body, _ := io.ReadAll(response.Body)
		if s.must(response.Body.Close()); response.StatusCode != http.StatusOK || !strings.Contains(string(body), want) {
			t.Fatalf("%s answers %s:\n%s", path, response.Status, body)
		}
	}

	// A new field flows through SELECT *, and leaves the other pipeline's state as it was.
	s.exits(0, "-e", "INSERT INTO orders SELECT 4 AS id, 'b' AS who, 'new' AS note")
	s.await("SELECT who, total FROM latest(totals)", "a,100 b,75")
	s.await("SELECT id FROM copy WHERE id = 4 GROUP BY id", "4")
	s.expect("SELECT DISTINCT note FROM copy WHERE id = 4", "new")

	s.write("totals.sql", strings.Replace(totals, "sum(", "max(", 1))
	s.write("ids.sql", "INSERT INTO 'ids.csv' SELECT id FROM orders WHERE id = 4")
	s.must(os.Remove(filepath.Join(s.dir, "copy.sql")))
	s.must(run.Process.Signal(syscall.SIGHUP))
	s.awaitLog("the edit is refused", 1)
	testcluster.Eventually(t, "the new pipeline writes", func() bool { return s.read("ids.csv") == "id\n4\n" })
	if out, _ := s.exits(0, "pipeline", "status", "totals.sql"); !strings.Contains(out, "totals: running") || !strings.Contains(out, "no TTL") {
		t.Fatalf("the status is:\n%s", out)
	}
	s.stop(run)

	once := []string{"pipeline", "run", "totals.sql", "--param", "whole=100", "--set", "until=caught_up"}
	s.refuses(2, "cannot reuse its state", "pipeline", "plan", "totals.sql", "--param", "whole=100")
	s.refuses(2, "--reset", once...)
	s.exits(0, append(once, "--reset", "earliest")...)
	s.expect("SELECT who, total FROM latest(totals)", "a,100 b,50")

	s.must(os.Rename(filepath.Join(s.dir, ".pulsq"), filepath.Join(s.dir, "kept")))
	s.refuses(1, "has no checkpoint", once...)
	s.exits(0, "-e", "INSERT INTO orders (id, who) VALUES (5, 'c')")
	s.admin(http.MethodPost, "persistent/~/orders/subscription/pulsq-totals/skip_all", nil, nil)
	s.refuses(1, "there is a gap", append(once, "--state", "kept")...)
	s.exits(0, "pipeline", "drop", "totals.sql", "--state", "kept", "--param", "whole=100")
	s.exits(0, "pipeline", "drop", "copy.sql", "--state", "kept") // Its file is gone.
	var left []string
	if s.admin(http.MethodGet, "persistent/~/orders/subscriptions", nil, &left); len(left) != 1 || left[0] != "pulsq-ids" {
		t.Fatalf("the subscriptions are %s", left)
	}
}

func TestIncompatibleChangeStopsAPipeline(t *testing.T) {
	s := newSite(t, testcluster.Shared(t))
	s.exits(0, "-e", "CREATE TABLE source WITH (format = 'json') AS SELECT 1 AS id")
	s.write("copy.sql", "CREATE TABLE copy AS SELECT * FROM source")
	once := []string{"pipeline", "run", "copy.sql", "--set", "until=caught_up"}
	s.exits(0, once...)
	s.admin(http.MethodPut, "namespaces/~/schemaCompatibilityStrategy", "ALWAYS_COMPATIBLE", nil)
	schema := map[string]string{"type": "JSON", "schema": `{"type":"record","name":"source","fields":[{"name":"id","type":"string"}]}`}
	s.admin(http.MethodPost, "schemas/~/source/schema", schema, nil)
	s.exits(0, "-e", "INSERT INTO source VALUES 'two'")
	s.refuses(2, "id is varchar, but the schema has integer", once...)
	s.write("copy.sql", "CREATE TABLE copy AS SELECT length(id) AS id FROM source")
	s.exits(0, once...)
	s.expect("SELECT id FROM copy", "1 3")
}

func TestDropRemovesASubscriptionWhoseNameNeedsEscaping(t *testing.T) {
	s := newSite(t, testcluster.Shared(t))
	s.exits(0, "-e", "CREATE TABLE orders AS SELECT 1 AS id")
	for _, file := range []string{"eu+us.sql", "top 5%.sql"} {
		s.write(file, "INSERT INTO 'ids.csv' SELECT id FROM orders")
		s.exits(0, "pipeline", "run", file, "--set", "until=caught_up")
		s.exits(0, "pipeline", "drop", file)
	}
	var left []string
	if s.admin(http.MethodGet, "persistent/~/orders/subscriptions", nil, &left); len(left) > 0 {
		t.Fatalf("the subscriptions %s are left", left)
	}
}
