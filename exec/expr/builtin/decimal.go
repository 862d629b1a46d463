package builtin

import (
	"math/big"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

func cappedDecimal(precision, scale int) *types.Type {
	return types.Decimal(max(1, min(precision, types.MaxDecimal)), scale)
}

func decimalResult(op byte) func(*fn.Site) (*types.Type, error) {
	return func(s *fn.Site) (*types.Type, error) {
		a, b := s.Args[0], s.Args[1]
		scale := max(a.Scale, b.Scale)
		switch op {
		case '*':
			return cappedDecimal(a.Precision+b.Precision, a.Scale+b.Scale), nil
		case '/':
			return cappedDecimal(a.Precision+b.Scale+max(b.Scale-a.Scale, 0), scale), nil
		case '%':
			return cappedDecimal(min(a.Precision-a.Scale, b.Precision-b.Scale)+scale, scale), nil
		}
		return cappedDecimal(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale+1, scale), nil
	}
}

func pow10(n int) int64 { return int64(int128.Pow10(n).Lo) }

func decimalArithmetic(op byte) fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		aShift, bShift := s.Result.Scale-s.Args[0].Scale, s.Result.Scale-s.Args[1].Scale
		if vec.LayoutOf(s.Result) == vec.Ints && op != '/' && op != '%' {
			return shortDecimalArithmetic(op, pow10(aShift), pow10(bShift))
		}
		compute := func(a, b int128.Int) (int128.Int, bool) { return alignedArithmetic(op, a, aShift, b, bShift) }
		switch power := aShift + s.Args[1].Scale; op {
		case '*':
			compute = int128.Int.Mul
		case '/':
			compute = func(a, b int128.Int) (int128.Int, bool) { return a.ScaledDiv(power, b) }
		}
		general := decimalRows(func(c *fn.Call, i int) (int128.Int, error) {
			a, b := scalar.DecimalAt(c.Args[0], i), scalar.DecimalAt(c.Args[1], i)
			if (op == '/' || op == '%') && b == (int128.Int{}) {
				return b, arithmeticError(c, i, op, true)
			}
			n, ok := compute(a, b)
			if !ok || !n.Fits(s.Result.Precision) {
				return n, arithmeticError(c, i, op, false)
			}
			return n, nil
		}).Build(s)
		return fn.Batch(func(c *fn.Call) error {
			if op == '*' && multiplyNarrow(c) {
				return nil
			}
			return general(c)
		})
	})
}

// multiplyNarrow multiplies decimals whose values all fit in 64 bits, whatever their types allow, so that no
// product can have too many digits. It reports whether they did.
func multiplyNarrow(c *fn.Call) bool {
	var spill int64
	x, y, out := c.Args[0], c.Args[1], fn.Results[int128.Int](c)
	if y.Layout == vec.Ints {
		x, y = y, x
	}
	switch {
	case y.Layout == vec.Ints:
		for i, a := range x.Ints[:len(out)] {
			out[i] = int128.Product(a, y.Ints[i])
		}
	case x.Layout == vec.Ints:
		shorts := x.Ints[:len(out)]
		for i, b := range y.Wides[:len(out)] {
			out[i], spill = int128.Product(shorts[i], int64(b.Lo)), spill|(b.Hi^int64(b.Lo)>>63)
		}
	default:
		for i, a := range x.Wides[:len(out)] {
			b := y.Wides[i]
			out[i], spill = int128.Product(int64(a.Lo), int64(b.Lo)), spill|(a.Hi^int64(a.Lo)>>63)|(b.Hi^int64(b.Lo)>>63)
		}
	}
	return spill == 0
}

// decimalRows is fn.Compute for a decimal result of either layout.
func decimalRows(f func(c *fn.Call, i int) (int128.Int, error)) fn.Impl {
	return fn.Batch(func(c *fn.Call) error {
		if c.Out.Layout == vec.Wides {
			return fn.Fill(c, func(i int) (int128.Int, error) { return f(c, i) })
		}
		return fn.Fill(c, func(i int) (int64, error) {
			n, err := f(c, i)
			return int64(n.Lo), err
		})
	})
}

