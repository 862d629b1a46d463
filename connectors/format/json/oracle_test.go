package json

import (
	"bytes"
	stdjson "encoding/json"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/types"
)

var oracleSeeds = []string{
	`{"a":-10.5,"b":"` + strings.Repeat("long ", 25) + `","c":{"d":0,"e":false},"f":true}`,
	`{"a":null,"b":null,"c":{"d":null,"e":null},"f":null}`,
	`{"a":1,"b":"text","c":{"d":-1.5e+3,"e":[true,false,null]},"f":[{"g":{}},[]]}`,
	`{ "b" : "\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00 é and then enough text to fill several blocks of the scanner" , "a" : 0.25E-2 }`,
	`{"c":{"e":[],"d":0},"a name that is longer than the longest literal, twice over, and then some":123456789012345678901234567890123456,"a":-0}`,
	`{"f":[[],{"k":[{}]}],"b":"` + strings.Repeat("long and plain ", 12) + `","a":"` + strings.Repeat("x", 40) + `"}`,
	"{\n\t\"c\": null,\r\n\t\"z\": {\"k\": {\"k\": [1, 2]}}\n}\n",
}

// oracle checks a decoder, which goes on learning, against jsontext and encoding/json.
type oracle struct{ table *testTable }

func newOracle(t testing.TB) oracle {
	schema := Infer(payloadsOf(`{"a":1,"b":1,"c":{"d":1,"e":1}}`, `{"a":"","b":"","c":{"d":"","e":""}}`))
	o := oracle{newTestTable(t, schema, "a", "b", "c.d", catalog.ColRecord)}
	o.table.decode(payloadsOf(oracleSeeds...))
	return o
}

func parse(text []byte) (value any) {
	decoder := stdjson.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	return value
}

// check decodes the texts together: each twice where it lies, and once with no capacity to spare.
func (o oracle) check(t testing.TB, texts ...string) {
	payloads := payloadsOf(slices.Concat(texts, texts)...)
	for _, text := range texts {
		payloads = append(payloads, slices.Clip([]byte(text)))
	}
	rows := o.table.decode(payloads).Rows
	for i, payload := range payloads {
		text := string(payload)
		valid := jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		if _, err := Check(payload); (err == nil) != valid && strings.Count(text, "[")+strings.Count(text, "{") < MaxDepth {
			t.Fatalf("%q: Check says %v", text, err)
		}
		object, isObject := parse(payload).(map[string]any)
		if readable := valid && isObject; rows.Cols[3].IsNull(i) == readable {
			t.Fatalf("%q: readable is %v, but not for the decoder", text, readable)
		} else if !readable {
			continue
		}
		if !utf8.ValidString(text) {
			if record := jsontext.Value(rows.Cols[3].Strs[i]); !record.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) || !utf8.Valid(record) {
				t.Fatalf("%q: what is left of the record is %q", text, record)
			}
			continue
		}
		nested, _ := object["c"].(map[string]any)
		record := map[string]any{"a": nil, "b": nil, "c": nil}
		for name, value := range object {
			record[name] = value
		}
		for c, want := range []any{object["a"], object["b"], nested["d"], record} {
			got := AppendValue(nil, rows.Cols[c], i)
			if !reflect.DeepEqual(parse(got), want) || !bytes.Equal(got, appendCompact(nil, got)) {
				t.Fatalf("%q: column %d is %s, want %v", text, c, got, want)
			}
		}
	}
}

func TestDamagedPayloads(t *testing.T) {
	onBothPaths(t, func(t *testing.T) {
		const alphabet = "{}[]\",:\\ \n-+.eE019tfnulra/u\x00\x1f\x7f\xc3\xa9"
		o, random := newOracle(t), rand.New(rand.NewPCG(1, 2))
		for round := range 400 {
			if round%10 == 0 {
				o = newOracle(t)
			}
			// The seed goes first and last, so that the others march with it up to their damage.
			texts := []string{oracleSeeds[random.IntN(len(oracleSeeds))]}
			for range 20 {
				text := []byte(texts[0])
				for range 1 + random.IntN(2) {
					at := random.IntN(len(text))
					text = slices.Replace(text, at, at+random.IntN(2), []byte{alphabet[random.IntN(len(alphabet))]}[:random.IntN(2)]...)
				}
				texts = append(texts, string(text))
			}
			o.check(t, append(texts, texts[0])...)
		}
		for _, seed := range oracleSeeds {
			for end := 1; end <= len(seed); end++ {
				o.check(t, seed[:end])
			}
		}
	})
}

func TestEveryEditOfARowAmongItsLike(t *testing.T) {
	for _, seed := range []string{oracleSeeds[0], oracleSeeds[1], `{"b":"short","z":{"name":[12,"` + strings.Repeat("x", 33) + `"]},"a":0}`} {
		for at := range seed {
			texts := []string{seed, seed[:at] + seed[at+1:]}
			for _, c := range []byte("\"\\\n,-.0e}\xff") {
				texts = append(texts, seed[:at]+string([]byte{c})+seed[at:], seed[:at]+string([]byte{c})+seed[at+1:])
			}
			o := newOracle(t)
			o.check(t, seed)
			o.check(t, append(texts, seed)...)
		}
	}
}

