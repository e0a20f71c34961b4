package connlimit

import (
	"container/list"
	"net"
	"net/http"
	"time"
)

// stage is how far a connection's request has come.
//
//	head ─▶ body ─▶ served ─▶ head again, or gone
type stage int

const (
	head   stage = iota // counted as waiting
	body                // counted as waiting
	served              // counted only during a write
	gone                // closed, or taken over by a handler
)

type conn struct {
	net.Conn
	limiter *Limiter

	// Under the limiter's lock.
	stage     stage
	headBytes int
	places    int
	element   *list.Element
}

func (c *conn) changed(state http.ConnState) {
	switch state {
	case http.StateNew, http.StateIdle:
		c.enter(head)
	case http.StateActive:
		c.enter(body)
	case http.StateHijacked, http.StateClosed:
		c.enter(gone)
	}
}

func (c *conn) enter(next stage) {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	if c.stage == gone {
		return
	}
	if c.stage = next; next != body {
		c.limiter.setPlacesLocked(c, 0)
	}
	if next == head {
		c.headBytes = 0
		c.limiter.setPlacesLocked(c, 1)
	}
}

func (c *conn) needs() int { return max(1, (c.headBytes+placeBytes-1)/placeBytes) }

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	if c.stage == head {
		c.headBytes += n
		c.limiter.setPlacesLocked(c, c.needs())
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	if c.writing(true) {
		defer c.writing(false)
		// This uses a timer, because the handler may set the write deadline itself.
		defer time.AfterFunc(c.limiter.limits.Write, func() { _ = c.Close() }).Stop()
	}
	return c.Conn.Write(p)
}

// writing notes that a write has begun or ended, and reports whether the
// connection is still under the limiter's control.
func (c *conn) writing(begun bool) bool {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	if c.stage == served && begun {
		c.limiter.setPlacesLocked(c, c.needs())
	} else if c.stage == served {
		c.limiter.setPlacesLocked(c, 0)
	}
	return c.stage != gone
}

// CloseWrite lets the server deliver a refusal to a peer that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, isTCP := c.Conn.(*net.TCPConn); isTCP {
		return tcp.CloseWrite()
	}
	return nil
}
