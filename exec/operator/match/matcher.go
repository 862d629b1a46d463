package match

import (
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// maxBacktracks is how often the search for one match may go back, besides a few times for each row.
	maxBacktracks = 10_000_000
	// maxRemembered is the most choices of a program for which failures are remembered.
	maxRemembered = 32
	// cancelSteps is how many steps are taken between looks at the context.
	cancelSteps = 1 << 16
)

type outcome uint8

const (
	failed outcome = iota
	matched
	undecided // only later rows or a later watermark can tell
)

// matcher finds the preferred match from a row, by backtracking.
type matcher struct {
	attempt
	env     *operator.Env
	program *program
	defines []definition
	// local says that every definition is local, so a step that has failed at a row would fail there again.
	local bool
	// visits has, for each row and choice, the last round that tried it.
	visits  []uint32
	round   uint32
	forks   []fork
	steps   int
	scratch []int32
	// at is the step at which the search stopped, and passed the watermark.
	at     int
	passed int64
}

type definition struct {
	*reading
	local bool
	// holds has the answer for each row, or is empty if it must be worked out on trial.
	holds []bool
}

// fork is a choice to come back to: a step, and how many rows were mapped.
type fork struct{ step, mapped int }

func newMatcher(env *operator.Env, node *plan.Match) (m *matcher, err error) {
	m = &matcher{attempt: attempt{node: node, rows: vec.NewBatch(plan.Types(node.In[0]))}, env: env}
	if m.program, err = compile(node.Pattern); err != nil {
		return nil, err
	}
	m.defines, m.local = make([]definition, len(node.Variables)), m.program.choices <= maxRemembered
	for v, variable := range node.Variables {
		if d := &m.defines[v]; variable.Define != nil {
			if d.reading, err = newReading(env, &m.attempt, variable.Define); err != nil {
				return nil, err
			}
			d.local = d.isLocal(v)
			m.local = m.local && d.local
		}
	}
	return m, nil
}

// prepare readies the matcher for the rows from first on, which have just been loaded.
func (m *matcher) prepare(first int) {
	m.scratch = state.Sized(m.scratch, m.rows.Len-first)
	for v := range m.defines {
		d := &m.defines[v]
		if d.holds = d.holds[:min(first, len(d.holds))]; !d.local || len(d.holds) < first {
			continue
		}
		chosen, err := d.selectAll(m.rows, first, m.scratch)
		if err != nil {
			// It may come from a row that is never tried, so it is left for the trial.
			d.holds = d.holds[:0]
			continue
		}
		d.holds = state.Grown(d.holds, m.rows.Len)
		for _, row := range chosen {
			d.holds[first+int(row)] = true
		}
	}
	if first == 0 {
		m.round, m.visits = 1, m.visits[:0]
	}
	if m.local {
		m.visits = state.Grown(m.visits, (m.rows.Len+1)*m.program.choices)
	}
}

// deadline returns the time that no row of a match from start can reach.
func (m *matcher) deadline() int64 {
	if m.node.Within <= 0 {
		return operator.EndOfTime
	}
	return operator.Later(m.time(m.start), m.node.Within)
}

func (m *matcher) time(row int) int64 {
	term := m.node.Order[0]
	if time := m.rows.Cols[term.Column].Ints[row]; !term.Descending {
		return time
	}
	return -m.rows.Cols[term.Column].Ints[row]
}

// begin sets up a search from a row.
func (m *matcher) begin(start int) {
	m.start = 0
	m.truncate(0)
	m.start, m.at, m.forks = start, 0, m.forks[:0]
}

// search looks for a match. If it finds one, that is left mapped. If it is undecided, it can be called again.
func (m *matcher) search() (result outcome, err error) {
	m.starved = false
	if result, err = m.run(); result != failed || m.node.Within > 0 {
		m.round++
	}
	return result, err
}

func (m *matcher) run() (outcome, error) {
	budget := maxBacktracks + m.program.choices*m.rows.Len
	for at := m.at; ; {
		if m.steps++; m.steps%cancelSteps == 0 && m.env.Context.Err() != nil {
			return failed, m.env.Context.Err()
		}
		s, goesOn := &m.program.steps[at], true
		switch s.kind {
		case accept:
			return matched, nil
		case jump:
		case choose:
			if goesOn = m.firstVisit(s.choice); goesOn {
				m.forks = append(m.forks, fork{s.otherwise, len(m.labels)})
			}
		case take:
			var err error
			mapped := len(m.labels)
			if goesOn, err = m.try(s.variable); err != nil || m.starved {
				m.at = at
				m.truncate(mapped)
				return undecided, err
			}
		}
		if at = s.next; goesOn {
			continue
		}
		if len(m.forks) == 0 {
			return failed, nil
		}
		if budget--; budget < 0 {
			return failed, usererr.Failedf("the pattern has too many ways to match: gave up after %d", maxBacktracks).
				WithHint("add WITHIN, or make the variables of neighbouring quantifiers exclude each other")
		}
		last := m.forks[len(m.forks)-1]
		at, m.forks = last.step, m.forks[:len(m.forks)-1]
		m.truncate(last.mapped)
	}
}

func (m *matcher) firstVisit(choice int) bool {
	if !m.local {
		return true
	}
	visit := &m.visits[m.end()*m.program.choices+choice]
	first := *visit != m.round
	*visit = m.round
	return first
}

// try maps the next row to a variable, and reports whether it fits there.
func (m *matcher) try(variable int) (bool, error) {
	row, d := m.end(), &m.defines[variable]
	switch {
	case row == m.rows.Len:
		m.starved = m.open && m.passed < m.deadline()
		return false, nil
	case m.node.Within > 0 && m.time(row) >= m.deadline(), len(d.holds) > 0 && !d.holds[row]:
		return false, nil
	}
	if m.push(variable); d.reading == nil || len(d.holds) > 0 {
		return true, nil
	}
	d.values.Reset()
	if err := d.add(&m.attempt, row+1); err != nil || m.starved {
		return false, err
	}
	chosen, err := d.evaluator.Select(d.values)
	return len(chosen) > 0, err
}

// resume returns the row from which to search after the match that is mapped.
func (m *matcher) resume(skipTo *subset) (int, error) {
	switch skip := m.node.Skip; {
	case len(m.labels) == 0 || skip == plan.SkipToNextRow:
		return m.start + 1, nil
	case skip == plan.SkipPastLastRow:
		return m.end(), nil
	case len(skipTo.rows) == 0:
		return 0, usererr.Failedf("AFTER MATCH SKIP names a variable that has no row in the match")
	}
	row := skipTo.rows[0]
	if m.node.Skip == plan.SkipToLast {
		row = skipTo.rows[len(skipTo.rows)-1]
	}
	if row == m.start {
		return 0, usererr.Failedf("AFTER MATCH SKIP cannot go back to the first row of the match")
	}
	return row, nil
}
