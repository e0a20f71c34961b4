package integrations

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol"
)

type servers = map[string]config.Integration

type fixture struct {
	*Manager
	t        *testing.T
	settings atomic.Pointer[servers]
	logFile  string
}

func setUp(t *testing.T, settings servers) *fixture {
	t.Helper()
	home := t.TempDir()
	f := &fixture{t: t, logFile: filepath.Join(home, "log")}
	log, err := os.Create(f.logFile)
	if err != nil {
		t.Fatal(err)
	}
	f.settings.Store(&settings)
	f.Manager = New(func() servers { return *f.settings.Load() }, vault.Open(home), slog.New(slog.NewTextHandler(log, nil)))
	f.limits.firstDelay = time.Millisecond
	t.Cleanup(func() {
		f.Close()
		log.Close()
	})
	return f
}

// playing runs the test binary in a role, with further NAME=value variables.
func playing(t *testing.T, role string, variables ...string) config.Integration {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{roleVariable: role, "GORACE": "atexit_sleep_ms=0"}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return config.Integration{Command: self, Env: env}
}

func (f *fixture) plan(name, args string) (action.Plan, error) {
	return f.Handlers()[name](action.Call{
		Operation: protocol.Operation{Action: name, Args: json.RawMessage(args)}, Deadline: time.Now().Add(protocol.DeviceTimeout),
	})
}

// outcome is what the executor would make of a call.
type outcome struct {
	protocol.Outcome
	t *testing.T
}

func (f *fixture) run(name, args string) outcome {
	plan, err := f.plan(name, args)
	if err == nil && plan.Prepare != nil {
		err = plan.Prepare(f.t.Context())
	}
	if err != nil {
		return outcome{protocol.Failure(err), f.t}
	}
	wait, err := plan.Start(f.t.Context())
	if err != nil {
		return outcome{protocol.Failure(err), f.t}
	}
	result, err := wait(f.t.Context())
	return outcome{protocol.Outcome{Status: protocol.StatusDone, Result: result, Error: protocol.AsError(err)}, f.t}
}

func (f *fixture) list(args string) outcome { return f.run(protocol.IntegrationList, args) }

func (f *fixture) call(server, tool, value string) outcome {
	quoted, _ := json.Marshal(value)
	return f.run(protocol.IntegrationCall, `{"server":"`+server+`","tool":"`+tool+`","arguments":{"value":`+string(quoted)+`}}`)
}

// String is everything that a caller would be shown.
func (o outcome) String() string {
	var all string
	if o.Error != nil {
		all = o.Error.Error() + "\n"
	}
	if o.Result != nil {
		all += o.Result.Content[0].Text + "\n" + string(o.Result.Data)
	}
	return all
}

// text returns the text of a success.
func (o outcome) text() string {
	o.t.Helper()
	if o.Error != nil {
		o.t.Fatalf("failed: %s", o)
	}
	return o.Result.Content[0].Text
}

func (o outcome) says(fragments ...string) outcome {
	o.t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(o.String(), fragment) {
			o.t.Errorf("no %q in: %.2000s", fragment, o)
		}
	}
	return o
}

func (o outcome) is(status protocol.Status, code protocol.Code) outcome {
	o.t.Helper()
	if o.Status != status || o.Error == nil || o.Error.Code != code {
		o.t.Fatalf("got %s, want %s with %s: %.2000s", o.Status, status, code, o)
	}
	return o
}
