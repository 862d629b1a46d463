// Package cmd is the command line: its commands, its configuration, and the wiring of connectors into a session.
// Each command has a file, and a method of app that builds it.
package cmd

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/repl/tty"
)

// version is set by the release build.
var version string

// app is one run of the program.
type app struct {
	options options
	signals *signals
	// cleanups run when the command has ended, the last first.
	cleanups []func()
	// incomplete is whether some input was undecodable, late or lost.
	incomplete bool
}

// Execute runs the command that args name, and returns the exit status. A signal ends it in good order.
func Execute(args []string, received <-chan os.Signal) int {
	exec.DelayFirstCollection()
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	a := &app{signals: watchSignals(ctx, received, cancel)}
	root := a.rootCommand()
	root.SetArgs(args)
	return a.exitStatus(ctx, a.execute(ctx, root))
}

// Commands returns the commands and their flags, to document them.
func Commands() *cobra.Command { return new(app).rootCommand() }

func (a *app) execute(ctx context.Context, root *cobra.Command) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = usererr.Internal(recovered)
		}
	}()
	defer func() {
		for i := len(a.cleanups) - 1; i >= 0; i-- {
			a.cleanups[i]()
		}
	}()
	return root.ExecuteContext(ctx)
}

func (a *app) rootCommand() *cobra.Command {
	var script scriptOptions
	root := &cobra.Command{
		Use:   "pulsq",
		Short: "A streaming SQL shell for Apache Pulsar",
		Long: `pulsq makes every Apache Pulsar topic a SQL table. It reads a topic's history and goes on into live messages.

With no statements it opens a prompt, on the demo catalog if no cluster is set. With -e, -f or SQL on
standard input it runs the statements in order, on a snapshot of the data, and stops at the first failure.

Every flag can also be set as a variable, such as PULSQ_ADMIN_URL for --admin-url, or in a profile.

Exit status: 0 done; 1 failed while running; 2 bad usage or invalid SQL; 3 finished, but some input was
undecodable, late or removed by retention; 130 interrupted; 143 terminated.`,
		Example: `  pulsq
  pulsq --url pulsar://localhost:6650 --admin-url http://localhost:8080
  pulsq -e "SELECT * FROM demo.shop.purchases LIMIT 5"
  pulsq -e "SELECT * FROM 'events.jsonl' WHERE level = :level" --param level=error -o csv`,
		Version:           buildVersion(),
		Args:              noArguments,
		SilenceErrors:     true,
		SilenceUsage:      true,
		ValidArgsFunction: cobra.NoFileCompletions,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.configure(cmd) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(script.inputs) == 0 && tty.IsTerminal(os.Stdin) {
				return a.prompt(cmd.Context(), &script)
			}
			return a.runScript(cmd.Context(), &script)
		},
	}
	root.SetVersionTemplate("pulsq {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	a.options.register(root)
	script.register(root)
	root.Flags().StringVar(&a.options.historyFile, "history-file", "", "keep the prompt's history in `FILE` (default: history, in pulsq's configuration folder)")
	root.AddCommand(a.checkCommand(), a.pipelineCommand(), a.serveCommand())
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return strings.Trim(info.Main.Version, "()")
	}
	return version
}

// usagef reports bad usage.
func usagef(format string, args ...any) *usererr.Error {
	return usererr.Invalidf(usererr.Span{}, format, args...)
}

// noArguments refuses arguments. It repeats only a plain word, because a stray argument may be part of a credential.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	err := usagef("%s takes no arguments", cmd.CommandPath())
	if len(names) > 0 && len(args[0]) <= 16 && !strings.ContainsFunc(args[0], func(r rune) bool { return !unicode.IsLetter(r) }) {
		err = usagef("there is no command %q", args[0])
	}
	return err.WithHint("give SQL with -e or a file with -f; see %s --help", cmd.CommandPath()).Suggest(args[0], names)
}

func flagError(cmd *cobra.Command, err error) error {
	message, _, _ := strings.Cut(err.Error(), " in -") // the rest repeats the argument, value and all
	usage := usagef("%s", message).WithHint("see %s --help", cmd.CommandPath())
	if name, unknown := strings.CutPrefix(message, "unknown flag: "); unknown {
		return usage.Suggest(name, flagNames(cmd.Flags(), "--"))
	}
	return usage
}

// printToStderr writes lines of diagnosis. Only rows go to standard output.
func printToStderr(lines []string) { fmt.Fprintln(os.Stderr, strings.Join(lines, "\n")) }

// notify shows a notice on standard error.
func notify(notice catalog.Notice) {
	printToStderr(tty.DisplayOf(os.Stderr).Notice(notice.Message, notice.DataLost))
}
