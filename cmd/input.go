package cmd

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/render"
)

// stdinPath names standard input where a file is expected.
const stdinPath = "-"

// input is the value of one -e or -f.
type input struct{ text, path string }

// statements reads the input and splits it. A read cannot be cancelled, so a signal leaves it behind.
func (in input) statements(ctx context.Context) (statements []exec.Source, _ error) {
	var source exec.Source
	done := make(chan error, 1)
	go func() {
		var err error
		source, err = in.read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		for _, piece := range syntax.Split(source.Text) {
			source.Span = piece.Span
			statements = append(statements, source)
		}
		return statements, err
	}
}

func (in input) read() (exec.Source, error) {
	switch in.path {
	case "":
		return exec.Source{Text: in.text}, nil
	case stdinPath:
		return exec.ReadScript(os.Stdin, "")
	default:
		return exec.ReadScriptFile(in.path)
	}
}

// inputFlag adds to a list that -e and -f share, so that they run in the order given.
type inputFlag struct {
	inputs *[]input
	isFile bool
}

func (*inputFlag) String() string { return "" }
func (*inputFlag) Type() string   { return "string" }

func (f *inputFlag) Set(value string) error {
	switch {
	case !f.isFile:
		*f.inputs = append(*f.inputs, input{text: value})
	case value == "":
		return usagef("the path is empty")
	default:
		*f.inputs = append(*f.inputs, input{path: value})
	}
	return nil
}

// scriptOptions are the flags of the commands that take statements.
type scriptOptions struct {
	inputs []input
	format string
	follow bool
}

func (s *scriptOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.VarP(&inputFlag{inputs: &s.inputs}, "execute", "e", "the statements in this `SQL` (repeatable)")
	flags.VarP(&inputFlag{inputs: &s.inputs, isFile: true}, "file", "f", "the statements in `FILE`, or - for standard input (repeatable)")
	flags.StringVarP(&s.format, "output-format", "o", "", "`FORMAT`: table, vertical, jsonl, csv or tsv (default: table on a terminal, else jsonl)")
	flags.BoolVar(&s.follow, "follow", false, "have the last statement go on into live messages")
	completeFlag(cmd, "output-format", render.Formats)
}

// outputFormat returns the format that was asked for, or else a default.
func (s *scriptOptions) outputFormat(otherwise render.Format) (render.Format, error) {
	if s.format == "" {
		return otherwise, nil
	}
	return render.ParseFormat(s.format)
}

func (s *scriptOptions) readsStdin() bool {
	return len(s.inputs) == 0 || slices.Contains(s.inputs, input{path: stdinPath})
}

// statements reads all the inputs, or standard input if there are none, and splits them.
func (s *scriptOptions) statements(ctx context.Context) ([]exec.Source, error) {
	inputs := s.inputs
	if len(inputs) == 0 {
		inputs = []input{{path: stdinPath}}
	}
	var all []exec.Source
	for _, in := range inputs {
		statements, err := in.statements(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, statements...)
	}
	return all, nil
}

// openScript reads the statements and opens the session that they are for.
func (a *app) openScript(ctx context.Context, script *scriptOptions) (*exec.Session, []exec.Source, error) {
	statements, err := script.statements(ctx)
	if err != nil {
		return nil, nil, err
	}
	var data io.Reader
	if !script.readsStdin() {
		data = os.Stdin
	}
	config, err := a.connect(data)
	if err != nil {
		return nil, nil, err
	}
	session, err := a.openSession(ctx, config)
	return session, statements, err
}
