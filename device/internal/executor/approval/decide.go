package approval

import (
	"context"
	"slices"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// Controls returns the owner's controls, as the console or the relay reaches
// them. Only the console's can pause and resume.
func (g *Gate) Controls(via Via) map[string]action.Control {
	controls := map[string]action.Control{
		owner.ControlState: typed(func(control.None) (owner.State, error) { return g.State(), nil }),
		owner.ControlShow:  typed(g.show),
		owner.ControlApprove: typed(func(a owner.Approval) (owner.Decided, error) {
			return g.approve(byID(a.ID), a.Seconds, via)
		}),
		owner.ControlDeny:        typed(func(t owner.Target) (owner.Decided, error) { return owner.Decided{}, g.deny(byID(t.ID), via) }),
		owner.ControlStartPeriod: typed(func(u owner.NewPeriod) (owner.Period, error) { return g.startPeriod(u, via) }),
		owner.ControlEndPeriod: typed(func(r owner.Revocation) (control.None, error) {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.endPeriodsLocked(func(p owner.Period) bool { return r.All || p.Grant == r.Grant }, via)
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

// approve lets a request run and, unless seconds is 0, starts a period for its client.
func (g *Gate) approve(matches func(*Ticket) bool, seconds int64, via Via) (owner.Decided, error) {
	if err := checkPeriod(seconds); err != nil {
		return owner.Decided{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	ticket, err := g.waitingLocked(matches)
	if err != nil {
		return owner.Decided{}, err
	}
	// First, so that an older request for the same session cannot overtake the one that the owner chose.
	g.decideLocked(ticket, approval(via))
	if seconds == 0 {
		return owner.Decided{}, nil
	}
	return owner.Decided{Period: new(g.startPeriodLocked(ticket.grant, ticket.request.Client, seconds, via))}, nil
}

func (g *Gate) deny(matches func(*Ticket) bool, via Via) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	ticket, err := g.waitingLocked(matches)
	if err == nil {
		g.decideLocked(ticket, denial(via))
	}
	return err
}

func (g *Gate) startPeriod(u owner.NewPeriod, via Via) (owner.Period, error) {
	if u.Seconds == 0 {
		u.Seconds = int64(owner.DefaultPeriod.Seconds())
	}
	if err := checkPeriod(u.Seconds); err != nil {
		return owner.Period{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweepLocked()
	switch {
	case u.Grant == "":
		return owner.Period{}, protocol.Errorf(protocol.InvalidArgument, "Name the client to allow.")
	case g.pausedLocked():
		return owner.Period{}, protocol.Errorf(protocol.Forbidden, "%s is paused. Type resume in its console first.", g.config.Device)
	case g.stopped:
		return owner.Period{}, protocol.Errorf(protocol.Forbidden, "Stop is on. Resume on the dashboard first.")
	case !g.policy.Asks():
		return owner.Period{}, protocol.Errorf(protocol.Forbidden, "%s does not ask for approval, so a period would change nothing.", g.config.Device)
	}
	return g.startPeriodLocked(u.Grant, shortName(u.Client), u.Seconds, via), nil
}

// checkPeriod accepts 0, which is no period.
func checkPeriod(seconds int64) error {
	if seconds != 0 && (seconds < int64(owner.ShortestPeriod.Seconds()) || seconds > int64(owner.LongestPeriod.Seconds())) {
		return protocol.Errorf(protocol.InvalidArgument, "%v.", owner.ErrPeriod)
	}
	return nil
}

// startPeriodLocked also approves what the client has waiting, which would pass if it were sent now.
func (g *Gate) startPeriodLocked(grant, client string, seconds int64, via Via) owner.Period {
	length := time.Duration(seconds) * time.Second
	period := owner.Period{Grant: grant, Client: client, Until: now().Add(length)}
	g.periods[grant] = period
	time.AfterFunc(length, g.Touch)
	g.record(audit.Entry{Action: "grant", Client: client, Grant: grant, Detail: owner.FormatPeriod(length)}, via)
	g.config.Events.Notice("%q was allowed %s to act without asking for %s.", client, via.phrase(), owner.FormatPeriod(length))
	for _, ticket := range slices.Clone(g.waiting) {
		if ticket.grant == grant {
			g.decideLocked(ticket, approval(via))
		}
	}
	return period
}

func anyPeriod(owner.Period) bool { return true }

// endPeriodsLocked also cancels the effects that those periods admitted and that have not started.
// via is empty where the owner did not name the period.
func (g *Gate) endPeriodsLocked(matches func(owner.Period) bool, via Via) {
	for grant, period := range g.periods {
		if !matches(period) {
			continue
		}
		delete(g.periods, grant)
		g.record(audit.Entry{Action: "end-grant", Client: period.Client, Grant: grant}, via)
		if via != "" {
			g.cancelLocked(func(t *Ticket) bool { return t.grant == grant && t.verdict.Decision == InPeriod }, cancellation("the user ended this client's period"))
		}
	}
}

// Hear takes an event from the relay, and ignores those that are not the gate's.
func (g *Gate) Hear(event link.Message) {
	switch event.Name {
	case owner.EventStop:
		if stop, err := control.Decode[owner.Stop](event.Data); err == nil {
			g.setStopped(stop.Stopped)
		}
	case owner.EventRevoked:
		if revocation, err := control.Decode[owner.Revocation](event.Data); err == nil {
			g.revoked(revocation)
		}
	}
}

// revoked ends everything of a client that has lost its OAuth grant.
func (g *Gate) revoked(r owner.Revocation) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancelLocked(func(t *Ticket) bool { return r.All || t.grant == r.Grant }, cancellation("the client's access was revoked"))
	g.endPeriodsLocked(func(p owner.Period) bool { return r.All || p.Grant == r.Grant }, ViaRelay)
}
