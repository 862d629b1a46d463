package bind

import (
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/internal/types"
)

// zoned gives a stored instant the session's zone. In any zone but UTC, a timestamp without one is taken for local time.
func (b *binder) zoned(x expr.Expr) expr.Expr {
	switch t := x.Type(); {
	case t.InUTC && b.Env.Zone != types.UTC:
		return b.fromUTC(x)
	case b.zonesParts(t):
		return &expr.Call{Name: expr.OpCast, Args: []expr.Expr{x}, T: t.Zoned()}
	}
	return x
}

// zonesParts reports whether t is a row, array or map with instants that zoned converts.
func (b *binder) zonesParts(t *types.Type) bool {
	return b.Env.Zone != types.UTC && !b.PartsInUTC && t.IsNested() && t.Zoned() != t
}

// unzoned undoes what zoned does to a row, array or map. Its parts are zoned one by one when they are taken,
// which lets a scan read only those.
func (b *binder) unzoned(x expr.Expr) expr.Expr {
	if cast := expr.AsCall(x, expr.OpCast); cast != nil && b.zonesParts(cast.Args[0].Type()) && cast.T.Equal(cast.Args[0].Type().Zoned()) {
		return cast.Args[0]
	}
	return x
}

func (b *binder) zonedResult(x expr.Expr, err error) (expr.Expr, error) {
	if err != nil {
		return nil, err
	}
	return b.zoned(x), nil
}

// fromUTC returns the instant whose time in UTC is x.
func (b *binder) fromUTC(x expr.Expr) expr.Expr {
	return rel.Op(expr.OpAtTimeZone, rel.Op("with_timezone", x, expr.Text("UTC")), expr.Text(b.Env.Zone.String()))
}
