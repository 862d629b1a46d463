package scalar

import (
	"encoding/binary"
	"strconv"
)

func appendTwo(dst []byte, n uint32) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

// AppendDate appends days since 1970 as 2020-01-31.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	switch {
	case year < 0:
		dst = AppendPadded(append(dst, '-'), uint64(-year), 4)
	case year > 9999:
		dst = AppendPadded(append(dst, '+'), uint64(year), 4)
	default:
		d := eightDigits(uint32(year*1e4 + month*100 + day))
		dst = binary.LittleEndian.AppendUint64(dst, d&0xffff_ffff|'-'<<32|d&0xffff_0000_0000<<8|'-'<<56)
		return binary.LittleEndian.AppendUint16(dst, uint16(d>>48))
	}
	return appendTwo(append(appendTwo(append(dst, '-'), uint32(month)), '-'), uint32(day))
}

// AppendTime appends nanoseconds since midnight as 13:05:09.123, with precision digits after the point.
func AppendTime(dst []byte, nanos int64, precision int) []byte {
	seconds, fraction := uint32(nanos/1e9), uint32(nanos%1e9)
	d := eightDigits(seconds/3600*1e6 + seconds/60%60*1e4 + seconds%60*100)
	dst = binary.LittleEndian.AppendUint64(dst, d&0xffff|':'<<16|d&0xffff_0000<<8|':'<<40|d&0xffff_0000_0000<<16)
	if precision == 0 {
		return dst
	}
	end := len(dst) + 1 + precision
	dst = append(binary.LittleEndian.AppendUint64(append(dst, '.'), eightDigits(fraction/10)), byte('0'+fraction%10))
	return dst[:end]
}

// AppendWall appends a wall-clock time: the date, a separator, and the time.
func AppendWall(dst []byte, wall int64, nanos uint16, precision int, separator byte) []byte {
	days := FloorDiv(wall, Day)
	return AppendTime(append(AppendDate(dst, days), separator), (wall-days*Day)*1000+int64(nanos), precision)
}

// WallWriter is AppendWall, with a T, for many times. It is quickest when one is in the same minute as the one before.
type WallWriter struct {
	Precision int
	// text is 2020-01-31T13:05, for the minute from start up to end.
	text       [16]byte
	start, end int64
}

// Append appends a wall-clock time.
func (w *WallWriter) Append(dst []byte, wall int64, nanos uint16) []byte {
	const longest = len("2020-01-31T13:05:09.123456")
	start := len(dst)
	if wall < w.start || wall >= w.end || cap(dst)-start < longest {
		dst = AppendWall(dst, wall, nanos, w.Precision, 'T')
		if w.Precision <= 6 && dst[start+4] == '-' && dst[start] != '-' {
			w.text, w.start = [16]byte(dst[start:]), wall-FloorMod(wall, Minute)
			w.end = w.start + Minute
		}
		return dst
	}
	text, digits := (*[longest]byte)(dst[start:start+longest]), eightDigits(uint32(wall-w.start))
	*(*[16]byte)(text[:]) = w.text
	binary.LittleEndian.PutUint64(text[18:], digits)
	binary.LittleEndian.PutUint32(text[16:], ':'|uint32(uint16(digits))<<8|'.'<<24)
	return dst[:start+len("2020-01-31T13:05:09")+min(w.Precision, 1)+w.Precision]
}

// AppendOffset appends microseconds ahead of UTC as +05:30.
func AppendOffset(dst []byte, offset int64) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	minutes := uint32(offset / Minute)
	return appendTwo(append(appendTwo(append(dst, sign), minutes/60), ':'), minutes%60)
}

// AppendISOInstant appends a timestamp with a zone as 2020-01-31T13:05:09.123+05:30, or with Z for no offset.
func AppendISOInstant(dst []byte, t Instant, precision int) []byte {
	offset := Offset(t.Micros, t.Zone) / Minute * Minute // old zones have seconds, which the form cannot show
	dst = AppendWall(dst, t.Micros+offset, t.Nanos, precision, 'T')
	if offset == 0 {
		return append(dst, 'Z')
	}
	return AppendOffset(dst, offset)
}

func appendSign(dst []byte, n int64) (_ []byte, magnitude uint64) {
	if n < 0 {
		return append(dst, '-'), -uint64(n)
	}
	return dst, uint64(n)
}

// AppendIntervalDay appends milliseconds as days and a time: 1 02:03:04.000.
func AppendIntervalDay(dst []byte, millis int64) []byte {
	const day = uint64(Day / Milli)
	dst, size := appendSign(dst, millis)
	return AppendTime(append(strconv.AppendUint(dst, size/day, 10), ' '), int64(size%day)*1e6, 3)
}

// AppendIntervalYear appends months as years and months: 1-2.
func AppendIntervalYear(dst []byte, months int64) []byte {
	dst, size := appendSign(dst, months)
	return strconv.AppendUint(append(strconv.AppendUint(dst, size/12, 10), '-'), size%12, 10)
}
