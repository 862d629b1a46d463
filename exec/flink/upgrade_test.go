package flink

import (
	"os"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/types"
)

func TestAJobKeepsTheFirstReleasesSumUntilItIsReset(t *testing.T) {
	const (
		released = `{"gateway":"http://127.0.0.1:8083","job":"a8b5","shape":"fe8ef908","savepoint":"file:/savepoint-a8b5","holds":[]}`
		upgraded = `{"job":"c8a2","translation":1,"first_state":{"kept":true,"apart":2}}`
	)
	for name, c := range map[string]struct {
		record string
		origin Origin
		want   FirstState
	}{
		"never deployed":  {},
		"current":         {record: `{"job":"c8a2","translation":1}`},
		"released":        {released, Origin{Savepoint: "file:/savepoint-a8b5"}, FirstState{Kept: true}},
		"released, reset": {record: released, origin: Origin{Reset: true}},
		"upgraded":        {record: upgraded, want: FirstState{Kept: true, Apart: 2}},
		"upgraded, reset": {record: upgraded, origin: Origin{Reset: true}},
	} {
		folder := t.TempDir()
		if c.record != "" {
			if err := os.WriteFile(recordFile(folder), []byte(c.record), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		first, err := FirstStateOf(folder, c.origin)
		if err != nil || first != c.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, first, err, c.want)
		}
		for _, function := range []string{"sum", "avg"} {
			s := summary{
				translator: &translator{Script: &Script{options: Options{First: first}}, functions: map[string]bool{}},
				in:         relation{fields: field("x", types.Double), columns: []string{"x"}}, retracts: true,
			}
			s.call(plan.Call{Func: &aggregate.Function{Name: function, Args: []*types.Type{types.Double}, Result: types.Double}, Args: []int{0}})
			if sql := s.out.columns[0]; strings.HasPrefix(sql, "CAST("+strings.ToUpper(function)+"(") != c.want.Kept {
				t.Errorf("%s: %s is translated as %s", name, function, sql)
			}
		}
	}
}
