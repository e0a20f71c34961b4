package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/holdfast/holdfast/protocol/localrpc"
)

// ErrGone means that the process has stopped.
var ErrGone = localrpc.ErrGone

// Client reaches one process.
type Client struct {
	Process
	rpc *localrpc.Client
}

// Client returns a client of the process that keeps up to idle connections open
// between requests. One that keeps any must be closed.
func (p Process) Client(idle int) *Client {
	return &Client{Process: p, rpc: localrpc.NewClient(p.connect, idle)}
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.rpc.Close() }

// Repeater returns a quicker way to invoke one of Config.Handlers many times.
func (c *Client) Repeater(name string, idle int) *localrpc.Repeater {
	return c.rpc.Repeater(name, idle)
}

// Call invokes a control.
func Call[R, A any](ctx context.Context, client *Client, name string, args A) (R, error) {
	return localrpc.Call[R](ctx, client.rpc, name, args)
}

// Conn is an open stream or Duplex.
type Conn = localrpc.Stream

// Open starts a stream or a Duplex, which lasts until ctx ends or it is closed.
// A refusal comes from the first Read.
func Open[A any](ctx context.Context, client *Client, name string, args A) (*Conn, error) {
	return localrpc.Open(ctx, client.rpc, name, args)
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

// LinkState returns the latest link event in the process's backlog, if it has one.
func (c *Client) LinkState(ctx context.Context) (state Event, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	heard := false
	err = c.Events(ctx, func(event Event) {
		switch event.Kind {
		case KindLink:
			state = event
		case KindLive:
			heard = true
			cancel()
		default:
		}
	})
	switch {
	case heard:
		return state, nil
	case ctx.Err() != nil:
		return state, ctx.Err()
	}
	return state, err
}
