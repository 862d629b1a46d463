// Package admin calls Pulsar's admin API. Only the methods in write.go change anything.
package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	requestTimeout = time.Minute
	outageMemory   = 30 * time.Second
	maxRedirects   = 10
	maxAnswerSize  = 256 << 20
	maxReasonSize  = 300
)

// Client calls one cluster's admin API. It is safe for concurrent use.
type Client struct {
	bases []string
	http  *http.Client
	// outage is the last dial that timed out, so that one query does not wait for several.
	outage atomic.Pointer[outage]
}

type outage struct {
	err   error
	until time.Time
}

// New returns a client that tries the base URLs in turn. The transport adds the credentials,
// which so follow a redirect to the broker that owns a topic.
func New(bases []string, transport http.RoundTripper) *Client {
	return &Client{bases: bases, http: &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: checkRedirect}}
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	if via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("refusing to follow a redirect from TLS to plain HTTP")
	}
	if len(via) >= maxRedirects {
		return fmt.Errorf("redirected %d times", maxRedirects)
	}
	return nil
}

// Error is an answer other than success.
type Error struct {
	Status int
	Reason string
}

func (e *Error) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the admin API answered %d %s: %s", e.Status, http.StatusText(e.Status), e.Reason), ": ")
}

// Answered reports whether err is the admin API's own answer, and not a failure to get one.
func Answered(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// NotFound reports whether err says that the thing asked about does not exist.
func NotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusNotFound
}

// Denied reports whether err says that the user may not ask.
func Denied(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden)
}

func (c *Client) send(ctx context.Context, method, path, content string) (resp *http.Response, err error) {
	if o := c.outage.Load(); o != nil && time.Now().Before(o.until) {
		return nil, o.err
	}
	for _, base := range c.bases {
		var req *http.Request
		if req, err = http.NewRequestWithContext(ctx, method, base+path, strings.NewReader(content)); err != nil {
			return nil, err
		}
		req.Header.Set("Accept", "application/json")
		req.Header.Set("Content-Type", "application/json")
		if resp, err = c.http.Do(req); err == nil {
			return resp, nil
		}
	}
	if op, failed := errors.AsType[*net.OpError](err); failed && op.Op == "dial" && op.Timeout() && ctx.Err() == nil {
		c.outage.Store(&outage{err, time.Now().Add(outageMemory)})
	}
	return nil, err
}

// get decodes the answer at path into a T. An empty answer is the zero T.
func get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return call[T](ctx, c, http.MethodGet, path, "")
}

// call is get for any method, with a body of JSON that may be empty.
func call[T any](ctx context.Context, c *Client, method, path, content string) (result T, err error) {
	resp, err := c.send(ctx, method, path, content)
	if err != nil {
		return result, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerSize))
	switch {
	case err != nil:
		return result, err
	case resp.StatusCode >= http.StatusMultipleChoices:
		var answer struct{ Reason string }
		_ = json.Unmarshal(body, &answer) // A web page gives no reason.
		reason, _, _ := strings.Cut(strings.TrimSpace(answer.Reason), "\n")
		return result, &Error{resp.StatusCode, reason[:min(len(reason), maxReasonSize)]}
	case len(body) == 0:
		return result, nil
	}
	if err := json.Unmarshal(body, &result); err != nil {
		return result, fmt.Errorf("the answer from %s is not that of Pulsar's admin API: %w", resp.Request.URL.Host, err)
	}
	return result, nil
}

// topicPath turns "persistent://tenant/namespace/topic" into "persistent/tenant/namespace/topic", escaped.
func topicPath(topic string) string {
	domain, rest, _ := strings.Cut(topic, "://")
	parts := strings.SplitN(rest, "/", 3)
	for i, part := range parts {
		parts[i] = escape(part)
	}
	return domain + "/" + strings.Join(parts, "/")
}

// escape also escapes "+", which the broker would read as a space.
func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }
