package mcpserver

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/store"
)

const (
	statusCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"device_status"}}`
	readCall   = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"terminal_read","arguments":{"sessionId":"a"}}}`
)

// logHook runs a test's code wherever the endpoint logs.
type logHook struct {
	slog.Handler
	hear func(message string)
}

func (logHook) Enabled(context.Context, slog.Level) bool { return true }

func (h logHook) Handle(_ context.Context, record slog.Record) error {
	h.hear(record.Message)
	return nil
}

// start returns an endpoint with one device, which is offline.
func start(t testing.TB, hear func(message string), onCall func(Report)) *Endpoint {
	t.Helper()
	db, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	devices, err := broker.New(broker.Config{Store: db, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(devices.Close)
	if _, err := devices.AddDevice("laptop"); err != nil {
		t.Fatal(err)
	}
	return New(Config{
		Broker: devices, Catalogue: protocol.Standard(), Identity: &mcp.Implementation{Name: "test", Version: "1"},
		Log: slog.New(logHook{slog.DiscardHandler, hear}), OnCall: onCall,
	})
}

func wantAnswer(t *testing.T, e *Endpoint, body string, status int, text string) {
	t.Helper()
	// The reader's type hides the length, as a chunked request does.
	request := httptest.NewRequest(http.MethodPost, "/mcp", io.MultiReader(strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response := httptest.NewRecorder()
	e.ServeHTTP(response, request)
	if response.Code != status || !strings.Contains(response.Body.String(), text) {
		t.Errorf("want %d with %q, got %d: %s", status, text, response.Code, response.Body)
	}
}

func TestAPanicEndsOnlyItsOwnCall(t *testing.T) {
	for _, where := range []string{"tool call received", "tool call answered"} {
		var broken atomic.Bool
		e := start(t, func(message string) {
			if message == where && broken.Load() {
				panic(where)
			}
		}, nil)
		broken.Store(true)
		wantAnswer(t, e, statusCall, http.StatusOK, "internal error")
		broken.Store(false)
		wantAnswer(t, e, statusCall, http.StatusOK, "laptop")
		if calls := e.calls.Load(); calls != 0 {
			t.Errorf("%d calls are still counted", calls)
		}
	}
}

func TestAPanicUnderTheBrokersLockLeavesItFree(t *testing.T) {
	var logged atomic.Bool
	e := start(t, func(message string) { logged.CompareAndSwap(false, message == "handler panicked") }, func(Report) { panic("report") })
	wantAnswer(t, e, readCall, http.StatusOK, string(protocol.DeviceOffline))
	wantAnswer(t, e, statusCall, http.StatusOK, "laptop")
	if !logged.Load() {
		t.Error("the panic was not logged")
	}
}

// occupied returns an endpoint that is answering n requests until release is called.
func occupied(t *testing.T, n int, body string) (e *Endpoint, release func()) {
	var seen atomic.Int64
	var requests sync.WaitGroup
	arrived, gate := make(chan struct{}), make(chan struct{})
	e = start(t, func(message string) {
		if message == "tool call answered" && seen.Add(1) <= int64(n) {
			arrived <- struct{}{}
			<-gate
		}
	}, nil)
	for range n {
		requests.Go(func() { wantAnswer(t, e, body, http.StatusOK, "laptop") })
		<-arrived
	}
	return e, func() {
		close(gate)
		requests.Wait()
	}
}

func TestCallsUnderWayAreBounded(t *testing.T) {
	e, release := occupied(t, maxCalls, statusCall)
	wantAnswer(t, e, statusCall, http.StatusOK, "CAPACITY: The relay is already answering 1024 calls")
	release()
	wantAnswer(t, e, statusCall, http.StatusOK, "laptop")
}

func TestLargeRequestsAreBoundedTogetherAndHoldUpNoSmallOne(t *testing.T) {
	largest := statusCall + strings.Repeat(" ", protocol.MaxRequestBytes-len(statusCall))
	e, release := occupied(t, maxHeldBytes/protocol.MaxRequestBytes, largest)
	wantAnswer(t, e, largest[:1<<20], http.StatusTooManyRequests, "CAPACITY")
	wantAnswer(t, e, statusCall, http.StatusOK, "laptop")
	release()
	wantAnswer(t, e, largest+" ", http.StatusRequestEntityTooLarge, "8 MiB")
	if held := e.heldBytes.Load(); held != 0 {
		t.Errorf("%d bytes are still counted", held)
	}
}
