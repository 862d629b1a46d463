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
