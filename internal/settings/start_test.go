package settings

import (
	"testing"
	"time"
)

func TestStartAtAnAge(t *testing.T) {
	for text, age := range map[string]time.Duration{"-15m": 15 * time.Minute, "-1h30m": 90 * time.Minute, "-2 days": 48 * time.Hour} {
		s, before := Default(), time.Now().Truncate(time.Millisecond)
		if err := s.Set("start", text); err != nil {
			t.Fatal(err)
		}
		if setAt := s.Start.Time.Add(age); s.Start.Kind != StartAtTime || setAt.Before(before) || setAt.After(time.Now()) {
			t.Errorf("%s is %+v", text, s.Start)
		}
	}
	for _, text := range []string{"15m", "-0", "0", "--15m", "-15x", "-", ""} {
		if s := Default(); s.Set("start", text) == nil {
			t.Errorf("%q is taken for %+v", text, s.Start)
		}
	}
}
