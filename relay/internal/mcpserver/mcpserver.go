// Package mcpserver is the relay's /mcp: the catalogue's tools on stateless
// Streamable HTTP, for the 2026-07-28 protocol and the older handshake.
package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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

// refused is how the log shows a call that reached no device.
const refused protocol.Status = "refused"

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
	server       *mcp.Server
	capabilities []protocol.Capability // those that server was built for
}

// New returns the handler for /mcp.
func New(config Config) *Endpoint {
	if config.Cards == nil {
		config.Cards = new(cardHostsInMemory)
	}
	e := &Endpoint{config: config}
	e.transport = mcp.NewStreamableHTTPHandler(e.current, &mcp.StreamableHTTPOptions{
		Stateless:           true,
		JSONResponse:        true,
		MaxRequestBodyBytes: protocol.MaxRequestBytes,
		// The SDK's check refuses tunnels on the same host. The relay checks Host itself.
		DisableLocalhostProtection: true,
	})
	return e
}

// current returns the server for the paired devices' capabilities. Schemas are
// built again only when those change.
func (e *Endpoint) current(*http.Request) *mcp.Server {
	capabilities := e.config.Broker.Capabilities()
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Equal(capabilities, e.capabilities) {
		e.server, e.capabilities = e.build(e.config.Catalogue.Only(capabilities)), capabilities
	}
	return e.server
}

func (e *Endpoint) build(catalogue protocol.Catalogue) *mcp.Server {
	listed := listing{}
	server := tools.NewServer(e.config.Identity, instructions, e.config.Log, false, e.logArrival, e.noteHandshake, listed.restore)
	add := func(entry *protocol.Entry, answer toolFunc) {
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
	return server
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

// logArrival logs each tool call before anything can refuse it, so the owner
// can tell a call that the client blocked from one that reached the relay.
func (e *Endpoint) logArrival(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, isCall := request.(*mcp.CallToolRequest); isCall && call.Params != nil {
			e.config.Log.Info("tool call received", "tool", fmt.Sprintf("%.64s", call.Params.Name), "client", callerOf(call).Client)
		}
		return next(ctx, method, request)
	}
}

// call is one tool call. Its toolFunc fills in the device, operation and outcome, for the log.
type call struct {
	args   protocol.Arguments
	caller protocol.Caller
	serial uint64
	began  time.Time
	onCall func(Report)

	device    string
	action    string
	operation string
	outcome   protocol.Outcome
}

// toolFunc answers the calls of one tool.
type toolFunc func(context.Context, *call) (tools.Reply, error)

func (e *Endpoint) handler(answer toolFunc) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, cancel := context.WithTimeout(ctx, protocol.CallTimeout)
		defer cancel()
		c := &call{caller: callerOf(request), serial: e.serial.Add(1), began: time.Now(), onCall: e.onCall, action: request.Params.Name}
		c.caller.Cards = e.hostsCards(request, c.caller.Grant)
		var reply tools.Reply
		var err error
		defer e.calls.Add(-1)
		if e.calls.Add(1) > maxCalls {
			err = errTooManyCalls
		} else if c.args, err = protocol.ParseArguments(request.Params.Arguments); err == nil {
			reply, err = e.answerWhileGranted(ctx, c, answer)
		}
		if err != nil {
			reply, c.outcome = tools.ErrorReply(err), protocol.Outcome{Status: refused, Error: protocol.AsError(err)}
		}
		e.logAnswer(ctx, c, time.Since(c.began))
		c.report(true)
		return e.linkDashboard(request.Params.Name, reply.WithNextID().MCP()), nil
	}
}

// logAnswer gives an error's code but not its message, which can quote the call.
func (e *Endpoint) logAnswer(ctx context.Context, c *call, took time.Duration) {
	attrs := []slog.Attr{slog.String("action", c.action), slog.String("status", string(c.outcome.Status)), slog.Duration("took", took)}
	if c.operation != "" {
		attrs = append(attrs, slog.String("operation", c.operation), slog.Bool("replayed", c.outcome.Replayed))
	}
	if c.outcome.Error != nil {
		attrs = append(attrs, slog.String("code", string(c.outcome.Error.Code)))
	}
	level := slog.LevelInfo
	if c.outcome.Status == refused {
		level = slog.LevelWarn
	}
	e.config.Log.LogAttrs(ctx, level, "tool call answered", attrs...)
}

// recoverPanic is deferred where the server's own recovery cannot help: on
// another goroutine, or under the broker's lock.
func (e *Endpoint) recoverPanic(then func()) {
	if cause := recover(); cause != nil {
		e.config.Log.Error("handler panicked", "cause", cause, "stack", string(debug.Stack()))
		then()
	}
}

func callerOf(request *mcp.CallToolRequest) protocol.Caller {
	var who oauth.Caller
	if request.Extra != nil {
		who = oauth.CallerOf(request.Extra.TokenInfo)
	}
	return protocol.Caller{Client: who.ClientName, Grant: who.GrantID, Conversation: tools.Conversation(request), Remote: true}
}
