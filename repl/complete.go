package repl

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/internal/home"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/repl/edit"
)

// The keywords that are offered in each place, the likeliest first.
const (
	statementWords = "SELECT,WITH,SHOW,DESCRIBE,USE,SET,RESET,EXPLAIN,CREATE,INSERT INTO,DROP,VALUES,UPDATE,DELETE FROM,INCLUDE"
	showWords      = "TABLES,SCHEMAS,CATALOGS,COLUMNS FROM,FUNCTIONS,SESSION,CREATE"
	objectWords    = "TABLE,VIEW,FUNCTION"
	operandWords   = "DISTINCT,CASE,WHEN,NOT,NULL,TRUE,FALSE,INTERVAL,TIMESTAMP,EXISTS,SELECT,ARRAY"
	afterWords     = "FROM,WHERE,GROUP BY,ORDER BY,HAVING,LIMIT,AND,OR,AS,JOIN,LEFT JOIN,FULL JOIN,CROSS JOIN,ON,USING,IS NULL,IS NOT NULL,IN," +
		"NOT,LIKE,ILIKE,BETWEEN,ASC,DESC,BY,WHEN,THEN,ELSE,END,OVER,FILTER,PARTITION BY,QUALIFY,UNION ALL,EXCEPT,INTERSECT,OFFSET," +
		"TABLESAMPLE,FOR SYSTEM_TIME AS OF,AT TIME ZONE,MATCH_RECOGNIZE,EMIT CHANGES,CHANGES,SECOND,MINUTE,HOUR,DAY"
	typeWords = "BIGINT,INTEGER,DOUBLE,DECIMAL,VARCHAR,BOOLEAN,TIMESTAMP,DATE,TIME,JSON,VARBINARY,UUID,REAL,SMALLINT,TINYINT,ARRAY,MAP,ROW"
)

// completer gathers the candidates for one place.
type completer struct {
	*language
	place
	ctx context.Context
	// starting begin with the prefix. Those in containing only hold it, and are offered if none begins with it.
	starting, containing []edit.Candidate
	err                  error
}

// Complete implements edit.Language.
func (l *language) Complete(ctx context.Context, text string, cursor int) edit.Completion {
	// The next key cancels ctx, but a listing that is on its way is worth having for the next Tab.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	c := &completer{language: l, ctx: ctx}
	current := item{start: cursor}
	if items := split(text[:cursor]); len(items) > 0 {
		last := items[len(items)-1]
		if !last.finished || last.command != "" && !strings.ContainsAny(text[last.span.End:cursor], ";\n") {
			current = last
		}
	}
	if current.command == "" {
		c.place = locate(text, current.start, cursor)
		c.statement()
	} else {
		c.command(text, current, cursor)
	}
	completion := edit.Completion{Span: c.span, Candidates: c.starting}
	if len(c.starting) == 0 {
		completion.Candidates = c.containing
	}
	if c.err != nil {
		completion.Problem = describeError(usererr.From(c.err))
	}
	return completion
}

// offer adds a candidate if its name fits what was typed.
func (c *completer) offer(name string, candidate edit.Candidate) {
	switch name, prefix := strings.ToLower(name), strings.ToLower(c.prefix); {
	case strings.HasPrefix(name, prefix):
		c.starting = append(c.starting, candidate)
	case len(prefix) > 1 && strings.Contains(name, prefix):
		c.containing = append(c.containing, candidate)
	}
}

func (c *completer) offerName(name, detail, suffix string) {
	c.offer(name, edit.Candidate{Text: syntax.QuoteName(name), Detail: detail, Suffix: suffix})
}

// keywords offers words in the letter case that the user is writing in.
func (c *completer) keywords(words string) {
	sample := c.prefix
	if sample == "" && len(c.tokens) > 0 {
		sample = c.tokens[0].Text
	}
	for word := range strings.SplitSeq(words, ",") {
		if !strings.HasPrefix(word, strings.ToUpper(c.prefix)) {
			continue
		}
		if sample != "" && sample == strings.ToLower(sample) {
			word = strings.ToLower(word)
		}
		c.offer(word, edit.Candidate{Text: word, Suffix: " "})
	}
}

