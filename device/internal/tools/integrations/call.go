package integrations

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
)

const (
	// reachTimeout is how long a caller waits for a server to start.
	reachTimeout = 30 * time.Second
	// shortestCall is what a call gets when approval or a start has used up its time.
	shortestCall = 10 * time.Second
	longestCall  = 10 * time.Minute
	// maxNameBytes is MCP's limit on a tool's name.
	maxNameBytes = 128
)

type callArgs struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	TimeoutMs int64           `json:"timeoutMs"`
	MaxBytes  int             `json:"maxBytes"`
}

func (m *Manager) planCall(call action.Call, args callArgs) (action.Plan, error) {
	_, err := m.lookup(args.Server)
	if err != nil {
		return action.Plan{}, err
	}
	if args.Tool == "" || len(args.Tool) > maxNameBytes || strings.ContainsFunc(args.Tool, unicode.IsControl) {
		return action.Plan{}, protocol.Errorf(protocol.InvalidArgument, "tool must be a name from integration_list.")
	}
	if args.TimeoutMs < 0 || args.TimeoutMs > longestCall.Milliseconds() {
		return action.Plan{}, protocol.Errorf(protocol.InvalidArgument, "timeoutMs must be from 1 to %d.", longestCall.Milliseconds())
	}
	if args.MaxBytes, err = textBudget(args.MaxBytes); err != nil {
		return action.Plan{}, err
	}
	if len(args.Arguments) == 0 {
		args.Arguments = json.RawMessage("{}")
	}
	target := args.Server + " " + args.Tool
	var s *server
	var c *connection
	return action.Plan{
		Summary: target + " " + string(args.Arguments),
		Audit:   target,
		Inspect: func() action.Inspection {
			settings, err := m.lookup(args.Server)
			definition, _ := json.Marshal(settings) // it was read from JSON
			return action.Inspection{Version: string(definition), Err: err}
		},
		Prepare: func(ctx context.Context) (err error) {
			if s, err = m.server(args.Server); err == nil {
				c, err = s.reachTool(ctx, args.Tool)
			}
			return err
		},
		Start: func(context.Context) (action.Wait, error) { return s.startCall(c, args, call.Deadline) },
	}, nil
}

// reachTool returns a connection that has listed a tool and has just answered.
func (s *server) reachTool(ctx context.Context, name string) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	if c := s.pingForTool(ctx, name); c != nil {
		return c, nil
	}
	c, tools, err := s.reach(ctx)
	if err == nil {
		_, err = s.findTool(tools, name)
	}
	return c, err
}

// startCall sends a call. An error means that it was not sent.
func (s *server) startCall(c *connection, args callArgs, deadline time.Time) (action.Wait, error) {
	leave, err := s.admit()
	if err != nil {
		return nil, err
	}
	timeout := time.Duration(args.TimeoutMs) * time.Millisecond
	if timeout == 0 {
		timeout = max(time.Until(deadline), shortestCall)
	}
	// From here on the call lives as long as the connection, even if its caller
	// stops waiting.
	var result *protocol.Result
	var failure error
	sending, stop := context.WithTimeout(c.ctx, timeout)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer leave()
		defer stop()
		result, failure = s.call(sending, c, args)
	}()
	return func(ctx context.Context) (*protocol.Result, error) {
		defer context.AfterFunc(ctx, stop)()
		<-done
		return result, failure
	}, nil
}

func (s *server) findTool(tools []*mcp.Tool, name string) (*mcp.Tool, error) {
	if i := slices.IndexFunc(tools, func(tool *mcp.Tool) bool { return tool.Name == name }); i >= 0 {
		return tools[i], nil
	}
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return nil, protocol.Errorf(protocol.InvalidArgument, "%s has no tool %.128q. It has: %s.", s.name, name, s.describe(orNone(names)))
}

// call puts the server's error text in the result, not in the error: it may repeat
// the arguments, and errors are logged.
func (s *server) call(ctx context.Context, c *connection, args callArgs) (*protocol.Result, error) {
	answer, err := within(ctx, func() (*mcp.CallToolResult, error) {
		return c.session.CallTool(ctx, &mcp.CallToolParams{Name: args.Tool, Arguments: args.Arguments})
	})
	out := output{redactor: s.redactor, budget: args.MaxBytes}
	var what string
	switch {
	case err == nil && answer.NeedsInput():
		what = "asked a question of its own, which cannot be passed on. Give the answer in the arguments, if the tool allows."
	case err == nil:
		out.addAnswer(answer)
		if !answer.IsError {
			return out.result()
		}
		what = "reported an error: see the result."
	case errors.Is(err, context.DeadlineExceeded):
		what = "gave no answer in time and was told to cancel. It may still have acted, so check before repeating it, with a longer timeoutMs."
	default:
		out.addText(s.describe(c.diagnose(ctx, err)))
		what = "failed: see the result. It may have acted, so check before repeating it."
	}
	result, err := out.result()
	if err != nil {
		return nil, err
	}
	return result, protocol.Errorf(protocol.IntegrationFailed, "%s %s %s", s.name, args.Tool, what)
}

// diagnose prefers the reason that a connection ended to the error that this
// caused in a request.
func (c *connection) diagnose(ctx context.Context, err error) string {
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && c.ctx.Err() == nil && !errors.Is(err, mcp.ErrConnectionClosed) {
		return fmt.Sprintf("%v (code %d)", err, refusal.Code)
	}
	const lag = 250 * time.Millisecond
	select {
	case <-ctx.Done():
	case <-time.After(lag):
	}
	if c.ctx.Err() != nil {
		return c.explain()
	}
	return err.Error()
}
