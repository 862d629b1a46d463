package json

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

var usualSeeds = strings.Fields(`0 -7 127 12345678 -123456789012 9223372036854775807 -922337203685477580 1700000000123 12.50 -0.25 123.456
	1234567890123.45 0.12345678901234 999999999 true false null "text" "é" "" "2024-02-29T23:59:59.123Z" "2024-02-29T23:59:07" "2024-02-29T14:05:07.5" "1969-12-31T23:59:59.999999" "2024-02-29T23:59:00.123456789"`)

var loopTypes = []*types.Type{
	types.Varchar, types.Boolean, types.TinyInt, types.Integer, types.BigInt, types.Decimal(18, 2), types.Decimal(5, 3), types.Decimal(3, 0), types.Decimal(14, 14),
	types.Timestamp(0), types.Timestamp(3), types.Timestamp(9), types.TimestampTZ(3), types.TimestampTZ(6),
}

// holding returns payloads for each value: near their start and further in, with capacity to spare and without.
func holding(values ...string) [][]byte {
	var lines []string
	for _, value := range values {
		lines = append(lines, `{"v":`+value+`}`, `{"before":0,"v":`+value+`}`)
	}
	payloads := payloadsOf(lines...)
	for _, line := range lines {
		payloads = append(payloads, slices.Clip([]byte(line)))
	}
	return payloads
}

// checkLoops reads each run of payloads as a type that has loops, and expects what the reader gives by itself.
func checkLoops(t testing.TB, typ *types.Type, runs ...[][]byte) {
	for _, fit := range []format.Fit{format.Round, format.Exact} {
		c := &codec{columns: []catalog.Column{{Name: "v", Type: typ}}, fit: fit, folds: func(string) bool { return false }}
		quick, plain := newTestTable(t, c, "v"), newTestTable(t, c, "v")
		plain.decoder.fills[0].usual, plain.decoder.fills[0].wide = nil, nil
		for _, payloads := range runs {
			want := plain.show(payloads)
			for i, got := range quick.show(payloads) {
				if got != want[i] {
					t.Fatalf("%s as %s: got %s, want %s", payloads[i], typ, got, want[i])
				}
			}
		}
	}
}

// among returns four payloads with a seed for their value, but for one that has another value.
func among(seed, value string, place int) [][]byte {
	lines := slices.Repeat([]string{`{"v":` + seed + `}`}, 4)
	lines[place%4] = `{"v":` + value + `}`
	return payloadsOf(lines...)
}

func TestUsualLoops(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 2)), slices.Clone(usualSeeds)
	var runs [][][]byte
	for range 1000 {
		const alphabet = `0123456789-.:eZ "`
		seed := usualSeeds[random.IntN(len(usualSeeds))]
		at := random.IntN(len(seed))
		value := string(slices.Replace([]byte(seed), at, at+random.IntN(2), alphabet[random.IntN(len(alphabet))]))
		values, runs = append(values, seed, value), append(runs, among(seed, value, random.IntN(4)))
	}
	// The second of two runs with many nulls is read through stand-ins.
	var gappy [][]byte
	for _, payload := range holding(values...) {
		if gappy = append(gappy, payload); random.IntN(3) == 0 {
			gappy = append(gappy, payloadsOf(`{"v":null}`, `{}`, `{"v":nul}`)[random.IntN(3)])
		}
	}
	for _, seed := range usualSeeds {
		runs = append(runs, among(`null`, seed, random.IntN(4)), among(seed, `null`, 0), among(`null`, `null`, 0))
	}
	runs = append(runs, holding(values...), gappy)
	for _, typ := range loopTypes {
		checkLoops(t, typ, runs...)
	}
}

func FuzzLoops(f *testing.F) {
	for _, seed := range usualSeeds {
		for kind := range loopTypes {
			f.Add(seed, seed, uint8(kind))
		}
	}
	f.Fuzz(func(t *testing.T, usual, value string, kind uint8) {
		checkLoops(t, loopTypes[int(kind)%len(loopTypes)], holding(value), among(usual, value, int(kind)/len(loopTypes)))
	})
}

func TestWideLoopsTakeUsualValues(t *testing.T) {
	if !hasVectors {
		return
	}
	for value, typ := range map[string]*types.Type{
		`1234567890123456`: types.BigInt, `12.50`: types.Decimal(4, 2), `1700000000123`: types.Timestamp(3),
		`"2024-02-29T23:59:07"`: types.Timestamp(0), `"1969-12-31 23:59:59.999999Z"`: types.TimestampTZ(6),
	} {
		from := values{payloadsOf(value, value, value, value), []span{{0, uint32(len(value))}}, 0}
		if wideLoopFor(typ, format.Round)(vec.New(typ), from) != 4 {
			t.Errorf("%s was not taken as %s", value, typ)
		}
	}
}
