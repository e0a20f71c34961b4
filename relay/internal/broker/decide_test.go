package broker

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

func (h *harness) decide(validity protocol.Validity) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := h.Decide(h.ctx, "laptop", Decision{Validity: validity, Message: func(v protocol.Validity) (link.Message, error) {
			return link.NewMessage(owner.ControlApprove, owner.Approval{Validity: v})
		}})
		done <- err
	}()
	return done
}

func (p *player) answerControl(name string, data json.RawMessage) link.Message {
	p.h.t.Helper()
	frame := p.expect(link.TypeControl)
	if frame.Message.Name != name {
		p.h.t.Fatalf("got control %s, want %s", frame.Message.Name, name)
	}
	p.send(link.Frame{Type: link.TypeReply, Request: frame.Request, Outcome: protocol.Outcome{Result: &protocol.Result{Data: data}}})
	return frame.Message
}

func encode[T time.Time | owner.State](t *testing.T, value T) json.RawMessage {
	data, err := json.Marshal(value)
	must(t, err)
	return data
}

func TestADeadlineIsByTheDevicesClockAndOutlastsNoFailure(t *testing.T) {
	h := newHarness(t)
	p := h.pair("laptop")
	const ahead = -3 * time.Hour
	validity := protocol.ValidFor(3 * time.Second)
	done := h.decide(validity)
	p.answerControl(owner.ControlClock, encode(t, time.Now().Add(ahead)))
	var got owner.Approval
	must(t, json.Unmarshal(p.expect(link.TypeControl).Message.Data, &got))
	if early := validity.Deadline.Add(ahead).Sub(got.Deadline); early < 0 || early > 3*time.Second {
		t.Errorf("the device's deadline is %v early", early)
	}
	p.conn.Close()
	if err := <-done; !errors.Is(err, ErrUnconfirmed) || time.Now().Before(validity.Deadline) {
		t.Errorf("got %v, %v before the deadline", err, time.Until(validity.Deadline))
	}
}

func TestNoDecisionIsSentIntoAStalledLink(t *testing.T) {
	h := newHarness(t)
	p := h.pair("laptop")
	if err := <-h.decide(protocol.ValidFor(time.Second)); !errors.Is(err, ErrNotDelivered) {
		t.Fatalf("got %v", err)
	}
	p.answerControl(owner.ControlClock, nil)
	p.expect(link.TypeCancel)
	p.dispatched() // and not the decision
}

func TestAResumeThatIsLateOrOverruledDoesNothing(t *testing.T) {
	h := newHarness(t)
	before := protocol.ValidFor(time.Minute).Shift(-time.Second)
	must(t, h.SetStopped(true))
	if h.Resume(before) == nil || h.Resume(protocol.ValidFor(-time.Second)) == nil || !h.Stopped() {
		t.Error("Stop was lifted")
	}
}

// The device here reads only Stopped in an Access, as the first release does.
func TestAPeriodEndedWhileItsDeviceIsAwayOutlastsARestart(t *testing.T) {
	h := newHarness(t)
	p := h.pair("laptop")
	await := func(holds func(Presence) bool) {
		t.Helper()
		for changes := h.ChangesSince(0); !holds(changes.Devices[0]); changes = h.ChangesSince(0) {
			select {
			case <-changes.Next:
			case <-h.ctx.Done():
				t.Fatalf("the device is %+v", changes.Devices[0])
			}
		}
	}
	periods := []owner.Period{{Grant: "ended"}, {Grant: "kept"}}
	changed, err := link.NewMessage(owner.EventChanged, owner.Changed{Periods: periods})
	must(t, err)
	p.send(link.Frame{Type: link.TypeEvent, Message: changed})
	await(func(d Presence) bool { return len(d.Periods) == 2 })
	h.restart()
	must(t, h.EndPeriod(KeyAddress(h.ChangesSince(0).Devices[0].Key), "ended"))
	h.restart()
	await(func(d Presence) bool { return len(d.Periods) == 2 && d.Unheard != nil })

	p.hello(link.Version)
	p.expect(link.TypeWelcome)
	if access := expectEvent[owner.Access](p, owner.EventAccess); len(access.EndPeriods) != 1 {
		t.Fatalf("the device first heard %+v", access)
	}
	p.answerControl(owner.ControlState, encode(t, owner.State{Periods: periods}))
	p.answerControl(owner.ControlEndPeriod, nil)
	await(func(d Presence) bool { return len(d.Periods) == 1 && d.Unheard == nil })
}
