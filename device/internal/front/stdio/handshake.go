package stdio

import (
	"context"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol/tools"
)

// One process may get any number of handshakes. OpenAI's tunnel sends one before
// every call, or none after it has restarted its child, and a client that has
// tried server/discover may go on with initialize. The SDK allows exactly one.

// impliedHandshake is passed to the SDK ahead of a call that had none. Its
// answer is not sent to the client.
const (
	impliedID        = "holdfast-implied-handshake"
	impliedHandshake = `{"jsonrpc":"2.0","id":"` + impliedID + `","method":"initialize",` +
		`"params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"","version":""}}}` + "\n"
)

// repeatHandshakes is middleware that has a throwaway session answer every
// initialize after the first. It answers server/discover too, so that asking
// does not commit the real session to a revision.
func (s *Server) repeatHandshakes(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		var session **mcp.ServerSession
		switch r := request.(type) {
		case *mcp.ServerRequest[*mcp.DiscoverParams]:
			session = &r.Session
		case *mcp.ServerRequest[*mcp.InitializeParams]:
			if r.Params != nil {
				s.client.note(r.Params.ClientInfo, tools.HostsCards(r.Params.Capabilities))
			}
			if r.Session.InitializeParams() != nil {
				session = &r.Session
			}
		}
		if session != nil {
			silence, _ := io.Pipe()
			throwaway, err := s.server.Connect(ctx, &mcp.IOTransport{Reader: silence, Writer: newPipe(nil, io.Discard)}, nil)
			if err != nil {
				return nil, err
			}
			defer func() { _ = throwaway.Close() }()
			*session = throwaway
		}
		return next(ctx, method, request)
	}
}

// client is what the handshakes so far have said about the client. A later
// handshake that omits something does not clear it.
type client struct {
	mu    sync.Mutex
	name  string
	cards bool
}

// note adds what a handshake or a call says, and returns all that is known.
func (c *client) note(info *mcp.Implementation, cards bool) (name string, hostsCards bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if info != nil && info.Name != "" {
		c.name = info.Name
	}
	c.cards = c.cards || cards
	return c.name, c.cards
}
