// Package server offers the MCP tools that read the desktop and send it input.
package server

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/session"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/tools"
)

// longestWait leaves time to answer within a relayed call.
const longestWait = 30 * time.Second

type service struct {
	system display.System
	camera *display.Camera
	driver *session.Driver
}

// handler may return a result together with an error.
type handler func(context.Context, json.RawMessage) (*protocol.Result, error)

// New returns the MCP server.
func New(system display.System, camera *display.Camera, driver *session.Driver) *mcp.Server {
	identity := &mcp.Implementation{Name: "holdfast-desktop", Version: build.Version()}
	server := tools.NewServer(identity, instructions, slog.Default(), false)
	for _, tool := range (&service{system, camera, driver}).tools() {
		server.AddTool(tools.Tool(&tool.Entry), func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result, err := tool.call(ctx, request.Params.Arguments)
			return tools.OutcomeReply(protocol.Outcome{Result: result, Error: protocol.AsError(err)}).MCP(), nil
		})
	}
	return server
}

func (t tool) call(ctx context.Context, raw json.RawMessage) (*protocol.Result, error) {
	args, err := protocol.ParseArguments(raw)
	if err != nil {
		return nil, err
	}
	if args, err = args.Check(t.Name, t.Fields); err != nil {
		return nil, err
	}
	return t.serve(ctx, args.JSON())
}

func typed[A any](serve func(context.Context, A) (*protocol.Result, error)) handler {
	return func(ctx context.Context, raw json.RawMessage) (*protocol.Result, error) {
		var args A
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, protocol.Errorf(protocol.InvalidArgument, "%v. Check the call against the tool's schema.", err)
		}
		return serve(ctx, args)
	}
}

// result gives data both as structured content and as its JSON text.
func result[T any](data T) (*protocol.Result, error) {
	raw, err := protocol.Marshal(data)
	return &protocol.Result{Data: raw, Content: []protocol.Content{{Text: string(raw)}}}, err
}

type note struct {
	Note string `json:"note"`
}

// shown turns a capture into a tool result.
func shown(capture *display.Capture, change string) (*protocol.Result, error) {
	out, err := result(struct {
		Capture  string         `json:"capture"`
		Window   display.Handle `json:"window,omitempty"`
		Title    string         `json:"title,omitempty"`
		Width    int            `json:"width"`
		Height   int            `json:"height"`
		Screen   display.Box    `json:"screen"`
		Obscured bool           `json:"obscured,omitempty"`
		Change   string         `json:"change,omitempty"`
	}{
		capture.ID, capture.Window.Handle, capture.Window.Title, capture.Size.X, capture.Size.Y,
		display.BoxOf(capture.Pixels.Rect), capture.Obscured, change,
	})
	out.Content = append(out.Content, protocol.Content{MIMEType: capture.MIMEType, Image: capture.Image})
	return out, err
}

type waitArgs struct{ WaitMs *int64 }

func (a waitArgs) wait() time.Duration {
	if a.WaitMs == nil {
		return protocol.DefaultWait
	}
	return time.Duration(min(max(*a.WaitMs, 0), longestWait.Milliseconds())) * time.Millisecond
}
