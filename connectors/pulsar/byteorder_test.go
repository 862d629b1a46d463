package pulsar

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	client "github.com/apache/pulsar-client-go/pulsar"
)

func values[T any](list ...T) (sent []*client.ProducerMessage) {
	for _, value := range list {
		sent = append(sent, &client.ProducerMessage{Value: value})
	}
	return sent
}

func TestGoClientPrimitives(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, batching := range []string{"batched", "unbatched"} {
		write := func(topic string, schema client.Schema, sent []*client.ProducerMessage) query {
			topic += "-" + batching
			f.send(f.producer(topic, client.ProducerOptions{Schema: schema, DisableBatching: batching == "unbatched"}), sent...)
			return query{topic: topic, columns: "__value__"}
		}
		f.agree(write("int8", client.NewInt8Schema(nil), values[int8](-8, 1)), "-8", "1")
		f.agree(write("int16", client.NewInt16Schema(nil), values[int16](-16, 0, 1, 256)), "-16", "0", "1", "256")
		f.agree(write("int32", client.NewInt32Schema(nil), values[int32](-320000, 7)), "-320000", "7")
		f.agree(write("int64", client.NewInt64Schema(nil), values[int64](1700000000123)), "1700000000123")
		f.agree(write("float", client.NewFloatSchema(nil), values[float32](1.5)), "1.5")
		f.agree(write("double", client.NewDoubleSchema(nil), values(-2.25)), "-2.25")

		var forJava []*client.ProducerMessage
		for n := range uint32(10) {
			forJava = append(forJava, &client.ProducerMessage{Payload: binary.BigEndian.AppendUint32(nil, n)})
		}
		f.agree(write("own-encoding", client.NewInt32Schema(nil), forJava), numbers(0, 10)...)

		hashes := write("hashes", client.NewInt64Schema(nil), values[int64](0x7123456789abcd6f, 0))
		r := f.snapshot(hashes)
		if f.equal("hashes", r.rows(), []string{"NULL", "0"}); len(r.rejects) != 1 || !strings.Contains(r.rejects[0].Reason, "byte_order") {
			t.Errorf("rejects %+v", r.rejects)
		}
		for order, want := range map[string]string{"little": "8152436061464415599", "big": "8056283915067138929"} {
			hashes.options = map[string]string{"byte_order": order}
			f.agree(hashes, want, "0")
		}
		hashes.options["byte_order"] = "middle"
		f.fails(hashes, "'big' or 'little'")
	}

	p := f.producer("live", client.ProducerOptions{Schema: client.NewInt32Schema(nil), DisableBatching: true})
	r := f.follow(query{topic: "live", columns: "__value__"})
	for n := range int32(3) {
		f.send(p, values(n)...)
		f.await(r, int(n)+1)
	}
	if got := r.rows(); !slices.Equal(got, numbers(0, 3)) {
		t.Errorf("a topic that began empty gave %v", got)
	}
}
