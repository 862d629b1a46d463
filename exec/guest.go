package exec

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/runtime"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Guest returns a copy of the session for someone who must not reach the machine: its files, its environment, addresses
// of their choosing, or more than their share of it. Tables that were defined before stay usable, whatever they read.
// The copy of a guest's session shares its system.runtime tables; any other starts with empty ones.
func (s *Session) Guest() *Session {
	guest := NewSession(s.config)
	guest.scope, guest.guest, guest.memory = s.snapshot(), true, s.memory
	if s.guest {
		guest.history = s.history
	}
	return guest
}

// Use sets where unqualified names are looked for, without checking. An empty schema is the catalog's default.
func (s *Session) Use(catalogName, schema string) {
	if found, err := s.catalog(catalogName); err == nil && schema == "" {
		schema = found.DefaultSchema()
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	s.scope.catalog, s.scope.schema = catalogName, schema
}

// SetUser sets what current_user gives.
func (s *Session) SetUser(name string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.scope.user = name
}

// ResetSettings replaces all the settings.
func (s *Session) ResetSettings(to settings.Settings) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.scope.settings = to
}

// DefinePrepared does what PREPARE name FROM text does, but leaves checking the text until it is used.
func (s *Session) DefinePrepared(name, text string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	source := Source{Text: text, Span: usererr.Span{End: len(strings.TrimRight(text, "; \t\r\n"))}}
	s.scope.put(keyOf(preparedObject, name), &definition{kind: preparedObject, name: name, source: source})
}

// ShareMemory makes memory_limit, as it is now, the limit of all the queries of later guests together.
// At most so many may run at once.
func (s *Session) ShareMemory(queries int) {
	s.memory = runtime.NewMemoryPool(s.Settings().MemoryLimit, queries)
}

// DelayFirstCollection spares a short query the garbage collector. Call it once, at the start of the process.
func DelayFirstCollection() { runtime.DelayFirstCollection() }

// checkSetting refuses a guest the settings that share out the machine and the cluster.
func (s *Session) checkSetting(name string) error {
	if s.guest && slices.Contains([]string{"memory_limit", "workers", "chunk_size", "max_read_rate", "read_path"}, strings.ToLower(name)) {
		return usererr.Invalidf(usererr.Span{}, "%s is set by the server", name)
	}
	return nil
}

// isGuest reports whether a guest wrote the text that is being resolved.
func (r *resolver) isGuest() bool {
	if n := len(r.within); n > 0 {
		return r.within[n-1].guest
	}
	return r.statement.session.guest
}

// checkGuestSpec lets a guest name topics and nothing else.
func checkGuestSpec(connector string, spec catalog.Spec) error {
	const hint = "the server's operator can define such a table with --init"
	if connector != pulsarConnector {
		return usererr.Invalidf(usererr.Span{}, "the %s connector cannot be used through the server", connector).WithHint(hint)
	}
	for option := range spec.Options {
		if !slices.Contains([]string{"topic", "topics", "format", "partitions"}, option) {
			return usererr.Invalidf(usererr.Span{}, "option %q cannot be used through the server", option).WithHint(hint)
		}
	}
	return nil
}
