package pulsar

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	client "github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsq/pulsq/internal/testcluster"
)

func (f *fixture) writeFile(name string, data []byte) string {
	f.Helper()
	path := filepath.Join(f.TempDir(), name)
	f.must(os.WriteFile(path, data, 0o600))
	return path
}

func (f *fixture) writePEM(kind string, der []byte) string {
	return f.writeFile("file.pem", pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// keyPair returns the paths of a new RSA key's two halves.
func (f *fixture) keyPair() (public, private string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	f.must(err)
	der, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	f.must(err)
	return f.writePEM("PUBLIC KEY", der), f.writePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
}

func TestJavaClient(t *testing.T) {
	t.Parallel()
	readsJavaTopics(newFixture(t))
}

// readsJavaTopics has testdata/Writer.java write every schema and kind of message, and reads them both ways.
func readsJavaTopics(f *fixture) {
	publicKey, privateKey := f.keyPair()
	f.must(f.cluster.Admin(http.MethodPut, "namespaces/"+f.namespace+"/schemaCompatibilityStrategy", "BACKWARD", nil))
	openTransaction, err := testcluster.RunJava(f.Context(), filepath.Join("testdata", "Writer.java"), f.cluster.URL, f.namespace, filepath.ToSlash(publicKey))
	f.must(err)

	f.run("primitives", javaPrimitives)
	f.run("publish times", javaPublishTimes)
	f.run("records", javaRecords)
	f.run("compression", func(f *fixture) {
		var want []string
		for _, codec := range []string{"NONE", "LZ4", "ZLIB", "ZSTD", "SNAPPY"} {
			want = append(want, series(codec+" %d"+strings.Repeat("x", 5000), 0, 3)...)
		}
		f.agree(query{topic: "compressed", columns: "__value__"}, want...)
	})
	f.run("metadata", func(f *fixture) {
		for _, topic := range []string{"metadata-true", "metadata-false"} {
			f.agree(query{topic: topic, columns: "__value__ __key__ __properties__ __event_time__ __sequence_id__ __producer_name__ __partition__"},
				`a|k1|{"p":"say \"hi\""}|2023-11-14 22:13:20.123|10|writer|-1`,
				"b|NULL|{}|NULL|11|writer|-1",
				"c|/wA=|{}|NULL|20|writer|-1",
				"d|text|{}|NULL|21|writer|-1",
				"e||{}|NULL|22|writer|-1",
				"f|NULL|{}|NULL|23|writer|-1") // delayed by a day
		}
	})
	f.run("chunks", func(f *fixture) {
		text := f.snapshot(query{topic: "chunked", columns: "__value__"}).rows()[0]
		if len(text) != 5010 || !strings.HasPrefix(text, "start ") || !strings.HasSuffix(text, " end") {
			f.Errorf("got %d bytes: %.20q", len(text), text)
		}
		f.agree(query{topic: "chunked", columns: "__value__"}, text, text)
	})
	f.run("only committed data, and no hang on a final marker", func(f *fixture) {
		q := query{topic: "transactions", columns: "__value__"}
		f.agree(q, "before", "before too", "committed", "between")
		f.servedBy(f.snapshot(q.setting("read_path=bookies")), "bookies, then broker")
		f.equal("with no admin API", f.withoutAdmin().snapshot(q).rows(), []string{"before", "before too", "committed", "between"})
		f.agree(q.setting("start=-2"), "committed", "between")
	})
	f.run("an open transaction holds back the end", func(f *fixture) {
		q := query{topic: "open", columns: "__value__"}
		f.agree(q, "before")
		followers := []*reader{f.follow(q), f.withoutAdmin().follow(q)}
		for _, r := range followers {
			f.equal("while open", f.await(r, 1), []string{"before"})
		}
		if !followers[0].told("open transaction", false) {
			f.Errorf("notices %v", followers[0].notices)
		}
		if strings.HasPrefix(testcluster.Version(), "3.0.") {
			return // Its admin API cannot end a transaction.
		}
		f.must(f.cluster.Admin(http.MethodPost, "/admin/v3/transactions/abortTransaction/"+openTransaction, nil, nil))
		for _, r := range followers {
			f.equal("once aborted", f.await(r, 2), []string{"before", "after"})
		}
	})
	f.run("encryption", func(f *fixture) {
		q := query{topic: "encrypted", columns: "__value__"}
		f.with(Config{URL: f.cluster.URL, AdminURL: f.cluster.AdminURL, BookieAddresses: f.cluster.BookieAddresses, DecryptionKeyFiles: []string{privateKey}}).
			agree(q, "one", "two", "three"+strings.Repeat(" ", 3000))
		f.agree(query{topic: "encrypted"}, "", "", "") // count(*) needs no key.
		r := f.snapshot(q)
		f.equal("with no key", r.rows(), []string{"NULL", "NULL", "NULL"})
		if len(r.rejects) != 3 || !strings.Contains(r.rejects[0].Reason, `private key for "main"`) {
			f.Errorf("rejects %+v", r.rejects)
		}
	})
}

func javaPrimitives(f *fixture) {
	for topic, want := range map[string][]string{
		"bytes":           {"00 01 ff"},
		"string":          {"héllo", "", "NULL"},
		"bool":            {"true", "false"},
		"int8":            {"-8"},
		"int16":           {"-1600"},
		"int32":           {"-320000"},
		"int64":           {"-9223372036854775808"},
		"float":           {"1.5"},
		"double":          {"-2.25"},
		"date":            {"2023-11-14"},
		"time":            {"01:02:03.004"},
		"timestamp":       {"2023-11-14 22:13:20.123"},
		"instant":         {"2023-11-14 22:13:20.123456789"},
		"local-date":      {"2024-02-29"},
		"local-time":      {"01:02:03.456789012"},
		"local-date-time": {"2024-02-29 01:02:03.456789012"},
	} {
		f.agree(query{topic: topic, columns: "__value__"}, want...)
	}
	f.agree(query{topic: "bytes"}, "") // count(*)

	// Read in the other order, these numbers would be 1 and 2.
	f.send(f.producer("both-orders", client.ProducerOptions{Schema: client.NewInt16Schema(nil)}), values[int16](3, 4)...)
	f.agree(query{topic: "both-orders", columns: "__value__"}, "256", "512", "256", "3", "4")
}

func javaRecords(f *fixture) {
	for _, topic := range []string{"avro", "json"} {
		f.agree(query{topic: topic, columns: "id item tier place sizes __tombstone__"},
			"1|item-1|PAID|{city=city-1}|[1, 2]|false", "NULL|NULL|NULL|NULL|NULL|true", "2|item-2|FREE|{city=city-2}|[2, 3]|false")
	}
	f.agree(query{topic: "decimal", columns: "amount"}, "123456789012345678.123456789012345678")
	f.agree(query{topic: "recursive", columns: "n next"}, `1|{"n":2,"next":null}`)
	f.agree(query{topic: "versions", columns: "id added"}, "1|7", "1099511627776|8")
	f.agree(query{topic: "protobuf", columns: "name number kind"}, "total|3|1") // The schema has no enum numbers.
	f.agree(query{topic: "protobuf-native", columns: "name number kind"}, "total|3|TYPE_DOUBLE", "|0|TYPE_UNKNOWN")
	f.agree(query{topic: "well-known", columns: "retry_delay"}, "90.000000000")
	for _, topic := range []string{"kv-INLINE", "kv-SEPARATED"} {
		f.agree(query{topic: topic, columns: "__key.__value__ id"}, "1|1", "2|NULL", "NULL|3")
	}
}
