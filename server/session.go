package server

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/usererr"
)

// The protocol has no sessions: a client sends its state with each statement, and is told how to change it. Views,
// tables and functions do not fit in that state, so they stay here, and the client keeps a property that names them.
const (
	definitionsProperty = "pulsq_definitions"
	maxKeptSessions     = 1000
	// maxDefinitionBytes bounds the text that one client has defined things with.
	maxDefinitionBytes = 1 << 20
)

type keptSession struct {
	*exec.Session
	principal string
	bytes     int
	used      time.Time
}

// keptSessions holds the sessions that have definitions. When it is full, the one unused for longest goes.
type keptSessions struct {
	lock sync.Mutex
	byID map[string]keptSession
}

func (k *keptSessions) get(id, principal string) (keptSession, bool) {
	k.lock.Lock()
	defer k.lock.Unlock()
	kept, ok := k.byID[id]
	if ok = ok && kept.principal == principal; ok {
		kept.used = time.Now()
		k.byID[id] = kept
	}
	return kept, ok
}

func (k *keptSessions) put(id string, kept keptSession) {
	k.lock.Lock()
	defer k.lock.Unlock()
	if k.byID == nil {
		k.byID = map[string]keptSession{}
	}
	kept.used = time.Now()
	if k.byID[id] = kept; len(k.byID) > maxKeptSessions {
		delete(k.byID, slices.MinFunc(slices.Collect(maps.Keys(k.byID)), func(a, b string) int { return k.byID[a].used.Compare(k.byID[b].used) }))
	}
}

// outcome is how a statement ended.
type outcome struct {
	summary exec.Summary
	writes  bool
	// changes tell the client how to change its state. Their names lack the protocol's prefix.
	changes http.Header
	err     error
	// unparsed says that err is one of syntax.
	unparsed bool
}

// execute runs a statement in the session that the client's state describes.
func (s *Server) execute(ctx context.Context, q *query, client clientState, text string) (o outcome) {
	defer func() {
		if recovered := recover(); recovered != nil {
			o.err = usererr.Internal(recovered)
		}
	}()
	source := exec.Source{Text: text, Span: usererr.Span{End: len(text)}}
	if pieces := syntax.Split(text); len(pieces) == 1 {
		source.Span = pieces[0].Span
	} else if len(pieces) > 1 {
		second := usererr.Invalidf(pieces[1].Span, "a request holds only one statement").WithHint("send this one by itself")
		second.Text = text
		return outcome{err: second, unparsed: true}
	}
	tree, syntaxErr := syntax.Parse(text, source.Span) // Prepare reports what is wrong with it
	if o, isControl := control(client, tree, text[source.Span.Start:source.Span.End]); isControl {
		return o
	}
	lift, err := q.limitTime(client)
	if err != nil {
		return outcome{err: err}
	}
	defer lift()
	id := client.properties[definitionsProperty]
	kept, known := s.sessions.get(id, q.principal)
	if !known {
		if id != "" {
			q.warn("this connection's views, tables and functions are gone: the server has restarted or needed the room")
		}
		id, kept = rand.Text(), keptSession{Session: s.config.Session, principal: q.principal}
	}
	session := kept.Guest()
	if err := s.restore(session, client, tree); err != nil {
		return outcome{err: err}
	}
	before := session.Settings()
	statement, err := session.Prepare(ctx, source, exec.Options{})
	if err != nil {
		return outcome{err: err, unparsed: syntaxErr != nil}
	}
	if statement.Writes && client.inTransaction {
		return outcome{err: usererr.Invalidf(usererr.Span{}, "a write cannot be rolled back, so it cannot be part of a transaction").WithHint("turn auto-commit on")}
	}
	q.statement.Store(statement)
	if o.summary, o.err = statement.Run(ctx, q); o.err != nil {
		return o
	}
	o.writes, o.changes = statement.Writes, stateChanges(session, before, tree, text, o.summary.Tag)
	if strings.HasPrefix(o.summary.Tag, "CREATE") || strings.HasPrefix(o.summary.Tag, "DROP") {
		if kept.Session, kept.bytes = session, kept.bytes+len(text)+len(client.prepared[preparedName(tree)]); kept.bytes > maxDefinitionBytes {
			return outcome{err: usererr.Invalidf(usererr.Span{}, "this connection has made its limit of 1 MiB of definitions")}
		}
		s.sessions.put(id, kept)
		o.changes.Add("Set-Session", escapedPair(definitionsProperty, id))
	}
	return o
}

// restore gives a session the client's place and settings, and the prepared statement that tree names.
func (s *Server) restore(session *exec.Session, client clientState, tree ast.Statement) error {
	catalogName, schema := s.config.Session.Current()
	if client.catalog != "" && client.catalog != catalogName {
		catalogName, schema = client.catalog, ""
	}
	if client.schema != "" {
		schema = client.schema
	}
	session.Use(catalogName, schema)
	session.SetUser(client.user)
	session.ResetSettings(s.config.Session.Settings())
	if client.timeZone != "" {
		if err := session.Set("time_zone", client.timeZone); err != nil {
			return err
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(client.properties))) { // time_zone before start
		if name != definitionsProperty && !slices.Contains(timeLimits, name) {
			if err := session.Set(name, client.properties[name]); err != nil {
				return err
			}
		}
	}
	name := preparedName(tree)
	for known, text := range client.prepared {
		if strings.EqualFold(known, name) {
			session.DefinePrepared(known, text)
		}
	}
	return nil
}

func preparedName(tree ast.Statement) string {
	switch t := tree.(type) {
	case *ast.Execute:
		return t.Name.Text
	case *ast.DescribePrepared:
		return t.Name.Text
	case *ast.Deallocate:
		return t.Name.Text
	}
	return ""
}

// stateChanges returns the headers that make the client's state follow a statement.
func stateChanges(session *exec.Session, before settings.Settings, tree ast.Statement, text, tag string) http.Header {
	changes := http.Header{}
	switch t := tree.(type) {
	case *ast.Prepare:
		span := t.Statement.Span()
		changes.Add("Added-Prepare", escapedPair(t.Name.Text, text[span.Start:span.End]))
	case *ast.Deallocate:
		changes.Add("Deallocated-Prepare", url.QueryEscape(t.Name.Text))
	// With the property gone, the server's own setting or the client's zone applies again.
	case *ast.Reset:
		return http.Header{"Clear-Session": {strings.ToLower(t.Name.Text)}}
	case *ast.SetTimeZone:
		if t.Zone == nil {
			return http.Header{"Clear-Session": {"time_zone"}}
		}
	}
	after := session.Settings()
	old := before.List()
	for i, setting := range after.List() {
		if setting.Value() != old[i].Value() {
			changes.Add("Set-Session", escapedPair(setting.Name, setting.Value()))
		}
	}
	if tag == "USE" {
		catalogName, schema := session.Current()
		changes.Add("Set-Catalog", catalogName)
		changes.Add("Set-Schema", schema)
	}
	return changes
}
