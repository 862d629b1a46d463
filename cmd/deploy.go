package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/flink"
	"github.com/pulsq/pulsq/exec/pipeline"
	"github.com/pulsq/pulsq/internal/secret"
)

type deployOptions struct {
	flink.Options
	origin       flink.Origin
	gateway      string
	dryRun, stop bool
}

func (a *app) deployCommand(local *pipeline.Options) *cobra.Command {
	var o deployOptions
	deploy := &cobra.Command{
		Use:   "deploy FILE",
		Short: "Run a pipeline on Apache Flink",
		Long: `Deploy translates a pipeline to Flink SQL and submits it through Flink's SQL Gateway. What has no faithful
translation is refused before anything is submitted. Deploying again stops the job with a savepoint and starts
the new one from it. Flink needs pulsq's connector, pulsq-flink.jar, in its lib folder.`,
		Example: `  pulsq pipeline deploy totals.sql --dry-run
  pulsq pipeline deploy totals.sql --flink http://localhost:8083 --parallelism 8 --checkpoints s3://bucket/pulsq
  pulsq pipeline deploy totals.sql --stop`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("deploy takes one pipeline file")
			}
			return a.deploy(cmd.Context(), args[0], local.Folder(args[0]), &o)
		},
	}
	flags := deploy.Flags()
	flags.StringVar(&o.gateway, "flink", "", "the `URL` of Flink's SQL Gateway (default: where the pipeline was last deployed)")
	flags.IntVar(&o.Parallelism, "parallelism", 1, "run each step as `N` tasks")
	flags.StringVar(&o.Checkpoints, "checkpoints", "", "keep checkpoints and savepoints under `URI` (default: Flink's own setting)")
	flags.StringVar(&o.URL, "flink-pulsar-url", "", "the `URL` at which Flink reaches Pulsar (default: --url)")
	flags.StringVar(&o.ClientConf, "flink-client-conf", "", "the `PATH`, on each of Flink's machines, of a client.conf with its credentials and TLS settings")
	flags.DurationVar(&o.TransactionTimeout, "transaction-timeout", time.Hour, "how long a dead job keeps the readers of its sinks waiting")
	flags.BoolVar(&o.AtLeastOnce, "at-least-once", false, "use no transactions, and so repeat some rows after a failure")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the Flink SQL and submit nothing")
	flags.BoolVar(&o.stop, "stop", false, "stop the job with a savepoint")
	flags.BoolVar(&o.origin.Reset, "reset", false, "start again from the oldest messages, with no state")
	flags.StringVar(&o.origin.Savepoint, "from-savepoint", "", "go on from the savepoint or retained checkpoint at `URI`")
	flags.StringVar(&o.origin.InDoubt, "in-doubt", "", "with --from-savepoint, `resend|skip` the rows of a transaction whose outcome Pulsar no longer shows")
	return deploy
}

func (a *app) deploy(ctx context.Context, path, folder string, o *deployOptions) (err error) {
	switch {
	case o.Parallelism < 1 || o.Parallelism > flink.MaxParallelism:
		return usagef("--parallelism must be from 1 to %d", flink.MaxParallelism)
	case a.options.readOnly && !o.dryRun:
		return usagef("--read-only forbids deploying or stopping a pipeline")
	case o.stop && (o.dryRun || o.origin != flink.Origin{}):
		return usagef("--stop cannot be given with --dry-run, --reset or --from-savepoint")
	case o.origin.Reset && o.origin.Savepoint != "":
		return usagef("--reset cannot be given with --from-savepoint")
	case o.origin.InDoubt != "" && (o.origin.Savepoint == "" || o.origin.InDoubt != "resend" && o.origin.InDoubt != "skip"):
		return usagef("--in-doubt takes resend or skip, and needs --from-savepoint")
	}
	var script *flink.Script
	if !o.stop {
		if o.First, err = flink.FirstStateOf(folder, o.origin); err != nil {
			return err
		}
		if script, err = a.translate(ctx, path, o.Options); err != nil {
			return err
		}
	}
	out := standardOutput{os.Stdout}
	if o.dryRun {
		_, err := io.WriteString(out, script.String())
		return err
	}
	deployment, err := flink.Open(ctx, pipeline.NameOf(path), folder, o.gateway)
	if err != nil {
		return err
	}
	defer deployment.Close(ctx)
	deployment.Notify = func(message string) { notify(catalog.Notice{Message: message}) }
	if o.stop {
		err = deployment.Stop(ctx)
	} else {
		err = deployment.Deploy(ctx, script, o.origin)
	}
	if err != nil {
		return err
	}
	status, err := deployment.Status(ctx)
	if err == nil {
		_, err = fmt.Fprintln(out, status)
	}
	return err
}

// printDeployed is the status of a pipeline that has been deployed.
func printDeployed(ctx context.Context, name, folder, format string) error {
	deployment, err := flink.Open(ctx, name, folder, "")
	if err != nil {
		return err
	}
	defer deployment.Close(ctx)
	status, err := deployment.Status(ctx)
	switch {
	case err != nil:
	case format == "jsonl":
		err = json.NewEncoder(standardOutput{os.Stdout}).Encode(status)
	default:
		_, err = fmt.Fprintln(standardOutput{os.Stdout}, status)
	}
	return err
}

// releaseDeployed removes the subscriptions of a pipeline's jobs. It fails while a job has one open.
func releaseDeployed(ctx context.Context, session *exec.Session, folder string) error {
	holds, err := flink.Holds(folder)
	if err != nil {
		return err
	}
	for _, hold := range holds {
		if err := pipeline.Unhold(ctx, session, hold.Topic, hold.Subscription); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) translate(ctx context.Context, path string, options flink.Options) (*flink.Script, error) {
	cluster := &a.options.cluster
	options.URL = cmp.Or(options.URL, cluster.URL)
	switch {
	case options.ClientConf == "" && (cluster.AuthPlugin != "" || cluster.TLSCertFile != "" || cluster.TLSTrustCertsFile != "" || cluster.ListenerName != ""):
		return nil, usagef("Flink needs its own credentials, certificates and listener name, since pulsq sends it none").
			WithHint("put them in a client.conf on each of Flink's machines, and give its path with --flink-client-conf")
	case len(cluster.DecryptionKeyFiles) > 0:
		return nil, usagef("a pipeline that needs a decryption key cannot run on Flink")
	case !strings.HasPrefix(options.URL, "pulsar://") && !strings.HasPrefix(options.URL, "pulsar+ssl://") || strings.Contains(options.URL, "@"):
		return nil, usagef("Flink needs the address of Pulsar's brokers").WithHint("give --url pulsar://HOST:6650")
	case secret.Mask(options.Checkpoints) != options.Checkpoints:
		return nil, usagef("--checkpoints must not hold credentials").WithHint("give them to Flink in its own configuration")
	}
	config, err := a.connect(nil)
	if err != nil {
		return nil, err
	}
	session, err := a.openSession(ctx, config)
	if err != nil {
		return nil, err
	}
	definition, err := pipeline.Load(ctx, session, path)
	if err != nil {
		return nil, err
	}
	return flink.Translate(ctx, definition, options)
}
