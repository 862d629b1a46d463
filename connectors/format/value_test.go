package format

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestIsUTF8(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := []byte(strings.Repeat("a", random.IntN(100)) + strings.Repeat("é東🕕\ud7ff\U0010ffff", random.IntN(4)) + strings.Repeat("a", 1+random.IntN(40)))
		text[random.IntN(len(text))] = byte(random.IntN(256))
		if text = text[:random.IntN(len(text)+1)]; IsUTF8(text) != utf8.Valid(text) {
			t.Fatalf("%q: got %v", text, IsUTF8(text))
		}
	}
}
