package server

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
)

// request is an HTTP request whose sender is known.
type request struct {
	*http.Request
	// principal is the authenticated user, or empty if the server has no users. Then only a query's id, which
	// cannot be guessed, keeps clients apart.
	principal string
	// prefix starts the names of the protocol's headers.
	prefix string
}

func newRequest(r *http.Request) *request {
	req := &request{Request: r, prefix: "X-Trino-"}
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Presto-") {
			req.prefix = "X-Presto-"
		}
	}
	return req
}

// clientState is what a client keeps of its session, and sends with each statement.
type clientState struct {
	user, catalog, schema, timeZone string
	inTransaction                   bool
	properties, prepared            map[string]string
}

func (r *request) clientState() clientState {
	get := func(name string) string { return r.Header.Get(r.prefix + name) }
	return clientState{
		user: cmp.Or(r.principal, strings.ToValidUTF8(get("User"), "\uFFFD")), catalog: get("Catalog"), schema: get("Schema"), timeZone: get("Time-Zone"),
		inTransaction: cmp.Or(get("Transaction-Id"), "NONE") != "NONE", properties: r.pairs("Session"), prepared: r.pairs("Prepared-Statement"),
	}
}

// pairs reads a header that lists name=value with both escaped.
func (r *request) pairs(header string) map[string]string {
	pairs := map[string]string{}
	for _, line := range r.Header.Values(r.prefix + header) {
		for pair := range strings.SplitSeq(line, ",") {
			if name, value, ok := strings.Cut(strings.TrimSpace(pair), "="); ok {
				pairs[unescape(name)] = unescape(value)
			}
		}
	}
	return pairs
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

func escapedPair(name, value string) string {
	return url.QueryEscape(name) + "=" + url.QueryEscape(value)
}

// knowsPrecision reports whether the client understands times with other than three fractional digits.
func (r *request) knowsPrecision() bool {
	return strings.Contains(strings.Join(r.Header.Values(r.prefix+"Client-Capabilities"), ","), "PARAMETRIC_DATETIME")
}

func (r *request) url(path string) string {
	if r.TLS != nil {
		return "https://" + r.Host + path
	}
	return "http://" + r.Host + path
}

// refuse answers with a query that failed before it began.
func (r *request) refuse(w http.ResponseWriter, code errorCode, message string) {
	q := newQuery(r, func() {})
	q.stop(code, message)
	q.page(r, 1).write(w)
}
