package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"

	"github.com/pulsq/pulsq/internal/testcluster/postgres"
)

// services are the servers behind the connectors. Each starts when it is first needed.
type services struct {
	*bench
	postgresURL, webURL string
	// tables lists those made in PostgreSQL.
	tables []string
	stops  []func()
}

func (s *services) stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

// postgresTable returns the options of a table that holds a file's rows under the key id. With no file it is yet to be made.
func (s *services) postgresTable(file string) (options string, err error) {
	if s.postgresURL == "" {
		dir, err := os.MkdirTemp("", "pulsq-postgres-")
		if err != nil {
			return "", err
		}
		s.stops = append(s.stops, func() { _ = os.RemoveAll(dir) })
		url, stop, err := postgres.StartIn(s.ctx, dir)
		if err != nil {
			return "", err
		}
		s.postgresURL, s.stops = url, append(s.stops, stop)
	}
	number := slices.Index(s.tables, file)
	if isNew := number < 0 || file == ""; isNew {
		number, s.tables = len(s.tables), append(s.tables, file)
	} else {
		file = ""
	}
	options = fmt.Sprintf("WITH (connector = 'postgres', url = '%s', table = 't%d')", s.postgresURL, number)
	if file != "" {
		load := fmt.Sprintf("CREATE TABLE loaded %s AS SELECT * FROM latest('%s', id) EMIT CHANGES", options, file)
		_, err = s.measure(s.query(load, untilCaughtUp...), nil)
	}
	return options, err
}

// webTable returns the options of a table that has a name for every id.
func (s *services) webTable() string {
	if s.webURL == "" {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `{"name":%q}`, r.URL.Path) }))
		s.webURL, s.stops = web.URL, append(s.stops, web.Close)
	}
	return "WITH (connector = 'http', url = '" + s.webURL + "/{id}')"
}
