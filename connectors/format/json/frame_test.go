package json

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkLines(t testing.TB, data []byte) {
	var want [][]byte
	for line := range bytes.Lines(data) {
		if line = bytes.TrimRight(bytes.TrimPrefix(line, []byte(ByteOrderMark)), " \t\r\n"); len(line) > 0 {
			want = append(want, line)
		}
	}
	if got := slices.Collect(Lines(data)); !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("%q: got %q", data, got)
	}
}

func TestLines(t *testing.T) {
	onBothPaths(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 500 {
			data, spacing := make([]byte, random.IntN(2000)), 1<<random.IntN(10)
			for i := range data {
				if data[i] = "{}x \r"[random.IntN(5)]; random.IntN(spacing) == 0 {
					data[i] = '\n'
				}
			}
			checkLines(t, data)
		}
	})
}
