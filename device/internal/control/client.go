package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/holdfast/holdfast/protocol"
)

// ErrGone means that the process has stopped.
var ErrGone = errors.New("the Holdfast process has stopped")

// Client reaches one process. It holds no connection between requests.
type Client struct {
	Process
	dial func(context.Context) (net.Conn, error)
}

// Call invokes a control.
func Call[R, A any](ctx context.Context, client *Client, name string, args A) (R, error) {
	var answer R
	conn, err := Open(ctx, client, name, args)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	raw, err := io.ReadAll(conn)
	if err == nil && len(raw) > 0 {
		err = json.Unmarshal(raw, &answer)
	}
	return answer, err
}

// Open starts a stream or a Duplex, which lasts until ctx ends or it is closed.
// A refusal comes from the first Read.
func Open[A any](ctx context.Context, client *Client, name string, args A) (*Conn, error) {
	raw, err := protocol.Marshal(args)
	if err != nil {
		return nil, err
	}
	payload, err := protocol.Marshal(request{Name: name, Args: raw})
	if err != nil {
		return nil, err
	}
	socket, err := client.dial(ctx)
	if err != nil {
		return nil, err
	}
	conn := &Conn{ctx: ctx, socket: socket, in: bufio.NewReader(socket)}
	conn.release = context.AfterFunc(ctx, func() { socket.Close() })
	if err := writeFrame(socket, frameRequest, payload); err != nil {
		conn.Close()
		return nil, conn.explain(err)
	}
	return conn, nil
}

// Conn is an open stream. One goroutine may read while another writes.
type Conn struct {
	ctx     context.Context
	socket  net.Conn
	release func() bool

	// The reading goroutine owns these.
	in     *bufio.Reader
	unread []byte
	end    error
}

// Read returns the stream's data, then io.EOF or the error that ended it.
func (c *Conn) Read(buffer []byte) (int, error) {
	for len(c.unread) == 0 {
		if c.end != nil {
			return 0, c.end
		}
		switch kind, payload, err := readFrame(c.in); {
		case err != nil:
			c.end = c.explain(err)
		case kind == frameEnd:
			c.end = parseEnd(payload)
		case kind == frameData:
			c.unread = payload
		}
	}
	n := copy(buffer, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// Write sends input to a Duplex.
func (c *Conn) Write(data []byte) (int, error) { return c.socket.Write(data) }

// Close ends the stream.
func (c *Conn) Close() error {
	c.release()
	return c.socket.Close()
}

func (c *Conn) explain(err error) error {
	if _, coded := errors.AsType[*protocol.Error](err); coded {
		return err
	}
	if err := c.ctx.Err(); err != nil {
		return fmt.Errorf("no answer: %w", err)
	}
	return ErrGone
}

// Events passes the process's recent events to show, then each new one, until
// ctx ends or the process stops. It always returns an error that says which.
func (c *Client) Events(ctx context.Context, show func(Event)) error {
	conn, err := Open(ctx, c, eventStream, None{})
	if err != nil {
		return err
	}
	defer conn.Close()
	for decoder := json.NewDecoder(conn); ; {
		var event Event
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return ErrGone
		} else if err != nil {
			return err
		}
		show(event)
	}
}
