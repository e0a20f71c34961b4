package executor_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

func TestAPeriodApprovesOnlyTheRequestsThatItNames(t *testing.T) {
	withGate(t, func(t *testing.T, g *gated) {
		unseen, echo, listed, others := g.act("delete"), g.act("echo"), g.act("listed"), g.submit(t.Context(), "act", "other", "other")
		tell(g, owner.ControlApprove, owner.Approval{ID: echo.request, Seconds: 60})
		tell(g, owner.ControlStartPeriod, owner.NewPeriod{Grant: "chat", Approve: []string{listed.request, echo.request, others.request, "gone"}})
		g.act("later")
		g.want(unseen, "awaiting_approval")
		g.want(others, "awaiting_approval")
		g.wantRan("echo", "listed", "later")
	})
}

func TestADecisionThatIsLateOrOverruledDoesNothing(t *testing.T) {
	for name, meanwhile := range map[string]func(*gated){
		"deadline":           func(*gated) { time.Sleep(8 * time.Second) },
		"deny":               func(g *gated) { tell(g, owner.ControlDeny, owner.Target{ID: g.act("denied").request}) },
		"lock":               func(g *gated) { tell(g, owner.ControlEndPeriod, owner.Revocation{Grant: "chat"}) },
		"lock while offline": func(g *gated) { hear(g, owner.EventAccess, owner.Access{EndPeriods: []string{"chat"}}) },
		"stop and resume": func(g *gated) {
			hear(g, owner.EventAccess, owner.Access{Stopped: true})
			hear(g, owner.EventAccess, owner.Access{})
		},
		"pause and resume": func(g *gated) {
			tell(g, owner.ControlPause, control.None{})
			tell(g, owner.ControlResume, control.None{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			withGate(t, func(t *testing.T, g *gated) {
				waiting, validity := g.act("waiting"), protocol.ValidFor(8*time.Second)
				time.Sleep(time.Second)
				meanwhile(g)
				_, approveErr := send(g, approval.ViaRelay, owner.ControlApprove, owner.Approval{ID: waiting.request, Seconds: 60, Validity: validity})
				_, unlockErr := send(g, approval.ViaRelay, owner.ControlStartPeriod, owner.NewPeriod{Grant: "chat", Approve: []string{waiting.request}, Validity: validity})
				if approveErr == nil || unlockErr == nil || len(g.gate.Periods()) > 0 {
					t.Errorf("approving gave %v, and unlocking %v", approveErr, unlockErr)
				}
				g.wantRan()

				tell(g, owner.ControlStartPeriod, owner.NewPeriod{Grant: "chat", Validity: protocol.ValidFor(time.Second)})
				g.want(g.act("after a new decision"), "done")
			})
		})
	}
}

func TestAccessIsState(t *testing.T) {
	withGate(t, func(t *testing.T, g *gated) {
		for _, grant := range []string{"kept", "locked", "revoked"} {
			tell(g, owner.ControlStartPeriod, owner.NewPeriod{Grant: grant})
		}
		kept, revoked := g.act("waiting"), g.submit(t.Context(), "act", "gone", "waiting")
		for range 2 {
			hear(g, owner.EventAccess, owner.Access{Grants: []string{"chat", "kept", "locked"}, EndPeriods: []string{"locked"}})
		}
		g.want(kept, "awaiting_approval")
		g.want(revoked, "awaiting_approval failed APPROVAL_CANCELLED")
		if periods := g.gate.Periods(); len(periods) != 1 || periods[0].Grant != "kept" {
			t.Errorf("the periods are %+v", periods)
		}
		hear(g, owner.EventRevoked, owner.Revocation{Grant: "chat"})
		g.want(g.act("free on its way at the time"), "failed FORBIDDEN")
	})
}

func TestEachRequestHasItsOwnOutcome(t *testing.T) {
	withGate(t, func(t *testing.T, g *gated) {
		ran, queued, denied := g.act("TOKEN=hunter2hunter2 make"), g.act("queued"), g.act("denied")
		tell(g, owner.ControlApprove, owner.Approval{ID: ran.request})
		tell(g, owner.ControlDeny, owner.Target{ID: denied.request})
		g.act("free block")
		g.act("free input")
		tell(g, owner.ControlApprove, owner.Approval{ID: queued.request})
		want := func(results ...owner.Result) {
			t.Helper()
			outcomes := g.gate.State().Outcomes
			if len(outcomes) != len(results) {
				t.Fatalf("the outcomes are %+v", outcomes)
			}
			for i, outcome := range outcomes {
				if outcome.Result != results[i] || outcome.Note == "" || strings.Contains(outcome.Request.Text, "hunter2") {
					t.Errorf("outcome %d is %+v, want %s", i, outcome, results[i])
				}
			}
		}
		want(owner.ResultRan, owner.ResultDenied, owner.ResultApproved)
		g.unblock()
		synctest.Wait()
		want(owner.ResultRan, owner.ResultDenied, owner.ResultCancelled)
		time.Sleep(owner.RequestLifetime)
		want()
	})
}

// On a busy machine, such a request was once cancelled "because its session had other input".
func TestARequestOutlastsATargetThatIsSlowToAnswer(t *testing.T) {
	withGate(t, func(t *testing.T, g *gated) {
		held := g.act("held")
		g.mu.Lock()
		g.slow = true
		g.mu.Unlock()
		time.Sleep(time.Second)
		g.want(held, "awaiting_approval")
		tell(g, owner.ControlApprove, owner.Approval{ID: held.request})
		g.wantRan("held")
	})
}
