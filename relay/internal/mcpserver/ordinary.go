package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/tools"
)

// For each HTTP request the SDK opens a session with its own goroutines, and
// parses the body six times. That is a fifth of the relay's work for a tool
// call, so an ordinary one is answered here. This file refuses nothing: whatever
// it does not recognise goes to the SDK, and a test compares the two.

const (
	methodCallTool = "tools/call"
	// maxNesting is the SDK's limit on the depth of a request.
	maxNesting = 1000
)

// handshakeVersions are the earlier versions of MCP, as their header gives them.
// The oldest have no such header.
var handshakeVersions = []string{"", "2025-03-26", "2025-06-18", "2025-11-25"}

// ordinaryCall is a well-formed call of a tool that is on offer.
type ordinaryCall struct {
	arrival
	id     json.RawMessage
	answer toolFunc
}

// callRequest and callParams have every field that an ordinary call may have.
type callRequest struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"` // raw, so that a repeat replaces it and is not merged
}

type callParams struct {
	Meta      json.RawMessage `json:"_meta"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// callMeta has the fields of _meta that the SDK checks, or the endpoint uses.
type callMeta struct {
	Version      string                  `json:"io.modelcontextprotocol/protocolVersion"`
	Client       *mcp.Implementation     `json:"io.modelcontextprotocol/clientInfo"`
	Capabilities *mcp.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities"`
	Chat         string                  `json:"openai/session"`
}

func (e *Endpoint) readOrdinary(r *http.Request, body []byte) (call ordinaryCall, ordinary bool) {
	var request callRequest
	if !postsJSON(r) || protocol.NestsBeyond(body, maxNesting) || protocol.UnmarshalStrictly(body, &request) != nil {
		return call, false
	}
	var params callParams
	if request.JSONRPC != "2.0" || request.Method != methodCallTool || !isPlainID(request.ID) || protocol.UnmarshalStrictly(request.Params, &params) != nil {
		return call, false
	}
	var meta callMeta
	if params.Meta != nil && protocol.Unmarshal(params.Meta, &meta) != nil || !versionsAgree(r.Header, params.Name, meta) {
		return call, false
	}
	call.arrival = arrival{
		tool: params.Name, arguments: params.Arguments, token: auth.TokenInfoFromContext(r.Context()),
		sessionless: meta.Version == sessionless, chat: meta.Chat, capabilities: meta.Capabilities,
	}
	call.id, call.answer = request.ID, e.current().tools[call.tool]
	return call, call.answer != nil
}

func postsJSON(r *http.Request) bool {
	return r.Method == http.MethodPost && r.Header.Values("Last-Event-ID") == nil && hasOnly(r.Header, "Content-Type", "application/json") &&
		hasOnly(r.Header, "Accept", "application/json, text/event-stream", "text/event-stream, application/json")
}

// hasOnly reports whether a header is given once, with one of some values. An
// absent header counts as "".
func hasOnly(header http.Header, name string, values ...string) bool {
	return len(header.Values(name)) <= 1 && slices.Contains(values, header.Get(name))
}

// isPlainID reports whether an id is a string or a whole number, which the
// response can repeat as it is.
func isPlainID(id json.RawMessage) bool {
	_, err := strconv.ParseInt(string(id), 10, 64)
	return err == nil || bytes.HasPrefix(id, []byte(`"`))
}

// versionsAgree reports whether the headers and _meta are those of one version of MCP.
func versionsAgree(header http.Header, tool string, meta callMeta) bool {
	const versionHeader = "Mcp-Protocol-Version"
	if meta.Version == "" {
		return hasOnly(header, versionHeader, handshakeVersions...)
	}
	return meta.Version == sessionless && meta.Client != nil && meta.Capabilities != nil &&
		hasOnly(header, versionHeader, sessionless) && hasOnly(header, "Mcp-Method", methodCallTool) && hasOnly(header, "Mcp-Name", tool)
}

// callResponse is the answer to an ordinary call.
type callResponse struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  *callResult     `json:"result,omitempty"`
	Error   *jsonrpc.Error  `json:"error,omitempty"`
}

// callResult is mcp.CallToolResult, whose resultType only the SDK can set.
type callResult struct {
	Meta       mcp.Meta        `json:"_meta,omitempty"`
	Content    []mcp.Content   `json:"content"`
	Structured json.RawMessage `json:"structuredContent"`
	IsError    bool            `json:"isError,omitempty"`
	Type       string          `json:"resultType,omitempty"`
}

func (e *Endpoint) answerOrdinary(w http.ResponseWriter, r *http.Request, call ordinaryCall) {
	// As in the SDK, a call goes on when its client hangs up.
	result, err := e.ordinaryResult(context.WithoutCancel(r.Context()), call)
	response := callResponse{JSONRPC: "2.0", ID: call.id, Result: result}
	response.Error, _ = errors.AsType[*jsonrpc.Error](err)
	body, err := fastjson.Append(make([]byte, 0, 1<<10), &response, 0)
	if err != nil {
		http.Error(w, "The result could not be encoded: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	w.Header().Set("Content-Type", "application/json")
	w.Write(body)
}

func (e *Endpoint) ordinaryResult(ctx context.Context, call ordinaryCall) (_ *callResult, err error) {
	defer tools.Recover(e.config.Log, methodCallTool, &err)
	e.logArrival(ctx, call.tool, call.token)
	answer := e.respond(ctx, call.arrival, call.answer)
	result := &callResult{Meta: answer.Meta, Content: answer.Content, Structured: answer.StructuredContent.(json.RawMessage), IsError: answer.IsError}
	if call.sessionless {
		result.Type = "complete"
	}
	return result, nil
}
