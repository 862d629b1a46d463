package exec

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/secret"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/usererr"
)

// SavedQuery is a query written out as a pipeline.
type SavedQuery struct {
	Text string
	// Variables are those that take the place of secrets, and must be set when it runs.
	Variables []string
	// Unbounded is the state that grows for ever, and Watermarks the definitions that would let time free it.
	Unbounded  []State
	Watermarks []string
}

// SaveQuery returns a pipeline's file for a query, with the settings and definitions that it needs.
// It writes to a new topic of the given name or, with no cluster, to a file.
func (s *Session) SaveQuery(ctx context.Context, query Source, name string) (*SavedQuery, error) {
	st, err := s.Prepare(ctx, query, Options{Set: map[string]string{"follow": "false"}})
	if err != nil {
		return nil, err
	}
	parsed, _ := syntax.Parse(st.source.Text, st.source.Span) // It has just been parsed.
	tree, isQuery := parsed.(*ast.Query)
	if !isQuery {
		return nil, usererr.Invalidf(usererr.Span{}, "only a query can be saved")
	}
	needed, err := st.neededDefinitions(ctx)
	if err != nil {
		return nil, err
	}
	saved, statements := &SavedQuery{}, changedSettings(s.Settings())
	place := ""
	use := func(catalogName, schema string) {
		if next := "USE " + quoteName(catalogName) + "." + quoteName(schema); catalogName != "" && next != place {
			place, statements = next, append(statements, next)
		}
	}
	for _, defined := range needed {
		use(defined.catalog, defined.schema)
		statements = append(statements, saved.withoutSecrets(defined))
	}
	use(st.scope.catalog, st.scope.schema)
	statements = append(statements, st.writeHead(name)+"\n"+st.source.SQL())
	if saved.Text = strings.Join(statements, ";\n\n") + ";\n"; len(secret.Find(saved.Text)) > 0 {
		return nil, usererr.Invalidf(usererr.Span{}, "the query or a definition seems to hold a secret, so it is not saved").WithHint("pass it with --param")
	}
	if p, err := st.planFollowed(ctx, tree); err == nil { // Planning the saved file reports a query that cannot be followed.
		saved.noteGrowth(p.plan)
	}
	return saved, nil
}

func (st *Statement) planFollowed(ctx context.Context, query *ast.Query) (*planner, error) {
	st.options.Cached = true
	p := st.newPlanner(query)
	p.follow, p.followFiles = true, true
	return p, p.replan(ctx)
}

func (s *SavedQuery) noteGrowth(p *plan.Plan) {
	for _, state := range p.State {
		if !state.Bounded {
			s.Unbounded = append(s.Unbounded, State{What: state.What, Hint: state.Advice})
		}
	}
	for _, scan := range scansOf(p) {
		if s.Unbounded == nil || !scan.EventTime.Set || scan.Declared {
			continue
		}
		option, name := "topic", scan.Table.Name
		if scan.Table.Growth == catalog.Appendable {
			option, name = "path", strings.TrimSuffix(name, filepath.Ext(name))
		}
		name, column := name[strings.LastIndexAny(name, "/.")+1:], quoteName(scan.Out[scan.EventTime.Column].Name)
		s.Watermarks = append(s.Watermarks, fmt.Sprintf("CREATE TABLE %s (WATERMARK FOR %s AS %[2]s - INTERVAL '5' SECOND) WITH (%s = %s);",
			quoteName(name), column, option, syntax.QuoteString(scan.Table.Name)))
	}
}

// quoteName quotes a name whether or not it needs that, so that a saved file outlasts new reserved words.
func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func changedSettings(values settings.Settings) (statements []string) {
	defaults := settings.Default()
	usual := defaults.List()
	for i, setting := range values.List() {
		if setting.Value() != usual[i].Value() && setting.Name != "follow" && setting.Name != "until" {
			statements = append(statements, fmt.Sprintf("SET %s = %s", setting.Name, syntax.QuoteString(setting.Value())))
		}
	}
	return statements
}

// writeHead returns what makes a write of the statement's query.
func (st *Statement) writeHead(name string) string {
	var names []string
	list := ""
	for _, c := range st.Result.Columns {
		names = append(names, quoteName(c.Name))
	}
	if slices.ContainsFunc(st.Result.Columns, func(c Column) bool { return strings.HasPrefix(c.Name, "_col") }) {
		list = " (" + strings.Join(names, ", ") + ")"
	}
	cluster := st.session.config.Catalogs[pulsarConnector]
	if cluster == nil {
		return "INSERT INTO " + syntax.QuoteString(name+".jsonl") + list
	}
	namespace := cluster.DefaultSchema()
	if st.scope.catalog == pulsarConnector {
		namespace = st.scope.schema
	}
	return "CREATE TABLE pulsar." + quoteName(namespace) + "." + quoteName(name) + list + " AS"
}

// usedDefinitions returns those whose text the statement has drawn on.
func (st *Statement) usedDefinitions() (used []*definition) {
	for _, defined := range st.scope.definitions {
		if st.texts.treeOf(defined.source) != nil {
			used = append(used, defined)
		}
	}
	return used
}

// neededDefinitions orders the used definitions so that each comes after those it uses: it uses more than they do.
func (st *Statement) neededDefinitions(ctx context.Context) ([]*definition, error) {
	needed, uses := st.usedDefinitions(), map[*definition]int{}
	for _, defined := range needed {
		probe := &Statement{session: st.session, source: defined.source, options: Options{Cached: true}, scope: st.scope, texts: texts{main: defined.source}}
		probe.scope.catalog, probe.scope.schema = defined.catalog, defined.schema
		tree, err := probe.texts.parse(defined.source)
		if table, ok := tree.(*ast.CreateTable); ok {
			table.Query = nil
		}
		if err == nil {
			err = probe.prepare(ctx, tree)
		}
		if err != nil {
			return nil, err
		}
		uses[defined] = len(probe.usedDefinitions())
	}
	slices.SortFunc(needed, func(a, b *definition) int { return cmp.Or(uses[a]-uses[b], cmp.Compare(a.name, b.name)) })
	return needed, nil
}

// withoutSecrets returns a definition's text with a variable for each secret, and without the query that filled a table.
func (s *SavedQuery) withoutSecrets(defined *definition) string {
	source := defined.source
	tree, _ := syntax.Parse(source.Text, source.Span) // It was parsed when it was defined.
	table, ok := tree.(*ast.CreateTable)
	if !ok {
		return source.SQL()
	}
	var text strings.Builder
	at := source.Span.Start
	for _, option := range table.Options {
		if secret.InOption(option.Name.Text, option.Value.Text) {
			variable := strings.Map(func(r rune) rune {
				if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
					return '_'
				}
				return unicode.ToUpper(r)
			}, defined.name+"_"+option.Name.Text)
			text.WriteString(source.Text[at:option.Value.Span().Start] + "'${" + variable + "}'")
			at, s.Variables = option.Value.Span().End, append(s.Variables, variable)
		}
	}
	if table.Query == nil {
		return text.String() + source.Text[at:source.Span.End]
	}
	head := strings.TrimRight(source.Text[at:table.Query.Span().Start], " \t\r\n(")
	return text.String() + strings.TrimSpace(head[:len(head)-len("AS")])
}
