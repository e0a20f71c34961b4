package localrpc

import (
	"context"
	"net"
	"sync"
)

// pipeListener accepts connections that are made in memory.
type pipeListener struct {
	arrivals chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

// pipeConn is the server's end of such a connection.
type pipeConn struct{ net.Conn }

func newPipeListener() *pipeListener {
	return &pipeListener{arrivals: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *pipeListener) dial(ctx context.Context) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.arrivals <- pipeConn{far}:
		return near, nil
	case <-l.closed:
		return nil, ErrGone
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
