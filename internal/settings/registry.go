package settings

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Setting is one named setting, bound to the Settings that listed it.
type Setting struct {
	Name, Description string
	// Choices lists the values of a setting that has only a few.
	Choices []string
	// Value returns the current value, as text that Set accepts.
	Value func() string
	parse func(text string) error
}

// List returns every setting, in order of name.
func (s *Settings) List() []Setting {
	return []Setting{
		choice("changes", &s.Changes, "whether an updating result shows every intermediate row", "consolidated", "all"),
		duration("checkpoint_interval", &s.CheckpointInterval, "how often a pipeline saves its state"),
		size("chunk_size", &s.ChunkSize, 1, 64<<20, "how much input a worker takes at a time"),
		duration("clock_skew", &s.ClockSkew, "how far producers' clocks may disagree; a time range seeks this much wider"),
		{
			Name: "dead_letter_topic", Description: "where a pipeline keeps the rows it cannot use; empty is a file in its state folder",
			Value: func() string { return s.DeadLetterTopic }, parse: func(text string) error { s.DeadLetterTopic = text; return nil },
		},
		choice("delivery", &s.Delivery, "whether a pipeline publishes after each checkpoint or at once", "exactly_once", "at_least_once"),
		choice("follow", &s.Follow, "whether queries go on into live messages; auto follows only at the prompt", "auto", "true", "false"),
		duration("idle_timeout", &s.IdleTimeout, "how long a drained partition may be silent before time moves on without it"),
		size("max_read_rate", &s.MaxReadRate, 0, math.MaxInt64, "bytes a second that a query may read from Pulsar; 0 is no limit"),
		size("memory_limit", &s.MemoryLimit, 0, math.MaxInt64, "state that a query keeps in memory before it uses disk; 0 is a third of the machine or container"),
		choice("on_error", &s.OnError, "whether a bad message becomes a row with NULLs, is left out, or stops the query", "null", "skip", "fail"),
		choice("read_path", &s.ReadPath, "where a topic's history is read from", "auto", "broker", "bookies"),
		flag("show_internal_columns", &s.ShowInternalColumns, "whether * includes the internal columns"),
		{Name: "start", Description: "where to begin: earliest, latest, a time, an age such as -15m, -N for the last N messages, or subscription:NAME", Value: s.startText, parse: s.parseStart},
		duration("state_ttl", &s.StateTTL, "how long a followed query keeps the state of an untouched key; 0 is for ever"),
		{Name: "time_zone", Description: "the session's time zone", Value: func() string { return s.TimeZone.String() }, parse: s.parseZone},
		choice("until", &s.Until, "whether a followed query ends when it has caught up", "stopped", "caught_up"),
		count("workers", &s.Workers, 1024, "goroutines that decode and filter; 0 is one for each core"),
	}
}

// Find returns the setting with this name, in any case.
func (s *Settings) Find(name string) (Setting, error) {
	var names []string
	for _, setting := range s.List() {
		if strings.EqualFold(setting.Name, name) {
			return setting, nil
		}
		names = append(names, setting.Name)
	}
	return Setting{}, usererr.Invalidf(usererr.Span{}, "setting %q does not exist", name).
		WithHint("SHOW SESSION lists the settings").Suggest(name, names)
}

// Set changes a setting, or leaves it as it was and fails.
func (s *Settings) Set(name, value string) error {
	setting, err := s.Find(name)
	if err != nil {
		return err
	}
	if err := setting.parse(strings.TrimSpace(value)); err != nil {
		return usererr.Invalidf(usererr.Span{}, "%s cannot be %q", setting.Name, value).WithHint("use %v", err)
	}
	return nil
}

func choice(name string, field *string, description string, choices ...string) Setting {
	return Setting{name, description, choices, func() string { return *field }, func(text string) error {
		if text = strings.ToLower(text); !slices.Contains(choices, text) {
			return errors.New("one of " + strings.Join(choices, ", "))
		}
		*field = text
		return nil
	}}
}

func flag(name string, field *bool, description string) Setting {
	return Setting{name, description, []string{"false", "true"}, func() string { return strconv.FormatBool(*field) }, func(text string) error {
		value, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("true or false")
		}
		*field = value
		return nil
	}}
}

func count(name string, field *int64, most int64, description string) Setting {
	return Setting{name, description, nil, func() string { return strconv.FormatInt(*field, 10) }, func(text string) error {
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil || value < 0 || value > most {
			return fmt.Errorf("a whole number from 0 to %d", most)
		}
		*field = value
		return nil
	}}
}

func size(name string, field *int64, least, most uint64, description string) Setting {
	return Setting{name, description, nil, func() string { return sizeText(*field) }, func(text string) error {
		value, err := humanize.ParseBytes(strings.TrimSuffix(text, "/s"))
		if err != nil || value < least || value > most {
			return fmt.Errorf("a size such as '16MB', from %s to %s", humanize.IBytes(least), humanize.IBytes(most))
		}
		*field = int64(value)
		return nil
	}}
}

// sizeText is exact, so that the value survives being saved and set again.
func sizeText(n int64) string {
	for _, text := range []string{humanize.Bytes(uint64(n)), humanize.IBytes(uint64(n))} {
		if parsed, _ := humanize.ParseBytes(text); n > 0 && int64(parsed) == n {
			return text
		}
	}
	return strconv.FormatInt(n, 10)
}

func duration(name string, field *time.Duration, description string) Setting {
	return Setting{name, description, nil, func() string { return field.String() }, func(text string) error {
		value, ok := ParseDuration(text)
		if !ok {
			return errors.New("a duration such as '500ms', '10s', '15 minutes' or '7d'")
		}
		*field = value
		return nil
	}}
}

// ParseDuration reads a duration that is not negative, in Go's spelling or as a number and a unit up to days.
func ParseDuration(text string) (time.Duration, bool) {
	if value, err := time.ParseDuration(text); err == nil {
		return value, value >= 0
	}
	digits := strings.TrimRight(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz")
	unit := map[string]time.Duration{
		"ms": time.Millisecond, "millisecond": time.Millisecond, "s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute, "h": time.Hour, "hour": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour,
	}
	word := strings.ToLower(text)[len(digits):]
	if len(word) > 2 {
		word = strings.TrimSuffix(word, "s")
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	value := number * float64(unit[word])
	return time.Duration(value), err == nil && unit[word] != 0 && value >= 0 && value < math.MaxInt64
}

func (s *Settings) parseZone(text string) error {
	zone, ok := scalar.ParseLoneZone(text)
	if !ok {
		return errors.New("a zone such as 'Europe/Paris' or an offset such as '+05:30'")
	}
	s.TimeZone = zone
	return nil
}