// shortDecimalArithmetic needs no checks: the result type has room for every answer.
func shortDecimalArithmetic(op byte, aFactor, bFactor int64) fn.Impl {
	if op == '-' {
		bFactor = -bFactor
	}
	return fn.Batch(func(c *fn.Call) error {
		a, b, out := fn.Arg[int64](c, 0), fn.Arg[int64](c, 1), fn.Results[int64](c)
		if op == '*' {
			computeIntegers(op, out, a, b)
			return nil
		}
		for i := range out {
			out[i] = a[i]*aFactor + b[i]*bFactor
		}
		return nil
	})
}

// alignedArithmetic adds, subtracts or takes a remainder, after shifting each side to the common scale.
func alignedArithmetic(op byte, a int128.Int, aShift int, b int128.Int, bShift int) (int128.Int, bool) {
	if op == '-' {
		b = b.Neg()
	}
	x, xFits := a.Rescale(aShift)
	y, yFits := b.Rescale(bShift)
	switch {
	case !xFits || !yFits:
		bigX, bigY := new(big.Int).Mul(a.Big(), int128.BigPow10(aShift)), new(big.Int).Mul(b.Big(), int128.BigPow10(bShift))
		if op == '%' {
			return int128.FromBig(bigX.Rem(bigX, bigY))
		}
		return int128.FromBig(bigX.Add(bigX, bigY))
	case op == '%':
		_, remainder := x.QuoRem(y)
		return remainder, true
	}
	return x.Add(y)
}

// mapDecimal implements a function of a decimal's unscaled value and scale, whose result always fits.
func mapDecimal(f func(n int128.Int, scale int) int128.Int) fn.Impl {
	return decimalRows(func(c *fn.Call, i int) (int128.Int, error) {
		return f(scalar.DecimalAt(c.Args[0], i), c.Args[0].Type.Scale), nil
	}).Safe()
}

// wholeDecimal is the type of a decimal that is rounded to a whole number.
func wholeDecimal(s *fn.Site) (*types.Type, error) {
	t := s.Args[0]
	return cappedDecimal(t.Precision-t.Scale+min(t.Scale, 1), 0), nil
}

// roundTowards is the ceiling if direction is 1, the floor if it is -1, and truncation if it is 0.
func roundTowards(direction int) fn.Impl {
	return mapDecimal(func(n int128.Int, scale int) int128.Int {
		whole, fraction := n.QuoRem(int128.Pow10(scale))
		if fraction.Sign() == direction {
			whole, _ = whole.Add(int128.From(int64(direction)))
		}
		return whole
	})
}

// toPlaces rounds or truncates a decimal or an integer to the places in argument 1, keeping its scale.
func toPlaces(truncate bool) fn.Impl {
	return decimalRows(func(c *fn.Call, i int) (int128.Int, error) {
		n, dropped := scalar.DecimalAt(c.Args[0], i), int64(c.Args[0].Type.Scale)-c.Args[1].Ints[i]
		switch {
		case dropped <= 0:
			return n, nil
		case dropped > int128.MaxDigits:
			return int128.Int{}, nil
		}
		unit := int128.Pow10(int(dropped))
		if truncate {
			n, _ = n.QuoRem(unit)
		} else {
			n = n.DivRound(unit)
		}
		n, ok := n.Mul(unit)
		if !ok || !fitsExact(n, c.Out.Type) {
			return n, outOfRange(fn.Show(c.Args[0], i)+" rounded", c.Out.Type)
		}
		return n, nil
	})
}

// fitsExact reports whether an unscaled value is in the range of a decimal or integer type.
func fitsExact(n int128.Int, t *types.Type) bool {
	if t.Kind == types.KindDecimal {
		return n.Fits(t.Precision)
	}
	least, greatest := scalar.IntRange(t.Kind)
	short, ok := n.Int64()
	return ok && short >= least && short <= greatest
}
