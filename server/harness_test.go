package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/demo"
	"github.com/pulsq/pulsq/connectors/file"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/exectest"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/server"
)

// private is a text that no client may see.
const private = "only-for-the-server"

// serve starts a server whose current schema has the topic orders, and returns its URL.
func serve(t *testing.T, config server.Config, definitions ...string) string {
	topics := exectest.NewTopics()
	topics.Create("orders", 1, []catalog.Column{{Name: "id", Type: types.BigInt}, {Name: "name", Type: types.Varchar}, {Name: "total", Type: types.Decimal(10, 2)}})
	for _, payload := range []string{`{"id":1,"name":"it's","total":10}`, `{"id":2,"name":"b","total":20}`, `{"id":3,"name":"it's","total":30.5}`} {
		topics.Append("orders", 0, exectest.Message{Payload: payload})
	}
	config.Session = exec.NewSession(exec.Config{
		Catalogs:   map[string]catalog.Catalog{"test": topics, demo.CatalogName: demo.New()},
		Connectors: map[string]catalog.Connector{"file": file.New(nil)}, Catalog: "test", Params: map[string]string{"operators": private},
	})
	for _, definition := range definitions {
		_, _, err := exectest.Run(t.Context(), config.Session, definition, exec.Options{})
		check(t, err)
	}
	if config.MaxQueries == 0 {
		config.MaxQueries = 64
	}
	if config.ClientTimeout == 0 {
		config.ClientTimeout = time.Minute
	}
	handler := server.New(config)
	web := httptest.NewServer(handler)
	t.Cleanup(func() {
		handler.Close()
		web.Close()
	})
	return web.URL
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// answer is a page, or a refusal.
type answer struct {
	status  int
	body    string
	ID      string
	NextURI string
	Data    []json.RawMessage
	Error   struct{ Message, ErrorName string }
	Stats   struct{ PeakMemoryBytes int64 }
}

// send makes a request. Headers are names and values in turn.
func send(t *testing.T, method, url, body string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	a := answer{status: response.StatusCode, body: string(text)}
	if a.status == http.StatusOK {
		check(t, json.Unmarshal(text, &a))
	}
	return a
}

func submit(t *testing.T, url, sql string, headers ...string) answer {
	t.Helper()
	return send(t, http.MethodPost, url+"/v1/statement", sql, headers...)
}

// run returns a statement's last page, with the rows of all of them.
func run(t *testing.T, url, sql string, headers ...string) answer {
	t.Helper()
	a := submit(t, url, sql, headers...)
	for a.NextURI != "" {
		rows := a.Data
		a = send(t, http.MethodGet, a.NextURI, "", headers...)
		a.Data = append(rows, a.Data...)
	}
	return a
}
