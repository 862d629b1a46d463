package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/server"
)

func TestQueriesShareTheMemoryLimit(t *testing.T) {
	const limit = 16 << 20
	url := serve(t, server.Config{}, fmt.Sprint("SET memory_limit = ", limit))
	const large = "SELECT count(*) FROM (SELECT DISTINCT lpad(CAST(1000 * id + n AS varchar), 2000, '.') FROM orders, UNNEST(sequence(1, 1000)) t(n))"
	if alone := run(t, url, "EXPLAIN ANALYZE "+large); alone.Error.Message != "" || strings.Contains(fmt.Sprintf("%s", alone.Data), "spilled") {
		t.Fatalf("a query that is alone spilled, or failed with %q", alone.Error.Message)
	}
	followers := make([]answer, 3)
	for running := range followers {
		followers[running] = submit(t, url, large+" EMIT CHANGES")
		for len(followers[running].Data) == 0 {
			followers[running] = send(t, http.MethodGet, followers[running].NextURI, "")
		}
		if row := string(followers[running].Data[0]); row != `["+I",3000]` {
			t.Fatalf("got %s", row)
		}
	}
	// Those that were idle when the last began have had to give way too.
	for deadline, held := time.Now().Add(10*time.Second), int64(limit+1); held > limit; {
		if time.Now().After(deadline) {
			t.Fatalf("together they hold %d bytes", held)
		}
		held = 0
		for i := range followers {
			followers[i] = send(t, http.MethodGet, followers[i].NextURI, "")
			held += followers[i].Stats.PeakMemoryBytes
		}
	}
}
