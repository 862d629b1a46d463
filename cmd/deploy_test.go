//go:build unix

package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsq/pulsq/exec/flink"
	"github.com/pulsq/pulsq/internal/testcluster"
	flinkcluster "github.com/pulsq/pulsq/internal/testcluster/flink"
)

// deployed is a pipeline's file that reads the namespace in. It writes to remote on Flink, and to local when run here.
type deployed struct {
	*topicWriter
	flink                     flinkcluster.Cluster
	name, path, local, remote string
	job                       string
	// connection has the flags by which pulsq reaches the cluster.
	connection []string
}

func newDeployed(t *testing.T, cluster flinkcluster.Cluster, text string) *deployed {
	return newDeployedOn(t, testcluster.Shared(t), nil, cluster, text)
}

func newDeployedOn(t *testing.T, pulsar *testcluster.Cluster, credentials pulsar.Authentication, cluster flinkcluster.Cluster, text string) *deployed {
	d := &deployed{
		topicWriter: newTopicWriter(t, pulsar, pulsar.Namespace(t), credentials), flink: cluster,
		connection: []string{"--url", pulsar.URL, "--admin-url", pulsar.AdminURL},
		name:       path.Base(t.Name()), local: pulsar.Namespace(t), remote: pulsar.Namespace(t),
	}
	d.path = filepath.Join(t.TempDir(), d.name+".sql") // a job is known by its pipeline's name
	t.Logf("reading %s, writing %s here and %s on Flink", d.namespace, d.local, d.remote)
	d.edit(text)
	t.Cleanup(func() { // so that a failure leaves the slots free
		if d.job != "" {
			d.rest(http.MethodPatch, "?mode=cancel", nil, nil)
		}
	})
	return d
}

func (d *deployed) edit(text string) { must(d.t, os.WriteFile(d.path, []byte(text), 0o644)) }

func (d *deployed) command(out string, args ...string) *exec.Cmd {
	cmd := command(d.t, append(args, d.connection...)...)
	cmd.Env = append(cmd.Env, "IN="+d.namespace, "OUT="+out)
	return cmd
}

func (d *deployed) try(out string, args ...string) (stdout, stderr string, status int) {
	cmd := d.command(out, args...)
	var errors bytes.Buffer
	cmd.Stderr = &errors
	output, _ := cmd.Output()
	return string(output), errors.String(), cmd.ProcessState.ExitCode()
}

func (d *deployed) run(out string, args ...string) string {
	d.t.Helper()
	stdout, stderr, status := d.try(out, args...)
	if status != 0 && status != 3 {
		d.t.Fatalf("%q: exit status %d\n%s", args, status, stderr)
	}
	return stdout
}

func (d *deployed) deployment(flags ...string) []string {
	return append([]string{"pipeline", "deploy", d.path, "--flink", d.flink.Gateway, "--checkpoints", "file://" + filepath.Dir(d.path)}, flags...)
}

func (d *deployed) deploy(flags ...string) {
	d.t.Helper()
	_, job, _ := strings.Cut(d.run(d.remote, d.deployment(flags...)...), "as job ")
	d.job = strings.TrimSpace(job)
}

// submit deploys a job that may fail at once.
func (d *deployed) submit(flags ...string) {
	d.try(d.remote, d.deployment(flags...)...)
	var record struct{ Job string }
	must(d.t, json.Unmarshal(d.record(), &record))
	d.job = record.Job
}

func (d *deployed) record() []byte {
	record, err := os.ReadFile(filepath.Join(filepath.Dir(d.path), ".pulsq", d.name, "flink.json"))
	must(d.t, err)
	return record
}

func (d *deployed) refuses(message string, flags ...string) {
	d.t.Helper()
	if _, stderr, status := d.try(d.remote, d.deployment(flags...)...); status == 0 || !strings.Contains(stderr, message) {
		d.t.Errorf("want a refusal with %q, got exit status %d and: %s", message, status, stderr)
	}
}

// rest calls Flink's own API about the job, as its autoscaler does.
func (d *deployed) rest(method, path string, body, answer any) {
	sent, err := json.Marshal(body)
	must(d.t, err)
	request, err := http.NewRequest(method, d.flink.REST+"/jobs/"+d.job+path, bytes.NewReader(bytes.TrimPrefix(sent, []byte("null"))))
	must(d.t, err)
	response, err := http.DefaultClient.Do(request)
	must(d.t, err)
	defer response.Body.Close()
	if answer != nil {
		must(d.t, json.NewDecoder(response.Body).Decode(answer))
	}
}

