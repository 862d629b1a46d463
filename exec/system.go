package exec

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/secret"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	systemCatalogName = "system"
	runtimeSchema     = "runtime"
)

// systemCatalog holds the session's own tables, and those that connectors add.
type systemCatalog struct{ session *Session }

func (*systemCatalog) DefaultSchema() string { return runtimeSchema }

func (c *systemCatalog) Schemas(context.Context) ([]string, error) {
	schemas := append(slices.Collect(maps.Keys(c.session.config.System)), jdbcSchema, runtimeSchema)
	slices.Sort(schemas)
	return schemas, nil
}

func (c *systemCatalog) Tables(ctx context.Context, schema catalog.Name) ([]string, error) {
	tables, err := c.tables(ctx, schema)
	return shortNames(tables), err
}

func (c *systemCatalog) Table(ctx context.Context, _ catalog.Env, schema, table catalog.Name) (*catalog.Table, error) {
	tables, err := c.tables(ctx, schema)
	if err != nil {
		return nil, err
	}
	return tableNamed(tables, table)
}

func (c *systemCatalog) tables(ctx context.Context, schema catalog.Name) ([]*catalog.Table, error) {
	schemas, _ := c.Schemas(ctx)
	i, err := schema.Resolve("schema", schemas)
	switch s := c.session; {
	case err != nil:
		return nil, err
	case schemas[i] == jdbcSchema:
		return s.jdbcTables(), nil
	case schemas[i] == runtimeSchema:
		scope := s.snapshot()
		return []*catalog.Table{
			textTable("system.runtime.functions", functionColumns(), scope.functionRows),
			textTable("system.runtime.queries", queryColumns(), s.history.queryRows),
			textTable("system.runtime.rejected", rejectedColumns(), s.history.rejectedRows),
		}, nil
	default:
		return s.config.System[schemas[i]], nil
	}
}

func shortNames(tables []*catalog.Table) (names []string) {
	for _, table := range tables {
		names = append(names, table.Name[strings.LastIndexByte(table.Name, '.')+1:])
	}
	return names
}

func tableNamed(tables []*catalog.Table, name catalog.Name) (*catalog.Table, error) {
	i, err := name.Resolve("table", shortNames(tables))
	if err != nil {
		return nil, err
	}
	return tables[i], nil
}

// textTable is a table whose values are given as text.
func textTable(name string, columns []catalog.Column, rows func() [][]string) *catalog.Table {
	return catalog.Computed(name, columns, func(_ context.Context, _ *catalog.ScanRequest, out *vec.Batch) error {
		appendTextRows(out, rows(), true)
		return nil
	})
}

func appendTextRows(out *vec.Batch, rows [][]string, emptyIsNull bool) {
	for _, row := range rows {
		for i, column := range out.Cols {
			switch {
			case i >= len(row) || row[i] == "" && emptyIsNull:
				column.AppendNull()
			case column.Type.Kind == types.KindVarbinary:
				column.AppendString(row[i])
			case column.Layout == vec.Strs:
				column.AppendString(strings.ToValidUTF8(row[i], "\uFFFD"))
			case !scalar.ParseInto(column, row[i], types.UTC):
				column.AppendNull()
			}
		}
		out.EndRow(vec.Insert)
	}
}

func column(name string, t *types.Type, comment string) catalog.Column {
	return catalog.Column{Name: name, Type: t, Comment: comment}
}

func functionColumns() []catalog.Column {
	return []catalog.Column{
		column("name", types.Varchar, ""), column("return_type", types.Varchar, ""), column("argument_types", types.Varchar, ""),
		column("kind", types.Varchar, "scalar, aggregate or window"), column("deterministic", types.Boolean, ""),
		column("description", types.Varchar, ""), column("example", types.Varchar, ""),
	}
}

func queryColumns() []catalog.Column {
	return []catalog.Column{
		column("query_id", types.BigInt, ""), column("state", types.Varchar, "running, finished, cancelled or failed"),
		column("query", types.Varchar, ""), column("started", types.Timestamp(3), ""), column("elapsed_ms", types.BigInt, ""),
		column("rows_read", types.BigInt, ""), column("bytes_read", types.BigInt, ""), column("rows_out", types.BigInt, ""),
		column("undecodable", types.BigInt, ""), column("late", types.BigInt, ""), column("error", types.Varchar, ""),
	}
}

func (h *history) queryRows() (rows [][]string) {
	h.lock.Lock()
	defer h.lock.Unlock()
	for _, q := range h.queries {
		p := q.final
		if q.running != nil {
			p = q.running.Progress()
		}
		row := []string{strconv.FormatInt(q.id, 10), q.state, secret.Mask(q.text), timeText(q.started)}
		for _, n := range []int64{p.Elapsed.Milliseconds(), p.RowsRead, p.BytesRead, p.RowsOut, p.Undecodable, p.Late} {
			row = append(row, strconv.FormatInt(n, 10))
		}
		rows = append(rows, append(row, secret.MaskQuoted(q.failure, q.text)))
	}
	return rows
}

func rejectedColumns() []catalog.Column {
	return []catalog.Column{
		column("query_id", types.BigInt, ""), column("time", types.Timestamp(3), "when it was rejected"), column("table_name", types.Varchar, ""),
		column("id", types.Varchar, "the message id, the file and line, or the partition"),
		column("kind", types.Varchar, "undecodable, late, no_event_time or no_key"), column("reason", types.Varchar, ""),
		column("raw", types.Varbinary, "the first 8 KiB of an undecodable payload"), column("row_text", types.Varchar, "the values that the query read from any other row"),
	}
}

func (h *history) rejectedRows() (rows [][]string) {
	h.lock.Lock()
	defer h.lock.Unlock()
	for _, r := range h.rejects {
		rows = append(rows, []string{strconv.FormatInt(r.query, 10), timeText(r.at), r.table, r.id, r.kind, r.reason, r.raw, r.row})
	}
	return rows
}

func timeText(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000") }
