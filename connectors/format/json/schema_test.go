package json

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/types"
)

func TestInfer(t *testing.T) {
	for want, lines := range map[string][]string{
		"a bigint, b decimal(18,2)":                 {`{"a":1,"b":1}`, `{"b":0.25}`, `broken`, `3`},
		"a decimal(38,0), b double":                 {`{"a":12345678901234567890,"b":1e300}`},
		"a double":                                  {`{"a":1e-4567890890123456}`},
		"a decimal(38,24)":                          {`{"a":0.00012345678901234567}`},
		"a timestamp(3), b varchar":                 {`{"a":"2024-01-02 03:04:05","b":"2024-01-02T03:04:05"}`, `{"b":"soon"}`},
		"a timestamp(6) with time zone, b varchar":  {`{"a":"2024-01-02T03:04:05.1234Z","b":"2024-01-02"}`},
		"a json, b json, c varchar, d array(json)":  {`{"a":1,"b":{},"c":null,"d":[1,"x"]}`, `{"a":"x"}`},
		"a row(b array(row(c boolean)), d varchar)": {`{"a":{"b":[]}}`, `{"a":{"b":[{"c":true}],"d":"x"}}`},
		"__value__ array(bigint)":                   {`[1]`, `[2,3]`},
		"":                                          {},
	} {
		if got := describe(Infer(payloadsOf(lines...))); got != want {
			t.Errorf("%q: got %s, want %s", lines, got, want)
		}
	}
}

func TestNamesThatAreData(t *testing.T) {
	var lines []string
	for i := range MaxColumns + 100 {
		lines = append(lines, fmt.Sprintf(`{"many":{"u%d":{"n":1}},"few":{"u%d":1},"k%d":1}`, i, i%50, i))
	}
	schema := Infer(payloadsOf(lines...))
	if got := fmt.Sprint(schema.columns[0].Type, "; ", schema.columns[1].Type); got != "map(varchar, row(n bigint)); map(varchar, bigint)" {
		t.Errorf("got %s", got)
	}
	if got := len(schema.root.members); got != MaxColumns {
		t.Errorf("got %d columns", got)
	}
}

func TestWidenAndAssume(t *testing.T) {
	schema := Infer(payloadsOf(`{"a":1,"n":null}`))
	if schema.Widen(payloadsOf(`{"a":2}`, `{"a":`)) != nil {
		t.Error("widened for nothing")
	}
	if got := describe(schema.Widen(payloadsOf(`{"a":1.5,"n":3,"b":true}`))); got != "a decimal(18,1), n bigint, b boolean" {
		t.Errorf("got %s", got)
	}
	assumed := schema.Assume([]string{"user", "id"}, types.Unknown)
	late := `{"User":{"ID":5}}`
	expectRows(t, assumed, []string{"user.id"}, `{"a":1}`, `null`, late, `null ! user.id is 5, but had no value when the query started`)
	if got := describe(assumed.Widen(payloadsOf(late))); got != "a bigint, n varchar, User row(ID bigint)" {
		t.Errorf("got %s", got)
	}
	if got := describe(schema); got != "a bigint, n varchar" {
		t.Errorf("the first schema changed to %s", got)
	}
}

func TestNarrowingOutlivesSaving(t *testing.T) {
	narrowed := func(s *Schema) (all []*Schema) {
		for range s.Inference(func(narrower *Schema) *catalog.Table { all = append(all, narrower); return nil }).Narrowed() {
		}
		return all
	}
	restore := func(saved []byte) *Schema {
		s, err := Restore(saved)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	mixed := Infer(payloadsOf(`{"v":1}`, `{"v":true}`, `{"v":false}`))
	for want, schemas := range map[string][]*Schema{
		"v boolean": append(narrowed(restore(mixed.Save())), restore(narrowed(mixed)[0].Save())),
		"v bigint":  narrowed(restore([]byte(`{"root":{"kinds":16,"members":[{"name":"v","kinds":6,"numbers":"1 0 false","text":true}]}}`))),
	} {
		if len(schemas) == 0 || slices.ContainsFunc(schemas, func(s *Schema) bool { return describe(s) != want }) {
			t.Errorf("not all of %d schemas are %s", len(schemas), want)
		}
	}
}
