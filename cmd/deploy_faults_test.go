//go:build unix

package cmd

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/golang-jwt/jwt/v5"

	"github.com/pulsq/pulsq/internal/testcluster"
	flinkcluster "github.com/pulsq/pulsq/internal/testcluster/flink"
	"github.com/pulsq/pulsq/internal/testcluster/jvm"
)

const copyNumbers = `CREATE TABLE numbers (n BIGINT) WITH (topic = '${IN}/numbers');
	CREATE TABLE copied WITH (topic = '${OUT}/copied') AS SELECT n FROM numbers;`

// numbers returns a function that writes those from one number up to another to a topic.
func (w *topicWriter) numbers(topic string) func(from, to int) {
	send := w.producer(topic, nil)
	return func(from, to int) {
		for n := from; n < to; n++ {
			send(payloadf("", `{"n":%d}`, n))
		}
		w.flush()
	}
}

// savepoint takes one and lets the job go on. Unlike a checkpoint, it commits nothing.
func (d *deployed) savepoint() (location string) {
	var started map[string]string
	d.rest(http.MethodPost, "/savepoints", map[string]string{"target-directory": "file://" + filepath.Dir(d.path)}, &started)
	d.await(func() string {
		var answer struct{ Operation struct{ Location string } }
		d.rest(http.MethodGet, "/savepoints/"+started["request-id"], nil, &answer)
		if location = answer.Operation.Location; location == "" {
			return "the savepoint is not complete"
		}
		return ""
	})
	return location
}

// published counts the messages that a sink has been sent, committed or not.
func (d *deployed) published(sink string) int {
	var stats struct{ MsgInCounter int }
	must(d.t, d.cluster.Admin(http.MethodGet, "persistent/"+d.remote+"/"+sink+"/stats", nil, &stats))
	return stats.MsgInCounter
}

// trim has retention remove all that a topic holds, as it does once a TTL has passed.
func (d *deployed) trim(namespace, topic string) {
	path := "persistent/" + namespace + "/" + topic
	must(d.t, d.cluster.Admin(http.MethodPost, "namespaces/"+namespace+"/retention", map[string]int{"retentionTimeInMinutes": 0, "retentionSizeInMB": 0}, nil))
	var subscriptions []string
	must(d.t, d.cluster.Admin(http.MethodGet, path+"/subscriptions", nil, &subscriptions))
	for _, name := range subscriptions {
		if name == "pulsq-"+d.name {
			must(d.t, d.cluster.Admin(http.MethodPost, path+"/subscription/"+name+"/skip_all", nil, nil))
		}
	}
	must(d.t, d.cluster.Admin(http.MethodPut, path+"/unload", nil, nil))
	d.await(func() string {
		var stats struct{ NumberOfEntries int }
		must(d.t, d.cluster.Admin(http.MethodPost, path+"/trim", nil, nil))
		must(d.t, d.cluster.Admin(http.MethodGet, path+"/internalStats", nil, &stats))
		return strings.TrimPrefix(fmt.Sprint(stats.NumberOfEntries, " entries are left"), "0 entries are left")
	})
	must(d.t, d.cluster.Admin(http.MethodDelete, "namespaces/"+namespace+"/retention", nil, nil))
}

// withoutCheckpoints returns the address of a gateway that puts off the checkpoints of its jobs for good.
func withoutCheckpoints(t *testing.T, gateway string) string {
	target, err := url.Parse(gateway)
	must(t, err)
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(target); r.Out.Body != nil {
			body, _ := io.ReadAll(r.Out.Body) // if it is cut short, the deployment fails
			body = bytes.Replace(body, []byte("interval' = '1000 ms'"), []byte("interval' = '9000 h'"), 1)
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
	}})
	t.Cleanup(server.Close)
	return server.URL
}

// The job dies after it has stored its state and before it commits, and stays down past the timeout.
func testTransactionTimeoutOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	const timeout = 16 * time.Second
	d := newDeployed(t, cluster, copyNumbers)
	write := d.numbers("numbers")
	write(0, 10)
	d.deploy()
	d.awaitCount("copied", 10)
	d.deploy("--stop")

	before := d.published("copied")
	write(10, 30)
	d.deploy("--transaction-timeout", timeout.String(), "--flink", withoutCheckpoints(t, cluster.Gateway))
	d.await(func() string {
		return strings.TrimPrefix(fmt.Sprint(d.published("copied")-before, " rows were sent"), "20 rows were sent")
	})
	savepoint := d.savepoint()
	d.cancel()
	time.Sleep(timeout + time.Second)
	if n := d.count("copied"); n != 10 {
		t.Fatalf("%d rows were committed before the job died, want 10", n)
	}

	// The second time, the rows are found to have been sent again already.
	for _, total := range []int{30, 31} {
		write(30, total)
		d.deploy("--from-savepoint", savepoint)
		d.awaitCount("(SELECT DISTINCT n FROM copied)", total)
		d.awaitCount("copied", total)
		d.cancel()
	}

	d.trim(d.remote, "copied")
	d.submit("--from-savepoint", savepoint)
	d.awaitFailure("may have timed out")
	d.awaitState("FAILED")
	d.deploy("--from-savepoint", savepoint, "--in-doubt", "resend")
	d.awaitCount("copied", 21)
}

