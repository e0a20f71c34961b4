// Package connlimit bounds what an HTTP server spends on peers that keep it waiting.
//
// A connection is in the lobby while the next move is the peer's: it is idle,
// its request is incomplete, or it is not reading its answer. When the lobby is
// full, the connection that has waited longest is closed. Refusing the newcomer
// instead would let a stranger keep the owner out by holding every place.
//
// A request that a handler is working on, a quiet stream and a WebSocket are
// not in the lobby, so their handlers must bound them.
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

// placeBytes is how much of a request's head one place covers. Parsed, a head
// of tiny fields takes twenty times its length.
const placeBytes = 1 << 10

// Limits are what a peer is allowed.
type Limits struct {
	// Places is the lobby's size. A connection takes one for each KiB of head.
	Places    int
	HeadBytes int
	// Head and Request bound the arrival of a request's head, and of all of it.
	Head, Request time.Duration
	// Idle bounds the pause between requests, and Write each write of an answer.
	Idle, Write time.Duration
}

// Lobby belongs to one server.
type Lobby struct {
	server *http.Server
	limits Limits

	mu      sync.Mutex
	waiting list.List // of *conn, longest first
	taken   int
}

type connKey struct{}

// New applies limits to a server whose Handler is set. Only Serve may start it.
func New(server *http.Server, limits Limits) *Lobby {
	server.MaxHeaderBytes, server.IdleTimeout = limits.HeadBytes, limits.Idle
	// net/http lifts ReadTimeout once a request is complete, so streams outlast it.
	server.ReadHeaderTimeout, server.ReadTimeout = limits.Head, limits.Request
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	server.ConnState = func(c net.Conn, state http.ConnState) { c.(*conn).changed(state) }
	server.Handler = watchBodies(server.Handler)
	return &Lobby{server: server, limits: limits}
}

// Serve is the server's Serve.
func (l *Lobby) Serve(inner net.Listener) error { return l.server.Serve(listener{inner, l}) }

// seatLocked gives c this many places. It keeps its turn if it already had some,
// and leaves if it gets none.
func (l *Lobby) seatLocked(c *conn, places int) {
	l.taken += places - c.places
	c.places = places
	switch {
	case places > 0 && c.turn == nil:
		c.turn = l.waiting.PushBack(c)
	case places == 0 && c.turn != nil:
		l.waiting.Remove(c.turn)
		c.turn = nil
	}
	for places > 0 && l.taken > l.limits.Places {
		longest := l.waiting.Front().Value.(*conn)
		longest.stage = gone
		l.seatLocked(longest, 0)
		_ = longest.Close()
	}
}

type listener struct {
	net.Listener
	lobby *Lobby
}

func (l listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: inner, lobby: l.lobby}, nil
}

// watchBodies takes a connection out of the lobby once its request is complete.
func watchBodies(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connKey{}).(*conn)
		if r.ContentLength == 0 {
			c.enter(served)
		} else {
			// A copy, because the server goes on using the body that it made.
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
