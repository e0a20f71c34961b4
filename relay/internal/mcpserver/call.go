package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/tools"
	"github.com/holdfast/holdfast/relay/internal/oauth"
)

// refused is how the log shows a call that reached no device.
const refused protocol.Status = "refused"

// sessionless is the first version of MCP that has no handshake. Each request
// describes the client, and each result names the server.
const sessionless = "2026-07-28"

// arrival is what the endpoint uses of a tool call's request.
type arrival struct {
	tool      string
	arguments json.RawMessage
	token     *auth.TokenInfo
	// sessionless says that the request is of that version, or a later one.
	sessionless  bool
	chat         string // as tools.Chat gives it
	capabilities *mcp.ClientCapabilities
}

func arrivalOf(request *mcp.CallToolRequest) arrival {
	return arrival{
		tool: request.Params.Name, arguments: request.Params.Arguments, token: tokenOf(request),
		sessionless: request.ProtocolVersion() >= sessionless, chat: tools.Chat(request), capabilities: request.ClientCapabilities(),
	}
}

func tokenOf(request *mcp.CallToolRequest) *auth.TokenInfo {
	if request.Extra == nil {
		return nil
	}
	return request.Extra.TokenInfo
}

// logArrivals is middleware that logs each tool call before the SDK can refuse it.
func (e *Endpoint) logArrivals(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, isCall := request.(*mcp.CallToolRequest); isCall && call.Params != nil {
			e.logArrival(ctx, call.Params.Name, tokenOf(call))
		}
		return next(ctx, method, request)
	}
}

// logArrival lets the owner tell a call that the client blocked from one that
// reached the relay.
func (e *Endpoint) logArrival(ctx context.Context, tool string, token *auth.TokenInfo) {
	e.config.Log.LogAttrs(ctx, slog.LevelInfo, "tool call received",
		slog.String("tool", fmt.Sprintf("%.64s", tool)), slog.String("client", oauth.CallerOf(token).ClientName))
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
		return e.respond(ctx, arrivalOf(request), answer), nil
	}
}

func (e *Endpoint) respond(ctx context.Context, a arrival, answer toolFunc) *mcp.CallToolResult {
	ctx, cancel := context.WithTimeout(ctx, protocol.CallTimeout)
	defer cancel()
	c := &call{caller: e.callerOf(a), serial: e.serial.Add(1), began: time.Now(), onCall: e.onCall, action: a.tool}
	var reply tools.Reply
	var err error
	defer e.calls.Add(-1)
	if e.calls.Add(1) > maxCalls {
		err = errTooManyCalls
	} else if c.args, err = protocol.ParseArguments(a.arguments); err == nil {
		reply, err = e.answerWhileGranted(ctx, c, answer)
	}
	if err != nil {
		reply, c.outcome = tools.ErrorReply(err), protocol.Outcome{Status: refused, Error: protocol.AsError(err)}
	}
	e.logAnswer(ctx, c, time.Since(c.began))
	c.report(true)
	result := e.linkDashboard(a.tool, reply.WithNextID().MCP())
	if a.sessionless {
		e.nameServer(result)
	}
	return result
}

func (e *Endpoint) callerOf(a arrival) protocol.Caller {
	who := oauth.CallerOf(a.token)
	return protocol.Caller{
		Client: who.ClientName, Grant: who.GrantID, Conversation: tools.Conversation(a.chat), Remote: true, Cards: e.hostsCards(a, who.GrantID),
	}
}

// nameServer gives only the name and version. The SDK would repeat the title
// and the icon in every result.
func (e *Endpoint) nameServer(result *mcp.CallToolResult) {
	if result.Meta == nil {
		result.Meta = mcp.Meta{}
	}
	result.Meta[mcp.MetaKeyServerInfo] = &mcp.Implementation{Name: e.config.Identity.Name, Version: e.config.Identity.Version}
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
