package broker

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

func expectEvent[T any](p *player, name string) (data T) {
	p.h.t.Helper()
	message := p.expect(link.TypeEvent).Message
	if message.Name != name {
		p.h.t.Fatalf("got event %s, want %s", message.Name, name)
	}
	must(p.h.t, json.Unmarshal(message.Data, &data))
	return data
}

func (p *player) expectStop() bool { return expectEvent[owner.Access](p, owner.EventAccess).Stopped }

func TestStopReachesPresentAndLaterDevices(t *testing.T) {
	h := newHarness(t)
	first := h.pair("first")
	must(t, h.SetStopped(true))
	if first.stopped || !first.expectStop() || !h.pair("later").stopped {
		t.Fatal("Stop did not reach every device")
	}
	h.restart()
	if first.connect(); !first.stopped {
		t.Fatal("a restart lifted Stop")
	}
	first.expect(link.TypeControl) // it has not yet shown that it heard
	must(t, h.SetStopped(false))
	must(t, h.SetStopped(false))
	if first.expectStop() {
		t.Fatal("the device did not hear of the resume")
	}
	if h.restart(); h.Stopped() {
		t.Fatal("a restart brought Stop back")
	}
}

func TestALiftedStopStillReachesADeviceThatMissedIt(t *testing.T) {
	h := newHarness(t)
	asleep, restarted := h.pair("asleep"), h.pair("restarted") // neither is reading
	must(t, h.SetStopped(true))
	must(t, h.SetStopped(false))
	h.restart()
	restarted = restarted.successor()
	if restarted.connect(); restarted.stopped {
		t.Error("a new process was told of an old Stop")
	}
	if asleep.connect(); !asleep.stopped || asleep.expectStop() {
		t.Fatal("want Stop, then the resume")
	}
	asleep.send(link.Frame{Type: link.TypeReply, Request: asleep.expect(link.TypeControl).Request})
	for heard := false; !heard; time.Sleep(time.Millisecond) {
		must(t, h.ctx.Err())
		h.mu.Lock()
		heard = !h.byName["asleep"].gate.stopUnheard
		h.mu.Unlock()
	}
	h.restart()
	if asleep.connect(); asleep.stopped {
		t.Error("a Stop that was heard came again")
	}
}

func TestStopThatCannotBeStoredStillHolds(t *testing.T) {
	h := newHarness(t)
	p := h.pair("laptop")
	// Neither a write nor a removal succeeds on this, even for root.
	must(t, os.MkdirAll(filepath.Join(h.dir, "stopped", "obstacle"), 0o700))
	if err := h.SetStopped(true); err == nil || !strings.Contains(err.Error(), "Stop is on") || !p.expectStop() {
		t.Fatalf("stopping: %v", err)
	}
	if err := h.SetStopped(false); err == nil || !h.Stopped() {
		t.Fatalf("resuming: %v", err)
	}
}

func TestDeviceHearsOfGrantsThatEndedWhileItWasAway(t *testing.T) {
	h := newHarness(t)
	h.SetLiveGrants(func() []string { return []string{"live"} })
	p := h.pair("laptop")
	state, err := protocol.NewResult(owner.State{Requests: []owner.Request{{Grant: "live"}}, Periods: []owner.Period{{Grant: "ended"}}}, "")
	must(t, err)
	p.send(link.Frame{Type: link.TypeReply, Request: p.expect(link.TypeControl).Request, Outcome: protocol.Outcome{Result: state}})
	if got := expectEvent[owner.Revocation](p, owner.EventRevoked); got.Grant != "ended" {
		t.Fatalf("revoked %+v", got)
	}
}

func TestChangesHoldOnlyWhatChanged(t *testing.T) {
	h := newHarness(t)
	busy := h.pair("busy")
	h.pair("quiet")
	first := h.ChangesSince(0)
	busy.send(link.Frame{Type: link.TypeEvent, Message: link.Message{Name: owner.EventChanged}})
	<-first.Next
	second := h.ChangesSince(first.Revision)
	if !first.Whole || len(first.Devices) != 2 || second.Whole || len(second.Devices) != 1 || second.Devices[0].ID != "busy" {
		t.Fatalf("first %+v, then %+v", first, second)
	}
	for range historyLength {
		busy.connect()
	}
	must(t, h.RemoveDevice("quiet"))
	if third := h.ChangesSince(second.Revision); !third.Whole || len(third.Devices) != 1 || len(third.Devices[0].History) != historyLength {
		t.Fatalf("after a removal: %+v", third)
	}
}
