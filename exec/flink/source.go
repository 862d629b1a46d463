package flink

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/pipeline"
	"github.com/pulsq/pulsq/exec/plan"
)

// The columns that a source adds to the fields of a scan.
const (
	timeColumn  = "event_time"
	orderColumn = "row_order"
)

var readableInternals = []string{
	catalog.ColKey, catalog.ColPartition, catalog.ColEventTime, catalog.ColPublishTime, catalog.ColSequenceID, catalog.ColProducerName,
	catalog.ColRaw, catalog.ColTombstone, catalog.ColError, catalog.ColUnlisted,
}

// reading is a source of the job.
type reading struct {
	table        *catalog.Table
	subscription string
}

// noSource is the origin of rows that have been refused.
var noSource = reading{table: &catalog.Table{}}

// versioning says how a source's rows replace one another. Its zero value is for rows that do not.
type versioning struct {
	// key has positions in the scan's fields.
	key []int
	// ordered adds orderColumn. Without it, the rows are versions by their event time.
	ordered bool
}

// source defines a table that reads a scan's fields.
func (t *translator) source(scan *plan.Scan, versions versioning) relation {
	topic, fields := t.topicOf(scan), scan.Out[:len(scan.Fields)]
	r := relation{name: fmt.Sprint("source_", len(t.sources)+1), fields: fields, columns: columnNames(fields)}
	r.origin = reading{scan.Table, pipeline.Subscription(t.pipeline.Name)}
	if t.readers[topic]++; t.readers[topic] > 1 {
		r.origin.subscription += fmt.Sprint("-scan-", t.readers[topic])
	}
	t.sources, t.shape = append(t.sources, r.origin), append(t.shape, topic)

	var columns, paths []string
	for i, field := range scan.Fields {
		columns, paths = append(columns, r.columns[i]+" "+t.typeName(field.Type)), append(paths, t.pathOf(scan.Table, field))
	}
	options := []string{"topic", topic, "subscription", r.origin.subscription, "columns", t.writtenType(rowOf(fields)), "fields", jsonList(paths...)}
	if scan.Table.Inference != nil {
		options = append(options, "inferred", "true")
	}
	if t.pipeline.Settings.OnError == "fail" {
		options = append(options, "fail-on-error", "true")
	}
	if scan.EventTime.Set {
		t.checkEventTime(scan)
		r.times = map[int]attribute{scan.EventTime.Column: {column: timeColumn}}
		columns = append(columns, timeColumn+" TIMESTAMP(3)")
		options = append(options, "time", t.program(eventTimeOf(scan), fields, upTo(len(fields))), "delay-ms", fmt.Sprint(t.millis(scan.Delay)),
			"idle-ms", fmt.Sprint(t.pipeline.Settings.IdleTimeout.Milliseconds()))
	}
	if versions.key != nil {
		options = append(options, "key", jsonList(mapped(versions.key, strconv.Itoa)...))
	}
	if versions.ordered {
		r.order, columns, options = orderColumn, append(columns, orderColumn+" STRING"), append(options, "ordered", "true")
	} else if versions.key != nil {
		columns = append(columns, "PRIMARY KEY ("+strings.Join(pick(r.columns, versions.key), ", ")+") NOT ENFORCED")
	}
	if r.times != nil {
		columns = append(columns, "WATERMARK FOR "+timeColumn+" AS SOURCE_WATERMARK()")
	}
	if len(columns) == 0 {
		// Flink needs a column, and a query such as count(*) reads none.
		columns, options = []string{orderColumn + " STRING"}, append(options, "ordered", "true")
	}
	t.defineTable(r.name, columns, options)
	return r
}

// eventTimeOf returns a scan's event time, over its fields.
func eventTimeOf(scan *plan.Scan) expr.Expr {
	if at := scan.EventTime.Column - len(scan.Fields); at >= 0 {
		return scan.Computed[at]
	}
	return relation{fields: scan.Out}.column(scan.EventTime.Column)
}

func (t *translator) topicOf(scan *plan.Scan) string {
	source, ok := scan.Table.Source.(catalog.Portable)
	if !ok || !scan.Live {
		t.refuse("%s, which is not a Pulsar topic,", scan.Table.Name)
		return ""
	}
	topic, instead := source.Topic()
	if instead != "" {
		t.refuse("%s, %s,", scan.Table.Name, instead)
	}
	for i, field := range scan.Fields {
		if within(field.Type, isInterval) || source.IsAvro() && within(field.Type, isJSON) {
			t.refuse("reading %s, which is %s, from %s", scan.Out[i].Name, field.Type, topic)
		}
	}
	return topic
}

func (t *translator) checkEventTime(scan *plan.Scan) {
	if time := scan.Out[scan.EventTime.Column]; !scan.Declared {
		t.refuseUndeclared("the event time of " + scan.Table.Name)
	} else if time.Type.Precision > eventTimePrecision {
		t.refuse("a watermark on %s, which is finer than milliseconds,", time.Name)
	}
}

func (t *translator) refuseUndeclared(what string) {
	t.refuseWithHint("Flink would drop late rows without a word; declare a WATERMARK in a CREATE TABLE", "%s, which has no declared watermark,", what)
}

func (t *translator) pathOf(table *catalog.Table, field catalog.Field) string {
	column := table.Columns[field.Column]
	if column.Visibility != catalog.Visible && !slices.Contains(readableInternals, column.Name) {
		t.refuse("the column %s", column.Name)
	}
	path, of := []string{column.Name}, column.Type
	for _, i := range field.Path {
		path, of = append(path, of.Fields[i].Name), of.Fields[i].Type
	}
	return jsonList(mapped(path, jsonText)...)
}

// defineTable takes options as names and values in turn.
func (t *translator) defineTable(name string, columns, options []string) {
	var pairs []string
	for pair := range slices.Chunk(append([]string{"connector", "pulsq"}, options...), 2) {
		pairs = append(pairs, quote(pair[0])+" = "+quote(pair[1]))
	}
	t.definitions = append(t.definitions,
		fmt.Sprintf("CREATE TEMPORARY TABLE %s (\n  %s\n) WITH (\n  %s\n)", name, strings.Join(columns, ",\n  "), strings.Join(pairs, ",\n  ")))
}
