package catalog

import (
	"context"
	"strings"

	"github.com/pulsq/pulsq/internal/usererr"
)

// Name is an identifier as the user wrote it.
type Name struct {
	Text   string
	Quoted bool
}

// Match returns the positions of the candidates that n could mean: those spelt exactly so or, failing that,
// those that differ only in case. Quoted names fall back too, because Trino ignores case in them.
func (n Name) Match(candidates []string) []int {
	var exact, folded []int
	for i, candidate := range candidates {
		if candidate == n.Text {
			exact = append(exact, i)
		} else if strings.EqualFold(candidate, n.Text) {
			folded = append(folded, i)
		}
	}
	if exact != nil {
		return exact
	}
	return folded
}

// ResolveTable returns the name of the one table of a schema that n means, and its position in the catalog's list.
func (n Name) ResolveTable(ctx context.Context, c Catalog, schema Name) (string, int, error) {
	names, err := c.Tables(ctx, schema)
	if err != nil {
		return "", -1, err
	}
	i, err := n.Resolve("table", names)
	if err != nil {
		return "", -1, err
	}
	return names[i], i, nil
}

// Resolve returns the position of the one candidate that n means. What names the kind of object in the error.
func (n Name) Resolve(what string, candidates []string) (int, error) {
	switch matches := n.Match(candidates); len(matches) {
	case 0:
		return -1, usererr.Invalidf(usererr.Span{}, "%s %q does not exist", what, n.Text).Lacking(what).Suggest(n.Text, candidates)
	case 1:
		return matches[0], nil
	default:
		return -1, usererr.Invalidf(usererr.Span{}, "%s %q is ambiguous", what, n.Text).
			WithHint("write %q or %q exactly", candidates[matches[0]], candidates[matches[1]])
	}
}
