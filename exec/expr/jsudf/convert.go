package jsudf

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/jsonval"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxSafeInteger is the largest integer that a JavaScript number holds along with its neighbours.
const maxSafeInteger = 1<<53 - 1

// toScript copies row i of v into the interpreter. What a number would not hold exactly becomes a BigInt or a string.
func (r *runner) toScript(v *vec.Vector, i int) goja.Value {
	switch t := v.Type; {
	case v.IsNull(i):
		return goja.Null()
	case t.Kind == types.KindBoolean:
		return r.vm.ToValue(v.Bools[i])
	case t.IsInteger() && (v.Ints[i] > maxSafeInteger || v.Ints[i] < -maxSafeInteger):
		return r.vm.ToValue(big.NewInt(v.Ints[i]))
	case t.IsInteger() || t.Kind == types.KindIntervalDay || t.Kind == types.KindIntervalYear:
		return r.vm.ToValue(v.Ints[i])
	case t.IsFloat():
		return r.vm.ToValue(v.Floats[i])
	case t.Kind == types.KindDecimal && scalar.DecimalAt(v, i).Fits(15):
		return r.vm.ToValue(scalar.DecimalAt(v, i).Float64(t.Scale))
	case t.Kind == types.KindVarbinary:
		return r.construct("Uint8Array", r.vm.NewArrayBuffer([]byte(v.Strs[i])))
	case t.Kind == types.KindDate:
		return r.construct("Date", v.Ints[i]*(scalar.Day/scalar.Milli))
	case t.IsTimestamp():
		return r.construct("Date", scalar.FloorDiv(v.Ints[i], scalar.Milli))
	case t.Kind == types.KindJSON:
		return r.useJSON("parse", r.vm.ToValue(strings.Clone(v.Strs[i])))
	case t.IsNested():
		return r.nestedToScript(v, i)
	}
	return r.vm.ToValue(scalar.Text(v, i))
}

func (r *runner) construct(class string, arg any) goja.Value {
	object, err := r.vm.New(r.vm.Get(class), r.vm.ToValue(arg))
	if err != nil {
		panic(err)
	}
	return object
}

func (r *runner) useJSON(method string, arg goja.Value) goja.Value {
	call, ok := goja.AssertFunction(r.vm.Get("JSON").ToObject(r.vm).Get(method))
	if !ok {
		panic(r.vm.NewTypeError("JSON.%s is not a function", method))
	}
	result, err := call(goja.Undefined(), arg)
	if err != nil {
		panic(err)
	}
	return result
}

// fieldKey returns the property that holds a field: its name, or else its index.
func fieldKey(t *types.Type, f int) string {
	if name := t.Fields[f].Name; name != "" {
		return name
	}
	return strconv.Itoa(f)
}

func (r *runner) nestedToScript(v *vec.Vector, i int) goja.Value {
	object := r.vm.NewObject()
	set := func(key string, value goja.Value) {
		_ = object.DefineDataProperty(key, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE) // a new object takes any key
	}
	switch v.Type.Kind {
	case types.KindRow:
		for f, child := range v.Children {
			set(fieldKey(v.Type, f), r.toScript(child, i))
		}
	case types.KindMap:
		for e, to := v.List(i); e < to; e++ {
			set(scalar.Text(v.Children[0], e), r.toScript(v.Children[1], e))
		}
	default:
		var elements []any
		for e, to := v.List(i); e < to; e++ {
			elements = append(elements, r.toScript(v.Children[0], e))
		}
		return r.vm.NewArray(elements...)
	}
	return object
}

// fromScript appends a result to out.
func (r *runner) fromScript(c *function.Call, out *vec.Vector, value goja.Value) error {
	if value == nil || goja.IsNull(value) || goja.IsUndefined(value) {
		out.AppendNull()
		return nil
	}
	object, isObject := value.(*goja.Object)
	switch t := out.Type; {
	case t.Kind == types.KindJSON:
		text, err := jsonval.AppendCanonical(nil, r.useJSON("stringify", value).String())
		out.AppendRef(vec.String(text))
		return err
	case isObject && t.IsNested() && (t.Kind != types.KindArray || object.ClassName() == "Array"):
		return r.nestedFromScript(c, out, object)
	case isObject && addObject(out, object), !isObject && r.addPrimitive(out, value):
		return nil
	}
	return usererr.Dataf("%s returned %s, which is not a value of type %s", r.Name, function.Quote(value.String()), out.Type)
}

// addObject takes a Date for a date or a timestamp, and bytes for bytes.
func addObject(out *vec.Vector, object *goja.Object) bool {
	switch t := out.Type; {
	case t.Kind == types.KindVarbinary:
		raw, ok := object.Export().([]byte)
		out.AppendBytes(raw)
		return ok
	case object.ClassName() != "Date":
		return false
	case t.Kind == types.KindDate || t.IsTimestamp():
		at, ok := object.Export().(time.Time)
		return ok && scalar.ParseInto(out, at.UTC().Format(dateLayout(t)), types.UTC)
	}
	return false
}

func dateLayout(t *types.Type) string {
	if t.Kind == types.KindDate {
		return time.DateOnly
	}
	return time.RFC3339Nano
}

func (r *runner) addPrimitive(out *vec.Vector, value goja.Value) bool {
	if !goja.IsNumber(value) || out.Layout != vec.Ints || out.Type.Kind == types.KindDecimal {
		return scalar.ParseInto(out, value.String(), r.zone)
	}
	t, f := out.Type, value.ToFloat()
	least, greatest := scalar.IntRange(t.Kind)
	out.AppendInt(int64(f))
	counts := t.IsInteger() || t.Kind == types.KindIntervalDay || t.Kind == types.KindIntervalYear
	return counts && f == math.Trunc(f) && math.Abs(f) <= maxSafeInteger && int64(f) >= least && int64(f) <= greatest
}

func (r *runner) nestedFromScript(c *function.Call, out *vec.Vector, object *goja.Object) (err error) {
	switch out.Type.Kind {
	case types.KindRow:
		for f := 0; f < len(out.Children) && err == nil; f++ {
			err = r.fromScript(c, out.Children[f], object.Get(fieldKey(out.Type, f)))
		}
		return err
	case types.KindMap:
		for _, key := range object.Keys() {
			if !scalar.ParseInto(out.Children[0], key, r.zone) {
				return usererr.Dataf("%s returned the key %s, which is not a value of type %s", r.Name, function.Quote(key), out.Type.Key())
			}
			if err := r.fromScript(c, out.Children[1], object.Get(key)); err != nil {
				return err
			}
		}
		if out.EndList(); function.RepeatedKey(out, out.Len()-1) >= 0 {
			return usererr.Dataf("%s returned two keys that are the same %s", r.Name, out.Type.Key())
		}
		return nil
	default:
		length := object.Get("length").ToInteger()
		err = c.Reserve(length, function.ElementBytes)
		for e := int64(0); e < length && err == nil; e++ {
			err = r.fromScript(c, out.Children[0], object.Get(strconv.FormatInt(e, 10)))
		}
		out.EndList()
		return err
	}
}
