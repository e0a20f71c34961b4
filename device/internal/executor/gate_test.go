package executor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// gated is an executor with a real gate and log, whose effects share one lane.
// An effect's text chooses its profile ("free ..."), urgency or blocking.
type gated struct {
	t        testing.TB
	home     string
	executor *executor.Executor
	gate     *approval.Gate
	unblock  func()

	mu       sync.Mutex
	ran      []string
	timeLeft time.Duration // that the latest effect had when it started
	inputs   int
	slow     bool // the target does not answer
}

type act struct {
	Text string `json:"text"`
}

var asking = owner.Policy{Default: owner.Ask, Profiles: map[string]owner.Mode{"free": owner.Off}}

func redefining(everything bool) func(protocol.Capability, string) bool {
	return func(protocol.Capability, string) bool { return everything }
}

func newGated(t testing.TB, logged bool) *gated {
	g, blocked := &gated{t: t, home: t.TempDir()}, make(chan struct{})
	g.unblock = sync.OnceFunc(func() { close(blocked); synctest.Wait() })
	log, events := audit.Open(g.home), new(control.Feed)
	t.Cleanup(log.Close)
	g.gate = approval.New(approval.Config{Home: g.home, Device: "laptop", Policy: asking, Audit: log, Events: events})
	handler := action.Typed(func(call action.Call, a act) (action.Plan, error) {
		profile, _, _ := strings.Cut(a.Text, " ")
		return action.Plan{
			Lane: "one", Profile: profile, Summary: a.Text, Audit: a.Text, Urgent: a.Text == "urgent",
			Inspect: func() action.Inspection {
				g.mu.Lock()
				defer g.mu.Unlock()
				if g.slow {
					return action.Inspection{Unanswered: true}
				}
				return action.Inspection{Version: fmt.Sprint(g.inputs)}
			},
			Start: func(context.Context) (action.Wait, error) {
				if a.Text == "free block" {
					<-blocked
				}
				g.mu.Lock()
				defer g.mu.Unlock()
				g.ran, g.timeLeft = append(g.ran, a.Text), time.Until(call.Deadline)
				if a.Text == "free input" {
					g.inputs++
				}
				return action.Finished(nil, nil), nil
			},
		}, nil
	})
	config := executor.Config{
		Catalogue:    protocol.Catalogue{Entries: []protocol.Entry{{Name: "act", Kind: protocol.Effect}, {Name: "look"}}},
		Handlers:     map[string]action.Handler{"act": handler, "look": handler},
		Capabilities: func() []protocol.Capability { return []protocol.Capability{""} },
		Events:       events, Log: slog.New(slog.DiscardHandler),
	}
	if logged {
		config.Gate, config.Audit = g.gate, log
	}
	g.executor = executor.New(config)
	t.Cleanup(g.executor.Wait)
	return g
}

func withGate(t *testing.T, test func(*testing.T, *gated)) {
	synctest.Test(t, func(t *testing.T) {
		g := newGated(t, true)
		defer g.unblock()
		test(t, g)
	})
}

// call is an operation and all that has been reported of it.
type call struct {
	mu       sync.Mutex
	story    []string
	request  string
	lastText string
}

func (g *gated) submit(ctx context.Context, name, grant, text string) *call {
	c := new(call)
	args, _ := json.Marshal(act{text})
	g.executor.Submit(ctx, protocol.Operation{ID: uuid.New(), Action: name, Args: args, Caller: protocol.Caller{Grant: grant}}, func(o protocol.Outcome) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.story = append(c.story, string(o.Status)); o.Error != nil {
			c.story, c.lastText = append(c.story, string(o.Error.Code)), o.Error.Message
		} else if o.Result != nil {
			held, _ := control.Decode[struct{ RequestID string }](o.Result.Data)
			c.request = held.RequestID
		}
	})
	synctest.Wait()
	return c
}

func (g *gated) act(text string) *call { return g.submit(g.t.Context(), "act", "chat", text) }

func send[A any](g *gated, via approval.Via, name string, args A) (json.RawMessage, error) {
	defer synctest.Wait()
	raw, _ := json.Marshal(args)
	return g.gate.Controls(via)[name](g.t.Context(), raw)
}

func tell[A any](g *gated, name string, args A) json.RawMessage {
	g.t.Helper()
	answer, err := send(g, approval.ViaConsole, name, args)
	if err != nil {
		g.t.Fatalf("%s: %v", name, err)
	}
	return answer
}

func hear[A any](g *gated, name string, data A) {
	event, _ := link.NewMessage(name, data)
	g.gate.Hear(event)
	synctest.Wait()
}

func (g *gated) want(c *call, story string) {
	g.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := strings.Join(c.story, " "); got != story {
		g.t.Errorf("got %q (%s), want %q", got, c.lastText, story)
	}
}

func (g *gated) wantRan(texts ...string) {
	g.t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Equal(g.ran, texts) {
		g.t.Errorf("ran %q, want %q", g.ran, texts)
	}
}

