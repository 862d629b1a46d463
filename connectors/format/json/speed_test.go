package json

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/catalog"
)

func BenchmarkDecode(b *testing.B) {
	for _, shape := range []string{"plain", "spaced", "nulls", "shuffled"} {
		random := rand.New(rand.NewPCG(1, 2))
		var data []byte
		const rows = 8000
		for i := range rows {
			members := strings.Split(fmt.Sprintf(`"id":%d|"at":"2024-01-02T03:04:%02d.123Z"|"customer":"customer-%d"|"product":%d|"total":%d.%02d|"paid":%v|"status":"shipped"|"country":"DE"|"url":"https://shop.example/products/%d?from=search"|"note":"%s"`,
				i, i%60, random.IntN(1e6), random.IntN(1e4), random.IntN(200), random.IntN(100), random.IntN(2) == 0, random.IntN(1e4), strings.Repeat("x", 20+random.IntN(30))), "|")
			if shape == "shuffled" {
				random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
			}
			for m, member := range members {
				if name, _, _ := strings.Cut(member, ":"); shape == "nulls" && random.IntN(10) == 0 {
					members[m] = name + ":null"
				}
			}
			line := "{" + strings.Join(members, ",") + "}\n"
			if shape == "spaced" {
				line = strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(line)
			}
			data = append(data, line...)
		}
		schema := Infer(slices.Collect(Lines(data)))
		for _, columns := range []string{"total", "at", catalog.ColRecord, "id at customer product total paid status country url note"} {
			b.Run(shape+"/"+columns[:2], func(b *testing.B) {
				table := newTestTable(b, schema, strings.Fields(columns)...)
				var payloads [][]byte
				for b.Loop() {
					payloads = slices.AppendSeq(payloads[:0], Lines(data))
					table.decode(payloads)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
			})
		}
	}
}
