package mcpserver

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// listing holds the tools as clients see them, by name. On every HTTP call the
// SDK encodes and parses the tool's input schema again, in search of header
// annotations that ours never have. That was a tenth of a call's CPU time, so
// the SDK is given tools with an empty schema. The catalogue checks arguments.
type listing map[string]*mcp.Tool

// standIn keeps a tool for the list, and returns what the SDK is given instead.
func (l listing) standIn(tool *mcp.Tool) *mcp.Tool {
	l[tool.Name] = tool
	return &mcp.Tool{Name: tool.Name, InputSchema: json.RawMessage(`{"type":"object"}`), OutputSchema: tool.OutputSchema}
}

// restore is middleware that puts the real tools into the list.
func (l listing) restore(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if list, isList := result.(*mcp.ListToolsResult); isList && list != nil {
			for i, standIn := range list.Tools {
				list.Tools[i] = l[standIn.Name]
			}
		}
		return result, err
	}
}