func TestAHeldEffectTakesItsPlaceAndDeadlineWhenApproved(t *testing.T) {
	withGate(t, func(t *testing.T, g *gated) {
		first, second := g.act("first"), g.act("second")
		g.want(g.submit(t.Context(), "look", "chat", "query"), "done")
		time.Sleep(owner.RequestLifetime - time.Second)
		g.act("free block")
		tell(g, owner.ControlApprove, owner.Approval{ID: second.request})
		tell(g, owner.ControlApprove, owner.Approval{ID: first.request})
		g.want(first, "awaiting_approval pending")
		time.Sleep(2 * time.Second) // past the expiry, which no longer applies
		g.unblock()
		g.want(first, "awaiting_approval pending done")
		if g.wantRan("query", "free block", "second", "first"); g.timeLeft != protocol.DeviceTimeout-2*time.Second {
			t.Errorf("it had %s left", g.timeLeft)
		}
		var story []string
		_, err := audit.Backwards(g.home, func(line audit.Line) bool {
			if line.Text == "first" {
				story = append(story, fmt.Sprint(line.Event, " ", line.Decision, " ", line.Via, " ", line.Outcome))
			}
			return true
		})
		if want := []string{"end approved console done", "start approved console ", "ask waiting  "}; err != nil || !slices.Equal(story, want) {
			t.Errorf("the log has %q, %v", story, err)
		}
	})
}

func TestEndingsRunNothing(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(g *gated, dropEpoch func())
		code protocol.Code
		// queuedCode is what an approved effect gets that is waiting for its turn.
		queuedCode protocol.Code
	}{
		"expiry":        {func(*gated, func()) { time.Sleep(owner.RequestLifetime) }, protocol.ApprovalExpired, ""},
		"new epoch":     {func(_ *gated, drop func()) { drop() }, protocol.ApprovalCancelled, protocol.NotExecuted},
		"configuration": {func(g *gated, _ func()) { g.gate.Reconfigure(asking, redefining(true)) }, protocol.ApprovalCancelled, protocol.ApprovalCancelled},
		"revoked":       {func(g *gated, _ func()) { hear(g, owner.EventRevoked, owner.Revocation{Grant: "chat"}) }, protocol.ApprovalCancelled, protocol.ApprovalCancelled},
		"all revoked":   {func(g *gated, _ func()) { hear(g, owner.EventRevoked, owner.Revocation{All: true}) }, protocol.ApprovalCancelled, protocol.ApprovalCancelled},
		"other input":   {func(g *gated, _ func()) { g.mu.Lock(); g.inputs++; g.mu.Unlock() }, protocol.ApprovalCancelled, protocol.ApprovalCancelled},
		"pause elsewhere": {func(g *gated, _ func()) {
			if err := approval.SavePause(g.home, true); err != nil {
				g.t.Fatal(err)
			}
		}, protocol.Forbidden, protocol.Forbidden},
		"stop and resume": {func(g *gated, _ func()) {
			hear(g, owner.EventAccess, owner.Access{Stopped: true})
			hear(g, owner.EventAccess, owner.Access{})
		}, protocol.Forbidden, protocol.Forbidden},
	} {
		t.Run(name, func(t *testing.T) {
			withGate(t, func(t *testing.T, g *gated) {
				epoch, drop := context.WithCancel(t.Context())
				defer drop()
				g.act("free block")
				waiting, queued := g.submit(epoch, "act", "chat", "waiting"), g.submit(epoch, "act", "chat", "queued")
				if c.queuedCode != "" {
					tell(g, owner.ControlApprove, owner.Approval{ID: queued.request})
				}
				c.end(g, drop)
				synctest.Wait()
				if _, err := send(g, approval.ViaRelay, owner.ControlApprove, owner.Approval{ID: waiting.request}); err == nil {
					t.Error("it could still be approved")
				}
				g.unblock()
				if g.want(waiting, "awaiting_approval failed "+string(c.code)); c.queuedCode != "" {
					g.want(queued, "awaiting_approval pending failed "+string(c.queuedCode))
				}
				g.act("urgent") // the lane is not stuck
				g.wantRan("free block", "urgent")
			})
		})
	}
}

func TestStopAndPauseAreEachLiftedWhereTheyWereSet(t *testing.T) {
	withGate(t, func(t *testing.T, g *gated) {
		wantRefusal := func(dashboard, console bool) {
			t.Helper()
			c := g.act("free refused")
			if g.want(c, "failed FORBIDDEN"); strings.Contains(c.lastText, "dashboard") != dashboard || strings.Contains(c.lastText, "console") != console {
				t.Errorf("the refusal says: %s", c.lastText)
			}
			if _, err := send(g, approval.ViaRelay, owner.ControlStartPeriod, owner.NewPeriod{Grant: "chat"}); err == nil {
				t.Error("a period was granted")
			}
		}
		tell(g, owner.ControlStartPeriod, owner.NewPeriod{Grant: "chat"})
		g.act("free block")
		queued := g.act("free queued")
		hear(g, owner.EventAccess, owner.Access{Stopped: true})
		g.unblock()
		g.want(queued, "failed FORBIDDEN")
		tell(g, owner.ControlResume, control.None{})
		wantRefusal(true, false)
		tell(g, owner.ControlPause, control.None{})
		wantRefusal(true, true)
		g.act("urgent")
		hear(g, owner.EventAccess, owner.Access{})
		wantRefusal(false, true)
		if g.gate.Controls(approval.ViaRelay)[owner.ControlResume] != nil {
			t.Error("the relay can lift a pause")
		}
		tell(g, owner.ControlResume, control.None{})
		g.want(g.act("its period has ended"), "awaiting_approval")
		g.act("free again")
		g.wantRan("free block", "urgent", "free again")
	})
}

