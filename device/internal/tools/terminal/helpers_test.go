//go:build unix

package terminal

import (
	"context"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// rig is a Service over real shells, behind the real executor.
type rig struct {
	*Service
	t        *testing.T
	executor *executor.Executor
	caller   protocol.Caller
	events   *control.Feed
	home     string
	holder   *holder.Holder
	options  holder.Options
	settings sessions.Config
	changes  chan struct{} // of the names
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
	return startRig(t, holder.Options{MoveDelay: time.Nanosecond})
}

func startRig(t *testing.T, options holder.Options) *rig {
	t.Helper()
	home := must(filepath.EvalSymlinks(t.TempDir()))
	bash := sessions.Profile{Command: need.Program(t, "bash"), Cwd: home, Env: map[string]string{"HOME": home}}
	// Its shell never gets as far as a prompt.
	stuck := bash
	stuck.Env = map[string]string{"HOME": home, "PROMPT_COMMAND": "sleep 1000"}
	options.Home = home
	r := &rig{t: t, home: home, options: options, events: new(control.Feed), changes: make(chan struct{}, 1), settings: sessions.Config{
		DefaultProfile: "bash", MaxSessions: 3, Machine: "testbox",
		Profiles: map[string]sessions.Profile{"bash": bash, "other": bash, "stuck": stuck},
	}}
	r.boot()
	t.Cleanup(r.stop)
	return r
}

// boot starts a holder and a Service on the rig's home.
func (r *rig) boot() {
	r.holder = must(holder.New(r.options))
	r.Service = New(Config{Shells: overJSON{r.holder}, Events: r.events, NamesChanged: func() {
		select {
		case r.changes <- struct{}{}:
		default:
		}
	}})
	r.configure()
	r.executor = executor.New(executor.Config{
		Catalogue: protocol.Standard(), Handlers: r.Handlers(), Events: r.events, Log: slog.Default(),
		Capabilities: func() []protocol.Capability { return []protocol.Capability{protocol.Terminals} },
	})
}

func (r *rig) configure() {
	if err := r.Configure(r.t.Context(), holder.Config{Sessions: r.settings}); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) stop() {
	r.Close()
	if err := r.holder.Close(context.Background()); err != nil {
		r.t.Error(err)
	}
}

func (r *rig) restart() {
	r.stop()
	r.boot()
}

// as makes the following calls those of a conversation.
func (r *rig) as(conversation string) *rig {
	r.caller.Conversation = conversation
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
	call := action.Call{Operation: r.operation(name, args), Received: time.Now(), Deadline: time.Now().Add(timeout)}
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

// overJSON passes requests and replies through JSON, as a socket would.
type overJSON struct{ holder.Shells }

func reread[T any](value T) T { return must(control.Decode[T](must(json.Marshal(value)))) }

func (j overJSON) Configure(ctx context.Context, config holder.Config) error {
	return j.Shells.Configure(ctx, reread(config))
}

func (j overJSON) Start(ctx context.Context, request holder.Request) (holder.Started, holder.Wait, error) {
	started, wait, err := j.Shells.Start(ctx, reread(request))
	return reread(started), func(ctx context.Context) (holder.Reply, error) {
		reply, err := wait(ctx)
		return reread(reply), err
	}, err
}

func (j overJSON) Inspect(ctx context.Context, request holder.Request) (holder.Inspection, error) {
	inspection, err := j.Shells.Inspect(ctx, reread(request))
	return reread(inspection), err
}

func (r *rig) call(name, args string) action.Call {
	return action.Call{Operation: r.operation(name, args), Received: time.Now(), Deadline: time.Now().Add(time.Minute)}
}