func (d *deployed) rescale(parallelism int) {
	var requirements map[string]map[string]map[string]int
	d.rest(http.MethodGet, "/resource-requirements", nil, &requirements)
	for _, vertex := range requirements {
		vertex["parallelism"]["upperBound"] = parallelism
	}
	d.rest(http.MethodPut, "/resource-requirements", requirements, nil)
	d.awaitParallelism(parallelism)
}

func (d *deployed) awaitParallelism(parallelism int) {
	d.await(func() string {
		type vertex struct {
			Parallelism int
			Status      string
		}
		var job struct{ Vertices []vertex }
		d.rest(http.MethodGet, "", nil, &job)
		// A step with no key is always one task.
		amiss := func(v vertex) bool { return v.Parallelism > parallelism || v.Status != "RUNNING" }
		if !slices.Contains(job.Vertices, vertex{parallelism, "RUNNING"}) || slices.ContainsFunc(job.Vertices, amiss) {
			return fmt.Sprint("the tasks are ", job.Vertices)
		}
		return ""
	})
}

// await polls until nothing is amiss.
func (d *deployed) await(amiss func() string) {
	d.t.Helper()
	for deadline := time.Now().Add(4 * patience); ; time.Sleep(500 * time.Millisecond) {
		if problem := amiss(); problem == "" {
			return
		} else if time.Now().After(deadline) {
			d.t.Fatal(problem)
		}
	}
}

func (d *deployed) awaitStatus(part string) {
	d.t.Helper()
	d.await(func() string {
		if status := d.run(d.remote, "pipeline", "status", d.path, "-o", "jsonl"); !strings.Contains(status, part) {
			return "the status lacks " + part + ": " + status
		}
		return ""
	})
}

func (d *deployed) count(from string) int {
	n, err := strconv.Atoi(strings.Fields(d.run("", "-o", "csv", "--schema", d.remote, "-e", "SELECT count(*) AS n FROM "+from))[1])
	must(d.t, err)
	return n
}

// awaitCount allows for a topic that is yet to be created.
func (d *deployed) awaitCount(from string, want int) {
	d.t.Helper()
	d.await(func() string {
		if got, stderr, _ := d.try("", "-o", "csv", "--schema", d.remote, "-e", "SELECT count(*) AS n FROM "+from); !slices.Equal(strings.Fields(got), []string{"n", fmt.Sprint(want)}) {
			return fmt.Sprintf("the count of %s is %q, want %d\n%s", from, got, want, stderr)
		}
		return ""
	})
}

// letters names the dead-letter topic of a source's first reading.
func (d *deployed) letters(topic string) string {
	return fmt.Sprintf(`%q."%s-pulsq-%s-DLQ"`, d.namespace, topic, d.name)
}

func (d *deployed) cancel() {
	d.rest(http.MethodPatch, "?mode=cancel", nil, nil)
	d.awaitState("CANCELED")
}

func (d *deployed) awaitState(state string) {
	d.t.Helper()
	d.await(func() string {
		var job struct{ State string }
		d.rest(http.MethodGet, "", nil, &job)
		return strings.TrimPrefix(job.State, state)
	})
}

func (d *deployed) awaitFailure(cause string) {
	d.t.Helper()
	d.await(func() string {
		var failures json.RawMessage
		if d.rest(http.MethodGet, "/exceptions", nil, &failures); !bytes.Contains(failures, []byte(cause)) {
			return fmt.Sprintf("the job has not failed with %q: %.500s", cause, failures)
		}
		return ""
	})
}

// messages returns a sink's messages: every one, or the current ones if its name says that it updates.
func (d *deployed) messages(namespace, sink string) []string {
	if strings.HasPrefix(sink, "current_") {
		sink = "latest(" + sink + ")"
	}
	query := "SELECT *, __key__, __event_time__, length(__raw__) AS size, if(__key__ IS NOT NULL, __partition__) AS part FROM " + sink
	return slices.Sorted(strings.Lines(d.run("", "--schema", namespace, "-e", query)))
}

func (d *deployed) schema(namespace, sink string) (versions struct{ GetSchemaResponses []struct{ Type, Data string } }) {
	must(d.t, d.cluster.Admin(http.MethodGet, "schemas/"+namespace+"/"+sink+"/schemas", nil, &versions))
	return versions
}

var writes = regexp.MustCompile(`(?s)(CREATE TABLE (\w+)[^;]*? AS\s+(?:SELECT|WITH)[^;]*);`)