func (c *completer) command(text string, typed item, cursor int) {
	c.span = usererr.Span{Start: typed.span.Start, End: cursor}
	if !strings.ContainsAny(text[typed.start:cursor], " \t") {
		c.span.Start, c.prefix = typed.start, text[typed.start:cursor]
		for _, command := range commands() {
			c.offer(`\`+command.name, edit.Candidate{Text: `\` + command.name, Detail: command.summary, Suffix: " "})
		}
		return
	}
	command, _ := findCommand(typed.command)
	c.prefix = text[c.span.Start:cursor]
	for _, choice := range command.choices {
		c.offer(choice, edit.Candidate{Text: choice, Suffix: " "})
	}
	switch command.takes {
	case pathArgument:
		c.files(func(path string, _ bool) string { return path })
	case topicArgument:
		for _, name := range c.helpNames() {
			c.offer(name, edit.Candidate{Text: name})
		}
	case tableArgument:
		// The argument is read as the table of a DESCRIBE, which takes the command's place.
		const lead = "DESC "
		c.place = locate(lead+text[c.span.Start:], 0, len(lead)+cursor-c.span.Start)
		c.statement()
		c.span = usererr.Span{Start: c.span.Start - len(lead) + typed.span.Start, End: c.span.End - len(lead) + typed.span.Start}
	case queryArgument:
		start := typed.span.Start
		if shape, _ := chartArguments(text, typed.span); start+len(shape) < cursor {
			start += len(shape)
		}
		c.place = locate(text, start, cursor)
		c.statement()
	case noArgument:
	}
}

func (c *completer) statement() {
	switch {
	case c.at >= 3 && isWord(c.tokens[0], "SET") && isSymbol(c.tokens[c.at-1], "="):
		c.settingValues(c.tokens[c.at-2].Text)
	case c.inString:
		if wantsTable(c.tokens, c.at) || c.follows("INCLUDE") {
			c.files(quotePath)
		}
	case c.follows("", "EXPLAIN", "EXPLAIN ANALYZE"):
		c.keywords(statementWords)
	case c.follows("SHOW"):
		c.keywords(showWords)
	case c.follows("CREATE", "CREATE OR REPLACE", "DROP", "SHOW CREATE"):
		c.keywords(objectWords)
	case c.follows("SHOW TABLES", "SHOW SCHEMAS"):
		c.keywords("IN,LIKE")
	case c.follows("SET", "SET SESSION", "RESET", "RESET SESSION"):
		c.settings()
	case c.follows("SHOW SCHEMAS IN", "SHOW SCHEMAS FROM"):
		c.catalogs("")
	case c.follows("USE", "SHOW TABLES IN", "SHOW TABLES FROM"):
		c.schemaNames()
	case wantsTable(c.tokens, c.at):
		c.tableNames()
	case len(c.qualifiers) > 0:
		c.members()
	case isWord(c.tokens[c.at-1], "AS"):
		if open := enclosing(c.tokens, c.at); open > 0 && isWord(c.tokens[open-1], "CAST", "TRY_CAST") {
			c.keywords(typeWords)
		} else if isWord(c.tokens[0], "CREATE") {
			c.keywords("SELECT")
		}
	case c.afterOperand():
		c.keywords(afterWords)
	default:
		c.operands()
	}
}

func (c *completer) settings() {
	current, suffix := c.session.Settings(), ""
	if isWord(c.tokens[0], "SET") {
		suffix = " = "
	}
	for _, setting := range current.List() {
		c.offerName(setting.Name, setting.Description, suffix)
	}
	if c.follows("SET") && c.prefix != "" {
		c.keywords("TIME ZONE")
	}
}

func (c *completer) settingValues(name string) {
	current := c.session.Settings()
	setting, err := current.Find(name)
	if err != nil {
		return
	}
	choices := setting.Choices
	if setting.Name == "start" {
		choices = []string{"earliest", "latest"}
	} else if choices == nil {
		choices = []string{setting.Value()}
	}
	for _, choice := range choices {
		c.offer(choice, edit.Candidate{Text: syntax.QuoteString(choice)})
	}
}

func (c *completer) catalogs(suffix string) {
	for _, name := range c.session.Catalogs() {
		c.offerName(name, "catalog", suffix)
	}
}

func (c *completer) list(detail, suffix string, path ...string) {
	names, err := c.listings.get(c.ctx, c.session, path)
	if err != nil && !usererr.Is(err, usererr.Invalid) {
		c.err = err
	}
	for _, name := range names {
		c.offerName(name, detail, suffix)
	}
}

func (c *completer) schemaNames() {
	current, _ := c.session.Current()
	switch len(c.qualifiers) {
	case 0:
		c.list("schema", "", current)
		c.catalogs(".")
	case 1:
		c.list("schema", "", c.qualifiers[0])
	}
}

func (c *completer) tableNames() {
	currentCatalog, currentSchema := c.session.Current()
	switch q := c.qualifiers; {
	case len(q) == 0:
		for _, name := range c.queryNames() {
			c.offerName(name, "query", "")
		}
		c.list("table", "", currentCatalog, currentSchema)
		if len(c.starting) > 0 && c.prefix != "" {
			return
		}
		c.catalogs(".")
		if c.prefix == "" {
			return
		}
		c.list("schema", ".", currentCatalog)
		for _, name := range slices.Sorted(maps.Keys(tableFunctions)) {
			c.offer(name, edit.Candidate{Text: name, Detail: tableFunctions[name], Suffix: "("})
		}
	case len(q) == 1 && len(catalog.Name{Text: q[0]}.Match(c.session.Catalogs())) > 0:
		c.list("schema", ".", q[0])
	case len(q) == 1:
		c.list("table", "", currentCatalog, q[0])
	case len(q) == 2:
		c.list("table", "", q[0], q[1])
	}
}

// columns returns the columns of a table in the statement, or none if it is not yet a table.
func (c *completer) columns(r relation) []catalog.Column {
	text := r.text
	if slices.Contains(c.queryNames(), text) {
		text = "(" + c.withClause() + " SELECT * FROM " + text + ")"
	}
	table, err := c.session.Describe(c.ctx, text)
	if err != nil {
		if !usererr.Is(err, usererr.Invalid) {
			c.err = err
		}
		return nil
	}
	return table.Columns
}

// offerColumns leaves out internal columns until something is typed, and names that were offered already.
func (c *completer) offerColumns(columns []catalog.Column, offered map[string]bool) {
	for _, column := range columns {
		if !offered[column.Name] && (column.Visibility == catalog.Visible || c.prefix != "") {
			offered[column.Name] = true
			c.offerName(column.Name, strings.TrimSpace(column.Type.String()+"  "+column.Comment), "")
		}
	}
}

// operands offers the columns of the statement's tables, then their aliases, functions and keywords.
func (c *completer) operands() {
	relations, offered := c.relations(), map[string]bool{}
	for _, r := range relations {
		c.offerColumns(c.columns(r), offered)
	}
	for _, r := range relations {
		if len(relations) > 1 && r.name != "" && !strings.HasSuffix(r.text, r.name) && !offered[r.name] {
			c.offerName(r.name, r.text, ".")
		}
	}
	if c.prefix == "" && len(c.starting) > 0 {
		return
	}
	for _, f := range builtinFunctions() {
		c.offer(f.Name, edit.Candidate{Text: f.Name, Detail: signatures(f), Suffix: "("})
	}
	c.keywords(operandWords)
}

// members offers what follows a dot: the columns of a table, or the fields of a row.
func (c *completer) members() {
	offered := map[string]bool{}
	for _, r := range c.relations() {
		columns, path := c.columns(r), c.qualifiers
		if strings.EqualFold(r.name, path[0]) {
			path = path[1:]
		}
		for _, step := range path {
			columns = fieldsOf(columns, step)
		}
		c.offerColumns(columns, offered)
	}
}

func fieldsOf(columns []catalog.Column, name string) []catalog.Column {
	var fields []catalog.Column
	for _, column := range columns {
		if strings.EqualFold(column.Name, name) && column.Type.Kind == types.KindRow {
			for _, field := range column.Type.Fields {
				fields = append(fields, catalog.Column{Name: field.Name, Type: field.Type})
			}
		}
	}
	return fields
}

// quotePath leaves the quotation open after a folder.
func quotePath(path string, folder bool) string {
	if folder {
		return strings.TrimSuffix(syntax.QuoteString(path), "'")
	}
	return syntax.QuoteString(path)
}

func (c *completer) files(write func(path string, folder bool) string) {
	folder, name := filepath.Split(c.prefix)
	entries, _ := os.ReadDir(filepath.Clean(home.Expand(folder))) // a folder that cannot be read offers nothing
	for _, entry := range entries {
		path := folder + entry.Name()
		if entry.IsDir() {
			path += "/"
		}
		if !strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(name, ".") {
			c.offer(path, edit.Candidate{Text: write(path, entry.IsDir())})
		}
	}
}
