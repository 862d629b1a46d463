package render

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/secret"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Verdict is what checking a statement found. Its JSON form is for editors and CI.
type Verdict struct {
	Valid bool   `json:"valid"`
	File  string `json:"file,omitempty"`
	// Line is where the statement starts.
	Line     int             `json:"line"`
	Columns  []verdictColumn `json:"columns"`
	Follows  bool            `json:"follows"`
	Updating bool            `json:"updating"`
	Key      []string        `json:"key,omitempty"`
	State    []verdictState  `json:"state"`
	// Exceptions are the reasons why the followed result may differ from a snapshot.
	Exceptions []string      `json:"exceptions,omitempty"`
	Notes      []string      `json:"notes,omitempty"`
	Sink       *verdictSink  `json:"sink,omitempty"`
	Error      *verdictError `json:"error,omitempty"`
}

type verdictSink struct {
	Name    string   `json:"name"`
	Exists  bool     `json:"exists"`
	Format  string   `json:"format,omitempty"`
	Schema  string   `json:"schema,omitempty"`
	Changes []string `json:"changes,omitempty"`
}

type verdictColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type verdictState struct {
	What    string `json:"what"`
	Bounded bool   `json:"bounded"`
	Hint    string `json:"hint,omitempty"`
}

// verdictError counts lines and columns from 1. The end is just past the place.
type verdictError struct {
	Message   string `json:"message"`
	Hint      string `json:"hint,omitempty"`
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Column    int    `json:"column,omitempty"`
	EndLine   int    `json:"end_line,omitempty"`
	EndColumn int    `json:"end_column,omitempty"`
}

// NewVerdict describes the outcome of preparing a statement.
func NewVerdict(source exec.Source, statement *exec.Statement, err error) *Verdict {
	v := &Verdict{
		Valid: err == nil, File: source.File, Line: strings.Count(source.Text[:source.Span.Start], "\n") + 1,
		Columns: []verdictColumn{}, State: []verdictState{},
	}
	if err != nil {
		e := usererr.From(err)
		v.Error = &verdictError{Message: Message(e), Hint: secret.Mask(e.Hint), File: e.File}
		v.Error.Line, v.Error.Column = e.Position()
		e.Span.Start = e.Span.End
		v.Error.EndLine, v.Error.EndColumn = e.Position()
		return v
	}
	result := statement.Result
	if write := statement.Write; write != nil {
		result, v.Sink = write.Result(), new(verdictSink(write.Sink.Describe()))
	}
	v.Follows, v.Updating, v.Exceptions, v.Notes = result.Follows, result.Updating, statement.Exceptions, statement.Notes
	for _, c := range result.Columns {
		v.Columns = append(v.Columns, verdictColumn{c.Name, c.Type.String()})
	}
	for _, c := range result.Key {
		v.Key = append(v.Key, result.Columns[c].Name)
	}
	for _, state := range statement.State {
		v.State = append(v.State, verdictState(state))
	}
	return v
}

// JSON returns the verdict as one line of JSON.
func (v *Verdict) JSON() string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // every field can be encoded
	return line.String()
}

// Text returns the verdict on a valid statement, for a person.
func (v *Verdict) Text(d Display) string {
	place := fmt.Sprint("line ", v.Line)
	if v.File != "" {
		place = fmt.Sprint(Escape(v.File), ":", v.Line)
	}
	text := []string{place + ": " + d.Paint(Good, "ok")}
	section := func(label string, lines ...string) {
		for _, line := range lines {
			text = append(text, "  "+d.Paint(Bold, Pad(label, len("columns")))+"  "+Escape(line))
			label = ""
		}
	}
	nameWidth := 0
	for _, c := range v.Columns {
		nameWidth = max(nameWidth, Width(c.Name))
	}
	var columns, kept []string
	for _, c := range v.Columns {
		columns = append(columns, Pad(c.Name, nameWidth)+"  "+c.Type)
	}
	for _, state := range v.State {
		kept = append(kept, state.String())
	}
	section("columns", columns...)
	if len(columns) > 0 || v.Follows {
		section("result", v.Behaviour())
		if kept == nil {
			kept = []string{"none"}
		}
	}
	section("state", kept...)
	if sink := v.Sink; sink != nil {
		section("writes", append([]string{strings.TrimSuffix(sink.Name+" as "+sink.Format, " as ")}, sink.Changes...)...)
		if sink.Schema != "" {
			section("schema", sink.Schema)
		}
	}
	section("varies", v.Exceptions...)
	section("note", v.Notes...)
	return strings.Join(text, "\n") + "\n"
}

// Behaviour says whether the result is followed, and whether it updates.
func (v *Verdict) Behaviour() string {
	switch {
	case !v.Follows:
		return "snapshot; does not update"
	case !v.Updating:
		return "followed; append-only"
	case len(v.Key) > 0:
		return "followed; updates by " + strings.Join(v.Key, ", ")
	default:
		return "followed; updates"
	}
}

// StateText describes something that a query keeps.
func StateText(state exec.State) string { return verdictState(state).String() }

func (s verdictState) String() string {
	text := s.What + ": grows without bound"
	if s.Bounded {
		text = s.What + ": bounded"
	}
	if s.Hint != "" {
		text += " (" + s.Hint + ")"
	}
	return text
}
