package flink

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format/avro"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/types"
)

// write defines a sink and all that feeds it, and returns the INSERT.
func (t *translator) write(name string, w *exec.Write) string {
	if w.Connector != "pulsar" {
		t.refuse("writing %s, which is not a topic,", w.Sink.Describe().Name)
		return ""
	}
	plan.Walk(w.Plan.Root, t.findOrdered)
	from := t.relation(w.Plan.Root)
	var key expr.Expr
	var visible, time []int
	for i, c := range w.Request.Columns {
		switch {
		case c.Visibility == catalog.Visible:
			visible = append(visible, i)
		case c.Name == catalog.ColKey:
			key = step("KEY TEXT", types.Varchar, t.written(from.column(i)))
		case c.Name == catalog.ColEventTime:
			time = []int{i}
		default:
			t.refuse("writing %s", c.Name)
		}
	}
	if w.Request.Keyed {
		key = step("KEY", types.Varchar, mapped(pick(from.all(), w.Request.Key), t.written)...)
	}
	payload, options := t.output(w.Sink, pick(w.Request.Columns, visible))
	row := relation{fields: payload, columns: pick(from.columns, visible)}
	for _, i := range time {
		row = row.and(field(catalog.ColEventTime, from.fields[i].Type), from.columns[i])
	}
	if key != nil {
		row = row.and(field(catalog.ColKey, types.Varchar), t.value(key, from))
	}
	columns := mapped(row.fields, func(c plan.Column) string { return identifier(c.Name) + " " + t.typeName(c.Type) })
	if w.Plan.Root.Stream().Updating {
		columns = append(columns, "PRIMARY KEY ("+identifier(catalog.ColKey)+") NOT ENFORCED")
	}
	delivery := "exactly_once"
	if t.options.AtLeastOnce {
		delivery = "at_least_once"
	}
	t.defineTable(name, columns, append(options, "row", t.writtenType(rowOf(row.fields)), "delivery", delivery,
		"source", from.origin.table.Name, "subscription", from.origin.subscription))
	return fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s", name, strings.Join(row.columns, ", "), from.name)
}

// deadLetterSettings returns the statements that name the pipeline's dead-letter topic, if it has one.
func (t *translator) deadLetterSettings(ctx context.Context) (statements []string, _ error) {
	if t.pipeline.Settings.DeadLetterTopic == "" {
		return nil, nil
	}
	sink, columns, err := t.pipeline.DeadLetterTopic(ctx)
	if err != nil {
		return nil, err
	}
	_, options := t.output(sink, columns)
	for pair := range slices.Chunk(options, 2) {
		statements = append(statements, set("pulsq.letters."+pair[0], pair[1]))
	}
	return statements, nil
}

// output returns a payload's columns, spelt as the topic's fields are, and the options of the connector's class Output.
func (t *translator) output(sink catalog.Sink, columns []catalog.Column) (payload []plan.Column, options []string) {
	topic := sink.Describe()
	if topic.Format != "avro" && topic.Format != "json" {
		t.refuse("writing %s, which is neither an Avro nor a JSON topic,", topic.Name)
	}
	var fields []catalog.Column
	if codec, err := avro.New([]byte(topic.Schema)); err == nil {
		fields = codec.Columns()
	} else if topic.Schema != "" {
		t.refuse("the schema of %s (%v)", topic.Name, err)
	}
	names := mapped(fields, func(f catalog.Column) string { return f.Name })
	for _, c := range columns {
		t.written(expr.Null(c.Type))
		at := slices.Index(names, c.Name)
		if at < 0 {
			at = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) })
		}
		if at >= 0 && holds(fields[at].Type, c.Type) {
			c.Name = names[at]
		} else if fields != nil {
			t.refuseWithHint("convert it with CAST", "writing %s, which is %s, to a field of another type in %s", c.Name, c.Type, topic.Name)
		}
		payload = append(payload, plan.Column{Name: c.Name, Type: c.Type})
	}
	t.sinks = append(t.sinks, sink)
	return payload, []string{"topic", topic.Name, "encoding", topic.Format, "schema", topic.Schema, "columns", t.writtenType(rowOf(payload))}
}

// written refuses a value that the connector cannot put in a message, and returns it.
func (t *translator) written(x expr.Expr) expr.Expr {
	if within(x.Type(), func(of *types.Type) bool {
		return isInterval(of) || of.Kind == types.KindRow && of.Fields[0].Name == ""
	}) {
		t.refuseWithHint("convert it with CAST", "writing a value of type %s", x.Type())
	}
	return x
}

// holds reports whether the connector can write every value of a column to an Avro field, unchanged.
func holds(field, column *types.Type) bool {
	switch {
	case column.Kind == types.KindUnknown:
		return true
	case field.IsInteger() && column.IsInteger():
		return expr.CanCoerce(column, field)
	case field.IsTimestamp() && column.IsTimestamp():
		return column.Precision <= field.Precision && field.Precision <= maxPrecision
	case isJSON(column):
		return field.Kind == types.KindVarchar
	case field.Kind != column.Kind:
		return false
	case field.IsNested():
		return slices.EqualFunc(field.Fields, column.Fields, func(f, c types.Field) bool { return f.Name == c.Name && holds(f.Type, c.Type) })
	}
	return field.Scale >= column.Scale && field.Precision-field.Scale >= column.Precision-column.Scale
}