// awaitLocalAnswer runs the file here, over all that has been written, and waits until Flink's sinks are the same.
func (d *deployed) awaitLocalAnswer() {
	text, err := os.ReadFile(d.path)
	must(d.t, err)
	d.run(d.local, "--set", "until=caught_up", "-e", writes.ReplaceAllString(string(text), "$1 EMIT CHANGES;"))
	wanted := map[string][]string{}
	for _, write := range writes.FindAllStringSubmatch(string(text), -1) {
		sink := write[2]
		if wanted[sink] = d.messages(d.local, sink); len(wanted[sink]) == 0 {
			d.t.Fatalf("%s has no rows to compare", sink)
		}
		if got, want := fmt.Sprint(d.schema(d.remote, sink)), fmt.Sprint(d.schema(d.local, sink)); got != want {
			d.t.Errorf("the schemas of %s are %s, want %s", sink, got, want)
		}
	}
	if len(wanted) == 0 {
		d.t.Fatal("the file has no writes")
	}
	d.await(func() string {
		for _, sink := range slices.Sorted(maps.Keys(wanted)) {
			if got, want := d.messages(d.remote, sink), wanted[sink]; !slices.Equal(got, want) {
				return fmt.Sprintf("%s has %d rows, want %d\nonly on Flink:\n%s\nonly here:\n%s\n", sink, len(got), len(want), lacking(got, want), lacking(want, got))
			}
			delete(wanted, sink)
		}
		return ""
	})
}

// lacking returns the first few rows that are not among the others.
func lacking(rows, others []string) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(others, row) })
	return strings.Join(rows[:min(len(rows), 8)], "")
}

func fixture(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return string(text)
}

func TestDeploy(t *testing.T) {
	testcluster.Shared(t)
	cluster := flinkcluster.Start(t, "../exec/flink/connector")
	for name, test := range map[string]func(*testing.T, flinkcluster.Cluster){
		"functions": testFunctionsOnFlink, "queries": testQueriesOnFlink, "operators": testOperatorsOnFlink, "resume": testResumeOnFlink,
		"lifecycle": testLifecycleOnFlink, "letters": testLettersOnFlink, "quiet": testQuietTimeOnFlink, "timeout": testTransactionTimeoutOnFlink,
		"chunks": testChunksAndExpiryOnFlink, "strict": testOnErrorFailOnFlink, "secured": testSecuredOnFlink,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cluster)
		})
	}
}

func testFunctionsOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	d := newDeployed(t, cluster, fixture(t, "flink_functions.sql"))
	send := d.producer("samples", nil)
	for line := range strings.Lines(fixture(t, "flink_samples.jsonl")) {
		send(&pulsar.ProducerMessage{Key: line[:2], Payload: []byte(line), EventTime: time.UnixMilli(int64(len(line)))})
	}
	d.flush()
	script := d.run(d.remote, d.deployment("--dry-run")...)
	for _, name := range flink.Functions() {
		if quoted, _ := json.Marshal(name); !strings.Contains(script, "["+string(quoted)+",") {
			t.Errorf("%s is translated, but not compared", name)
		}
	}
	d.deploy()
	d.awaitLocalAnswer()
	d.awaitCount(d.letters("samples")+" WHERE __properties__ LIKE '%undecodable%'", 7)
}

func testOperatorsOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	d := newDeployed(t, cluster, fixture(t, "flink_operators.sql"))
	shop, now := newShop(d.topicWriter), time.Now().Truncate(time.Second)
	shop.trade(now.Add(-10*time.Minute), 0)
	shop.discontinue()
	shop.passTime(now.Add(40 * time.Minute))
	d.deploy("--parallelism", "2")
	d.awaitLocalAnswer()
}

func testQueriesOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	d := newDeployed(t, cluster, fixture(t, "flink_queries.sql"))
	shop, now := newShop(d.topicWriter), time.Now().Truncate(time.Second)
	awaitProgress := func() {
		d.await(func() string {
			if d.count(fmt.Sprint("labelled WHERE id BETWEEN ", shop.nextOrder-100, " AND ", shop.nextOrder)) == 0 {
				return "the temporal join has not reached the last orders"
			}
			return ""
		})
	}
	shop.trade(now.Add(-10*time.Minute), 0)
	shop.discontinue()
	d.deploy()
	awaitProgress()

	d.deploy("--parallelism", "2")
	d.awaitParallelism(2)
	shop.trade(now.Add(10*time.Minute), 1)
	awaitProgress()

	d.rescale(1)
	shop.trade(now.Add(15*time.Minute), 0)
	shop.passTime(now.Add(40 * time.Minute))
	d.awaitLocalAnswer()

	d.edit(strings.Replace(fixture(t, "flink_queries.sql"), "'1' MINUTE", "'2' MINUTE", 1))
	d.refuses("cannot use the state of its last job")
}

