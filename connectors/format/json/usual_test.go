package json

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
)

var usualSeeds = strings.Fields(`0 -7 127 12345678 -123456789012 9223372036854775807 -922337203685477580 1700000000123 12.50 -0.25 123.456
	1234567890123.45 true false null "text" "é" "" "2024-02-29T23:59:59.123Z" "2024-02-29T23:59:07" "1969-12-31T23:59:59.999999" "2024-02-29T23:59:00.123456789"`)

// checkUsualLoops reads a value as each type that has a loop, and expects what the reader gives by itself.
func checkUsualLoops(t testing.TB, values ...string) {
	var lines []string
	for _, value := range values {
		lines = append(lines, `{"v":`+value+`}`, `{"before":0,"v":`+value+`}`)
	}
	payloads := payloadsOf(lines...)
	for _, line := range lines {
		payloads = append(payloads, slices.Clip([]byte(line)))
	}
	for _, typ := range []*types.Type{
		types.Varchar, types.Boolean, types.TinyInt, types.Integer, types.BigInt, types.Decimal(18, 2), types.Decimal(5, 3),
		types.Timestamp(0), types.Timestamp(3), types.Timestamp(9), types.TimestampTZ(3), types.TimestampTZ(6),
	} {
		for _, fit := range []format.Fit{format.Round, format.Exact} {
			columns := []catalog.Column{{Name: "v", Type: typ}}
			c := &codec{columns: columns, fit: fit, folds: func(string) bool { return false }}
			quick, plain := newTestTable(t, c, "v"), newTestTable(t, c, "v")
			plain.decoder.fills[0].usual = nil
			want := plain.show(payloads)
			for i, got := range quick.show(payloads) {
				if got != want[i] {
					t.Fatalf("%s as %s: got %s, want %s", payloads[i], typ, got, want[i])
				}
			}
		}
	}
}

func TestUsualLoops(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 2)), slices.Clone(usualSeeds)
	for range 1000 {
		const alphabet = `0123456789-.:eZ "`
		value := []byte(usualSeeds[random.IntN(len(usualSeeds))])
		at := random.IntN(len(value))
		values = append(values, string(value), string(slices.Replace(value, at, at+random.IntN(2), alphabet[random.IntN(len(alphabet))])))
	}
	checkUsualLoops(t, values...)
}
