// Package mcpserver is the relay's /mcp: the catalogue's tools on stateless
// Streamable HTTP, for the 2026-07-28 protocol and the older handshake.
package mcpserver

import (
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/tools"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/oauth"
)

// ChatGPT may show the model only the first 512 characters, so those must be complete in themselves.
const instructions = "Holdfast gives persistent terminals on the user's own machines. " +
	"device_status lists each machine with its epoch, profiles and sessions. " +
	"terminal_submit with action run, that epoch and a new operationId runs a command and returns its output and exit code. " +
	"terminal_read follows a command that is still running. " +
	"A call that timed out can be repeated with the same operationId: it never runs twice. " +
	"Passwords are typed by the user at the machine, not sent through these tools."

// Config is what an Endpoint needs.
type Config struct {
	Broker    *broker.Broker
	Catalogue protocol.Catalogue
	Identity  *mcp.Implementation
	Log       *slog.Logger
	// OAuth says that callers sign in, which each tool then declares.
	OAuth bool
	// Live, if not nil, reports whether a grant still has access.
	Live func(grant string) bool
	// Cards, if nil, is kept in memory.
	Cards CardHosts
	// Dashboard is the URL of the owner's pages.
	Dashboard string
	// OnCall, if not nil, hears of each tool call when it has found its device,
	// and when it has been answered. It must not block or use the broker.
	OnCall func(Report)
}

// Endpoint is the handler of /mcp. It expects that the bearer token has been checked.
type Endpoint struct {
	transport http.Handler
	config    Config
	serial    atomic.Uint64
	// What is under way: tool calls, and the bytes of their requests.
	calls, heldBytes atomic.Int64

	mu           sync.Mutex
	offer        offer
	capabilities []protocol.Capability // those that offer was built for
}

// offer is the tools for one set of capabilities, by name and as the SDK serves them.
type offer struct {
	tools  map[string]toolFunc
	server *mcp.Server
}

// New returns the handler for /mcp.
func New(config Config) *Endpoint {
	if config.Cards == nil {
		config.Cards = new(cardHostsInMemory)
	}
	e := &Endpoint{config: config}
	e.transport = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return e.current().server }, &mcp.StreamableHTTPOptions{
		Stateless:           true,
		JSONResponse:        true,
		MaxRequestBodyBytes: protocol.MaxRequestBytes,
		// The SDK's check refuses tunnels on the same host. The relay checks Host itself.
		DisableLocalhostProtection: true,
	})
	return e
}

// current returns the offer for the paired devices' capabilities. Schemas are
// built again only when those change.
func (e *Endpoint) current() offer {
	capabilities := e.config.Broker.Capabilities()
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Equal(capabilities, e.capabilities) {
		e.offer, e.capabilities = e.build(e.config.Catalogue.Only(capabilities)), capabilities
	}
	return e.offer
}

func (e *Endpoint) build(catalogue protocol.Catalogue) offer {
	listed, byName := listing{}, map[string]toolFunc{}
	server := tools.NewServer(e.config.Identity, instructions, e.config.Log, false, e.logArrivals, e.noteHandshake, listed.restore)
	add := func(entry *protocol.Entry, answer toolFunc) {
		byName[entry.Name] = answer
		server.AddTool(listed.standIn(e.tool(entry)), e.handler(answer))
	}

	add(tools.StatusEntry(), e.status)
	add(tools.ResultEntry(), e.result)
	if submit := tools.SubmitEntry(catalogue.Entries); submit != nil {
		add(submit, e.submitAction(catalogue))
	}
	for _, entry := range catalogue.Entries {
		switch {
		case entry.Action != "" && !entry.OwnTool:
		case entry.Kind == protocol.Effect:
			add(tools.RemoteEntry(&entry), e.submit(&entry))
		default:
			add(tools.RemoteEntry(&entry), e.query(&entry))
		}
	}
	for _, resource := range catalogue.Resources {
		tools.AddResource(server, resource)
	}
	return offer{byName, server}
}

// tool adds the security scheme where ChatGPT looks for it.
func (e *Endpoint) tool(entry *protocol.Entry) *mcp.Tool {
	tool := tools.Tool(entry)
	if e.config.OAuth {
		meta := mcp.Meta{"securitySchemes": json.RawMessage(`[{"type":"oauth2","scopes":["` + oauth.Scope + `"]}]`)}
		maps.Copy(meta, tool.Meta)
		tool.Meta = meta
	}
	return tool
}
