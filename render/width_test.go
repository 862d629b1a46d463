package render

import (
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

// cutByClusters keeps the most whole characters that leave room for the mark.
func cutByClusters(text string, width int) (cut string) {
	if ansi.StringWidth(text) <= width {
		return text
	}
	for start := ""; ansi.StringWidth(start) < width; {
		character, _ := ansi.FirstGraphemeCluster(text[len(start):], ansi.GraphemeWidth)
		cut, start = start+cutMark, start+character
	}
	return cut
}

func TestShortCutsAgreeWithGraphemeClusters(t *testing.T) {
	// Joiners, marks, selectors, flags, jamo, a prefix and a conjunct, among characters that stand alone.
	tricky := rapid.SampledFrom([]rune("aaaa 1#é東🕕👩\u200d\u0301\ufe0f🇫🇷\u1100\u1161\u11a8가\u0600क\u094dำ❤🏽\u00ad\U00020000"))
	rapid.Check(t, func(t *rapid.T) {
		text := Escape(rapid.OneOf(rapid.StringOf(tricky), rapid.String(), rapid.StringMatching(`[ -~東]{0,40}`)).Draw(t, "text"))
		if got, want := TextCell(text), ansi.StringWidth(text); got.Width != want || got.Text != text {
			t.Fatalf("got %+v, want a width of %d", got, want)
		}
		for width := range Width(text) + 2 {
			if got, want := Cut(text, width), cutByClusters(text, width); got != want {
				t.Fatalf("cut to %d: got %q, want %q", width, got, want)
			} else if _, cells := cutShort(text, width); want != text && width > 0 && cells != Width(want) {
				t.Fatalf("cut short to %d: got %d cells for %q", width, cells, want)
			}
		}
	})
}

func TestEveryControlByteIsSeenAtEveryPlace(t *testing.T) {
	for b := range 256 {
		for at := range 16 {
			text, want := []byte("0123456789abcdefg"), at
			if text[at] = byte(b); b >= ' ' && b <= '~' {
				want = len(text)
			}
			if got := plainRun(string(text)); got != want {
				t.Fatalf("%q: got %d, want %d", text, got, want)
			}
		}
	}
}