// Input that changes no session's state, such as Ctrl-C at a prompt, once left
// the caller waiting for a request that could no longer run.
func TestAnOvertakenRequestEndsWithNobodyLooking(t *testing.T) {
	withGate(t, func(_ *testing.T, g *gated) {
		waiting := g.act("waiting")
		time.Sleep(time.Minute)
		g.act("free input")
		time.Sleep(time.Second)
		g.want(waiting, "awaiting_approval failed APPROVAL_CANCELLED")
	})
}

func TestPeriods(t *testing.T) {
	withGate(t, func(t *testing.T, g *gated) {
		waiting, others := g.act("waiting"), g.submit(t.Context(), "act", "other", "waiting")
		for _, seconds := range []int64{-1, 59, 7*24*3600 + 1, 1 << 62} {
			if _, err := send(g, approval.ViaRelay, owner.ControlApprove, owner.Approval{ID: waiting.request, Seconds: seconds}); err == nil {
				t.Fatalf("a period of %d seconds was granted", seconds)
			}
		}
		tell(g, owner.ControlStartPeriod, owner.NewPeriod{Grant: "chat", Approve: []string{waiting.request}})
		g.want(waiting, "awaiting_approval pending done")
		g.want(others, "awaiting_approval")
		time.Sleep(owner.DefaultPeriod - time.Second)
		g.want(g.act("just in time"), "done")
		time.Sleep(time.Second)
		late := g.act("late")
		tell(g, owner.ControlApprove, owner.Approval{ID: late.request, Seconds: 60})

		g.act("free block")
		queued := g.act("queued")
		tell(g, owner.ControlEndPeriod, owner.Revocation{Grant: "chat"})
		g.unblock()
		g.want(queued, "failed APPROVAL_CANCELLED")

		tell(g, owner.ControlStartPeriod, owner.NewPeriod{Grant: "chat"})
		g.gate.Reconfigure(owner.Policy{Default: owner.Ask, Profiles: map[string]owner.Mode{"shut": owner.ReadOnly}}, redefining(false))
		g.want(g.act("after the change"), "awaiting_approval")
		tell(g, owner.ControlStartPeriod, owner.NewPeriod{Grant: "chat"})
		g.want(g.act("shut away"), "failed FORBIDDEN")
		g.wantRan("waiting", "just in time", "late", "free block")
	})
}

func TestRequestsAreBoundedAndNeverCutSilently(t *testing.T) {
	withGate(t, func(t *testing.T, g *gated) {
		g.want(g.act(strings.Repeat("\x01", 1<<20)), "failed CAPACITY")
		text := strings.Repeat("é", 1<<19) + "; the end"
		long := g.act(text)
		listed := g.gate.State().Requests[0]
		shown, err := control.Decode[owner.Request](tell(g, owner.ControlShow, owner.Target{ID: long.request}))
		if err != nil || shown.Text != text || shown.Omitted != 0 || listed.Omitted == 0 || listed.Text != text[:len(text)-listed.Omitted] {
			t.Errorf("listed %d bytes and omitted %d; showed %d: %v", len(listed.Text), listed.Omitted, len(shown.Text), err)
		}
		for i := range 31 {
			g.want(g.act(fmt.Sprint("request ", i)), "awaiting_approval")
		}
		g.want(g.act("one too many"), "failed CAPACITY")
		tell(g, owner.ControlDeny, owner.Target{ID: long.request})
		g.want(long, "awaiting_approval failed APPROVAL_DENIED")
		g.want(g.act("one too many"), "awaiting_approval")
	})
}

func TestOnlyUrgentEffectsRunUnlogged(t *testing.T) {
	withGate(t, func(t *testing.T, g *gated) {
		if err := os.WriteFile(audit.Folder(g.home), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		g.want(g.act("free to run"), "failed CAPACITY")
		g.act("urgent")
		g.wantRan("urgent")
	})
}

// BenchmarkEffect shows what the gate and the audit log add to an effect that does nothing.
func BenchmarkEffect(b *testing.B) {
	for _, logged := range []bool{false, true} {
		b.Run(fmt.Sprint("overseen=", logged), func(b *testing.B) {
			g, done := newGated(b, logged), make(chan protocol.Outcome)
			operation := protocol.Operation{ID: uuid.New(), Action: "act", Args: json.RawMessage(`{"text":"free git log --oneline -20 -- internal/server/handlers.go"}`)}
			for b.Loop() {
				g.executor.Submit(b.Context(), operation, func(o protocol.Outcome) { done <- o })
				if outcome := <-done; outcome.Error != nil {
					b.Fatal(outcome.Error)
				}
			}
		})
	}
}
