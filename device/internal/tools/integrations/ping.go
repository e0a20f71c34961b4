package integrations

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// pingTimeout is how long a ping may take before the tools are listed instead.
const pingTimeout = 5 * time.Second

// listedTools names the tools that a connection last listed.
type listedTools struct {
	connection *connection
	names      map[string]bool
}

func (s *server) rememberTools(c *connection, tools []*mcp.Tool) {
	listed := &listedTools{c, make(map[string]bool, len(tools))}
	for _, tool := range tools {
		listed.names[tool.Name] = true
	}
	s.listed.Store(listed)
}

// pingForTool returns the connection that last listed a tool, if it answers a ping.
// That spares a call the whole list, which can be hundreds of kilobytes. It returns
// nil in any doubt, and the caller then asks for the list.
func (s *server) pingForTool(ctx context.Context, name string) *connection {
	listed := s.listed.Load()
	if listed == nil || !listed.names[name] || listed.connection.ctx.Err() != nil || s.ignoresPings.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, min(pingTimeout, s.manager.limits.answer))
	defer cancel()
	if _, err := within(ctx, func() (struct{}, error) { return struct{}{}, listed.connection.session.Ping(ctx, nil) }); err != nil {
		s.ignoresPings.Store(true)
		return nil
	}
	return listed.connection
}
