package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/server"
)

const millionRows = "SELECT a * 1000 + b FROM UNNEST(sequence(0, 999)) x(a), UNNEST(sequence(0, 999)) y(b)"

func TestEachPageCanBeAskedForAgainUntilTheNext(t *testing.T) {
	url := serve(t, server.Config{})
	rows, pages, before := 0, 0, ""
	for next := submit(t, url, millionRows).NextURI; next != ""; pages++ {
		page := send(t, http.MethodGet, next, "")
		if again := send(t, http.MethodGet, next, ""); again.body != page.body {
			t.Fatalf("page %d changed", pages)
		}
		if before != "" && send(t, http.MethodGet, before, "").status != http.StatusGone {
			t.Fatalf("the page before %d is still served", pages)
		}
		// Back-pressure keeps a page near 1 MiB however slowly it is fetched.
		if len(page.body) > 2<<20 {
			t.Fatalf("page %d has %d bytes", pages, len(page.body))
		}
		rows, before, next = rows+len(page.Data), next, page.NextURI
	}
	if rows != 1_000_000 || pages < 4 {
		t.Errorf("got %d rows in %d pages", rows, pages)
	}
}

func TestCancelledAndAbandonedQueriesFreeTheirPlace(t *testing.T) {
	const endless = "SELECT * FROM orders EMIT CHANGES"
	url := serve(t, server.Config{MaxQueries: 1})
	first := submit(t, url, endless)
	if refused := run(t, url, "SELECT 1"); refused.Error.ErrorName != "QUERY_QUEUE_FULL" {
		t.Errorf("a second query got %s", refused.body)
	}
	send(t, http.MethodDelete, first.NextURI, "")
	if page := send(t, http.MethodGet, first.NextURI, ""); page.Error.ErrorName != "USER_CANCELED" {
		t.Errorf("a cancelled query gave %s", page.body)
	}
	if page := run(t, url, "SELECT 1"); len(page.Data) != 1 {
		t.Errorf("the next query gave %s", page.body)
	}

	url = serve(t, server.Config{MaxQueries: 1, ClientTimeout: 200 * time.Millisecond})
	first = submit(t, url, endless)
	for deadline := time.Now().Add(time.Minute); len(run(t, url, "SELECT 1").Data) == 0; {
		if time.Now().After(deadline) {
			t.Fatal("the abandoned query kept its place")
		}
	}
	if page := send(t, http.MethodGet, first.NextURI, ""); page.Error.ErrorName != "ABANDONED_QUERY" {
		t.Errorf("an abandoned query gave %s", page.body)
	}
}

func TestLongStatementIsRefused(t *testing.T) {
	page := run(t, serve(t, server.Config{}), "SELECT 1"+strings.Repeat(" ", server.MaxStatementBytes))
	if page.Error.ErrorName != "QUERY_TEXT_TOO_LARGE" {
		t.Errorf("got %s", page.body)
	}
}

func TestOldClientsGetMilliseconds(t *testing.T) {
	url := serve(t, server.Config{})
	const sql = "SELECT TIMESTAMP '2024-01-02 03:04:05.123456', TIME '03:04:05', TIMESTAMP '2024-01-02 03:04:05'"
	for capabilities, want := range map[string]string{
		"":                    `[["2024-01-02 03:04:05.123","03:04:05.000","2024-01-02 03:04:05.000"]]`,
		"PARAMETRIC_DATETIME": `[["2024-01-02 03:04:05.123456","03:04:05","2024-01-02 03:04:05"]]`,
	} {
		if got := fmt.Sprintf("%s", run(t, url, sql, "X-Presto-Client-Capabilities", capabilities).Data); got != want {
			t.Errorf("with capabilities %q: got %s, want %s", capabilities, got, want)
		}
	}
}

func TestErrorsHaveTrinosNames(t *testing.T) {
	url := serve(t, server.Config{})
	for sql, want := range map[string]string{
		"SELEC 1": "SYNTAX_ERROR", "SELECT nope(1)": "FUNCTION_NOT_FOUND", "SELECT * FROM nope": "TABLE_NOT_FOUND", "SELECT o.nope FROM orders o": "COLUMN_NOT_FOUND",
		"SELECT * FROM demo.nope.t": "SCHEMA_NOT_FOUND", "SELECT * FROM nope.s.t": "CATALOG_NOT_FOUND", "DESCRIBE nope": "TABLE_NOT_FOUND",
	} {
		if got := run(t, url, sql); got.Error.ErrorName != want {
			t.Errorf("%s gave %s", sql, got.body)
		}
	}
}

func TestWhatATransactionRefuses(t *testing.T) {
	url := serve(t, server.Config{}, "CREATE TABLE offered WITH (path = '"+writeFile(t, "offered.jsonl", `{"id":1}`)+"')")
	for _, c := range []struct{ id, sql, want string }{
		{"NONE", "COMMIT", "no transaction"},
		{"NONE", "start transaction /* modes */ read only, isolation level serializable", "READ COMMITTED"},
		{"begun", "START TRANSACTION", "already"},
		{"begun", "INSERT INTO offered VALUES (4)", "auto-commit"},
		{"NONE", "SET SESSION query_max_run_time = 'soon'", "duration"},
	} {
		if got := run(t, url, c.sql, "X-Trino-Transaction-Id", c.id); !strings.Contains(got.Error.Message, c.want) {
			t.Errorf("%s gave %s", c.sql, got.body)
		}
	}
}

func TestErrorsSayTheCauseAndNoSecret(t *testing.T) {
	url := serve(t, server.Config{}, "CREATE VIEW v AS SELECT CAST('postgres://me:hunter2@db' AS bigint) AS n")
	for sql, want := range map[string]string{"SELECT 1; SELECT 2": "line 1:11: a request holds only one statement", "SELECT n FROM v": "me:*******@db"} {
		if page := run(t, url, sql); !strings.Contains(page.body, want) {
			t.Errorf("%s gave %s", sql, page.body)
		}
	}
}
