package pulsar

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/avro"
	"github.com/pulsq/pulsq/connectors/format/registry"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// The formats that are written.
const (
	formatAvro   = "avro"
	formatJSON   = "json"
	formatString = "string"
	formatBytes  = "bytes"
)

const maxPartitions = 10_000

// sink writes one kind of row to a topic.
type sink struct {
	cluster *cluster
	notify  func(catalog.Notice)
	topic   topic
	exists  bool
	// registered is the topic's latest schema, or nil.
	registered *schema

	request catalog.SinkRequest
	payload []catalog.Column
	format  string
	// schema is what the messages are written with. Its type is Bytes if they have none.
	schema writtenSchema
	// fields writes Avro. For JSON it is set if the values must be checked against a schema that is not their own.
	fields  *avro.Encoder
	changes []string
}

// writtenSchema is a schema in the form that a checkpoint stores.
type writtenSchema struct {
	Type       registry.Type     `json:"type"`
	Definition string            `json:"definition,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
}

// findSink returns a sink that knows its topic and nothing of the rows.
func (c *Catalog) findSink(ctx context.Context, spec catalog.Spec, create bool) (*sink, error) {
	if err := checkOptions(spec.Options); err != nil {
		return nil, err
	}
	for _, option := range []string{optionTopics, optionDescriptor} {
		if spec.Options[option] != "" {
			return nil, invalidf("a table with the option %s cannot be written", option)
		}
	}
	cluster, err := c.connect()
	if err != nil {
		return nil, err
	}
	namespace, name := cmp.Or(spec.Schema, DefaultNamespace), spec.Options[optionTopic]
	named, err := parseTopic(namespace, name)
	if err != nil {
		return nil, err
	}
	if !named.persistent() {
		return nil, invalidf("non-persistent topics cannot be written, since nothing confirms that they got a row")
	}
	s := &sink{cluster: cluster, exists: true}
	s.topic, err = cluster.find(ctx, namespace, name)
	switch {
	case err == nil:
		s.registered, err = (&source{cluster: cluster}).latestSchema(ctx, s.topic)
		return s, err
	case !usererr.Is(err, usererr.Invalid):
		return nil, err
	case !create:
		if missing := usererr.From(err); missing.Hint == "" {
			err = missing.WithHint("CREATE TABLE … AS creates a topic")
		}
		return nil, err
	case cluster.admin == nil:
		return nil, needsAdmin("creating a topic")
	}
	if _, err := cluster.listResolved(ctx, named.namespace); err != nil {
		return nil, explain("list the topics of "+named.namespace, err)
	}
	s.topic, s.exists, s.changes = named, false, []string{"creates the topic"}
	if text, given := spec.Options[optionPartitions]; given {
		if s.topic.partitions, err = strconv.Atoi(text); err != nil || s.topic.partitions < 0 || s.topic.partitions > maxPartitions {
			return nil, invalidf("option partitions is %q, but must be a whole number from 0 to %d", text, maxPartitions)
		}
	}
	return s, nil
}

// Shape implements catalog.Shaped.
func (c *Catalog) Shape(ctx context.Context, _ catalog.Env, spec catalog.Spec) (catalog.Shape, error) {
	s, err := c.findSink(ctx, spec, false)
	if err != nil || s.registered == nil {
		return catalog.Shape{Loose: true}, err
	}
	f := s.registered.format(nil)
	if f.err != nil {
		return catalog.Shape{}, usererr.Failedf("%s: %w", s.topic, f.err)
	}
	hidden := func(c catalog.Column) bool { return c.Visibility != catalog.Visible }
	return catalog.Shape{Columns: slices.DeleteFunc(slices.Clone(f.codec.Columns()), hidden)}, nil
}

// Sink implements catalog.Writable.
func (c *Catalog) Sink(ctx context.Context, env catalog.Env, spec catalog.Spec, request catalog.SinkRequest) (catalog.Sink, error) {
	s, err := c.findSink(ctx, spec, request.Create)
	if err != nil {
		return nil, err
	}
	s.request, s.notify, s.format = request, env.Notify, strings.ToLower(spec.Options[optionFormat])
	if s.format != "" && s.format != formatAvro && s.format != formatJSON {
		return nil, invalidf("option format is %q, but must be 'avro' or 'json'", s.format)
	}
	if err := s.checkColumns(); err != nil {
		return nil, err
	}
	if s.registered != nil {
		return s, s.fitSchema()
	}
	return s, s.inferSchema(ctx, spec.Columns)
}

func (s *sink) checkColumns() error {
	for i, c := range s.request.Columns {
		isText := c.Type.Kind == types.KindVarchar || c.Type.Kind == types.KindJSON || c.Type.Kind == types.KindUnknown
		switch {
		case c.Visibility == catalog.Visible && slices.ContainsFunc(catalog.TopicColumns(), func(own catalog.Column) bool { return own.Name == c.Name }):
			return invalidf("%s is set by Pulsar, and cannot be written", c.Name).WithHint("give the column another name with AS")
		case c.Visibility == catalog.Visible:
			s.payload = append(s.payload, c)
		case c.Name == catalog.ColProperties && !isText && c.Type.Kind != types.KindMap:
			return invalidf("%s is %s, but must be a map or a JSON object", c.Name, c.Type)
		case c.Name == catalog.ColKey && c.Visibility == catalog.Internal && s.request.Keyed && !slices.Equal(s.request.Key, []int{i}):
			return invalidf("these rows replace one another by their own key, and %s cannot be shown to be that key", c.Name).
				WithHint("leave it out, or select the one key column itself AS %s", c.Name)
		}
	}
	if len(s.payload) == 0 {
		return invalidf("a message needs a column that is not an internal one")
	}
	return nil
}

// inferSchema chooses how to write a topic that has no schema. Declared has the table's columns, if it lists them.
func (s *sink) inferSchema(ctx context.Context, declared []catalog.Column) error {
	var sample [][]byte
	if s.exists {
		var err error
		if sample, err = s.cluster.sample(ctx, []topic{s.topic}, nil); err != nil {
			return explain("read "+s.topic.String(), err)
		}
	}
	only := s.payload[0]
	whole := len(s.payload) == 1 && only.Name == valueColumn && s.format == ""
	switch text := only.Type.Kind == types.KindVarchar; {
	case whole && (only.Type.Kind == types.KindVarbinary || text && len(sample) > 0):
		s.format = formatBytes
		return nil
	case whole && text:
		s.format, s.schema.Type, s.changes = formatString, registry.String, append(s.changes, "registers the schema")
		return nil
	case len(sample) > 0 && s.format == formatAvro:
		return invalidf("%s has messages with no schema, whose readers could not read Avro", s.topic).WithHint("leave out the format to write JSON")
	case len(sample) > 0:
		s.format = formatJSON
		return nil
	}
	if declared == nil {
		declared = s.payload
	}
	definition, err := avro.SchemaOf(s.topic.local, declared)
	if err != nil {
		return err
	}
	s.schema, s.changes = writtenSchema{Type: registry.JSON, Definition: string(definition)}, append(s.changes, "registers the schema")
	if s.format == formatJSON {
		return nil
	}
	s.format, s.schema.Type = formatAvro, registry.Avro
	return s.compile()
}

func (s *sink) compile() error {
	codec, err := avro.New([]byte(s.schema.Definition))
	if err == nil {
		s.fields, err = codec.NewEncoder(s.payload)
	}
	return err
}

// fitSchema writes with the registered schema, to which it adds any fields that it lacks.
func (s *sink) fitSchema() error {
	registered := s.registered
	s.schema = writtenSchema{registered.Type, string(registered.Definition), registered.Properties}
	format := map[registry.Type]string{registry.Avro: formatAvro, registry.JSON: formatJSON, registry.String: formatString}[registered.Type]
	switch {
	case format == "":
		return invalidf("%s has a schema of type %s, and only AVRO, JSON and STRING can be written", s.topic, registered.Type)
	case s.format != "" && s.format != format:
		return invalidf("%s has a schema of type %s, so it cannot be written as %s", s.topic, registered.Type, s.format)
	case format == formatString && (len(s.payload) > 1 || s.payload[0].Type.Kind != types.KindVarchar && s.payload[0].Type.Kind != types.KindJSON):
		return invalidf("%s has a schema of type STRING, so it takes one column of text", s.topic)
	}
	if s.format = format; format == formatString {
		return nil
	}
	refusal := s.compile()
	if refusal == nil {
		return s.spellAsRegistered()
	}
	extended, added, err := avro.Extend(registered.Definition, s.topic.local, s.payload)
	if err == nil && added != nil {
		s.schema.Definition, s.changes = string(extended), append(s.changes, "adds "+strings.Join(added, ", ")+" to the schema")
		if refusal = s.compile(); refusal == nil {
			return s.spellAsRegistered()
		}
	}
	var have []catalog.Column
	if f := registered.format(nil); f.err == nil {
		have = f.codec.Columns()
	}
	return invalidf("the rows do not fit the schema of %s: %w", s.topic, cmp.Or(err, refusal)).
		WithHint("the topic has (%s); the query gives (%s)", listColumns(have), listColumns(s.payload))
}

// spellAsRegistered gives the payload's columns the letter case of their fields, which JSON shows.
func (s *sink) spellAsRegistered() error {
	codec, err := avro.New([]byte(s.schema.Definition))
	if err != nil {
		return err
	}
	var names []string
	for _, field := range codec.Columns() {
		names = append(names, field.Name)
	}
	for i, c := range s.payload {
		if at := (catalog.Name{Text: c.Name}).Match(names); len(at) == 1 {
			s.payload[i].Name = names[at[0]]
		}
	}
	return nil
}

func listColumns(columns []catalog.Column) string {
	var listed []string
	for _, c := range columns {
		if c.Visibility == catalog.Visible {
			listed = append(listed, fmt.Sprint(c.Name, " ", c.Type))
		}
	}
	return strings.Join(listed, ", ")
}

// Describe implements catalog.Sink.
func (s *sink) Describe() catalog.SinkDescription {
	return catalog.SinkDescription{Name: s.topic.String(), Exists: s.exists, Format: s.format, Schema: s.schema.Definition, Changes: s.changes}
}
