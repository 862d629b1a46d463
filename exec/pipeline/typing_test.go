package pipeline

import (
	"strings"
	"testing"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/file"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/exectest"
	"github.com/pulsq/pulsq/internal/types"
)

func TestAPipelineKeepsTheTypesThatItsStateHas(t *testing.T) {
	f := newFolder(t, "SET TIME ZONE 'Asia/Tokyo'; INSERT INTO 'out.jsonl' SELECT DISTINCT * FROM memory.default.t")
	topics := exectest.NewTopics()
	topics.Create("t", 1, []catalog.Column{{Name: "a", Type: types.Array(types.Instant(3))}})
	session := exec.NewSession(exec.Config{
		Catalogs: map[string]catalog.Catalog{"memory": topics}, Connectors: map[string]catalog.Connector{"file": file.New(nil)},
	})
	source, err := exec.ReadScriptFile("p.sql")
	f.must(err)
	for _, c := range []struct {
		checkpoint manifest
		want       string
	}{
		{manifest{}, "array(timestamp(3) with time zone)"},
		{manifest{State: part{Name: "state"}, Typing: currentTyping}, "array(timestamp(3) with time zone)"},
		{manifest{State: part{Name: "state"}}, "array(timestamp(3))"},
	} {
		p, err := compile(t.Context(), session, source, ".", exec.FlowOptions{FirstTyping: c.checkpoint.hasFirstTyping()})
		f.must(err)
		state, written := strings.Join(p.layout.State, "\n"), p.Writes[0].Plan.Outputs[0].Type.String()
		if !strings.Contains(state, "a "+c.want) || written != c.want {
			t.Errorf("after %+v it writes %s and keeps\n%s\nwant %s", c.checkpoint, written, state, c.want)
		}
	}
}
