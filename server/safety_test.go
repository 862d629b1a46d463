package server_test

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/pulsq/pulsq/server"
)

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestWebPagesAreRefused(t *testing.T) {
	url := serve(t, server.Config{})
	for _, header := range [][]string{{"Origin", "https://page.example"}, {"Sec-Fetch-Site", "cross-site"}, {"Host", "page.example:8081"}} {
		if got := submit(t, url, "SELECT 1", header...); got.status != http.StatusForbidden {
			t.Errorf("with %q: status %d", header, got.status)
		}
	}
}

func TestClientsCannotReachTheMachine(t *testing.T) {
	data, script := writeFile(t, "data.jsonl", `{"a":"`+private+`"}`), writeFile(t, "more.sql", private)
	t.Setenv("PULSQ_TEST_PRIVATE", private)
	url := serve(t, server.Config{}, "CREATE VIEW offered AS SELECT length(a) AS n FROM '"+data+"' WHERE a = :operators")
	for _, sql := range []string{
		"SELECT * FROM '" + data + "'",
		"DESCRIBE '" + data + "'",
		"SELECT * FROM offered, '" + data + "'",
		"SELECT * FROM stdin",
		"SELECT :operators",
		"CREATE FUNCTION g() RETURNS varchar RETURN :operators",
		"CREATE VIEW v AS SELECT * FROM '" + data + "'",
		"CREATE TABLE t WITH (path = '" + data + "')",
		"CREATE TABLE t WITH (topic = 'a/b/c', descriptor = '" + data + "')",
		"CREATE TABLE t WITH (topic = '${PULSQ_TEST_PRIVATE}')",
		"CREATE TABLE t (id bigint) WITH (connector = 'http', url = '" + url + "/{id}')",
		"EXECUTE IMMEDIATE 'SELECT * FROM ''" + data + "'''",
		"INCLUDE '" + script + "'",
		"CREATE FUNCTION f() RETURNS bigint LANGUAGE JAVASCRIPT AS $$ return 1 $$",
		"SET memory_limit = '1TB'",
		"RESET memory_limit",
	} {
		if got := run(t, url, sql); !strings.Contains(got.Error.Message, "server") || strings.Contains(got.body, private) {
			t.Errorf("%s gave %s", sql, got.body)
		}
	}
	if got := run(t, url, "SELECT 1", "X-Trino-Session", "workers=1000"); !strings.Contains(got.Error.Message, "set by the server") {
		t.Errorf("a header changed workers: %s", got.body)
	}
	if got := run(t, url, "SELECT n FROM offered"); len(got.Data) != 1 || string(got.Data[0]) != "[19]" {
		t.Errorf("the operator's view gave %s", got.body)
	}
}

func TestUsersAreKeptApart(t *testing.T) {
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	check(t, err)
	users, err := server.LoadUsers(writeFile(t, "passwords", "# users\r\nfirst:"+string(hash)+"\r\n"), writeFile(t, "tokens", "second:0123456789abcdef\n"))
	check(t, err)
	url := serve(t, server.Config{Users: users})
	basic := func(credentials string) []string {
		return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))}
	}
	first, second := basic("first:right"), []string{"Authorization", "Bearer 0123456789abcdef"}
	for _, wrong := range [][]string{nil, basic("first:wrong"), basic("nobody:right"), basic("second:0123456789abcdef"), {"Authorization", "Bearer right"}} {
		if got := submit(t, url, "SELECT 1", wrong...); got.status != http.StatusUnauthorized {
			t.Errorf("with %q: status %d", wrong, got.status)
		}
	}
	if got := run(t, url, "SELECT current_user", append(second, "X-Trino-User", "first")...); len(got.Data) != 1 || string(got.Data[0]) != `["second"]` {
		t.Errorf("a client that named another user got %s", got.body)
	}
	query := submit(t, url, "SELECT 'of the first'", first...)
	for _, try := range [][2]string{{http.MethodGet, query.NextURI}, {http.MethodDelete, query.NextURI}, {http.MethodDelete, url + "/v1/query/" + query.ID}} {
		if got := send(t, try[0], try[1], "", second...); got.status != http.StatusNotFound {
			t.Errorf("%s by another user: status %d", try[0], got.status)
		}
	}
	if got := run(t, url, "SELECT query FROM system.runtime.queries", second...); len(got.Data) != 1 || strings.Contains(got.body, "of the first") {
		t.Errorf("another user's list of queries: %s", got.body)
	}
	if got := send(t, http.MethodGet, query.NextURI, "", first...); len(got.Data) != 1 {
		t.Errorf("the owner got %s", got.body)
	}
}

func TestBadCredentialFileNamesTheLineAndNotTheSecret(t *testing.T) {
	_, err := server.LoadUsers(writeFile(t, "passwords", "\nfirst:in-the-clear\n"), "")
	if err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "in-the-clear") {
		t.Errorf("got %v", err)
	}
}
