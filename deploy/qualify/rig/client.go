package rig

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
)

// Args is a JSON object: a tool's arguments, or a configuration.
type Args map[string]any

// Client is an MCP client, remote or on stdio.
type Client struct {
	t       testing.TB
	Session *mcp.ClientSession
	// Token is a remote client's access token.
	Token string
	// Epoch goes with each effect. If it is empty, Effect asks for the only device's.
	Epoch string
	// Conversation, if set, is named in each call as ChatGPT does.
	Conversation string

	remote bool
}

// View is a terminal's view, spelt as callers receive it.
type View struct {
	SessionID string `json:"sessionId"`
	State     string `json:"state"`
	Output    string `json:"output"`
	Cursor    int64  `json:"cursor"`
	ExitCode  *int   `json:"exitCode"`
	Cwd       string `json:"cwd"`
	Screen    string `json:"screen"`
	Omitted   *struct {
		From int64 `json:"from"`
		To   int64 `json:"to"`
	} `json:"omitted"`
	More bool   `json:"more"`
	Hint string `json:"hint"`
}

// Exited reports whether the view ends with this exit code.
func (v View) Exited(code int) bool { return v.ExitCode != nil && *v.ExitCode == code }

// Device is one entry of device_status.
type Device struct {
	DeviceID string   `json:"deviceId"`
	Online   bool     `json:"online"`
	LastSeen string   `json:"lastSeen"`
	Epoch    string   `json:"epoch"`
	OS       string   `json:"os"`
	Profiles []string `json:"profiles"`
	Sessions []View   `json:"sessions"`
}

// Reply is a tool's result. The receipt's fields are empty unless it is one.
type Reply struct {
	OperationID     string          `json:"operationId"`
	Status          protocol.Status `json:"status"`
	Replayed        bool            `json:"replayed"`
	AdmittedAt      string          `json:"admittedAt"`
	Error           *protocol.Error `json:"error"`
	NextOperationID string          `json:"nextOperationId"`
	// Result is the action's data, whether or not it came inside a receipt.
	Result json.RawMessage `json:"result"`

	Text string              `json:"-"`
	MCP  *mcp.CallToolResult `json:"-"`
}

// Code is the error's code, or "".
func (r Reply) Code() protocol.Code {
	if r.Error == nil {
		return ""
	}
	return r.Error.Code
}

// Decode reads the data of a reply that must not be an error.
func Decode[T any](t testing.TB, reply Reply) T {
	t.Helper()
	var data T
	if reply.MCP.IsError {
		t.Fatalf("the call failed: %s", reply.Text)
	}
	if err := json.Unmarshal(reply.Result, &data); err != nil {
		t.Fatalf("%v in the reply: %s", err, reply.Text)
	}
	return data
}

// Try calls a tool. Its error is the transport's, so any goroutine may use it.
func (c *Client) Try(ctx context.Context, tool string, args Args) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	params := &mcp.CallToolParams{Name: tool, Arguments: args}
	if c.Conversation != "" {
		params.Meta = mcp.Meta{"openai/session": c.Conversation}
	}
	result, err := c.Session.CallTool(ctx, params)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{MCP: result}
	for _, content := range result.Content {
		if text, isText := content.(*mcp.TextContent); isText {
			reply.Text += text.Text
		}
	}
	data, err := json.Marshal(result.StructuredContent)
	if err == nil {
		err = json.Unmarshal(data, &reply)
	}
	if reply.AdmittedAt == "" {
		reply.Result = data
	}
	return reply, err
}

// Call calls a tool with exactly these arguments.
func (c *Client) Call(tool string, args Args) Reply {
	c.t.Helper()
	reply, err := c.Try(c.t.Context(), tool, args)
	Must(c.t, err)
	return reply
}

// Effect calls a tool, adding a new id and the epoch if it is remote and args lacks them.
func (c *Client) Effect(tool string, args Args) Reply {
	c.t.Helper()
	if !c.remote {
		return c.Call(tool, args)
	}
	if c.Epoch == "" && args["epoch"] == nil {
		c.Epoch = c.Devices()[0].Epoch
	}
	addressed := Args{"operationId": uuid.NewString(), "epoch": c.Epoch}
	maps.Copy(addressed, args)
	return c.Call(tool, addressed)
}

// Act performs a terminal action, in the way that this client reaches it.
func (c *Client) Act(action string, args Args) Reply {
	c.t.Helper()
	if !c.remote {
		return c.Call("terminal_"+action, args)
	}
	submitted := Args{"action": action}
	maps.Copy(submitted, args)
	return c.Effect("terminal_submit", submitted)
}

// View performs a terminal action that must give a view.
func (c *Client) View(action string, args Args) View {
	c.t.Helper()
	return Decode[View](c.t, c.Act(action, args))
}

// Run runs a command in the default session.
func (c *Client) Run(command string) View {
	c.t.Helper()
	return c.View("run", Args{"command": command, "waitMs": 40000})
}

// In returns the same client in another conversation.
func (c *Client) In(conversation string) *Client {
	other := *c
	other.Conversation = conversation
	return &other
}

// Devices calls device_status.
func (c *Client) Devices() []Device {
	c.t.Helper()
	return Decode[struct{ Devices []Device }](c.t, c.Call("device_status", nil)).Devices
}

// Tools returns the names in the tool list, and its size as JSON.
func (c *Client) Tools() (names string, size int) {
	c.t.Helper()
	list, err := c.Session.ListTools(c.t.Context(), nil)
	Must(c.t, err)
	encoded, err := json.Marshal(list)
	Must(c.t, err)
	for _, tool := range list.Tools {
		names += " " + tool.Name
	}
	return strings.TrimSpace(names), len(encoded)
}
