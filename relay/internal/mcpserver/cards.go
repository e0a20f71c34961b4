package mcpserver

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol/tools"
	"github.com/holdfast/holdfast/relay/internal/oauth"
)

// CardHosts remembers which grants' clients show approval cards. Before
// protocol 2026-07-28 a client says so only in its handshake, and the endpoint
// keeps no sessions.
type CardHosts interface {
	HostsCards(grant string) bool
	SetHostsCards(grant string, hosts bool)
}

// cardHostsInMemory serves a relay that stores no grants.
type cardHostsInMemory struct{ grants sync.Map }

func (h *cardHostsInMemory) HostsCards(grant string) bool {
	hosts, _ := h.grants.Load(grant)
	return hosts == true
}

func (h *cardHostsInMemory) SetHostsCards(grant string, hosts bool) { h.grants.Store(grant, hosts) }

func (e *Endpoint) noteHandshake(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if hello, isHello := request.GetParams().(*mcp.InitializeParams); isHello && hello != nil && request.GetExtra() != nil {
			e.config.Cards.SetHostsCards(oauth.CallerOf(request.GetExtra().TokenInfo).GrantID, tools.HostsCards(hello.Capabilities))
		}
		return next(ctx, method, request)
	}
}

func (e *Endpoint) hostsCards(request *mcp.CallToolRequest, grant string) bool {
	// Some of ChatGPT's handshakes declare nothing, but its chats mark their calls.
	// The card's own calls may not be marked, so this is remembered too.
	if request.Params.Meta["openai/session"] != nil {
		e.config.Cards.SetHostsCards(grant, true)
		return true
	}
	if capabilities := request.ClientCapabilities(); capabilities != nil {
		return tools.HostsCards(capabilities)
	}
	return e.config.Cards.HostsCards(grant)
}
