package cmd

import (
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/server"
)

type serveOptions struct {
	listen, certFile, keyFile, passwordFile, tokenFile string
	allowWrites                                        bool
	maxQueries                                         int
	clientTimeout                                      time.Duration
}

func (a *app) serveCommand() *cobra.Command {
	var o serveOptions
	serve := &cobra.Command{
		Use:   "serve",
		Short: "Answer Trino's client protocol, for JDBC applications and BI tools",
		Long: `Serve answers Trino's HTTP client protocol, so that the Trino and Presto JDBC drivers and Trino's CLI can query
topics. It listens on loopback and refuses writes unless told otherwise. Any other address needs TLS, and a
password file or a token file. Clients start with the settings of --set and the definitions of --init.`,
		Example: `  pulsq serve --url pulsar://localhost:6650 --admin-url http://localhost:8080
  pulsq serve --listen :8443 --server-cert-file cert.pem --server-key-file key.pem --password-file users.htpasswd`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), &o) },
	}
	flags := serve.Flags()
	flags.StringVar(&o.listen, "listen", "127.0.0.1:8081", "listen on `ADDRESS`")
	flags.StringVar(&o.certFile, "server-cert-file", "", "serve TLS with the certificate in `FILE`")
	flags.StringVar(&o.keyFile, "server-key-file", "", "the certificate's private key, in `FILE`")
	flags.StringVar(&o.passwordFile, "password-file", "", "admit the users in `FILE`, as htpasswd -B writes it")
	flags.StringVar(&o.tokenFile, "token-file", "", "admit the bearers of the tokens in `FILE`, a user:token on each line")
	flags.BoolVar(&o.allowWrites, "allow-writes", false, "let clients write to topics")
	flags.IntVar(&o.maxQueries, "max-queries", 64, "run at most `N` queries at once; they share memory_limit")
	flags.DurationVar(&o.clientTimeout, "client-timeout", 5*time.Minute, "end a query whose client has been silent for `DURATION`")
	return serve
}

func (a *app) serve(ctx context.Context, o *serveOptions) error {
	config, tlsConfig, err := o.check()
	if err != nil {
		return err
	}
	if config.Session, err = a.openServedSession(ctx, o); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return usererr.Failedf("cannot listen: %w", err)
	}
	scheme := "http"
	if tlsConfig != nil {
		listener, scheme = tls.NewListener(listener, tlsConfig), "https"
	}
	handler := server.New(config)
	defer handler.Close()
	web := &http.Server{
		Handler: handler, MaxHeaderBytes: server.MaxHeaderBytes, ErrorLog: log.New(os.Stderr, "", 0),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: o.clientTimeout + time.Minute, IdleTimeout: 5 * time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	fmt.Fprintf(os.Stderr, "listening on %s://%s\n", scheme, listener.Addr())
	if err := web.Serve(listener); ctx.Err() == nil {
		return err
	}
	return ctx.Err()
}

// check refuses options that would expose the cluster, and loads the files that they name.
func (o *serveOptions) check() (config server.Config, tlsConfig *tls.Config, err error) {
	host, _, err := net.SplitHostPort(o.listen)
	secure, guarded := o.certFile != "" || o.keyFile != "", o.passwordFile != "" || o.tokenFile != ""
	switch {
	case err != nil:
		return config, nil, usagef("--listen needs a host and a port, such as 127.0.0.1:8081")
	case !server.IsLoopback(host) && (!secure || !guarded):
		return config, nil, usagef("%s is not a loopback address, so it needs TLS and a way to tell who is asking", o.listen).
			WithHint("give --server-cert-file and --server-key-file, and --password-file or --token-file")
	case o.maxQueries < 1 || o.clientTimeout <= 0:
		return config, nil, usagef("--max-queries and --client-timeout must be above zero")
	}
	config = server.Config{MaxQueries: o.maxQueries, ClientTimeout: o.clientTimeout}
	if secure {
		certificate, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
		if err != nil {
			return config, nil, usagef("cannot load --server-cert-file and --server-key-file: %w", err)
		}
		tlsConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	if guarded {
		config.Users, err = server.LoadUsers(o.passwordFile, o.tokenFile)
	}
	return config, tlsConfig, err
}

func (a *app) openServedSession(ctx context.Context, o *serveOptions) (*exec.Session, error) {
	config, err := a.connect(nil)
	if err != nil {
		return nil, err
	}
	config.ReadOnly = config.ReadOnly || !o.allowWrites
	return a.openSession(ctx, config)
}