// The job is stopped while it works through a backlog of large batches, and so nearly always inside one.
func testResumeOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	const (
		total = 100 * batchSize
		text  = `SET checkpoint_interval = '200ms'; CREATE TABLE numbers (n BIGINT) WITH (topic = '${IN}/numbers');
			CREATE TABLE copied WITH (topic = '${OUT}/copied') AS SELECT n FROM numbers`
	)
	d := newDeployed(t, cluster, text)
	send := d.producer("numbers", nil)
	for n := range total {
		send(payloadf("", `{"n":%d}`, n))
	}
	d.flush()
	awaitRows := func(least int) {
		d.await(func() string {
			if n := d.count("copied"); n < least {
				return fmt.Sprintf("%d rows were copied, want %d", n, least)
			}
			return ""
		})
	}
	d.deploy("--parallelism", "2")
	awaitRows(1)
	d.deploy("--stop")
	stoppedAt := d.count("copied")
	t.Logf("stopped after %d rows", stoppedAt)

	// With no state of its own, the query can change.
	d.edit(text + " WHERE n >= 0")
	send(payloadf("", `{"n":-1}`))
	send(payloadf("", `{"n":%d}`, total))
	d.flush()
	d.deploy()
	awaitRows(total + 1)
	if all, distinct := d.count("copied"), d.count("(SELECT DISTINCT n FROM copied WHERE n >= 0)"); all != total+1 || distinct != all {
		t.Errorf("%d rows were copied, %d of them different; want %d", all, distinct, total+1)
	}

	d.cancel()
	d.refuses("did not stop with a savepoint")
	checkpoints, err := filepath.Glob(filepath.Join(filepath.Dir(d.path), d.job, "chk-*", "_metadata"))
	if err != nil || len(checkpoints) == 0 {
		t.Fatalf("no checkpoint was retained: %v", err)
	}
	send(payloadf("", `{"n":%d}`, total+1))
	d.flush()
	d.deploy("--from-savepoint", "file://"+filepath.Dir(checkpoints[0]))
	awaitRows(total + 2)
	if all := d.count("copied"); all != total+2 {
		t.Errorf("%d rows were copied, want %d", all, total+2)
	}
}

// One partition of the source stays empty, and must not keep the windows open.
func testLifecycleOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	d := newDeployed(t, cluster, `SET idle_timeout = '1s';
		CREATE TABLE ticks (id BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH (topic = '${IN}/ticks');
		CREATE TABLE counted WITH (topic = '${OUT}/counted') AS
		SELECT window_end, count(*) AS n FROM tumble(ticks, ts, INTERVAL '1' SECOND) WHERE id >= 0 GROUP BY window_start, window_end;`)
	d.partitioned("ticks", 2)
	send := d.producer("ticks-partition-0", nil)
	for id := range 50 {
		send(payloadf("", `{"id":%d,"ts":%d}`, id, id*100))
	}
	send(payloadf("", `{"id":-1,"ts":5000}`))
	d.flush()

	local := d.command(d.cluster.Namespace(t), "pipeline", "run", d.path)
	must(t, local.Start())
	d.awaitStatus(`"subscription":"pulsq-lifecycle"`)
	d.refuses("lifecycle is running")
	must(t, local.Process.Signal(syscall.SIGTERM))
	must(t, local.Wait())
	d.refuses("has run before")
	d.run(d.local, "pipeline", "drop", d.path)

	d.deploy("--at-least-once")
	d.awaitLocalAnswer()
	d.awaitStatus(`"state":"running","flink":"` + d.flink.Gateway + `","job":"` + d.job)
	for _, verb := range []string{"run", "drop"} {
		if _, stderr, status := d.try(d.remote, "pipeline", verb, d.path); status == 0 {
			t.Fatalf("pipeline %s succeeded beside the job: %s", verb, stderr)
		}
	}

	d.deploy("--at-least-once", "--reset")
	d.awaitCount("counted", 10)
	d.run(d.remote, "pipeline", "deploy", d.path, "--stop")
	d.awaitStatus(`"state":"stopped"`)
	d.run(d.remote, "pipeline", "drop", d.path)
	d.awaitStatus(`"state":"never run"`)
	var subscriptions []string
	if must(t, d.cluster.Admin(http.MethodGet, "persistent/"+d.namespace+"/ticks/subscriptions", nil, &subscriptions)); slices.Contains(subscriptions, "pulsq-"+d.name) {
		t.Errorf("drop left %q", subscriptions)
	}
}
