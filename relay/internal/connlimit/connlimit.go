// Package connlimit bounds what an HTTP server spends on peers that keep it waiting.
//
// A connection counts as waiting while the next move is the peer's: it is idle,
// its request is incomplete, or it is not reading its answer. When too many are
// waiting, the one that has waited longest is closed. Refusing the newcomer
// instead would let a stranger keep the owner out by holding every place.
//
// A request that a handler is working on, a quiet stream and a WebSocket are
// not counted, so their handlers must bound them.
package connlimit

import (
	"container/list"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// placeBytes is how many bytes of request headers count as one place; see
// Limits.Places. Once parsed, many tiny headers take twenty times their length.
const placeBytes = 1 << 10

// Limits are what a peer is allowed.
type Limits struct {
	// Places bounds the waiting connections. Each takes one for every KiB of its request's head.
	Places    int
	HeadBytes int
	// Head and Request bound the arrival of a request's head, and of all of it.
	Head, Request time.Duration
	// Idle bounds the pause between requests, and Write each write of an answer.
	Idle, Write time.Duration
}

// Limiter belongs to one server.
type Limiter struct {
	server *http.Server
	limits Limits

	mu      sync.Mutex
	waiting list.List // of *conn, longest first
	taken   int
}

type connKey struct{}

// New applies limits to a server whose Handler is set. Only Serve may start it.
func New(server *http.Server, limits Limits) *Limiter {
	server.MaxHeaderBytes, server.IdleTimeout = limits.HeadBytes, limits.Idle
	// net/http lifts ReadTimeout once a request is complete, so streams outlast it.
	server.ReadHeaderTimeout, server.ReadTimeout = limits.Head, limits.Request
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	server.ConnState = func(c net.Conn, state http.ConnState) { c.(*conn).changed(state) }
	server.Handler = watchBodies(server.Handler)
	return &Limiter{server: server, limits: limits}
}

// Serve runs the server on a listener, as http.Server.Serve does, within the
// limits.
func (l *Limiter) Serve(inner net.Listener) error { return l.server.Serve(listener{inner, l}) }

// setPlacesLocked sets how many places c takes, and closes the oldest connections
// while too many are taken. c keeps its position in the list unless places is 0.
func (l *Limiter) setPlacesLocked(c *conn, places int) {
	l.taken += places - c.places
	c.places = places
	switch {
	case places > 0 && c.element == nil:
		c.element = l.waiting.PushBack(c)
	case places == 0 && c.element != nil:
		l.waiting.Remove(c.element)
		c.element = nil
	}
	for places > 0 && l.taken > l.limits.Places {
		longest := l.waiting.Front().Value.(*conn)
		longest.stage = gone
		l.setPlacesLocked(longest, 0)
		_ = longest.Close()
	}
}

type listener struct {
	net.Listener
	limiter *Limiter
}

func (l listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: inner, limiter: l.limiter}, nil
}

// watchBodies stops counting a connection once its request is complete.
func watchBodies(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connKey{}).(*conn)
		if r.ContentLength == 0 {
			c.enter(served)
		} else {
			// The request is copied, because net/http goes on using the original's
			// body.
			r = r.WithContext(r.Context())
			r.Body = watchedBody{r.Body, c}
		}
		next.ServeHTTP(w, r)
	})
}

type watchedBody struct {
	io.ReadCloser
	conn *conn
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		b.conn.enter(served)
	}
	return n, err
}
