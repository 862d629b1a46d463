//go:build unix

package cmd

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsq/pulsq/internal/testcluster"
)

const personSchema = `{"type":"record","name":"Person","fields":[
	{"name":"firstName","type":"string"},{"name":"lastName","type":"string"},{"name":"age","type":"int"}]}`

// people is a topic on a real cluster, written by Pulsar's Go client.
type people struct {
	t        *testing.T
	cluster  *testcluster.Cluster
	producer pulsar.Producer
	sent     int
}

// newPeople creates a topic that a subscription keeps from being trimmed, and deletes it after the test.
func newPeople(t *testing.T, cluster *testcluster.Cluster, topic string) *people {
	must(t, cluster.Admin(http.MethodPut, "persistent/"+topic, nil, nil)) // fails if the topic is someone else's
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: cluster.URL, Logger: log.DefaultNopLogger(), OperationTimeout: 2 * time.Minute})
	must(t, err)
	t.Cleanup(func() {
		client.Close()
		must(t, cluster.Admin(http.MethodDelete, "persistent/"+topic+"?force=true&deleteSchema=true", nil, nil))
	})
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "persistent://" + topic, Schema: pulsar.NewJSONSchema(personSchema, nil)})
	must(t, err)
	must(t, cluster.Admin(http.MethodPut, "persistent/"+topic+"/subscription/billing", nil, nil))
	return &people{t: t, cluster: cluster, producer: producer}
}

func (p *people) send(count int) {
	for range count {
		p.sent++
		payload := fmt.Appendf(nil, `{"firstName":"First%d","lastName":"Last%[1]d","age":%d}`, p.sent, p.sent%100)
		p.producer.SendAsync(context.Background(), &pulsar.ProducerMessage{Payload: payload}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			if err != nil {
				p.t.Error(err)
			}
		})
	}
	must(p.t, p.producer.FlushWithCtx(p.t.Context()))
}

func (p *people) flags(more ...string) []string {
	return append([]string{"--url", p.cluster.URL, "--admin-url", p.cluster.AdminURL}, more...)
}

func TestPulsarSQLTutorial(t *testing.T) {
	t.Parallel()
	topic := newPeople(t, testcluster.Shared(t), "public/default/generator_test")
	topic.send(2)
	term := openTerminal(t, command(t, topic.flags()...))
	term.see(`on pulsar://127.0.0.1(?s:.*)^pulsar.public/default>\z`)
	term.run("show catalogs;", `│ pulsar +│\n│ system +│`)
	term.send("show schemas in pulsar;\r")
	term.eventually("public/default to be listed", func() bool { return strings.Contains(term.written(), " public/default ") })
	term.ready()
	term.run(`show tables in pulsar."public/default";`, `│ generator_test +│`)
	term.send(`select * from pulsar."public/default".generator_test;`, "\r")
	term.see(`│ firstName │ lastName │ age │\n.*\n│ First1 +│ Last1 +│ +1 │\n│ First2 .*\n├─ caught up`)
	topic.send(1)
	term.see(`now live.*\n│ First3 `)
	term.send("q")
	term.see(`3 rows, stopped(?s:.*)>\z`)
}

func TestPromptOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	topic := newPeople(t, cluster, namespace+"/new-people")
	topic.send(20_000)
	term := openTerminal(t, command(t, topic.flags("--schema", namespace)...))
	term.ready()

	term.send("select * from pulsar.public/def\t")
	term.see(`from pulsar\."public/default"\.$`)
	term.send(ctrlC, "select  from new-p\t")
	term.see(`select  from "new-people"$`)
	term.send(home, strings.Repeat(right, len("select ")), "firstn\t")
	term.see(`select firstName from "new-people"\n→ firstName varchar · live\z`)
	term.send(ctrlC)

	term.run(`\d new-people`, `(?i)│ age +│ integer(?s:.*)schema.*JSON(?s:.*)partitions(?s:.*)size(?s:.*)billing`)

	term.send("\x0c", "\\sample new-people\r")
	term.see(`┤\n│ First19996 (?s:.*)│ First20000 .*\n├─ caught up`)
	term.send("q")
	term.ready()

	must(t, cluster.Admin(http.MethodPut, "persistent/"+namespace+"/empty", nil, nil))
	term.send("SELECT * FROM empty;\r")
	term.see(`no schema and no messages(?s:.*)^waiting · `)
	term.send("xx")
	term.send(ctrlC)
	term.ready()

	// The history is read slowly enough to be skipped.
	term.run("SET max_read_rate = '20kB'; SET chunk_size = '4kB';", `SET`)
	term.send("\x0c", `SELECT firstName FROM "new-people" WHERE age = 1;`, "\r")
	term.see(`history \d+% of [\d.]+ .B(?s:.*)l skip to live`)
	term.send("l")
	term.see(`skipped to live(?s:.*)● live · 0 read`)
	topic.send(1)
	term.see(`│ First20001 │`)
	term.send("q")
	term.ready()
}

func TestScriptOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	newPeople(t, cluster, namespace+"/people").send(3)
	cmd := command(t, "-e", "SELECT lastName FROM people WHERE age > 1; SELECT count(*) AS n FROM topics('peo.*'); SELECT * FROM peple")
	cmd.Env = append(cmd.Env, "PULSQ_URL="+cluster.URL, "PULSQ_ADMIN_URL="+cluster.AdminURL, "PULSQ_SCHEMA="+namespace)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(t, cmd.Start())
	wantExit(t, cmd, 2)
	if want := `{"lastName":"Last2"}` + "\n" + `{"lastName":"Last3"}` + "\n" + `{"n":3}` + "\n"; stdout.String() != want {
		t.Errorf("stdout has %q", &stdout)
	}
	if !strings.Contains(stderr.String(), "did you mean people?") {
		t.Errorf("stderr has %q", &stderr)
	}
}

func TestNestedInstantsAndShowCreateTable(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	flags := []string{"--url", cluster.URL, "--admin-url", cluster.AdminURL, "--schema", cluster.Namespace(t), "-o", "csv", "-e"}
	const noon, inTokyo = "TIMESTAMP '2024-07-01 12:00:00.000'", "2024-07-01 21:00:00.000 Asia/Tokyo"
	text := func(x string) string { return "CAST(" + x + " AS varchar)" }
	for _, step := range []struct{ sql, want string }{
		{"CREATE TABLE \"in-out\" AS SELECT CAST(ROW(" + noon + ") AS ROW(at timestamp(3))) AS r, ARRAY[" + noon + "] AS a", ""},
		{`SHOW CREATE TABLE "in-out"`, "r row(at timestamp(3))"},
		{`SHOW CREATE TABLE "in-out"`, "WITH (topic = 'persistent://" + flags[5] + "/in-out')"},
		{`SET TIME ZONE 'Asia/Tokyo'; DESCRIBE "in-out"`, "a,array(timestamp(3) with time zone)"},
		{`SET TIME ZONE 'Asia/Tokyo'; INSERT INTO "in-out" SELECT * FROM "in-out"`, ""},
		{`SET TIME ZONE 'Asia/Tokyo'; SELECT count(*), ` + text("r.at") + ", " + text("array_max(a)") + ", " + text("a[1]") + ` FROM "in-out" GROUP BY r, a`,
			"2," + inTokyo + "," + inTokyo + "," + inTokyo},
		{`SET TIME ZONE 'Asia/Tokyo'; SELECT count(*), ` + text("max(t.r.at)") + ", " + text("max(u)") + ` FROM (SELECT * FROM "in-out") t, UNNEST(a) x(u)`,
			"2," + inTokyo + "," + inTokyo},
		{`SET TIME ZONE 'Asia/Tokyo'; SELECT r FROM "in-out" GROUP BY r`, "21:00:00"},
		{`SELECT typeof(CAST(a AS array(timestamp(3) with time zone))[1]) FROM "in-out"`, "with time zone"},
		{"SET TIME ZONE 'Asia/Tokyo'; CREATE TABLE local AS SELECT ARRAY[" + noon + "] AS a", ""},
		{"INSERT INTO local SELECT ARRAY[TIMESTAMP '" + inTokyo + "']", ""},
		{"SELECT " + text("min(a[1])") + ", " + text("max(a[1])") + " FROM local", "2024-07-01 03:00:00.000,2024-07-01 12:00:00.000"},
	} {
		if out, err := command(t, append(flags, step.sql)...).CombinedOutput(); err != nil || !strings.Contains(string(out), step.want) {
			t.Fatalf("%s gave %q and %v, want %q", step.sql, out, err, step.want)
		}
	}
}

func TestAnEmptyTopicIsCaughtUpAtOnce(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	must(t, cluster.Admin(http.MethodPut, "persistent/"+namespace+"/empty", nil, nil))
	cmd := command(t, "--url", cluster.URL, "--schema", namespace, "--follow", "--set", "until=caught_up", "-e", "SELECT count(*) AS n FROM empty")
	out, err := cmd.CombinedOutput()
	if want := `{"__op__":"+I","n":0}` + "\n"; err != nil || string(out) != want {
		t.Errorf("got %q and %v", out, err)
	}
}

var cancelledQueries = flag.Int("cancelled-queries", 100, "how many queries to cancel at one prompt on a cluster")

func TestCancelledQueriesOnAClusterLeaveNothing(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	topic := newPeople(t, cluster, namespace+"/people")
	topic.send(10)
	expectNoLeak(t, *cancelledQueries, 10, topic.flags("--schema", namespace), "SELECT count(*) FROM people;")
}
