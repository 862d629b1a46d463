package cmd

import (
	"cmp"
	"context"
	"io"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/demo"
	"github.com/pulsq/pulsq/connectors/file"
	"github.com/pulsq/pulsq/connectors/http"
	"github.com/pulsq/pulsq/connectors/postgres"
	"github.com/pulsq/pulsq/connectors/pulsar"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/render"
)

// connect returns the configuration of a session, with every connector. It reaches no network.
// The table named stdin reads from stdin, which is nil if that holds the statements.
func (a *app) connect(stdin io.Reader) (exec.Config, error) {
	o := &a.options
	params, err := assignments("param", o.params)
	if err != nil {
		return exec.Config{}, err
	}
	files := file.New(stdin)
	databases, endpoints := &postgres.Connector{}, http.New()
	a.cleanups = append(a.cleanups, func() { _ = files.Close() }, databases.Close, endpoints.Close)
	config := exec.Config{
		Catalogs:   map[string]catalog.Catalog{demo.CatalogName: demo.New()},
		Connectors: map[string]catalog.Connector{"file": files, "postgres": databases, "http": endpoints},
		Catalog:    o.catalog, Schema: o.schema, ReadOnly: o.readOnly, Params: params,
	}
	if !o.hasCluster() {
		return config, nil
	}
	cluster, err := pulsar.New(o.cluster)
	if err != nil {
		return exec.Config{}, err
	}
	a.cleanups = append(a.cleanups, func() { _ = cluster.Close() })
	config.Catalogs["pulsar"], config.Connectors["pulsar"] = cluster, cluster
	config.System = map[string][]*catalog.Table{"pulsar": cluster.SystemTables()}
	config.Catalog = cmp.Or(config.Catalog, "pulsar")
	return config, nil
}

// openSession returns a session to which --set and --init have been applied.
func (a *app) openSession(ctx context.Context, config exec.Config) (*exec.Session, error) {
	if err := checkStartingPlace(&config); err != nil {
		return nil, err
	}
	session := exec.NewSession(config)
	for _, text := range a.options.settings {
		name, value, err := assignment("set", text)
		if err == nil {
			err = session.Set(name, value)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, path := range a.options.init {
		if err := a.runInit(ctx, session, path); err != nil {
			return nil, err
		}
	}
	return session, nil
}

// checkStartingPlace resolves --catalog, and refuses a --schema that has no catalog to be in.
func checkStartingPlace(config *exec.Config) error {
	const howToConnect = "set a cluster with --url and --admin-url, or try --catalog demo"
	if config.Catalog == "" {
		if config.Schema != "" {
			return usagef("--schema needs a catalog").WithHint(howToConnect)
		}
		return nil
	}
	names := []string{"system"}
	for name := range config.Catalogs {
		names = append(names, name)
	}
	at, err := catalog.Name{Text: config.Catalog}.Resolve("catalog", names)
	switch {
	case err == nil:
		config.Catalog = names[at]
	case config.Catalog == "pulsar":
		return usagef("no Pulsar cluster is set").WithHint(howToConnect)
	}
	return err
}

// runInit runs a file of definitions. Rows that it returns are dropped, so that they cannot mix with a script's.
func (a *app) runInit(ctx context.Context, session *exec.Session, path string) error {
	statements, err := input{path: path}.statements(ctx)
	if err != nil {
		return err
	}
	for _, source := range statements {
		statement, err := session.Prepare(ctx, source, exec.Options{Set: map[string]string{"follow": "false"}})
		if err != nil {
			return err
		}
		summary, err := statement.Run(ctx, render.NewOutput(io.Discard, render.FormatJSONL, render.Display{}, notify))
		if a.incomplete = a.incomplete || summary.Incomplete; err != nil {
			return err
		}
	}
	return nil
}
