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

// Client reaches one process. It holds no connection between requests.
type Client struct {
	Process
	rpc *localrpc.Client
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
