//go:build unix

package terminal

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/holdfast/holdfast/device/internal/executor"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// watchedShells delays each open until release is closed, and counts inspections.
type watchedShells struct {
	holder.Shells
	release     chan struct{}
	inspections atomic.Int32
}

func (w *watchedShells) Start(ctx context.Context, request holder.Request) (holder.Started, holder.Wait, error) {
	if request.Action == protocol.TerminalOpen {
		<-w.release
	}
	return w.Shells.Start(ctx, request)
}

func (w *watchedShells) Inspect(ctx context.Context, request holder.Request) (holder.Inspection, error) {
	w.inspections.Add(1)
	return w.Shells.Inspect(ctx, request)
}

// gate puts the rig behind a real gate.
func (r *rig) gate(policy owner.Policy) *watchedShells {
	watched := &watchedShells{Shells: r.shells, release: make(chan struct{})}
	r.shells = watched
	log := audit.Open(r.home)
	r.t.Cleanup(log.Close)
	r.executor = executor.New(executor.Config{
		Catalogue: protocol.Standard(), Handlers: r.Handlers(), Events: r.events, Log: slog.Default(),
		Gate:         approval.New(approval.Config{Home: r.home, Policy: policy, Audit: log, Events: r.events}),
		Capabilities: func() []protocol.Capability { return []protocol.Capability{protocol.Terminals} },
	})
	return watched
}

// A call that was refused behind a queued open once made the next call on that
// name fail with UNKNOWN_SESSION.
func TestAQueuedOpenOutlivesARefusedCallBehindIt(t *testing.T) {
	r := newRig(t)
	shells := r.gate(owner.Policy{Default: owner.ReadOnly, Profiles: map[string]owner.Mode{"other": owner.Off}})
	opened := r.submit("open", `{"name":"new","profile":"other"}`)
	wantCode(t, r.submit("run", `{"name":"new","profile":"bash","command":"true"}`)().Error, protocol.Forbidden)
	ran := r.submit("run", `{"sessionId":"new","command":"echo ran"}`)
	close(shells.release)
	if view := r.view(ran()); view.Output != "ran\n" || view.SessionID != r.view(opened()).SessionID {
		t.Errorf("got %+v", view)
	}
	wantCode(t, r.submit("run", `{"sessionId":"nobody","command":"true"}`)().Error, protocol.UnknownSession)
}

func TestARunThatNeedsNoApprovalAsksTheHolderOnlyToStart(t *testing.T) {
	r := newRig(t)
	shells := r.gate(owner.Policy{Default: owner.Off, Profiles: map[string]owner.Mode{"other": owner.Ask}})
	id := r.do("run", `{"command":"true"}`).SessionID
	r.do("run", `{"sessionId":"`+id+`","command":"true"}`)
	r.do("read", `{"sessionId":"bash"}`)
	if count := shells.inspections.Load(); count != 0 {
		t.Errorf("%d inspections", count)
	}
}

func TestTheHolderRefusesWhatChangedAfterApproval(t *testing.T) {
	r := newRig(t)
	r.do("run", `{"name":"s","command":"true"}`)
	call := r.call("run", `{"name":"s","command":"echo approved"}`)
	call.ApprovedVersion = must(r.Handlers()[call.Action](call)).Inspect().Version
	approved := must(r.Handlers()[call.Action](call))
	r.do("run", `{"name":"s","command":"cd /"}`)
	_, err := approved.Start(t.Context())
	wantCode(t, err, protocol.ApprovalCancelled)
}
