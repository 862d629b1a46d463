package cmd

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/pipeline"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/render"
	"github.com/pulsq/pulsq/repl/tty"
)

func (a *app) pipelineCommand() *cobra.Command {
	parent := &cobra.Command{
		Use:   "pipeline",
		Short: "Run and manage pipelines: SQL files that keep writing",
		Long: `A pipeline is a SQL file of definitions and settings followed by INSERT INTO or CREATE TABLE … AS statements.
It follows its sources, and gives each result to its sink exactly once across restarts. PATH is such a file, or a
folder of them. A pipeline is named after its file.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	options := &pipeline.Options{}
	parent.PersistentFlags().StringVar(&options.State, "state", "", "keep checkpoints in `DIR` (default: .pulsq, beside the file)")
	parent.AddCommand(a.runCommand(options), a.planCommand(options), a.statusCommand(options), a.dropCommand(options), a.deployCommand(options))
	return parent
}

func onePath(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usagef("%s takes one PATH: a SQL file, or a folder of them", cmd.CommandPath())
	}
	return nil
}

// pipelineSession returns the session that pipelines start from, and gives options a log: text for a terminal, else JSON.
func (a *app) pipelineSession(ctx context.Context, options *pipeline.Options) (*exec.Session, error) {
	if options.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil)); tty.IsTerminal(os.Stderr) {
		options.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	}
	config, err := a.connect(nil)
	if err != nil {
		return nil, err
	}
	return a.openSession(ctx, config)
}

// eachPipeline returns a command's RunE that visits the pipelines at its PATH.
func (a *app) eachPipeline(options *pipeline.Options, visit func(ctx context.Context, session *exec.Session, path string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		files, err := pipeline.Files(args[0])
		if errors.Is(err, fs.ErrNotExist) && options.HasState(args[0]) {
			files = args // Its subscriptions outlive its file.
		} else if err != nil {
			return err
		} else if len(files) == 0 {
			return usagef("%s holds no pipeline", args[0])
		}
		session, err := a.pipelineSession(cmd.Context(), options)
		if err != nil {
			return err
		}
		var first error
		for _, path := range files {
			if err := visit(cmd.Context(), session, path); errors.Is(err, context.Canceled) {
				return err
			} else if err != nil {
				printToStderr(tty.DisplayOf(os.Stderr).Error(err))
				first = cmp.Or[error](first, reportedError{err})
			}
		}
		return first
	}
}

func (a *app) runCommand(options *pipeline.Options) *cobra.Command {
	var metrics string
	run := &cobra.Command{
		Use:   "run PATH",
		Short: "Run pipelines in the foreground",
		Long: `Run runs the pipelines at PATH until it is stopped. SIGTERM or SIGINT takes a checkpoint and exits with status 0.
SIGHUP applies the changes to the files. A pipeline that fails is restarted with back-off, and the others go on.
It exits with an error once every pipeline has one that needs a person, such as invalid SQL or a gap.`,
		Example: `  pulsq pipeline run totals.sql
  pulsq pipeline run pipelines/ --state /var/lib/pulsq --metrics 127.0.0.1:9464`,
		Args: onePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runPipelines(cmd.Context(), args[0], metrics, options)
		},
	}
	run.Flags().StringVar(&options.Reset, "reset", "", "if a pipeline cannot go on from its checkpoint, discard its state and start at `PLACE`: earliest or latest")
	run.Flags().StringVar(&metrics, "metrics", "", "serve /metrics and /healthz on `ADDR`, such as 127.0.0.1:9464")
	return run
}

func (a *app) runPipelines(ctx context.Context, path, metrics string, options *pipeline.Options) error {
	if reset := options.Reset; reset != "" && reset != "earliest" && reset != "latest" {
		return usagef("--reset takes earliest or latest")
	}
	reload := make(chan os.Signal, 1)
	a.signals.hangupsTaken.Store(true)
	signal.Notify(reload, syscall.SIGHUP)
	session, err := a.pipelineSession(ctx, options)
	if err != nil {
		return err
	}
	supervisor := pipeline.NewSupervisor(session, path, *options)
	if metrics != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", metrics)
		if err != nil {
			return usererr.Failedf("cannot serve metrics: %w", err)
		}
		server := &http.Server{Handler: supervisor.Handler(), ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
		defer server.Close()
		go func() { _ = server.Serve(listener) }() // It ends when it is closed.
		options.Log.Info("serving metrics", "address", listener.Addr().String())
	}
	return supervisor.Run(ctx, reload)
}

func (a *app) dropCommand(options *pipeline.Options) *cobra.Command {
	return &cobra.Command{
		Use:   "drop PATH",
		Short: "Remove the subscriptions and the state of stopped pipelines",
		Long:  "Drop removes a pipeline's subscriptions and checkpoints. Its file, the rows it wrote and its dead letters stay.",
		Args:  onePath,
		RunE: a.eachPipeline(options, func(ctx context.Context, session *exec.Session, path string) error {
			if a.options.readOnly {
				return usagef("--read-only forbids dropping a pipeline")
			}
			if err := releaseDeployed(ctx, session, options.Folder(path)); err != nil {
				return err
			}
			deadLetters, err := pipeline.Drop(ctx, session, path, *options)
			if err != nil {
				return err
			}
			lines := []string{"dropped " + pipeline.NameOf(path)}
			if deadLetters != "" {
				lines = append(lines, "its dead letters are still in "+deadLetters)
			}
			for _, line := range lines {
				printToStderr([]string{render.Escape(line)})
			}
			return nil
		}),
	}
}
