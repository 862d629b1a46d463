package pipeline

import (
	"context"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

const fileConnector, pulsarConnector = "file", "pulsar"

// program is a definition made ready to run here.
type program struct {
	*Definition
	planned exec.FlowOptions
	layout  layout
	// sources has an entry for each scan, and outputs one for each write and then one for dead letters.
	sources []source
	outputs []*output
	// replayable says that the same input always makes the same state.
	replayable bool
}

// source is a scan, and the name of its hold if it has one.
type source struct {
	scan   *plan.Scan
	holder catalog.Holder
	hold   string
}

// layout says what a checkpoint's state means. Plans with equal State can read each other's.
type layout struct {
	// State has a line for each table and for each step that keeps or shapes state.
	State []string `json:"state"`
	// Filters are those before such steps. They may change, except under a journal, which has to pass them again.
	Filters []string `json:"filters,omitempty"`
	// Placed says that the plan was not made with exec.FlowOptions.FirstPlanning.
	Placed bool `json:"placed,omitempty"`
}

func compile(ctx context.Context, session *exec.Session, file exec.Source, dir string, options exec.FlowOptions) (*program, error) {
	definition, err := load(ctx, session, file, options)
	if err != nil {
		return nil, err
	}
	p := &program{Definition: definition, planned: options, replayable: definition.Settings.StateTTL == 0}
	p.layout.Placed = !options.FirstPlanning
	if err := p.survey(shareScans(p.Writes)); err != nil {
		return nil, err
	}
	for _, w := range p.Writes {
		if err := p.addOutput(w.Sink, w); err != nil {
			return nil, err
		}
	}
	connector, target := fileConnector, map[string]string{"path": filepath.Join(dir, deadLetterFile)}
	if topic := p.Settings.DeadLetterTopic; topic != "" {
		connector, target = pulsarConnector, map[string]string{"topic": topic}
	}
	dead, err := p.Sink(ctx, connector, target, catalog.SinkRequest{Columns: deadLetterColumns(), Create: true})
	if err != nil {
		return nil, err
	}
	return p, p.addOutput(dead, nil)
}

func (p *program) addOutput(sink catalog.Sink, w *exec.Write) error {
	o := &output{sink: sink, write: w, name: sink.Describe().Name}
	earlier := 0
	for _, other := range p.outputs {
		if other.name == o.name {
			earlier++
		}
	}
	isFile := w != nil && w.Connector == fileConnector
	if earlier > 0 && isFile {
		return invalidf("two writes of a pipeline cannot share the file %s", o.name).WithHint("join their queries with UNION ALL")
	}
	identity := o.name
	if isFile || w == nil && p.Settings.DeadLetterTopic == "" {
		// The path that leads to a state folder may change from run to run.
		identity = filepath.Base(o.name)
	}
	for n := 0; o.owner == "" || slices.ContainsFunc(p.outputs, func(other *output) bool { return other.owner == o.owner }); n++ {
		o.owner = fmt.Sprintf("%s-out-%08x", Subscription(p.Name), crc32.ChecksumIEEE([]byte(identity+"\x00"+strconv.Itoa(n))))
	}
	o.direct = w != nil && !isFile && p.Settings.Delivery == "at_least_once"
	p.outputs = append(p.outputs, o)
	return nil
}

func keepsState(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Scan, *plan.Values, *plan.Filter, *plan.Unnest, *plan.Union:
		return false
	case *plan.Project:
		return n.Remember
	}
	return true
}

