package scalar

import (
	"encoding/binary"
	"strings"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// digitPairs checks eight bytes against a pattern in which '0' stands for any digit. In the result each byte holds
// the two-digit number that starts there. Bad is not zero if the bytes do not match.
func digitPairs(text string, pattern, digits uint64) (pairs, bad uint64) {
	word := binary.LittleEndian.Uint64(vec.Bytes(text)) ^ pattern
	return word*10 + word>>8, word&^digits | (word+0x7676767676767676|word)&0x8080808080808080
}

// WallReader is the quick way to read 2020-01-31T13:05:09.123, where the T may be a space and the fraction may be
// missing. It is quickest when a time is in the same minute as the one before.
type WallReader struct {
	// text is how the minute that begins at start was written.
	text  [2]uint64
	start int64
}

const usualLength = len("2020-01-31T13:05:09")

// Read returns the start of the minute in microseconds since 1970, and the nanoseconds since then.
// It fails on any other form, or if there are more than maxDigits after the point.
func (r *WallReader) Read(s string, maxDigits int) (minute, nanos int64, ok bool) {
	if len(s) < usualLength {
		return 0, 0, false
	}
	text, order := vec.Bytes(s), binary.LittleEndian
	if date, clock := order.Uint64(text), order.Uint64(text[8:]); date != r.text[0] || clock != r.text[1] || date == 0 {
		start, ok := parseMinute(s)
		if !ok {
			return 0, 0, false
		}
		r.text[0], r.text[1], r.start = date, clock, start
	}
	tens, units := s[17]-'0', s[18]-'0'
	if s[16] != ':' || tens > 5 || units > 9 {
		return 0, 0, false
	}
	nanos = int64(tens*10+units) * 1e9
	digits := len(s) - usualLength - 1
	if digits < 0 {
		return r.start, nanos, true
	}
	if digits == 0 || digits > maxDigits || s[usualLength] != '.' {
		return 0, 0, false
	}
	fraction, bad := LastDigits(order.Uint64(text[len(s)-8:]), uint32(min(digits, 8)))
	if digits > 8 {
		first, badFirst := LastDigits(order.Uint64(text[len(s)-16:]), 1)
		fraction, bad = first*1e8+fraction, bad|badFirst
	}
	return r.start, nanos + int64(fraction)*Tick(digits), bad == 0
}

// parseMinute reads the 2020-01-31T13:05 at the start of s.
func parseMinute(s string) (wall int64, ok bool) {
	date, badDate := digitPairs(s, 0x2d30302d30303030, 0x00ffff00ffffffff)        // 0000-00-
	days, badDay := digitPairs(s[2:], 0x30302d30302d3030, 0xffff00ffff00ffff)     // 00-00-00
	clock, badClock := digitPairs(s[11:], 0x30303a30303a3030, 0xffff00ffff00ffff) // 00:00:00
	year, month, day := int(date&0xff)*100+int(days&0xff), int(days>>24&0xff), int(days>>48&0xff)
	hour, minute := int64(clock&0xff), int64(clock>>24&0xff)
	if badDate|badDay|badClock != 0 || s[10] != 'T' && s[10] != ' ' ||
		month < 1 || month > 12 || day < 1 || day > 28 && day > DaysIn(year, month) || hour > 23 || minute > 59 {
		return 0, false
	}
	return Days(year, month, day)*Day + hour*Hour + minute*Minute, true
}

// parseUsualTimestamp reads what a WallReader can, perhaps with a Z after it.
func parseUsualTimestamp(s string) (t Timestamp, ok bool) {
	s, zoned := strings.CutSuffix(s, "Z")
	var reader WallReader
	minute, nanos, ok := reader.Read(s, types.MaxTimePrecision)
	return Timestamp{Wall: minute + nanos/1000, Nanos: uint16(nanos % 1000), Digits: max(len(s)-usualLength-1, 0), HasTime: true, HasZone: zoned}, ok
}
