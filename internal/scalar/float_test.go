package scalar

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestDoublesWithFewPlacesAreShortest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		f := float64(r.Int64N(int64(math.Pow10(1+r.IntN(16))))) / math.Pow10(r.IntN(11))
		f = []float64{f, -f, math.Nextafter(f, 0)}[r.IntN(3)]
		if size := math.Abs(f); size >= 1e7 || size < 1e-3 && f != 0 {
			continue
		}
		want := strconv.FormatFloat(f, 'f', -1, 64)
		if !strings.Contains(want, ".") {
			want += ".0"
		}
		if got := string(AppendFloat(nil, f, 64)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestShortFloatsAreRoundedAsStrconvRoundsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		text := make([]byte, random.IntN(19))
		for i := range text {
			text[i] = "0123456789012345678901234567890123456789...-"[random.IntN(44)]
		}
		want, err := strconv.ParseFloat(string(text), 64)
		if got, ok := ParseFloat(string(text), 64); ok != (err == nil) || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%q gave %v and %t, want %v and %v", text, got, ok, want, err)
		}
	}
}
