// Package server answers Trino's HTTP client protocol, under both the Trino and the Presto header names.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/pulsq/pulsq/exec"
)

// Limits that are not configurable.
const (
	// MaxStatementBytes and MaxHeaderBytes bound a request. Prepared statements travel in headers.
	MaxStatementBytes = 1 << 20
	MaxHeaderBytes    = 2 << 20
	// maxFinishedQueries is how many ended queries keep their last page, in case it is asked for again.
	maxFinishedQueries = 256
)

// Config says what a server offers, and to whom.
type Config struct {
	// Session holds the settings and definitions that every client starts with. Clients get guests of it.
	Session *exec.Session
	// Users is nil if anyone who can connect is trusted, which is safe only on loopback.
	Users *Users
	// MaxQueries bounds the queries that have not ended. They share the session's memory_limit.
	MaxQueries int
	// ClientTimeout ends a query whose client has stopped asking for pages.
	ClientTimeout time.Duration
}

// Server is an http.Handler.
type Server struct {
	config   Config
	routes   *http.ServeMux
	started  time.Time
	sessions keptSessions

	lock    sync.Mutex
	queries map[string]*query
	// finished lists the ended queries that are still in queries, oldest first.
	finished []*query
	running  sync.WaitGroup
}

// New returns a server. Close it when it is no longer served.
func New(config Config) *Server {
	config.Session.ShareMemory(config.MaxQueries)
	s := &Server{config: config, routes: http.NewServeMux(), started: time.Now(), queries: map[string]*query{}}
	s.routes.HandleFunc("GET /v1/info", s.info)
	s.routes.HandleFunc("HEAD /v1/statement", s.authenticated(func(http.ResponseWriter, *request) {}))
	s.routes.HandleFunc("POST /v1/statement", s.authenticated(s.submit))
	s.routes.HandleFunc("GET /v1/statement/executing/{id}/{page}", s.authenticated(s.page))
	s.routes.HandleFunc("DELETE /v1/statement/executing/{id}/{page}", s.authenticated(s.cancel))
	s.routes.HandleFunc("DELETE /v1/query/{id}", s.authenticated(s.cancel))
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if reason := s.browserReason(r); reason != "" {
		http.Error(w, reason, http.StatusForbidden)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// Close ends every query and waits for them.
func (s *Server) Close() {
	s.lock.Lock()
	for _, q := range s.queries {
		q.abandon.Stop()
		q.cancel()
	}
	s.lock.Unlock()
	s.running.Wait()
}

// trinoVersion is the release whose SQL and protocol pulsq follows. Clients choose what to send by it.
const trinoVersion = "434"

func (s *Server) info(w http.ResponseWriter, _ *http.Request) {
	type nodeVersion struct {
		Version string `json:"version"`
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct {
		NodeVersion nodeVersion `json:"nodeVersion"`
		Environment string      `json:"environment"`
		Coordinator bool        `json:"coordinator"`
		Starting    bool        `json:"starting"`
		Uptime      string      `json:"uptime"`
	}{nodeVersion{trinoVersion}, "pulsq", true, false, strconv.Itoa(int(time.Since(s.started).Seconds())) + ".00s"})
}

func (s *Server) submit(w http.ResponseWriter, r *request) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxStatementBytes))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		r.refuse(w, queryTextTooLarge, "the statement is over the limit of 1 MiB")
		return
	} else if err != nil {
		http.Error(w, "the statement was cut short", http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	q, client := newQuery(r, cancel), r.clientState()
	if !s.admit(q) {
		cancel()
		r.refuse(w, queryQueueFull, "the server is running its limit of "+strconv.Itoa(s.config.MaxQueries)+" queries; try again later")
		return
	}
	s.running.Go(func() {
		defer cancel()
		q.finish(string(text), s.execute(ctx, q, client, string(text)))
	})
	q.firstPage(r).write(w)
}

func (s *Server) admit(q *query) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	if len(s.queries)-len(s.finished) >= s.config.MaxQueries {
		return false
	}
	s.queries[q.id] = q
	q.abandon = time.AfterFunc(s.config.ClientTimeout, func() {
		q.stop(abandonedQuery, "the query was abandoned: its client asked for nothing in "+s.config.ClientTimeout.String())
		s.retire(q)
	})
	return true
}

// retire frees a query's place. It may be called more than once.
func (s *Server) retire(q *query) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if q.retired {
		return
	}
	q.retired = true
	q.abandon.Stop()
	if s.finished = append(s.finished, q); len(s.finished) > maxFinishedQueries {
		delete(s.queries, s.finished[0].id)
		s.finished[0], s.finished = nil, s.finished[1:]
	}
}

// find returns the query that a request names, or answers that there is none. Another user's query is as good as none.
func (s *Server) find(w http.ResponseWriter, r *request) *query {
	s.lock.Lock()
	defer s.lock.Unlock()
	q := s.queries[r.PathValue("id")]
	if q == nil || q.principal != r.principal {
		http.Error(w, "there is no such query", http.StatusNotFound)
		return nil
	}
	if !q.retired {
		q.abandon.Reset(s.config.ClientTimeout)
	}
	return q
}

func (s *Server) page(w http.ResponseWriter, r *request) {
	q := s.find(w, r)
	if q == nil {
		return
	}
	number, _ := strconv.Atoi(r.PathValue("page"))
	p := q.page(r, number)
	if p == nil {
		http.Error(w, "that page is gone", http.StatusGone)
		return
	}
	if p.last {
		s.retire(q)
	}
	p.write(w)
}

func (s *Server) cancel(w http.ResponseWriter, r *request) {
	if q := s.find(w, r); q != nil {
		q.stop(userCanceled, "the query was cancelled")
		s.retire(q)
		w.WriteHeader(http.StatusNoContent)
	}
}
