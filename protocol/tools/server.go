// Package tools makes MCP servers, tools and replies from the catalogue, for
// the relay's endpoint and the device's stdio server alike.
package tools

import (
	"context"
	"log/slog"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/stack"
)

// appsExtension names MCP Apps, on which approval cards are built.
const appsExtension = "io.modelcontextprotocol/ui"

// NewServer returns a server with no tools yet, which survives a handler's
// panic. The given middleware is covered too; any that is added later is not.
func NewServer(identity *mcp.Implementation, instructions string, log *slog.Logger, listChanged bool, middleware ...mcp.Middleware) *mcp.Server {
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: listChanged}}
	capabilities.AddExtension(appsExtension, map[string]any{"mimeTypes": []string{"text/html;profile=mcp-app"}})
	if !listChanged {
		// The SDK answers requests for both even when there are none. Unless they
		// are declared here, it also promises notifications of changed resources,
		// for which clients hold a stream open.
		capabilities.Resources, capabilities.Prompts = &mcp.ResourceCapabilities{}, &mcp.PromptCapabilities{}
	}
	server := mcp.NewServer(identity, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: capabilities,
		// The default lets a shared cache hand one owner's lists to anyone.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	server.AddReceivingMiddleware(middleware...)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
			stack.Grow()
			defer Recover(log, method, &err)
			return next(ctx, method, request)
		}
	})
	return server
}

// Recover logs a panic and turns it into the request's error. It must be deferred.
func Recover(log *slog.Logger, method string, err *error) {
	if cause := recover(); cause != nil {
		log.Error("handler panicked", "method", method, "cause", cause, "stack", string(debug.Stack()))
		*err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "internal error: see Holdfast's log"}
	}
}

// HostsCards reports whether a client declares the MCP Apps extension, or
// ChatGPT's older way to keep a card's tools from the model.
func HostsCards(capabilities *mcp.ClientCapabilities) bool {
	return capabilities != nil && (capabilities.Extensions[appsExtension] != nil || capabilities.Experimental["openai/visibility"] != nil)
}

// AddResource serves a catalogue resource.
func AddResource(server *mcp.Server, resource protocol.Resource) {
	listed := &mcp.Resource{URI: resource.URI, Name: resource.Name, MIMEType: resource.MIMEType, Meta: meta(resource.Meta)}
	server.AddResource(listed, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{
			{URI: listed.URI, MIMEType: listed.MIMEType, Text: resource.Text, Meta: listed.Meta},
		}}, nil
	})
}
