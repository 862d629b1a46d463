package pulsar

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/connectors/format/primitive"
	"github.com/pulsq/pulsq/connectors/format/protobuf"
	"github.com/pulsq/pulsq/connectors/format/registry"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// valueColumn is the only column of a topic whose payloads have no fields.
const valueColumn = "__value__"

// source is the topic, or the topics, behind a table. It does not change once its table is made.
type source struct {
	cluster *cluster
	name    string
	topics  []topic
	// pattern, for topics('regex'), chooses topics in namespace by their local names.
	pattern   *regexp.Regexp
	namespace string

	// schemas has each topic's latest schema, or nil if it has none.
	schemas map[string]*schema
	// unregistered reads the topics that have no schema; if textIsJSON, those whose schema is STRING too;
	// and if overrides, all of them.
	unregistered                    *payloadFormat
	textIsJSON, overrides, inferred bool
	byteOrder                       primitive.ByteOrder

	columns []catalog.Column
	// wasEmpty means that the statement has waited for the first message, so all messages are new to it.
	wasEmpty  bool
	overheard *overheard
	// starts is shared by an inferred table and its revisions.
	starts  *starts
	revised bool
}

func (s *source) findTopic(ctx context.Context, namespace, name string) error {
	t, err := s.cluster.find(ctx, namespace, name)
	s.name, s.topics = t.String(), []topic{t}
	return err
}

const patternHint = "the pattern is a regular expression for the whole name, such as 'orders-.*'"

func (s *source) findTopics(ctx context.Context, namespace, pattern string) (err error) {
	s.namespace = namespace
	if parts := regexp.MustCompile(`^(?:persistent://)?([\w.=:-]+/[\w.=:-]+)/(.*)$`).FindStringSubmatch(pattern); parts != nil {
		s.namespace, pattern = parts[1], parts[2]
	}
	if _, err = regexp.Compile(pattern); err == nil {
		s.pattern, err = regexp.Compile("^(?:" + pattern + ")$")
	}
	if err != nil {
		return invalidf("the pattern of topics is not valid: %w", err).WithHint(patternHint)
	}
	all, err := s.cluster.listResolved(ctx, s.namespace)
	if err != nil {
		return explain("list the topics of "+s.namespace, err)
	}
	if s.topics = s.matching(all); len(s.topics) == 0 {
		return invalidf("no topic in %s matches '%s'", s.namespace, pattern).WithHint(patternHint)
	}
	s.namespace = s.topics[0].namespace
	s.name = "topics('" + s.namespace + "/" + pattern + "')"
	return nil
}

func (s *source) matching(all []topic) []topic {
	return slices.DeleteFunc(all, func(t topic) bool { return !t.persistent() || !s.pattern.MatchString(t.local) })
}

// latestSchema returns the schema that gives a topic's columns, or nil if they must be found otherwise.
func (s *source) latestSchema(ctx context.Context, t topic) (*schema, error) {
	latest, err := retry(ctx, func() (*schema, error) { return s.cluster.fetchSchema(ctx, t, -1) })
	if latest == nil || latest.Type == registry.Bytes {
		return nil, explain("read the schema of "+t.String(), err)
	}
	return latest, nil
}

// fetchSchemas fills schemas, in which equal ones are one, and so are compiled once. It returns the first topic
// that has each of them, and the topics that have none.
func (s *source) fetchSchemas(ctx context.Context) (distinct, bare []topic, _ error) {
	latest, err := inParallel(ctx, s.topics, s.latestSchema)
	if err != nil {
		return nil, nil, err
	}
	s.schemas = map[string]*schema{}
	met := map[string]*schema{}
	for i, t := range s.topics {
		found := latest[i]
		if found == nil {
			bare = append(bare, t)
		} else if identity := found.identity(); met[identity] == nil {
			met[identity], distinct = found, append(distinct, t)
		} else {
			found = met[identity]
		}
		s.schemas[t.String()] = found
	}
	return distinct, bare, nil
}

// describedTable returns the table of topics whose messages all have the given format.
func (s *source) describedTable(f *payloadFormat, pinned []catalog.Column) *catalog.Table {
	if s.overrides = true; len(pinned) > 0 {
		return s.with(pinned, f)
	}
	return s.with(f.codec.Columns(), f)
}

// table finds the columns, unless they are pinned, and returns the table.
func (s *source) table(ctx context.Context, env catalog.Env, pinned []catalog.Column) (*catalog.Table, error) {
	distinct, bare, err := s.fetchSchemas(ctx)
	if err != nil {
		return nil, err
	}
	if len(pinned) > 0 {
		return s.pinnedTable(pinned), nil
	}

	var registered []catalog.Column
	for _, t := range distinct {
		f := s.schemas[t.String()].own()
		if errors.Is(f.err, protobuf.ErrNoFieldNumbers) {
			return nil, usererr.Failedf("%s: %w", t, f.err).WithHint(descriptorHint)
		} else if f.err != nil {
			return nil, usererr.Failedf("%s: %w", t, f.err)
		}
		registered = mergeColumns(registered, f.codec.Columns())
	}
	if len(bare) == 0 {
		return s.with(registered, &payloadFormat{codec: json.Typed(registered)}), nil
	}
	saved := env.SavedTypes[s.name]
	if kind, whole := wholePayloads[string(saved)]; whole {
		return s.valueTable(registered, kind), nil
	} else if saved != nil {
		inferred, err := json.Restore(saved)
		if err != nil {
			return nil, err
		}
		s.inferred, s.starts = true, &starts{places: map[startKey]startPlace{}}
		return s.inferredTable(registered, inferred), nil
	}
	sample, err := s.cluster.sample(ctx, bare, nil)
	if err != nil {
		return nil, err
	}
	waits := env.Follow && env.Settings.Until != "caught_up"
	if waits && !bare[0].persistent() {
		if s.overheard, sample, err = s.cluster.overhear(ctx, env, bare[0]); err != nil {
			return nil, err
		}
	} else if waits && len(sample) == 0 && len(registered) == 0 && !s.wasEmpty {
		if err := s.cluster.awaitMessage(ctx, env, s.name, bare); err != nil {
			return nil, err
		}
		s.wasEmpty = true
		return s.table(ctx, env, nil)
	}
	if !mostlyObjects(sample) {
		if allText(sample) && !env.FirstTyping {
			return s.valueTable(registered, registry.String), nil
		}
		return s.valueTable(registered, registry.Bytes), nil
	}
	s.inferred, s.starts = true, &starts{places: map[startKey]startPlace{}}
	return s.inferredTable(registered, json.Infer(sample)), nil
}

