//go:build unix

package terminal

import (
	"context"
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor"
	"github.com/holdfast/holdfast/device/internal/tools/terminal/jobs"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// rig is a Service over real shells, behind the real executor.
type rig struct {
	*Service
	t        *testing.T
	executor *executor.Executor
	caller   protocol.Caller
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	home := t.TempDir()
	bash := sessions.Profile{Command: need.Program(t, "bash"), Cwd: home, Env: map[string]string{"HOME": home}}
	// Its shell never gets as far as a prompt.
	stuck := bash
	stuck.Env = map[string]string{"HOME": home, "PROMPT_COMMAND": "sleep 1000"}
	manager := must(sessions.NewManager(sessions.Config{
		DefaultProfile: "bash", MaxSessions: 3, Machine: "testbox",
		Profiles: map[string]sessions.Profile{"bash": bash, "other": bash, "stuck": stuck},
	}))
	service := New(manager, jobs.Open(home), new(control.Feed))
	r := &rig{Service: service, t: t, executor: executor.New(executor.Config{
		Catalogue: protocol.Standard(), Handlers: service.Handlers(), Events: service.events, Log: slog.Default(),
		Capabilities: func() []protocol.Capability { return []protocol.Capability{protocol.Terminals} },
	})}
	t.Cleanup(func() {
		service.Close()
		if err := manager.Shutdown(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *rig) operation(name, args string) protocol.Operation {
	return protocol.Operation{Action: "terminal_" + name, Args: json.RawMessage(args), Caller: r.caller}
}

// submit admits a call, and returns the way to wait for its outcome.
func (r *rig) submit(name, args string) func() protocol.Outcome {
	done := make(chan protocol.Outcome, 1)
	r.executor.Submit(r.t.Context(), r.operation(name, args), func(outcome protocol.Outcome) { done <- outcome })
	return func() protocol.Outcome { return <-done }
}

func (r *rig) view(outcome protocol.Outcome) sessions.View {
	r.t.Helper()
	if outcome.Error != nil {
		r.t.Fatal(outcome.Error)
	}
	return must(control.Decode[sessions.View](outcome.Result.Data))
}

func (r *rig) do(name, args string) sessions.View {
	r.t.Helper()
	return r.view(r.submit(name, args)())
}

// planned plans a call and leaves it unstarted.
func (r *rig) planned(name, args string, timeout time.Duration) action.Plan {
	call := action.Call{Operation: r.operation(name, args), Deadline: time.Now().Add(timeout)}
	return must(r.Handlers()[call.Action](call))
}

func (r *rig) finish(plan action.Plan) sessions.View {
	r.t.Helper()
	wait, err := plan.Start(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	return r.view(protocol.Outcome{Result: must(wait(r.t.Context()))})
}

func wantCode(t *testing.T, err error, code protocol.Code) {
	t.Helper()
	if err == nil || protocol.AsError(err).Code != code {
		t.Errorf("got %v, want %s", err, code)
	}
}