// Partition 1 is quiet until the window of its only row has closed.
func testQuietTimeOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	d := newDeployed(t, cluster, `SET idle_timeout = '1s';
		CREATE TABLE ticks (id BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH (topic = '${IN}/ticks');
		CREATE TABLE counted WITH (topic = '${OUT}/counted') AS
		SELECT window_end, count(id) AS n FROM tumble(ticks, ts, INTERVAL '1' SECOND) GROUP BY window_start, window_end;`)
	d.partitioned("ticks", 2)
	busy, quiet := d.producer("ticks-partition-0", nil), d.producer("ticks-partition-1", nil)
	for id := range 25 {
		busy(payloadf("", `{"id":%d,"ts":%d}`, id, id*100))
	}
	busy(payloadf("", `{"id":100}`))
	d.flush()
	d.deploy("--parallelism", "3")
	d.awaitLocalAnswer() // no row comes after the last window
	d.awaitCount(d.letters("ticks")+" WHERE id = 100 AND __properties__ LIKE '%no_event_time%'", 1)

	// The windows remember the time across a restart, so the source must too.
	d.deploy("--stop")
	quiet(payloadf("", `{"id":101,"ts":2500}`))
	d.flush()
	d.deploy("--parallelism", "2")
	d.awaitCount(d.letters("ticks")+" WHERE id = 101 AND __properties__ LIKE '%late%'", 1)
	d.awaitCount("counted", 3)
}

// Flink's own operators would wrap round or cut short where these fail.
func testLettersOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	d := newDeployed(t, cluster, "")
	d.edit(`SET dead_letter_topic = '` + d.remote + `/dead';
		CREATE TABLE numbers (n BIGINT, m BIGINT) WITH (topic = '${IN}/numbers');
		CREATE TABLE copied WITH (topic = '${OUT}/copied') AS
		SELECT n + 1 AS n, CAST(m AS INTEGER) AS m, CAST(from_unixtime(m) AS TIMESTAMP) AS __event_time__ FROM numbers WHERE 100 / m <> 7;
		CREATE TABLE guessed WITH (topic = '${IN}/guessed');
		INSERT INTO "` + d.namespace + `".plain SELECT * FROM guessed;`)
	const guessed = `{"price":1.25,"at":"2024-02-29T10:00:00.000+02:00","mixed":[1,"a"],"place":{"zip":1}}`
	guess := d.producer("guessed", nil)
	guess(payloadf("", guessed))
	d.producer("plain", nil)(payloadf("", guessed)) // with a message and no schema, it gets JSON and no schema
	send := d.producer("numbers", nil)
	for _, row := range []string{`1,"m":1`, `9223372036854775807,"m":1`, `2,"m":3000000000`, `3,"m":0`, `4,"m":-1`, `"x"`, `5,"m":2`} {
		send(payloadf("", `{"n":%s}`, row))
	}
	d.flush()
	d.deploy()
	d.awaitCount("copied WHERE n IN (2, 6)", 2)
	d.awaitCount("copied", 2)
	d.awaitCount("dead WHERE kind = 'failed' AND json_extract_scalar(fields, '$.n') IS NOT NULL AND source LIKE '%/numbers'", 4)
	d.awaitCount(`dead WHERE kind = 'undecodable' AND from_utf8(raw) = '{"n":"x"}'`, 1)

	// An inferred type cannot widen on Flink, and must not round.
	guess(payloadf("", `{"price":1.0000000000000000000000001}`))
	d.flush()
	d.awaitCount(fmt.Sprintf(`%q.plain WHERE from_utf8(__raw__) = '%s'`, d.namespace, guessed), 2)
	d.awaitCount("dead WHERE kind = 'undecodable' AND source LIKE '%/guessed'", 1)
}

func testOnErrorFailOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	d := newDeployed(t, cluster, "SET on_error = 'fail';"+copyNumbers)
	send := d.producer("numbers", nil)
	d.deploy()
	send(payloadf("", `{"n":"x"}`))
	d.flush()
	d.awaitFailure("is not a bigint")

	// A job that keeps failing can take no savepoint, and --reset needs none.
	d.edit(copyNumbers)
	send(payloadf("", `{"n":1}`))
	d.flush()
	d.deploy("--reset")
	d.awaitCount("copied", 1)
}

func testChunksAndExpiryOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	d := newDeployed(t, cluster, copyNumbers)
	chunked, err := d.client.CreateProducer(pulsar.ProducerOptions{
		Topic: "persistent://" + d.namespace + "/numbers", DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 100,
	})
	must(t, err)
	write := func(n, padding int) {
		_, err := chunked.Send(t.Context(), payloadf("", `{"padding":"%s","n":%d}`, strings.Repeat("x", padding), n))
		must(t, err)
	}
	write(1, 1000)
	d.deploy()
	d.awaitCount("copied", 1)
	d.deploy("--stop")
	write(2, 1000)
	write(3, 0)
	d.deploy()
	d.awaitCount("copied", 3)

	// All that has expired was read.
	d.deploy("--stop")
	d.trim(d.namespace, "numbers")
	write(4, 0)
	d.deploy()
	d.awaitCount("copied", 4)

	d.deploy("--stop")
	write(5, 0)
	d.trim(d.namespace, "numbers")
	write(6, 0)
	d.submit()
	d.awaitFailure("that were not yet read")
	d.awaitState("FAILED")
	d.awaitCount("copied", 4)
}

// The cluster needs a token and has TLS, but no transactions.
func testSecuredOnFlink(t *testing.T, cluster flinkcluster.Cluster) {
	save := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "file")
		must(t, os.WriteFile(path, content, 0o600))
		return path
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	own := &x509.Certificate{
		Subject: pkix.Name{CommonName: "broker"}, NotAfter: time.Now().Add(time.Hour), NotBefore: time.Now().Add(-time.Hour),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, // Pulsar's Java client looks the name up
	}
	signed, err := x509.CreateCertificate(rand.Reader, own, own, &private.PublicKey, private)
	must(t, err)
	certificate, secret := save(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), []byte(rand.Text()+rand.Text())
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "admin"}).SignedString(secret)
	must(t, err)
	ports, err := jvm.FreePorts(1)
	must(t, err)
	const plugin = "org.apache.pulsar.client.impl.auth.AuthenticationToken"
	secured := testcluster.Private(t, testcluster.Options{Token: token, Settings: map[string]string{
		"superUserRoles": "admin", "transactionCoordinatorEnabled": "false", "authenticationEnabled": "true", "brokerServicePortTls": fmt.Sprint(ports[0]),
		"authenticationProviders":          "org.apache.pulsar.broker.authentication.AuthenticationProviderToken",
		"tokenSecretKey":                   "data:;base64," + base64.StdEncoding.EncodeToString(secret),
		"brokerClientAuthenticationPlugin": plugin, "brokerClientAuthenticationParameters": "token:" + token,
		"tlsCertificateFilePath": certificate, "tlsKeyFilePath": save(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}})
	d := newDeployedOn(t, secured, pulsar.NewAuthenticationToken(token), cluster, copyNumbers)
	d.connection = append(d.connection, "--auth-plugin", "token", "--auth-params", "token:"+token)
	flags := []string{
		"--flink-pulsar-url", fmt.Sprint("pulsar+ssl://127.0.0.1:", ports[0]),
		"--flink-client-conf", save(fmt.Appendf(nil, "authPlugin=%s\nauthParams=token:%s\ntlsTrustCertsFilePath=%s\n", plugin, token, certificate)),
	}
	d.partitioned("numbers", 1)
	d.numbers("numbers-partition-0")(0, 3)
	d.refuses("needs Pulsar's transactions", flags...)
	flags = append(flags, "--at-least-once")
	d.deploy(flags...)
	d.awaitCount("copied", 3)

	// A partition that is added later is read too.
	must(t, secured.Admin(http.MethodPost, "persistent/"+d.namespace+"/numbers/partitions", 2, nil))
	d.numbers("numbers-partition-1")(3, 4)
	d.awaitLocalAnswer()

	if shown := string(d.record()) + d.run(d.remote, d.deployment(append(flags, "--dry-run")...)...); strings.Contains(shown, token) {
		t.Errorf("the token is in:\n%s", shown)
	}
}
