package exec

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/plan/bind"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// The connectors that SQL can reach without naming them.
const (
	fileConnector   = "file"
	pulsarConnector = "pulsar"
)

// resolver finds what a query names, from one catalog and schema.
type resolver struct {
	*resolution
	catalog, schema string
	// within lists the views whose text is being resolved.
	within []*definition
}

// resolution is what all the plannings of one query share, so that each sees the same tables.
type resolution struct {
	statement *Statement
	follow    bool
	// followFiles is whether files are followed along with topics.
	followFiles bool
	opened      map[string]*catalog.Table
	// textParams names the parameters that are taken as text whatever they look like; typedParams lists the others used.
	textParams  map[string]bool
	typedParams []string
}

func (st *Statement) newResolver() *resolver {
	return &resolver{resolution: &resolution{statement: st, opened: map[string]*catalog.Table{}}, catalog: st.scope.catalog, schema: st.scope.schema}
}

// Relation implements bind.Resolver.
func (r *resolver) Relation(ctx context.Context, name ast.Name) (*bind.Relation, error) {
	if len(name) == 1 {
		if defined := r.statement.scope.find(ast.TableObject, name[0].Text); defined != nil {
			return r.definedRelation(ctx, defined)
		}
		if !name[0].Quoted && name[0].Matches("stdin") {
			table, err := r.File(ctx, "-")
			return &bind.Relation{Table: table}, err
		}
	}
	table, err := r.catalogTable(ctx, name)
	if err != nil && len(name) == 1 && usererr.Is(err, usererr.Invalid) {
		err = usererr.From(err).Suggest(name[0].Text, r.statement.scope.relationNames())
	}
	return &bind.Relation{Table: table}, err
}

func (r *resolver) definedRelation(ctx context.Context, defined *definition) (*bind.Relation, error) {
	if slices.Contains(r.within, defined) {
		return nil, usererr.Invalidf(usererr.Span{}, "view %q refers to itself", defined.name)
	}
	inner := &resolver{r.resolution, defined.catalog, defined.schema, append(slices.Clone(r.within), defined)}
	tree, err := r.statement.texts.parse(defined.source)
	if declared, ok := tree.(*ast.CreateTable); ok {
		table, err := inner.declaredTable(ctx, declared)
		return &bind.Relation{Table: table, Declared: declared}, err
	}
	view, _ := tree.(*ast.CreateView)
	return &bind.Relation{View: view, Resolver: inner}, err
}

func (r *resolver) catalogTable(ctx context.Context, name ast.Name) (*catalog.Table, error) {
	if len(name) > 3 {
		return nil, usererr.Invalidf(name.Span(), "a table's name has at most three parts: catalog.schema.table").
			WithHint("put double quotes around a topic name that holds dots")
	}
	table := name.Last()
	catalogName, schema, err := r.locateSchema(name[:len(name)-1])
	if len(name) == 1 && strings.Contains(table.Text, "://") && r.statement.session.config.Catalogs[pulsarConnector] != nil {
		catalogName, err = pulsarConnector, nil
	}
	if err != nil && len(name) == 3 && usererr.From(err).Hint == "" {
		err = usererr.From(err).WithHint("a tenant and its namespace are one name, as in %s.%s", syntax.QuoteName(name[0].Text+"/"+name[1].Text), syntax.QuoteName(table.Text))
	}
	if err != nil {
		return nil, err
	}
	return r.open(strings.Join([]string{catalogName, schema.Text, table.Text}, "\x00"), func(env catalog.Env) (*catalog.Table, error) {
		if strings.EqualFold(schema.Text, informationSchema) {
			return tableNamed(r.statement.session.informationSchema(catalogName), nameOf(table))
		}
		return r.statement.session.config.Catalogs[catalogName].Table(ctx, env, schema, nameOf(table))
	})
}

// locateSchema completes [[catalog.]schema] from the current ones. It checks only that the catalog exists.
func (r *resolver) locateSchema(name ast.Name) (catalogName string, schema catalog.Name, err error) {
	schema = catalog.Name{Text: r.schema, Quoted: true}
	if len(name) > 0 {
		schema = nameOf(name.Last())
	}
	catalogName, err = r.locateCatalog(name[:max(len(name)-1, 0)])
	return catalogName, schema, err
}

// locateSchemaOrCatalog is locateSchema, except that a catalog's name alone means its default schema.
func (r *resolver) locateSchemaOrCatalog(name ast.Name) (string, catalog.Name, error) {
	if named, err := r.locateCatalog(name); err == nil && len(name) == 1 && (r.catalog != systemCatalogName || named != pulsarConnector) {
		return named, catalog.Name{Text: r.statement.session.config.Catalogs[named].DefaultSchema()}, nil
	}
	return r.locateSchema(name)
}

