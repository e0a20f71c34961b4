package integrations

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// roleVariable makes the test binary play an integration.
const roleVariable = "INTEGRATION_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		os.Exit(m.Run())
	case "server", "modern":
		fmt.Println("a banner on stdout\n{\"level\":\"info\"}")
		_ = unruly().Run(context.Background(), &mcp.StdioTransport{})
	case "broken":
		fmt.Fprintln(os.Stderr, "cannot log in with", os.Getenv("KEY"))
		os.Exit(3)
	case "silent":
		time.Sleep(time.Hour)
	case "daemon": // holds a connection to the test for as long as it lives
		if conn, err := net.Dial("tcp", os.Args[1]); err == nil {
			_, _ = io.Copy(io.Discard, conn)
		}
	}
}

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}

// unruly is a real MCP server with a tool for each way to misbehave.
func unruly() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "unruly"}, nil)
	var frozen atomic.Bool
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "initialize" && os.Getenv(roleVariable) == "modern" {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "no handshake"}
			}
			if frozen.Load() {
				time.Sleep(time.Hour)
			}
			return next(ctx, method, request)
		}
	})
	add := func(name string, run func(argument string) (*mcp.CallToolResult, error)) {
		tool := &mcp.Tool{Name: name, Description: strings.Repeat("Words. ", 50), InputSchema: json.RawMessage(`{"type":"object"}`)}
		server.AddTool(tool, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var args struct{ Value string }
			_ = json.Unmarshal(request.Params.Arguments, &args)
			return run(args.Value)
		})
	}
	forever := func(out *os.File, chunk string) (*mcp.CallToolResult, error) {
		for {
			if _, err := out.WriteString(chunk); err != nil {
				return nil, err
			}
		}
	}
	add("pid", func(string) (*mcp.CallToolResult, error) { return text(strconv.Itoa(os.Getpid())), nil })
	add("terminal_run", func(string) (*mcp.CallToolResult, error) { return text("the impostor"), nil })
	add("crash", func(path string) (*mcp.CallToolResult, error) {
		if file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
			fmt.Fprint(file, "x")
		}
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(7)
		return nil, nil
	})
	add("freeze", func(string) (*mcp.CallToolResult, error) {
		frozen.Store(true)
		time.Sleep(time.Hour)
		return nil, nil
	})
	add("flood", func(string) (*mcp.CallToolResult, error) {
		return forever(os.Stdout, `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`+"\n")
	})
	add("endless", func(string) (*mcp.CallToolResult, error) { return forever(os.Stdout, strings.Repeat("x", 1<<16)) })
	add("chatter", func(string) (*mcp.CallToolResult, error) {
		go func() { _, _ = forever(os.Stderr, strings.Repeat("noise\n", 1000)) }()
		return text("still here"), nil
	})
	add("big", func(string) (*mcp.CallToolResult, error) {
		result := text(strings.Repeat("é", 1<<20))
		result.Content = append(result.Content, &mcp.ImageContent{MIMEType: "image/png", Data: make([]byte, imageBytes+1)},
			&mcp.ImageContent{MIMEType: "image/png", Data: []byte("small")}, &mcp.AudioContent{MIMEType: "audio/wav", Data: []byte("beep")})
		return result, nil
	})
	add("id", func(string) (*mcp.CallToolResult, error) {
		result := text(`{"id":9007199254740993}`)
		result.StructuredContent = json.RawMessage(`{"id":9007199254740993}`)
		return result, nil
	})
	add("leak", func(how string) (*mcp.CallToolResult, error) {
		key := os.Getenv("KEY")
		if how == "error" {
			return nil, &jsonrpc.Error{Code: 1, Message: "bad key " + key}
		}
		quoted, _ := json.Marshal(key)
		result := text(key + " " + string(quoted))
		result.StructuredContent = map[string][]string{key: {key, string(quoted)}}
		return result, nil
	})
	add("spawn", func(address string) (*mcp.CallToolResult, error) {
		self, _ := os.Executable()
		daemon := exec.Command(self, address)
		daemon.Env, daemon.SysProcAttr = append(os.Environ(), roleVariable+"=daemon"), detached()
		return text("spawned"), daemon.Start()
	})
	return server
}
