package integrations

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
)

const (
	unsent = protocol.StatusFailed
	sent   = protocol.StatusDone
)

func TestStartsOnDemandAndKeepsOneProcess(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"a": playing(t, "server"), "b": playing(t, "server")})
	f.list(`{}`).says("a: stopped", "b: stopped")
	pids := make(chan outcome)
	for range 4 {
		go func() { pids <- f.call("a", "pid", "") }()
	}
	first := (<-pids).text()
	for range 3 {
		if pid := (<-pids).text(); pid != first {
			t.Errorf("processes %s and %s served one integration", first, pid)
		}
	}
	f.list(`{}`).says("a: running", "b: stopped")
}

func TestServerWithoutTheOldHandshake(t *testing.T) {
	t.Parallel()
	setUp(t, servers{"a": playing(t, "modern")}).call("a", "pid", "").text()
}

func TestOwnerSeesArgumentsAndAuditDoesNot(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"desktop": playing(t, "server")})
	plan, err := f.plan(protocol.IntegrationCall, `{"server":"desktop","tool":"type_text","arguments":{"text":"private"}}`)
	if err != nil || plan.Summary != `desktop type_text {"text":"private"}` || plan.Audit != "desktop type_text" {
		t.Fatalf("plan %+v, %v", plan, err)
	}
	before := plan.Inspect()
	f.settings.Store(&servers{"desktop": playing(t, "broken")})
	if plan.Inspect().Version == before.Version {
		t.Error("an approval would carry over to another program")
	}
}

func TestBadRequestsAreNeverSent(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"a": playing(t, "server"), "missing": {Command: "no-such-program"}, "keyless": playing(t, "server", "KEY=${secret:absent}")})
	f.call("z", "pid", "").is(unsent, protocol.InvalidArgument).says("a, keyless, missing")
	f.call("a", "nope", "").is(unsent, protocol.InvalidArgument).says("pid")
	f.call("missing", "pid", "").is(unsent, protocol.IntegrationUnavailable).says("no-such-program", "config.json")
	f.call("keyless", "pid", "").is(unsent, protocol.IntegrationUnavailable).says("absent")
	f.list(`{"tool":"pid"}`).is(unsent, protocol.InvalidArgument)
	f.run(protocol.IntegrationCall, `{"server":"a","tool":"pid","timeoutMs":600001}`).is(unsent, protocol.InvalidArgument)
	f.run(protocol.IntegrationCall, `{"server":"a","tool":"pid","maxBytes":-1}`).is(unsent, protocol.InvalidArgument)
}

func TestCrashedCallIsNotRetried(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"a": playing(t, "server")})
	tally := filepath.Join(t.TempDir(), "tally")
	before := f.call("a", "pid", "").text()
	f.call("a", "crash", tally).is(sent, protocol.IntegrationFailed).says("exit status 7", "out of cheese", "may have acted")
	if f.call("a", "pid", "").text() == before {
		t.Error("no new process")
	}
	if marks, _ := os.ReadFile(tally); string(marks) != "x" {
		t.Errorf("the call ran %d times", len(marks))
	}
}

func TestFailuresBackOffUntilSettingsChange(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"a": playing(t, "broken")})
	f.limits.firstDelay, f.limits.lastDelay = time.Hour, 3*time.Hour
	for _, delay := range []time.Duration{time.Hour, 2 * time.Hour, 3 * time.Hour} {
		f.call("a", "pid", "").is(unsent, protocol.IntegrationUnavailable).says("failed", "exit status 3")
		f.call("a", "pid", "").is(unsent, protocol.IntegrationUnavailable).says("keeps failing", "cannot log in")
		s := f.servers["a"]
		if _, ended := s.predecessor.span(); s.notBefore.Sub(ended) != delay {
			t.Errorf("waits %s, want %s", s.notBefore.Sub(ended), delay)
		}
		s.notBefore = time.Time{}
	}
	f.list(`{}`).says("a: failed")
	f.settings.Store(&servers{"a": playing(t, "server")})
	f.call("a", "pid", "").text()
}

func TestHungServerIsReplacedAndHarmsNoOther(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"a": playing(t, "server"), "b": playing(t, "server")})
	f.limits.answer = 3 * time.Second
	before := f.call("a", "pid", "").text()
	f.run(protocol.IntegrationCall, `{"server":"a","tool":"freeze","timeoutMs":1500}`).is(sent, protocol.IntegrationFailed).says("no answer in time")
	f.call("b", "pid", "").text()
	if f.call("a", "pid", "").text() == before {
		t.Error("no new process")
	}
}

func TestServerThatNeverStarts(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"a": playing(t, "silent")})
	f.limits.start = 2 * time.Second
	plan, _ := f.plan(protocol.IntegrationCall, `{"server":"a","tool":"pid"}`)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if err := plan.Prepare(impatient); err == nil || !strings.Contains(err.Error(), "still starting") {
		t.Errorf("got %v", err)
	}
	f.call("a", "pid", "").is(unsent, protocol.IntegrationUnavailable).says("did not start within 2s")
}

