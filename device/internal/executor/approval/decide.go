package approval

import (
	"context"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// Controls returns the owner's controls, as the console or the relay reaches
// them. Only the console's can pause and resume.
func (g *Gate) Controls(via Via) map[string]action.Control {
	controls := map[string]action.Control{
		owner.ControlState:   typed(func(control.None) (owner.State, error) { return g.State(), nil }),
		owner.ControlShow:    typed(g.show),
		owner.ControlOutcome: control.Typed(g.awaitOutcome),
		owner.ControlClock:   typed(func(control.None) (time.Time, error) { return now(), nil }),
		owner.ControlApprove: typed(func(a owner.Approval) (owner.Decided, error) {
			return g.approve(byID(a.ID), a.Seconds, via, a.Validity)
		}),
		owner.ControlDeny:        typed(func(t owner.Target) (owner.Decided, error) { return owner.Decided{}, g.deny(byID(t.ID), via) }),
		owner.ControlStartPeriod: typed(func(u owner.NewPeriod) (owner.Period, error) { return g.startPeriod(u, via) }),
		owner.ControlEndPeriod: typed(func(r owner.Revocation) (control.None, error) {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.endPeriodLocked(r, via)
			return control.None{}, nil
		}),
	}
	if via == ViaConsole {
		for name, paused := range map[string]bool{owner.ControlPause: true, owner.ControlResume: false} {
			controls[name] = typed(func(control.None) (owner.State, error) {
				err := g.setPaused(paused)
				return g.State(), err
			})
		}
	}
	return controls
}

func typed[A, R any](serve func(A) (R, error)) action.Control {
	return control.Typed(func(_ context.Context, args A) (R, error) { return serve(args) })
}

func (g *Gate) show(target owner.Target) (owner.Request, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	ticket, err := g.waitingLocked(byID(target.ID))
	if err != nil {
		return owner.Request{}, err
	}
	return ticket.request.Request, nil
}

// approve lets one request run and, unless seconds is 0, starts a period for its
// client. The decision must be valid by each of the validities that it came with.
func (g *Gate) approve(matches func(*Ticket) bool, seconds int64, via Via, validities ...protocol.Validity) (owner.Decided, error) {
	if err := checkPeriod(seconds); err != nil {
		return owner.Decided{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	ticket, err := g.waitingLocked(matches)
	if err != nil {
		return owner.Decided{}, err
	}
	for _, validity := range validities {
		// A later Deny or Stop has ended the request itself. Only a period needs more.
		if err = validity.Check(time.Time{}); err == nil && seconds != 0 {
			err = g.checkNewPeriodLocked(ticket.grant, validity)
		}
		if err != nil {
			return owner.Decided{}, err
		}
	}
	g.decideLocked(ticket, approval(via))
	if seconds == 0 {
		return owner.Decided{}, nil
	}
	return owner.Decided{Period: new(g.startPeriodLocked(ticket.grant, ticket.request.Client, seconds, via))}, nil
}

// deny has no deadline. Its sender reports a delay as "not yet delivered".
func (g *Gate) deny(matches func(*Ticket) bool, via Via) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	ticket, err := g.waitingLocked(matches)
	if err == nil {
		g.noteRefusalLocked(ticket.grant)
		g.decideLocked(ticket, denial(via))
	}
	return err
}