// survey finds the sources and the layout, and refuses what cannot be resumed.
func (p *program) survey(standIns map[plan.Node]bool) error {
	var nodes []plan.Node
	feedsState := map[plan.Node]bool{}
	for _, w := range p.Writes {
		plan.Walk(w.Plan.Root, func(n plan.Node) {
			if !slices.Contains(nodes, n) {
				nodes = append(nodes, n)
			}
			if keepsState(n) {
				plan.Walk(n, func(below plan.Node) { feedsState[below] = true })
			}
		})
	}
	for _, n := range nodes {
		step, _, _ := strings.Cut(plan.Explain(&plan.Plan{Root: n}, nil), "\n")
		switch n := n.(type) {
		case *plan.Scan:
			if err := p.addSource(n); err != nil {
				return err
			}
			continue
		case *plan.Limit:
			if n.Live {
				return invalidf("a pipeline cannot have a LIMIT or OFFSET that counts the rows of a followed table")
			}
		case *plan.Filter:
			if feedsState[n] && !n.Updating {
				p.layout.Filters = append(p.layout.Filters, step)
				p.checkReplayable(n)
				continue
			}
		}
		// Leaves and unions fix the order of a checkpoint's parts.
		if shapes := len(n.Inputs()) != 1; standIns[n] || !feedsState[n] && !shapes {
			continue
		}
		p.checkReplayable(n)
		if keepsState(n) {
			step += "; over " + listInputs(n)
		}
		p.layout.State = append(p.layout.State, step)
	}
	if s := &p.Settings; len(feedsState) > 0 {
		p.layout.State = append(p.layout.State, fmt.Sprintf("changes %s; state_ttl %s; time_zone %s", s.Changes, s.StateTTL, s.TimeZone))
	}
	return nil
}

func listInputs(n plan.Node) string {
	var columns []string
	for _, input := range n.Inputs() {
		for _, c := range input.Columns() {
			columns = append(columns, strings.TrimSpace(c.Name+" "+c.Type.String()))
		}
	}
	return "(" + strings.Join(columns, ", ") + ")"
}

func (p *program) checkReplayable(n plan.Node) {
	switch n.(type) {
	case *plan.Sliding, *plan.LookupJoin:
		p.replayable = false
	}
	rel.MapExprs(n, func(x expr.Expr) expr.Expr {
		p.replayable = p.replayable && (x == nil || expr.IsDeterministic(x) && !expr.ReadsClock(x))
		return x
	})
}

func (p *program) addSource(scan *plan.Scan) error {
	if scan.Table.ReadOnce {
		return invalidf("a pipeline cannot read %s, which cannot be read again after a restart", scan.Table.Name)
	}
	s, step := source{scan: scan}, "Read "+scan.Table.Name
	if s.holder, _ = scan.Table.Source.(catalog.Holder); s.holder != nil {
		s.hold = Subscription(p.Name)
		for n := 2; slices.ContainsFunc(p.sources, func(other source) bool { return other.hold == s.hold && other.scan.Table.Name == scan.Table.Name }); n++ {
			s.hold = fmt.Sprintf("%s-scan-%d", Subscription(p.Name), n)
		}
	}
	if scan.EventTime.Set {
		step += "; time " + timeOf(scan)
	}
	if scan.Declared {
		step += "; final"
	}
	if scan.Latest {
		step += "; latest"
	}
	p.sources, p.layout.State = append(p.sources, s), append(p.layout.State, step)
	return nil
}

// types returns the inferred types of the tables.
func (p *program) types() map[string][]byte {
	saved := map[string][]byte{}
	for _, table := range p.Tables() {
		if table.SaveTypes != nil {
			saved[table.Name] = table.SaveTypes()
		}
	}
	return saved
}

// conflicts says why the program cannot go on from a checkpoint, or returns nothing if it can.
func (p *program) conflicts(m *manifest) (reasons []string) {
	for _, saved := range m.Outputs {
		if saved.Blocks > 0 && !slices.ContainsFunc(p.outputs, func(o *output) bool { return o.owner == saved.Owner }) {
			reasons = append(reasons, "rows for "+saved.Name+" are yet to be published; run the earlier version once more")
		}
	}
	if m.State.Name == "" {
		return reasons
	}
	if !slices.Equal(m.Layout.State, p.layout.State) {
		return append(reasons, difference(m.Layout.State, p.layout.State)...)
	}
	if m.Journal.Size > 0 && !slices.Equal(m.Layout.Filters, p.layout.Filters) {
		reasons = append(reasons, "a filter has changed since a run that did not stop cleanly; start and stop the earlier version once")
	}
	return reasons
}

func difference(old, now []string) (lines []string) {
	for _, line := range old {
		if !slices.Contains(now, line) {
			lines = append(lines, "was: "+line)
		}
	}
	for _, line := range now {
		if !slices.Contains(old, line) {
			lines = append(lines, "now: "+line)
		}
	}
	if lines == nil {
		return []string{"the steps have changed in number or order"}
	}
	return lines
}
