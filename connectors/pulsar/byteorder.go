package pulsar

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pulsq/pulsq/connectors/format/primitive"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

// maxOrderSample is how many integers may fail to show their byte order before no more are looked at.
const maxOrderSample = 4096

var byteOrders = map[string]primitive.ByteOrder{"": primitive.UnknownOrder, "big": primitive.BigEndian, "little": primitive.LittleEndian}

func parseByteOrder(option string) (primitive.ByteOrder, error) {
	order, known := byteOrders[option]
	if !known {
		return order, invalidf("%s must be 'big' or 'little'", optionByteOrder)
	}
	return order, nil
}

var errUnknownOrder = errors.New("cannot tell whether the integer is big-endian, as the Java client writes it, or little-endian, as the Go client does; " +
	"say which with CREATE TABLE … WITH (topic = '…', byte_order = 'big' or 'little')")

// integerFormats returns the format of an integer schema in each byte order, or nil for any other codec.
func integerFormats(codec *primitive.Codec) map[primitive.ByteOrder]*payloadFormat {
	if !codec.HasByteOrder() {
		return nil
	}
	return map[primitive.ByteOrder]*payloadFormat{
		primitive.BigEndian:    {codec: codec},
		primitive.LittleEndian: {codec: codec.LittleEndian()},
		primitive.UnknownOrder: {codec: codec.EitherOrder(errUnknownOrder)},
	}
}

// orderFinder works out the byte order of a topic's INT16, INT32 or INT64 messages, which their schema does not give.
// It is safe for concurrent use.
type orderFinder struct {
	// declared is the table's option.
	declared primitive.ByteOrder

	mu     sync.Mutex
	sample [][]byte
	found  primitive.ByteOrder
}

// orderOf returns the byte order of an entry's integers. What the Java client did not write is judged by its
// values, together with those at the topic's ends and those met before.
func (f *formats) orderOf(ctx context.Context, e *entry.Entry) (primitive.ByteOrder, error) {
	o := &f.order
	if o.declared != primitive.UnknownOrder {
		return o.declared, nil
	}
	if e.FromJavaClient() {
		return primitive.BigEndian, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.found != primitive.UnknownOrder || len(o.sample) >= maxOrderSample {
		return o.found, nil
	}
	if o.sample == nil {
		ends, err := f.cluster.sample(ctx, []topic{f.topic}, func(e *entry.Entry) bool { return !e.FromJavaClient() })
		if err != nil {
			return o.found, err
		}
		o.sample = append([][]byte{}, ends...)
	}
	own := newSampler(f.cluster.keys, samplePlan{})
	own.add(new(*e))
	o.sample = slices.Concat(o.sample, own.payloads)
	o.found = primitive.JudgeOrder(o.sample)
	return o.found, nil
}
