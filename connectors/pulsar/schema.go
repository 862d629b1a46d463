package pulsar

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/primitive"
	"github.com/pulsq/pulsq/connectors/format/protobuf"
	"github.com/pulsq/pulsq/connectors/format/registry"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

// schema is one registered version of a topic's schema.
type schema struct {
	registry.Schema
	version int64
	// own returns the format that reads the schema's payloads into its own columns.
	own func() *payloadFormat
}

// identity is the same for two schemas if one can stand for the other.
func (s *schema) identity() string {
	return fmt.Sprintf("%d %d %q %s", s.Type, s.version, s.Properties, s.Definition)
}

// fetchSchema returns a version of a topic's schema, the latest if version is negative, or nil if there is none.
func (c *cluster) fetchSchema(ctx context.Context, t topic, version int64) (*schema, error) {
	s, err := c.brokers.Schema(ctx, t.String(), version)
	if s == nil {
		return nil, err
	}
	found := &schema{Schema: registry.Schema{Type: registry.Type(s.Type), Definition: s.Definition, Properties: s.Properties}, version: s.Version}
	found.own = sync.OnceValue(func() *payloadFormat { return found.format(nil) })
	return found, nil
}

// payloadFormat says how to read the payloads of one schema version.
type payloadFormat struct {
	codec format.Codec
	// err says why there is no codec. It makes a bad row of each message.
	err error
	// separateKey means that the message's key has columns too.
	separateKey bool
	// emptyIsValue means that an empty payload is a value, such as an empty string, and not NULL.
	emptyIsValue bool
	// byOrder, if the payloads are integers, has the formats to use in place of this one.
	byOrder map[primitive.ByteOrder]*payloadFormat
}

// format returns how to read the payloads written with s into the columns of current.
func (s *schema) format(current *schema) *payloadFormat {
	f := &payloadFormat{
		emptyIsValue: slices.Contains([]registry.Type{registry.Bytes, registry.String, registry.Protobuf, registry.ProtobufNative}, s.Type),
		separateKey:  s.Type == registry.KeyValue && s.Properties["kv.encoding.type"] == "SEPARATED",
	}
	if current == nil {
		f.codec, f.err = registry.New(s.Schema)
	} else {
		f.codec, f.err = registry.NewVersion(s.Schema, current.Schema)
	}
	if f.err != nil {
		f.err = fmt.Errorf("cannot use version %d of the schema: %w", s.version, f.err)
	} else if codec, ok := f.codec.(*primitive.Codec); ok {
		f.byOrder = integerFormats(codec)
	}
	return f
}

func primitiveFormat(t registry.Type) *payloadFormat {
	return (&schema{Schema: registry.Schema{Type: t}}).format(nil)
}

// formats gives the format of each message of a topic. It is safe for concurrent use.
type formats struct {
	cluster *cluster
	topic   topic
	// current gave the table its columns. It is nil if the topic had no schema.
	current *schema
	// standard reads the messages that name no version and, if only is set, all others too.
	standard *payloadFormat
	only     bool
	// inferred means that the columns were guessed, and so say nothing of a binary schema's fields.
	inferred bool
	order    orderFinder

	mu       sync.Mutex
	versions map[int64]*payloadFormat
}

// get returns the format of a schema version, which it fetches when it first meets it.
func (f *formats) get(ctx context.Context, version int64) (*payloadFormat, error) {
	if version == entry.NoSchemaVersion || f.only {
		return f.standard, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	found := f.versions[version]
	if found != nil {
		return found, nil
	}
	switch s, err := f.cluster.fetchSchema(ctx, f.topic, version); {
	case err != nil:
		return nil, err
	case s == nil:
		found = &payloadFormat{err: fmt.Errorf("version %d of the schema is no longer registered", version)}
	case s.Type == registry.Bytes, f.current == nil && (s.Type == registry.JSON || s.Type == registry.String):
		found = f.standard
	case f.current == nil && f.inferred:
		found = &payloadFormat{err: errors.New("the message has a schema that was registered after the columns were found; run the query again")}
	default:
		found = s.format(f.current)
	}
	f.versions[version] = found
	return found, nil
}

// descriptorFormat reads a file that protoc wrote, for topics whose own schema cannot describe their messages.
// It returns nil if neither option is given.
func descriptorFormat(path, message string) (*payloadFormat, error) {
	if path == "" && message == "" {
		return nil, nil
	}
	if path == "" || message == "" {
		return nil, invalidf("the options descriptor and message go together").WithHint(descriptorHint)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, invalidf("cannot read the descriptor: %w", err)
	}
	codec, err := protobuf.FromDescriptorSet(data, message)
	if err != nil {
		return nil, invalidf("cannot use %s: %w", path, err).WithHint(descriptorHint)
	}
	return &payloadFormat{codec: codec, emptyIsValue: true}, nil
}

const descriptorHint = "run protoc --include_imports --descriptor_set_out=orders.pb, then " +
	"CREATE TABLE t WITH (topic = 'orders', descriptor = 'orders.pb', message = 'shop.Order')"
