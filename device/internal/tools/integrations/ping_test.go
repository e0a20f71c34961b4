package integrations

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestCallsListToolsAgainOnlyIfPingsFail(t *testing.T) {
	t.Parallel()
	for answersPings, want := range map[bool][2]int32{true: {1, 2}, false: {3, 1}} {
		var lists, pings atomic.Int32
		server := unruly()
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
				switch method {
				case "tools/list":
					lists.Add(1)
				case "ping":
					if pings.Add(1); !answersPings {
						return nil, errors.New("no such method")
					}
				}
				return next(ctx, method, request)
			}
		})
		web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
		t.Cleanup(web.Close)
		f := setUp(t, servers{"a": {URL: web.URL}})
		for range 3 {
			f.call("a", "pid", "").text()
		}
		if got := [2]int32{lists.Load(), pings.Load()}; got != want {
			t.Errorf("answering pings is %v: %d lists and %d pings, want %v", answersPings, got[0], got[1], want)
		}
	}
}
