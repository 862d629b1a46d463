package search

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAgreesWithPackageStrings(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	text := func(length, letters int) string {
		s := make([]byte, length)
		for i := range s {
			s[i] = "a\xffb\x00/cdefghijklmnopqrstuvwxyz"[r.IntN(letters)]
		}
		return string(s)
	}
	for range 30_000 {
		letters := 1 + r.IntN(1+r.IntN(28))
		s, part := text(r.IntN(200), letters), text(1+r.IntN(1+r.IntN(12)), letters)
		if got, want := Index(s, part), strings.Index(s, part); got != want {
			t.Fatalf("%q is at %d in %q, want %d", part, got, s, want)
		}
		fields := strings.Split(s, part)
		n := 1 + r.IntN(len(fields)+1)
		if got, found := Field(s, part, int64(n)); found != (n <= len(fields)) || found && got != fields[n-1] {
			t.Fatalf("field %d of %q by %q is %q, %t", n, s, part, got, found)
		}
	}
}
