package postgres

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/connectors/lookup"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

type source struct {
	*relation
	*lookup.Table
	// stored has PostgreSQL's column for each of the table's.
	stored []column
}

// object returns the expression for a row of t as JSON, with the columns that are wanted.
func (s *source) object(wanted func(column int) bool) string {
	var items []string
	for i, c := range s.stored {
		if wanted(i) {
			items = append(items, c.selected()+" AS "+quote(s.Columns[i].Name))
		}
	}
	return "(SELECT row_to_json(pulsq_row.*)::text FROM (SELECT " + strings.Join(items, ", ") + ") pulsq_row)"
}

// fetch asks for all the keys in one statement, as an array parameter for each column.
func (s *source) fetch(ctx context.Context, keyColumns []int, keys [][]string) ([][][]byte, error) {
	var arrays, names, conditions []string
	var arguments []any
	for k, c := range keyColumns {
		values := make([]*string, len(keys))
		for i, key := range keys {
			values[i] = keyText(s.Columns[c].Type, key[k])
		}
		arguments, arrays, names = append(arguments, values), append(arrays, fmt.Sprintf("$%d::text[]", k+1)), append(names, fmt.Sprint("k", k))
		conditions = append(conditions, s.stored[c].equals(s.Columns[c].Type, "k."+names[k]))
	}
	rows, _ := s.pool.Query(ctx, fmt.Sprintf("SELECT k.n, %s FROM unnest(%s) WITH ORDINALITY k(%s, n) JOIN %s t ON %s",
		s.object(func(int) bool { return true }), strings.Join(arrays, ", "), strings.Join(names, ", "), s.name.Sanitize(), strings.Join(conditions, " AND ")), arguments...)
	found := make([][][]byte, len(keys))
	var position int
	var row []byte
	_, err := pgx.ForEachRow(rows, []any{&position, &row}, func() error {
		found[position-1] = append(found[position-1], row)
		return nil
	})
	return found, err
}

// keyText returns a key as PostgreSQL spells it, or nil for one that it cannot hold.
func keyText(t *types.Type, text string) *string {
	if t.Kind == types.KindVarbinary {
		text = `\x` + strings.ReplaceAll(text, " ", "")
	}
	if strings.Contains(text, "\x00") {
		return nil
	}
	return &text
}

// equals compares the column with a key given as text, in a way that can use an index and that no key makes fail.
func (c column) equals(keyType *types.Type, key string) string {
	stored := "t." + quote(c.Name)
	switch own := c.sqlType(); {
	case own.IsInteger() && keyType.IsInteger():
		return stored + " = " + key + "::bigint"
	case keyType.Kind == types.KindVarchar:
		return stored + "::text = " + key
	}
	return stored + " = " + key + "::" + c.Cast
}

// The positions of a scan.
const (
	begun    = "begun"
	finished = "finished"
)

// Scan implements catalog.Source. Rows come in the order of the primary key, so that a pipeline can resume partway.
func (s *source) Scan(ctx context.Context, request *catalog.ScanRequest) (catalog.Scan, error) {
	key, position := s.primaryKey(), string(request.Resume[s.title()])
	if position == finished {
		return &catalog.FixedSplits{}, nil
	}
	if position == begun && len(key) == 0 {
		return nil, usererr.Failedf("the reading of %s was interrupted, and cannot go on because it has no primary key", s.title())
	}
	wanted := func(column int) bool {
		return slices.ContainsFunc(request.Fields, func(f catalog.Field) bool { return f.Column == column })
	}
	query := "SELECT " + s.object(wanted) + " FROM " + s.name.Sanitize() + " t"
	if len(key) > 0 {
		query += " ORDER BY t." + strings.Join(key, ", t.")
	}
	rows, err := s.pool.Query(ctx, query)
	if err != nil {
		return nil, failure("cannot read "+s.title(), err)
	}
	sc := &scan{source: s, rows: rows, projection: format.NewProjection(s.Columns, request.Fields), chunkSize: request.Env.Settings.ChunkSize}
	sc.List = []catalog.Split{sc}
	return sc, nil
}

// scan is also its own one split.
type scan struct {
	catalog.FixedSplits
	source     *source
	rows       pgx.Rows
	projection *format.Projection
	chunkSize  int64
	position   string
	read       int
}

func (s *scan) Name() string { return s.source.title() }

func (s *scan) Next(context.Context) (catalog.Chunk, error) {
	switch s.position {
	case "":
		s.position = begun
		return catalog.Chunk{End: catalog.Position(begun)}, nil
	case finished:
		return catalog.Chunk{}, io.EOF
	}
	p := &payload{scan: s, first: s.read}
	chunk := catalog.Chunk{Payload: p}
	for chunk.Bytes < s.chunkSize {
		if !s.rows.Next() {
			s.position, chunk.End = finished, catalog.Position(finished)
			return chunk, failure("cannot read "+s.Name(), s.rows.Err())
		}
		row := bytes.Clone(s.rows.RawValues()[0])
		p.rows, chunk.Bytes, s.read = append(p.rows, row), chunk.Bytes+int64(len(row)), s.read+1
	}
	return chunk, nil
}

func (s *scan) Close() error {
	s.rows.Close()
	return nil
}

type payload struct {
	scan  *scan
	first int
	rows  [][]byte
}

func (p *payload) Decode(out *catalog.Decoded) error {
	decoder, err := json.Typed(p.scan.source.Columns).NewDecoder(p.scan.projection.Selected)
	if err != nil {
		return err
	}
	rows := p.scan.projection.NewRows()
	rows.Begin(out)
	rows.Use(decoder)
	for _, row := range p.rows {
		rows.Append(row)
	}
	rows.Finish(func(row int) string { return fmt.Sprintf("row %d of %s", p.first+row+1, p.scan.Name()) })
	return nil
}

func (*payload) Release() {}
