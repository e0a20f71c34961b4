package mcpserver

import (
	"log/slog"
	"reflect"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
)

func TestClientsSeeTheRealToolsAndNoStandIn(t *testing.T) {
	identity := &mcp.Implementation{Name: "test", Version: "1"}
	server := New(Config{Identity: identity, Log: slog.New(slog.DiscardHandler)}).build(protocol.Standard()).server
	near, far := mcp.NewInMemoryTransports()
	if _, err := server.Connect(t.Context(), far, nil); err != nil {
		t.Fatal(err)
	}
	session, err := mcp.NewClient(identity, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for range 2 { // the first list must not spoil the second
		list, err := session.ListTools(t.Context(), nil)
		if err != nil || len(list.Tools) < 4 {
			t.Fatalf("the list is %v, %v", list, err)
		}
		for _, tool := range list.Tools {
			if tool.Description == "" || tool.Annotations == nil || reflect.DeepEqual(tool.InputSchema, map[string]any{"type": "object"}) {
				t.Errorf("%s is listed as %+v", tool.Name, tool)
			}
		}
	}
}