// locateCatalog returns the catalog that is named, or else the current one.
func (r *resolver) locateCatalog(name ast.Name) (string, error) {
	const noCluster = "give --url and --admin-url to query Pulsar, or name a table in full, such as demo.shop.purchases"
	wanted := catalog.Name{Text: r.catalog}
	switch {
	case len(name) > 1:
		return "", usererr.Invalidf(name.Span(), "%s has too many parts", name)
	case len(name) == 1:
		wanted = nameOf(name[0])
	case r.catalog == "":
		return "", usererr.Invalidf(usererr.Span{}, "no cluster is set and no catalog is chosen").WithHint(noCluster)
	}
	names := r.statement.session.Catalogs()
	i, err := wanted.Resolve("catalog", names)
	if err == nil {
		return names[i], nil
	}
	if strings.EqualFold(wanted.Text, pulsarConnector) {
		err = usererr.Invalidf(name.Span(), "no Pulsar cluster is set").WithHint(noCluster)
	}
	return "", usererr.At(err, name.Span())
}

func nameOf(ident ast.Ident) catalog.Name {
	return catalog.Name{Text: ident.Text, Quoted: ident.Quoted}
}

// File implements bind.Resolver.
func (r *resolver) File(ctx context.Context, path string) (*catalog.Table, error) {
	if strings.HasPrefix(strings.TrimPrefix(path, "non-"), "persistent://") {
		return nil, usererr.Invalidf(usererr.Span{}, "single quotes mark a file, and this is a topic").WithHint("write %s", syntax.QuoteName(path))
	}
	return r.connect(ctx, fileConnector, catalog.Spec{Options: map[string]string{"path": path}})
}

// Topics implements bind.Resolver.
func (r *resolver) Topics(ctx context.Context, pattern string) (*catalog.Table, error) {
	return r.connect(ctx, pulsarConnector, catalog.Spec{Options: map[string]string{"topics": pattern}})
}

// connector returns the connector of that name, if the statement may use it so, and completes spec.
func (r *resolver) connector(name string, spec *catalog.Spec) (catalog.Connector, error) {
	if r.isGuest() {
		if err := checkGuestSpec(name, *spec); err != nil {
			return nil, err
		}
	}
	connectors := r.statement.session.config.Connectors
	connector, ok := connectors[name]
	switch {
	case !ok && name == pulsarConnector:
		return nil, usererr.Invalidf(usererr.Span{}, "no Pulsar cluster is set").WithHint("give --url and --admin-url")
	case !ok:
		return nil, usererr.Invalidf(usererr.Span{}, "connector %q is not available", name).Suggest(name, slices.Collect(maps.Keys(connectors)))
	case spec.Options["path"] == "-" && r.statement.options.Cached:
		return nil, usererr.Invalidf(usererr.Span{}, "stdin cannot be read here")
	}
	if r.catalog == name {
		spec.Schema = r.schema
	}
	return connector, nil
}

func (r *resolver) connect(ctx context.Context, name string, spec catalog.Spec) (*catalog.Table, error) {
	connector, err := r.connector(name, &spec)
	if err != nil {
		return nil, err
	}
	key := []string{name, spec.Schema}
	for _, option := range slices.Sorted(maps.Keys(spec.Options)) {
		key = append(key, option, spec.Options[option])
	}
	for _, column := range spec.Columns {
		key = append(key, column.Name, column.Type.String())
	}
	return r.open(strings.Join(key, "\x00"), func(env catalog.Env) (*catalog.Table, error) { return connector.Open(ctx, env, spec) })
}

// open returns the table that the query already has for key, or else finds it.
func (r *resolution) open(key string, find func(catalog.Env) (*catalog.Table, error)) (*catalog.Table, error) {
	if table, ok := r.opened[key]; ok {
		return table, nil
	}
	st := r.statement
	table, err := st.session.tables.get(key, st.options.Cached, func() (*catalog.Table, error) {
		return find(st.env(r.follow && !st.options.Cached))
	})
	if err != nil {
		return nil, err
	}
	r.opened[key] = table
	return table, nil
}

// replace makes later plannings see another table in place of old, and returns the one that they will see.
func (r *resolution) replace(old, revised *catalog.Table) *catalog.Table {
	for key, table := range r.opened {
		if table == old {
			r.opened[key] = revised
		}
	}
	return revised
}
