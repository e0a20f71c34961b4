// Package stdio is the local MCP server: each of the catalogue's actions as a
// tool of its own, run by the same executor as remote calls. There is no link to
// lose, so there are no ids or epochs. Only an effect that is held for the owner
// outlives its call, and so has a receipt.
package stdio

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/device/internal/executor"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/tools"
)

const instructions = "Holdfast gives persistent terminals on the user's machine. " +
	"terminal_run runs a command and returns its output and exit code; variables and folder carry over to the next call. " +
	"terminal_read follows a command that is still running, and terminal_input types into one that waits. " +
	"terminal_list shows the shells on offer and the open sessions. " +
	"Passwords are typed by the user in `holdfast console`, not sent through these tools."

// Server serves one client.
type Server struct {
	server   *mcp.Server
	executor *executor.Executor
	grant    string
	client   client
	// life is cancelled when Run returns, which cancels the effects that wait for
	// approval.
	life context.Context
	end  context.CancelFunc

	mu       sync.Mutex
	offered  protocol.Catalogue
	receipts bool // terminal_result is on offer

	admitting sync.Mutex // makes the search for an identical effect and the start of a new one atomic
	held      []*receipt // oldest first
}

// New returns a server with no tools until Offer.
func New(executor *executor.Executor, log *slog.Logger) *Server {
	identity := &mcp.Implementation{Name: "holdfast", Title: "Holdfast", Version: build.Version()}
	s := &Server{executor: executor, grant: protocol.LocalGrantPrefix + rand.Text(), client: client{name: protocol.UnnamedClient}}
	s.server = tools.NewServer(identity, instructions, log, true, s.repeatHandshakes)
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Offer makes the tool list match a catalogue, and tells the client if it changed.
func (s *Server) Offer(catalogue protocol.Catalogue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, old := range s.offered.Entries {
		if catalogue.Lookup(old.Name) == nil {
			s.server.RemoveTools(old.Name)
		}
	}
	for _, entry := range catalogue.Entries {
		if s.offered.Lookup(entry.Name) == nil {
			s.server.AddTool(tools.Tool(&entry), s.handler(&entry))
		}
	}
	// terminal_result stays listed after approvals are switched off, so that earlier receipts can be collected.
	if catalogue.Lookup(protocol.ApprovalCard) != nil && !s.receipts {
		s.receipts = true
		s.server.AddTool(tools.Tool(tools.ResultEntry()), s.result)
	}
	for _, old := range s.offered.Resources {
		s.server.RemoveResources(old.URI)
	}
	for _, resource := range catalogue.Resources {
		tools.AddResource(s.server, resource)
	}
	s.offered = catalogue
}

// Run serves until the client hangs up or ctx ends.
func (s *Server) Run(ctx context.Context, transport mcp.Transport) error {
	defer s.end()
	defer context.AfterFunc(ctx, s.end)()
	return s.server.Run(ctx, transport)
}

func (s *Server) handler(entry *protocol.Entry) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		args, err := protocol.ParseArguments(request.Params.Arguments)
		if err == nil {
			args, err = args.Check(entry.Name, entry.Fields)
		}
		if err != nil {
			return tools.ErrorReply(err).MCP(), nil
		}
		caller := s.caller(request)
		operation := protocol.Operation{Action: entry.Name, Args: args.JSON(), Caller: caller}
		if entry.Kind == protocol.Effect {
			return s.effect(ctx, operation, entry.Payload(args)).MCP(), nil
		}
		outcomes := make(chan protocol.Outcome, 1)
		s.executor.Submit(ctx, operation, func(outcome protocol.Outcome) { outcomes <- outcome })
		return tools.OutcomeReply(<-outcomes).MCP(), nil
	}
}

func (s *Server) caller(request *mcp.CallToolRequest) protocol.Caller {
	// Without its own clientInfo, a call would give that of the first handshake.
	var info *mcp.Implementation
	if request.Params.Meta[mcp.MetaKeyClientInfo] != nil {
		info = request.ClientInfo()
	}
	chat := tools.Chat(request)
	caller := protocol.Caller{Grant: s.grant, Conversation: tools.Conversation(chat)}
	caller.Client, caller.Cards = s.client.note(info, tools.HostsCards(request.ClientCapabilities()) || chat != "")
	return caller
}
