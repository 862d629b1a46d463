package settings

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

const subscriptionPrefix = "subscription:"

func (s *Settings) startText() string {
	switch start := s.Start; start.Kind {
	case StartLatest:
		return "latest"
	case StartAtTime:
		return start.Time.Format(time.RFC3339Nano)
	case StartLastCount:
		return strconv.FormatInt(-start.Count, 10)
	case StartAtSubscription:
		return subscriptionPrefix + start.Subscription
	default:
		return "earliest"
	}
}

// parseStart reads a time without a zone in the session's zone. An age, such as -1h, becomes a time at once.
func (s *Settings) parseStart(text string) error {
	lower := strings.ToLower(text)
	number, notNumber := strconv.ParseInt(text, 10, 64)
	age, isAge := ParseDuration(strings.TrimPrefix(text, "-"))
	switch {
	case lower == "earliest":
		s.Start = Start{}
	case lower == "latest":
		s.Start = Start{Kind: StartLatest}
	case notNumber == nil && -number > 0:
		s.Start = Start{Kind: StartLastCount, Count: -number}
	case isAge && notNumber != nil && text[0] == '-':
		s.Start = Start{Kind: StartAtTime, Time: time.Now().Add(-age).Truncate(time.Millisecond).In(s.TimeZone.Location())}
	case strings.HasPrefix(lower, subscriptionPrefix) && len(text) > len(subscriptionPrefix):
		s.Start = Start{Kind: StartAtSubscription, Subscription: text[len(subscriptionPrefix):]}
	default:
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
			if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), s.TimeZone.Location()); err == nil {
				s.Start = Start{Kind: StartAtTime, Time: at}
				return nil
			}
		}
		return errors.New("'earliest', 'latest', a time such as '2027-01-04 09:00:00', an age such as '-15m', -N for the last N messages, or 'subscription:NAME'")
	}
	return nil
}
