package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/render"
	"github.com/pulsq/pulsq/repl/tty"
	"github.com/pulsq/pulsq/repl/watch"
)

// runScript runs statements in order, and stops at the first that fails.
func (a *app) runScript(ctx context.Context, script *scriptOptions) error {
	format := render.FormatJSONL
	if tty.IsTerminal(os.Stdout) {
		format = render.FormatTable
	}
	format, err := script.outputFormat(format)
	if err != nil {
		return err
	}
	session, statements, err := a.openScript(ctx, script)
	if err != nil {
		return err
	}
	widenPipe(os.Stdin)
	widenPipe(os.Stdout)
	redraws := format.Tabular() && tty.IsCapable(os.Stdout)
	for i, source := range statements {
		statement, err := session.Prepare(ctx, source, exec.Options{
			Follow: script.follow && i == len(statements)-1, KeepFields: format == render.FormatJSONL, Untyped: !format.Tabular(), Progressive: redraws,
			Revisable: format.Tabular(), Notify: notify,
		})
		if err != nil {
			return err
		}
		for _, note := range statement.Notes {
			notify(catalog.Notice{Message: note})
		}
		run := writeResult
		if redraws && statement.Result.Updating {
			run = showLiveTable
		}
		summary, err := run(ctx, statement, format)
		if errors.Is(err, errReaderLeft) {
			continue // The writes after it must not depend on how much of it was read.
		}
		if summary.Tag != "" && !statement.Defines {
			printToStderr([]string{render.Escape(summary.Confirmation())})
		}
		if a.incomplete = a.incomplete || summary.Incomplete; err != nil {
			return err
		}
	}
	return nil
}

// showLiveTable redraws an updating result in place.
func showLiveTable(ctx context.Context, statement *exec.Statement, format render.Format) (exec.Summary, error) {
	terminal, err := tty.Open(nil, os.Stdout)
	if err != nil {
		return exec.Summary{}, err
	}
	defer terminal.Close()
	outcome := watch.New(terminal, nil).Run(ctx, statement, watch.Options{Orientation: format.Orientation()})
	return outcome.Summary, outcome.Err
}

// writeResult writes a statement's rows to standard output.
func writeResult(ctx context.Context, statement *exec.Statement, format render.Format) (exec.Summary, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if len(statement.Result.Columns) > 0 {
		onReaderLeaving(ctx, os.Stdout, func() { cancel(errReaderLeft) })
	}
	progress := watch.StartProgress(statement, os.Stdout, os.Stderr)
	defer progress.Stop()
	var rows io.Writer = standardOutput{progress}
	if !format.Tabular() && tty.IsTerminal(os.Stdout) {
		rows = render.EscapingWriter{To: rows}
	}
	output := render.NewOutput(rows, format, tty.DisplayOf(os.Stdout), progress.Notify)
	summary, err := statement.Run(ctx, output)
	if closed := output.Close(); err == nil {
		err = closed
	}
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errReaderLeft) {
		err = errReaderLeft
	}
	return summary, err
}

// standardOutput tells a reader that has left from a failure to write.
type standardOutput struct{ to io.Writer }

func (s standardOutput) Write(rows []byte) (int, error) {
	n, err := s.to.Write(rows)
	switch {
	case err == nil:
		return n, nil
	case isBrokenPipe(err):
		return n, errReaderLeft
	default:
		return n, fmt.Errorf("cannot write the result: %w", err)
	}
}
