// Package lookup is what the connectors that find rows by key have in common: a cache, retries, and reading the
// answers, which are JSON objects.
package lookup

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Fetch returns, for each key, the rows that have it. A key is the text of each of keyColumns.
type Fetch func(ctx context.Context, keyColumns []int, keys [][]string) ([][][]byte, error)

// Table implements catalog.Lookup.
type Table struct {
	Name    string
	Columns []catalog.Column
	Fetch   Fetch
	// FetchBy, if set, lists the only columns that Fetch takes. A lookup must give them all; any others are
	// compared here. The rows need not repeat them.
	FetchBy []int
	Env     catalog.Env
	Options Options
	cache   cache
}

// Options are the table options of every lookup.
type Options struct{ CacheTTL, RetryFor time.Duration }

// ParseOptions reads the common options, and refuses any other for which own is false.
func ParseOptions(options map[string]string, own func(name string) bool) (Options, error) {
	parsed := Options{CacheTTL: 10 * time.Second, RetryFor: 30 * time.Second}
	durations := map[string]*time.Duration{"cache_ttl": &parsed.CacheTTL, "retry_for": &parsed.RetryFor}
	for name, text := range options {
		field, common := durations[name]
		if !common && !own(name) {
			return parsed, usererr.Invalidf(usererr.Span{}, "this connector has no option %q", name).Suggest(name, []string{"url", "table", "cache_ttl", "retry_for"})
		}
		if value, ok := settings.ParseDuration(text); common && !ok {
			return parsed, usererr.Invalidf(usererr.Span{}, "option %s must be a duration, such as '30s'", name)
		} else if common {
			*field = value
		}
	}
	return parsed, nil
}

// Lookup implements catalog.Lookup.
func (t *Table) Lookup(ctx context.Context, keyColumns []int, keys *vec.Batch, fields []catalog.Field, out *vec.Batch) ([]int32, error) {
	by := keyColumns
	if t.FetchBy != nil {
		by = t.FetchBy
	}
	given := make([]*vec.Vector, len(by))
	for i, column := range by {
		at := slices.Index(keyColumns, column)
		if at < 0 {
			return nil, usererr.Invalidf(usererr.Span{}, "the join with %s must compare its column %s with =", t.Name, t.Columns[column].Name)
		}
		given[i] = keys.Cols[at]
	}
	answers, err := t.answers(ctx, by, given, keys.Len)
	if err != nil {
		return nil, err
	}
	var matches []int32
	for key, payloads := range answers {
		for range payloads {
			matches = append(matches, int32(key))
		}
	}
	rows, err := t.decode(slices.Concat(answers...))
	if err != nil {
		return nil, err
	}
	for i, column := range t.FetchBy {
		rows.Cols[column].Gather(given[i], matches)
	}
	var kept, keptMatches []int32
	found := rows.Pick(nil, keyColumns)
	for row, key := range matches {
		if t.FetchBy == nil || vec.CompareRows(found, row, keys.Cols, int(key)) == 0 {
			kept, keptMatches = append(kept, int32(row)), append(keptMatches, key)
		}
	}
	result := vec.NewBatch(rows.Types())
	result.AppendRows(rows, kept)
	catalog.Project(out, result, fields)
	return keptMatches, nil
}

// answers returns the rows of each key, from the cache where it has them.
func (t *Table) answers(ctx context.Context, by []int, keys []*vec.Vector, n int) ([][][]byte, error) {
	answers, now := make([][][]byte, n), t.Env.Clock.Now()
	var missing []int
	var names []string
	var texts [][]string
	name, ends := fmt.Append(nil, by), make([]int, len(keys))
	columns := len(name)
	for i := range n {
		// A name in the cache is the columns, then each value's text and where that ends.
		name = name[:columns]
		for c, key := range keys {
			if key.Type.IsTimestamp() {
				name = scalar.AppendISO(name, key, i)
			} else {
				name = append(name, scalar.Text(key, i)...)
			}
			ends[c] = len(name)
		}
		for _, end := range ends {
			name = binary.LittleEndian.AppendUint32(name, uint32(end))
		}
		var cached bool
		if answers[i], cached = t.cache.get(vec.String(name), now); cached {
			continue
		}
		kept, text, from := string(name), make([]string, len(keys)), columns
		for c, end := range ends {
			text[c], from = kept[from:end], end
		}
		missing, names, texts = append(missing, i), append(names, kept), append(texts, text)
	}
	if len(missing) == 0 {
		return answers, nil
	}
	fetched, err := t.fetchWithRetries(ctx, by, texts)
	if err != nil {
		return nil, err
	}
	for m, i := range missing {
		answers[i] = fetched[m]
	}
	if t.Options.CacheTTL > 0 {
		t.cache.put(names, fetched, now.Add(t.Options.CacheTTL))
	}
	return answers, nil
}

func (t *Table) fetchWithRetries(ctx context.Context, by []int, keys [][]string) ([][][]byte, error) {
	const longestPause = 5 * time.Second
	giveUp := t.Env.Clock.Now().Add(t.Options.RetryFor)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		found, err := t.Fetch(ctx, by, keys)
		next := t.Env.Clock.Now().Add(pause)
		switch {
		case err == nil || ctx.Err() != nil:
			return found, err
		case next.After(giveUp):
			return nil, usererr.Failedf("cannot look up %s: %w", t.Name, err).WithHint("it was retried for %v; the option retry_for changes that", t.Options.RetryFor)
		}
		t.Env.Notify(catalog.Notice{Message: "retrying the lookup in " + t.Name + ": " + err.Error()})
		select {
		case <-t.Env.Clock.At(next):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *Table) decode(payloads [][]byte) (*vec.Batch, error) {
	decoder, err := json.Typed(t.Columns).NewDecoder(format.SelectAll(t.Columns))
	if err != nil {
		return nil, err
	}
	rows := vec.NewBatch(catalog.Types(t.Columns))
	rows.Len = len(payloads)
	decoder.Decode(payloads, rows.Cols, func(_ int, reason error) { err = usererr.Failedf("cannot read a row from %s: %w", t.Name, reason) })
	return rows, err
}