// wholePayloads has the ways to read payloads as one value, by the name of its type, which is what a pipeline saves.
var wholePayloads = map[string]registry.Type{"varchar": registry.String, "varbinary": registry.Bytes}

// valueTable returns the table in which a payload with no schema is one value.
func (s *source) valueTable(registered []catalog.Column, kind registry.Type) *catalog.Table {
	f := primitiveFormat(kind)
	table := s.with(mergeColumns(registered, f.codec.Columns()), f)
	table.SaveTypes = func() []byte { return []byte(f.codec.Columns()[0].Type.String()) }
	return table
}

func (s *source) pinnedTable(columns []catalog.Column) *catalog.Table {
	if len(columns) == 1 && strings.EqualFold(columns[0].Name, valueColumn) {
		if columns[0].Type.Kind == types.KindVarbinary {
			return s.with(columns, primitiveFormat(registry.Bytes))
		}
		return s.with(columns, primitiveFormat(registry.String))
	}
	s.textIsJSON = true
	return s.with(columns, &payloadFormat{codec: json.Typed(columns)})
}

func (s *source) inferredTable(registered []catalog.Column, inferred *json.Schema) *catalog.Table {
	columns, f := inferred.Columns(), &payloadFormat{codec: inferred}
	if len(registered) > 0 {
		// Only JSON can fill the hidden record column.
		merged := mergeColumns(registered, columns)
		// An inferred codec refuses a value that is not of its column's kind, so as to be widened. It cannot convert.
		if slices.ContainsFunc(columns, func(c catalog.Column) bool { return retypedIn(merged, c) }) {
			f.codec = json.Typed(merged)
		}
		columns = merged
	}
	table := s.with(columns, f)
	table.SaveTypes = inferred.Save
	table.Inference = inferred.Inference(func(wider *json.Schema) *catalog.Table {
		revision := *s
		revision.revised = true
		return revision.inferredTable(registered, wider)
	})
	if !s.topics[0].persistent() {
		table.Inference = neverWider{table.Inference}
	}
	return table
}

// with returns a table over a copy of the source, with the given columns for its payloads.
func (s source) with(columns []catalog.Column, unregistered *payloadFormat) *catalog.Table {
	s.unregistered, s.columns = unregistered, slices.Concat(columns, catalog.TopicColumns())
	if s.pattern != nil {
		topicColumn := catalog.Column{Name: catalog.ColTopic, Type: types.Varchar, Visibility: catalog.Internal, Comment: "the topic's full name"}
		s.columns = append(s.columns, topicColumn)
	}
	return &catalog.Table{Name: s.name, Columns: s.columns, Source: &s, Growth: catalog.Live, Details: s.details}
}

// formats returns the formats of a topic's messages. The topic may be newer than the table.
func (s *source) formats(ctx context.Context, t topic) (_ *formats, err error) {
	current, known := s.schemas[t.String()]
	if !known && !s.overrides {
		if current, err = s.latestSchema(ctx, t); err != nil {
			return nil, err
		}
	}
	f := &formats{cluster: s.cluster, topic: t, standard: s.unregistered, inferred: s.inferred, versions: map[int64]*payloadFormat{}}
	f.order.declared = s.byteOrder
	switch {
	case s.overrides, current != nil && current.Type == registry.String && s.textIsJSON:
		f.only = true
	case current == nil, !known && s.inferred && current.Type == registry.JSON:
	default:
		f.current, f.standard = current, current.own()
		f.versions[current.version] = f.standard
	}
	return f, nil
}

// mergeColumns adds the visible columns of another topic to a table's, by name.
func mergeColumns(columns, more []catalog.Column) []catalog.Column {
	columns = slices.Clone(columns)
	for _, c := range more {
		if at := slices.IndexFunc(columns, func(have catalog.Column) bool { return have.Name == c.Name }); at >= 0 {
			columns[at].Type = mergeTypes(columns[at].Type, c.Type)
		} else if c.Visibility == catalog.Visible {
			columns = append(columns, c)
		}
	}
	return columns
}

func retypedIn(merged []catalog.Column, c catalog.Column) bool {
	return slices.ContainsFunc(merged, func(m catalog.Column) bool { return m.Name == c.Name && !m.Type.Equal(c.Type) })
}

// mergeTypes returns a type that holds the values of both.
func mergeTypes(a, b *types.Type) *types.Type {
	switch {
	case a.Equal(b):
		return a
	case a.IsInteger() && b.IsInteger():
		return types.BigInt
	case a.IsFloat() && b.IsFloat():
		return types.Double
	case a.IsNested() || b.IsNested():
		return types.JSON
	}
	return types.Varchar
}
