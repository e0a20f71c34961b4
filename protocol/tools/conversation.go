package tools

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Chat returns the name that ChatGPT gives its chat in each call's _meta, or ""
// for a call from another client. Those chats host cards, though some of
// ChatGPT's handshakes declare nothing.
func Chat(request *mcp.CallToolRequest) string {
	name, _ := request.Params.Meta["openai/session"].(string)
	return name
}

// Conversation returns a short hash of a chat's name, or "" if it has none.
func Conversation(chat string) string {
	if chat == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(chat))
	return hex.EncodeToString(sum[:12])
}
