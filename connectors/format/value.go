package format

import (
	"errors"
	"math"
	"math/big"
	"time"
	"unicode/utf8"

	wideutf8 "github.com/segmentio/asm/utf8"

	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/vec"
)

// ValueColumn is the one column of a schema that is not a record.
const ValueColumn = "__value__"

// ErrMalformed is wrapped by a binary decoder's error when none of a payload could be read.
var ErrMalformed = errors.New("malformed")

// Why a single value cannot be read.
var (
	ErrNotUTF8    = errors.New("the text is not valid UTF-8")
	ErrOutOfRange = errors.New("the value is out of range")
)

// IsUTF8 is utf8.Valid, and many times quicker on long text outside ASCII.
func IsUTF8(text []byte) bool {
	const block = 32
	if len(text) < block {
		return utf8.Valid(text)
	}
	return wideutf8.Valid(text)
}

// AppendUnix appends the time that is seconds and nanos after 1970. It appends nothing if that is out of range.
func AppendUnix(v *vec.Vector, seconds, nanos int64) error {
	const limit = math.MaxInt64/1_000_000 - 1
	if seconds < -limit || seconds > limit || nanos < 0 || nanos >= int64(time.Second) {
		return ErrOutOfRange
	}
	v.AppendInstant(seconds*1e6+nanos/1e3, vec.Extra{Nanos: uint16(nanos % 1e3)})
	return nil
}

// AppendEpoch is AppendUnix for a count of units since 1970, of which perSecond make a second.
func AppendEpoch(v *vec.Vector, count, perSecond int64) error {
	if perSecond == 1e3 && count > math.MinInt64/1000 && count < math.MaxInt64/1000 { // the usual case needs no division
		v.AppendInt(count * 1000)
		return nil
	}
	return AppendUnix(v, scalar.FloorDiv(count, perSecond), scalar.FloorMod(count, perSecond)*(1e9/perSecond))
}

// NullRow makes row the last of each of the outputs, and NULL, whatever part of it was appended.
func NullRow(cols []*vec.Vector, outputs []int, row int) {
	for _, out := range outputs {
		cols[out].Truncate(row)
		cols[out].AppendNull()
	}
}

// AppendDecimal appends the unscaled number that is given in big-endian two's complement. It appends nothing if that is out of range.
func AppendDecimal(v *vec.Vector, unscaled []byte) error {
	n, ok := int128.FromBytes(unscaled)
	if !ok || !n.Fits(v.Type.Precision) {
		return ErrOutOfRange
	}
	scalar.AddDecimal(v, n)
	return nil
}

// AppendDecimalText is AppendDecimal for a number that no DECIMAL holds. It appends the digits as text.
func AppendDecimalText(v *vec.Vector, unscaled []byte, scale int64) error {
	const limit = 4096 // of both the bytes and the scale
	if len(unscaled) > limit || scale > limit || scale < -limit {
		return ErrOutOfRange
	}
	n := new(big.Int).SetBytes(unscaled)
	if len(unscaled) > 0 && unscaled[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	digits := int(max(scale, 0))
	n.Mul(n, int128.BigPow10(digits-int(scale)))
	v.AppendString(new(big.Rat).SetFrac(n, int128.BigPow10(digits)).FloatString(digits))
	return nil
}
