package tools

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Conversation returns a short hash of the name that a call gives its
// conversation, or "" if it gives none. ChatGPT names one in each call's _meta.
func Conversation(request *mcp.CallToolRequest) string {
	name, _ := request.Params.Meta["openai/session"].(string)
	if name == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:12])
}
