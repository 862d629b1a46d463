//go:build unix

package cmd

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	flinkcluster "github.com/pulsq/pulsq/internal/testcluster/flink"
)

func TestDeployRefusesBeforeSubmitting(t *testing.T) {
	t.Parallel()
	const tables = `CREATE TABLE plain (id BIGINT, s VARCHAR, x DOUBLE, ts TIMESTAMP(3)) WITH (topic = '${IN}/events');
		CREATE TABLE timed (id BIGINT, s VARCHAR, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH (topic = '${IN}/events');
		CREATE FUNCTION scripted(n BIGINT) RETURNS BIGINT LANGUAGE JAVASCRIPT AS $$return n$$;`
	const sink = "CREATE TABLE result WITH (topic = '${OUT}/result') AS "
	gateway := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the gateway was called") }))
	defer gateway.Close()
	d := newDeployed(t, flinkcluster.Cluster{Gateway: gateway.URL}, tables+sink+"SELECT id, upper(s) AS s FROM plain WHERE id > 1")
	d.producer("events", nil)(payloadf("k", `{"id":1}`))
	d.flush()

	script := d.run(d.remote, d.deployment("--dry-run", "--parallelism", "4")...)
	for _, part := range []string{"SET 'parallelism.default' = '4';", "'delivery' = 'exactly_once'", `["upper","varchar",0]`, "INSERT INTO sink_1"} {
		if !strings.Contains(script, part) {
			t.Errorf("the script lacks %q:\n%s", part, script)
		}
	}
	d.refuses("--flink-client-conf", "--dry-run", "--auth-plugin", "token", "--auth-params", "token:abc")
	d.refuses("must not hold credentials", "--dry-run", "--checkpoints", "s3://name:hidden@bucket/pulsq")
	d.refuses("--parallelism must be from 1", "--parallelism", "0")
	d.refuses("half the transaction timeout", "--transaction-timeout", "1s")
	d.refuses("needs --from-savepoint", "--in-doubt", "skip")
	d.refuses("the setting state_ttl", "--set", "state_ttl=1h")
	d.refuses("a start other than", "--set", "start=latest")

	for query, message := range map[string]string{
		"SELECT window_start, count(*) AS n FROM tumble(plain, ts, INTERVAL '1' MINUTE) GROUP BY window_start, window_end": "no declared watermark",
		"SELECT a.id FROM plain a JOIN plain b ON a.id = b.id AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' SECOND":        "no declared watermark",
		"SELECT id, window_end FROM hop(timed, ts, INTERVAL '2' SECOND, INTERVAL '3' SECOND)":                              "not a multiple of its slide",
		"SELECT id, s FROM plain QUALIFY row_number() OVER (PARTITION BY id ORDER BY ARRAY[s]) = 1":                        "which is array(varchar)",
		"SELECT id, count(*) AS n FROM plain GROUP BY id QUALIFY rank() OVER (ORDER BY count(*)) = 1":                      "rank or dense_rank",

		"SELECT id FROM demo.shop.products":                    "which is not a Pulsar topic",
		"SELECT soundex(s) AS s FROM plain":                    "the function soundex",
		"SELECT scripted(id) AS id FROM plain":                 "the function scripted",
		"SELECT CAST(x AS JSON) AS s FROM plain":               "CAST from double to json",
		"SELECT regexp_like(s, '(a+)+b') AS x FROM plain":      "regexp_like with (varchar, varchar)",
		"SELECT __message_id__ AS name FROM plain":             "the column __message_id__",
		"SELECT ts - ts AS span FROM plain":                    "writing a value of type interval",
		"SELECT id, kurtosis(x) AS s FROM plain GROUP BY id":   "the aggregate kurtosis(double)",
		"SELECT a.id FROM plain a JOIN plain b ON a.x = b.x":   "a value of type double",
		"SELECT id FROM plain LIMIT 3":                         "LIMIT",
		"SELECT id, rank() OVER (ORDER BY ts) AS n FROM timed": "the function rank",
		"SELECT ts, id FROM latest(plain, ts)":                 "latest() by ts",
	} {
		d.edit(tables + sink + query)
		if _, stderr, status := d.try(d.remote, d.deployment()...); status != 2 || !strings.Contains(stderr, message) || !strings.Contains(stderr, "cannot run on Flink") {
			t.Errorf("%s: want a refusal with %q, got exit status %d and: %s", query, message, status, stderr)
		}
	}

	var topics []string
	if must(t, d.cluster.Admin(http.MethodGet, "persistent/"+d.remote, nil, &topics)); len(topics) > 0 {
		t.Errorf("topics were created: %q", topics)
	}
}
