package pulsar

import (
	"context"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/registry"
)

// Topic implements catalog.Portable.
func (s *source) Topic() (name, instead string) {
	latest := s.schemas[s.name]
	switch {
	case s.pattern != nil:
		return "", "a pattern of topics"
	case !s.topics[0].persistent():
		return "", "a non-persistent topic"
	case s.overrides:
		return "", "a topic with a protobuf descriptor"
	case latest != nil && latest.Type != registry.JSON && latest.Type != registry.Avro && (latest.Type != registry.String || !s.textIsJSON):
		return "", "a topic with a " + latest.Type.String() + " schema"
	case slices.ContainsFunc(s.columns, func(c catalog.Column) bool { return c.Name == valueColumn }):
		return "", "a topic whose payloads have no fields"
	}
	return s.name, ""
}

// IsAvro implements catalog.Portable.
func (s *source) IsAvro() bool {
	latest := s.schemas[s.name]
	return latest != nil && latest.Type == registry.Avro
}

// HasTransactions implements catalog.Portable.
func (s *source) HasTransactions(ctx context.Context) (bool, error) {
	if s.cluster.admin == nil {
		return false, needsAdmin("checking for transactions")
	}
	has, err := s.cluster.admin.HasTransactions(ctx)
	if err != nil {
		return false, explain("check for transactions", err)
	}
	return has, nil
}
