package pulsar

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	client "github.com/apache/pulsar-client-go/pulsar"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"

	"github.com/pulsq/pulsq/catalog"
)

func TestNames(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.admin(http.MethodPut, "orders/partitions", 2)
	for n, name := range []string{"orders-partition-1", "Twin", "twin", "eu.v1-audit"} {
		f.publish(name, 1, numbered(n, n+1)...)
	}
	for _, f := range []*fixture{f, f.withoutAdmin()} {
		for name, want := range map[string]string{
			"orders": "0", "ORDERS": "0", "Twin": "1", "twin": "2", "eu.v1-audit": "3",
			f.namespace + "/twin": "2", "persistent://" + f.namespace + "/orders": "0",
		} {
			f.equal(name, f.snapshot(query{topic: name, columns: "n"}).rows(), []string{want})
		}
		f.fails(query{topic: "ordrs"}, `topic "ordrs" does not exist`, "did you mean orders?")
		f.fails(query{topic: "TWIN"}, "ambiguous")
		f.fails(query{topic: "topic://" + f.namespace + "/orders"}, "scalable topics")

		tables, err := f.catalog.Tables(t.Context(), catalog.Name{Text: f.namespace})
		f.must(err)
		f.equal("tables, with none created", tables, []string{"Twin", "eu.v1-audit", "orders", "twin"})
	}
	f.equal("a namespace in capitals", f.snapshot(query{topic: strings.ToUpper(f.namespace) + "/orders", columns: "n"}).rows(), []string{"0"})
	f.fails(query{topic: "public/defualt/orders"}, `schema "public/defualt" does not exist`, "did you mean public/default?")

	schemas, err := f.catalog.Schemas(t.Context())
	if f.must(err); !slices.Contains(schemas, f.namespace) {
		t.Errorf("schemas %v", schemas)
	}
	_, err = f.withoutAdmin().catalog.Schemas(t.Context())
	f.explains(err, "--admin-url")
}

func TestTopicsOfDifferentSchemasAsOneTable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	schema := client.NewAvroSchema(`{"type":"record","name":"R","fields":[{"name":"id","type":"int"},{"name":"code","type":"int"}]}`, nil)
	f.send(f.producer("o-avro", client.ProducerOptions{Schema: schema}), &client.ProducerMessage{Value: map[string]any{"id": 1, "code": 7}})
	f.publish("o-json", 1, `{"id":5000000000,"code":"x","note":"hi"}`)
	f.publish("no-match", 1, `{"id":3}`)
	prefix := "persistent://" + f.namespace + "/"
	q := query{pattern: "o-.*", columns: "__topic__ id code note"}
	f.agree(q, prefix+"o-avro|1|7|NULL", prefix+"o-json|5000000000|x|hi")
	q.pattern, q.where = prefix+"o-.*", []bound{{column: "__topic__", in: []string{prefix + "o-json"}}}
	f.agree(q, prefix+"o-json|5000000000|x|hi")
	f.fails(query{pattern: "o-"}, "no topic", "whole name")
	f.fails(query{pattern: "o-("}, "not valid")
}

func TestWrongAddresses(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish("t", 1, numbered(0, 1)...)
	closed := closedAddress(t)
	q := query{topic: "t", columns: "n"}
	f.with(Config{URL: "pulsar://" + closed}).fails(q, "refused", "--url")
	f.with(Config{URL: strings.Replace(f.cluster.AdminURL, "http", "pulsar", 1)}).fails(q, "does not answer as a Pulsar broker", "--url")
	f.with(Config{URL: strings.Replace(f.cluster.URL, "://", "://"+closed+",", 1), AdminURL: f.cluster.AdminURL, BookieAddresses: f.cluster.BookieAddresses}).agree(q, "0")
	f.with(Config{URL: strings.Replace(f.cluster.URL, "pulsar", "pulsar+ssl", 1)}).fails(q, "with TLS", "--url")
	for _, wrong := range []string{"http://" + closed, strings.Replace(f.cluster.URL, "pulsar", "http", 1), strings.Replace(f.cluster.AdminURL, "http", "https", 1)} {
		if r := f.with(Config{URL: f.cluster.URL, AdminURL: wrong}).snapshot(q); len(r.rows()) != 1 || !r.told("admin API is out of reach", false) {
			t.Errorf("%s: rows %v, notices %v", wrong, r.rows(), r.notices)
		}
	}
}

func TestDescriptorReadsProtobufThatItsSchemaCannot(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	// The Go client registers no field numbers.
	schema := client.NewProtoSchema(`{"type":"record","name":"SourceContext","fields":[{"name":"file_name","type":"string"}]}`, nil)
	f.send(f.producer("t", client.ProducerOptions{Schema: schema}), &client.ProducerMessage{Value: &sourcecontextpb.SourceContext{FileName: "a.proto"}})
	f.fails(query{topic: "t"}, "field numbers", "descriptor = ")

	file := protodesc.ToFileDescriptorProto(sourcecontextpb.File_google_protobuf_source_context_proto)
	set, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{file}})
	f.must(err)
	options := map[string]string{"topic": "t", "descriptor": f.writeFile("set.pb", set), "message": "google.protobuf.SourceContext"}
	table, err := f.catalog.Open(t.Context(), catalog.Env{}, catalog.Spec{Schema: f.namespace, Options: options})
	f.must(err)
	f.agree(query{table: table, columns: "file_name"}, "a.proto")
}
