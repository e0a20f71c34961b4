package localrpc

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
)

// Repeater sends requests of one name on connections that it keeps for them.
// They pass through no other goroutine and have no HTTP headers, which saves a
// tenth of a millisecond on each. It never sends one twice, and must be closed.
//
// The handler's context ends at a hang-up only once it has written some output.
type Repeater struct {
	dial    func(context.Context) (net.Conn, error)
	name    string
	maxIdle int

	mu   sync.Mutex
	idle []repeatConn
}

type repeatConn struct {
	net.Conn
	reader *bufio.Reader
}

// Repeater makes a Repeater that keeps up to idle connections between requests.
func (c *Client) Repeater(name string, idle int) *Repeater {
	return &Repeater{dial: c.dial, name: name, maxIdle: idle}
}

// Close closes the connections, each when its request has ended.
func (r *Repeater) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.idle {
		conn.Close()
	}
	r.idle, r.maxIdle = nil, 0
}

// Exchange is a request that has been sent.
type Exchange struct {
	repeater *Repeater
	conn     repeatConn
	ctx      context.Context
	detach   func() bool // from ctx
	answered bool
}

// Repeat sends a request, which lasts until ctx ends or it is closed.
func Repeat[A any](ctx context.Context, r *Repeater, args A) (*Exchange, error) {
	line, err := encodeArguments(args)
	if err != nil {
		return nil, err
	}
	for {
		conn, kept := r.takeIdle()
		if !kept {
			if conn, err = r.connect(ctx); err != nil {
				return nil, err
			}
		}
		exchange := &Exchange{repeater: r, conn: conn, ctx: ctx, detach: context.AfterFunc(ctx, func() { conn.Close() })}
		written, err := writeFrame(conn, frameArguments, line)
		if err == nil {
			return exchange, nil
		}
		exchange.Close()
		switch {
		case written > 0 || ctx.Err() != nil:
			return nil, explain(ctx, err)
		case !kept:
			return nil, DialError{ErrGone}
		}
	}
}

// Next returns the handler's next write, and last of all its answer or error.
func (e *Exchange) Next() ([]byte, error) {
	if e.answered {
		return nil, io.EOF
	}
	kind, content, err := readFrame(e.conn.reader)
	if err != nil {
		return nil, explain(e.ctx, err)
	}
	if e.answered = kind != frameOutput; kind == frameError {
		return nil, decodeError(content)
	}
	return content, nil
}

// Close ends the request. One that has not been answered is hung up on.
func (e *Exchange) Close() {
	r := e.repeater
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.detach() && e.answered && len(r.idle) < r.maxIdle {
		r.idle = append(r.idle, e.conn)
	} else {
		e.conn.Close()
	}
}

func (r *Repeater) takeIdle() (conn repeatConn, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found = len(r.idle) > 0; found {
		conn, r.idle = r.idle[len(r.idle)-1], r.idle[:len(r.idle)-1]
	}
	return conn, found
}

// connect fails with the server's refusal or a DialError, since nothing has been asked yet.
func (r *Repeater) connect(ctx context.Context) (repeatConn, error) {
	plain, err := r.dial(ctx)
	if err != nil {
		return repeatConn{}, DialError{err}
	}
	defer context.AfterFunc(ctx, func() { plain.Close() })()
	conn := repeatConn{plain, bufio.NewReaderSize(plain, readBufferBytes)}
	request, err := newRequest(ctx, r.name, nil)
	var response *http.Response
	if err == nil {
		request.Header.Set("Connection", "Upgrade")
		request.Header.Set("Upgrade", repeatProtocol)
		err = request.Write(conn)
	}
	if err == nil {
		response, err = http.ReadResponse(conn.reader, request) //nolint:bodyclose // It ends with the connection.
	}
	if err == nil && response.StatusCode == http.StatusSwitchingProtocols {
		return repeatConn{plain, bufio.NewReader(plain)}, nil // only a refusal needs the large buffer
	}
	defer conn.Close()
	if err != nil {
		return repeatConn{}, DialError{explain(ctx, err)}
	}
	_, err = io.ReadAll(reply{ctx, response})
	return repeatConn{}, DialError{cmp.Or(err, ErrGone)}
}
