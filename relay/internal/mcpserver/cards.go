package mcpserver

import (
	"context"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/tools"
	"github.com/holdfast/holdfast/relay/internal/oauth"
)

// CardHosts remembers which grants' clients show approval cards. Before
// protocol 2026-07-28 a client says so only in its handshake, and the endpoint
// keeps no sessions.
type CardHosts interface {
	HostsCards(grant string) bool
	SetHostsCards(grant string)
}

// cardHostsInMemory serves a relay that stores no grants.
type cardHostsInMemory struct{ grants sync.Map }

func (h *cardHostsInMemory) HostsCards(grant string) bool {
	_, hosts := h.grants.Load(grant)
	return hosts
}

func (h *cardHostsInMemory) SetHostsCards(grant string) { h.grants.Store(grant, nil) }

// noteHandshake is middleware that logs each handshake, and remembers a client
// that hosts cards. A later handshake that declares nothing does not undo that:
// ChatGPT sends such bare ones between the calls of a single card.
func (e *Endpoint) noteHandshake(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		var version string
		var capabilities *mcp.ClientCapabilities
		switch r := request.(type) {
		case *mcp.ServerRequest[*mcp.DiscoverParams]:
			version, capabilities = r.ProtocolVersion(), r.ClientCapabilities()
		case *mcp.ServerRequest[*mcp.InitializeParams]:
			if r.Params != nil {
				version, capabilities = r.Params.ProtocolVersion, r.Params.Capabilities
			}
		default:
			return next(ctx, method, request)
		}
		if extra := request.GetExtra(); extra != nil {
			who, cards := oauth.CallerOf(extra.TokenInfo), tools.HostsCards(capabilities)
			if cards {
				e.config.Cards.SetHostsCards(who.GrantID)
			}
			e.config.Log.Info("handshake", "method", method, "client", who.ClientName, "version", fmt.Sprintf("%.20s", version),
				"cards", cards, "userAgent", fmt.Sprintf("%.120s", extra.Header.Get("User-Agent")))
		}
		return next(ctx, method, request)
	}
}

func (e *Endpoint) hostsCards(a arrival, grant string) bool {
	// A client recognised as ChatGPT is remembered too, since the calls that its
	// card makes may not identify it.
	if a.chat != "" {
		e.config.Cards.SetHostsCards(grant)
		return true
	}
	if a.capabilities != nil {
		return tools.HostsCards(a.capabilities)
	}
	return e.config.Cards.HostsCards(grant)
}

// linkDashboard tells a card where the owner can decide if the card cannot.
func (e *Endpoint) linkDashboard(action string, result *mcp.CallToolResult) *mcp.CallToolResult {
	if action == protocol.ApprovalView && result.Meta != nil {
		result.Meta["holdfast/dashboard"] = e.config.Dashboard
	}
	return result
}
