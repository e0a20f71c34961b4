package stdio

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const handshake = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"script","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

// serve gives a server all of its input at once. Its one tool takes as long as asked.
func serve(t *testing.T, work time.Duration, input string) (output string, took time.Duration) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: "work"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, struct{}, error) {
			select {
			case <-time.After(work):
			case <-ctx.Done():
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "worked"}}}, struct{}{}, ctx.Err()
		})
		var out bytes.Buffer
		start := time.Now()
		if err := server.Run(t.Context(), Transport(strings.NewReader(handshake+input), &out)); err != nil {
			t.Error(err)
		}
		output, took = out.String(), time.Since(start)
	})
	return output, took
}

func call(id string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"work"}}`
}

func TestCallsAreAnsweredAfterInputEnds(t *testing.T) {
	output, took := serve(t, time.Second, call("2")+"\n["+call("3")+","+call("4")+"]\n"+call(`"last"`))
	if strings.Count(output, "worked") != 4 || took != time.Second {
		t.Errorf("after %v:\n%s", took, output)
	}
}

func TestALongCallDoesNotOutliveItsClient(t *testing.T) {
	if _, took := serve(t, time.Hour, call("2")); took != answerGrace {
		t.Errorf("it ended after %v", took)
	}
}

func TestAMalformedLineIsAnsweredAndTheNextIsServed(t *testing.T) {
	output, _ := serve(t, 0, "garbage\n{\"id\":\n{}\n[]\n[1]\n["+call("3")+","+call("3")+"]\n\r\n\uFEFF"+call("2")+" \r\n")
	for text, want := range map[string]int{"-32700": 2, "-32600": 4, "worked": 1} {
		if strings.Count(output, text) != want {
			t.Errorf("want %d of %s in:\n%s", want, text, output)
		}
	}
}

func TestAnOverlongLineIsAnsweredAndTheNextIsServed(t *testing.T) {
	params := `"params":{"id":1,"text":"` + strings.Repeat("x", maxLine) + `\",\"id\":2}","id":3}`
	for id, ends := range map[string][2]string{
		`7`:      {`{"jsonrpc": "2.0", "id": 7, "method": "tools/call", `, `}`},
		`"last"`: {`{"method":"tools/call",`, `,"jsonrpc":"2.0","id":"last"}`}, // as the TypeScript SDK writes it
		`null`:   {`{"method":"tools/call",`, `}`},
	} {
		output, _ := serve(t, 0, ends[0]+params+ends[1]+"\r\n"+call("9"))
		if !strings.Contains(output, `"id":`+id+`,"error":{"code":-32600,"message":"the message is over 16 MiB`) || !strings.Contains(output, "worked") {
			t.Errorf("for the id %s, got:\n%s", id, output)
		}
	}
}

func TestACancelledCallIsNotAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input := call("2") + "\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`
		start := time.Now()
		if _, err := io.ReadAll(newPipe(strings.NewReader(input), io.Discard)); err != nil || time.Since(start) != 0 {
			t.Errorf("input ended after %v: %v", time.Since(start), err)
		}
	})
}

func TestABatchIsRefusedWhereTheRevisionHasNone(t *testing.T) {
	var out bytes.Buffer
	passed, err := io.ReadAll(newPipe(strings.NewReader("["+call("2")+"]"), &out))
	if err != nil || len(passed) > 0 || !strings.Contains(out.String(), "-32600") {
		t.Errorf("passed on %q, answered %q: %v", passed, &out, err)
	}
}
