// Package exec prepares and runs SQL. A Session is the one way in, for the prompt, scripts, pipelines and the server.
package exec

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/runtime"
	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/settings"
)

// Config is what a session can reach, and how it starts.
type Config struct {
	// Catalogs are keyed by name. The session adds "system".
	Catalogs map[string]catalog.Catalog
	// Connectors are keyed by the value of the connector option: "file", "pulsar" and so on.
	Connectors map[string]catalog.Connector
	// System holds more tables for the system catalog, by schema.
	System map[string][]*catalog.Table
	// Catalog is where unqualified names are looked for; it may be empty. Schema defaults to the catalog's own default.
	Catalog, Schema string
	// Interactive makes queries on topics follow them unless told otherwise.
	Interactive bool
	ReadOnly    bool
	// Params are the values of :name.
	Params map[string]string
	// Clock defaults to the machine's.
	Clock clock.Clock
}

// Session holds settings and definitions. Its methods may be called from several goroutines.
type Session struct {
	config  Config
	history *history
	guest   bool
	memory  *runtime.MemoryPool // nil unless it is shared
	tables  tableCache

	lock  sync.Mutex
	scope scope
}

// scope is the part of a session that statements change. Its maps are replaced and never written to,
// so a copy is a snapshot.
type scope struct {
	catalog, schema, user string
	settings              settings.Settings
	definitions           map[definitionKey]*definition
}

// NewSession returns a session with default settings.
func NewSession(config Config) *Session {
	if config.Clock == nil {
		config.Clock = clock.System{}
	}
	s := &Session{config: config, history: &history{}, scope: scope{catalog: config.Catalog, schema: config.Schema, settings: settings.Default()}}
	s.config.Catalogs = map[string]catalog.Catalog{}
	maps.Copy(s.config.Catalogs, config.Catalogs)
	s.config.Catalogs[systemCatalogName] = &systemCatalog{s}
	if current, ok := s.config.Catalogs[config.Catalog]; ok && config.Schema == "" {
		s.scope.schema = current.DefaultSchema()
	}
	return s
}

func (s *Session) snapshot() scope {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.scope
}

// update changes the scope, unless change fails.
func (s *Session) update(change func(*scope) error) error {
	s.lock.Lock()
	defer s.lock.Unlock()
	next := s.scope
	if err := change(&next); err != nil {
		return err
	}
	s.scope = next
	return nil
}

// Set changes a setting, as SET does.
func (s *Session) Set(name, value string) error {
	if err := s.checkSetting(name); err != nil {
		return err
	}
	return s.update(func(scope *scope) error { return scope.settings.Set(name, value) })
}

// Settings returns a copy of the current settings.
func (s *Session) Settings() settings.Settings { return s.snapshot().settings }

// Current returns where unqualified names are looked for.
func (s *Session) Current() (catalogName, schema string) {
	scope := s.snapshot()
	return scope.catalog, scope.schema
}

func (st *Statement) exprEnv(values *settings.Settings, start time.Time, follow bool) *expr.Env {
	return &expr.Env{
		Zone: values.TimeZone, Catalog: st.scope.catalog, Schema: st.scope.schema, User: st.scope.user,
		Start: start, Following: follow, Clock: st.session.config.Clock, Folded: new(atomic.Int64),
	}
}