func TestAutomatonLearns(t *testing.T) {
	if !hasVectors {
		return
	}
	a := newAutomaton(newField("", types.Row(types.Field{Name: "a", Type: types.JSON}), func(string) bool { return false }))
	for _, seed := range oracleSeeds {
		payloads := payloadsOf(strings.Replace(seed, "123456789012345678901234567890123456", "1", 1))
		a.learn(payloads[0])
		if refused, _ := a.run(payloads, make([]span, 1), 1); refused != 0 {
			t.Errorf("did not learn %s", seed)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	for _, seed := range oracleSeeds {
		f.Add(seed)
	}
	f.Add(`{"a":1,"z":2}|{"b":1,"a":2}|{"c":3}|{"d":[4]}|{"e":"5"}|{"f":6.5,"a":1}|{}`)
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || len(text) > MaxDepth {
			return
		}
		onBothPaths(t, func(t *testing.T) {
			newOracle(t).check(t, strings.FieldsFunc(text, func(c rune) bool { return c == '|' })...)
			checkLines(t, []byte(text))
		})
		// Columns inferred from a payload must hold it.
		payloads := payloadsOf(text)
		schema := Infer(payloads)
		for _, c := range schema.Columns() {
			if _, err := Check(payloads[0]); err != nil || !utf8.ValidString(text) || strings.Contains(c.Name, ".") {
				continue
			}
			for _, reject := range newTestTable(t, schema, c.Name).decode(payloads).Rejects {
				if !strings.HasSuffix(reject.Reason, "as double") {
					t.Fatalf("%q: %s", text, reject.Reason)
				}
			}
		}
	})
}

func FuzzAppendString(f *testing.F) {
	f.Add("plain, \"quoted\" \\ \n\r\t\x00\x1f\x7f é 😀 and a tail")
	f.Fuzz(func(t *testing.T, text string) {
		if got := AppendString(nil, text); utf8.ValidString(text) && parse(got) != text {
			t.Fatalf("%q became %s", text, got)
		}
	})
}

func TestMembersInAnyOrder(t *testing.T) {
	members := strings.Fields(`"a":1 "b":"x" "c":{"d":2} "first":true "second":null "third":[1] "thirteenth":0.5 "":{}`)
	o, random := newOracle(t), rand.New(rand.NewPCG(1, 2))
	for range 40 {
		var texts []string
		for range 50 {
			random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
			texts = append(texts, "{"+strings.Join(members[:random.IntN(len(members))], ",")+"}")
		}
		o.check(t, texts...)
	}
}

func TestEveryEditOfARowInAnyOrder(t *testing.T) {
	members := strings.Fields(`"a":-12 "b":"x" "c":null "d":true "e":0.5 "f":"` + strings.Repeat("long", 30) + `"`)
	o, random := newOracle(t), rand.New(rand.NewPCG(1, 2))
	shuffled := func() string {
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		return "{" + strings.Join(members, ",") + "}"
	}
	for range 50 {
		o.check(t, shuffled())
	}
	for _, edit := range []string{"", `"`, `\`, "\n", ",", "-", ".", "0", "e", "}", "\xff", "null"} {
		var texts []string
		for range 500 {
			text := shuffled()
			at := random.IntN(len(text))
			texts = append(texts, text[:at]+edit+text[at+random.IntN(2):])
		}
		o.check(t, texts...)
	}
}

func TestRowsMarchPastNulls(t *testing.T) {
	if !hasVectors {
		return
	}
	a := newAutomaton(newField("", types.Row(types.Field{Name: "a", Type: types.JSON}), func(string) bool { return false }))
	none, some := `{"a":null,"b":null,"c":null,"d":null}`, `{"a":1,"b":"x","c":true,"d":"`+strings.Repeat("long", 10)+`"}`
	payloads, lanes, spans := payloadsOf(none, some, none, some), make([]lane, 4), make([]span, 4)
	a.learn(payloads[1])
	if enter(lanes, payloads, spans, 1); march(a.start, lanes) != 0 {
		t.Error("no row should be left")
	}
	runtime.KeepAlive(payloads)
	runtime.KeepAlive(spans)
}

func TestLikeRowsMarchPastABranch(t *testing.T) {
	if !hasVectors {
		return
	}
	a := newAutomaton(newField("", types.Row(types.Field{Name: "a", Type: types.JSON}), func(string) bool { return false }))
	for _, payload := range payloadsOf(`{"v":1}`, `{"w":1}`, `{"x":1}`, `{"y":1}`, `{"z":1}`, oracleSeeds[0]) {
		a.learn(payload)
	}
	payloads, lanes, spans := payloadsOf(oracleSeeds[0], `{"x":1}`, oracleSeeds[0]), make([]lane, 3), make([]span, 3)
	if enter(lanes, payloads, spans, 1); a.start.action != branch || march(a.start, lanes) != 1 {
		t.Error("the odd row should be the only one left")
	}
	runtime.KeepAlive(payloads)
	runtime.KeepAlive(spans)
}
