package tools

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
)

// Reply is a tool's answer on its way to becoming an MCP result. Some clients
// show the model only the structured part and some only the text, so each must
// hold every fact.
type Reply struct {
	data    json.RawMessage
	lines   []string // what precedes the content, beginning with any error
	content []protocol.Content
	meta    protocol.Meta
	failed  bool
}

// ErrorReply reports a call that was refused.
func ErrorReply(err error) Reply { return OutcomeReply(protocol.Failure(err)) }

// OutcomeReply gives a result as it is, with no receipt around it.
func OutcomeReply(outcome protocol.Outcome) Reply {
	reply := Reply{data: json.RawMessage("{}")}
	if result := outcome.Result; result != nil {
		reply.data, reply.content, reply.meta = join(reply.data, result.Data), result.Content, result.Meta
	}
	if outcome.Error != nil {
		reply.failed = true
		reply.lines = []string{outcome.Error.Error()}
		reply.data = join(reply.data, mustMarshal(map[string]*protocol.Error{"error": outcome.Error}))
	}
	return reply
}

// ReceiptReply gives a result inside its receipt.
func ReceiptReply(receipt protocol.Receipt) Reply {
	reply := OutcomeReply(receipt.Outcome)
	wire := struct {
		OperationID uuid.UUID       `json:"operationId"`
		Status      protocol.Status `json:"status"`
		Replayed    bool            `json:"replayed"`
		AdmittedAt  string          `json:"admittedAt"`
		Result      json.RawMessage `json:"result,omitempty"`
		Error       *protocol.Error `json:"error,omitempty"`
		Note        string          `json:"note,omitempty"`
	}{
		OperationID: receipt.ID, Status: receipt.Status, Replayed: receipt.Replayed, Error: receipt.Error,
		AdmittedAt: receipt.AdmittedAt.UTC().Format(time.RFC3339), Note: note(receipt),
	}
	if receipt.Result != nil {
		wire.Result = receipt.Result.Data
	}
	reply.data = mustMarshal(wire)
	line := fmt.Sprintf("Operation %s: %s. %s", receipt.ID, receipt.Status, wire.Note)
	if wire.Note == "" {
		line = fmt.Sprintf("Operation %s.", receipt.Status) // the caller sent the id, and has no more use for it
	}
	reply.lines = append(reply.lines, line)
	return reply
}

// note says in words what a receipt's status means for the caller's next step.
func note(receipt protocol.Receipt) string {
	var notes []string
	if receipt.Replayed {
		notes = append(notes, fmt.Sprintf("Nothing ran again: this is the receipt of the call admitted at %s with this operationId. "+
			"Running it another time takes a new operationId.", receipt.AdmittedAt.UTC().Format(time.RFC3339)))
	}
	if receipt.Unrecorded {
		notes = append(notes, "This was not recorded, because the relay cannot write to its disk.")
	}
	switch {
	case !receipt.Status.Final():
		notes = append(notes, "It is not final, so a new operationId could run it twice. terminal_result with this operationId waits for it.")
	case receipt.Status == protocol.StatusFailed:
		notes = append(notes, "Nothing happened; a corrected call takes a new operationId.")
	case receipt.Status == protocol.StatusDone && receipt.Error != nil:
		notes = append(notes, "The effect did begin, so a new operationId would repeat it.")
	}
	return strings.Join(notes, " ")
}

// WithNextID offers a fresh operation id, since models invent poor ones.
func (r Reply) WithNextID() Reply {
	next := uuid.NewString()
	r.data = join(r.data, json.RawMessage(`{"nextOperationId":"`+next+`"}`))
	r.lines = append(r.lines[:len(r.lines):len(r.lines)], "nextOperationId: "+next)
	return r
}

// MCP returns the reply as a tool result.
func (r Reply) MCP() *mcp.CallToolResult {
	result := &mcp.CallToolResult{StructuredContent: r.data, IsError: r.failed, Meta: meta(r.meta)}
	lines := r.lines[:len(r.lines):len(r.lines)]
	var images []mcp.Content
	for _, content := range r.content {
		if content.MIMEType == "" {
			lines = append(lines, content.Text)
		} else {
			images = append(images, &mcp.ImageContent{MIMEType: content.MIMEType, Data: content.Image})
		}
	}
	result.Content = append([]mcp.Content{&mcp.TextContent{Text: strings.Join(lines, "\n")}}, images...)
	return result
}
