package testcluster

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy relays TCP connections on loopback, counts what comes back, and cuts connections on demand.
type Proxy struct {
	// Address is the host:port to connect to.
	Address string

	received, cuts atomic.Int64

	mu     sync.Mutex
	target string
	budget int64 // bytes until the next cut; negative if none is due
	open   map[net.Conn]bool
}

// NewProxy starts a proxy that lasts as long as the test. Its target may be left empty and set later.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Address: listener.Addr().String(), target: target, budget: -1, open: map[net.Conn]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		p.CutAll()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client)
		}
	}()
	return p
}

// SetTarget changes where new connections go. With an empty target they are closed at once.
func (p *Proxy) SetTarget(address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = address
}

// CutAfter cuts the connection that is carrying the server's data once so many more bytes have passed.
func (p *Proxy) CutAfter(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.budget = bytes
}

// CutAll cuts every open connection now.
func (p *Proxy) CutAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for client := range p.open {
		_ = client.Close()
	}
}

// Cuts returns how many times CutAfter has taken effect.
func (p *Proxy) Cuts() int64 { return p.cuts.Load() }

// Open returns how many connections there are now.
func (p *Proxy) Open() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.open)
}

// Received returns how many bytes the server has sent through the proxy.
func (p *Proxy) Received() int64 { return p.received.Load() }

func (p *Proxy) relay(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	target := p.target
	p.open[client] = true
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, client)
	}()
	if target == "" {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, readErr := server.Read(buffer)
		allowed := p.spend(n)
		if _, err := client.Write(buffer[:allowed]); err != nil || readErr != nil || allowed < n {
			return
		}
	}
}

// spend returns how many of n bytes may pass before a cut.
func (p *Proxy) spend(n int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.budget >= int64(n):
		p.budget -= int64(n)
	case p.budget >= 0:
		n, p.budget = int(p.budget), -1
		p.cuts.Add(1)
	}
	p.received.Add(int64(n))
	return n
}