func TestFloodsEndOnlyTheirConnection(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"a": playing(t, "server")})
	f.call("a", "flood", "").is(sent, protocol.IntegrationFailed).says("flooded")
	f.call("a", "endless", "").is(sent, protocol.IntegrationFailed).says("more than 32 MiB")
	f.call("a", "chatter", "").says("still here")
	f.call("a", "pid", "").text()
}

func TestOversizedResultsAreCutWithNotices(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"a": playing(t, "server")})
	big := f.run(protocol.IntegrationCall, `{"server":"a","tool":"big","maxBytes":101}`).
		says("first 100 of 2097152 bytes", "An image of 5242881 bytes was left out", `"audio/wav" were left out`)
	if content := big.Result.Content; !utf8.ValidString(big.text()) || len(content) != 2 || string(content[1].Image) != "small" {
		t.Errorf("content: %+v", content)
	}
	const id = `{"id":9007199254740993}`
	if once := f.call("a", "id", ""); once.text() != id || string(once.Result.Data) != `{"structured":`+id+`}` {
		t.Errorf("structured content should be exact, and appear once in each form: %s", once)
	}
	if short := f.list(`{"server":"a","maxBytes":2500}`).says("terminal_run", "Schemas").text(); len(short) > 2500 {
		t.Errorf("%d bytes", len(short))
	}
	f.list(`{"server":"a","maxBytes":1}`).says("cut short")
	f.list(`{"server":"a","tool":"pid","maxBytes":2500}`).says("inputSchema")
}

func TestCredentialsStayOut(t *testing.T) {
	t.Parallel()
	f := setUp(t, servers{"a": playing(t, "server", "KEY=Bearer ${secret:key}"), "broken": playing(t, "broken", "KEY=${secret:key}")})
	if err := f.secrets.SetSecret("key", `hunter"2<ü>`); err != nil {
		t.Fatal(err)
	}
	shown := f.call("a", "leak", "").says("Bearer [redacted]").String() +
		f.call("a", "leak", "error").is(sent, protocol.IntegrationFailed).says("bad key Bearer [redacted]").String() +
		f.run(protocol.IntegrationCall, `{"server":"a","tool":"leak","maxBytes":13}`).String() +
		f.call("broken", "pid", "").says("cannot log in with [redacted]").String()
	f.Close()
	log, _ := os.ReadFile(f.logFile)
	if all := shown + string(log); strings.Contains(all, "hunter") || !strings.Contains(all, "integration stopped") {
		t.Error(all)
	}
}

func TestReloadStopsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	settings := servers{"same": playing(t, "server"), "keyed": playing(t, "server", "KEY=${secret:key}")}
	f := setUp(t, settings)
	pids := map[string]bool{}
	for _, key := range []string{"first", "second"} {
		if err := f.secrets.SetSecret("key", key); err != nil {
			t.Fatal(err)
		}
		f.Reload()
		f.list(`{}`).says("keyed: stopped")
		pids[f.call("same", "pid", "").text()], pids[f.call("keyed", "pid", "").text()] = true, true
	}
	if len(pids) != 3 {
		t.Errorf("%d processes, want 3", len(pids))
	}
}

func TestProcessTreeEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*fixture){
		"close":  (*fixture).Close,
		"crash":  func(f *fixture) { f.call("a", "crash", "") },
		"reload": func(f *fixture) { f.settings.Store(&servers{}); f.Reload() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			f := setUp(t, servers{"a": playing(t, "server")})
			f.call("a", "spawn", listener.Addr().String()).text()
			daemon, err := listener.Accept()
			if err != nil {
				t.Fatal(err)
			}
			defer daemon.Close()
			end(f)
			_ = daemon.SetDeadline(time.Now().Add(30 * time.Second))
			if _, err := daemon.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Error("the grandchild outlived its server")
			}
		})
	}
}

func TestURLWithHeadersSurvivesServerRestart(t *testing.T) {
	t.Parallel()
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	restart := func() {
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return unruly() }, nil))
	}
	restart()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		handler.Load().ServeHTTP(w, r)
	}))
	defer web.Close()
	address := web.URL + "/private-path"
	f := setUp(t, servers{"a": {URL: address, Headers: map[string]string{"Authorization": "Bearer ${secret:key}"}}, "bare": {URL: address}})
	if err := f.secrets.SetSecret("key", "sesame"); err != nil {
		t.Fatal(err)
	}
	f.call("bare", "pid", "").is(unsent, protocol.IntegrationUnavailable).says("Unauthorized", `"headers" in config.json`)
	f.call("a", "pid", "").text()
	restart()
	f.call("a", "pid", "").text()
	web.Close()
	if down := f.call("a", "pid", "").is(unsent, protocol.IntegrationUnavailable); strings.Contains(down.String(), "private-path") {
		t.Error(down)
	}
}
